//! The part of a plan that can be applied while the rest waits.
//!
//! A failed plan still holds every change that could be planned, so no knowledge of dependencies is
//! needed: those changes are the stage, and then everything is planned again.

use super::access::{new_grants, unproven_providers};
use crate::{
    report::text::{count, name_list},
    terraform::{
        address::{Address, Step},
        analysis::{
            PlanAnalysis, StageKind, losses,
            providers::{ClusterChange, Provider},
        },
        catalog::{grants_access, is_eks_cluster, provider_of, runs_workloads},
        config::Origin,
        plan::{Action, Change, ErrorKind, Failure},
    },
};
use indexmap::IndexSet;
use std::{collections::HashSet, rc::Rc};

/// The bytes of all `-target` flags, well within the system's limit. The rest waits for another stage.
const ROOM_FOR_TARGETS: usize = if cfg!(windows) { 24_000 } else { 200_000 };
const ACCESS: &str = "access to the cluster";

pub struct Stage {
    pub kind: StageKind,
    pub changes: Vec<Rc<Change>>,
    /// The data sources that the providers' settings need after this stage.
    reads: Vec<Address>,
    pub waiting: Vec<Address>,
    /// What the waiting resources wait for, such as "the kind `Widget`".
    pub awaited: String,
}

impl Stage {
    /// An ordinary stage, in which each change comes once.
    fn new(mut changes: Vec<Rc<Change>>, waiting: IndexSet<Address>, awaited: &str) -> Self {
        let mut seen = HashSet::new();
        changes.retain(|change| seen.insert(Rc::as_ptr(change)));
        Self {
            kind: StageKind::Ordinary,
            changes,
            reads: Vec::new(),
            waiting: waiting.into_iter().collect(),
            awaited: awaited.to_owned(),
        }
    }

    /// `None` if the whole plan is to be applied, or has failed for a cause that no stage cures.
    pub fn first_of(analysis: &PlanAnalysis) -> Option<Self> {
        let mut failures = analysis.failures().peekable();
        let is_only_early = failures.peek().is_some()
            && failures.all(|failure| is_not_there_yet(failure, analysis));
        if analysis.has_failed() && !is_only_early {
            let stage = Self::of_access(analysis)?;
            let narrower = Self::of_eks(analysis).map(|eks| Self {
                kind: stage.kind,
                ..eks
            });
            return narrower.or(Some(stage));
        }
        let of_clusters = || Self::of_clusters(analysis);
        Self::of_eks(analysis).or_else(of_clusters).or_else(|| {
            analysis
                .has_failed()
                .then(|| Self::of_what_was_planned(analysis))
        })
    }

    /// An EKS cluster and what grants access to it. Nodes are left to the next stage, as they may not
    /// become ready until a chart has installed their network.
    fn of_eks(analysis: &PlanAnalysis) -> Option<Self> {
        let providers: Vec<_> = unproven_providers(analysis).collect();
        let sources = providers.iter().flat_map(|provider| &provider.host_sources);
        let mut changes: Vec<_> = (sources.filter(|change| {
            is_eks_cluster(change.address.resource_type()) && change.creates_an_object()
        }))
        .collect();
        // Access to a cluster that stays is replaced only in the last stage.
        let has_a_new_cluster = !changes.is_empty();
        let mut grants = new_grants(analysis)
            .filter(|grant| has_a_new_cluster || grant.action == Action::Create)
            .peekable();
        grants.peek()?;
        changes.extend(grants);
        let waiting: IndexSet<_> = (providers.iter())
            .flat_map(|provider| &provider.objects.declared)
            .cloned()
            .collect();
        let used = providers
            .iter()
            .flat_map(|provider| provider.settings.sources());
        let has_work = |provider: &&Provider| provider.objects.are_used() || analysis.has_failed();
        (providers.iter().any(has_work) && !waiting.is_empty()).then(|| Self {
            reads: used
                .filter(|source| source.is_data())
                .map(Address::block)
                .collect(),
            ..Self::new(changes.into_iter().cloned().collect(), waiting, ACCESS)
        })
    }

