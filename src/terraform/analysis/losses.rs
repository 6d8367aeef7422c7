//! What a plan destroys that needs the user's permission: a cluster, something that a cluster still
//! uses, something that may be a cluster, or, in a stage, an identity's access to a cluster.

use super::{
    PlanAnalysis, StageKind,
    providers::{ClusterChange, MissingHost, Provider, lineage},
};
use crate::terraform::{
    address::Address,
    catalog::{grants_access, provider_of},
    config::{Origin, depends_on},
    plan::{Action, Change, Values},
};
use indexmap::{IndexMap, IndexSet};
use std::{collections::HashMap, rc::Rc};

#[derive(Clone)]
pub struct Loss {
    pub change: Rc<Change>,
    pub harm: Harm,
    /// The providers whose host comes from the destroyed resource, or from its replacement.
    pub providers: Vec<String>,
    /// The resources that Terraform manages on the cluster.
    pub objects: Vec<Address>,
}

#[derive(Clone, PartialEq)]
pub enum Harm {
    /// It has a cluster's type, or a provider's host comes from it.
    Cluster,
    /// A cluster that stays holds its id or ARN in this attribute.
    Held { cluster: Address, attribute: String },
    /// A cluster is inside it, as in an Azure resource group, and is deleted with it.
    Encloses { cluster: Address },
    /// A provider's host is unknown, and nothing shows that this is not its cluster.
    Unproven,
    /// A stage would take an identity's access to a cluster away.
    Access,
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

pub fn find(analysis: &PlanAnalysis) -> Vec<Loss> {
    let mut dependents: HashMap<_, Vec<_>> = HashMap::new();
    for provider in &analysis.providers {
        for change in provider.possible_clusters() {
            let on_it = dependents.entry(&change.address).or_default();
            on_it.push(provider);
        }
    }
    let held = held_identifiers(analysis);
    let unproven: Vec<_> = (analysis.providers.iter())
        .filter_map(|provider| Some((provider, unproven_scope(provider, analysis)?)))
        .collect();
    let harm = |change: &Rc<Change>| {
        let address = &change.address;
        let mut providers: Vec<_> = dependents.get(address).cloned().unwrap_or_default();
        if change.action == Action::Delete {
            providers.extend(on_successor_of(change, analysis));
        }
        if change.is_cluster || !providers.is_empty() {
            return Some((Harm::Cluster, providers));
        }
        if removes_access(change, analysis) {
            return Some((Harm::Access, Vec::new()));
        }
        if provider_of(address.resource_type()).is_some() {
            return None;
        }
        // Many of Google's resources that only configure a project have the project's own id.
        let is_own = |identifier: &&str| {
            let path = identifier.strip_prefix("projects/");
            path.is_none_or(|path| path.contains('/'))
                || address.resource_type() == "google_project"
        };
        let mut identifiers = change.destroyed_identifiers().filter(is_own);
        if let Some(harm) = identifiers.find_map(|identifier| held.get(&normalized(identifier))) {
            return (!change.forgets).then(|| (harm.clone(), Vec::new()));
        }
        let is_suspect = |scope: &Vec<Address>| scope.iter().any(|part| part.covers(address));
        let suspecting = unproven.iter().filter(|(_, scope)| is_suspect(scope));
        let providers: Vec<_> = suspecting.map(|(provider, _)| *provider).collect();
        (!providers.is_empty()).then_some((Harm::Unproven, providers))
    };
    let managed = analysis.cluster_changes.iter();
    let has_one_cluster = managed.filter(|change| !change.address.is_data()).count() == 1;
    let loss = |change: &Rc<Change>| {
        let (harm, providers) = harm(change)?;
        let names: IndexSet<_> = providers.iter().map(|provider| provider.name()).collect();
        let in_state = analysis.state.only(&change.address);
        let server = in_state.and_then(|old| old.server());
        let reaches_it = |provider: &&Provider| {
            // A fixed address or a kubeconfig reaches the cluster without referring to it.
            let has_its_server = provider.is_unconfigured() && has_one_cluster
                || server.is_some() && provider.server == server;
            names.contains(provider.name()) || change.is_cluster && has_its_server
        };
        let on_it = analysis.providers.iter().filter(reaches_it);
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
    analysis.destroyed().filter_map(loss).collect()
}

/// After a rename, a provider with objects takes its host from a new resource of the same type. If
/// a resource with the very same name is deleted, only the module was renamed, and that is the old cluster.
fn on_successor_of<'a>(deleted: &Change, analysis: &'a PlanAnalysis) -> Vec<&'a Provider> {
    let is_successor = |change: &Rc<Change>| {
        let is_namesake = |old: &Change| old.address.in_module() == change.address.in_module();
        change.action == Action::Create
            && change.address.resource_type() == deleted.address.resource_type()
            && (is_namesake(deleted) || !analysis.destroyed().any(|old| is_namesake(old)))
    };
    let is_on_it = |provider: &&Provider| {
        provider.objects.has_state() && provider.possible_clusters().any(is_successor)
    };
    analysis.providers.iter().filter(is_on_it).collect()
}

