//! `host-unknown`, `cluster-gone` and `cluster-not-in-state`: a provider's host comes from a
//! resource that the plan changes.

use super::{cures, wording};
use crate::terraform::{
    finding::Finding,
    plan::Action,
    providers::{Provider, Survey, Unknown},
};
use std::collections::HashSet;

/// What the findings about destroyed clusters have said already.
#[derive(Default)]
pub struct Reported<'a> {
    clusters: HashSet<&'a str>,
    /// The providers whose cluster is deleted, and so perhaps renamed.
    left_behind: HashSet<&'a str>,
}

impl<'a> Reported<'a> {
    pub fn new(findings: &'a [Finding]) -> Self {
        let problems = || findings.iter().filter(|finding| finding.is_problem());
        let deletions = problems().filter(|finding| finding.kind == "cluster-deleted");
        Self {
            clusters: problems()
                .filter_map(|finding| finding.resource.as_deref())
                .collect(),
            left_behind: deletions
                .filter_map(|finding| finding.provider.as_deref())
                .collect(),
        }
    }

    fn covers(&self, provider: &Provider, unknown: &Unknown) -> bool {
        let is_successor =
            unknown.change.action == Action::Create && self.left_behind.contains(provider.name());
        is_successor || self.clusters.contains(&*unknown.change.address)
    }
}

/// One finding for each way in which the host is unknown, however many instances share it.
pub fn findings(survey: &Survey, provider: &Provider, reported: &Reported) -> Vec<Finding> {
    let mut actions = HashSet::new();
    let unknowns = provider.settings.unknown_host.iter();
    unknowns
        .filter(|unknown| !reported.covers(provider, unknown) && matters(survey, provider, unknown))
        .filter(|unknown| actions.insert(unknown.change.action))
        .filter_map(|unknown| finding(survey, provider, unknown))
        .collect()
}

fn matters(survey: &Survey, provider: &Provider, unknown: &Unknown) -> bool {
    match unknown.change.action {
        // With nothing on the cluster yet, nothing is refreshed: a first creation is healthy. And a
        // refresh that found everything disproves a guess that the host is a new cluster's.
        Action::Create => {
            let is_disproved = unknown.inferred && !survey.plan.errored && provider.lost.is_empty();
            provider.has_state() && !is_disproved
        }
        Action::Update => provider.has_state() || provider.has_failed(),
        Action::Replace | Action::Delete => provider.has_failed(),
        Action::Read | Action::Nothing => false,
    }
}

/// The start of every finding about an unknown host.
pub fn begin(provider: &Provider, kind: &'static str, unknown: &Unknown) -> Finding {
    let headline = format!(
        "provider `{}` takes its host from `{}`, which is unknown until apply",
        provider.name(),
        unknown.value()
    );
    let finding = wording::about(
        provider,
        kind,
        wording::problem_if_failed(provider),
        headline,
    );
    Finding {
        attributes: unknown.attribute.iter().cloned().collect(),
        ..finding
    }
    .resource(&unknown.change.address)
    .inferred(unknown.inferred)
}

pub fn finding(survey: &Survey, provider: &Provider, unknown: &Unknown) -> Option<Finding> {
    let rescuable = |why: &str| {
        begin(provider, "host-unknown", unknown)
            .detail(why)
            .cure(cures::run(survey, provider))
    };
    let finding = match unknown.change.action {
        Action::Replace => rescuable("this plan replaces it"),
        Action::Delete => rescuable("this plan deletes it"),
        Action::Update => rescuable("this plan updates it"),
        Action::Create if survey.plan.vanished.contains(&unknown.change.address) => {
            begin(provider, "cluster-gone", unknown)
                .detail("the cluster was deleted outside Terraform")
                .cure(cures::forget(
                    survey,
                    "as the cluster is gone",
                    &provider.resources,
                ))
        }
        Action::Create => {
            begin(provider, "cluster-not-in-state", unknown)
                .detail("the cluster is not in the state, though resources on it are").advise("if it exists under another address, add a `moved` block; if only outside the state, import it")
                .cure(cures::forget(survey, "if it is gone", &provider.resources))
        }
        Action::Read | Action::Nothing => return None,
    };
    Some(wording::with_symptom(finding, survey, provider))
}