    /// A new cluster refuses the provider until something else, such as an access entry, lets it in.
    /// That resource is among those that are still to be created from the cluster's attributes.
    fn of_access(analysis: &PlanAnalysis) -> Option<Self> {
        let (mut refused, mut waiting) = (IndexSet::new(), IndexSet::new());
        for failure in analysis.failures() {
            if is_not_there_yet(failure, analysis) {
                continue;
            }
            let is_refusal = matches!(
                failure.symptom,
                ErrorKind::Unauthorized | ErrorKind::Forbidden
            );
            let address = failure.address.as_ref().filter(|_| is_refusal)?;
            let is_owner = |provider: &Provider| {
                let objects = &provider.objects;
                objects.declared.contains(&address.block()) || objects.in_state.contains(address)
            };
            refused.insert(analysis.providers.iter().position(is_owner)?);
            waiting.insert(address.clone());
        }
        let mut changes = Vec::new();
        for number in refused {
            let grants = made_from_cluster_of(analysis.providers.get(number)?, analysis);
            if grants.is_empty() {
                return None;
            }
            changes.extend(grants);
        }
        (!changes.is_empty()).then(|| Self {
            kind: StageKind::Access,
            ..Self::new(changes, waiting, ACCESS)
        })
    }

    /// The resources on a cluster that is replaced can be planned only once the new cluster exists.
    fn of_clusters(analysis: &PlanAnalysis) -> Option<Self> {
        let (mut changes, mut waiting) = (Vec::new(), IndexSet::new());
        for loss in losses::find(analysis)
            .into_iter()
            .filter(|loss| loss.replaces_a_cluster())
        {
            changes.extend((!loss.objects.is_empty()).then_some(loss.change));
            waiting.extend(loss.objects);
        }
        // A provider whose cluster does not exist yet does not even fail if it falls back to another.
        let is_early =
            |provider: &&Provider| !analysis.has_failed() && provider.awaits_its_cluster();
        for provider in analysis.providers.iter().filter(is_early) {
            let found = [&provider.objects.in_state[..], &provider.objects.data_read].concat();
            if found.is_empty() {
                continue;
            }
            changes.extend(
                provider
                    .host_sources
                    .iter()
                    .filter(|change| change.action == Action::Create)
                    .cloned(),
            );
            waiting.extend(found);
        }
        (!changes.is_empty()).then(|| Self::new(changes, waiting, "the new cluster"))
    }

    fn of_what_was_planned(analysis: &PlanAnalysis) -> Self {
        // Deletions wait for the last stage, since the old resource may be needed until its replacement
        // can be planned. Only a cluster is deleted at once, as the new one may need its name. Access to
        // a cluster is also replaced only in the last stage.
        let losses = losses::find(analysis);
        let is_due = |change: &&Rc<Change>| match change.action {
            Action::Delete => losses.iter().any(|loss| Rc::ptr_eq(&loss.change, change)),
            Action::Replace => !grants_access(change.address.resource_type()),
            _ => change.changes_an_object(),
        };
        let changes = analysis.plan.changes.iter().filter(is_due);
        let named = analysis
            .failures()
            .filter_map(|failure| failure.address.clone());
        let is_unplanned = |address: &&Address| {
            analysis.changes.named(address).is_empty() && analysis.state.named(address).is_empty()
        };
        let of_providers = analysis.providers.iter().flat_map(|provider| {
            let objects = &provider.objects;
            let is_silent = objects.had_no_host && objects.failed.is_empty();
            objects.failed.iter().chain(
                objects
                    .declared
                    .iter()
                    .filter(move |_| is_silent)
                    .filter(is_unplanned),
            )
        });
        let kinds: IndexSet<_> = analysis
            .failures()
            .filter_map(|failure| failure.missing_kind.as_ref())
            .collect();
        let only_lacks_crds =
            (analysis.failures()).all(|failure| failure.symptom == ErrorKind::NoCrd);
        let awaited = match kinds.len() {
            _ if !only_lacks_crds => "the cluster".to_owned(),
            0 => "a CRD".to_owned(),
            1 => format!("the kind {}", name_list(kinds)),
            _ => format!("the kinds {}", name_list(kinds)),
        };
        let waiting = named.chain(of_providers.cloned()).collect();
        Self::new(changes.cloned().collect(), waiting, &awaited)
    }

