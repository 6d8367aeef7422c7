//! The variables that name the files which credentials come from.
//!
//! kubectl runs a plugin in whatever environment it has. So an entry records these variables, or it
//! would sign as someone else in a terminal that lacks them. None of their values is a secret.

use super::{
    settings::{Settings, files},
    source::{self, Choice, CredentialSource},
};
use crate::{
    report::{Code, Result},
    sys::{environment::Environment, process::paste::variable_prefix},
};
use std::{ffi::OsString, path::PathBuf};

/// Each with the path under `~/.aws` that it replaces. These are recorded whenever they are set.
const SHARED: [(&str, &str); 3] = [
    ("AWS_CONFIG_FILE", "config"),
    ("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
    ("AWS_LOGIN_CACHE_DIRECTORY", "login/cache"),
];
/// Other programs use these too, so they are recorded only if the credentials come from them.
const LEGACY: [&str; 2] = ["AWS_CREDENTIAL_FILE", "BOTO_CONFIG"];
const TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
/// The role that a web identity token is exchanged for, and the name of its session.
const TOKEN_ROLE: [&str; 2] = ["AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME"];

/// Each variable's name and value.
pub type FileVariables = Vec<(&'static str, String)>;

pub fn names() -> impl Iterator<Item = &'static str> {
    let shared = SHARED.into_iter().map(|(name, _)| name);
    shared.chain(LEGACY).chain([TOKEN_FILE]).chain(TOKEN_ROLE)
}

/// What a variable means, in a form that means the same in any directory. One that is not set gives
/// the usual path, or else nothing.
pub fn meaning(environment: &Environment, name: &str) -> OsString {
    let path = match SHARED.iter().find(|(shared, _)| *shared == name) {
        Some((_, usual)) => files::locate(environment, name, usual),
        None if TOKEN_ROLE.contains(&name) => {
            return environment.raw(name).unwrap_or_default().to_owned();
        }
        None => (environment.path(name)).map(|path| environment.expand_aws_home(&path)),
    };
    let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
    path.map(absolute).unwrap_or_default().into_os_string()
}

fn choose(environment: &Environment, profile_flag: Option<&str>) -> Option<Choice> {
    source::choose(&Settings::load(environment, profile_flag).ok()?).ok()
}

/// The variables that an entry must record, to sign with the files that this process reads.
pub fn in_use(environment: &Environment, profile_flag: Option<&str>) -> Result<FileVariables> {
    let is_set = |name: &&str| environment.even_if_empty(name).is_some();
    let mut used: Vec<_> = SHARED.into_iter().map(|(name, _)| name).collect();
    if LEGACY.iter().chain([&TOKEN_FILE]).any(is_set)
        && let Some(choice) = choose(environment, profile_flag)
    {
        if choice.is_from_legacy_file {
            used.extend(LEGACY);
        }
        if profile_flag.is_none() && matches!(choice.source, CredentialSource::WebIdentity { .. }) {
            used.push(TOKEN_FILE);
            used.extend(TOKEN_ROLE);
        }
    }
    recorded(environment, used)
}

/// As [`in_use`], for an entry that names an `sso-session`, which only the config file can have.
pub fn in_use_by_sso_session(environment: &Environment) -> Result<FileVariables> {
    recorded(environment, vec!["AWS_CONFIG_FILE"])
}

fn recorded(environment: &Environment, names: Vec<&'static str>) -> Result<FileVariables> {
    let is_set = |name: &&str| environment.even_if_empty(name).is_some();
    let with_value = |name| match meaning(environment, name).into_string() {
        Ok(value) => Ok((name, value)),
        Err(_) => Err(Code::Usage
            .error(format!(
                "{name} is not valid UTF-8, so a kubeconfig cannot record it"
            ))
            .hint("move the file to a path that is valid UTF-8")),
    };
    names.into_iter().filter(is_set).map(with_value).collect()
}

/// Whether an entry that lacks the variables `absent` has other credentials of its own in a terminal
/// that lacks them too. If it has none there, it can only have been meant for the files that they name.
pub fn is_someone_else_without(
    absent: &[&str],
    environment: &Environment,
    profile_flag: Option<&str>,
) -> bool {
    if absent.is_empty() {
        return false;
    }
    // Keys in the environment would hide the difference.
    let with = environment.clone().without(&["AWS_ACCESS_KEY_ID"]);
    let without = with.clone().without(absent);
    let source = |environment| choose(environment, profile_flag).map(|choice| choice.source);
    match source(&without) {
        None | Some(CredentialSource::Instance) => false,
        own => own != source(&with),
    }
}

/// What goes before a command that we suggest, so that it reads the same files in another terminal.
pub(super) fn command_prefix(environment: &Environment) -> String {
    let set = SHARED
        .iter()
        .filter(|(name, _)| environment.even_if_empty(name).is_some());
    set.map(|(name, _)| variable_prefix(name, &meaning(environment, name).to_string_lossy()))
        .collect()
}
