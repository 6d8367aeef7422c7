//! What a plan destroys that needs consent: clusters, what a cluster still uses, and what may be one.

use super::{
    address::Address,
    catalog::{is_cluster, provider_of},
    config::{Origin, depends_on},
    connection::{Connection, Fate, Landing, Provider},
    evidence::Evidence,
    plan::{Action, Change, Values},
};
use indexmap::{IndexMap, IndexSet};
use std::{collections::HashMap, rc::Rc};

#[derive(Clone)]
pub struct Loss {
    pub change: Rc<Change>,
    pub harm: Harm,
    /// The providers whose host comes from it, or from what succeeds it.
    pub providers: Vec<String>,
    /// What Terraform manages on it.
    pub objects: Vec<Address>,
}

#[derive(Clone, PartialEq)]
pub enum Harm {
    /// It has a cluster's type, or a provider's host comes from it.
    Cluster,
    /// A cluster that stays holds its id or ARN in this attribute.
    Held { cluster: Address, attribute: String },
    /// Only our help let the plan succeed, and nothing shows that this is not the cluster.
    Unproven,
}

impl Loss {
    /// Its name in its cloud, or its address if the plan does not show a name.
    pub fn name(&self) -> &str {
        (self.change.cluster_name()).unwrap_or(self.change.address.as_ref())
    }

    pub fn replaces_a_cluster(&self) -> bool {
        self.harm == Harm::Cluster && self.change.action == Action::Replace
    }
}

pub fn find(evidence: &Evidence) -> Vec<Loss> {
    let dependents = dependents(evidence);
    let held = held_identifiers(evidence);
    let unproven: Vec<_> = (evidence.providers.iter())
        .filter_map(|provider| Some((provider, unproven_scope(provider, evidence)?)))
        .collect();
    let harm = |change: &Rc<Change>| {
        let address = &change.address;
        let mut providers: Vec<_> = dependents.get(address).cloned().unwrap_or_default();
        if change.action == Action::Delete {
            providers.extend(on_successor_of(change, evidence));
        }
        if is_cluster(address.kind()) || !providers.is_empty() {
            return Some((Harm::Cluster, providers));
        }
        if provider_of(address.kind()).is_some() {
            return None;
        }
        let mut identifiers = change.before().into_iter().flat_map(Values::identifiers);
        if let Some(harm) = identifiers.find_map(|identifier| held.get(identifier)) {
            return (!change.forgets).then(|| (harm.clone(), Vec::new()));
        }
        let is_suspect = |scope: &Vec<Address>| scope.iter().any(|part| part.covers(address));
        let suspecting = unproven.iter().filter(|(_, scope)| is_suspect(scope));
        let providers: Vec<_> = suspecting.map(|(provider, _)| *provider).collect();
        (!providers.is_empty()).then_some((Harm::Unproven, providers))
    };
    let managed = evidence.cluster_changes.iter();
    let has_one_cluster = managed.filter(|change| !change.address.is_data()).count() == 1;
    let loss = |change: &Rc<Change>| {
        let (harm, providers) = harm(change)?;
        let names: IndexSet<_> = providers.iter().map(|provider| provider.name()).collect();
        let reaches_it = |provider: &&Provider| {
            names.contains(provider.name())
                || is_cluster(change.address.kind())
                    && visits(provider, change, has_one_cluster, evidence)
        };
        let on_it = evidence.providers.iter().filter(reaches_it);
        let objects = on_it.flat_map(|provider| {
            (provider.objects.in_state.iter()).chain(&provider.objects.lost_releases)
        });
        Some(Loss {
            objects: objects.filter(|_| !change.deposed).cloned().collect(),
            providers: names.into_iter().map(str::to_owned).collect(),
            change: change.clone(),
            harm,
        })
    };
    evidence.destroyed().filter_map(loss).collect()
}

/// By the address of what their host comes from, or is guessed to.
fn dependents(evidence: &Evidence) -> HashMap<&Address, Vec<&Provider>> {
    let mut dependents: HashMap<_, Vec<_>> = HashMap::new();
    for provider in &evidence.providers {
        let guessed = provider.causes().iter().map(|cause| &cause.change);
        for change in provider.lineage.iter().chain(guessed) {
            dependents
                .entry(&change.address)
                .or_default()
                .push(provider);
        }
    }
    dependents
}

