//! The one way that a user's kubeconfig is changed: lock, read, edit, check, replace, remember.

use super::{
    history::{History, Kind, Loss, restore_command},
    in_place,
    locks::Locks,
    queue_lock::QueueLock,
    replace::{self, Commit, Method},
};
use crate::kubeconfig::{
    config::Config, diff, document::Document, problems, view, yaml::SyntaxError,
};
use crate::{
    environment::Environment,
    error::{Code, Error, IoContext, Result},
    fs::{links, private},
    report,
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

const DEFAULT_LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const FLAWS_SHOWN: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Write,
    /// Takes no lock and writes nothing; gives a diff with secrets masked.
    Diff,
    /// Likewise, but gives the whole new file, as the AWS CLI's `--dry-run` does.
    WholeFile,
}

pub struct Transaction<'a> {
    pub environment: &'a Environment,
    pub mode: Mode,
    lock_timeout: Duration,
    reserved: Vec<Rc<QueueLock>>,
}

/// The file as found, for the step that decides its next content.
struct Found<'a> {
    bytes: &'a [u8],
    document: Result<&'a Document, &'a SyntaxError>,
    loss: Option<(Loss, u64)>,
}

pub struct Outcome<T> {
    pub result: T,
    pub changed: bool,
    /// What a dry run has to show.
    pub preview: Vec<u8>,
}

impl<'a> Transaction<'a> {
    pub fn new(environment: &'a Environment, mode: Mode, lock_timeout: Option<Duration>) -> Self {
        Self {
            environment,
            mode,
            lock_timeout: lock_timeout.unwrap_or(DEFAULT_LOCK_TIMEOUT),
            reserved: Vec::new(),
        }
    }

    /// Keeps kubemoor's other writers off all these files until the transaction is dropped, for an
    /// edit to one that depends on what the others hold. It may create `new`.
    pub fn reserve(&mut self, paths: &[PathBuf], new: Option<&Path>) -> Result<()> {
        if let Some(new) = new
            .filter(|_| self.mode == Mode::Write)
            .and_then(|new| target(new).ok())
        {
            // Its guard needs the directory. A failure matters only if the file is to be written.
            let _ = private::create_directories(view::directory_of(&new));
        }
        // Everyone takes guards in the same order, so no two wait for each other.
        let writable = || -> BTreeSet<_> {
            let targets = paths.iter().filter_map(|path| target(path).ok());
            targets
                .filter(|target| {
                    view::directory_of(target).is_dir() && replace::check_writable(target).is_ok()
                })
                .collect()
        };
        let mut known = BTreeSet::new();
        // Again, if the writer before us created one of the directories.
        while self.mode == Mode::Write && !writable().is_subset(&known) {
            known.extend(writable());
            self.reserved.clear();
            for target in &known {
                match QueueLock::acquire(target.clone(), self.lock_timeout) {
                    Ok(guard) => self.reserved.push(Rc::new(guard)),
                    Err(error) if error.code == Code::Locked => return Err(error),
                    // Such as another user's guard. It matters only if the file is to be written.
                    Err(error) => report::trace(error.message),
                }
            }
        }
        Ok(())
    }

    fn reserved_guard(&self, target: &Path) -> Option<&Rc<QueueLock>> {
        self.reserved.iter().find(|guard| guard.target == target)
    }

