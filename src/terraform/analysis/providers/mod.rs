//! Where each Kubernetes provider connects in a plan. No other module decides that.
//!
//! `settings.rs` reads a provider's block, and `causes.rs` finds the planned changes that leave its
//! settings unknown. `objects.rs` assigns each resource to its provider, and `fallback.rs` says what a
//! provider without a host reaches instead. [`connect`] puts these together, and `missing_host.rs` says
//! whether that mattered.

mod causes;
mod fallback;
pub mod kubeconfig_use;
mod missing_host;
mod objects;
mod settings;

pub(super) use causes::lineage;
pub use causes::{Cause, ClusterChange};
pub use fallback::{FallbackTarget, GeneratedContext, Mismatch};
pub use missing_host::MissingHost;
pub use objects::Objects;
pub use settings::{ContextSetting, Settings};

use super::PlanAnalysis;
use crate::{
    report::diagnostic::Place,
    terraform::{
        address::Address,
        config::ProviderId,
        plan::{Action, Change, PlanFormat},
    },
};
use std::rc::Rc;

pub enum Connection {
    /// The provider's host is known, as far as the plan shows.
    Direct,
    /// A rescue gave the provider the settings that it has in the state.
    Rescued,
    /// The provider names a kubeconfig, and no host.
    Kubeconfig,
    /// The host is unknown or empty in this plan. There are no causes if only an error shows that.
    Unknown {
        causes: Vec<Cause>,
        cluster_change: ClusterChange,
        fallback: FallbackTarget,
    },
    /// The provider names neither a host nor a kubeconfig, or it has no block.
    Unconfigured { fallback: FallbackTarget },
}

pub struct Provider {
    pub id: ProviderId,
    pub place: Option<Place>,
    pub settings: Settings,
    pub connection: Connection,
    pub missing_host: MissingHost,
    /// The planned changes to every resource that its host comes from, directly or through others.
    pub host_sources: Vec<Rc<Change>>,
    /// See [`causes::Lineage::relays`].
    pub relays: Vec<Address>,
    /// Its host comes through a local or an output that is in none of the files that we read.
    pub is_untraced: bool,
    /// Its other settings that are unknown in this plan, each with its first cause.
    pub unknown_settings: Vec<(String, Cause)>,
    /// The address of its API server in the current state, where that is known.
    pub server: Option<String>,
    pub objects: Objects,
}

impl Provider {
    pub fn name(&self) -> &str {
        &self.id.name
    }

    /// Why its host is unknown. Empty if it is known.
    pub fn causes(&self) -> &[Cause] {
        match &self.connection {
            Connection::Unknown { causes, .. } => causes,
            _ => &[],
        }
    }

    pub fn cluster_change(&self) -> Option<ClusterChange> {
        match self.connection {
            Connection::Unknown { cluster_change, .. } => Some(cluster_change),
            _ => None,
        }
    }

    /// `None` if it has a host or a kubeconfig of its own.
    pub fn fallback(&self) -> Option<&FallbackTarget> {
        match &self.connection {
            Connection::Unknown { fallback, .. } | Connection::Unconfigured { fallback } => {
                Some(fallback)
            }
            _ => None,
        }
    }

    /// The changes to the resources that its host comes from or seems to, except for the relays.
    pub fn possible_clusters(&self) -> impl Iterator<Item = &Rc<Change>> {
        let guessed = self.causes().iter().map(|cause| &cause.change);
        let changes = self.host_sources.iter().chain(guessed);
        changes.filter(|change| !self.is_relay(change))
    }

    pub fn is_relay(&self, change: &Change) -> bool {
        let mut relays = self.relays.iter();
        relays.any(|relay| relay.covers(&change.address))
    }

    pub fn is_unconfigured(&self) -> bool {
        matches!(self.connection, Connection::Unconfigured { .. })
    }

    /// Whether the cluster that its host comes from does not exist yet.
    pub fn awaits_its_cluster(&self) -> bool {
        self.cluster_change().is_some_and(ClusterChange::is_to_come)
    }

    pub fn is_on_a_new_cluster(&self, analysis: &PlanAnalysis) -> bool {
        (self.cluster_change()).is_some_and(|change| change.is_new(analysis))
    }
}

/// Fills in [`PlanAnalysis::providers`].
pub(super) fn add_to(analysis: &mut PlanAnalysis) {
    let declared = analysis.configuration.providers();
    let mut providers: Vec<_> = declared
        .map(|declared| {
            let settings = Settings::read(&declared, analysis);
            let place = declared.provider.block.at.clone();
            unconnected(declared.id, place, settings, analysis)
        })
        .collect();
    objects::assign_to_providers(analysis, &mut providers);
    analysis.providers = providers;
    for number in 0..analysis.providers.len() {
        analysis.providers[number].connection = connect(&analysis.providers[number], analysis);
        let missing_host = MissingHost::of(&analysis.providers[number], analysis);
        analysis.providers[number].missing_host = missing_host;
    }
}

/// A provider whose resources and connection are still to be filled in.
fn unconnected(
    id: ProviderId,
    place: Option<Place>,
    settings: Settings,
    analysis: &PlanAnalysis,
) -> Provider {
    let lineage = causes::lineage(&settings.all_host_origins, analysis);
    Provider {
        host_sources: lineage.changes,
        relays: lineage.relays,
        is_untraced: lineage.has_gap,
        unknown_settings: causes::of_other_settings(&settings, analysis),
        server: fallback::own_server(&settings, analysis),
        connection: Connection::Direct,
        missing_host: MissingHost::No,
        objects: Objects::default(),
        id,
        place,
        settings,
    }
}

fn connect(provider: &Provider, analysis: &PlanAnalysis) -> Connection {
    let settings = &provider.settings;

    if settings.is_rescued {
        return Connection::Rescued;
    }
    if !settings.has_host && settings.names_kubeconfig {
        return Connection::Kubeconfig;
    } else if !settings.has_host {
        let fallback = fallback::find(provider, &[], None, analysis);
        return Connection::Unconfigured { fallback };
    }
    let mut causes = causes::of_host(settings, analysis);
    if causes.is_empty() && has_unread_host(provider, analysis) {
        let sources = provider.host_sources.iter();
        let destroyed = sources.filter(|change| change.is_destructive());
        causes = destroyed.map(|change| Cause::new(change, None)).collect();
    } else if causes.is_empty() && !provider.objects.had_no_host {
        return Connection::Direct;
    }
    let cluster_change = ClusterChange::of(&causes, &provider.host_sources, analysis);
    let fallback = fallback::find(provider, &causes, Some(cluster_change), analysis);
    Connection::Unknown {
        causes,
        cluster_change,
        fallback,
    }
}

/// A plan shows a data source that is switched off, or that a destroy defers, only by its absence.
fn has_unread_host(provider: &Provider, analysis: &PlanAnalysis) -> bool {
    let sources: Vec<_> = provider.settings.sources_of_host().collect();
    let is_unread = |address: &&Address| {
        let is_data_source = address.in_module().steps().any(|step| step.name == "data");
        is_data_source && analysis.state.named(address).is_empty()
    };
    let changes = &analysis.plan.changes;
    let only_deletes = changes.iter().all(|change| change.action == Action::Delete);
    analysis.plan.form == PlanFormat::Json
        && !sources.is_empty()
        && sources.iter().all(is_unread)
        && (provider.objects.were_read(analysis) || only_deletes)
}
