//! Compares the fleet with the kubeconfig: what to add, what to refresh under its present name, and what is gone.

use super::{
    concurrent::ConcurrentEdits,
    fleet::{Choices, Fleet, FleetCluster, ListingKey},
    known::{self, Fingerprints, Known, known_contexts},
    requests::{addition, refresh, through, tunnel_of, update_plugin},
};
use crate::{
    aws::arn::Arn,
    eks::{
        recognise::{TokenProgram, recognise},
        register::{Registrar, arn_of},
    },
    kubeconfig::{
        edit::{EditPlan, Scope, Upsert},
        files::Files,
        model::{EntryChange, Exec, Section},
    },
    report::{Code, Result, text::server_identity},
};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Reconciliation {
    pub request: Upsert,
    /// The clusters that are left out because another context has their name.
    pub name_taken: Vec<String>,
    /// The clusters and contexts that are left alone because they were written during the listing.
    pub overtaken: Vec<String>,
    /// The contexts of other programs whose clusters are gone. They are not ours to prune.
    pub foreign_and_gone: Vec<String>,
    /// Of the contexts that the fleet calls for, for the record of the sync.
    pub fingerprints: Fingerprints,
}

/// `before` has the files as they were when the listing began.
pub fn reconcile(
    registrar: &Registrar,
    fleet: &Fleet,
    choices: &Choices,
    before: &Files,
    prunes: bool,
) -> Result<Reconciliation> {
    let concurrent = ConcurrentEdits::between(before, &registrar.scope.files);
    let known = known_contexts(registrar);
    // A context is found by the ARN that names its cluster, or by its server.
    let mut by_cluster: HashMap<String, Vec<&Known>> = HashMap::new();
    for known in &known {
        let arn = known
            .context
            .entry
            .reference(Section::Cluster)
            .map(|name| arn_of(name).to_owned());
        let address = registrar
            .scope
            .seen
            .server_of(known.context.entry)
            .map(server_identity);
        for key in arn.into_iter().chain(address) {
            by_cluster.entry(key).or_default().push(known);
        }
    }

    let mut result = Reconciliation::default();
    let mut new_names: HashMap<String, &FleetCluster> = HashMap::new();
    let mut refreshed = HashSet::new();
    for found in &fleet.usable {
        let new = &found.registration;
        if concurrent.contradicts(&new.cluster.arn, &new.cluster) {
            result.overtaken.push(new.cluster.arn.clone());
            continue;
        }
        let ours = recognise(Exec(&new.plugin.to_value()), registrar.parse).entry();
        let alias = new.options.alias.as_deref();
        (result.fingerprints).extend(ours.iter().map(|ours| known::fingerprint(ours, alias)));
        let keys = [
            new.cluster.arn.clone(),
            server_identity(&new.cluster.endpoint),
        ];
        let on_this_cluster = keys.iter().filter_map(|key| by_cluster.get(key)).flatten();
        let name = new.context_name();
        let (mut is_there, mut tunnel) = (false, None);
        for known in on_this_cluster.filter(|known| {
            ours.as_ref()
                .is_some_and(|ours| ours.has_identity_of(&known.entry))
                && !known.is_for_other_files(registrar)
        }) {
            // A template's name must exist, unless the user has renamed the context that had it.
            let is_wanted = new.options.alias.is_none()
                || known.name == name
                || known::was_synced_as(known.context.entry.body(), name);
            is_there |= is_wanted;
            if is_wanted {
                // An entry that another tool wrote may name no region, and so have another fingerprint.
                (result.fingerprints).insert(known::fingerprint(&known.entry, alias));
            }
            let own_tunnel = tunnel_of(known, &registrar.scope.seen, &new.cluster.endpoint)?;
            let cluster = known.context.entry.reference(Section::Cluster);
            if cluster.is_some_and(|name| concurrent.contradicts(name, &new.cluster)) {
                result.overtaken.push(known.name.to_owned());
            } else if registrar.scope.may_edit(known.context.index) && refreshed.insert(known.name)
            {
                let mut wanted = refresh(registrar, new, known)?;
                let profile = ours
                    .as_ref()
                    .and_then(|ours| ours.target.identity.profile.as_deref());
                if let Some(user) = &mut wanted.user {
                    update_plugin(&mut user.body, new, known, profile.filter(|_| is_wanted));
                }
                result
                    .request
                    .contexts
                    .push(through(own_tunnel.as_ref(), wanted));
            }
            tunnel = tunnel.or(own_tunnel);
        }
        if is_there {
            continue;
        }
        let is_taken = |name: &str| registrar.scope.files.find(Section::Context, name).is_some();
        let name = found.new_name(is_taken);
        if let Some(other) = new_names.insert(name.clone(), found) {
            return Err(Code::Usage
                .error(format!(
                    "two contexts would be named `{name}`: {other} and {found}"
                ))
                .hint(format!(
                    "give them different names with --alias '{}'",
                    choices.distinct_alias
                )));
        }
        if is_taken(&name) {
            result.name_taken.push(format!(
                "{found}: context `{name}` exists, for another cluster or identity"
            ));
        } else if concurrent.has_removed(&name) {
            result.overtaken.push(name);
        } else {
            let wanted = through(tunnel.as_ref(), addition(registrar, new, &name));
            result.request.contexts.push(wanted);
        }
    }
    if prunes {
        let may_go = |known: &&Known| {
            registrar.scope.may_edit(known.context.index) && !refreshed.contains(known.name)
        };
        for known in known.iter().filter(may_go) {
            let name = known.name.to_owned();
            if !is_gone(known, fleet, choices) || known.is_for_other_files(registrar) {
                continue;
            } else if concurrent.has_touched(known.context.entry) {
                result.overtaken.push(name);
            } else if known.entry.program == TokenProgram::Kubemoor {
                result.request.remove.push(name);
            } else {
                result.foreign_and_gone.push(name);
            }
        }
    }
    Ok(result)
}

