//! The files that an edit is judged against, and which of them it may write.

use crate::{
    kubeconfig::{
        files::{Files, Located, path_list, unknown_context},
        model::{EntryChange, FileChanges, Section},
    },
    report::{Error, Result},
};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct MemberAccess {
    /// False for a member that could not be read, and so may hold anything.
    pub readable: bool,
    pub writable: bool,
    /// No other user can read it.
    pub private: bool,
}

pub struct Scope {
    /// All members of `KUBECONFIG`, or only the file of `--kubeconfig` if that is none of them.
    pub files: Files,
    /// The same as `files`, unless `--kubeconfig` names a member: then those before it are empty here.
    /// These are the names that an edit works with. An earlier member
    /// hides whatever we write under its names, and a later one's names would be hidden by ours.
    pub seen: Files,
    /// One for each member.
    pub access: Vec<MemberAccess>,
    /// The member that `--kubeconfig` names, which is then the only one that may be written.
    pub named: Option<usize>,
    /// The member that gets a new entry when nothing else decides.
    pub default: usize,
}

impl Scope {
    pub fn new(
        files: Files,
        access: Vec<MemberAccess>,
        named: Option<usize>,
        default: usize,
    ) -> Self {
        Self {
            seen: files.starting_at(named.unwrap_or(0)),
            files,
            access,
            named,
            default: named.unwrap_or(default),
        }
    }

    pub fn may_edit(&self, index: usize) -> bool {
        self.named.is_none_or(|named| named == index)
    }

    /// Whether this member comes before the named one.
    pub fn is_earlier(&self, index: usize) -> bool {
        self.named.is_some_and(|named| index < named)
    }

    /// The context of this name, in a member that the edit may change.
    pub fn require_context(&self, name: &str) -> Result<Located<'_>> {
        let found = self.seen.find(Section::Context, name);
        found
            .filter(|found| self.may_edit(found.index))
            .ok_or_else(|| {
                let contexts = self.seen.entries(Section::Context);
                let ours = contexts.filter(|(_, found)| self.may_edit(found.index));
                unknown_context(name, ours.map(|(name, _)| name).collect())
            })
    }

    /// Fails if no file that the edit may change exists.
    pub fn require_a_file(&self) -> Result<()> {
        let mut ours = self.files.clone();
        if let Some(named) = self.named {
            ours.members = vec![ours.members.swap_remove(named)];
        }
        match ours.existing().next() {
            Some(_) => Ok(()),
            None => ours.require_entries(),
        }
    }

    /// Adds to the error about a taken name that the name may be in another file than the named one.
    pub fn mention_later_members(&self, error: Error) -> Error {
        let after_named = self.named.map_or(usize::MAX, |named| named + 1);
        match self.files.members.get(after_named..) {
            None | Some([]) => error,
            Some(later) => error.hint(format!(
                "the name may be in {}, which KUBECONFIG lists after this file",
                path_list(later)
            )),
        }
    }
}

/// By the position of each member that an edit touches.
pub type Changes = BTreeMap<usize, FileChanges>;

/// The files as the planner has changed them so far.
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

    pub fn put(&mut self, member: usize, section: Section, name: &str, body: Value) {
        self.change(member, section, name, EntryChange::Put(body));
    }

    pub fn set_current(&mut self, member: usize, name: &str) {
        for view in [&mut self.files, &mut self.seen] {
            view.members[member].config.set_current(name);
        }
        self.changes.entry(member).or_default().current = Some(name.to_owned());
    }
}
