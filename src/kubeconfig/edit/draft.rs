//! The files as the planner has changed them so far.

use super::scope::Scope;
use crate::kubeconfig::{
    files::Files,
    model::{EntryChange, FileChanges, Section},
};
use std::collections::BTreeMap;

/// By the position of each member that an edit touches.
pub type Changes = BTreeMap<usize, FileChanges>;

pub struct Draft {
    /// These two are as in [`Scope`].
    pub files: Files,
    pub seen: Files,
    pub changes: Changes,
}

impl Draft {
    pub fn new(scope: &Scope) -> Self {
        Self {
            files: scope.files.clone(),
            seen: scope.seen.clone(),
            changes: Changes::new(),
        }
    }

    pub fn change(&mut self, member: usize, section: Section, name: &str, change: EntryChange) {
        for view in [&mut self.files, &mut self.seen] {
            change.apply_to_config(&mut view.members[member].config, section, name);
        }
        let changes = self.changes.entry(member).or_default();
        changes.insert(section, name, change);
    }

    pub fn set_current(&mut self, member: usize, name: &str) {
        for view in [&mut self.files, &mut self.seen] {
            view.members[member].config.set_current(name);
        }
        self.changes.entry(member).or_default().current = Some(name.to_owned());
    }
}
