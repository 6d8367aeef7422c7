//! `cluster-replaced`: the plan replaces a cluster. One replacement can force another, so the chain is
//! followed back to the change that started it. Only undoing that change keeps the cluster without harm.

use super::{
    cluster_deleted,
    inputs::{self, Inputs},
    renames::Renames,
};
use crate::{
    report::{
        Code,
        diagnostic::{Cure, Diagnostic, Kind},
        text::name_list,
    },
    sys::process::paste::shell_word,
    terraform::{
        analysis::PlanAnalysis,
        catalog::{is_eks_cluster, provider_of},
        config::Origin,
        plan::{Action, Change, PlanFormat, Reason, Values, top_level},
    },
};
use std::rc::Rc;

/// The longest chain of replacements that is followed for one cluster.
const MOST_LINKS: usize = 20;

pub fn diagnostic<'a>(
    analysis: &'a PlanAnalysis,
    cluster: &'a Change,
    renames: &Renames<'a>,
) -> Diagnostic {
    let (address, reason) = (&cluster.address, why(cluster));
    let headline = format!("the plan replaces the cluster `{address}`, {reason}");
    let mut found = Diagnostic::of_kind(Kind::ClusterReplaced, Some(Code::Destructive), headline);
    found.subject.attributes = cluster.forced_by.clone();

    let mut chain = vec![cluster];
    let mut restored = Vec::new();
    let mut next = 0;
    while let Some(change) = chain.get(next).copied().filter(|_| next < MOST_LINKS) {
        let subject = match next {
            0 => "the cluster".to_owned(),
            _ => format!("`{}`", change.address),
        };
        let mut own_attributes = Vec::new();
        for attribute in &change.forced_by {
            let used = changes_used_by(analysis, change, attribute);
            let mut links = destroyed_behind(analysis, change, attribute, &used);
            if links.is_empty() {
                own_attributes.push(attribute.as_str());
            }
            links.retain(|link| chain.iter().all(|known| known.address != link.address));
            for link in links {
                let (verb, address, why) = (link.verb(), &link.address, why(link));
                found.details.push(format!(
                    "`{attribute}` of {subject} changes because the plan {verb} `{address}`, {why}"
                ));
                if link.action == Action::Delete {
                    let keep = cluster_deleted::keep(link, &format!("`{address}`"));
                    found = found.cure(renames.cure(link, &used).or(keep));
                }
                chain.push(link);
            }
        }
        if change.action == Action::Replace {
            let cures = keep_replaced(analysis, change, &own_attributes, &subject, &mut restored);
            found.cures.extend(cures);
        }
        next += 1;
    }
    if cluster.forgets {
        found = found.detail(
            "the old cluster keeps running but is removed from the state, and the new cluster starts empty",
        );
    }
    let keeps_its_name =
        cluster.new_name().is_none() && !cluster.forced_by.iter().any(|name| name == "name");
    if cluster.creates_first && keeps_its_name && is_eks_cluster(cluster.address.resource_type()) {
        found = found.detail("Terraform would create the new cluster first, and EKS refuses a second cluster of the same name, so an intended replacement also needs a new name");
    }
    found
}

fn why(change: &Change) -> String {
    let because = match change.reason {
        _ if change.action == Action::Delete => return cluster_deleted::reason(change),
        Reason::Tainted => "it is tainted".to_owned(),
        Reason::Requested => "-replace asks for it".to_owned(),
        Reason::Triggered => "of its replace_triggered_by".to_owned(),
        _ if change.forced_by.is_empty() => "an attribute cannot change in place".to_owned(),
        _ => format!("{} cannot change in place", name_list(&change.forced_by)),
    };
    format!("because {because}")
}

