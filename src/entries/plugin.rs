//! A user entry's `exec` section: writing ours, and recognising any that fetches an EKS token.

use crate::{
    args,
    aws::{
        Session,
        cluster::Cluster,
        settings::profile_variable,
        target::{DEFAULT_SESSION_NAME, Identity, Target},
    },
    environment::Environment,
    error::{Code, Result},
    kubeconfig::config::{fields_mut, items, text},
    kubernetes::exec::{V1, V1_BETA},
};
use serde_json::{Value, json};
use std::path::Path;

const NAME: &str = "kubemoor";
const INSTALL_HINT: &str =
    "This entry needs kubemoor. Install it and put it on PATH, or run `kubemoor config add` again.";

const CREDENTIAL_VARIABLES: [&str; 12] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN",
    "AWS_CREDENTIAL_EXPIRATION",
    "AWS_ROLE_ARN",
    "AWS_ROLE_SESSION_NAME",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
];

/// The bare name if PATH finds this very binary, else its absolute path.
pub fn own_command(environment: &Environment) -> Result<String> {
    let unknown = || {
        Code::Usage
            .error("cannot tell where this kubemoor is installed")
            .hint("install it under a path that is valid UTF-8")
    };
    // Without /proc, as in an empty root, the name that we were called by has to do.
    let called = || environment.find_program(std::env::args_os().next()?);
    let own = std::env::current_exe()
        .ok()
        .or_else(called)
        .ok_or_else(unknown)?;
    let real = |path: &Path| path.canonicalize().ok();
    if environment
        .find_program(NAME)
        .is_some_and(|found| real(&found) == real(&own))
    {
        return Ok(NAME.to_owned());
    }
    own.into_os_string().into_string().map_err(|_| unknown())
}

pub struct Plugin {
    pub command: String,
    pub arguments: Vec<String>,
    /// Pinned as `AWS_PROFILE`, which, unlike `--profile`, loses to keys in the environment.
    pub profile: Option<String>,
    /// For a new entry.
    pub api_version: &'static str,
}

impl Plugin {
    /// Signs as the identity that has just described the cluster, whatever later shells have set.
    pub fn for_cluster(
        session: &Session,
        identity: &Identity,
        name: &str,
        cluster: Option<&Cluster>,
    ) -> Result<Self> {
        let environment = &session.settings.environment;
        let id = cluster.and_then(|cluster| cluster.token_id.clone());
        let identity = Identity {
            region: Some(session.region()?.to_owned()),
            ..identity.clone()
        };
        let name = cluster.map_or(name, |cluster| &cluster.name).to_owned();
        Ok(Self {
            command: own_command(environment)?,
            profile: profile_variable(environment).filter(|_| identity.profile.is_none()),
            arguments: Target {
                is_id: id.is_some(),
                name: id.unwrap_or(name),
                account: None,
                identity,
            }
            .arguments(),
            api_version: V1,
        })
    }

    pub fn to_value(&self) -> Value {
        let mut exec = Value::Null;
        self.write(&mut exec);
        exec
    }

    /// Sets the fields that we own. Other variables, and a hand-set `interactiveMode`, stay.
    pub fn write(&self, exec: &mut Value) {
        take_over(exec, &self.command, &self.arguments, self.api_version);
        remove_variables(exec, &["AWS_DEFAULT_PROFILE"]);
        let Some(profile) = &self.profile else {
            return remove_variables(exec, &["AWS_PROFILE"]);
        };
        let mut variables = items(&exec["env"]).to_vec();
        match variables
            .iter_mut()
            .rfind(|variable| variable["name"] == "AWS_PROFILE")
        {
            Some(pinned) => pinned["value"] = profile.as_str().into(),
            None => variables.push(json!({"name": "AWS_PROFILE", "value": profile})),
        }
        exec["env"] = variables.into();
    }
}

/// The variables with which an entry chooses other credentials than this process was given.
pub fn foreign_credentials(exec: &Value, environment: &Environment) -> Vec<&'static str> {
    let differs = |name: &&str| {
        variables(exec)
            .any(|(own, value)| own == *name && environment.get(name).unwrap_or_default() != value)
    };
    CREDENTIAL_VARIABLES.into_iter().filter(differs).collect()
}

pub fn remove_variables(exec: &mut Value, names: &[&str]) {
    if let Some(variables) = exec.get_mut("env").and_then(Value::as_array_mut) {
        variables.retain(|variable| !names.iter().any(|name| variable["name"] == *name));
    }
}

