//! Plans the removal of contexts, and of the clusters and users that only they used.

use super::scope::{Draft, Scope};
use crate::{
    kubeconfig::{
        files::{Located, References},
        model::{EntryChange, Section},
    },
    report::Result,
};
use indexmap::IndexMap;

pub fn remove(scope: &Scope, names: &[String], draft: &mut Draft) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let mut removed = IndexMap::new();
    for name in names {
        removed.insert(name.as_str(), scope.require_context(name)?);
    }
    for (name, context) in &removed {
        draft.change(context.index, Section::Context, name, EntryChange::Remove);
    }
    // A member that could not be read may use any cluster or user.
    if scope.access.iter().all(|access| access.readable) {
        remove_unused_entries(scope, &removed, draft);
    }
    for (index, member) in scope.files.members.iter().enumerate() {
        let current = member.config.current();
        let Some(current) = current.filter(|name| removed.contains_key(name)) else {
            continue;
        };
        let namesake = draft.seen.find(Section::Context, current);
        let namesake_takes_over = namesake.is_some_and(|found| scope.may_edit(found.index));
        if scope.may_edit(index) && !namesake_takes_over {
            draft.set_current(index, "");
        }
    }
    Ok(())
}

fn remove_unused_entries(scope: &Scope, removed: &IndexMap<&str, Located>, draft: &mut Draft) {
    let remaining = draft.files.clone();
    let references = References::of(&remaining);
    for context in removed.values() {
        for section in Section::REFERENCED {
            let entry = scope.seen.referenced(context.entry, section);
            let Some(entry) = entry.filter(|found| scope.may_edit(found.index)) else {
                continue;
            };
            let needs_it = |referrer: &Located| match removed.get(referrer.name) {
                None => true,
                Some(gone) => referrer.index == entry.index || borrows(*referrer, *gone),
            };
            if !references.to(section, entry.name).iter().any(needs_it) {
                draft.change(entry.index, section, entry.name, EntryChange::Remove);
            }
        }
    }
}

/// Whether another member's context of the same name lacks a cluster or user of its own, and uses the
/// removed context's. Both then stay: with one gone, one member's credentials would go to the other's
/// server. If it has both of its own, ours must go, as they would shadow them.
fn borrows(namesake: Located, removed: Located) -> bool {
    Section::REFERENCED.into_iter().any(|section| {
        namesake.entry.reference(section).is_some_and(|name| {
            let is_shared = removed.entry.reference(section) == Some(name);
            is_shared && !namesake.member.config.has(section, name)
        })
    })
}
