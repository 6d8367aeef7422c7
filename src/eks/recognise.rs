//! Recognises an `exec` section that fetches an EKS token, whichever program it runs.

use super::{plugin, protection::Protection};
use crate::{
    aws::{
        file_variables,
        settings::profile_variable,
        target::{DEFAULT_SESSION_NAME, Target},
    },
    kubeconfig::{files::Files, locate::locate, model::Exec},
    report::{Code, Result},
    sys::{environment::Environment, process::paste::flag},
};
use std::path::Path;

/// Reads the arguments of an entry that runs kubemoor. The command line's own parser does that, and
/// it lives above this module, so commands pass it in.
pub type ArgumentParser = fn(&[String]) -> Result<Target>;

/// These choose credentials too, but unlike the [`file_variables`] they are never recorded in an entry.
const CREDENTIAL_VARIABLES: [&str; 7] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN",
    "AWS_CREDENTIAL_EXPIRATION",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
];

#[derive(Clone, Copy, PartialEq)]
pub enum TokenProgram {
    Kubemoor,
    AwsCli,
    Authenticator,
}

pub fn program(exec: Exec) -> Option<TokenProgram> {
    match exec.program_name()?.as_str() {
        "aws" => Some(TokenProgram::AwsCli),
        "aws-iam-authenticator" | "heptio-authenticator-aws" => Some(TokenProgram::Authenticator),
        _ => plugin::is_kubemoor(exec).then_some(TokenProgram::Kubemoor),
    }
}

/// The profile that an entry's own variables choose.
pub fn pinned_profile(exec: Exec) -> Option<String> {
    profile_variable(&Environment::empty().with(exec.variables()))
}

/// The variables with which an entry chooses other credentials than this process was given.
pub fn foreign_credentials(exec: Exec, environment: &Environment) -> Vec<&'static str> {
    let differs = |name: &&str| {
        let ours = environment.get(name).unwrap_or_default();
        exec.variables()
            .any(|(own, value)| own == *name && value != ours)
    };
    let in_entry = environment.clone().with(exec.variables());
    let names_another_file = |name: &&str| {
        file_variables::meaning(&in_entry, name) != file_variables::meaning(environment, name)
    };
    let files = file_variables::names().filter(names_another_file);
    CREDENTIAL_VARIABLES
        .into_iter()
        .filter(differs)
        .chain(files)
        .collect()
}

/// The variables of this process that name AWS files, if the entry lacks them and has other
/// credentials in the usual files.
pub fn overriding_files(
    exec: Exec,
    target: &Target,
    environment: &Environment,
) -> Vec<&'static str> {
    // Its arguments name the account and the role, so no file can make it someone else.
    if target.identity.sso.is_some() {
        return Vec::new();
    }
    let is_inherited = |name: &&str| {
        environment.even_if_empty(name).is_some() && exec.variables().all(|(own, _)| own != *name)
    };
    let inherited: Vec<_> = file_variables::names().filter(is_inherited).collect();
    let in_entry = environment.clone().with(exec.variables());
    let profile_flag = target.identity.profile.as_deref();
    match file_variables::is_someone_else_without(&inherited, &in_entry, profile_flag) {
        true => inherited,
        false => Vec::new(),
    }
}

/// An exec section whose cluster and identity are both known.
pub struct EksEntry {
    pub program: TokenProgram,
    pub target: Target,
    /// The arguments with which kubemoor signs as the same identity. They include any protection.
    pub arguments: Vec<String>,
    pub protection: Option<Protection>,
    pinned_profile: Option<String>,
}

pub enum Recognition {
    Eks(Box<EksEntry>),
    /// It fetches an EKS token, but for this reason we cannot tell exactly whose.
    Unclear(String),
    NotEks,
}

impl Recognition {
    pub fn entry(self) -> Option<EksEntry> {
        match self {
            Self::Eks(entry) => Some(*entry),
            Self::Unclear(_) | Self::NotEks => None,
        }
    }
}

pub fn recognise(exec: Exec, parse: ArgumentParser) -> Recognition {
    let words = exec.arguments();
    let Some(program) = program(exec) else {
        return match exec.command().filter(|_| mentions_an_eks_plugin(&words)) {
            Some(command) => {
                let wrapper = command.split_whitespace().next().unwrap_or_default();
                Recognition::Unclear(format!("it runs through the wrapper `{wrapper}`"))
            }
            None => Recognition::NotEks,
        };
    };
    if words
        .first()
        .is_some_and(|word| word == plugin::SNAPSHOT_COMMAND || word == plugin::USER_COMMAND)
    {
        return Recognition::NotEks;
    }
    if !exec.has_only_string_arguments() {
        return Recognition::Unclear(
            "an argument is a number or a boolean, and needs quotes".to_owned(),
        );
    }
    let arguments = match program {
        TokenProgram::Authenticator => translate_authenticator(&words),
        TokenProgram::Kubemoor | TokenProgram::AwsCli => Ok(words),
    };
    let entry = arguments.and_then(|arguments| {
        let protection = Protection::parse(&arguments);
        let token_arguments = protection
            .as_ref()
            .map_or(&arguments, |protection| &protection.token_arguments);
        Ok(EksEntry {
            program,
            target: parse(token_arguments).map_err(|error| error.message)?,
            arguments,
            protection,
            pinned_profile: pinned_profile(exec),
        })
    });
    entry.map_or_else(Recognition::Unclear, |entry| {
        Recognition::Eks(Box::new(entry))
    })
}

