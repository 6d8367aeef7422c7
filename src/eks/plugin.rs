//! Writes the `exec` section that runs kubemoor.

pub use super::installation::NAME;

use super::installation::{Installation, KUBECTL_PLUGIN_NAME};
use crate::{
    aws::{
        eks::EksCluster,
        file_variables::{self, FileVariables},
        settings::{Settings, profile_variable},
        target::{IdentityFlags, Target},
    },
    kubeconfig::model::{Exec, ExecMut},
    kubernetes::exec::{V1, V1_BETA},
    report::{self, Code, Result},
    sys::environment::Environment,
};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// The hidden commands with which a private kubeconfig gets a stored token or key.
pub const SNAPSHOT_COMMAND: &str = "snapshot-credential";
pub const USER_COMMAND: &str = "user-credential";
const INSTALL_HINT: &str =
    "This entry needs kubemoor. Install it and put it on PATH, or run `kubemoor config add` again.";

/// How an entry names the kubemoor that it runs.
#[derive(Clone)]
pub struct PluginCommand {
    pub text: String,
    /// The user chose it, and so it replaces whatever an entry has.
    pub is_chosen: bool,
    installation: Installation,
}

impl PluginCommand {
    /// `choice` is a path or the word `absolute`. Without one it is the bare name if PATH finds this
    /// installation, else an absolute path that outlasts an upgrade.
    pub fn new(choice: Option<&str>, environment: &Environment) -> Result<Self> {
        let installation = Installation::of(own_path(environment)?, environment);
        let path = match choice {
            None if installation.is_on_path => NAME.into(),
            None | Some("absolute") => installation.lasting_path().to_owned(),
            Some(name) if !name.contains(std::path::is_separator) => name.into(),
            Some(path) => absolute(environment.expand_home(Path::new(path))),
        };
        Ok(Self {
            text: text(&path)?,
            is_chosen: choice.is_some(),
            installation,
        })
    }

    /// An absolute path that starts this very version from any working directory.
    pub fn of_this_binary(environment: &Environment) -> Result<Self> {
        let command = Self::new(Some("absolute"), environment)?;
        Ok(Self {
            text: text(command.installation.exact_path())?,
            ..command
        })
    }

    /// An entry that runs this installation by an absolute path stays so, as a desktop app may need that.
    fn for_entry<'a>(&'a self, exec: Exec<'a>) -> &'a str {
        let recorded = exec.command().filter(|_| !self.is_chosen);
        let kept = recorded.and_then(|command| self.installation.keep(command.as_ref())?.to_str());
        kept.unwrap_or(&self.text)
    }
}

fn absolute(path: PathBuf) -> PathBuf {
    std::path::absolute(&path).unwrap_or(path)
}

fn text(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(unknown_place)
}

pub fn own_path(environment: &Environment) -> Result<PathBuf> {
    // Without /proc, as in an empty root, the name that we were called by has to do.
    let called = || environment.find_program(std::env::args_os().next()?);
    std::env::current_exe()
        .ok()
        .or_else(called)
        .ok_or_else(unknown_place)
}

fn unknown_place() -> crate::report::Error {
    Code::Usage
        .error("cannot tell where this kubemoor is installed")
        .hint("install it under a path that is valid UTF-8")
}

#[derive(Clone)]
pub struct Plugin {
    pub command: PluginCommand,
    pub arguments: Vec<String>,
    /// Pinned as `AWS_PROFILE`, which, unlike `--profile`, loses to keys in the environment.
    pub profile: Option<String>,
    /// The variables that name the files from which the credentials come.
    pub file_variables: FileVariables,
    /// The API version that a new entry gets.
    pub api_version: &'static str,
}

impl Plugin {
    /// The plugin always signs as `identity`, whatever a later shell sets. `identity` must have a region.
    pub fn for_cluster(
        cluster: &EksCluster,
        identity: &IdentityFlags,
        command: PluginCommand,
        environment: &Environment,
    ) -> Result<Self> {
        Self::new(&cluster.name, Some(cluster), identity, command, environment)
    }

    /// `cluster` is `None` if the cluster does not exist yet. An Outposts cluster wants its id in tokens.
    pub fn new(
        name: &str,
        cluster: Option<&EksCluster>,
        identity: &IdentityFlags,
        command: PluginCommand,
        environment: &Environment,
    ) -> Result<Self> {
        let id = cluster.and_then(|cluster| cluster.token_id.as_deref());
        let target = Target {
            name: id
                .or(cluster.map(|cluster| &*cluster.name))
                .unwrap_or(name)
                .to_owned(),
            is_id: id.is_some(),
            account: None,
            identity: identity.clone(),
        };
        let profile_flag = target.identity.profile.as_deref();
        Ok(Self {
            command,
            arguments: target.arguments(),
            profile: profile_variable(environment).filter(|_| !identity.ignores_profile_variable()),
            file_variables: match identity.sso {
                Some(_) => file_variables::in_use_by_sso_session(environment)?,
                None => file_variables::in_use(environment, profile_flag)?,
            },
            api_version: V1,
        })
    }

    pub fn to_value(&self) -> Value {
        let mut exec = Value::Null;
        self.write(&mut ExecMut(&mut exec));
        exec
    }

    /// Sets the fields that we own. Other variables, and a hand-set `interactiveMode`, stay.
    pub fn write(&self, exec: &mut ExecMut) {
        take_over(exec, &self.command, &self.arguments, self.api_version);
        exec.remove_variables(&["AWS_DEFAULT_PROFILE"]);
        match &self.profile {
            Some(profile) => exec.set_variable("AWS_PROFILE", profile),
            None => exec.remove_variables(&["AWS_PROFILE"]),
        }
        let is_unused = |name: &&str| self.file_variables.iter().all(|(used, _)| used != name);
        exec.remove_variables(&Vec::from_iter(file_variables::names().filter(is_unused)));
        for (name, value) in &self.file_variables {
            exec.set_variable(name, value);
        }
    }
}

/// Makes an exec section run kubemoor, and leaves its variables as they are.
pub fn take_over(
    exec: &mut ExecMut,
    command: &PluginCommand,
    arguments: &[String],
    api_version: &str,
) {
    let old = exec.view();
    let has_our_hint = is_kubemoor(old) && old.install_hint().is_some();
    let has_current_version = matches!(old.api_version(), Some(V1 | V1_BETA));
    let has_interactive_mode = old.interactive_mode().is_some();
    let command = command.for_entry(old).to_owned();
    if !has_current_version {
        exec.set_api_version(api_version);
    }
    exec.set_command(&command, arguments);
    if !has_interactive_mode {
        exec.set_interactive_mode("IfAvailable");
    }
    if !has_our_hint {
        exec.set_install_hint(INSTALL_HINT);
    }
}

pub fn is_kubemoor(exec: Exec) -> bool {
    // A vendored copy is often named after its version or platform.
    let has_our_name = exec
        .program_name()
        .is_some_and(|name| name.starts_with(NAME) || name == KUBECTL_PLUGIN_NAME);
    let is_this_binary =
        |command| std::env::current_exe().is_ok_and(|own| own == Path::new(command));
    has_our_name || exec.command().is_some_and(is_this_binary)
}

/// The new entry names the profile, so it signs as another identity once the keys are unset.
pub fn warn_if_keys_beat_the_profile(settings: &Settings) {
    if let Some(profile) = settings.profile_beaten_by_keys() {
        report::warn(format!(
            "the cluster was looked up with the access keys in the environment; without them, the new entry uses AWS_PROFILE `{profile}`"
        ));
    }
}
