//! Lists the accounts and roles that the AWS access portal offers to a login.

use super::login;
use crate::{
    aws::{
        Options, Pools,
        api::{Api, CallError, Operation, Service},
        paging::{LISTING_DEADLINE, Page, all_pages},
        settings::Settings,
        source::{self, SsoPortal},
    },
    report::{Code, Error, Result},
    sys::{environment::Environment, net},
};
use futures_util::{StreamExt, stream};
use std::{fmt, sync::Arc};

/// The most that the portal allows.
const PAGE_SIZE: i32 = 100;
const PARALLEL_CALLS: usize = 16;

#[derive(Clone)]
pub struct Account {
    pub id: String,
    /// Whatever its owner called it, without control characters. It is the id if there is no name.
    pub name: String,
}

impl fmt::Display for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "account `{}` ({})", self.name, self.id)
    }
}

impl Account {
    fn new(id: String, name: Option<String>) -> Self {
        let name = name.unwrap_or_default().replace(char::is_control, " ");
        let name = match name.trim() {
            "" => id.clone(),
            name => name.to_owned(),
        };
        Self { id, name }
    }
}

/// Has no `Debug`: it holds the login's access token.
pub struct AccessPortal {
    api: Api,
    portal: SsoPortal,
    token: String,
    service: Service,
    client: aws_sdk_sso::Client,
}

impl AccessPortal {
    pub fn open(environment: &Environment, session: &str, pools: Arc<Pools>) -> Result<Self> {
        let settings = Settings::for_sso_session(environment)?;
        let portal = source::session_portal(&settings, session)?;
        let api = Api::new(Arc::new(settings), Options::default(), None, pools);
        let token = login::access_token(&api, &portal)?;
        let service = api.service("sso", &portal.region, None)?;
        Ok(Self {
            client: aws_sdk_sso::Client::new(&service.config),
            api,
            portal,
            token,
            service,
        })
    }

    /// Sorted by name.
    pub fn accounts(&self) -> Result<Vec<Account>> {
        let operation = self.operation("sso:ListAccounts");
        let send = |page| {
            let request = self.client.list_accounts().access_token(&self.token);
            request.max_results(PAGE_SIZE).set_next_token(page).send()
        };
        let listing = all_pages(&self.service, &operation, LISTING_DEADLINE, send, |page| {
            let accounts = page.account_list?.into_iter();
            let accounts = accounts.map(|it| Some(Account::new(it.account_id?, it.account_name)));
            Some(Page {
                items: accounts.collect::<Option<_>>()?,
                next_token: page.next_token,
            })
        });
        let mut accounts = net::block_on(listing)?.map_err(|failed| self.explain(failed))?;
        accounts.sort_by(|one, other| (&one.name, &one.id).cmp(&(&other.name, &other.id)));
        accounts.dedup_by(|one, other| one.id == other.id);
        Ok(accounts)
    }

    /// The sorted roles of each account, or the portal's refusal for that account. If the portal
    /// itself fails or the login has ended, the remaining accounts are not tried.
    pub fn roles_of_each(
        &self,
        accounts: &[Account],
        progress: impl Fn(usize),
    ) -> Result<Vec<Result<Vec<String>>>> {
        let mut replies = stream::iter(accounts)
            .map(|account| self.roles_of(account))
            .buffered(PARALLEL_CALLS);
        net::block_on(async {
            let mut listed = Vec::new();
            while let Some(reply) = replies.next().await {
                match reply {
                    Err(error) if matches!(error.code, Code::Unreachable | Code::Login) => {
                        return Err(error);
                    }
                    reply => listed.push(reply),
                }
                progress(listed.len());
            }
            Ok(listed)
        })?
    }

    async fn roles_of(&self, account: &Account) -> Result<Vec<String>> {
        let operation = self.operation(format!("sso:ListAccountRoles for {account}"));
        let send = |page| {
            let request = self.client.list_account_roles().access_token(&self.token);
            let request = request.account_id(&account.id).max_results(PAGE_SIZE);
            request.set_next_token(page).send()
        };
        let listing = all_pages(&self.service, &operation, LISTING_DEADLINE, send, |page| {
            let roles = page.role_list?.into_iter().map(|role| role.role_name);
            Some(Page {
                items: roles.collect::<Option<_>>()?,
                next_token: page.next_token,
            })
        });
        let mut roles: Vec<String> = listing.await.map_err(|failed| self.explain(failed))?;
        roles.sort();
        roles.dedup();
        Ok(roles)
    }

    fn operation(&self, name: impl fmt::Display) -> Operation {
        Operation::new(name, format!("SSO of {}", self.portal.owner()))
    }

    fn explain(&self, failed: CallError) -> Error {
        explain_refusal(&self.api, &self.portal, failed)
    }
}

/// The error for any failed call to the access portal.
pub(in crate::aws) fn explain_refusal(api: &Api, portal: &SsoPortal, failed: CallError) -> Error {
    let mut error = failed.error;
    if failed.status == Some(401) {
        return login::expired(api, portal).quoting(error.quote);
    }
    // Here it is the account or role that was not found, and that exit code would blame the cluster.
    if error.code == Code::NotFound {
        error.code = Code::Denied;
    }
    error
}
