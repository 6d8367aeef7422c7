//! The one way that a user's kubeconfig is changed: lock, read, plan, replace, remember.

use super::{
    history::{History, VersionKind},
    in_place,
    locks::Locks,
    loss::Inspection,
    members,
    replace::{self, Commit, Method, Reading},
    turn::{Turn, target},
};
use crate::{
    environment::Environment,
    error::{Code, Error, Result},
    kubeconfig::{
        diff,
        document::Document,
        edit::{Plan, Scope, Weight},
        files::{self, Files, Member},
    },
    report,
};
pub use members::Members;
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

const DEFAULT_LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const PROBLEMS_SHOWN: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Write,
    /// Takes no lock and writes nothing; gives a diff with secrets masked.
    Diff,
    /// Likewise, but gives each whole new file, as the AWS CLI's `--dry-run` does.
    WholeFile,
}

pub struct Transaction<'a> {
    pub environment: &'a Environment,
    pub members: Members,
    pub mode: Mode,
    /// Off for the command that the warning would name.
    pub warns_of_loss: bool,
    lock_timeout: Duration,
}

/// A member that an edit concerned.
pub struct Touched {
    pub index: usize,
    pub changed: bool,
}

pub struct Outcome<T> {
    pub result: T,
    pub files: Vec<Touched>,
    /// What a dry run has to show.
    pub preview: Vec<u8>,
}

impl<T> Outcome<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Outcome<U> {
        Outcome {
            result: convert(self.result),
            files: self.files,
            preview: self.preview,
        }
    }

    pub fn changed(&self) -> bool {
        self.files.iter().any(|file| file.changed)
    }
}

/// A member as one round of a transaction found it.
struct Snapshot {
    /// `None` for a member that was passed over.
    inspection: Option<Inspection>,
    exists: bool,
    /// Set if the member was read under both its locks.
    reading: Option<Reading>,
}

/// The next content of a member that an edit concerns.
struct Rewrite {
    index: usize,
    /// `None` if it stays as it is.
    new: Option<Vec<u8>>,
}

impl<'a> Transaction<'a> {
    pub fn new(
        environment: &'a Environment,
        members: Members,
        mode: Mode,
        lock_timeout: Option<Duration>,
    ) -> Self {
        Self {
            environment,
            members,
            mode,
            warns_of_loss: true,
            lock_timeout: lock_timeout.unwrap_or(DEFAULT_LOCK_TIMEOUT),
        }
    }

    /// Writes the plan that `propose` makes of the files. It is asked again if they change meanwhile,
    /// and once the files that it changes are locked. Every refusal comes before the first write.
    pub fn apply<T>(
        &self,
        mut propose: impl FnMut(&Scope) -> Result<(Plan, T)>,
    ) -> Result<Outcome<(Plan, T)>> {
        let mut turn = self.begin()?;
        loop {
            let mut warnings = Vec::new();
            let round = self.round(&mut turn, &mut propose, &mut warnings);
            if let Some(finished) = round.transpose() {
                warnings.iter().for_each(report::warn);
                return finished;
            }
        }
    }

