//! What an edit does to one file.

use super::{
    config::{Config, Section},
    fields::{fields_mut, items_mut},
};
use crate::kubeconfig::yaml::Tree;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use std::{collections::HashSet, sync::Arc};

#[derive(Clone)]
pub enum EntryChange {
    /// The entry gets this body, which may be the one that it has. A new entry goes last.
    Put(Value),
    Remove,
    /// The entry keeps its place and its comments.
    RenameTo(String),
}

#[derive(Clone, Default)]
pub struct FileChanges {
    sections: [IndexMap<String, EntryChange>; 3],
    /// A new `current-context`. The empty name clears it.
    pub current: Option<String>,
    /// An earlier version of the file. A new entry that it has comes back with its comments.
    pub earlier: Option<Arc<Tree>>,
}

impl FileChanges {
    pub fn insert(&mut self, section: Section, name: &str, change: EntryChange) {
        self.sections[section as usize].insert(name.to_owned(), change);
    }

    pub fn get(&self, section: Section, name: &str) -> Option<&EntryChange> {
        self.sections[section as usize].get(name)
    }

    pub fn of(&self, section: Section) -> impl Iterator<Item = (&str, &EntryChange)> {
        let changes = self.sections[section as usize].iter();
        changes.map(|(name, change)| (name.as_str(), change))
    }

    /// The entries of a section that get a body.
    pub fn bodies(&self, section: Section) -> impl Iterator<Item = (&str, &Value)> {
        self.of(section).filter_map(|(name, change)| match change {
            EntryChange::Put(body) => Some((name, body)),
            _ => None,
        })
    }

    pub fn apply_to_config(&self, config: &mut Config) {
        for section in Section::ALL {
            for (name, change) in self.of(section) {
                change.apply_to_config(config, section, name);
            }
        }
        if let Some(name) = &self.current {
            config.set_current(name);
        }
    }

    /// Changes the value of a whole file.
    pub fn apply_to_value(&self, file: &mut Value) {
        if file.as_object().is_none_or(Map::is_empty) {
            *file = json!({"apiVersion": "v1", "kind": "Config"});
        }
        for section in Section::ALL {
            let changes = &self.sections[section as usize];
            if changes.is_empty() {
                continue;
            }
            let list = fields_mut(file).entry(section.plural());
            let items = items_mut(list.or_insert(Value::Null));
            let mut applied = HashSet::new();
            items.retain_mut(|item| {
                let name = item["name"].as_str();
                let Some((name, change)) = name.and_then(|name| changes.get_key_value(name)) else {
                    return true;
                };
                applied.insert(name.as_str());
                match change {
                    EntryChange::Put(body) => item[section.singular()] = body.clone(),
                    EntryChange::RenameTo(new) => item["name"] = new.as_str().into(),
                    EntryChange::Remove => return false,
                }
                true
            });
            for (name, body) in self.bodies(section) {
                if !applied.contains(name) {
                    items.push(json!({"name": name, section.singular(): body}));
                }
            }
        }
        if let Some(name) = &self.current {
            file["current-context"] = name.as_str().into();
        }
    }
}

impl EntryChange {
    pub fn apply_to_config(&self, config: &mut Config, section: Section, name: &str) {
        match self {
            Self::Put(body) => config.put(section, name, body.clone()),
            Self::Remove => config.remove(section, name),
            Self::RenameTo(new) => {
                if let Some(body) = config.get(section, name).map(|entry| entry.body().clone()) {
                    config.remove(section, name);
                    config.put(section, new, body);
                }
            }
        }
    }
}
