//! A root module with all the modules that it calls, in flat tables by address.

use super::term::{Place, Term};
use crate::terraform::{address::without_keys, catalog::ProviderKind};
use indexmap::IndexMap;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct Outline {
    /// By [`ProviderId::name`].
    pub providers: BTreeMap<String, ProviderOutline>,
    /// The bodies of the AWS provider's blocks, by the same kind of name.
    pub aws_providers: BTreeMap<String, Term>,
    /// By address without instance keys. The root module's address is empty.
    pub modules: BTreeMap<String, ModuleScope>,
    /// Resources and data sources, by address without instance keys.
    pub declarations: IndexMap<String, Declaration>,
    /// A file or a module could not be read, so what is not here may exist all the same.
    pub is_partial: bool,
    /// The one sign in a plan's JSON that OpenTofu made it.
    pub uses_opentofu_registry: bool,
}

/// One configuration of the kubernetes, helm or kubectl provider.
#[derive(Clone, Debug, PartialEq)]
pub struct ProviderId {
    /// As a plan spells it: `kubernetes`, `kubernetes.eu` or `module.apps:helm`.
    pub name: String,
    pub kind: ProviderKind,
    /// The label of its block.
    pub local_name: String,
    pub alias: Option<String>,
    /// Empty for the root module.
    pub module: String,
}

#[derive(Clone)]
pub struct ProviderOutline {
    pub id: ProviderId,
    pub body: Term,
    /// The second attempt of `run` gave it the values from the state.
    pub is_rescued: bool,
}

/// The names that expressions in one module can refer to, and the call that made the module.
#[derive(Clone, Default)]
pub struct ModuleScope {
    pub arguments: BTreeMap<String, Term>,
    pub depends_on: DependsOn,
    pub outputs: BTreeMap<String, Term>,
    /// Empty without the HCL: a plan does not say what a local holds.
    pub locals: BTreeMap<String, Term>,
    pub variables: Vec<String>,
}

#[derive(Clone, Default)]
pub struct DependsOn {
    pub addresses: Vec<String>,
    pub place: Option<Place>,
}

#[derive(Clone, Default)]
pub struct Declaration {
    /// The name of its provider's configuration.
    pub provider: String,
    pub depends_on: DependsOn,
    /// Kept only for data sources, resources that write a file and, from the HCL, clusters.
    pub body: Term,
    pub place: Option<Place>,
}

impl ProviderId {
    pub fn from_name(name: &str, kind: ProviderKind) -> Self {
        let (module, local) = name.rsplit_once(':').unwrap_or(("", name));
        let (local_name, alias) = match local.split_once('.') {
            Some((local_name, alias)) => (local_name, Some(alias.to_owned())),
            None => (local, None),
        };
        Self {
            name: name.to_owned(),
            kind,
            local_name: local_name.to_owned(),
            alias,
            module: module.to_owned(),
        }
    }
}

impl ProviderOutline {
    /// The settings that reach the cluster. helm has them in a block, or since version 3 in an object.
    pub fn connection(&self) -> Option<&Term> {
        if self.id.kind == "helm" {
            self.body.field("kubernetes")
        } else {
            Some(&self.body)
        }
    }
}

impl Outline {
    pub fn declaration(&self, instance: &str) -> Option<&Declaration> {
        self.declarations.get(&without_keys(instance))
    }

    pub fn place_of(&self, instance: &str) -> Option<Place> {
        self.declaration(instance)?.place.clone()
    }
}
