//! What an edit means for overlays.

use crate::kubeconfig::{
    edit::Edit,
    files::Files,
    model::{Context, Section},
};
use std::collections::HashMap;

/// The part of an edit that would move other terminals, and so goes into one shell's overlay alone.
#[derive(Default)]
pub struct HeldBack {
    pub(super) current: Option<String>,
    /// By the context's name.
    pub(super) namespaces: HashMap<String, String>,
    /// An old name and a new one. The real files and all other shells get this change too.
    pub(super) renamed: Option<(String, String)>,
}

impl HeldBack {
    pub fn switching_to(context: &str) -> Self {
        Self {
            current: Some(context.to_owned()),
            ..Self::default()
        }
    }

    /// Outside a shell, the edit stays whole.
    pub fn take_from(edit: &mut Edit, files: &Files, is_in_shell: bool) -> Self {
        let mut held_back = Self::default();
        match edit {
            Edit::Upsert(request) if is_in_shell => {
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
            Edit::Rename { old, new } => held_back.renamed = Some((old.clone(), new.clone())),
            // In a shell these two are made to the overlay itself.
            Edit::Use(_) | Edit::SetNamespace { .. } => {}
            Edit::Upsert(_) | Edit::Remove(_) | Edit::ReplaceUsers(_) => {}
        }
        held_back
    }

    pub(super) fn for_other_shells(&self) -> Self {
        Self {
            renamed: self.renamed.clone(),
            ..Self::default()
        }
    }

    pub(super) fn new_name<'a>(&'a self, name: &'a str) -> &'a str {
        match &self.renamed {
            Some((old, new)) if old == name => new,
            _ => name,
        }
    }
}