pub fn take_over(exec: &mut Value, command: &str, arguments: &[String], api_version: &str) {
    let was_ours = program(exec) == Some(Program::Kubemoor);
    let fields = fields_mut(exec);
    if !fields
        .get("apiVersion")
        .is_some_and(|version| version == V1 || version == V1_BETA)
    {
        fields.insert("apiVersion".to_owned(), api_version.into());
    }
    fields.extend([
        ("command".to_owned(), command.into()),
        ("args".to_owned(), arguments.into()),
    ]);
    if text(exec, "interactiveMode").is_none() {
        exec["interactiveMode"] = "IfAvailable".into();
    }
    if !was_ours || text(exec, "installHint").is_none() {
        exec["installHint"] = INSTALL_HINT.into();
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Kubemoor,
    AwsCli,
    Authenticator,
}

pub fn program(exec: &Value) -> Option<Program> {
    let command = text(exec, "command")?;
    let name = command.rsplit(['/', '\\']).next()?.to_lowercase();
    match name.trim_end_matches(".exe").trim_end_matches(".cmd") {
        "aws" => Some(Program::AwsCli),
        "aws-iam-authenticator" | "heptio-authenticator-aws" => Some(Program::Authenticator),
        // A vendored copy is often named after its version or platform.
        name if name.starts_with(NAME)
            || std::env::current_exe().is_ok_and(|own| own == Path::new(command)) =>
        {
            Some(Program::Kubemoor)
        }
        _ => None,
    }
}

pub fn arguments(exec: &Value) -> Vec<String> {
    items(&exec["args"])
        .iter()
        .map(|word| {
            word.as_str()
                .map_or_else(|| word.to_string(), str::to_owned)
        })
        .collect()
}

pub fn variables(exec: &Value) -> impl Iterator<Item = (String, String)> {
    items(&exec["env"]).iter().filter_map(|variable| {
        Some((
            text(variable, "name")?.to_owned(),
            variable["value"].as_str().unwrap_or_default().to_owned(),
        ))
    })
}

/// The profile that an entry's own variables choose.
pub fn pinned_profile(exec: &Value) -> Option<String> {
    profile_variable(&Environment::empty().with(variables(exec)))
}

/// An entry that we understand in full.
pub struct EksEntry {
    pub program: Program,
    pub target: Target,
    /// Ours, for the same identity.
    pub arguments: Vec<String>,
    pinned_profile: Option<String>,
}

/// `None` if the entry has nothing to do with EKS; a reason if it has, but is not fully understood.
pub fn recognize(exec: &Value) -> Option<Result<EksEntry, String>> {
    let words = arguments(exec);
    let Some(program) = program(exec) else {
        let wraps = words.iter().any(|word| {
            ["get-token", "aws-iam-authenticator"]
                .iter()
                .any(|name| word.contains(name))
        }) && !words.iter().any(|word| word.contains("oidc"));
        let is_eks = wraps
            && words
                .iter()
                .any(|word| word.contains("eks") || word.contains("aws"));
        return is_eks.then(|| {
            Err(format!(
                "it runs through the wrapper `{}`",
                text(exec, "command").unwrap_or_default()
            ))
        });
    };
    if words
        .first()
        .is_some_and(|word| word == "snapshot-credential")
    {
        return None;
    }
    if !items(&exec["args"]).iter().all(Value::is_string) {
        return Some(Err(
            "an argument is a number or a boolean, and needs quotes".to_owned(),
        ));
    }
    let translated = if program == Program::Authenticator {
        translate_authenticator(&words)
    } else {
        Ok(words)
    };
    Some(translated.and_then(|arguments| {
        Ok(EksEntry {
            program,
            target: args::token_target(&arguments).map_err(|error| error.message)?,
            arguments,
            pinned_profile: pinned_profile(exec),
        })
    }))
}

fn translate_authenticator(words: &[String]) -> Result<Vec<String>, String> {
    let (mut ours, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        let (flag, attached) = word
            .split_once('=')
            .map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
        let flag = match flag {
            "token" => {
                ours.insert(0, word.clone());
                continue;
            }
            // kubemoor caches unless told not to.
            "--cache" if attached.is_none_or(|value| value == "true") => continue,
            "-i" | "--cluster-id" => "--cluster-name",
            "-r" | "--role" => "--role-arn",
            "-e" | "--external-id" => "--external-id",
            "-s" | "--session-name" => "--role-session-name",
            "--region" => "--region",
            _ if flag.starts_with("--") => {
                return Err(format!("kubemoor has no counterpart of {flag}"));
            }
            _ => return Err("it has an argument that kubemoor does not know".to_owned()),
        };
        ours.extend([
            flag.to_owned(),
            attached
                .or_else(|| words.next().map(String::as_str))
                .unwrap_or_default()
                .to_owned(),
        ]);
    }
    Ok(ours)
}

impl EksEntry {
    pub fn profile(&self) -> Option<&str> {
        self.target
            .identity
            .profile
            .as_deref()
            .or(self.pinned_profile.as_deref())
    }

    /// Whether both sign for one cluster as one principal.
    pub fn has_identity_of(&self, other: &Self) -> bool {
        fn key(entry: &EksEntry) -> impl PartialEq {
            let identity = &entry.target.identity;
            let session = identity
                .role_session_name
                .as_deref()
                .unwrap_or(DEFAULT_SESSION_NAME);
            (
                &entry.target.name,
                entry.profile().unwrap_or("default"),
                &identity.role_arn,
                session,
                &identity.external_id,
            )
        }
        key(self) == key(other)
    }

    pub fn describe(&self) -> String {
        let profile = self
            .profile()
            .map_or("the default credentials".to_owned(), |profile| {
                format!("profile `{profile}`")
            });
        let role = self
            .target
            .identity
            .role_arn
            .as_ref()
            .map(|role| format!(" and role {role}"))
            .unwrap_or_default();
        let identity = &self.target.identity;
        let session = identity
            .role_session_name
            .as_ref()
            .map(|name| format!(", as session `{name}`"))
            .unwrap_or_default();
        let external = if identity.external_id.is_some() {
            ", with an external id"
        } else {
            ""
        };
        format!(
            "{profile}{role}{session}{external}, for cluster `{}`",
            self.target.name
        )
    }
}