    /// The `-target` flags of the stage. One target covers all instances of a resource, unless some of them wait or are to be deleted.
    pub fn targets(&self, whole: &PlanAnalysis) -> Vec<Address> {
        let resource = |address: &Address| {
            let (module, own) = (address.module(), address.in_module());
            Address::from_steps(
                module
                    .steps()
                    .chain(own.steps().map(|step| Step::named(step.name))),
            )
        };
        let changes = &whole.plan.changes;
        let deleted = changes
            .iter()
            .filter(|change| change.action == Action::Delete);
        let deleted = deleted.map(|change| &change.address);
        let postponed: HashSet<_> = self.waiting.iter().chain(deleted).map(resource).collect();
        let target = |change: &Rc<Change>| match resource(&change.address) {
            all if change.action == Action::Replace || postponed.contains(&all) => {
                change.address.clone()
            }
            all => all,
        };
        // EKS does not delete a cluster that still has nodes.
        let clusters = self
            .changes
            .iter()
            .filter(|change| change.is_cluster && change.is_destructive());
        let nodes = clusters.flat_map(|cluster| nodes_and_add_ons_of(cluster, whole));
        let own = self
            .changes
            .iter()
            .chain(nodes)
            .map(target)
            .chain(self.reads.clone());
        as_many_as_fit(whole.plan.ends_of_moves().chain(own).collect())
    }

    pub fn summary(&self, number: usize) -> String {
        let verb = if self.waiting.len() == 1 {
            "waits"
        } else {
            "wait"
        };
        let (resources, waiting) = (count(self.changes.len(), "resource"), self.waiting.len());
        format!(
            "stage {number}: {resources}, plus any dependencies; {waiting} {verb} for {}",
            self.awaited
        )
    }

    pub fn outline(&self) -> Vec<(Address, Action)> {
        self.changes
            .iter()
            .map(|change| (change.address.clone(), change.action))
            .collect()
    }
}

/// Those of a cluster's node groups, Fargate profiles and add-ons that the plan replaces or deletes.
pub fn nodes_and_add_ons_of<'a>(cluster: &Change, whole: &'a PlanAnalysis) -> Vec<&'a Rc<Change>> {
    let attribute = |change: &Change, name: &str| change.before()?.all().get(name).cloned();
    // The state records a dependency on a block, and not on one of its instances.
    let is_the_only_instance = whole.state.named(&cluster.address.block()).len() == 1;
    let is_its_own = |change: &&Rc<Change>| {
        let mut stored = whole.state.at(&change.address).iter();
        let names_it = match attribute(change, "cluster_name") {
            Some(name) => Some(name) == attribute(cluster, "name"),
            None => is_the_only_instance,
        };
        runs_workloads(change.address.resource_type())
            && names_it
            && stored.any(|resource| resource.depends_on.contains(&cluster.address.block()))
    };
    whole.destroyed().filter(is_its_own).collect()
}

pub fn as_many_as_fit(targets: IndexSet<Address>) -> Vec<Address> {
    let mut room = Some(ROOM_FOR_TARGETS);
    let fits = |target: &Address| {
        room = room.and_then(|room| room.checked_sub(target.as_ref().len() + "-target= ".len()));
        room.is_some()
    };
    targets.into_iter().take_while(fits).collect()
}

fn made_from_cluster_of(provider: &Provider, analysis: &PlanAnalysis) -> Vec<Rc<Change>> {
    let is_cluster = |source: &Address| {
        let mut lineage = provider.host_sources.iter();
        lineage.any(|cluster| source.covers(&cluster.address))
    };
    let is_made_from_it = |change: &&Rc<Change>| {
        let inputs = || analysis.configuration.origins_of_inputs(&change.address);
        change.creates_an_object()
            && provider_of(change.address.resource_type()).is_none()
            && inputs().iter().filter_map(Origin::address).any(is_cluster)
    };
    let changes = analysis.plan.changes.iter();
    changes.filter(is_made_from_it).cloned().collect()
}

fn is_not_there_yet(failure: &Failure, analysis: &PlanAnalysis) -> bool {
    let is_early = |provider: &Provider| match provider.cluster_change() {
        Some(ClusterChange::Deferred) if !provider.objects.has_state() => true,
        cluster_change => {
            provider.awaits_its_cluster() || cluster_change == Some(ClusterChange::Replaced)
        }
    };
    let is_about = |provider: &&Provider| match &failure.address {
        Some(address) => {
            (provider.objects.failed.contains(address)) || failure.symptom == ErrorKind::Placeholder
        }
        None => true,
    };
    match failure.symptom {
        ErrorKind::NoCrd => true,
        ErrorKind::NoHost | ErrorKind::Placeholder => {
            analysis.providers.iter().filter(is_about).any(is_early)
        }
        _ => false,
    }
}
