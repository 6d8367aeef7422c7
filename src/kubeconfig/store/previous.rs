//! Where `config use -` and `config namespace -` go back to, and which contexts the picker lists first.
//!
//! Format 1: `previous/DIGEST-OF-PATH.json` has the last switch that `config use` made in a file, and
//! `DIGEST-OF-PATH.namespaces.json` the namespace that each context was last taken out of.
//! `previous/recent.json` has the names of the contexts that were used last, in any file or shell.

use super::history::History;
use crate::{
    report::{Code, Result},
    sys::{
        digest::digest,
        environment::Environment,
        fs::{
            links,
            private::{self, Durability},
        },
    },
};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

const FORMAT: u32 = 1;
const SWITCH: &str = ".json";
const NAMESPACES: &str = ".namespaces.json";
const MOST_RECENT: usize = 20;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    record: T,
}

#[derive(Serialize, Deserialize)]
struct Switch {
    from: String,
    /// Empty after `config use --unset`.
    to: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Namespaces {
    by_context: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
struct RecentContexts {
    contexts: Vec<String>,
}

fn directory(environment: &Environment) -> Option<PathBuf> {
    Some(private::own_directory(
        &environment.state_directory()?,
        "previous",
    ))
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let stored: Versioned<T> = serde_json::from_slice(&private::read_trusted(path).ok()?).ok()?;
    (stored.version == FORMAT).then_some(stored.record)
}

/// Errors are ignored, because the switch itself has succeeded.
fn write(path: &Path, record: impl Serialize) {
    let version = FORMAT;
    let _ = private::trusted_directory(path.parent().unwrap_or(path)).and_then(|()| {
        let json = serde_json::to_vec(&Versioned { version, record })?;
        private::replace(path, &json, Durability::Unsynced)
    });
}

pub struct Recent(Option<PathBuf>);

impl Recent {
    pub fn of(environment: &Environment) -> Self {
        Self(directory(environment).map(|directory| directory.join("recent.json")))
    }

    /// The one that was used last comes first.
    pub fn contexts(&self) -> Vec<String> {
        let record: Option<RecentContexts> = self.0.as_deref().and_then(read);
        record.unwrap_or_default().contexts
    }

    /// Puts these contexts first, in this order.
    pub fn remember(&self, used: &[&str]) {
        self.update(|known| {
            used.iter()
                .map(|name| (*name).to_owned())
                .chain(known)
                .collect()
        });
    }

    fn update(&self, change: impl FnOnce(Vec<String>) -> IndexSet<String>) {
        let known = self.contexts();
        let contexts: Vec<_> = change(known.clone())
            .into_iter()
            .take(MOST_RECENT)
            .collect();
        if let Some(path) = self.0.as_ref().filter(|_| contexts != known) {
            write(path, RecentContexts { contexts });
        }
    }
}

pub struct Previous {
    /// The records' path, without their endings.
    stem: Option<PathBuf>,
    history: History,
    recent: Recent,
}

impl Previous {
    /// `file` is the one that `config use` writes.
    pub fn of(file: &Path, environment: &Environment) -> Self {
        let stem = if private::is_in_scratch_directory(file) {
            Some(links::sibling(file, "", ".previous"))
        } else {
            let target = links::resolve(file).unwrap_or_else(|_| file.to_owned());
            let name = digest([target.as_os_str().as_encoded_bytes()]);
            directory(environment).map(|directory| directory.join(name))
        };
        let history = History::of(file, environment);
        Self {
            stem,
            history,
            recent: Recent::of(environment),
        }
    }

    fn read<T: DeserializeOwned>(&self, ending: &str) -> Option<T> {
        read(&links::sibling(self.stem.as_ref()?, "", ending))
    }

    fn write(&self, ending: &str, record: impl Serialize) {
        if let Some(stem) = &self.stem {
            write(&links::sibling(stem, "", ending), record);
        }
    }

    pub fn remember_switch(&self, from: &str, to: &str) {
        let (from, to) = (from.to_owned(), to.to_owned());
        self.write(SWITCH, Switch { from, to });
    }

    /// If something other than `config use` chose the current context, the history knows the one before.
    pub fn context(&self, current: Option<&str>) -> Result<String> {
        let in_history = || {
            let versions = self.history.versions();
            let currents = versions
                .iter()
                .filter_map(|version| Some(version.document()?.config().current()?.to_owned()));
            currents
                .into_iter()
                .find(|name| Some(name.as_str()) != current)
        };
        let previous = match self.read::<Switch>(SWITCH) {
            Some(switch) if switch.to == current.unwrap_or_default() => Some(switch.from),
            Some(switch) if switch.to.is_empty() => in_history().or(Some(switch.from)),
            switch => in_history().or(switch.map(|switch| switch.to)),
        };
        previous.ok_or_else(|| {
            Code::Usage
                .error("no previous context is known")
                .hint("give the context's name; `kubemoor config list` shows the names")
        })
    }

    pub fn remember_namespace(&self, context: &str, left: &str) {
        let mut namespaces: Namespaces = self.read(NAMESPACES).unwrap_or_default();
        (namespaces.by_context).insert(context.to_owned(), left.to_owned());
        self.write(NAMESPACES, namespaces);
    }

    pub fn namespace(&self, context: &str) -> Result<String> {
        let mut namespaces: Namespaces = self.read(NAMESPACES).unwrap_or_default();
        namespaces.by_context.remove(context).ok_or_else(|| {
            Code::Usage
                .error(format!(
                    "no previous namespace of context `{context}` is known"
                ))
                .hint(
                    "give the namespace's name; `kubemoor config namespace --list` shows the names",
                )
        })
    }

    /// Gives the records the contexts' new names, which `renamed` has by their old ones.
    pub fn follow(&self, renamed: &HashMap<String, String>) {
        let new_name = |name: &String| renamed.get(name).unwrap_or(name).clone();
        self.recent
            .update(|known| known.iter().map(new_name).collect());
        if let Some(Switch { from, to }) = self.read(SWITCH) {
            self.remember_switch(&new_name(&from), &new_name(&to));
        }
        if let Some(Namespaces { by_context }) = self.read(NAMESPACES) {
            // What a removed context has left under a new name gives way.
            let (moved, stayed): (Vec<_>, Vec<_>) =
                (by_context.into_iter()).partition(|(name, _)| renamed.contains_key(name));
            let all = stayed.into_iter().chain(moved);
            let by_context = all.map(|(name, left)| (new_name(&name), left)).collect();
            self.write(NAMESPACES, Namespaces { by_context });
        }
    }
}
