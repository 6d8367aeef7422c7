//! From an edit to changes that have passed the check.

use super::{
    check, contexts, remove,
    request::Edit,
    scope::{Changes, Draft, Scope},
    upsert,
    warnings::{self, Messages},
};
use crate::{
    kubeconfig::{
        files::Files,
        model::{Context, EntryChange, FileChanges, Section},
    },
    report::Result,
};

/// What a write means for the file's history.
#[derive(Clone, Copy, PartialEq)]
pub enum Significance {
    /// Only the current context or a namespace changes. It uses up no version.
    Switch,
    Ordinary,
    /// The version before it is pinned.
    Migration,
}

/// Only [`plan`] makes one, so nothing can be written that was not checked.
pub struct EditPlan {
    changes: Changes,
    /// The files once the changes are made.
    pub after: Files,
    pub messages: Messages,
    pub significance: Significance,
}

impl EditPlan {
    pub fn changes(&self) -> &Changes {
        &self.changes
    }
}

pub fn plan(scope: &Scope, edit: &Edit) -> Result<EditPlan> {
    let changes = choose_changes(scope, edit)?;
    let mut after = scope.files.clone();
    for (member, changes) in &changes {
        changes.apply_to_config(&mut after.members[*member].config);
    }
    let renewals = check::check(scope, edit, &after)?;
    Ok(EditPlan {
        messages: warnings::gather(scope, edit, &changes, &after, &renewals),
        significance: significance_of(scope, edit, &changes),
        changes,
        after,
    })
}

fn choose_changes(scope: &Scope, edit: &Edit) -> Result<Changes> {
    let mut draft = Draft::new(scope);
    match edit {
        Edit::Upsert(request) => {
            upsert::upsert(scope, request, &mut draft)?;
            remove::remove(scope, &request.remove, &mut draft)?;
            if let Some(changes) = (request.destination).and_then(|to| draft.changes.get_mut(&to)) {
                changes.earlier.clone_from(&request.earlier);
            }
        }
        Edit::Remove(names) => remove::remove(scope, names, &mut draft)?,
        Edit::Rename { old, new } => contexts::rename(scope, old, new, &mut draft)?,
        Edit::Use { context, namespace } => {
            contexts::switch(scope, context, &mut draft)?;
            if let Some(namespace) = namespace {
                contexts::set_namespace(scope, context, namespace, &mut draft)?;
            }
        }
        Edit::UnsetCurrent => contexts::unset_current(scope, &mut draft),
        Edit::SetNamespace { context, namespace } => {
            contexts::set_namespace(scope, context, namespace, &mut draft)?;
        }
        Edit::ReplaceUsers(users) => {
            for user in users {
                draft.put(user.member, Section::User, &user.name, user.body.clone());
            }
        }
    }
    Ok(draft.changes)
}

fn significance_of(scope: &Scope, edit: &Edit, changes: &Changes) -> Significance {
    let only_switches = |(member, changes): (&usize, &FileChanges)| {
        let config = &scope.files.members[*member].config;
        Section::ALL.into_iter().all(|section| {
            changes
                .of(section)
                .all(|(name, change)| match (config.get(section, name), change) {
                    (Some(old), EntryChange::Put(new)) => {
                        Context(old.body()).in_namespace(None) == Context(new).in_namespace(None)
                    }
                    _ => false,
                })
        })
    };
    match edit {
        Edit::ReplaceUsers(_) => Significance::Migration,
        _ if changes.iter().all(only_switches) => Significance::Switch,
        _ => Significance::Ordinary,
    }
}
