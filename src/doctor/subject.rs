//! What `doctor` is asked to check, the context that it finds, and the commands that change that context.

pub use crate::kubeconfig::locate::command_on;
use crate::{
    aws::{
        arn::Arn,
        file_variables,
        settings::profile_variable,
        target::{IdentityFlags, Target},
    },
    eks::{
        recognise::{self, ArgumentParser, TokenProgram},
        register::arn_of,
    },
    kubeconfig::model::Resolved,
    report::diagnostic::Cure,
    sys::{
        environment::Environment,
        process::paste::{operand, shell_word, variable_prefix},
    },
};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// For one call to AWS.
pub const CALL_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Inquiry {
    /// `None` for the current context.
    pub context: Option<String>,
    /// An EKS cluster to check in place of a context.
    pub target: Option<Target>,
    pub kubeconfig: Option<PathBuf>,
    pub offline: bool,
    /// For a context, only the flags that serve one call count, such as `--refresh`.
    pub flags: IdentityFlags,
    /// For the whole report.
    pub deadline: Duration,
    pub parse: ArgumentParser,
    pub environment: Environment,
}

const EXTERNAL_ID_PLACEHOLDER: &str = "YOUR-EXTERNAL-ID";

pub struct Subject {
    pub name: String,
    pub bodies: Resolved,
    /// From `--kubeconfig`.
    pub named_file: Option<PathBuf>,
}

pub fn remove_command(named_file: Option<&Path>, context: &str) -> String {
    let command = command_on(named_file, "kubemoor config remove");
    format!("{command} {}", operand(context))
}

impl Subject {
    pub fn command(&self, command: &str) -> String {
        command_on(self.named_file.as_deref(), command)
    }

    pub fn user_name(&self) -> &str {
        self.bodies.context().user().unwrap_or_default()
    }

    /// The ARN of the cluster that the context is for. kubemoor and the AWS CLI both name the cluster's
    /// entry after it. Nothing else in a kubeconfig tells the account.
    pub fn cluster_arn(&self) -> Option<&str> {
        let names = [self.bodies.context().cluster(), Some(&self.name)];
        let mut candidates = names.into_iter().flatten().map(arn_of);
        candidates.find(|name| Arn::parse(name).is_some_and(|arn| arn.cluster_name().is_some()))
    }

    pub fn remove_if_deleted(&self) -> Cure {
        Cure::guided(
            "if the cluster was deleted, remove its context",
            remove_command(self.named_file.as_deref(), &self.name),
        )
    }

    /// Writes the context again, as the identity that it has now. The command names the cluster by its
    /// ARN, so it fails in a shell that has another account's credentials.
    pub fn rewrite(&self, arn: &str, entry: &Target, environment: &Environment) -> Cure {
        let command = format!(
            "{} {} --overwrite --keep-context",
            self.add_command(arn, entry, environment),
            shell_word(&format!("--alias={}", self.name))
        );
        let purpose = match self.other_program() {
            Some(program) => format!(
                "write the entry again; it will run kubemoor in place of `{program}`, as the same identity"
            ),
            None => "write the entry again".to_owned(),
        };
        match self.left_to_fill_in(entry, environment) {
            Some(condition) => Cure::guided(format!("{condition}, {purpose}"), command),
            None => Cure::command(purpose, command),
        }
    }

    /// Adds a context that is named after the ARN, with this context's identity.
    pub fn add_command(&self, arn: &str, entry: &Target, environment: &Environment) -> String {
        let mut target = Target {
            name: arn.to_owned(),
            is_id: false,
            ..entry.clone()
        };
        target.identity.region = None;
        if let Some(external_id) = &mut target.identity.external_id {
            EXTERNAL_ID_PLACEHOLDER.clone_into(external_id);
        }
        let pinned = self
            .bodies
            .user()
            .exec()
            .and_then(recognise::pinned_profile);
        let mut words = target.arguments().split_off(1);
        let names_no_profile = pinned.is_none() && !target.identity.ignores_profile_variable();
        if names_no_profile && profile_variable(environment).is_some() {
            words.push("--no-pin-profile".to_owned());
        }
        let words: Vec<_> = words.iter().map(|word| shell_word(word)).collect();
        let prefix = pinned.map(|profile| variable_prefix("AWS_PROFILE", &profile));
        self.command(&format!(
            "{}{}kubemoor config add {}",
            prefix.unwrap_or_default(),
            self.file_prefix(entry, environment),
            words.join(" ")
        ))
    }

