//! `host-unknown`, `data-source-deferred`, `cluster-gone` and `cluster-not-in-state`: a host comes from
//! something that the plan changes.

use super::{cures, deferred, wording};
use crate::{
    report::diagnostic::{Diagnostic, Kind},
    terraform::{
        analysis::{
            PlanAnalysis,
            losses::{self, Harm, Loss},
            providers::{Cause, ClusterChange, Provider},
        },
        plan::Action,
    },
};
use indexmap::IndexMap;
use std::collections::HashSet;

/// One finding for each cause, with all its providers. Providers whose cluster is among `losses` are
/// left out, because the finding about the loss already names them.
pub fn diagnostics(analysis: &PlanAnalysis, losses: &[Loss]) -> Vec<Diagnostic> {
    let losses = losses.iter().filter(|loss| loss.harm == Harm::Cluster);
    let told: HashSet<_> = losses.flat_map(|loss| &loss.providers).collect();
    let mut by_cause: IndexMap<_, (&Cause, Vec<&Provider>)> = IndexMap::new();
    for provider in (analysis.providers.iter()).filter(|provider| !told.contains(&provider.id.name))
    {
        // One for each way in which the host is unknown, however many instances share it.
        let mut actions = HashSet::new();
        for cause in provider.causes() {
            if matters(analysis, provider, cause) && actions.insert(cause.change.action) {
                let entry = by_cause.entry(&cause.change.address);
                entry.or_insert((cause, Vec::new())).1.push(provider);
            }
        }
    }
    let causes = by_cause.into_values();
    causes
        .filter_map(|(cause, providers)| diagnostic(analysis, &providers, cause))
        .collect()
}

fn matters(analysis: &PlanAnalysis, provider: &Provider, cause: &Cause) -> bool {
    let objects = &provider.objects;
    match cause.change.action {
        // With nothing on the cluster yet, nothing is refreshed: a first creation is healthy. And a
        // refresh that found everything disproves a guess that the host is a new cluster's.
        Action::Create => {
            let is_disproved = cause.inferred && !analysis.has_failed() && objects.lost.is_empty();
            objects.has_state() && !is_disproved
        }
        Action::Read if provider.is_on_a_new_cluster(analysis) => objects.has_state(),
        Action::Update | Action::Read => objects.has_state() || objects.has_failed(),
        Action::Replace | Action::Delete => objects.has_failed(),
        Action::Nothing => false,
    }
}

pub fn diagnostic(
    analysis: &PlanAnalysis,
    providers: &[&Provider],
    cause: &Cause,
) -> Option<Diagnostic> {
    let address = &cause.change.address;
    let begin = |kind, because: &str| {
        let subject = wording::subject(providers, "has", "have");
        let headline = format!("{subject} no host while planning, because {because}");
        let mut found =
            wording::about_all(providers, kind, wording::have_failed(providers), headline);
        found.subject.attributes = Vec::from_iter(cause.attribute.clone());
        let value = cause.value();
        let origin = format!("the host comes from `{value}`, which is unknown until apply");
        found
            .detail(origin)
            .resource(address)
            .inferred(cause.inferred)
    };
    let changed = |how: &str| {
        begin(Kind::HostUnknown, &format!("this plan {how} `{address}`")).cure(cures::run(analysis))
    };
    let objects = providers.iter().flat_map(|one| &one.objects.in_state);
    let is_renamed = || {
        let losses = losses::find(analysis);
        let mut affected = losses.iter().flat_map(|loss| &loss.providers);
        affected.any(|name| providers.iter().any(|own| own.name() == name))
    };
    let in_stages = match analysis.environment.is_destroy {
        true => "to remove the cluster's resources from the state, and destroy the rest",
        false => "to create the cluster again, with all the resources that were on it",
    };
    let found = match (providers.first()?.cluster_change()?, cause.change.action) {
        (ClusterChange::DeletedOutside, _) => begin(Kind::ClusterGone, "the cluster was deleted outside Terraform")
            .cure(cures::converge(analysis, in_stages))
            .cure(cures::forget(analysis, "to continue by hand", objects)),
        (ClusterChange::Created, _) => begin(Kind::ClusterNotInState, "the cluster is not in the state")
            .detail("the state does have resources on that cluster, which Terraform must refresh")
            .cure(cures::converge(analysis, &format!("if `{address}` takes the place of a data source, apply in stages")).filter(|_| !is_renamed()))
            .advise("if the cluster is in the state under another address, add a `moved` block; if it exists only outside the state, import it")
            .cure(cures::forget(analysis, "if the cluster is gone", objects).filter(|_| !is_renamed())),
        (_, Action::Replace) => changed("replaces"),
        (_, Action::Delete) => changed("deletes"),
        (_, Action::Update) => changed("updates"),
        (_, Action::Read) => {
            let found = begin(Kind::DataSourceDeferred, &format!("Terraform does not read `{address}` until apply"));
            deferred::with_cause(found, analysis, &cause.change).cure(cures::run(analysis))
        }
        (_, Action::Create | Action::Nothing) => return None,
    };
    Some(wording::with_symptom(found, analysis, providers))
}
