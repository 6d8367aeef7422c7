//! One configuration of the kubernetes, helm or kubectl provider, as it fares in a plan.

use crate::terraform::{
    module::{Origin, Place, ProviderId, Term},
    plan::Change,
};

/// The kubeconfig context that a provider would use.
#[derive(Default, PartialEq)]
pub enum ConfigContext {
    #[default]
    Current,
    Named(String),
    /// The value of the one variable that it uses: perhaps sensitive, and perhaps only part of the name.
    Variable(String),
    /// Computed, or inside helm 3's object, where the plan does not show it.
    Hidden,
}

/// A planned change that leaves one of a provider's arguments unknown.
#[derive(Clone)]
pub struct Unknown<'a> {
    pub change: &'a Change,
    pub attribute: Option<String>,
    /// The argument goes through something whose HCL is not at hand.
    pub inferred: bool,
}

pub struct UnknownArgument<'a> {
    pub name: &'a str,
    /// Never empty.
    pub causes: Vec<Unknown<'a>>,
}

/// What a provider's block says. A provider with no block has the default.
#[derive(Default)]
pub struct ConnectionFacts<'a> {
    /// The block's arguments, or helm's `kubernetes`.
    pub connection: Option<&'a Term>,
    /// The second attempt of `run` gave it the values from the state.
    pub is_rescued: bool,
    pub has_host: bool,
    pub host_origins: Vec<Origin>,
    pub unknown_host: Vec<Unknown<'a>>,
    /// Every argument that is unknown, `host` included.
    pub unknown_arguments: Vec<UnknownArgument<'a>>,
    /// The server that its host stands for in the current state, where that is known.
    pub server: Option<String>,
    pub has_config_path: bool,
    pub ignores_kubeconfig: bool,
    pub context: ConfigContext,
}

pub struct Provider<'a> {
    pub id: ProviderId,
    pub place: Option<Place>,
    pub settings: ConnectionFacts<'a>,
    /// The blocks in the configuration that use it and need a cluster.
    pub declared: Vec<&'a str>,
    /// Its resources in the state.
    pub resources: Vec<&'a str>,
    /// Its resources that the plan creates, changes or deletes.
    pub pending: Vec<&'a str>,
    /// Those that a failed plan did not get past, or that an error names.
    pub failed: Vec<&'a str>,
    /// An error of an empty configuration names no resource, and may be this provider's.
    pub has_unnamed_failure: bool,
    /// Those that the refresh did not find, and so dropped from the state.
    pub lost: Vec<&'a str>,
    /// Of the lost, the helm releases that the plan creates again.
    pub lost_releases: Vec<&'a str>,
}

impl Unknown<'_> {
    pub fn value(&self) -> String {
        match &self.attribute {
            Some(attribute) => format!("{}.{attribute}", self.change.address),
            None => self.change.address.to_string(),
        }
    }
}

impl<'a> Provider<'a> {
    pub(super) fn new(id: ProviderId) -> Self {
        Self {
            id,
            place: None,
            settings: ConnectionFacts::default(),
            declared: Vec::new(),
            resources: Vec::new(),
            pending: Vec::new(),
            failed: Vec::new(),
            has_unnamed_failure: false,
            lost: Vec::new(),
            lost_releases: Vec::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.id.name
    }

    pub fn argument(&self, name: &str) -> Option<&'a Term> {
        self.settings.connection?.field(name)
    }

    pub fn has_state(&self) -> bool {
        !self.resources.is_empty() || !self.lost.is_empty()
    }

    pub fn has_failed(&self) -> bool {
        !self.failed.is_empty() || self.has_unnamed_failure
    }

    /// Its block names neither a host nor a kubeconfig, or it has no block.
    pub fn is_unconfigured(&self) -> bool {
        !self.settings.has_host && !self.settings.has_config_path
    }

    pub fn has_unknown_host(&self) -> bool {
        !self.settings.unknown_host.is_empty()
    }

    /// It has no host, or none that this plan knows.
    pub fn is_hostless(&self) -> bool {
        !self.settings.has_host || self.has_unknown_host()
    }

    /// Whether the plan shows that it was put to use.
    pub fn is_used(&self) -> bool {
        self.has_state() || self.has_failed() || !self.pending.is_empty()
    }
}
