//! What one `config sync` is asked to do.

use crate::{
    aws::{file_variables, fleet::Regions, settings},
    sys::{
        environment::Environment,
        process::paste::{flag, variable_prefix},
    },
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const REGION_VARIABLES: [&str; 2] = ["AWS_REGION", "AWS_DEFAULT_REGION"];
const KEY_VARIABLE: &str = "AWS_ACCESS_KEY_ID";

/// The flags. They are part of the format of a [record](super::records).
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SyncOptions {
    pub profiles: Vec<String>,
    pub sso_session: Option<String>,
    pub accounts: Vec<String>,
    pub sso_roles: Vec<String>,
    pub regions: Vec<String>,
    pub all_regions: bool,
    pub alias: Option<String>,
    pub exclude: Vec<String>,
    pub protect: Vec<String>,
    pub prune: bool,
    pub command: Option<String>,
}

impl SyncOptions {
    /// Whether the credentials are those of the active profile or of the environment.
    pub fn uses_default_credentials(&self) -> bool {
        self.profiles.is_empty() && self.sso_session.is_none()
    }

    pub fn uses_default_region(&self) -> bool {
        self.regions.is_empty() && !self.all_regions
    }

    pub fn regions(&self) -> Regions {
        Regions {
            named: self.regions.clone(),
            all: self.all_regions,
        }
    }

    fn arguments(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (name, values) in [
            ("--profile", self.profiles.as_slice()),
            ("--sso-session", self.sso_session.as_slice()),
            ("--account", &self.accounts),
            ("--sso-role", &self.sso_roles),
            ("--region", &self.regions),
            ("--alias", self.alias.as_slice()),
            ("--exclude", &self.exclude),
            ("--protect", &self.protect),
            ("--command", self.command.as_slice()),
        ] {
            words.extend(values.iter().map(|value| flag(name, value)));
        }
        words.extend(self.all_regions.then(|| "--all-regions".to_owned()));
        words.extend(self.prune.then(|| "--prune".to_owned()));
        words
    }
}

/// The role of each account, by the account's id. `None` if the user chose to skip the account.
pub type RoleChoices = BTreeMap<String, Option<String>>;

/// Everything that it takes to repeat a sync in another terminal. None of it is a secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct SyncRequest {
    pub options: SyncOptions,
    /// The variables that chose its AWS files, profile or region. `None` if one was not set.
    variables: BTreeMap<String, Option<String>>,
    /// Whether the environment had access keys, which win over the active profile.
    had_keys: bool,
    /// The account that the default credentials led to.
    pub account: Option<String>,
    pub roles: RoleChoices,
}

impl SyncRequest {
    pub fn new(options: SyncOptions, environment: &Environment) -> Self {
        let mut variables = BTreeMap::new();
        for name in file_variables::names() {
            let meaning = |_| {
                file_variables::meaning(environment, name)
                    .to_string_lossy()
                    .into_owned()
            };
            variables.insert(
                name.to_owned(),
                environment.even_if_empty(name).map(meaning),
            );
        }
        let mut names = Vec::new();
        if options.uses_default_credentials() {
            names.extend(settings::PROFILE_VARIABLES);
        }
        if options.uses_default_region() {
            names.extend(REGION_VARIABLES);
        }
        variables.extend(
            names
                .iter()
                .map(|name| (name.to_string(), environment.get(name))),
        );
        Self {
            had_keys: environment.raw(KEY_VARIABLE).is_some(),
            options,
            variables,
            account: None,
            roles: RoleChoices::new(),
        }
    }

    /// `present`, with the variables as they were when the sync was first run.
    pub fn environment(&self, present: &Environment) -> Environment {
        let mut names: Vec<_> = self.variables.keys().map(String::as_str).collect();
        if self.options.uses_default_credentials() && !self.had_keys {
            names.push(KEY_VARIABLE);
        }
        let set = self
            .set_variables()
            .map(|(name, value)| (name.clone(), value.clone()));
        present.clone().without(&names).with(set)
    }

    fn set_variables(&self) -> impl Iterator<Item = (&String, &String)> {
        let variables = self.variables.iter();
        variables.filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }

    /// The command, with the variables that have another value in the `present` environment.
    pub fn command(&self, present: &Environment) -> String {
        let prefix: String = self
            .set_variables()
            .filter(|(name, value)| present.get(name).as_ref() != Some(*value))
            .map(|(name, value)| variable_prefix(name, value))
            .collect();
        let mut words = vec![prefix + "kubemoor config sync"];
        words.extend(self.options.arguments());
        words.join(" ")
    }

    /// Equal for two syncs that ask the same identities in the same regions, and give the same names.
    pub(super) fn scope(&self) -> String {
        let options = &self.options;
        let sorted = |values: &Vec<String>| {
            let mut values = values.clone();
            values.sort();
            values
        };
        let lists = [
            &options.profiles,
            &options.accounts,
            &options.sso_roles,
            &options.regions,
        ];
        let scope = serde_json::json!([
            lists.map(sorted),
            options.sso_session,
            options.all_regions,
            options.alias,
            Vec::from_iter(self.set_variables()),
            self.account,
        ]);
        scope.to_string()
    }
}