/// The clusters that still exist once the plan is applied, whether or not Terraform then manages them.
fn remaining_clusters(analysis: &PlanAnalysis) -> IndexMap<&Address, &Values> {
    let mut remaining = IndexMap::new();
    for cluster in &analysis.clusters {
        let is_destroyed = |change: &Rc<Change>| {
            change.is_destructive() && change.cluster_name() == cluster.cluster_name()
        };
        let reads_a_lost_cluster =
            cluster.address.is_data() && analysis.cluster_changes.iter().any(is_destroyed);
        let values = cluster.values.as_deref().filter(|_| !reads_a_lost_cluster);
        remaining.extend(values.map(|values| (&cluster.address, values)));
    }
    let changes = analysis.cluster_changes.iter();
    for change in changes.filter(|change| !change.deposed) {
        let values = match change.action {
            _ if change.forgets => change.before(),
            Action::Nothing | Action::Update => change.after(),
            _ => None,
        };
        match values {
            Some(values) => remaining.insert(&change.address, values),
            None => remaining.swap_remove(&change.address),
        };
    }
    remaining
}

/// What the remaining clusters need, by its [`normalized`] id or ARN.
fn held_identifiers(analysis: &PlanAnalysis) -> HashMap<String, Harm> {
    let mut held = HashMap::new();
    for (cluster, values) in remaining_clusters(analysis) {
        for (attribute, identifier) in values.held_identifiers() {
            let (cluster, attribute) = (cluster.clone(), attribute.to_owned());
            let identifier = normalized(identifier);
            let harm = Harm::Held { cluster, attribute };
            held.extend(containers_of(&identifier).map(|id| (id.to_owned(), harm.clone())));
            held.insert(identifier, harm);
        }
        for identifier in values.identifiers().map(normalized) {
            let cluster = cluster.clone();
            let harm = Harm::Encloses { cluster };
            held.extend(containers_of(&identifier).map(|id| (id.to_owned(), harm.clone())));
        }
    }
    held
}

/// Azure's ids ignore case, and its APIs spell `resourceGroups` both ways.
fn normalized(identifier: &str) -> String {
    match identifier.starts_with("/subscriptions/") {
        true => identifier.to_lowercase(),
        false => identifier.to_owned(),
    }
}

/// On Azure and Google an id is a path, and deleting a resource group, a network or a project deletes
/// everything below it.
fn containers_of(identifier: &str) -> impl Iterator<Item = &str> {
    let is_path = identifier.starts_with("/subscriptions/") || identifier.starts_with("projects/");
    let ends = identifier.match_indices('/').filter(move |_| is_path);
    ends.map(|(end, _)| &identifier[..end])
}

/// A stage is applied although the whole plan fails, where Terraform alone would apply nothing. So it
/// may add access to a cluster, but not take any away. Access to a cluster that is replaced is lost anyway.
fn removes_access(change: &Change, analysis: &PlanAnalysis) -> bool {
    let is_access = match analysis.stage() {
        None => false,
        Some(StageKind::Access) => true,
        Some(StageKind::Ordinary) => {
            grants_access(change.address.resource_type()) || change.destroys_aws_auth()
        }
    };
    is_access && !is_for_a_new_cluster(change, analysis)
}

fn is_for_a_new_cluster(change: &Change, analysis: &PlanAnalysis) -> bool {
    let made_now = analysis.clusters_made().map(|cluster| &cluster.address);
    let new: Vec<_> = made_now.chain(&analysis.environment.new_clusters).collect();
    let inputs = analysis.configuration.origins_of_inputs(&change.address);
    let mut sources = inputs.iter().filter_map(Origin::address);
    sources.any(|source| new.iter().any(|cluster| source.covers(cluster)))
        || !new.is_empty() && change.forced_by.iter().any(|name| name == "cluster_name")
}

/// What may be a provider's cluster, if we cannot show where that is. The root module's address stands
/// for everything.
fn unproven_scope(provider: &Provider, analysis: &PlanAnalysis) -> Option<Vec<Address>> {
    // `explain` often has a plan without its files, and it applies nothing.
    let must_be_traced =
        analysis.environment.is_under_run || !analysis.configuration.unread.is_empty();
    if provider.is_untraced && must_be_traced {
        return Some(vec![Address::default()]);
    }
    let has_an_old_cluster =
        (provider.cluster_change()).is_some_and(|change| change != ClusterChange::Created);
    let had_no_host = provider.missing_host == MissingHost::Supplied
        || provider.missing_host.is_certain()
            && analysis.environment.is_under_run
            && has_an_old_cluster;
    let origins = &provider.settings.all_host_origins;
    let is_shown = (provider.host_sources.iter())
        .any(|change| change.is_cluster || change.is_destructive() && !provider.is_relay(change));
    if !had_no_host || is_shown || origins.iter().any(Origin::is_cluster) {
        return None;
    }
    // Behind a fixed name, only the certificate authority may come from the cluster. Unlike a token or a
    // client certificate, that changes only with the cluster.
    let authority = provider.settings.origins_of("cluster_ca_certificate");
    let authority = lineage(authority, analysis);
    if provider.is_untraced || authority.has_gap {
        return Some(vec![Address::default()]);
    }
    let addresses = authority.changes.iter().map(|change| &change.address);
    let is_relay = |address: &Address| authority.relays.iter().any(|relay| relay.covers(address));
    let mut scope: Vec<_> = (addresses.filter(|address| !is_relay(address)).cloned()).collect();
    // All that ties a data source to its cluster may be a `depends_on`.
    for source in origins.iter().filter_map(Origin::address) {
        let blocks = analysis.configuration.blocks_around(source).into_iter();
        for (address, block) in blocks.filter(|_| source.is_data()) {
            let module = address.holder();
            scope.extend(depends_on(block).iter().map(|local| module.join(local)));
        }
    }
    let has_a_cluster = |part: &Address| {
        let mut clusters = analysis.cluster_changes.iter();
        clusters.any(|cluster| part.covers(&cluster.address))
    };
    (!scope.iter().any(has_a_cluster)).then_some(scope)
}