    /// Sets the variables that make a command read the entry's AWS files, and not this terminal's.
    fn file_prefix(&self, entry: &Target, environment: &Environment) -> String {
        let Some(exec) = self.bodies.user().exec() else {
            return String::new();
        };
        let overriding = recognise::overriding_files(exec, entry, environment);
        let own = (environment.clone().without(&overriding)).with(exec.variables());
        let is_needed = |name: &&str| {
            overriding.contains(name) || exec.variables().any(|(recorded, _)| recorded == *name)
        };
        let prefix =
            |name| variable_prefix(name, &file_variables::meaning(&own, name).to_string_lossy());
        file_variables::names()
            .filter(is_needed)
            .map(prefix)
            .collect()
    }

    fn other_program(&self) -> Option<String> {
        let exec = self.bodies.user().exec()?;
        let is_ours = recognise::program(exec) == Some(TokenProgram::Kubemoor);
        exec.program_name().filter(|_| !is_ours)
    }

    /// What a command cannot carry, as it may be a secret.
    fn left_to_fill_in(&self, entry: &Target, environment: &Environment) -> Option<String> {
        let mut variables = recognise::foreign_credentials(self.bodies.user().exec()?, environment);
        variables.retain(|name| file_variables::names().all(|carried| carried != *name));
        let mut needed = Vec::new();
        if !variables.is_empty() {
            needed.push(format!("{} set as in the entry", variables.join(", ")));
        }
        if entry.identity.external_id.is_some() {
            needed.push(format!("the entry's id for {EXTERNAL_ID_PLACEHOLDER}"));
        }
        (!needed.is_empty()).then(|| format!("with {}", needed.join(" and ")))
    }
}

#[cfg(test)]
impl Subject {
    /// A context `work`, whose user is `me`.
    pub fn example(
        cluster_name: &str,
        cluster: serde_json::Value,
        user: serde_json::Value,
    ) -> Self {
        Self {
            name: "work".to_owned(),
            bodies: Resolved {
                context: serde_json::json!({"cluster": cluster_name, "user": "me"}),
                cluster,
                user,
            },
            named_file: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::aws::target::IdentityFlags;
    use serde_json::json;

    const ARN: &str = "arn:aws:eks:us-east-1:111122223333:cluster/prod";

    #[test]
    fn the_account_is_known_only_from_an_arn() {
        let named = |name: &str| Subject::example(name, json!({}), json!({}));
        assert_eq!(named(ARN).cluster_arn(), Some(ARN));
        assert_eq!(named(&format!("{ARN}@work")).cluster_arn(), Some(ARN));
        assert_eq!(named("prod.us-east-1.eksctl.io").cluster_arn(), None);
    }

    #[test]
    fn a_rewrite_shows_no_secret_and_pins_no_new_profile() {
        let variables = json!([{"name": "AWS_SECRET_ACCESS_KEY", "value": "SECRET"}]);
        let user = json!({"exec": {"command": "kubemoor", "env": variables}});
        let flags = IdentityFlags {
            external_id: Some("SECRET".to_owned()),
            ..IdentityFlags::default()
        };
        let shell = Environment::empty().with([("AWS_PROFILE".to_owned(), "dev".to_owned())]);
        let entry = Target::new("prod", false, &flags).unwrap();
        let cure = Subject::example(ARN, json!({}), user).rewrite(ARN, &entry, &shell);
        let cure = cure.to_string();
        assert!(cure.starts_with("with AWS_SECRET_ACCESS_KEY set as in the entry and "));
        assert!(cure.contains("--external-id YOUR-EXTERNAL-ID --no-pin-profile"));
    }
}
