//! The contexts of the kubeconfig that `sync` can compare with the fleet.
//!
//! A context records the name that `sync --alias` gave it, so that it is not added again after a rename.
//!
//! Format 1: the context has an empty extension named `synced-as-v1/NAME`. kubectl keeps extensions.

use crate::{
    aws::fleet::IdentityName,
    eks::{
        recognise::{self, ArgumentParser, EksEntry, recognise},
        register::Registrar,
    },
    kubeconfig::{
        files::{Files, Located},
        model::{Section, User, extensions},
    },
    sys::digest::digest,
};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const EXTENSION_PREFIX: &str = "synced-as-v1/";

/// A context whose user we understand to fetch EKS tokens.
pub struct Known<'a> {
    pub name: &'a str,
    pub context: Located<'a>,
    pub user: Located<'a>,
    pub entry: EksEntry,
}

impl Known<'_> {
    /// Whether it has other credentials in the usual AWS files than in those being synced. This reads both.
    pub fn is_for_other_files(&self, registrar: &Registrar) -> bool {
        User(self.user.entry.body()).exec().is_some_and(|exec| {
            !recognise::overriding_files(exec, &self.entry.target, registrar.environment).is_empty()
        })
    }
}

pub fn known_contexts<'a>(registrar: &Registrar<'a>) -> Vec<Known<'a>> {
    let files = &registrar.scope.seen;
    let known = |(name, context): (&'a str, Located<'a>)| {
        let user = files.referenced(context.entry, Section::User)?;
        let body = User(user.entry.body());
        let exec = body.exec().filter(|_| !body.has_static_credentials())?;
        // With keys or a config file of its own, the entry is someone else, whatever its profile is called.
        let is_someone_else =
            !recognise::foreign_credentials(exec, registrar.environment).is_empty();
        let entry = recognise(exec, registrar.parse)
            .entry()
            .filter(|_| !is_someone_else)?;
        Some(Known {
            name,
            context,
            user,
            entry,
        })
    };
    files.entries(Section::Context).filter_map(known).collect()
}

fn extension_name(context_name: &str) -> String {
    format!("{EXTENSION_PREFIX}{context_name}")
}

pub fn was_synced_as(context: &Value, name: &str) -> bool {
    let wanted = extension_name(name);
    extensions(context)
        .iter()
        .any(|item| item["name"] == wanted)
}

/// The settings that record the name in a context, and keep its other extensions.
pub fn recording(context: &Value, name: &str) -> Value {
    let mut all = extensions(context).to_vec();
    if !was_synced_as(context, name) {
        all.push(json!({"name": extension_name(name), "extension": {}}));
    }
    json!({"extensions": all})
}

pub fn identity_of(entry: &EksEntry) -> IdentityName {
    IdentityName::new(&entry.target.identity, entry.profile_or_default())
}

/// Digests by which the record of a sync finds its contexts again, even after a rename.
pub type Fingerprints = BTreeSet<String>;

/// `alias` is the name that `--alias` gave the context.
pub fn fingerprint(entry: &EksEntry, alias: Option<&str>) -> String {
    let identity = identity_of(entry);
    let alias = alias.unwrap_or_default();
    let flags = &entry.target.identity;
    digest([
        identity.kind(),
        &identity.label(),
        flags.sso.as_ref().map_or("", |sso| &sso.session),
        flags.region.as_deref().unwrap_or_default(),
        &entry.target.name,
        alias,
    ])
}

fn aliases(context: &Value) -> impl Iterator<Item = &str> {
    let extensions = extensions(context).iter();
    extensions.filter_map(|item| item["name"].as_str()?.strip_prefix(EXTENSION_PREFIX))
}

fn fingerprints_of(files: &Files, context: Located, parse: ArgumentParser) -> Option<Fingerprints> {
    let user = files.referenced(context.entry, Section::User)?;
    let entry = recognise(User(user.entry.body()).exec()?, parse).entry()?;
    let mut aliases: Vec<_> = aliases(context.entry.body()).map(Some).collect();
    if aliases.is_empty() {
        aliases.push(None);
    }
    Some(
        aliases
            .into_iter()
            .map(|alias| fingerprint(&entry, alias))
            .collect(),
    )
}

/// Those of every EKS context in the files.
pub fn fingerprints(files: &Files, parse: ArgumentParser) -> Fingerprints {
    let contexts = files.entries(Section::Context);
    let each = contexts.filter_map(|(_, context)| fingerprints_of(files, context, parse));
    each.flatten().collect()
}

/// The contexts that `sync --alias` has named, and that are not among the `recorded` ones. Without
/// `--alias`, a synced context looks like one from `config add`.
pub fn synced_without_record<'a>(
    files: &'a Files,
    recorded: &Fingerprints,
    parse: ArgumentParser,
) -> Vec<&'a str> {
    let lacks_record = |context: Located| {
        aliases(context.entry.body()).next().is_some()
            && fingerprints_of(files, context, parse).is_some_and(|own| own.is_disjoint(recorded))
    };
    let contexts = files.entries(Section::Context);
    contexts
        .filter_map(|(name, context)| lacks_record(context).then_some(name))
        .collect()
}
