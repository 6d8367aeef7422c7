//! The part of an edit that applies only to the shell in which the edit was made.

use crate::{
    kubeconfig::{
        edit::{Edit, EditPlan},
        files::Files,
        model::{Context, Section},
    },
    report::text::server_identity,
};
use std::collections::{HashMap, HashSet};

/// A switch of context or namespace would affect other terminals, so only the shell's file gets it.
#[derive(Default)]
pub struct LocalChanges {
    pub(super) current: Option<String>,
    /// By the context's name.
    pub(super) namespaces: HashMap<String, String>,
    /// The real entries that the edit has changed or switched to.
    written: HashSet<(Section, String)>,
    /// The servers of those contexts, because another terminal may reuse a name before the refresh.
    pub(super) servers: HashMap<String, Servers>,
}

/// A context's server before an edit, and after it.
pub(super) struct Servers {
    pub before: Option<String>,
    pub after: String,
}

impl LocalChanges {
    pub fn switching_to(context: &str, namespace: Option<&str>) -> Self {
        let namespace = namespace.map(|namespace| (context.to_owned(), namespace.to_owned()));
        Self {
            current: Some(context.to_owned()),
            namespaces: namespace.into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn take_from(edit: &mut Edit, files: &Files) -> Self {
        let mut local_changes = Self::default();
        match edit {
            Edit::Upsert(request) => {
                local_changes.current = request.current.take();
                for wanted in &mut request.contexts {
                    let settings = Context(&wanted.settings);
                    let is_shared = files.find(Section::Context, &wanted.name).is_some();
                    if let Some(namespace) = settings.namespace().filter(|_| is_shared) {
                        local_changes
                            .namespaces
                            .insert(wanted.name.clone(), namespace.to_owned());
                        wanted.settings = settings.in_namespace(None);
                    }
                }
            }
            // These are made to the shell's file itself.
            Edit::Use { .. } | Edit::UnsetCurrent | Edit::SetNamespace { .. } => {}
            Edit::Rename { .. } | Edit::Remove(_) | Edit::ReplaceUsers(_) => {}
        }
        local_changes
    }

    /// `before` has the files that the plan was made for.
    pub fn note_written(&mut self, before: &Files, plan: &EditPlan) {
        let changes = plan.changes().values();
        for (name, _) in changes.flat_map(|changes| changes.bodies(Section::Context)) {
            let is_current = self.current.as_deref() == Some(name);
            let [old, new] = [before, &plan.after].map(|files| files.resolve(name).ok());
            let Some(new) = new.filter(|new| is_current || old.as_ref() != Some(new)) else {
                continue;
            };
            self.written.insert((Section::Context, name.to_owned()));
            for section in Section::REFERENCED {
                let reference = new.context().reference(section);
                self.written
                    .extend(reference.map(|name| (section, name.to_owned())));
            }
            let servers = Servers {
                before: old.map(|old| server_identity(old.server())),
                after: server_identity(new.server()),
            };
            self.servers.insert(name.to_owned(), servers);
        }
    }

    pub(super) fn has_written(&self, section: Section, name: &str) -> bool {
        self.written.contains(&(section, name.to_owned()))
    }
}
