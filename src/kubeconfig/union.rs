//! The members of `KUBECONFIG` as one config, so that an edit is judged against all that kubectl
//! sees, and each changed entry goes back to the file that holds it.

use super::{
    config::{Config, Fields, Section, holds_secret, text},
    paths,
    transaction::can_write,
    view::{View, directory_of},
};
use crate::{error::Result, fs::owner};
use serde_json::{Value, json};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

pub struct Union<'a> {
    /// In the order of `KUBECONFIG`. The first to define a name wins.
    members: Vec<(&'a Path, &'a Config)>,
    /// For a new context on a new cluster.
    default: &'a Path,
    /// Every touched entry goes to `default`, be it as a copy of another member's.
    confined: bool,
}

impl<'a> Union<'a> {
    pub fn new(view: &'a View, default: &'a Path, confined: bool) -> Self {
        Self {
            members: view.members.iter().map(|member| (member.path.as_path(), &member.config)).collect(),
            default,
            confined,
        }
    }

    /// With one file as it is now, under its lock.
    pub fn with(mut self, file: &'a Path, config: &'a Config) -> Self {
        match self.members.iter_mut().find(|(path, _)| *path == file) {
            Some(member) => member.1 = config,
            None => self.members.push((file, config)),
        }
        self
    }

    /// Runs an edit on the whole. Gives its result, and the entries that it touched.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut Config) -> Result<T>) -> Result<(T, Vec<Placed>)> {
        let mut whole = Config::new(json!({}));
        for section in Section::ALL {
            let (mut seen, entries) =
                (HashSet::new(), self.members.iter().flat_map(|(_, config)| config.entries(section)));
            let entries = entries.filter(|(name, _)| seen.insert(*name));
            whole.value[section.plural()] =
                entries.map(|(name, body)| json!({"name": name, section.singular(): body})).collect();
        }
        let result = edit(&mut whole)?;
        let mut seen = HashSet::new();
        let placed =
            whole.touched.iter().filter(|entry| seen.insert(*entry)).filter_map(|(section, name)| {
                let file = if self.confined { self.default } else { self.home(&whole, *section, name) };
                let mut body = whole.get(*section, name)?.clone();
                if let Some(holder) = self.holder(*section, name).filter(|holder| *holder != file) {
                    paths::anchor(&mut body, directory_of(holder));
                }
                let Value::Object(body) = body else { return None };
                Some(Placed { file: file.to_owned(), section: *section, name: name.clone(), body })
            });
        Ok((result, placed.collect()))
    }

    fn find(&self, section: Section, name: &str) -> Option<(&'a Path, &'a Value)> {
        self.members.iter().find_map(|(path, config)| Some((*path, config.get(section, name)?)))
    }

    fn holder(&self, section: Section, name: &str) -> Option<&'a Path> {
        self.find(section, name).map(|(path, _)| path)
    }

    /// A new context goes beside its cluster, a new user beside the one that it replaces, and any other
    /// new entry beside its context. But a secret does not follow them into what may be a team's file.
    fn home(&self, whole: &Config, section: Section, name: &str) -> &'a Path {
        let is_secret = |user: &str| whole.get(Section::User, user).is_some_and(holds_secret);
        let beside = || {
            if section == Section::Context {
                let context = whole
                    .get(section, name)
                    .filter(|context| !text(context, "user").is_some_and(is_secret))?;
                return self.holder(Section::Cluster, text(context, "cluster")?);
            }
            let (context, _) = whole.contexts_using(section, name).next()?;
            let replaced = || {
                let (file, old) =
                    self.find(section, text(self.find(Section::Context, context)?.1, "user")?)?;
                (!is_secret(name) || holds_secret(old) || !owner::is_open_to_others(file)).then_some(file)
            };
            let with_context = || self.home(whole, Section::Context, context);
            match section {
                Section::User => replaced().or_else(|| (!is_secret(name)).then(with_context)),
                _ => Some(with_context()),
            }
        };
        self.holder(section, name).or_else(|| beside().filter(|file| can_write(file))).unwrap_or(self.default)
    }
}

/// An entry as an edit left it, and where it belongs.
pub struct Placed {
    pub file: PathBuf,
    pub section: Section,
    pub name: String,
    pub body: Fields,
}
