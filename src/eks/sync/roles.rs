//! Chooses the accounts and roles of an SSO login that a sync uses. It never chooses among several
//! roles by itself.

use super::options::{RoleChoices, SyncOptions};
use crate::{
    aws::{
        source::SsoIdentity,
        sso::accounts::{AccessPortal, Account},
    },
    report::{
        self, Code, Error, Result,
        text::{count, name_list},
    },
};
use std::collections::BTreeSet;
use wildmatch::WildMatch;

/// An account, and the roles that the login has in it.
pub struct Assignment {
    pub account: Account,
    pub roles: Vec<String>,
}

/// What the portal offers, in the accounts that `--account` selects.
pub struct Assignments {
    offered: Vec<Assignment>,
    /// One for each account whose roles the portal would not list.
    pub failures: Vec<Error>,
}

fn matches_any(patterns: &[String], name: &str) -> bool {
    let mut patterns = patterns.iter();
    patterns.any(|pattern| WildMatch::new(pattern).matches(name))
}

/// Fails if no pattern matches, and warns of each one that does not. A team may share one command,
/// although its members have different accounts and roles.
fn check_patterns(flag: &str, kind: &str, patterns: &[String], names: &[&str]) -> Result<()> {
    let is_unused = |pattern: &&String| {
        let pattern = WildMatch::new(pattern);
        !names.iter().any(|name| pattern.matches(name))
    };
    let unused: Vec<_> = patterns.iter().filter(is_unused).collect();
    if unused.is_empty() {
        return Ok(());
    }
    let problem = format!(
        "no {kind} of the login matches {flag} {}",
        name_list(&unused)
    );
    if unused.len() < patterns.len() {
        report::warn(problem);
        return Ok(());
    }
    let available = name_list(indexmap::IndexSet::<&&str>::from_iter(names));
    Err(Code::Usage
        .error(problem)
        .hint(format!("available {kind}s: {available}")))
}

impl Assignments {
    pub fn list(portal: &AccessPortal, options: &SyncOptions) -> Result<Self> {
        report::progress("listing the accounts of the login");
        let mut accounts = portal.accounts()?;
        if accounts.is_empty() {
            return Err(Code::Denied
                .error("the login has no AWS account")
                .hint("ask an administrator of IAM Identity Center to assign you one"));
        }
        let names = accounts.iter().map(|account| account.name.as_str());
        let names: Vec<_> = names
            .chain(accounts.iter().map(|account| &*account.id))
            .collect();
        check_patterns("--account", "account", &options.accounts, &names)?;
        accounts.retain(|Account { id, name }| {
            let patterns = &options.accounts;
            patterns.is_empty() || matches_any(patterns, id) || matches_any(patterns, name)
        });

        let total = accounts.len();
        let listings = portal.roles_of_each(&accounts, |done| {
            let text = format!("listed the roles of {done} of {total} accounts");
            report::progress_of(done, total, text);
        })?;
        let (mut offered, mut failures) = (Vec::new(), Vec::new());
        for (account, listing) in accounts.into_iter().zip(listings) {
            match listing {
                Ok(roles) => offered.push(Assignment { account, roles }),
                Err(error) => failures.push(error),
            }
        }
        if failures.is_empty() {
            let roles = offered.iter().flat_map(|assignment| &assignment.roles);
            let roles = Vec::from_iter(BTreeSet::from_iter(roles.map(String::as_str)));
            check_patterns("--sso-role", "role", &options.sso_roles, &roles)?;
        }
        Ok(Self { offered, failures })
    }

    /// For a sync without `--sso-role`. Adds each account's only role to `choices`, and returns the
    /// accounts in which the user has to choose. That includes one whose chosen role is gone, even if
    /// only one is left, because that one may be more powerful.
    pub fn settle(&self, choices: &mut RoleChoices) -> Vec<&Assignment> {
        let mut undecided = Vec::new();
        for assignment in &self.offered {
            let id = &assignment.account.id;
            match (choices.get(id), assignment.roles.as_slice()) {
                (_, []) | (Some(None), _) => {}
                (Some(Some(role)), roles) if roles.contains(role) => {}
                (None, [only]) => drop(choices.insert(id.clone(), Some(only.clone()))),
                _ => undecided.push(assignment),
            }
        }
        undecided
    }

    /// Each account with the roles that `--sso-role` matches, or else with its chosen role.
    pub fn chosen(&self, patterns: &[String], choices: &RoleChoices) -> Vec<Assignment> {
        let narrow = |Assignment { account, roles }: &Assignment| {
            let choice = choices.get(&account.id).and_then(Option::as_ref);
            let is_chosen = |role: &&String| matches_any(patterns, role) || choice == Some(*role);
            Assignment {
                account: account.clone(),
                roles: roles.iter().filter(is_chosen).cloned().collect(),
            }
        };
        self.offered.iter().map(narrow).collect()
    }
}

impl Assignment {
    pub fn identities(&self, session: &str) -> impl Iterator<Item = SsoIdentity> {
        self.roles.iter().map(move |role| SsoIdentity {
            session: session.to_owned(),
            account: self.account.id.clone(),
            role: role.clone(),
        })
    }
}

/// The error for when there is no terminal to ask on. It lists every account and role.
pub fn no_role_chosen(undecided: &[&Assignment]) -> Error {
    let mut message = format!(
        "a role has to be chosen in {}:",
        count(undecided.len(), "account")
    );
    for Assignment { account, roles } in undecided {
        let roles = Vec::from_iter(roles.iter().map(|role| format!("`{role}`")));
        message += &format!("\n{account} offers {}", roles.join(", "));
    }
    Code::Usage.error(message)
}