    /// A file that an edit depends on, once no other program is writing it.
    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        if self.mode != Mode::Write {
            return view::read_bytes(path);
        }
        let Ok(target) = target(path) else {
            return view::read_bytes(path);
        };
        let bytes = replace::read_finished(
            path,
            self.reserved_guard(&target).map(Rc::as_ref),
            self.lock_timeout,
        )?;
        // As the next write to it will find it, after a kill.
        Ok(bytes.map(|bytes| in_place::interrupted(&target, &bytes).unwrap_or(bytes)))
    }

    /// Applies `edit` to the file's value. It is run again if another writer gets in between.
    pub fn edit<T>(
        &self,
        path: &Path,
        mut edit: impl FnMut(&mut Config) -> Result<T>,
    ) -> Result<Outcome<T>> {
        let mut warnings = Vec::new();
        let outcome = self.rewrite(path, |found| {
            let refuse = |fault| refusal(path, fault, found.loss.map(|(_, number)| number));
            let document = found.document.map_err(|fault| refuse(fault.clone()))?;
            warnings.clear();
            match found.loss {
                Some((Loss::ItsEnd, _)) => return Err(refuse(document.cut_off())),
                Some((Loss::AllEntries, number)) => warnings.push(format!(
                    "{} was emptied or deleted since our last write; `{} {number}` brings its entries back",
                    path.display(),
                    restore_command(path)
                )),
                _ => {}
            }
            let mut config = document.config();
            let result = edit(&mut config).inspect_err(|_| warnings.iter().for_each(report::warn))?;
            let edited = document.edited(&config).map_err(|fault| fault.in_file(path))?;
            warnings.extend(flaw_warnings(path, edited.as_ref().unwrap_or(document)));
            Ok((result, edited.map(Document::into_bytes)))
        })?;
        warnings.iter().for_each(report::warn);
        Ok(outcome)
    }

    /// Fails if [`Self::edit`] would refuse the file as it is now. Writes and says nothing. Gives the
    /// outcome of a file that cannot be written and need not be.
    pub fn rehearse<T>(
        &self,
        path: &Path,
        edit: impl FnOnce(&mut Config) -> Result<T>,
    ) -> Result<Option<Outcome<T>>> {
        let (bytes, target) = (self.read(path)?.unwrap_or_default(), target(path)?);
        let last_good = History::of(&target, self.environment).cut_from(&bytes);
        let document =
            Document::parse_whole(&bytes).map_err(|fault| refusal(path, fault, last_good))?;
        if last_good.is_some() {
            return Err(refusal(path, document.cut_off(), last_good));
        }
        let mut config = document.config();
        let result = edit(&mut config)?;
        let changed = document
            .edited(&config)
            .map_err(|fault| fault.in_file(path))?
            .is_some();
        match replace::check_writable(&target) {
            Err(error) if changed && self.mode == Mode::Write => Err(error),
            Err(_) if !changed => Ok(Some(Outcome {
                result,
                changed,
                preview: Vec::new(),
            })),
            _ => Ok(None),
        }
    }

    /// Replaces the file whole, whatever state it is in. `choose` sees its present content.
    pub fn replace<T>(
        &self,
        path: &Path,
        mut choose: impl FnMut(&[u8]) -> Result<(T, Vec<u8>)>,
    ) -> Result<Outcome<T>> {
        self.rewrite(path, |found| {
            let (result, new) = choose(found.bytes)?;
            Ok((result, Some(new).filter(|new| new != found.bytes)))
        })
    }

    fn rewrite<T>(
        &self,
        path: &Path,
        mut next: impl FnMut(Found) -> Result<(T, Option<Vec<u8>>)>,
    ) -> Result<Outcome<T>> {
        let mut unlocked = |bytes: &[u8]| {
            next(Found {
                bytes,
                document: Document::parse_whole(bytes).as_ref(),
                loss: None,
            })
        };
        if self.mode != Mode::Write {
            let old = view::read_bytes(path)?.unwrap_or_default();
            let (result, new) = unlocked(&old)?;
            let preview = match self.mode {
                Mode::Diff => new
                    .as_ref()
                    .map(|new| diff::masked(path, &old, new).into_bytes())
                    .unwrap_or_default(),
                _ => new.clone().unwrap_or(old),
            };
            return Ok(Outcome {
                result,
                changed: new.is_some(),
                preview,
            });
        }
        let target = target(path)?;
        if !replace::check_writable(&target)? {
            // An edit that fails must not leave a new directory and guard behind.
            unlocked(&[])?;
            private::create_directories(view::directory_of(&target)).writing(&target)?;
        }
        let history = History::of(&target, self.environment);
        let guard = match self.reserved_guard(&target) {
            Some(guard) => Rc::clone(guard),
            None => Rc::new(QueueLock::acquire(target.clone(), self.lock_timeout)?),
        };
        let locks = Locks::acquire(path, guard, self.lock_timeout)?;
        report::trace(format!("locked {}", target.display()));
        let mut method = Method::Rename;
        loop {
            let reading = replace::read(&locks, method)?;
            let (document, loss) = history.observe(&reading.bytes);
            let (result, new) = next(Found {
                bytes: &reading.bytes,
                document: document.as_ref(),
                loss,
            })?;
            if let Some(new) = &new {
                if let Commit::Retry(another) = replace::commit(&locks, &reading, new)? {
                    drop(reading);
                    if std::mem::replace(&mut method, another) == another {
                        report::trace("another program wrote the file meanwhile; reading it again");
                        locks.pause(&target, || replace::still_written(&target))?;
                    }
                    continue;
                }
                if document.is_err() {
                    history.record(&reading.bytes, Kind::Broken);
                }
                history.record(new, Kind::Written);
            }
            self.reserved
                .iter()
                .chain([&locks.guard])
                .for_each(|guard| guard.note_progress());
            return Ok(Outcome {
                result,
                changed: new.is_some(),
                preview: Vec::new(),
            });
        }
    }
}

pub fn target(path: &Path) -> Result<PathBuf> {
    links::resolve(path).writing(path)
}

/// Whether a write could succeed, be the file there or not.
pub fn can_write(path: &Path) -> bool {
    target(path).is_ok_and(|target| replace::check_writable(&target).is_ok())
}

fn refusal(path: &Path, fault: SyntaxError, last_good: Option<u64>) -> Error {
    let (error, restore) = (fault.in_file(path), restore_command(path));
    match last_good {
        Some(number) => error.hint(format!(
            "mend it, or bring back the last good version with `{restore} {number}`"
        )),
        None => error,
    }
}

fn flaw_warnings(path: &Path, document: &Document) -> Vec<String> {
    let flaws = problems::find(document);
    let shown = flaws
        .iter()
        .take(FLAWS_SHOWN)
        .map(|flaw| flaw.fault(document).in_file(path).message);
    let more = (flaws.len() > FLAWS_SHOWN).then(|| {
        format!(
            "and {} more; see `kubemoor doctor`",
            flaws.len() - FLAWS_SHOWN
        )
    });
    shown.chain(more).collect()
}