fn mentions_an_eks_plugin(words: &[String]) -> bool {
    let mentions = |part: &str| words.iter().any(|word| word.contains(part));
    let fetches_a_token = mentions("get-token") || mentions("aws-iam-authenticator");
    // kubelogin has a `get-token` too.
    fetches_a_token && !mentions("oidc") && (mentions("eks") || mentions("aws"))
}

fn translate_authenticator(words: &[String]) -> Result<Vec<String>, String> {
    let (mut ours, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        let (flag, attached) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(value)),
            None => (word.as_str(), None),
        };
        let flag = match flag {
            "token" => {
                ours.insert(0, word.clone());
                continue;
            }
            // kubemoor caches exchanges unless it is told not to.
            "--cache" if attached.is_none_or(|value| value == "true") => continue,
            "-l" | "--log-format" => {
                if attached.is_none() {
                    words.next();
                }
                continue;
            }
            "-i" | "--cluster-id" => "--cluster-name",
            "-r" | "--role" => "--role-arn",
            "-e" | "--external-id" => "--external-id",
            "-s" | "--session-name" => "--role-session-name",
            "--region" => "--region",
            "--forward-session-name" if attached.is_none() && has_role(&ours, words.as_slice()) => {
                ours.push(word.clone());
                continue;
            }
            _ if flag.starts_with("--") => {
                return Err(format!("kubemoor has no counterpart of {flag} here"));
            }
            _ => return Err("it has an argument that kubemoor does not know".to_owned()),
        };
        let value = attached.or_else(|| words.next().map(String::as_str));
        ours.extend([flag.to_owned(), value.unwrap_or_default().to_owned()]);
    }
    Ok(ours)
}

fn has_role(translated: &[String], remaining: &[String]) -> bool {
    let is_role_flag =
        |word: &String| word == "-r" || word.starts_with("-r=") || word.starts_with("--role");
    translated.iter().any(|word| word == "--role-arn") || remaining.iter().any(is_role_flag)
}

impl EksEntry {
    pub fn profile(&self) -> Option<&str> {
        let identity = &self.target.identity;
        match identity.ignores_profile_variable() {
            true => identity.profile.as_deref(),
            false => self.pinned_profile.as_deref(),
        }
    }

    pub fn profile_or_default(&self) -> &str {
        self.profile().unwrap_or("default")
    }

    /// Whether both sign for one cluster as one principal.
    pub fn has_identity_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.target.identity, &other.target.identity);
        self.target.name == other.target.name
            && self.profile_or_default() == other.profile_or_default()
            && ours.sso == theirs.sso
            && ours.role_arn == theirs.role_arn
            && self.session_name() == other.session_name()
            && ours.forward_session_name == theirs.forward_session_name
            && ours.external_id == theirs.external_id
    }

    pub fn session_name(&self) -> &str {
        self.target
            .identity
            .role_session_name
            .as_deref()
            .unwrap_or(DEFAULT_SESSION_NAME)
    }

    pub fn describe(&self) -> String {
        let identity = &self.target.identity;
        let mut text = match (&identity.sso, self.profile()) {
            (Some(sso), _) => sso.to_string(),
            (None, Some(profile)) => format!("profile `{profile}`"),
            (None, None) => "the default credentials".to_owned(),
        };
        if let Some(role) = &identity.role_arn {
            text += &format!(" and role {role}");
        }
        if let Some(name) = &identity.role_session_name {
            text += &format!(", as session `{name}`");
        }
        if identity.external_id.is_some() {
            text += ", with an external id";
        }
        format!("{text}, for cluster `{}`", self.target.name)
    }
}

/// What an existing context signs for, and the environment that kubectl would give its plugin.
pub fn context_target(
    name: &str,
    kubeconfig: Option<&Path>,
    environment: &Environment,
    parse: ArgumentParser,
) -> Result<(Target, Environment)> {
    let (entry, environment) = context_entry(name, kubeconfig, environment, parse)?;
    Ok((entry.target, environment))
}

/// Like [`context_target`], with the whole entry. A caller that prints a token must heed its protection.
pub fn context_entry(
    name: &str,
    kubeconfig: Option<&Path>,
    environment: &Environment,
    parse: ArgumentParser,
) -> Result<(EksEntry, Environment)> {
    let context = Files::load(&locate(kubeconfig, environment)?)?.resolve(name)?;
    let exec = context
        .user()
        .exec()
        .filter(|_| !context.user().bypasses_exec());
    let reason = match exec.map(|exec| (exec, recognise(exec, parse))) {
        Some((exec, Recognition::Eks(entry))) => {
            let environment = environment.clone().with(exec.variables());
            match entry.read_differently(&environment) {
                None => return Ok((*entry, environment)),
                Some(reason) => reason,
            }
        }
        Some((_, Recognition::Unclear(reason))) => reason,
        Some((_, Recognition::NotEks)) | None => "its user does not fetch an EKS token".to_owned(),
    };
    Err(Code::Usage
        .error(format!("cannot sign for context `{name}`: {reason}"))
        .hint(format!(
            "name the cluster with --cluster-name, or see `kubemoor doctor {}`",
            flag("--context", name)
        )))
}

impl EksEntry {
    /// Why kubemoor would sign as someone else than the entry's program does, given its environment.
    pub fn read_differently(&self, environment: &Environment) -> Option<String> {
        match self.program {
            TokenProgram::Authenticator => {
                crate::aws::source::go_sdk::difference(environment, &self.target.identity)
            }
            TokenProgram::Kubemoor | TokenProgram::AwsCli => None,
        }
    }
}
