//! Points other tools' EKS users at kubemoor, and back at the AWS CLI, each as the identity that it had.

use super::{
    plugin::{self, PluginCommand},
    recognise::{self, ArgumentParser, EksEntry, Recognition, TokenProgram, recognise},
};
use crate::{
    aws::target::DEFAULT_SESSION_NAME,
    kubeconfig::{
        edit::{NewUser, Scope},
        kuberc::Kuberc,
        model::{Exec, Section, User},
    },
    kubernetes::exec::V1_BETA,
    report::{Error, diagnostic},
    sys::environment::Environment,
};
use serde_json::Value;

pub enum Direction {
    ToKubemoor(PluginCommand),
    ToAwsCli,
}

#[derive(Default)]
pub struct Migration {
    pub users: Vec<NewUser>,
    pub warnings: Vec<String>,
}

impl Migration {
    /// Fails if kubectl's credential plugin policy would refuse a user's new command.
    pub fn require_allowed(&self, environment: &Environment) -> Result<(), Error> {
        let users = self.users.iter().map(|user| &user.body);
        let blocked = Kuberc::of(environment).check_users(users, environment);
        match diagnostic::into_error(blocked.as_slice()) {
            Some(error) => {
                Err(error.about("no user was changed, because kubectl would refuse to use it"))
            }
            None => Ok(()),
        }
    }
}

pub fn migration(
    scope: &Scope,
    direction: &Direction,
    environment: &Environment,
    parse: ArgumentParser,
) -> Migration {
    let mut migration = Migration::default();
    let users = scope.files.all_entries(Section::User);
    for (name, found) in users.filter(|(_, found)| scope.may_edit(found.index)) {
        let user = User(found.entry.body());
        let Some(exec) = user.exec().filter(|exec| direction.concerns(*exec)) else {
            continue;
        };
        let moved = match recognise(exec, parse) {
            Recognition::NotEks => continue,
            Recognition::Unclear(reason) => Err(reason),
            Recognition::Eks(_) if user.has_static_credentials() => {
                Err("it has static credentials, so kubectl never runs its plugin".to_owned())
            }
            Recognition::Eks(entry) => {
                match entry.read_differently(&environment.clone().with(exec.variables())) {
                    Some(reason) => Err(reason),
                    None => direction.apply(user, &entry),
                }
            }
        };
        match moved {
            Err(reason) => migration
                .warnings
                .push(format!("user `{name}` was not changed: {reason}")),
            Ok(body) if body == *user.0 => {}
            Ok(body) => {
                if exec
                    .arguments()
                    .iter()
                    .any(|word| word == "--cache" || word == "--cache=true")
                {
                    migration.warnings.push(format!(
                        "user `{name}` loses --cache: kubemoor caches role sessions and SSO by itself, \
                         and a credential_process only with --cache-process"
                    ));
                }
                migration.users.push(NewUser {
                    member: found.index,
                    name: name.to_owned(),
                    body,
                });
            }
        }
    }
    migration
}

impl Direction {
    fn concerns(&self, exec: Exec) -> bool {
        let is_ours = recognise::program(exec) == Some(TokenProgram::Kubemoor);
        match self {
            Self::ToKubemoor(command) => !is_ours || command.is_chosen,
            Self::ToAwsCli => is_ours,
        }
    }

    /// The user's new body, or the reason why it cannot have one.
    fn apply(&self, user: User, entry: &EksEntry) -> Result<Value, String> {
        let mut body = user.0.clone();
        let mut exec = User::exec_mut(&mut body);
        match self {
            Self::ToKubemoor(command) => {
                plugin::take_over(&mut exec, command, &entry.arguments, V1_BETA)
            }
            Self::ToAwsCli if entry.protection.is_some() => {
                return Err(
                    "its context is protected, which the AWS CLI cannot enforce; \
                    to give that up, run `kubemoor config unprotect` on the context first"
                        .to_owned(),
                );
            }
            Self::ToAwsCli => {
                exec.set_command("aws", &aws_cli_arguments(entry)?);
                exec.remove_install_hint();
            }
        }
        Ok(body)
    }
}

fn aws_cli_arguments(entry: &EksEntry) -> Result<Vec<String>, String> {
    let (target, identity) = (&entry.target, &entry.target.identity);
    if let Some(sso) = &identity.sso {
        return Err(format!(
            "it signs as {sso} without a profile, and `aws eks get-token` needs one. To use the AWS CLI, \
             create a profile for that account and role with `aws configure sso`, and pass it to \
             `aws eks update-kubeconfig --profile`"
        ));
    }
    let ours_only = [
        (
            "--role-session-name",
            entry.session_name() != DEFAULT_SESSION_NAME,
        ),
        ("--forward-session-name", identity.forward_session_name),
        ("--external-id", identity.external_id.is_some()),
        ("--duration-seconds", identity.duration_seconds.is_some()),
        ("--mfa-serial", identity.mfa_serial.is_some()),
        ("--token-endpoint", identity.token_endpoint.is_some()),
    ];
    if let Some((flag, _)) = ours_only.iter().find(|(_, is_used)| *is_used) {
        return Err(format!("`aws eks get-token` has no counterpart of {flag}"));
    }
    // Only kubemoor takes an ARN for a cluster's name.
    let is_spelled_for_aws =
        entry.arguments.iter().any(|word| word == "get-token") && target.account.is_none();
    if is_spelled_for_aws {
        return Ok(entry.arguments.clone());
    }
    let flag = |name: &str, value: Option<&str>| match value {
        Some(value) if value.starts_with('-') => vec![format!("{name}={value}")],
        Some(value) => vec![name.to_owned(), value.to_owned()],
        None => Vec::new(),
    };
    Ok([
        flag("--region", identity.region.as_deref()),
        vec!["eks".to_owned(), "get-token".to_owned()],
        flag(
            if target.is_id {
                "--cluster-id"
            } else {
                "--cluster-name"
            },
            Some(&target.name),
        ),
        flag("--output", Some("json")),
        flag("--role-arn", identity.role_arn.as_deref()),
        flag("--profile", identity.profile.as_deref()),
    ]
    .concat())
}
