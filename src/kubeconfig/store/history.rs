//! Earlier versions of a kubeconfig, kept privately because other tools can still wreck it.
//!
//! Format 1: `history/v1/DIGEST-OF-PATH/NUMBER-KIND`, each file the exact bytes of one version, and
//! `path` beside them, which names the kubeconfig. Versions are added only under its guard.

use crate::kubeconfig::{
    config::Section,
    document::Document,
    yaml::{SIZE_LIMIT, SyntaxError},
};
use crate::{
    environment::Environment,
    fs::{self, private},
    report,
    text::{digest, shell_word},
};
use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

const PATH_FILE: &str = "path";
/// How long after its last write the history of a deleted file stays.
const ORPHAN_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// As another writer left it.
    Found,
    /// As we wrote it.
    Written,
    /// The last one before another writer broke the file or dropped entries.
    Pinned,
    /// What `restore` replaced, which did not parse.
    Broken,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Found, Self::Written, Self::Pinned, Self::Broken];

    pub fn name(self) -> &'static str {
        ["found", "written", "pinned", "broken"][self as usize]
    }
}

/// How many versions stay, of each group of kinds.
const KEPT: [(&[Kind], usize); 3] = [
    (&[Kind::Found, Kind::Written], 10),
    (&[Kind::Pinned], 5),
    (&[Kind::Broken], 2),
];

pub struct Version {
    pub number: u64,
    pub kind: Kind,
    pub path: PathBuf,
}

impl Version {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        fs::read(&self.path, SIZE_LIMIT)
    }

    fn size(&self) -> u64 {
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }
}

pub struct History {
    target: PathBuf,
    directory: Option<PathBuf>,
}

/// What the file has lost since we last saw it.
#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    SomeEntries,
    AllEntries,
    /// It is the start of the last version, and stops inside a line.
    ItsEnd,
}

enum Previous {
    Unknown,
    Same,
    Other {
        version: Version,
        names: HashSet<(Section, String)>,
        cut_off: bool,
    },
}

impl History {
    pub fn of(target: &Path, environment: &Environment) -> Self {
        let name = digest([target.as_os_str().as_encoded_bytes()]);
        // The copy that `run` lends its command is about to go, and nobody could ask for its history.
        let state = environment
            .state_directory()
            .filter(|_| !private::is_in_scratch_directory(target));
        Self {
            target: target.to_owned(),
            directory: state.map(|state| state.join("history/v1").join(name)),
        }
    }

    /// Newest first.
    pub fn versions(&self) -> Vec<Version> {
        let version = |path: PathBuf| {
            let (number, kind) = path.file_name()?.to_str()?.split_once('-')?;
            let kind = Kind::ALL.into_iter().find(|known| known.name() == kind)?;
            Some(Version {
                number: number.parse().ok()?,
                kind,
                path,
            })
        };
        let mut versions: Vec<_> = self
            .directory
            .iter()
            .flat_map(|path| private::list(path))
            .filter_map(version)
            .collect();
        versions.sort_by_key(|version| std::cmp::Reverse(version.number));
        versions
    }

    pub fn purge(&self) -> io::Result<()> {
        self.directory
            .iter()
            .try_for_each(|directory| fs::optional(std::fs::remove_dir_all(directory)).map(drop))
    }

    fn newest_good(&self) -> Option<(Version, Vec<u8>)> {
        let newest = self
            .versions()
            .into_iter()
            .find(|version| version.kind != Kind::Broken)?;
        newest.read().ok().map(|content| (newest, content))
    }

    /// The version of which the file has lost its end, if it has.
    pub fn cut_from(&self, now: &[u8]) -> Option<u64> {
        self.newest_good()
            .filter(|(_, content)| is_cut_off(content, now))
            .map(|(version, _)| version.number)
    }

    /// The newest good version, beside the file's present bytes.
    fn previous(&self, now: &[u8]) -> Previous {
        match self.newest_good() {
            Some((_, content)) if content == now => Previous::Same,
            Some((version, content)) => {
                let names = Document::parse(&content)
                    .map(|earlier| entry_names(&earlier))
                    .unwrap_or_default();
                Previous::Other {
                    version,
                    names,
                    cut_off: is_cut_off(&content, now),
                }
            }
            None => Previous::Unknown,
        }
    }

