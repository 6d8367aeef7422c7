//! Merges contexts from another kubeconfig, and refuses to repoint a name silently.

use super::{
    config::{
        Config, STATIC_CREDENTIALS, Section, fields_mut, has_credentials, is_set, program, text,
    },
    diff,
    paths::{self, FILE_FIELDS},
    view::{Resolved, View, directory_of},
};
use crate::{
    error::{Code, Error, Result},
    text::server_identity,
};
use serde_json::Value;
use std::path::Path;

const IMPERSONATION: [&str; 3] = ["as", "as-uid", "as-groups"];

/// One context to import, with the names that it asks for.
pub struct Incoming {
    pub name: String,
    pub cluster_name: String,
    pub user_name: Option<String>,
    pub bodies: Resolved,
}

pub struct Merger<'a> {
    pub config: &'a mut Config,
    /// An entry's relative paths start at the member that holds it, else at `default`.
    pub view: &'a View,
    pub default: &'a Path,
    pub overwrite: bool,
    pub notes: Vec<String>,
}

impl Merger<'_> {
    pub fn merge_all(&mut self, import: &[Incoming]) -> Result<()> {
        import
            .iter()
            .try_for_each(|incoming| self.merge(incoming, import))
    }

    fn merge(&mut self, incoming: &Incoming, import: &[Incoming]) -> Result<()> {
        let server = server_identity(incoming.bodies.server());
        let present = self
            .config
            .get(Section::Context, &incoming.name)
            .cloned()
            .unwrap_or_default();
        // A context that stays on its server keeps its cluster entry, and is judged against it.
        let cluster = match (self.server_of(&present), text(&present, "cluster")) {
            (Some(taken), Some(own)) if taken == server => own.to_owned(),
            (taken, _) => {
                if taken.is_some() {
                    self.conflict(Section::Context, &incoming.name, "another server")?;
                }
                self.cluster_name(incoming, import, &server)?
            }
        };
        self.merge_cluster(&cluster, &incoming.bodies.cluster)?;
        let mut user = incoming.bodies.user.clone();
        if let Some(old) =
            text(&present, "user").and_then(|user| self.existing(Section::User, user))
        {
            if program(&old) != program(&incoming.bodies.user) {
                self.conflict(Section::Context, &incoming.name, "another exec command")?;
            }
            let new = &incoming.bodies.user;
            if acts_as_another(new, &old) {
                self.conflict(
                    Section::Context,
                    &incoming.name,
                    "another `as`, the user to act as",
                )?;
            }
            if has_credentials(&old) && !has_credentials(&incoming.bodies.user) {
                self.conflict(
                    Section::Context,
                    &incoming.name,
                    "credentials, which the import lacks",
                )?;
            }
            // What was set by hand, such as `as`, goes along if the context gets another user entry.
            for (key, value) in old.as_object().into_iter().flatten() {
                if !is_credential(key) && !is_set(new, key) {
                    user[key] = value.clone();
                }
            }
        }
        let mut context = incoming.bodies.context.clone();
        fields_mut(&mut context).retain(|_, value| !value.is_null() && *value != "");
        // minikube, for one, spells out the namespace that means "none chosen".
        if context["namespace"] == "default" && is_set(&present, "namespace") {
            fields_mut(&mut context).shift_remove("namespace");
        }
        context["cluster"] = cluster.into();
        match &incoming.user_name {
            Some(wanted) => {
                let name = self.user_name(wanted, &user, incoming, &server);
                self.merge_user(&name, &user);
                context["user"] = name.into();
            }
            None => self
                .config
                .unset(Section::Context, &incoming.name, &["user"]),
        }
        self.config.set(Section::Context, &incoming.name, &context);
        Ok(())
    }

    fn conflict(&self, section: Section, name: &str, difference: &str) -> Result<(), Error> {
        if self.overwrite {
            return Ok(());
        }
        Err(Code::Usage
            .error(format!(
                "{} `{name}` already exists, with {difference}",
                section.singular()
            ))
            .hint("keep both with --alias NAME, or replace it with --overwrite"))
    }

    /// Every kubeadm cluster is called `kubernetes`: overwriting one must not repoint another's contexts.
    fn cluster_name(
        &self,
        incoming: &Incoming,
        import: &[Incoming],
        server: &str,
    ) -> Result<String> {
        let differs = |name: &str| {
            self.config
                .server(name)
                .is_some_and(|taken| server_identity(taken) != server)
        };
        let wanted = &incoming.cluster_name;
        if differs(wanted) {
            self.conflict(Section::Cluster, wanted, "another server")?;
        }
        let stays = |(context, _): (&str, &Value)| import.iter().all(|new| new.name != context);
        // A context that lacks its cluster would send its credentials here, unless this one lacks it too.
        let is_awaited = |name: &str| {
            self.config.server(name).is_none()
                && self
                    .config
                    .contexts_using(Section::Cluster, name)
                    .all(|(other, _)| other != incoming.name)
        };
        let is_needed = |name: &str| {
            (differs(name) || is_awaited(name))
                && self
                    .config
                    .contexts_using(Section::Cluster, name)
                    .any(stays)
        };
        Ok(candidates(wanted, &incoming.name)
            .find(|name| !is_needed(name))
            .unwrap_or_default())
    }

    fn server_of(&self, context: &Value) -> Option<String> {
        self.config
            .server(text(context, "cluster")?)
            .map(server_identity)
    }

    fn existing(&self, section: Section, name: &str) -> Option<Value> {
        let mut body = self.config.get(section, name)?.clone();
        let file = self
            .view
            .holder(section, name)
            .map_or(self.default, |member| &member.path);
        paths::anchor(&mut body, directory_of(file));
        Some(body)
    }

    fn merge_cluster(&mut self, name: &str, new: &Value) -> Result<()> {
        let mut new = new.clone();
        if let Some(old) = self
            .existing(Section::Cluster, name)
            .filter(|old| is_set(old, "server"))
        {
            let server = |body| text(body, "server").map(server_identity);
            let authority = |body| {
                paths::pem(body, "certificate-authority")
                    .ok()
                    .flatten()
                    .map(|pem| pem.trim_ascii().to_vec())
            };
            let changed = |key| is_set(&new, key) && new[key] != old[key];
            let is_insecure = |body| is_set(body, "insecure-skip-tls-verify");
            let same_authority = authority(&old) == authority(&new);
            let difference = match () {
                () if server(&old) != server(&new) => Some("another server"),
                () if !same_authority => Some("another certificate authority"),
                () if changed("proxy-url") => Some("another proxy"),
                () if is_insecure(&old) != is_insecure(&new) || changed("tls-server-name") => {
                    Some("other TLS checks")
                }
                () => None,
            };
            if let Some(difference) = difference {
                self.conflict(Section::Cluster, name, difference)?;
                let trust = [
                    "certificate-authority",
                    "certificate-authority-data",
                    "insecure-skip-tls-verify",
                    "tls-server-name",
                ];
                self.config
                    .entry(Section::Cluster, name)
                    .retain(|key, _| !trust.contains(&key.as_str()) || is_set(&new, key));
            } else {
                // The same trust, perhaps in the other form; a hand-set proxy stays too.
                fields_mut(&mut new)
                    .retain(|key, value| !key.starts_with("certificate-authority") && *value != "");
            }
        }
        self.config.set(Section::Cluster, name, &new);
        Ok(())
    }

    /// A user entry serves one server: many clusters call their own user `kubernetes-admin`.
    fn user_name(&self, wanted: &str, user: &Value, incoming: &Incoming, server: &str) -> String {
        let qualified = format!("{wanted}@{}", incoming.cluster_name);
        let fits = |name: &str| {
            let mut contexts = self.config.contexts_using(Section::User, name).peekable();
            let Some(existing) = self.existing(Section::User, name) else {
                // A context that lacks its user would send these credentials to its own server.
                return contexts.all(|(other, context)| {
                    other == incoming.name || self.server_of(context).as_deref() == Some(server)
                });
            };
            match contexts.peek() {
                Some(_) => {
                    // Other credentials are a refresh only for a context that had this user before, or
                    // under the name `LOGIN/CLUSTER`, which `oc` takes from the server's own answer.
                    let is_login = name.ends_with(&format!("/{}", incoming.cluster_name))
                        && [&existing, user].iter().all(|user| is_set(user, "token"))
                        && !acts_as_another(user, &existing)
                        && !name.starts_with("arn:");
                    let mut is_same_identity = is_login || existing == *user;
                    let one_server = contexts.all(|(name, context)| {
                        is_same_identity |= name == incoming.name;
                        self.server_of(context).as_deref() == Some(server)
                    });
                    one_server && is_same_identity
                }
                None => existing == *user,
            }
        };
        let in_use = self
            .config
            .get(Section::Context, &incoming.name)
            .and_then(|context| text(context, "user"));
        let in_use = in_use
            .filter(|name| name.starts_with(&qualified))
            .map(str::to_owned);
        in_use
            .into_iter()
            .chain(candidates(wanted, &incoming.cluster_name))
            .find(|name| fits(name))
            .unwrap_or_default()
    }

    fn merge_user(&mut self, name: &str, new: &Value) {
        let (old, mut new) = (self.existing(Section::User, name), new.clone());
        if let Some(command) =
            diff::command_line(&new).filter(|_| old.as_ref().map(program) != Some(program(&new)))
        {
            self.notes.push(format!(
                "user `{name}` runs this on every kubectl call: {command}"
            ));
        }
        self.config
            .entry(Section::User, name)
            .retain(|key, _| !is_credential(key) || new.get(key).is_some());
        // A relative path that still means the same file stays as it was written.
        let unchanged =
            |key: &str, value: &Value| old.as_ref().is_some_and(|old| old[key] == *value);
        fields_mut(&mut new).retain(|key, value| {
            !(FILE_FIELDS.iter().any(|(file, _)| file == key) && unchanged(key, value))
        });
        self.config.set(Section::User, name, &new);
    }
}

/// `wanted`, then `wanted@qualifier`, then that with numbers.
fn candidates(wanted: &str, qualifier: &str) -> impl Iterator<Item = String> {
    let qualified = format!("{wanted}@{qualifier}");
    [wanted.to_owned(), qualified.clone()]
        .into_iter()
        .chain((2..).map(move |number| format!("{qualified}-{number}")))
}

fn acts_as_another(new: &Value, old: &Value) -> bool {
    IMPERSONATION
        .iter()
        .any(|key| is_set(new, key) && new[key] != old[key])
}

fn is_credential(key: &str) -> bool {
    key == "exec" || STATIC_CREDENTIALS.contains(&key)
}