    fn begin(&self) -> Result<Turn<'_>> {
        let mut turn = Turn::new(&self.members.paths, self.lock_timeout);
        match &self.members.paths[..] {
            _ if self.mode != Mode::Write => {}
            // The usual case needs one round. An edit that fails leaves no lock beside a missing file.
            [only] if only.is_file() && members::can_write(only) => turn.lock([0])?,
            [_] => {}
            _ => turn.join_queues()?,
        }
        Ok(turn)
    }

    /// `None` if another round is needed.
    fn round<T>(
        &self,
        turn: &mut Turn,
        propose: &mut impl FnMut(&Scope) -> Result<(Plan, T)>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Outcome<(Plan, T)>>> {
        let mut snapshots = Vec::new();
        for index in 0..self.members.paths.len() {
            snapshots.push(self.read(index, turn, warnings)?);
        }
        let result = propose(&self.scope(&snapshots))?;
        let rewrites = self.rewrites(&result.0, &snapshots, warnings)?;
        let preview = self.preview(&rewrites, &snapshots);
        if self.mode == Mode::Write {
            let changed = rewrites.iter().filter(|rewrite| rewrite.new.is_some());
            let unlocked: Vec<_> = changed
                .map(|rewrite| rewrite.index)
                .filter(|index| turn.locks(*index).is_none())
                .collect();
            if !unlocked.is_empty() {
                drop(snapshots);
                return turn.lock(unlocked).map(|()| None);
            }
            if !write_all(&rewrites, &mut snapshots, turn, result.0.weight)? {
                return Ok(None);
            }
            turn.note_progress();
        }
        let touched = |rewrite: &Rewrite| Touched {
            index: rewrite.index,
            changed: rewrite.new.is_some(),
        };
        let files = rewrites.iter().map(touched).collect();
        Ok(Some(Outcome {
            result,
            files,
            preview,
        }))
    }

    fn read(&self, index: usize, turn: &Turn, warnings: &mut Vec<String>) -> Result<Snapshot> {
        let path = &self.members.paths[index];
        let is_editable = self.members.editable().contains(path);
        let passed_over = Snapshot {
            inspection: None,
            exists: true,
            reading: None,
        };
        // To open a FIFO could wait for ever, and reading it would use it up. /dev/null is just empty.
        let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
        if is_special && path != Path::new("/dev/null") {
            if self.members.editable() == [path.clone()] {
                replace::check_writable(path)?;
            }
            let file = path.display();
            warnings.push(format!(
                "passing over a member of KUBECONFIG: {file} is not a regular file"
            ));
            return Ok(passed_over);
        }
        let snapshot = self.read_bytes(index, turn).and_then(|(bytes, reading)| {
            Ok(Snapshot {
                exists: bytes.is_some(),
                inspection: Some(Inspection::of(
                    path,
                    bytes.unwrap_or_default(),
                    self.environment,
                )?),
                reading,
            })
        });
        match snapshot {
            Err(error) if error.code == Code::Kubeconfig && !is_editable => {
                warnings.push(format!(
                    "passing over a member of KUBECONFIG: {}",
                    error.message
                ));
                Ok(passed_over)
            }
            Ok(Snapshot {
                inspection:
                    Some(Inspection {
                        loss: Some(loss), ..
                    }),
                ..
            }) if is_editable && self.warns_of_loss && loss.is_most() => {
                warnings.push(format!(
                    "{}; to bring back what is lost: `{}`",
                    loss.describe(path),
                    loss.cure(path)
                ));
                snapshot
            }
            _ => snapshot,
        }
    }

    /// A member's content once no other program is writing it. `None` if there is no such file.
    fn read_bytes(&self, index: usize, turn: &Turn) -> Result<(Option<Vec<u8>>, Option<Reading>)> {
        let path = &self.members.paths[index];
        if let Some(locks) = turn.locks(index) {
            let (bytes, reading) = replace::read(locks, Method::Rename)?;
            return Ok((bytes, Some(reading)));
        }
        let target = target(path)?;
        let bytes = match self.mode {
            Mode::Write => {
                let queue = turn.queue(&target).map(AsRef::as_ref);
                replace::read_finished(path, queue, self.lock_timeout)?
            }
            Mode::Diff | Mode::WholeFile => files::read_bytes(path)?,
        };
        // After a kill, this is what the next write to the file will find.
        Ok((
            bytes.map(|bytes| in_place::interrupted(&target, &bytes).unwrap_or(bytes)),
            None,
        ))
    }

    fn scope(&self, snapshots: &[Snapshot]) -> Scope {
        let (mut files, mut access) = (Files::default(), Vec::new());
        for (path, snapshot) in self.members.paths.iter().zip(snapshots) {
            let config = snapshot
                .inspection
                .as_ref()
                .map(|inspection| inspection.config.clone());
            access.push(members::access(path, config.is_some()));
            files.members.push(Member::new(
                path,
                snapshot.exists.then(|| config.unwrap_or_default()),
            ));
        }
        Scope::new(files, access, self.members.named, self.members.default())
    }

    fn rewrites(
        &self,
        plan: &Plan,
        snapshots: &[Snapshot],
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Rewrite>> {
        let mut rewrites = Vec::new();
        for (&index, changes) in plan.changes() {
            let path = &self.members.paths[index];
            let Some(Inspection { document, .. }) = &snapshots[index].inspection else {
                replace::check_writable(path)?;
                return Err(Code::Write.error(format!(
                    "cannot write {}, which cannot be read",
                    path.display()
                )));
            };
            let new = document
                .edited(changes)
                .map_err(|error| error.in_file(path))?;
            if new.is_some() {
                replace::check_writable(&target(path)?)?;
            }
            if !document.problems().is_empty() {
                // Parsed again, so that the lines are those that the user will find.
                let edited = new.clone().and_then(|new| Document::parse(new).ok());
                warnings.extend(problem_warnings(path, edited.as_ref().unwrap_or(document)));
            }
            rewrites.push(Rewrite { index, new });
        }
        Ok(rewrites)
    }

    fn preview(&self, rewrites: &[Rewrite], snapshots: &[Snapshot]) -> Vec<u8> {
        let mut parts = Vec::new();
        for Rewrite { index, new } in rewrites {
            let Some(Inspection { file, document, .. }) = &snapshots[*index].inspection else {
                continue;
            };
            match (self.mode, new) {
                (Mode::Diff, Some(new)) => {
                    parts.push(diff::masked(file, &document.bytes(), new).into_bytes())
                }
                (Mode::WholeFile, Some(new)) => parts.push(new.clone()),
                (Mode::WholeFile, None) => parts.push(document.bytes().into_owned()),
                (Mode::Diff, None) | (Mode::Write, _) => {}
            }
        }
        let separator: &[u8] = if self.mode == Mode::WholeFile {
            b"---\n"
        } else {
            b""
        };
        parts.join(separator)
    }

    /// Replaces the only member whole, whatever state it is in. `choose` sees its present content.
    pub fn replace<T>(
        &self,
        mut choose: impl FnMut(&[u8]) -> Result<(T, Vec<u8>)>,
    ) -> Result<Outcome<T>> {
        let path = &self.members.paths[0];
        if !path.is_file() {
            replace::check_writable(&target(path)?)?;
        }
        let mut turn = self.begin()?;
        loop {
            let (old, reading) = self.read_bytes(0, &turn)?;
            let old = old.unwrap_or_default();
            let (result, new) = choose(&old)?;
            let changed = new != old;
            let mut preview = Vec::new();
            match (turn.locks(0), reading) {
                _ if !changed => {}
                _ if self.mode != Mode::Write => {
                    replace::check_writable(&target(path)?)?;
                    preview = diff::masked(path, &old, &new).into_bytes();
                }
                (Some(locks), Some(reading)) => {
                    let history = History::of(path, self.environment);
                    match Inspection::of(path, old.clone(), self.environment) {
                        Ok(mut inspection) => inspection.remember(),
                        Err(_) => {
                            history.pin_newest(VersionKind::Pinned);
                            history.record(&old, VersionKind::Broken);
                        }
                    }
                    if !write(locks, reading, &old, &new)? {
                        continue;
                    }
                    history.record(&new, VersionKind::Written);
                    turn.note_progress();
                }
                _ => {
                    turn.lock([0])?;
                    continue;
                }
            }
            let files = vec![Touched { index: 0, changed }];
            return Ok(Outcome {
                result,
                files,
                preview,
            });
        }
    }
}

/// False if the first file had changed since it was read, and so nothing was written.
fn write_all(
    rewrites: &[Rewrite],
    snapshots: &mut [Snapshot],
    turn: &Turn,
    weight: Weight,
) -> Result<bool> {
    let mut written: Vec<PathBuf> = Vec::new();
    for Rewrite { index, new } in rewrites {
        let Snapshot {
            inspection,
            reading,
            ..
        } = &mut snapshots[*index];
        let (Some(inspection), Some(reading), Some(locks)) =
            (inspection, reading.take(), turn.locks(*index))
        else {
            continue;
        };
        inspection.remember();
        let Some(new) = new else { continue };
        let mention_written = |error: Error| {
            written.iter().fold(error, |error, file| {
                error.hint(format!(
                    "{} was changed before this failure",
                    file.display()
                ))
            })
        };
        if !write(locks, reading, &inspection.document.bytes(), new).map_err(mention_written)? {
            return match written.is_empty() {
                true => Ok(false),
                false => Err(mention_written(replace::still_written(&inspection.file))),
            };
        }
        if weight == Weight::Migration {
            inspection
                .history
                .pin_newest(VersionKind::PinnedForMigration);
        }
        let kind = if weight == Weight::Switch {
            VersionKind::Switched
        } else {
            VersionKind::Written
        };
        inspection.history.record(new, kind);
        written.push(inspection.file.clone());
    }
    Ok(true)
}

/// False if another program has given the file other content than `old`.
fn write(locks: &Locks, mut reading: Reading, old: &[u8], new: &[u8]) -> Result<bool> {
    let target = &locks.queue.target;
    loop {
        let used = reading.method;
        let Commit::Retry(method) = replace::commit(locks, reading, old, new)? else {
            return Ok(true);
        };
        if method == used {
            report::trace("another program wrote the file meanwhile; reading it again");
            locks.pause(target, || replace::still_written(target))?;
        }
        let (bytes, again) = replace::read(locks, method)?;
        if bytes.unwrap_or_default() != old {
            return Ok(false);
        }
        reading = again;
    }
}

fn problem_warnings(path: &Path, document: &Document) -> Vec<String> {
    let problems = document.problems();
    let shown = problems.iter().take(PROBLEMS_SHOWN);
    let mut warnings: Vec<_> = shown
        .map(|problem| problem.located(document.tree()).in_file(path).message)
        .collect();
    if let Some(more @ 1..) = problems.len().checked_sub(PROBLEMS_SHOWN) {
        warnings.push(format!("and {more} more; see `kubemoor doctor`"));
    }
    warnings
}
