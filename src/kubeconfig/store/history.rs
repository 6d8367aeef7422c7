//! Earlier versions of a kubeconfig, kept privately because other tools can still wreck it.
//!
//! Format 1: `history/v1/DIGEST-OF-PATH/NUMBER-KIND`, each file the exact bytes of one version, and
//! `path` beside them, which names the kubeconfig. Versions are added only under its queue lock.

use crate::{
    kubeconfig::{document::Document, yaml::SIZE_LIMIT},
    report,
    sys::{
        digest::digest,
        environment::Environment,
        fs::{self, links, private},
        process::paste::flag,
    },
};
use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    time::Duration,
};

const PATH_FILE: &str = "path";
/// How long after its last write the history of a deleted file stays.
const ORPHAN_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Clone, Copy, PartialEq)]
pub enum VersionKind {
    /// As another writer left it.
    Found,
    /// As we wrote it.
    Written,
    /// As we wrote it when only the current context or a namespace changed.
    Switched,
    /// The last one before another writer broke the file or dropped entries.
    Pinned,
    /// The last one before `migrate`.
    PinnedForMigration,
    /// What `restore` replaced, which did not parse.
    Broken,
}

use VersionKind::{Broken, Found, Pinned, PinnedForMigration, Switched, Written};

/// How many versions stay of each group of kinds. No group can push out another's.
const KEPT: [(&[VersionKind], usize); 5] = [
    (&[Found, Written], 10),
    (&[Switched], 2),
    (&[Pinned], 5),
    (&[PinnedForMigration], 5),
    (&[Broken], 2),
];

impl VersionKind {
    const ALL: [Self; 6] = [Found, Written, Switched, Pinned, PinnedForMigration, Broken];

    /// The name that `config restore --list` shows.
    pub fn name(self) -> &'static str {
        match self {
            Found => "found",
            Written => "written",
            Switched => "switched",
            Pinned | PinnedForMigration => "pinned",
            Broken => "broken",
        }
    }

    fn file_suffix(self) -> &'static str {
        match self {
            PinnedForMigration => "pinned-migration",
            other => other.name(),
        }
    }
}

pub struct Version {
    pub number: u64,
    pub kind: VersionKind,
    pub path: PathBuf,
}

impl Version {
    pub fn is_good(&self) -> bool {
        self.kind != Broken
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        fs::read(&self.path, SIZE_LIMIT)
    }

    /// `None` for a version that is broken, or that a power cut damaged: history is not synced.
    pub fn document(&self) -> Option<Document> {
        let bytes = self.read().ok().filter(|bytes| !bytes.is_empty())?;
        Document::parse_whole(bytes).ok()
    }

    fn size(&self) -> u64 {
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }

    /// Reads in pieces, so that a large file is never in memory twice.
    pub fn has_content(&self, content: &[u8]) -> bool {
        let mut piece = vec![0; 64 << 10];
        self.size() == content.len() as u64
            && File::open(&self.path).is_ok_and(|mut file| {
                content.chunks(piece.len()).all(|expected| {
                    let piece = &mut piece[..expected.len()];
                    file.read_exact(piece).is_ok() && piece == expected
                })
            })
    }
}

pub struct History {
    target: PathBuf,
    directory: Option<PathBuf>,
}

impl History {
    pub fn of(file: &Path, environment: &Environment) -> Self {
        let target = links::resolve(file).unwrap_or_else(|_| file.to_owned());
        let name = digest([links::canonical_spelling(&target)
            .as_os_str()
            .as_encoded_bytes()]);
        // A scratch file is about to go, and nobody could ask for its history.
        let state = environment
            .state_directory()
            .filter(|_| !private::is_in_scratch_directory(&target));
        Self {
            directory: state.map(|state| state.join("history/v1").join(name)),
            target,
        }
    }

    pub fn is_kept(&self) -> bool {
        self.directory.is_some()
    }

