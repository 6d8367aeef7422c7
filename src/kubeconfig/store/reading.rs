//! Parses a kubeconfig, and finds what it has lost since the last version in its history.

use super::history::{History, VersionKind, restore_command};
use crate::{
    kubeconfig::{
        document::Document,
        files::Files,
        locate::{locate, warn_of_tilde},
        model::{Config, Section},
        problems::Severity,
        yaml::SyntaxError,
    },
    report::{Error, Result},
    sys::{environment::Environment, process::paste::flag},
};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub struct LostEntries {
    /// The number of the version that had the entries.
    pub version: u64,
    pub missing: usize,
    pub total: usize,
}

impl LostEntries {
    pub fn since(version: u64, earlier: &Config, now: &Config) -> Option<Self> {
        let missing_in = |section| earlier.absent_from(now, section).len();
        let missing = Section::ALL.into_iter().map(missing_in).sum();
        let total = earlier.len();
        (missing > 0).then_some(Self {
            version,
            missing,
            total,
        })
    }

    /// Whether so much is missing that it is unlikely to be a deliberate edit.
    pub fn is_most(self) -> bool {
        self.missing * 2 > self.total
    }

    pub fn describe(self, file: &Path) -> String {
        let (file, Self { missing, total, .. }) = (file.display(), self);
        if missing == total {
            format!("{file} was emptied, replaced or deleted since kubemoor last wrote it")
        } else {
            format!("{file} has lost {missing} of its {total} entries since kubemoor last wrote it")
        }
    }

    pub fn cure(self, file: &Path) -> String {
        let file = flag("--kubeconfig", &file.to_string_lossy());
        format!("kubemoor config restore --missing {file} {}", self.version)
    }
}

/// A file's content, parsed and compared with its history.
pub struct Inspection {
    pub file: PathBuf,
    pub history: History,
    /// An empty document for a file that does not exist.
    pub document: Document,
    pub config: Config,
    pub loss: Option<LostEntries>,
    /// The newest version has these very bytes.
    is_recorded: bool,
}

impl Inspection {
    /// Fails for a file that does not parse or is cut off, with a hint on how to restore it.
    pub fn of(file: &Path, bytes: Vec<u8>, environment: &Environment) -> Result<Self> {
        let history = History::of(file, environment);
        let newest = history.newest_good();
        let is_recorded = newest
            .as_ref()
            .is_some_and(|version| version.has_content(&bytes));
        let earlier = newest
            .filter(|_| !is_recorded)
            .and_then(|version| Some((version.number, version.read().ok()?)));
        let way_back = earlier.as_ref().map(|(number, _)| {
            let restore = restore_command(file);
            format!("fix the file, or bring back the last good version with `{restore} {number}`")
        });
        let refusal = |error: SyntaxError| way_back.iter().fold(error.in_file(file), Error::hint);
        let is_cut_off = matches!(&earlier, Some((_, earlier)) if is_cut_off(earlier, &bytes));

        // The two versions are parsed in parallel, as both may be large.
        let (document, earlier) = std::thread::scope(|scope| {
            let aside = earlier.and_then(|(number, bytes)| {
                let parse = move || Some((number, Document::parse(bytes).ok()?.config()));
                std::thread::Builder::new().spawn_scoped(scope, parse).ok()
            });
            let document = Document::parse_whole(bytes);
            (document, aside.and_then(|thread| thread.join().ok()?))
        });
        let document = document.map_err(refusal)?;
        if is_cut_off {
            return Err(refusal(document.cut_off()));
        }
        let config = document.config();
        Ok(Self {
            file: file.to_owned(),
            loss: earlier
                .and_then(|(number, earlier)| LostEntries::since(number, &earlier, &config)),
            history,
            document,
            config,
            is_recorded,
        })
    }

    /// Puts the file as it was found into its history. If it has lost entries, pins the version before.
    pub(super) fn remember(&mut self) {
        if std::mem::replace(&mut self.is_recorded, true) {
            return;
        }
        if self.loss.is_some() {
            self.history.pin_newest(VersionKind::Pinned);
        }
        if !self.config.is_empty() {
            self.history
                .record(&self.document.bytes(), VersionKind::Found);
        }
    }
}

/// Whether `now` is the start of `before`, and stops inside a line. A last line that was only
/// shortened may be somebody's edit; with whole lines gone too, it is not.
fn is_cut_off(before: &[u8], now: &[u8]) -> bool {
    let is_in_a_line =
        |byte: Option<&u8>| byte.is_some_and(|byte| !matches!(byte, b'\n' | b'\r' | 0));
    before.strip_prefix(now).is_some_and(|rest| {
        is_in_a_line(now.last())
            && is_in_a_line(rest.first())
            && rest.trim_ascii_end().contains(&b'\n')
    })
}

/// Reads the kubeconfig for a command that does not edit it. Fails for a file that is cut off or that
/// kubectl rejects, because its apparent content would mislead.
pub fn load_sound(flag: Option<&Path>, environment: &Environment) -> Result<Files> {
    warn_of_tilde(flag, environment);
    Files::load_with(&locate(flag, environment)?, |path, bytes| {
        let inspection = Inspection::of(path, bytes, environment)?;
        let mut problems = inspection.document.problems().iter();
        match problems.find(|problem| problem.severity != Severity::Useless) {
            Some(problem) => Err(problem.located(inspection.document.tree()).in_file(path)),
            None => Ok(inspection.config),
        }
    })
}