/// Whether the context's cluster no longer exists. Only a complete listing of its account and region
/// proves that. If the context would be removed, the listing must also be made with its own identity.
fn is_gone(known: &Known, fleet: &Fleet, choices: &Choices) -> bool {
    let cluster = known
        .context
        .entry
        .reference(Section::Cluster)
        .unwrap_or_default();
    let Some(arn) = Arn::parse(arn_of(cluster)) else {
        return false;
    };
    let is_ours = known.entry.program == TokenProgram::Kubemoor;
    let identity = known::identity_of(&known.entry);
    let is_its_place = |key: &ListingKey| {
        (key.account.as_str(), key.region.as_str()) == (arn.account, arn.region)
            && (!is_ours || key.identity == identity)
    };
    let target = &known.entry.target;
    let signs_for_it = |name: &str| target.is_id || target.name == name;
    let is_absent = |name: &str| {
        let mut listings = fleet.listed.iter();
        listings.any(|(key, names)| is_its_place(key) && !names.contains(name))
    };
    arn.cluster_name()
        .is_some_and(|name| signs_for_it(name) && !choices.excludes(name) && is_absent(name))
}

/// What a sync does to the contexts, for its report.
#[derive(Default)]
pub struct Summary {
    pub added: Vec<String>,
    pub updated: Vec<String>,
    pub pruned: Vec<String>,
    pub unchanged: usize,
}

impl Summary {
    pub fn of(scope: &Scope, plan: &EditPlan) -> Self {
        let after = plan.after.starting_at(scope.named.unwrap_or(0));
        let mut summary = Self::default();
        for (name, change) in plan
            .changes()
            .values()
            .flat_map(|changes| changes.of(Section::Context))
        {
            let list = match change {
                EntryChange::Remove => &mut summary.pruned,
                _ if scope.seen.find(Section::Context, name).is_none() => &mut summary.added,
                _ if scope.seen.resolve(name).ok() != after.resolve(name).ok() => {
                    &mut summary.updated
                }
                _ => {
                    summary.unchanged += 1;
                    continue;
                }
            };
            list.push(name.to_owned());
        }
        summary
    }
}