/// The changes to what an attribute now refers to.
fn changes_used_by(analysis: &PlanAnalysis, change: &Change, attribute: &str) -> Vec<Rc<Change>> {
    let configuration = &analysis.configuration;
    let Some(resource) = configuration.resource(&change.address) else {
        return Vec::new();
    };
    let scope = configuration.scope(&change.address.module(), &resource.block.body);
    let origins = scope.origins(inputs::values_of(&resource.block.body, attribute));
    let addresses = origins.iter().filter_map(Origin::address);
    let changes = addresses.flat_map(|address| analysis.changes.named(address));
    changes.cloned().collect()
}

/// The resources that the plan destroys, among those that an attribute referred to or now refers to.
fn destroyed_behind<'a>(
    analysis: &'a PlanAnalysis,
    change: &Change,
    attribute: &str,
    used: &[Rc<Change>],
) -> Vec<&'a Change> {
    let mut held = change.before().map_or(Vec::new(), Values::held_identifiers);
    held.retain(|(name, _)| *name == top_level(attribute));
    if held.is_empty() && !used.iter().any(|used| used.is_destructive()) {
        return Vec::new();
    }
    let is_behind = |other: &Change| {
        let mut identifiers = other.destroyed_identifiers();
        identifiers.any(|own| held.iter().any(|(_, held)| *held == own))
            || used.iter().any(|used| used.address == other.address)
    };
    let mut behind = Vec::from_iter(analysis.destroyed().map(Rc::as_ref));
    behind.retain(|other| other.address != change.address && is_behind(other));
    behind
}

/// `attributes` force the replacement, and come from nothing that the plan destroys. `restored` has
/// the inputs that a cure already sets: what follows from those needs no cure of its own.
fn keep_replaced<'a>(
    analysis: &'a PlanAnalysis,
    change: &Change,
    attributes: &[&str],
    subject: &str,
    restored: &mut Vec<Inputs<'a>>,
) -> Vec<Cure> {
    let to_keep = format!("to keep {subject}");
    let advice = |text: &str| vec![Cure::Advice(format!("{to_keep}, {text}"))];
    match change.reason {
        Reason::Tainted => {
            let address = shell_word(change.address.as_ref());
            let command = format!("{} untaint {address}", analysis.environment.command);
            return vec![Cure::guided(to_keep, command)];
        }
        Reason::Requested => return advice("remove the -replace flag"),
        Reason::Triggered => return advice("remove that entry from replace_triggered_by"),
        _ if change.forced_by.is_empty() => {
            return advice(
                "undo that change; run `kubemoor explain` on the saved plan to see which attribute it is",
            );
        }
        _ => {}
    }
    let configuration = &analysis.configuration;
    let is_editable = configuration.is_users(&change.address.module());
    let (mut cures, mut to_ignore) = (Vec::new(), Vec::new());
    for attribute in attributes {
        let Some(inputs) = Inputs::of(configuration, change, attribute) else {
            to_ignore.push(*attribute);
            continue;
        };
        if restored.iter().any(|earlier| inputs.include(earlier)) {
            continue;
        }
        match inputs.cure(configuration, change, attribute, &to_keep) {
            Some(paste @ Cure::Guided { .. }) => {
                cures.push(paste);
                restored.push(inputs);
            }
            Some(advice) if !is_editable => cures.push(advice),
            _ => to_ignore.push(*attribute),
        }
    }
    // A log does not show what an attribute held, so anything that is destroyed may be that.
    let is_another = |other: &Rc<Change>| {
        other.address != change.address && provider_of(other.address.resource_type()).is_none()
    };
    let is_safe = analysis.plan.form == PlanFormat::Json || !analysis.destroyed().any(is_another);
    if !to_ignore.is_empty() && is_editable && is_safe {
        let names = to_ignore.join(", ");
        let lifecycle = format!("lifecycle {{ ignore_changes = [{names}] }}");
        let advice = format!("{to_keep}, undo that change, or add this to its resource block");
        cures.push(Cure::hcl(advice, lifecycle));
    } else if !to_ignore.is_empty() {
        let names = name_list(&to_ignore);
        cures.extend(advice(&format!("undo the change to {names}")));
    }
    cures
}
