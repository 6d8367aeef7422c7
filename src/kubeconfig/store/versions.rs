//! Describes the versions in a history, and chooses the one to bring back.

use super::{
    history::{History, Version, VersionKind, restore_command},
    reading::LostEntries,
};
use crate::{
    kubeconfig::{
        files::{Member, read_bytes},
        model::{Config, Section},
    },
    report::{
        Code, Error, Result,
        text::{count, name_list},
    },
    sys::{environment::Environment, time::timestamp},
};
use serde::Serialize;
use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

/// More names than this are only counted.
const NAMES_SHOWN: usize = 2;

#[derive(Serialize)]
pub struct Listed {
    pub number: u64,
    pub time: String,
    pub kind: &'static str,
    /// `None` for a version that does not parse.
    pub contexts: Option<usize>,
    /// The file has this content now.
    pub current: bool,
    pub file: String,
    /// Since the version before it that is still kept.
    pub changes: String,
}

fn present_content(file: &Path) -> Option<Vec<u8>> {
    file.is_file().then(|| read_bytes(file).ok()?)?
}

/// Newest first.
pub fn list(file: &Path, environment: &Environment) -> Vec<Listed> {
    let present = present_content(file);
    let mut listed = Vec::new();
    let mut older: Option<Config> = None;
    for version in History::of(file, environment).versions().iter().rev() {
        let Ok(modified) = version.path.metadata().and_then(|file| file.modified()) else {
            continue;
        };
        let document = version.document().filter(|_| version.is_good());
        let config = document.map(|document| document.config());
        listed.push(Listed {
            number: version.number,
            time: timestamp(modified),
            kind: version.kind.name(),
            contexts: config
                .as_ref()
                .map(|config| config.names(Section::Context).count()),
            current: present
                .as_ref()
                .is_some_and(|present| version.has_content(present)),
            file: file.to_string_lossy().into_owned(),
            changes: match (&older, &config) {
                (_, None) => "cannot be read".to_owned(),
                (None, Some(_)) => "the oldest that is kept".to_owned(),
                (Some(older), Some(config)) => describe_changes(older, config),
            },
        });
        older = config.or(older);
    }
    listed.reverse();
    listed
}

/// The description contains only names, because any value may be a secret.
pub fn describe_changes(old: &Config, new: &Config) -> String {
    let mut parts = Vec::new();
    let mut say = |verb: &str, kind: &str, names: Vec<&str>| match names.len() {
        0 => {}
        1 => parts.push(format!("{verb} {kind} {}", name_list(names))),
        2..=NAMES_SHOWN => parts.push(format!("{verb} {kind}s {}", name_list(names))),
        many => parts.push(format!("{verb} {}", count(many, kind))),
    };
    for section in [Section::Context, Section::Cluster, Section::User] {
        let kind = section.singular();
        let differs = |name: &&str| {
            let bodies = old.get(section, name).zip(new.get(section, name));
            bodies.is_some_and(|(old, new)| old.body() != new.body())
        };
        say("added", kind, only_in(section, new, old));
        say("removed", kind, only_in(section, old, new));
        let changed = new.names(section).filter(differs);
        say("changed", kind, changed.collect());
    }
    match new.current() {
        current if current == old.current() => {}
        Some(name) => parts.push(format!("switched to `{name}`")),
        None => parts.push("no context is current".to_owned()),
    }
    if parts.is_empty() {
        return "no entry changed".to_owned();
    }
    parts.join("; ")
}

/// The entries that `other` lacks, except for clusters and users that came or went with their context.
fn only_in<'a>(section: Section, one: &'a Config, other: &Config) -> Vec<&'a str> {
    let contexts = one.absent_from(other, Section::Context).into_iter();
    let implied: HashSet<_> = contexts
        .filter_map(|(_, context)| context.reference(section))
        .collect();
    let is_listed = |name: &&str| !other.has(section, name) && !implied.contains(name);
    one.names(section).filter(is_listed).collect()
}

