//! One file's entries, indexed by name. A body is built from the text only when it is asked for,
//! as an edit touches a few entries of thousands.

use super::secret::secrets;
use crate::kubeconfig::yaml::{NodeId, Tree, to_text};
use indexmap::IndexMap;
use serde_json::{Value, json};
use std::sync::{Arc, OnceLock};

pub struct Entry {
    source: Option<(Arc<Tree>, NodeId)>,
    body: OnceLock<Value>,
}

impl Entry {
    pub fn body(&self) -> &Value {
        self.body.get_or_init(|| match &self.source {
            Some((tree, node)) => tree.value(*node),
            None => Value::Null,
        })
    }

    /// The body for a caller that changes it. Unlike [`Self::body`], this keeps no copy.
    pub fn to_body(&self) -> Value {
        match &self.source {
            Some((tree, node)) => tree.value(*node),
            None => self.body().clone(),
        }
    }

    /// A string field that is set and not empty. Reading it builds no body.
    pub fn text(&self, key: &str) -> Option<&str> {
        let text = match &self.source {
            Some((tree, node)) => tree.get_string(*node, key)?,
            None => self.body()[key].as_str()?,
        };
        Some(text).filter(|text| !text.is_empty())
    }

    /// The cluster or user that a context's entry refers to.
    pub fn reference(&self, section: Section) -> Option<&str> {
        self.text(section.singular())
    }
}

type Entries = IndexMap<Arc<str>, Arc<Entry>, foldhash::fast::RandomState>;

/// A clone shares its entries with the original.
#[derive(Clone, Default)]
pub struct Config {
    sections: [Arc<Entries>; 3],
    current: Option<String>,
}

impl Config {
    /// Leaves out entries with no name, and all but the first of one name.
    pub fn of(tree: &Arc<Tree>) -> Self {
        let mut config = Self::default();
        let Some(root) = tree.root() else {
            return config;
        };
        for section in Section::ALL {
            let list = tree.get(root, section.plural());
            let items = list.map_or(&[][..], |list| tree.items(list));
            let entries = config.entries_mut(section);
            entries.reserve(items.len());
            for &item in items {
                let Some(name) = tree.get_string(item, "name") else {
                    continue;
                };
                let body = tree.get(item, section.singular());
                let entry = Entry {
                    source: body.map(|body| (Arc::clone(tree), body)),
                    body: OnceLock::new(),
                };
                entries.entry(name.into()).or_insert(Arc::new(entry));
            }
        }
        config.set_current(tree.get_string(root, "current-context").unwrap_or_default());
        config
    }

    /// The text that its entries were read from.
    pub fn source(&self) -> Option<Arc<Tree>> {
        let mut entries = self.sections.iter().flat_map(|entries| entries.values());
        entries.find_map(|entry| Some(Arc::clone(&entry.source.as_ref()?.0)))
    }

    pub fn entries(&self, section: Section) -> impl Iterator<Item = (&str, &Entry)> {
        let entries = self.sections[section as usize].iter();
        entries.map(|(name, entry)| (&**name, &**entry))
    }

    fn entries_mut(&mut self, section: Section) -> &mut Entries {
        Arc::make_mut(&mut self.sections[section as usize])
    }

    pub fn names(&self, section: Section) -> impl Iterator<Item = &str> {
        self.entries(section).map(|(name, _)| name)
    }

    pub fn get(&self, section: Section, name: &str) -> Option<&Entry> {
        self.sections[section as usize].get(name).map(Arc::as_ref)
    }

    /// The entry, and its name as this config stores it.
    pub fn get_named(&self, section: Section, name: &str) -> Option<(&str, &Entry)> {
        let (name, entry) = self.sections[section as usize].get_key_value(name)?;
        Some((name, entry))
    }

    pub fn has(&self, section: Section, name: &str) -> bool {
        self.get(section, name).is_some()
    }

    /// The entries whose names `other` does not have.
    pub fn absent_from(&self, other: &Self, section: Section) -> Vec<(&str, &Entry)> {
        let is_absent = |(name, _): &(&str, _)| !other.has(section, name);
        self.entries(section).filter(is_absent).collect()
    }

    /// The secrets in `body` that this file's entry of that name does not hold.
    pub fn new_secrets<'a>(&self, section: Section, name: &str, body: &'a Value) -> Vec<&'a str> {
        let old = self.get(section, name).map_or(&Value::Null, Entry::body);
        let (known, mut new) = (secrets(section, old), secrets(section, body));
        new.retain(|secret| !known.contains(secret));
        new
    }

    /// The number of entries in all sections.
    pub fn len(&self) -> usize {
        self.sections.iter().map(|entries| entries.len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn current(&self) -> Option<&str> {
        self.current.as_deref()
    }

    /// An empty name means that no context is current.
    pub fn set_current(&mut self, name: &str) {
        self.current = (!name.is_empty()).then(|| name.to_owned());
    }

    pub fn put(&mut self, section: Section, name: &str, body: Value) {
        let entry = Entry {
            source: None,
            body: OnceLock::from(body),
        };
        self.entries_mut(section)
            .insert(name.into(), Arc::new(entry));
    }

    /// Does not keep the order of the other entries.
    pub fn remove(&mut self, section: Section, name: &str) {
        self.entries_mut(section).swap_remove(name);
    }

    /// The whole of it, for a file that kubemoor generates.
    pub fn into_text(self) -> String {
        let mut file = json!({"apiVersion": "v1", "kind": "Config"});
        for (section, entries) in Section::ALL.into_iter().zip(self.sections) {
            let item = |(name, entry): (Arc<str>, Arc<Entry>)| {
                let body = match Arc::try_unwrap(entry) {
                    Ok(Entry { source: None, body }) => body.into_inner().unwrap_or_default(),
                    Ok(entry) => entry.to_body(),
                    Err(shared) => shared.to_body(),
                };
                Value::from_iter([("name", (*name).into()), (section.singular(), body)])
            };
            file[section.plural()] = Arc::unwrap_or_clone(entries)
                .into_iter()
                .map(item)
                .collect();
        }
        file["current-context"] = self.current.unwrap_or_default().into();
        to_text(&file)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    Cluster,
    Context,
    User,
}

impl Section {
    pub const ALL: [Self; 3] = [Self::Cluster, Self::Context, Self::User];
    /// The sections whose entries a context refers to.
    pub const REFERENCED: [Self; 2] = [Self::Cluster, Self::User];

    /// The section whose list has this key.
    pub fn of_list(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|found| found.plural() == key)
    }

    /// The key of an entry's body, and the word for the entry in messages.
    pub fn singular(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::Context => "context",
            Self::User => "user",
        }
    }

    /// The key of the list.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Cluster => "clusters",
            Self::Context => "contexts",
            Self::User => "users",
        }
    }
}
