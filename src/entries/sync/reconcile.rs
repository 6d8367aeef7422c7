//! Compares the fleet with the kubeconfig: what to add, what to refresh under its present name, and what is gone.

use super::fleet::{Fleet, FleetCluster, Viewpoint};
use crate::{
    aws::arn::Arn,
    entries::{
        plugin,
        recognise::{self, EksEntry, TokenProgram, recognise},
        register::{Registrar, Registration, arn_of},
    },
    error::{Code, Error, Result},
    kubeconfig::{
        edit::{Candidate, NameClaim, Upsert, Wanted},
        files::{Files, Held},
        model::{Cluster, Exec, Section, User},
    },
    kubernetes::exec::V1_BETA,
    net::address::is_loopback,
    text::server_identity,
};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Reconciliation {
    pub request: Upsert,
    /// The clusters that are left out because another context has their name.
    pub name_taken: Vec<String>,
}

/// A context whose user we understand to fetch EKS tokens.
struct Known<'a> {
    name: &'a str,
    context: Held<'a>,
    user: Held<'a>,
    entry: EksEntry,
}

pub fn reconcile(registrar: &Registrar, fleet: &Fleet, prunes: bool) -> Result<Reconciliation> {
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
    let mut new_names: HashMap<&str, &FleetCluster> = HashMap::new();
    let mut refreshed = HashSet::new();
    for found in &fleet.usable {
        let new = &found.registration;
        let ours = recognise(Exec(&new.plugin.to_value()), registrar.parse).entry();
        let keys = [
            new.cluster.arn.clone(),
            server_identity(&new.cluster.endpoint),
        ];
        let on_this_cluster = keys.iter().filter_map(|key| by_cluster.get(key)).flatten();
        let mut is_there = false;
        for known in on_this_cluster.filter(|known| {
            ours.as_ref()
                .is_some_and(|ours| ours.has_identity_of(&known.entry))
        }) {
            is_there = true;
            let may_change = registrar.scope.may_edit(known.context.index)
                && !is_tunnelled(known, &registrar.scope.seen, &new.cluster.endpoint);
            if may_change && refreshed.insert(known.name) {
                result
                    .request
                    .contexts
                    .push(refresh(registrar, new, known)?);
            }
        }
        if is_there {
            continue;
        }
        let name = new.context_name();
        if let Some(other) = new_names.insert(name, found) {
            return Err(name_clash(name, other, found));
        }
        match registrar.scope.files.find(Section::Context, name) {
            None => result.request.contexts.push(addition(registrar, new)),
            Some(_) => result.name_taken.push(format!(
                "{} (profile `{}`): context `{name}` exists, for another cluster or identity",
                new.cluster.arn, found.profile
            )),
        }
    }
    if prunes {
        let may_go = |known: &&Known| {
            registrar.scope.may_edit(known.context.index) && !refreshed.contains(known.name)
        };
        let gone = known
            .iter()
            .filter(may_go)
            .filter(|known| is_gone(known, fleet));
        result.request.remove = gone.map(|known| known.name.to_owned()).collect();
    }
    Ok(result)
}

fn known_contexts<'a>(registrar: &Registrar<'a>) -> Vec<Known<'a>> {
    let files = &registrar.scope.seen;
    let known = |(name, context): (&'a str, Held<'a>)| {
        let user = files.referenced(context.entry, Section::User)?;
        let body = User(user.entry.body());
        let exec = body.exec().filter(|_| !body.has_static_credentials())?;
        // With keys or a config file of its own, the entry is someone else, whatever its profile is called.
        let is_someone_else =
            !recognise::foreign_credentials(exec, registrar.environment).is_empty();
        let entry = recognise(exec, registrar.parse)
            .entry()
            .filter(|_| !is_someone_else)?;
        Some(Known {
            name,
            context,
            user,
            entry,
        })
    };
    files.entries(Section::Context).filter_map(known).collect()
}

/// Nobody has asked for this cluster by name, so it replaces no user that is there.
fn addition(registrar: &Registrar, new: &Registration) -> Wanted {
    let mut wanted = registrar.wanted(new);
    for candidate in wanted.user.iter_mut().flat_map(|user| &mut user.candidates) {
        candidate.claim = NameClaim::Keep;
    }
    wanted
}

/// Whether the context reaches its cluster through a tunnel that was set up by hand.
fn is_tunnelled(known: &Known, files: &Files, endpoint: &str) -> bool {
    let cluster = files.referenced(known.context.entry, Section::Cluster);
    cluster
        .map(|held| Cluster(held.entry.body()))
        .is_some_and(|cluster| {
            let is_local = |server: &str| server.parse().is_ok_and(|uri| is_loopback(&uri));
            let is_indirect =
                cluster.tls_server_name().is_some() || cluster.server().is_some_and(is_local);
            is_indirect && cluster.address() != Some(server_identity(endpoint))
        })
}

/// The context keeps its name and its user, and gets the cluster's present address and authority.
fn refresh(registrar: &Registrar, new: &Registration, known: &Known) -> Result<Wanted> {
    let mut wanted = registrar.wanted_as(new, known.name);
    if let Some(request) = &mut wanted.user {
        request.body = known.user.anchored()?;
        if known.entry.program == TokenProgram::Kubemoor && new.plugin.command.is_chosen {
            let mut exec = User::exec_mut(&mut request.body);
            plugin::take_over(
                &mut exec,
                &new.plugin.command,
                &known.entry.arguments,
                V1_BETA,
            );
        }
        let own = known
            .context
            .entry
            .reference(Section::User)
            .unwrap_or_default();
        request
            .candidates
            .insert(0, Candidate::new(own, NameClaim::Replace));
    }
    Ok(wanted)
}

/// Only a complete listing of the context's own account and region, by its own profile, shows that.
fn is_gone(known: &Known, fleet: &Fleet) -> bool {
    let cluster = known
        .context
        .entry
        .reference(Section::Cluster)
        .unwrap_or_default();
    let Some(arn) = Arn::parse(arn_of(cluster)) else {
        return false;
    };
    let viewpoint = Viewpoint {
        profile: known.entry.profile_or_default().to_owned(),
        account: arn.account.to_owned(),
        region: arn.region.to_owned(),
    };
    let target = &known.entry.target;
    let signs_for_it = |name: &str| target.is_id || target.name == name;
    let is_absent = |name: &str| {
        fleet
            .listed
            .get(&viewpoint)
            .is_some_and(|names| !names.contains(name))
    };
    known.entry.program == TokenProgram::Kubemoor
        && arn
            .cluster_name()
            .is_some_and(|name| signs_for_it(name) && is_absent(name))
}

fn name_clash(name: &str, one: &FleetCluster, other: &FleetCluster) -> Error {
    let describe = |found: &FleetCluster| {
        format!(
            "{} (profile `{}`)",
            found.registration.cluster.arn, found.profile
        )
    };
    Code::Usage
        .error(format!(
            "two clusters would be named `{name}`: {} and {}",
            describe(one),
            describe(other)
        ))
        .hint("name them apart with --alias '{profile}-{region}-{name}'")
}
