//! Computes the content of a shell's kubeconfig after a refresh.
//!
//! Copies are matched with real contexts by their cluster, not only by name. Between two refreshes, a
//! context may have been removed and another may have taken its name.

use super::local_changes::LocalChanges;
use crate::{
    aws::arn::Arn,
    eks::register::arn_of,
    kubeconfig::{
        files::Files,
        model::{Cluster, Config, Context, Entry, Section},
    },
    report::Result,
    session::{
        copies::{is_copy, stamped},
        credentials::UserCopier,
    },
};
use std::collections::{HashMap, HashSet};

/// Appended to the current context's name to make a name that does not exist, so that every client stops.
const GONE: &str = " (gone)";

pub struct Content {
    pub config: Config,
    /// The old and the new name of each context that was renamed.
    pub renamed: HashMap<String, String>,
}

pub fn content(
    present: &Config,
    users: &UserCopier,
    local_changes: &LocalChanges,
) -> Result<Content> {
    let real = users.files;
    let mut next = Config::default();
    for section in Section::REFERENCED {
        for (name, found) in real.entries(section) {
            // A path that cannot be made absolute fails when it is used.
            let mut body = (found.anchored()).unwrap_or_else(|_| found.entry.to_body());
            if section == Section::User {
                body = users.copy(name, body)?;
            }
            next.put(section, name, stamped(section, name, body));
        }
        keep_local(section, present, local_changes, &mut next);
    }

    let new_names = match_contexts(present, real, &next);
    let namespaces: HashMap<_, _> = present
        .entries(Section::Context)
        .filter_map(|(name, copy)| Some((*new_names.get(name)?, copy.text("namespace"))))
        .collect();
    for (name, found) in real.entries(Section::Context) {
        let namespace = match (local_changes.namespaces.get(name), namespaces.get(name)) {
            (Some(new), _) => Some(new.as_str()),
            (None, Some(own)) => *own,
            (None, None) => found.entry.text("namespace"),
        };
        let copy = Context(&found.entry.to_body()).in_namespace(namespace);
        next.put(
            Section::Context,
            name,
            stamped(Section::Context, name, copy),
        );
    }
    keep_local(Section::Context, present, local_changes, &mut next);

    let current = next_current(present, &next, &new_names, local_changes);
    next.set_current(&current);
    let renamed = new_names.into_iter().filter(|(old, new)| old != new);
    Ok(Content {
        config: next,
        renamed: renamed
            .map(|(old, new)| (old.to_owned(), new.to_owned()))
            .collect(),
    })
}

/// A local entry hides the real entry of the same name, until a kubemoor command in this shell writes it.
fn keep_local(section: Section, present: &Config, local_changes: &LocalChanges, next: &mut Config) {
    for (name, entry) in present.entries(section) {
        if !is_copy(section, name, entry.body()) && !local_changes.has_written(section, name) {
            next.put(section, name, entry.body().clone());
        }
    }
}

/// Only a command that was run in the shell may move it to another cluster.
fn next_current(
    present: &Config,
    next: &Config,
    new_names: &HashMap<&str, &str>,
    local_changes: &LocalChanges,
) -> String {
    let was_redirected_here = |name: &&str| {
        let own = present.get(Section::Context, name);
        let own = own.and_then(|context| address(present, context));
        let servers = local_changes.servers.get(*name);
        servers.is_some_and(|servers| own.is_some() && servers.before == own)
    };
    let asked_for = local_changes.current.as_deref();
    if let Some(name) = asked_for.or(present.current().filter(was_redirected_here)) {
        let is_as_written =
            |context| match (local_changes.servers.get(name), address(next, context)) {
                (Some(servers), Some(address)) => servers.after == address,
                _ => true,
            };
        return match next.get(Section::Context, name).is_some_and(is_as_written) {
            true => name.to_owned(),
            false => format!("{name}{GONE}"),
        };
    }
    let Some(name) = present.current() else {
        return format!("no context{GONE}");
    };
    let Some(old) = present.get(Section::Context, name) else {
        return match next.has(Section::Context, name) {
            true => format!("{name}{GONE}"),
            false => name.to_owned(),
        };
    };
    let new_name = match is_copy(Section::Context, name, old.body()) {
        true => new_names.get(name).copied(),
        false => Some(name),
    };
    let stays = |name: &&str| {
        let new = next.get(Section::Context, name);
        new.is_some_and(|new| is_same_cluster(present, old, next, new))
    };
    (new_name.filter(stays)).map_or_else(|| format!("{name}{GONE}"), str::to_owned)
}

fn address(config: &Config, context: &Entry) -> Option<String> {
    let cluster = config.get(Section::Cluster, context.reference(Section::Cluster)?)?;
    Cluster(cluster.body()).address()
}

/// Whether a context of `before` and one of `after` lead to the same cluster. An EKS cluster that was
/// recreated under its ARN is the same.
fn is_same_cluster(before: &Config, old: &Entry, after: &Config, new: &Entry) -> bool {
    let [old_name, new_name] =
        [old, new].map(|context| context.reference(Section::Cluster).map(arn_of));
    let is_arn = old_name.is_some_and(|name| Arn::parse(name).is_some());
    match (address(before, old), address(after, new)) {
        // The old context had no server, so any cluster may take its place.
        (None, _) => true,
        (Some(_), None) => false,
        (old, new) => old == new || is_arn && old_name == new_name,
    }
}

/// Maps each copy's name to the present name of its real context. `next` holds the refreshed clusters.
fn match_contexts<'a>(
    present: &'a Config,
    real: &'a Files,
    next: &Config,
) -> HashMap<&'a str, &'a str> {
    if present.is_empty() {
        return HashMap::new();
    }
    let references = |context: &'a Entry| Section::REFERENCED.map(|to| context.reference(to));
    let mut by_references: HashMap<_, Vec<&str>> = HashMap::new();
    for (name, found) in real.entries(Section::Context) {
        let names = by_references.entry(references(found.entry)).or_default();
        names.push(name);
    }
    let with_same_entries = |copy: &'a Entry| {
        let names = by_references.get(&references(copy));
        names.into_iter().flatten().copied()
    };
    let copies: Vec<_> = present
        .entries(Section::Context)
        .filter(|(name, context)| is_copy(Section::Context, name, context.body()))
        .collect();

    let (mut found, mut taken) = (HashMap::new(), HashSet::new());
    let mut pair_up = |candidates: &dyn Fn(&'a str, &'a Entry) -> Vec<&'a str>| {
        for &(name, copy) in &copies {
            if found.contains_key(name) {
                continue;
            }
            let fits = |candidate: &&str| {
                let found = real.find(Section::Context, candidate);
                !taken.contains(candidate)
                    && found.is_some_and(|found| is_same_cluster(present, copy, next, found.entry))
            };
            if let Some(new_name) = candidates(name, copy).into_iter().find(fits) {
                taken.insert(new_name);
                found.insert(name, new_name);
            }
        }
    };
    let unchanged = |name, copy| Vec::from_iter(with_same_entries(copy).find(|real| *real == name));
    let renamed = |_, copy| with_same_entries(copy).collect();
    let given_other_entries = |name, _| vec![name];
    pair_up(&unchanged);
    pair_up(&renamed);
    pair_up(&given_other_entries);
    found
}
