//! The *overlay* of `kubemoor shell`: a scratch file that comes first in that shell's `KUBECONFIG`.
//!
//! It has the current context and a copy of every context, so any tool that switches context or
//! namespace writes there. Clusters and users, and so all credentials, stay in the real files.

use super::{
    document::Document,
    edit::Edit,
    files::Files,
    model::{Config, Context, Section},
    store::transaction::{Members, Transaction, WriteMode},
    yaml,
};
use crate::{environment::Environment, error::Result};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

/// Names the overlay inside the shell.
pub const OVERLAY_VARIABLE: &str = "KUBEMOOR_SHELL";
const HEADER: &str =
    "# The context and namespaces of one `kubemoor shell` (format 1). It goes with that shell.\n";

pub struct Overlay(PathBuf);

/// The part of an edit that would move other terminals, and so goes into the overlay alone.
#[derive(Default)]
pub struct HeldBack {
    current: Option<String>,
    /// By the context's name.
    namespaces: HashMap<String, String>,
    /// An old name and a new one. The real files get this change too.
    renamed: Option<(String, String)>,
}

impl HeldBack {
    pub fn switching_to(context: &str) -> Self {
        Self {
            current: Some(context.to_owned()),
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
            Edit::Rename { old, new } => held_back.renamed = Some((old.clone(), new.clone())),
            _ => {}
        }
        held_back
    }
}

impl Overlay {
    /// That of the shell which we run in, if `KUBECONFIG` still has it.
    pub fn of(environment: &Environment) -> Option<Self> {
        let path = environment.path(OVERLAY_VARIABLE)?;
        environment
            .paths("KUBECONFIG")
            .contains(&path)
            .then_some(Self(path))
    }

    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Brings the copies into step with the real files, and makes the changes that were held back.
    pub fn refresh(
        &self,
        real_paths: &[PathBuf],
        held_back: &HeldBack,
        environment: &Environment,
    ) -> Result<()> {
        let real = Files::load(real_paths)?;
        let transaction =
            Transaction::new(environment, Members::only(&self.0), WriteMode::Write, None);
        let refreshed = transaction.replace(|present| {
            let present =
                Document::parse(present.to_vec()).map_err(|error| error.in_file(&self.0))?;
            Ok(((), content(&present.config(), &real, held_back)))
        });
        refreshed.map(drop)
    }

    /// Whether a tool has put clusters or users here, which would be lost with the shell.
    pub fn holds_entries_of_its_own(&self) -> bool {
        let files = Files::load(std::slice::from_ref(&self.0)).unwrap_or_default();
        Section::REFERENCED
            .into_iter()
            .any(|section| files.names(section).next().is_some())
    }

    /// Those clusters and users with their contexts, as a kubeconfig.
    pub fn own_entries(&self) -> Result<Vec<u8>> {
        let files = Files::load(std::slice::from_ref(&self.0))?;
        let present = files
            .members
            .first()
            .map(|member| member.config.clone())
            .unwrap_or_default();
        Ok(content(&present, &Files::default(), &HeldBack::default()))
    }
}

/// The overlay's next text.
pub fn content(present: &Config, real: &Files, held_back: &HeldBack) -> Vec<u8> {
    let (old_name, new_name) = match &held_back.renamed {
        Some((old, new)) => (Some(old.as_str()), Some(new.as_str())),
        None => (None, None),
    };
    let mut next = Config::default();
    for (name, held) in real.entries(Section::Context) {
        let former = if Some(name) == new_name {
            old_name.unwrap_or(name)
        } else {
            name
        };
        let own = present.get(Section::Context, former).unwrap_or(held.entry);
        let namespace = held_back
            .namespaces
            .get(name)
            .map(String::as_str)
            .or(own.text("namespace"));
        next.put(
            Section::Context,
            name,
            Context(held.entry.body()).in_namespace(namespace),
        );
    }
    // What another tool has written here stays.
    for section in Section::REFERENCED {
        for (name, entry) in present.entries(section) {
            next.put(section, name, entry.body().clone());
        }
    }
    for (name, context) in present.entries(Section::Context) {
        let is_held_here = |section| {
            context
                .reference(section)
                .is_some_and(|name| present.has(section, name))
        };
        if Section::REFERENCED.into_iter().any(is_held_here) {
            next.put(Section::Context, name, context.body().clone());
        }
    }
    // A context that has gone stays current, so kubectl fails rather than follow another terminal.
    let current = present.current().map(|name| {
        if Some(name) == old_name {
            new_name.unwrap_or(name)
        } else {
            name
        }
    });
    next.set_current(held_back.current.as_deref().or(current).unwrap_or_default());
    (HEADER.to_owned() + &yaml::to_text(&next.to_value())).into_bytes()
}