/// After a rename, a provider with objects takes its host from a new resource of the same type. If
/// something of that resource's very name is deleted, only its module was renamed, and that is the one.
fn on_successor_of<'a>(deleted: &Change, evidence: &'a Evidence) -> Vec<&'a Provider> {
    let is_successor = |change: &Rc<Change>| {
        let is_namesake = |old: &Change| old.address.in_module() == change.address.in_module();
        change.action == Action::Create
            && change.address.kind() == deleted.address.kind()
            && (is_namesake(deleted) || !evidence.destroyed().any(|old| is_namesake(old)))
    };
    let on_it = evidence.providers.iter().filter(|provider| {
        let guessed = provider.causes().iter().map(|cause| &cause.change);
        provider.objects.has_state() && provider.lineage.iter().chain(guessed).any(is_successor)
    });
    on_it.collect()
}

/// A provider that reaches the cluster by its address, or by a kubeconfig.
fn visits(provider: &Provider, cluster: &Change, is_the_only: bool, evidence: &Evidence) -> bool {
    let server = || evidence.state.only(&cluster.address)?.server();
    provider.is_unconfigured() && is_the_only
        || provider.server.is_some() && provider.server == server()
}

/// What the clusters hold once the plan is applied.
fn held_identifiers(evidence: &Evidence) -> HashMap<&str, Harm> {
    let mut afterwards = IndexMap::new();
    for cluster in &evidence.clusters {
        afterwards.insert(&cluster.address, cluster.values.as_deref());
    }
    for change in evidence
        .cluster_changes
        .iter()
        .filter(|change| !change.deposed)
    {
        let stays = matches!(change.action, Action::Nothing | Action::Update);
        afterwards.insert(&change.address, change.after().filter(|_| stays));
    }
    let mut held = HashMap::new();
    for (cluster, values) in afterwards
        .into_iter()
        .filter(|(address, _)| !address.is_data())
    {
        for (attribute, identifier) in values.map(Values::held_identifiers).unwrap_or_default() {
            let (cluster, attribute) = (cluster.clone(), attribute.to_owned());
            held.insert(identifier, Harm::Held { cluster, attribute });
        }
    }
    held
}

/// Where the cluster of a provider that we helped may be, if we cannot show where it is. The root
/// module's address stands for anywhere.
fn unproven_scope(provider: &Provider, evidence: &Evidence) -> Option<Vec<Address>> {
    let was_helped = match &provider.connection {
        Connection::Rescued => true,
        Connection::Unknown { landed, fate, .. } => {
            matches!(landed, Landing::Source { .. }) && *fate != Fate::NotInState
        }
        // Its plan failed until it had the SOURCE's kubeconfig, for no cause that shows.
        Connection::Direct => {
            evidence.surroundings.needed_the_source && provider.objects.has_state()
        }
        Connection::Kubeconfig | Connection::Unconfigured { .. } => false,
    };
    let origins = &provider.settings.all_host_origins;
    let is_shown = provider
        .lineage
        .iter()
        .any(|change| change.is_destructive() || is_cluster(change.address.kind()));
    if !was_helped || is_shown || origins.iter().any(Origin::is_cluster) {
        return None;
    }
    if origins.contains(&Origin::Hidden) {
        return Some(vec![Address::default()]);
    }
    // Behind a fixed name, only the credentials may come from the cluster.
    let credentials = provider.lineage_of_credentials(evidence).into_iter();
    let mut scope: Vec<_> = credentials.map(|change| change.address.clone()).collect();
    // All that ties a data source to its cluster may be a `depends_on`.
    for source in origins.iter().filter_map(Origin::address) {
        let blocks = evidence.configuration.blocks_around(source).into_iter();
        for (address, block) in blocks.filter(|_| source.is_data()) {
            let module = address.holder();
            scope.extend(depends_on(block).iter().map(|local| module.join(local)));
        }
    }
    let has_a_cluster = |part: &Address| {
        let mut clusters = evidence.cluster_changes.iter();
        clusters.any(|cluster| part.covers(&cluster.address))
    };
    (!scope.iter().any(has_a_cluster)).then_some(scope)
}
