//! The stand-in for the AWS access portal, which lists the accounts and roles of a login.

use super::{
    Aws, Sandbox,
    aws::json_error,
    files::SSO_URL,
    fleet::RateLimit,
    http::{Request, Response},
};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Portal {
    /// Each account's id, name and roles. While there is none, every role has credentials.
    accounts: Vec<(String, String, Vec<String>)>,
    /// The items on a page, in place of two. The portal may give fewer than it is asked for.
    pub page_size: Option<usize>,
    /// One allowance for all accounts.
    pub rate_limit: Option<RateLimit>,
    /// This operation gets this answer for every page but the first.
    pub later_pages: Option<(&'static str, Response)>,
}

impl Portal {
    /// `None` if the request is not for the portal, or is for credentials that the login may have.
    pub fn answer(&mut self, operation: &str, request: &Request) -> Option<Response> {
        let is_listing = matches!(operation, "ListAccounts" | "ListAccountRoles");
        if !is_listing && (operation != "GetRoleCredentials" || self.accounts.is_empty()) {
            return None;
        }
        if !request
            .header("x-amz-sso_bearer_token")
            .starts_with("SECRET-sso-")
        {
            return Some(json_error(401, "UnauthorizedException"));
        }
        if self
            .rate_limit
            .as_mut()
            .is_some_and(|limit| !limit.allows("", ""))
        {
            return Some(json_error(429, "TooManyRequestsException"));
        }
        if let Some((faulty, response)) = &self.later_pages
            && *faulty == operation
            && !request.parameter("next_token").is_empty()
        {
            return Some(response.clone());
        }
        if operation == "ListAccounts" {
            let accounts = self.accounts.iter();
            let accounts =
                accounts.map(|(id, name, _)| json!({"accountId": id, "accountName": name}));
            return Some(self.page(request, "accountList", accounts.collect()));
        }
        let id = request.parameter("account_id");
        let Some((.., roles)) = self.accounts.iter().find(|(known, ..)| known == id) else {
            return Some(json_error(404, "ResourceNotFoundException"));
        };
        if is_listing {
            let roles = roles
                .iter()
                .map(|role| json!({"accountId": id, "roleName": role}));
            return Some(self.page(request, "roleList", roles.collect()));
        }
        let is_assigned = roles
            .iter()
            .any(|role| role == request.parameter("role_name"));
        (!is_assigned).then(|| json_error(403, "ForbiddenException"))
    }

    fn page(&self, request: &Request, key: &str, items: Vec<Value>) -> Response {
        let Ok(asked @ 1..=100) = request.parameter("max_result").parse::<usize>() else {
            return json_error(400, "InvalidRequestException");
        };
        // Real tokens have characters that a query must escape.
        let token = request.parameter("next_token").trim_end_matches("+/=");
        let start = token.parse().unwrap_or(0);
        let end = items
            .len()
            .min(start + asked.min(self.page_size.unwrap_or(2)));
        let next = (end < items.len()).then(|| format!("{end}+/="));
        Response::json(200, json!({key: items[start..end], "nextToken": next}))
    }
}

impl Aws {
    /// Gives the login exactly these roles in the account.
    pub fn assign(&self, account: &str, name: &str, roles: &[&str]) {
        let accounts = &mut self.state().portal.accounts;
        accounts.retain(|(id, ..)| id != account);
        let roles = roles.iter().map(|role| role.to_string()).collect();
        accounts.push((account.to_owned(), name.to_owned(), roles));
    }
}

impl Sandbox {
    /// Has the sso-session `corp`, to which `sam` is logged in, and no profile, region or account yet.
    pub fn with_login() -> Self {
        let sandbox = Self::with_teams(0);
        std::fs::remove_file(sandbox.path(".aws/credentials")).unwrap();
        let section =
            format!("[sso-session corp]\nsso_start_url = {SSO_URL}\nsso_region = us-east-1\n");
        sandbox.write(".aws/config", section);
        sandbox.sso_login("corp", "sam", 3600, false);
        sandbox
    }
}