/// Each file is restored on its own, so only one of `files` may have something to go back to.
pub fn only_file_with_a_past<'a>(
    files: &'a [PathBuf],
    for_missing: bool,
    environment: &Environment,
) -> Result<&'a Path> {
    // An edit that changed nothing leaves a version too. The write that created a file leaves no other.
    let has_past = |file: &&PathBuf| {
        let present = present_content(file).unwrap_or_default();
        let mut versions = History::of(file, environment).versions().into_iter();
        versions.any(|version| version.kind != VersionKind::Found || !version.has_content(&present))
    };
    match files.iter().filter(has_past).collect::<Vec<_>>()[..] {
        [] => Ok(&files[0]),
        [only] => Ok(only),
        ref several => {
            let error = Code::Usage.error(
                "several files of KUBECONFIG have a history, and each is restored on its own",
            );
            let missing = if for_missing { " --missing" } else { "" };
            Err(several.iter().fold(error, |error, file| {
                error.hint(restore_command(file) + missing)
            }))
        }
    }
}

/// The number and content of the version asked for, else of the newest good one that differs from the file.
pub fn choose(
    file: &Path,
    history: &History,
    number: Option<u64>,
    present: &[u8],
) -> Result<(u64, Vec<u8>)> {
    let versions = history.versions();
    let is_chosen = |version: &&Version| match number {
        Some(number) => version.number == number,
        None => version.is_good() && !version.has_content(present) && version.document().is_some(),
    };
    let mut chosen = versions.iter().filter(is_chosen);
    let chosen = chosen.find_map(|version| Some((version.number, version.read().ok()?)));
    chosen.ok_or_else(|| no_such_version(file, &versions, number))
}

/// The version asked for. Else the last one before another writer dropped most entries. Else the newest
/// that has something which is missing, whoever removed it.
pub fn choose_for_recovery(
    member: &Member,
    history: &History,
    number: Option<u64>,
) -> Result<(u64, Config)> {
    let versions = history.versions();
    let parsed = |version: &Version| Some((version.number, version.document()?.config()));
    if let Some(wanted) = number {
        let chosen = versions.iter().find(|version| version.number == wanted);
        return chosen
            .and_then(parsed)
            .ok_or_else(|| no_such_version(&member.path, &versions, number));
    }
    let newest = history.newest_good().map(|version| version.number);
    let mut with_some_loss = None;
    for version in versions.iter().filter(|version| version.is_good()) {
        let is_before_a_loss =
            version.kind == VersionKind::Pinned || Some(version.number) == newest;
        let matters = is_before_a_loss || with_some_loss.is_none();
        let Some((number, config)) = matters.then(|| parsed(version)).flatten() else {
            continue;
        };
        let config = match LostEntries::since(number, &config, &member.config) {
            None => None,
            Some(loss) if is_before_a_loss && loss.is_most() => return Ok((number, config)),
            Some(_) if is_before_a_loss => Some(config),
            Some(_) => before_our_removal(config, &member.config),
        };
        with_some_loss = with_some_loss.or(config.map(|config| (number, config)));
    }
    with_some_loss.ok_or_else(|| {
        Code::Kubeconfig
            .error(format!("{} is not missing any entry that its saved versions have", member.path.display()))
            .hint("to take entries from a version of your choice, give its number; `kubemoor config restore --list` shows them")
    })
}

/// `earlier` without the contexts that were only renamed, if `now` still lacks one of the others.
fn before_our_removal(earlier: Config, now: &Config) -> Option<Config> {
    let newcomers = absent_contexts(now, &earlier);
    let (mut kept, mut has_lost) = (earlier.clone(), false);
    for (references, names) in absent_contexts(&earlier, now) {
        if names.len() > newcomers.get(&references).map_or(0, Vec::len) {
            has_lost = true;
        } else {
            for name in names {
                kept.remove(Section::Context, name);
            }
        }
    }
    has_lost.then_some(kept)
}

/// The names of the contexts that `other` lacks, grouped by their cluster and user.
fn absent_contexts<'a>(
    one: &'a Config,
    other: &Config,
) -> HashMap<[Option<&'a str>; 2], Vec<&'a str>> {
    let mut groups: HashMap<_, Vec<_>> = HashMap::new();
    for (name, context) in one.absent_from(other, Section::Context) {
        let references = Section::REFERENCED.map(|section| context.reference(section));
        groups.entry(references).or_default().push(name);
    }
    groups
}

fn no_such_version(file: &Path, versions: &[Version], number: Option<u64>) -> Error {
    let which = number.map_or("no earlier version".to_owned(), |number| {
        format!("no version {number}")
    });
    Code::Kubeconfig
        .error(format!("there is {which} of {}", file.display()))
        .hint(format!(
            "versions are saved once kubemoor has written the file; available versions: {}",
            name_list(versions.iter().map(|version| version.number.to_string()))
        ))
}