    /// Parses the file as it was found, and notes it. If it has lost something, pins the version
    /// before, so that no burst of writes can push that out, and gives its number.
    pub fn observe(&self, bytes: &[u8]) -> (Result<Document, SyntaxError>, Option<(Loss, u64)>) {
        // Side by side, as each may be a whole parse.
        let (document, previous) = std::thread::scope(|scope| {
            let aside = std::thread::Builder::new().spawn_scoped(scope, || self.previous(bytes));
            let document = Document::parse_whole(bytes);
            (
                document,
                aside
                    .ok()
                    .and_then(|thread| thread.join().ok())
                    .unwrap_or_else(|| self.previous(bytes)),
            )
        });
        if matches!(previous, Previous::Same) {
            return (document, None);
        }
        let present = document.as_ref().map(entry_names).unwrap_or_default();
        let mut loss = None;
        if let Previous::Other {
            version,
            names,
            cut_off,
        } = previous
            && (cut_off || !names.is_subset(&present))
        {
            let _ = std::fs::rename(
                &version.path,
                version
                    .path
                    .with_file_name(file_name(version.number, Kind::Pinned)),
            );
            let lost = if present.is_empty() {
                Loss::AllEntries
            } else {
                Loss::SomeEntries
            };
            loss = Some((if cut_off { Loss::ItsEnd } else { lost }, version.number));
        }
        if !present.is_empty() && !matches!(loss, Some((Loss::ItsEnd, _))) {
            self.record(bytes, Kind::Found);
        }
        (document, loss)
    }

    /// Trouble here never fails the write that the user asked for.
    pub fn record(&self, bytes: &[u8], kind: Kind) {
        let Some(directory) = &self.directory else {
            return report::trace("no history is kept: no HOME, or a scratch file");
        };
        let mut versions = self.versions();
        let number = versions
            .first()
            .map_or(1, |newest| newest.number.saturating_add(1));
        let (staging, path) = (
            directory.join("new"),
            directory.join(file_name(number, kind)),
        );
        let _ = std::fs::remove_file(&staging);
        let saved = private::create_directories(directory)
            .and_then(|()| private::create(&staging, bytes))
            .and_then(|_| std::fs::rename(&staging, &path));
        if let Err(cause) = saved {
            let _ = std::fs::remove_file(&staging);
            return report::warn(format!(
                "no history was kept in {}: {cause}",
                directory.display()
            ));
        }
        if versions.is_empty() {
            let _ = self
                .target
                .to_str()
                .map(|target| private::create(&directory.join(PATH_FILE), target.as_bytes()));
            directory.parent().into_iter().for_each(prune_orphans);
        }
        versions.insert(0, Version { number, kind, path });
        // Of many pins in a row, the fullest is the one that matters.
        let pins = versions
            .iter()
            .filter(|version| version.kind == Kind::Pinned);
        let fullest = pins
            .rev()
            .max_by_key(|version| version.size())
            .map(|version| version.number);
        for (kinds, kept) in KEPT {
            let group = versions
                .iter()
                .filter(|version| kinds.contains(&version.kind));
            // One more until the write is done, or `restore` could lose the version that it was asked for.
            for version in group
                .skip(kept + usize::from(kind == Kind::Found))
                .filter(|version| Some(version.number) != fullest)
            {
                let _ = std::fs::remove_file(&version.path);
            }
        }
    }
}

/// A CI machine makes a new kubeconfig for each job, and every history holds secrets.
fn prune_orphans(histories: &Path) {
    let is_old = |directory: &PathBuf| {
        directory
            .metadata()
            .is_ok_and(|metadata| private::age(&metadata) > ORPHAN_AGE)
    };
    for directory in private::list(histories).into_iter().filter(is_old) {
        let target = std::fs::read_to_string(directory.join(PATH_FILE))
            .ok()
            .filter(|target| !target.is_empty());
        if target.is_some_and(|target| matches!(Path::new(&target).try_exists(), Ok(false))) {
            let _ = std::fs::remove_dir_all(directory);
        }
    }
}

pub fn restore_command(file: &Path) -> String {
    format!(
        "kubemoor config restore --kubeconfig {}",
        shell_word(&file.to_string_lossy())
    )
}

fn file_name(number: u64, kind: Kind) -> String {
    format!("{number}-{}", kind.name())
}

fn entry_names(document: &Document) -> HashSet<(Section, String)> {
    let tree = &document.tree;
    let names = Section::ALL.into_iter().flat_map(|section| {
        let list = tree
            .root()
            .and_then(|root| tree.get(root, section.plural()));
        let entries = list.into_iter().flat_map(|list| tree.items(list));
        entries.filter_map(move |entry| {
            Some((section, tree.key(tree.get(*entry, "name")?).to_owned()))
        })
    });
    names.collect()
}

/// A last line that was only shortened may be somebody's edit; with whole lines gone too, it is not.
fn is_cut_off(before: &[u8], now: &[u8]) -> bool {
    let in_a_line = |byte: Option<&u8>| byte.is_some_and(|byte| !matches!(byte, b'\n' | b'\r' | 0));
    before.strip_prefix(now).is_some_and(|rest| {
        in_a_line(now.last()) && in_a_line(rest.first()) && rest.trim_ascii_end().contains(&b'\n')
    })
}