    /// Newest first.
    pub fn versions(&self) -> Vec<Version> {
        let version = |path: PathBuf| {
            let (number, suffix) = path.file_name()?.to_str()?.split_once('-')?;
            let kind = VersionKind::ALL
                .into_iter()
                .find(|kind| kind.file_suffix() == suffix)?;
            let number = number.parse().ok()?;
            Some(Version { number, kind, path })
        };
        let paths = self.directory.iter().flat_map(|path| private::list(path));
        let mut versions: Vec<_> = paths.filter_map(version).collect();
        versions.sort_by_key(|version| std::cmp::Reverse(version.number));
        versions
    }

    pub fn newest_good(&self) -> Option<Version> {
        self.versions().into_iter().find(Version::is_good)
    }

    pub fn purge(&self) -> io::Result<()> {
        match &self.directory {
            Some(directory) => fs::optional(std::fs::remove_dir_all(directory)).map(drop),
            None => Ok(()),
        }
    }

    /// Takes the newest good version out of the group that a burst of writes pushes it out of.
    pub(super) fn pin_newest(&self, kind: VersionKind) {
        if let Some(version) = self.newest_good() {
            let pinned = version.path.with_file_name(file_name(version.number, kind));
            let _ = std::fs::rename(&version.path, pinned);
        }
    }

    /// Trouble here never fails the write that the user asked for.
    pub(super) fn record(&self, bytes: &[u8], kind: VersionKind) {
        let Some(directory) = &self.directory else {
            return report::trace("no history is kept: no HOME, or a scratch file");
        };
        let mut versions = self.versions();
        let newest = versions.first().map_or(0, |newest| newest.number);
        let number = newest.saturating_add(1);
        let staging = directory.join("new");
        let path = directory.join(file_name(number, kind));
        let _ = std::fs::remove_file(&staging);
        let saved = private::create_directories(directory)
            .and_then(|()| private::create_copy(&staging, bytes, &self.target))
            .and_then(|_| std::fs::rename(&staging, &path));
        if let Err(cause) = saved {
            let _ = std::fs::remove_file(&staging);
            return report::warn(format!(
                "no history was kept in {}: {cause}",
                directory.display()
            ));
        }
        if versions.is_empty() {
            if let Some(target) = self.target.to_str() {
                let _ = private::create(&directory.join(PATH_FILE), target.as_bytes());
            }
            directory.parent().into_iter().for_each(prune_orphans);
        }
        // A write follows, and prunes. To prune now could take the version that `restore` was asked for.
        let spare = usize::from(kind == Found);
        versions.insert(0, Version { number, kind, path });
        prune(&versions, spare);
    }
}

fn prune(versions: &[Version], spare: usize) {
    // After several losses in a row, the largest pinned version has the most entries, so it is kept.
    let pins = versions.iter().filter(|version| version.kind == Pinned);
    let fullest = pins
        .rev()
        .max_by_key(|version| version.size())
        .map(|version| version.number);
    for (kinds, kept) in KEPT {
        let is_in_group = |version: &&Version| kinds.contains(&version.kind);
        let surplus = versions.iter().filter(is_in_group).skip(kept + spare);
        for version in surplus.filter(|version| Some(version.number) != fullest) {
            let _ = std::fs::remove_file(&version.path);
        }
    }
}

/// A CI machine makes a new kubeconfig for each job, and every history holds secrets.
fn prune_orphans(histories: &Path) {
    let is_old = |directory: &PathBuf| private::is_older_than(directory, ORPHAN_AGE);
    for directory in private::list(histories).into_iter().filter(is_old) {
        let target = std::fs::read_to_string(directory.join(PATH_FILE)).unwrap_or_default();
        if !target.is_empty() && matches!(Path::new(&target).try_exists(), Ok(false)) {
            let _ = std::fs::remove_dir_all(directory);
        }
    }
}

pub fn restore_command(file: &Path) -> String {
    format!(
        "kubemoor config restore {}",
        flag("--kubeconfig", &file.to_string_lossy())
    )
}

fn file_name(number: u64, kind: VersionKind) -> String {
    format!("{number}-{}", kind.file_suffix())
}
