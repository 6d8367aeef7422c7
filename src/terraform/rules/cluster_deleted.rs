//! `cluster-deleted`: the plan deletes a cluster.

use super::{cures, doomed::Doomed};
use crate::{
    error::Code,
    terraform::{
        address::without_keys,
        finding::{Cure, Finding},
        plan::{Action, Change, Reason},
        providers::Survey,
    },
};
use std::collections::HashMap;

/// What the whole plan says about each of its deletions.
pub struct Deletions<'a> {
    /// The plan looks like the result of `destroy`.
    pub are_requested: bool,
    /// Creations and deletions, by type and cluster name. A pair of them looks like a rename.
    namesakes: HashMap<Likeness<'a>, Vec<&'a Change>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    kind: &'a str,
    cluster_name: Option<&'a str>,
    action: Action,
}

impl<'a> Likeness<'a> {
    fn of(change: &'a Change, action: Action) -> Self {
        Self {
            kind: &change.kind,
            cluster_name: change.cluster_name.as_deref(),
            action,
        }
    }
}

impl<'a> Deletions<'a> {
    pub fn new(survey: &Survey<'a>) -> Self {
        let changes = &survey.plan.changes;
        let mut namesakes: HashMap<_, Vec<_>> = HashMap::new();
        for change in changes {
            namesakes
                .entry(Likeness::of(change, change.action))
                .or_default()
                .push(change);
        }
        // No field says that a destroy was asked for, but only then do all deletions lack a reason.
        let deletions: Vec<_> = changes
            .iter()
            .filter(|change| change.action == Action::Delete && !change.deposed)
            .collect();
        let builds = changes.iter().any(|change| {
            matches!(
                change.action,
                Action::Create | Action::Update | Action::Replace
            )
        });
        let has_no_reason = deletions
            .iter()
            .all(|change| change.reason == Reason::NotGiven);
        let are_requested =
            !builds && !deletions.is_empty() && has_no_reason && survey.plan.gives_reasons();
        Self {
            are_requested,
            namesakes,
        }
    }

    pub fn finding(&self, survey: &Survey, cluster: &Doomed) -> Finding {
        let change = cluster.change;
        let deleted = |why: &str| {
            let headline = format!("the plan deletes the cluster `{}`, {why}", change.address);
            Finding::new("cluster-deleted", Some(Code::Destructive), headline)
        };
        if self.are_requested {
            return deleted("as part of a destroy").inferred(true);
        }
        if change.deposed {
            return deleted("an old object that an unfinished replacement left behind");
        }
        let finding = match change.reason {
            Reason::OutOfCount => deleted("because its count no longer includes it")
                .advise("to keep it, restore the count"),
            Reason::OutOfForEach => deleted("because its for_each no longer includes it")
                .advise("to keep it, restore the key"),
            Reason::SwitchedOff => deleted("because it or its module is removed or switched off")
                .advise("to keep it, restore the block, or its count, for_each or enabled"),
            Reason::NotGiven => deleted("and does not say why"),
            _ => deleted(&format!(
                "because `{}` is no longer declared in that form",
                without_keys(&change.address)
            ))
            .advise("to keep it, declare it again"),
        };
        let moved = self.successor(cluster).map(|successor| {
            let block = format!(
                "moved {{\n  from = {}\n  to   = {}\n}}",
                change.address, successor.address
            );
            Cure::hcl("if it was renamed, add", block)
        });
        finding
            .cure(moved)
            .cure(cures::forget(survey, "if it is to go", &cluster.failed()))
    }

    /// The new resource that a provider's host now comes from, or the only one that is like the cluster.
    fn successor<'b>(&'b self, cluster: &Doomed<'b>) -> Option<&'b Change> {
        let change = cluster.change;
        let only = |action| match self.namesakes.get(&Likeness::of(change, action))?[..] {
            [only] => Some(only),
            _ => None,
        };
        let is_only_deletion = only(Action::Delete).is_some();
        let unknowns = cluster
            .dependents
            .iter()
            .filter_map(|dependent| dependent.unknown);
        let mut new_hosts = unknowns
            .filter(|unknown| !unknown.inferred)
            .map(|unknown| unknown.change);
        let new_host = new_hosts.find(|new| {
            new.action == Action::Create
                && Likeness::of(new, new.action) == Likeness::of(change, new.action)
        });
        new_host
            .or(only(Action::Create))
            .filter(|_| is_only_deletion)
    }
}
