//! The one way that a user's kubeconfig is changed: lock, read, plan, replace, remember.

use super::{
    commit::{Rewrites, write_all, write_whole},
    members,
    reading::Inspection,
    replace,
    snapshot::Snapshot,
    turn::{Turn, target},
};
use crate::{
    kubeconfig::{
        diff,
        document::Document,
        edit::{EditPlan, Scope},
        files::{Files, Member},
        model::Config,
    },
    report::{self, Code, Result},
    sys::{environment::Environment, fs::private},
};
pub use members::Members;
use std::{path::Path, time::Duration};

const DEFAULT_LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const PROBLEMS_SHOWN: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum WriteMode {
    Write,
    /// Takes no lock and writes nothing; gives a diff with secrets masked.
    Diff,
    /// Likewise, but gives each whole new file, masked too, as the AWS CLI's `--dry-run` does.
    WholeFile,
}

pub struct Transaction<'a> {
    pub environment: &'a Environment,
    pub members: Members,
    pub mode: WriteMode,
    /// False for `config restore`, which is the command that the warning suggests.
    pub warns_of_loss: bool,
    pub(super) lock_timeout: Duration,
}

/// An edit that has been written or shown, and what the command's review of it returned.
pub struct Applied<T> {
    pub plan: EditPlan,
    pub review: T,
}

pub struct Outcome<T> {
    pub result: T,
    /// The positions of the members that changed.
    pub changed_members: Vec<usize>,
    /// The positions of all members that the edit concerned, whether they changed or not.
    pub concerned_members: Vec<usize>,
    /// What a dry run has to show.
    pub preview: String,
}

impl<T> Outcome<T> {
    pub fn changed(&self) -> bool {
        !self.changed_members.is_empty()
    }
}

impl<'a> Transaction<'a> {
    pub fn new(
        environment: &'a Environment,
        members: Members,
        mode: WriteMode,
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
        mut propose: impl FnMut(&Scope) -> Result<Applied<T>>,
    ) -> Result<Outcome<Applied<T>>> {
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
        // An edit that fails must leave no lock beside a user's file that is missing.
        let may_be_locked = |path: &Path| path.is_file() || private::is_in_scratch_directory(path);
        match &self.members.paths[..] {
            _ if self.mode != WriteMode::Write => {}
            // The usual case needs one round.
            [only] if may_be_locked(only) && members::can_write(only) => turn.lock([0])?,
            [_] => {}
            _ => turn.join_queues()?,
        }
        Ok(turn)
    }

    /// `None` if another round is needed.
    fn round<T>(
        &self,
        turn: &mut Turn,
        propose: &mut impl FnMut(&Scope) -> Result<Applied<T>>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Outcome<Applied<T>>>> {
        let mut snapshots = Vec::new();
        for index in 0..self.members.paths.len() {
            snapshots.push(self.snapshot(index, turn, warnings)?);
        }
        let result = propose(&self.scope(&snapshots))?;
        let rewrites = self.rewrites(&result.plan, &snapshots, warnings)?;
        let preview = self.preview(&rewrites, &snapshots);
        let mut changed_members: Vec<_> = rewrites.keys().copied().collect();
        changed_members.retain(|index| rewrites[index].is_some());
        if self.mode == WriteMode::Write {
            let mut unlocked = changed_members.clone();
            unlocked.retain(|index| turn.locks(*index).is_none());
            if !unlocked.is_empty() {
                drop(snapshots);
                return turn.lock(unlocked).map(|()| None);
            }
            if !write_all(&rewrites, &mut snapshots, turn, result.plan.significance)? {
                return Ok(None);
            }
            turn.note_progress();
        }
        Ok(Some(Outcome {
            result,
            changed_members,
            concerned_members: rewrites.into_keys().collect(),
            preview,
        }))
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
            let mut preview = String::new();
            match (turn.locks(0), reading) {
                _ if !changed => {}
                _ if self.mode != WriteMode::Write => {
                    replace::check_writable(&target(path)?)?;
                    preview = diff::masked(path, &old, &new);
                }
                (Some(locks), Some(reading)) => {
                    if !write_whole(path, locks, reading, &old, &new, self.environment)? {
                        continue;
                    }
                    turn.note_progress();
                }
                _ => {
                    turn.lock([0])?;
                    continue;
                }
            }
            return Ok(Outcome {
                result,
                changed_members: Vec::from_iter(changed.then_some(0)),
                concerned_members: vec![0],
                preview,
            });
        }
    }

    fn scope(&self, snapshots: &[Option<Snapshot>]) -> Scope {
        let (mut files, mut access) = (Files::default(), Vec::new());
        for (path, snapshot) in self.members.paths.iter().zip(snapshots) {
            let config = match snapshot {
                Some(read) => read.exists.then(|| read.inspection.config.clone()),
                None => Some(Config::default()),
            };
            access.push(members::access(path, snapshot.is_some()));
            files.members.push(Member::new(path, config));
        }
        Scope::new(files, access, self.members.named, self.members.default())
    }

    fn rewrites(
        &self,
        plan: &EditPlan,
        snapshots: &[Option<Snapshot>],
        warnings: &mut Vec<String>,
    ) -> Result<Rewrites> {
        let mut rewrites = Rewrites::new();
        for (&index, changes) in plan.changes() {
            let path = &self.members.paths[index];
            let Some(snapshot) = &snapshots[index] else {
                replace::check_writable(path)?;
                return Err(Code::Write.error(format!(
                    "cannot write {}, which cannot be read",
                    path.display()
                )));
            };
            let document = &snapshot.inspection.document;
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
            rewrites.insert(index, new);
        }
        Ok(rewrites)
    }

    fn preview(&self, rewrites: &Rewrites, snapshots: &[Option<Snapshot>]) -> String {
        let part = |(&index, new): (&usize, &Option<Vec<u8>>)| {
            let Inspection { file, document, .. } = &snapshots[index].as_ref()?.inspection;
            match (self.mode, new) {
                (WriteMode::Diff, Some(new)) => Some(diff::masked(file, &document.bytes(), new)),
                (WriteMode::WholeFile, Some(new)) => Some(diff::masked_file(new)),
                (WriteMode::WholeFile, None) => Some(diff::masked_file(&document.bytes())),
                (WriteMode::Diff, None) | (WriteMode::Write, _) => None,
            }
        };
        let parts: Vec<_> = rewrites.iter().filter_map(part).collect();
        match self.mode {
            WriteMode::WholeFile => parts.join("---\n"),
            _ => parts.concat(),
        }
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
