//! The clusters that a plan replaces or deletes.

use super::consent::Consent;
use crate::{
    error::Code,
    terraform::{
        address::{covers, without_keys},
        catalog::is_cluster,
        finding::{Finding, RUN_CURE},
        module::providers::Provider,
        plan::{Action, Change, Plan},
    },
    text::{name_list, shell_word},
};

/// No field says that a destroy was asked for, but only then do all deletions lack a reason.
fn is_requested_destroy(plan: &Plan) -> bool {
    let mut deletions = plan
        .changes
        .iter()
        .filter(|change| change.action == Action::Delete && !change.deposed)
        .peekable();
    let builds = plan.changes.iter().any(|change| {
        matches!(
            change.action,
            Action::Create | Action::Update | Action::Replace
        )
    });
    !builds && deletions.peek().is_some() && deletions.all(|change| change.reason.is_empty())
}

pub fn destroyed(plan: &Plan, providers: &[Provider], consent: &Consent) -> Vec<Finding> {
    let requested = is_requested_destroy(plan);
    let doomed = plan
        .changes
        .iter()
        .filter(|change| matches!(change.action, Action::Replace | Action::Delete));
    let findings = doomed.filter_map(|change| {
        let feeds = |provider: &&Provider| {
            let is_successor = |new: &Change| {
                change.action == Action::Delete
                    && new.action == Action::Create
                    && new.kind == change.kind
                    && !provider.resources.is_empty()
            };
            provider.takes_host_from(&change.address)
                || provider.unknown_host.iter().any(|unknown| {
                    unknown.change.address == change.address || is_successor(unknown.change)
                })
        };
        let dependents: Vec<_> = providers.iter().filter(feeds).collect();
        // Whatever a provider's host comes from is taken for a cluster, of any type.
        if !is_cluster(&change.kind) && dependents.is_empty() {
            return None;
        }
        let mut finding = if change.action == Action::Replace {
            replaced(plan, change)
        } else {
            deleted(plan, change, requested, &dependents)
        };
        if let Some(first) = dependents.first().filter(|_| !requested) {
            let names = name_list(dependents.iter().map(|provider| &provider.name));
            let source = first
                .unknown_host
                .iter()
                .find(|unknown| unknown.change.address == change.address);
            let value = source.map_or_else(
                || "it or its successor".to_owned(),
                |unknown| format!("`{}`", unknown.value()),
            );
            finding.message += &format!(
                "; provider {names} takes its host from {value}, and so has none in this plan"
            );
            finding = finding
                .provider(&first.name)
                .inferred(!is_cluster(&change.kind) || !first.takes_host_from(&change.address));
        }
        let allowed = consent.replacements.iter().any(|address| {
            *address == *change.address
                || covers(address, &change.address) && is_only(plan, address)
        });
        if allowed || requested && consent.requested_destroy {
            finding.code = None;
        }
        let flag =
            shell_word(&format!("--allow-cluster-replacement={}", change.address)).into_owned();
        let finding = finding
            .resource(&change.address)
            .cure(format!("if it is meant, pass {flag} to kubemoor"));
        Some(if plan.errored && change.action == Action::Replace {
            finding.cure(RUN_CURE)
        } else {
            finding
        })
    });
    findings.collect()
}

/// An address without instance keys gives consent only if it cannot mean several clusters.
fn is_only(plan: &Plan, address: &str) -> bool {
    plan.changes_of(address)
        .iter()
        .filter(|change| !change.deposed)
        .count()
        == 1
}

fn replaced(plan: &Plan, change: &Change) -> Finding {
    let new = |why: &str| {
        Finding::new(
            "cluster-replaced",
            Some(Code::Destructive),
            format!("the plan replaces the cluster `{}`, {why}", change.address),
        )
    };
    match &*change.reason {
        reason if reason.ends_with("tainted") => new("because it is tainted")
            .cure(format!("to keep it: terraform untaint {}", shell_word(&change.address))),
        reason if reason.contains("request") => {
            new("because -replace asks for it").cure("to keep it, drop that flag")
        }
        reason if reason.contains("trigger") => {
            new("because of its replace_triggered_by").cure("to keep it, drop that trigger")
        }
        _ if change.forced_by.is_empty() => {
            let hint = if plan.is_stream {
                "the stream does not say which: explain the saved plan (`terraform plan -out`)"
            } else {
                "look for `forces replacement` in the plan"
            };
            new("because an attribute cannot change in place")
                .cure(format!("to keep it, undo that change or add it to ignore_changes; {hint}"))
        }
        _ => Finding {
            attributes: change.forced_by.to_vec(),
            ..new(&format!("because {} cannot change in place", name_list(&change.forced_by))).cure(format!(
                "to keep it, undo that change, or add to the resource: lifecycle {{ ignore_changes = [{}] }}",
                change.forced_by.join(", ")
            ))
        },
    }
}

fn deleted(plan: &Plan, change: &Change, requested: bool, dependents: &[&Provider]) -> Finding {
    let new = |why: &str| {
        Finding::new(
            "cluster-deleted",
            Some(Code::Destructive),
            format!("the plan deletes the cluster `{}`, {why}", change.address),
        )
    };
    if requested {
        return new("as part of a destroy").inferred(true);
    }
    if change.deposed {
        return new("an old object that an unfinished replacement left behind");
    }
    let successor = plan
        .changes
        .iter()
        .find(|other| other.kind == change.kind && other.action == Action::Create);
    let finding = match &*change.reason {
        reason if reason.ends_with("count_index") => {
            new("because its count no longer includes it").cure("to keep it, restore the count")
        }
        reason if reason.ends_with("no_module") || reason.ends_with("enabled_false") => {
            new("because it or its module is removed or switched off")
                .cure("to keep it, restore the block, or its count, for_each or enabled")
        }
        reason if reason.ends_with("each_key") => {
            new("because its for_each no longer includes it").cure("to keep it, restore the key")
        }
        _ => new(&format!(
            "because `{}` is no longer declared in that form",
            without_keys(&change.address)
        ))
        .cure("to keep it, declare it again"),
    };
    let finding = match successor {
        Some(new) => finding.cure(format!(
            "if it was renamed, add:\nmoved {{\n  from = {}\n  to   = {}\n}}",
            change.address, new.address
        )),
        None => finding,
    };
    let mut orphans: Vec<_> = dependents
        .iter()
        .flat_map(|provider| provider.stranded.iter().copied())
        .collect();
    if plan.is_stream {
        orphans = super::stream::dialled_localhost(plan);
    }
    finding.cure_by_forgetting("if it is to go", &orphans)
}
