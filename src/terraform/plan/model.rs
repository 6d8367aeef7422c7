//! A plan, cut down while it is read to what the findings need.

use super::{
    change::{Action, Change},
    configuration::{Configuration, Variable},
    event::Symptom,
    state::{Existing, ProviderKind},
};
use crate::terraform::{address::kind_of, catalog::cluster_provider};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Plan {
    pub is_stream: bool,
    pub errored: bool,
    pub(super) version: String,
    pub changes: Vec<Change>,
    /// What the refresh found to be gone.
    pub vanished: Vec<Box<str>>,
    pub state: Vec<Existing>,
    pub symptoms: Vec<(String, Symptom)>,
    pub configuration: Configuration,
    pub variables: BTreeMap<String, Variable>,
}

impl Plan {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name)?.value.text()
    }

    /// Older versions refuse variables beside a saved plan. Newer ones compare them with the plan's,
    /// and need again the ephemeral ones, which it leaves out.
    pub fn is_applied_with_variables(&self) -> bool {
        let version: Vec<u32> = self
            .version
            .split('.')
            .map_while(|part| part.parse().ok())
            .collect();
        version >= vec![1, 11]
            || self
                .configuration
                .root_module
                .variables
                .keys()
                .any(|name| !self.variables.contains_key(name))
    }

    /// The resources on clusters that the refresh lost, with their kind of provider.
    pub fn lost(&self) -> impl Iterator<Item = (&str, ProviderKind)> {
        self.vanished
            .iter()
            .filter_map(|address| Some((&**address, cluster_provider(kind_of(address))?)))
    }

    /// The helm releases that the refresh lost and that the plan creates again.
    pub fn lost_releases(&self) -> impl Iterator<Item = &str> {
        let vanished: std::collections::HashSet<_> = self.vanished.iter().collect();
        let created = self
            .changes
            .iter()
            .filter(|change| &*change.kind == "helm_release" && change.action == Action::Create);
        created
            .filter(move |change| vanished.contains(&change.address))
            .map(|change| &*change.address)
    }
}
