//! `cluster-deleted`: the plan deletes a cluster.

use super::{cures, renames::Renames};
use crate::{
    report::{
        Code,
        diagnostic::{Cure, Diagnostic, Kind},
    },
    terraform::{
        analysis::{PlanAnalysis, providers::Provider},
        plan::{Change, Reason},
    },
};

pub fn begin(change: &Change, why: &str) -> Diagnostic {
    let headline = format!("the plan deletes the cluster `{}`, {why}", change.address);
    Diagnostic::of_kind(Kind::ClusterDeleted, Some(Code::Destructive), headline)
}

/// Why the plan deletes a resource.
pub fn reason(change: &Change) -> String {
    match change.reason {
        _ if change.deposed => "a deposed object that an unfinished replacement left behind".into(),
        Reason::OutOfCount => "because its count no longer includes it".into(),
        Reason::OutOfForEach => "because its for_each no longer includes it".into(),
        Reason::SwitchedOff => "because it or its module is removed or switched off".into(),
        Reason::NotGiven => "and Terraform does not say why".into(),
        _ => format!(
            "because `{}` is no longer in the configuration, or gained or lost its count or for_each",
            change.address.block()
        ),
    }
}

/// How to keep a resource that the plan deletes. `subject` is how the advice names it.
pub fn keep(change: &Change, subject: &str) -> Option<Cure> {
    let how = match change.reason {
        _ if change.deposed => return None,
        Reason::OutOfCount => "restore the count",
        Reason::OutOfForEach => "restore its for_each key",
        Reason::SwitchedOff => "restore the block, or its count, for_each or enabled",
        Reason::NotGiven => return None,
        _ => "declare it again",
    };
    Some(Cure::Advice(format!("to keep {subject}, {how}")))
}

pub fn diagnostic<'a>(
    analysis: &PlanAnalysis,
    change: &'a Change,
    providers: &[&Provider],
    renames: &Renames<'a>,
) -> Diagnostic {
    let found = begin(change, &reason(change));
    if change.deposed {
        return found;
    }
    let hosts = Vec::from_iter(providers.iter().flat_map(|one| one.host_sources.clone()));
    if let Some(moved) = renames.cure(change, &hosts) {
        return found.cure(moved);
    }
    let failed = providers.iter().flat_map(|one| &one.objects.failed);
    let forget = cures::forget(analysis, "if you do want to delete it", failed);
    found.cure(keep(change, "the cluster")).cure(forget)
}
