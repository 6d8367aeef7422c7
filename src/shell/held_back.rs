//! What an edit that is made in a shell means for that shell.

use crate::kubeconfig::{
    edit::{Edit, EditPlan},
    files::Files,
    model::{Context, Section},
};
use std::collections::{HashMap, HashSet};

/// The part of an edit that would move other terminals, and so goes into one shell's file alone.
#[derive(Default)]
pub struct HeldBack {
    pub(super) current: Option<String>,
    /// By the context's name.
    pub(super) namespaces: HashMap<String, String>,
    /// The entries that the rest of the edit put into the real files.
    written: HashSet<(Section, String)>,
}

impl HeldBack {
    pub fn switching_to(context: &str, namespace: Option<&str>) -> Self {
        let namespace = namespace.map(|namespace| (context.to_owned(), namespace.to_owned()));
        Self {
            current: Some(context.to_owned()),
            namespaces: namespace.into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn take_from(edit: &mut Edit, files: &Files) -> Self {
        let mut held_back = Self::default();
        match edit {
            Edit::Upsert(request) => {
                held_back.current = request.current.take();
                for wanted in &mut request.contexts {
                    let settings = Context(&wanted.settings);
                    let is_shared = files.find(Section::Context, &wanted.name).is_some();
                    if let Some(namespace) = settings.namespace().filter(|_| is_shared) {
                        held_back
                            .namespaces
                            .insert(wanted.name.clone(), namespace.to_owned());
                        wanted.settings = settings.in_namespace(None);
                    }
                }
            }
            // These two are made to the shell's file itself.
            Edit::Use { .. } | Edit::SetNamespace { .. } => {}
            Edit::Rename { .. } | Edit::Remove(_) | Edit::ReplaceUsers(_) => {}
        }
        held_back
    }

    pub fn note_written(&mut self, plan: &EditPlan) {
        for changes in plan.changes().values() {
            for section in Section::ALL {
                let names = changes.bodies(section).map(|(name, _)| name.to_owned());
                self.written.extend(names.map(|name| (section, name)));
            }
        }
    }

    pub(super) fn has_written(&self, section: Section, name: &str) -> bool {
        self.written.contains(&(section, name.to_owned()))
    }
}
