//! The members of `KUBECONFIG` as one config, so that an edit is judged against all that kubectl
//! sees, and each changed entry goes back to the file that holds it.

use super::{
    config::{Config, Fields, Section, holds_secret, secrets, text},
    paths,
    store::transaction::can_write,
    view::{Member, View, directory_of},
};
use crate::{
    error::{Code, Result},
    fs::owner::is_open_to_others as is_open,
};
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
            members: view.members.iter().map(Member::parts).collect(),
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
            let (mut seen, entries) = (
                HashSet::new(),
                self.members
                    .iter()
                    .flat_map(|(_, config)| config.entries(section)),
            );
            let entries = entries.filter(|(name, _)| seen.insert(*name));
            whole.value[section.plural()] = entries
                .map(|(name, body)| json!({"name": name, section.singular(): body}))
                .collect();
        }
        let result = edit(&mut whole)?;
        let mut seen = HashSet::new();
        let touched = whole.touched.iter().filter(|entry| seen.insert(*entry));
        let placed =
            touched.filter_map(|(section, name)| self.place(&whole, *section, name).transpose());
        Ok((result, placed.collect::<Result<_>>()?))
    }

    fn place(&self, whole: &Config, section: Section, name: &str) -> Result<Option<Placed>> {
        let Some(mut body) = whole.get(section, name).cloned() else {
            return Ok(None);
        };
        let file = if self.confined {
            self.default
        } else {
            self.home(whole, section, name)
        };
        if let Some((holder, original)) = self
            .find(section, name)
            .filter(|(holder, _)| *holder != file)
        {
            paths::anchor(&mut body, directory_of(holder));
            let kept = secrets(&body);
            let is_copied = secrets(original).iter().any(|secret| kept.contains(secret));
            if is_copied && is_open(file) && !is_open(holder) {
                return Err(Code::Usage
                    .error(format!(
                        "{} `{name}` has a secret in {}, and a copy would show it to other users in {}",
                        section.singular(),
                        holder.display(),
                        file.display()
                    ))
                    .hint("leave out --kubeconfig, to change the entry where it is"));
            }
        }
        let Value::Object(body) = body else {
            return Ok(None);
        };
        Ok(Some(Placed {
            file: file.to_owned(),
            section,
            name: name.to_owned(),
            body,
        }))
    }

    fn find(&self, section: Section, name: &str) -> Option<(&'a Path, &'a Value)> {
        self.members
            .iter()
            .find_map(|(path, config)| Some((*path, config.get(section, name)?)))
    }

    fn holder(&self, section: Section, name: &str) -> Option<&'a Path> {
        self.find(section, name).map(|(path, _)| path)
    }

    /// A new context goes beside its cluster, a new user beside the one that it replaces, and any other
    /// new entry beside its context. But a secret does not follow them into what may be a team's file,
    /// unless that is private and the default is not.
    fn home(&self, whole: &Config, section: Section, name: &str) -> &'a Path {
        let is_secret = |section, name: &str| whole.get(section, name).is_some_and(holds_secret);
        let follow = |file: &'a Path, with_secret: bool| {
            let is_safer = || !is_open(file) && (is_open(self.default) || !can_write(self.default));
            (!with_secret || is_safer()).then_some(file)
        };
        let beside = || {
            if section == Section::Context {
                let context = whole.get(section, name)?;
                let file = self.holder(Section::Cluster, text(context, "cluster")?)?;
                return follow(
                    file,
                    text(context, "user").is_some_and(|user| is_secret(Section::User, user)),
                );
            }
            let (context, _) = whole.contexts_using(section, name).next()?;
            let with_secret = is_secret(section, name);
            let with_context = || follow(self.home(whole, Section::Context, context), with_secret);
            let replaced = || {
                let (file, old) = self.find(
                    section,
                    text(self.find(Section::Context, context)?.1, "user")?,
                )?;
                (!with_secret || holds_secret(old) || !is_open(file)).then_some(file)
            };
            if section == Section::User {
                replaced().or_else(with_context)
            } else {
                with_context()
            }
        };
        self.holder(section, name)
            .or_else(|| beside().filter(|file| can_write(file)))
            .unwrap_or(self.default)
    }
}

/// An entry as an edit left it, and where it belongs.
pub struct Placed {
    pub file: PathBuf,
    pub section: Section,
    pub name: String,
    pub body: Fields,
}
