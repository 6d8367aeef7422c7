//! A plan, cut down while it is read to what the findings need.

use super::{
    change::Change,
    failure::{Failure, Symptom},
    lenient::Text,
    state::Existing,
};
use crate::terraform::{
    address::{is_data, is_resource_address, kind_of},
    catalog::{EKS_TOKEN, cluster_provider},
    module::{Outline, Place},
};
use indexmap::IndexSet;
use std::collections::{BTreeMap, HashSet};

/// What a plan was read from, and so how much it can show.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Form {
    /// `show -json`: the state and the configuration, but not the errors.
    #[default]
    Document,
    /// `plan -json`: the errors, but no configuration.
    Stream,
    /// What Terraform prints for people. It shows about as much as a stream.
    Log,
    /// Only the HCL, before any plan.
    Sources,
}

/// What a provider with no settings of its own finds around it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ambient {
    #[default]
    Nothing,
    /// `KUBE_CONFIG_PATH`, or another variable that configures the providers.
    Variables,
    /// The service account of the pod that Terraform runs in.
    Pod,
}

#[derive(Default)]
pub struct Plan {
    pub form: Form,
    pub errored: bool,
    /// Terraform 1.5's JSON does not say whether the plan failed.
    pub hides_outcome: bool,
    pub changes: Vec<Change>,
    /// What the refresh found to be gone.
    pub vanished: IndexSet<Box<str>>,
    pub state: Vec<Existing>,
    pub failures: Vec<Failure>,
    pub outline: Outline,
    pub ambient: Ambient,
    /// The servers that `terraform console` gave, by provider.
    pub servers: BTreeMap<String, String>,
    /// The providers whose `config_path` names a file that does not exist.
    pub missing_kubeconfigs: HashSet<String>,
    /// A log shows that `kubemoor run` stood in front of Terraform.
    pub ran_under_kubemoor: bool,
    /// A stream or a log reached the summary at its end.
    pub(super) is_whole: bool,
    pub(super) version: String,
    pub(super) variables: BTreeMap<String, Text>,
    pub(super) command: Option<String>,
}

impl Plan {
    /// How a cure spells the start of a Terraform command.
    pub fn command(&self) -> &str {
        let usual = if self.outline.uses_opentofu_registry {
            "tofu"
        } else {
            "terraform"
        };
        self.command.as_deref().unwrap_or(usual)
    }

    pub fn learn_command(&mut self, command: impl Into<String>) {
        self.command = Some(command.into());
    }

    /// A root variable's value, if it is a short string. It may be sensitive.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name)?.text()
    }

    pub fn is_variable_null(&self, name: &str) -> bool {
        matches!(self.variables.get(name), Some(Text::Null))
    }

    fn version(&self) -> Vec<u32> {
        self.version
            .split('.')
            .map_while(|part| part.parse().ok())
            .collect()
    }

    /// Before Terraform 1.1, a deletion never says why.
    pub fn gives_reasons(&self) -> bool {
        let version = self.version();
        version.is_empty() || version >= vec![1, 1]
    }

    /// Older versions refuse variables beside a saved plan. Newer ones compare them with the plan's,
    /// and need again the ephemeral ones, which the plan leaves out.
    pub fn is_applied_with_variables(&self) -> bool {
        let root = self.outline.modules.get("");
        let mut declared = root.into_iter().flat_map(|root| &root.variables);
        let has_ephemeral_variable = declared.any(|name| !self.variables.contains_key(name));
        self.version() >= vec![1, 11] || has_ephemeral_variable
    }

    pub fn failures_with(&self, symptom: Symptom) -> impl Iterator<Item = &Failure> {
        self.failures
            .iter()
            .filter(move |failure| failure.symptom == symptom)
    }

    /// A stream or a log shows the state only by what it refreshes.
    pub(super) fn note_refresh(&mut self, address: &str) {
        let provider = cluster_provider(kind_of(address)).filter(|_| !is_data(address));
        if provider.is_some() || kind_of(address) == EKS_TOKEN {
            self.state.push(Existing {
                address: address.into(),
                provider,
                ..Existing::default()
            });
        }
    }

    pub(super) fn note_error(&mut self, text: &str, address: Option<String>, place: Option<Place>) {
        self.errored = true;
        let address = address.filter(|address| is_resource_address(address));
        let Some(symptom) = Symptom::of(text) else {
            return;
        };
        // Other providers, too, can be refused or have localhost for their default.
        let is_on_a_cluster = address
            .as_ref()
            .map(|address| cluster_provider(kind_of(address)).is_some());
        if is_on_a_cluster.unwrap_or(symptom != Symptom::Unauthorized) {
            self.failures.push(Failure {
                symptom,
                address,
                place,
            });
        }
    }
}
