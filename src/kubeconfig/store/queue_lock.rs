//! The *queue lock*, `.NAME.kubemoor-lock`, on which kubemoor's writers wait their turn. It is flocked
//! and never removed, and its modification time says when the queue last moved.

use crate::{
    report::{self, Code, IoContext, Result},
    sys::{
        fs::{self, links, lock, owner},
        time::duration,
    },
};
use std::{
    cell::Cell,
    fs::File,
    path::{Path, PathBuf},
    rc::Rc,
    time::{Duration, Instant, SystemTime},
};

/// A shorter wait than this is not mentioned.
pub const QUIET_WAIT: Duration = Duration::from_secs(1);
/// How often a writer that holds one queue lock looks whether the next one's queue has moved.
const RELAY_INTERVAL: Duration = Duration::from_millis(100);

pub struct QueueLock {
    pub target: PathBuf,
    file: File,
    /// When the queue was last seen to move. Every deadline runs from here.
    last_moved: Cell<Instant>,
    wait_was_announced: Cell<bool>,
    /// The kubeconfig that a write has replaced. The fields drop in order, so it is closed after `file`.
    replaced: Cell<Option<File>>,
}

impl QueueLock {
    /// `held` are the locks that we have already. While this queue moves, theirs are told that they do
    /// too, or the writers behind us would take us for stuck.
    pub fn acquire(target: PathBuf, timeout: Duration, held: &[Rc<Self>]) -> Result<Self> {
        let path = links::sibling(&target, ".", ".kubemoor-lock");
        let file = lock::open(&path).writing(target.parent().unwrap_or(&target))?;
        // Whoever may write the file may then take its lock.
        if matches!(fs::optional(owner::copy_access(&file, &target)), Ok(None)) {
            owner::adopt(&path);
        }
        let queue = Self {
            target,
            file,
            last_moved: Cell::new(Instant::now()),
            wait_was_announced: Cell::new(false),
            replaced: Cell::new(None),
        };
        if !queue.wait(&path, timeout, held).writing(&path)? {
            return Err(Code::Locked
                .error(format!(
                    "another kubemoor holds {}, and nothing was written for {}",
                    path.display(),
                    duration(timeout)
                ))
                .hint("look for a stopped or hung kubemoor process: the lock ends with it. Do not remove the file"));
        }
        Ok(queue)
    }

    /// Whether the lock came before the queue had stood still for `timeout`.
    fn wait(&self, path: &Path, timeout: Duration, held: &[Rc<Self>]) -> std::io::Result<bool> {
        let began = Instant::now();
        let mut stamp = self.last_progress();
        let mut catch_up = || {
            let latest = self.last_progress();
            if std::mem::replace(&mut stamp, latest) == latest {
                return;
            }
            let age = latest
                .and_then(|time| time.elapsed().ok())
                .unwrap_or_default();
            if let Some(moved) = Instant::now().checked_sub(age) {
                self.last_moved.set(moved.max(self.last_moved.get()));
            }
            for other in held {
                other.note_progress();
                other.last_moved.set(self.last_moved.get());
            }
        };
        let acquired = lock::acquire(&self.file, || {
            catch_up();
            let mut patience = timeout.checked_sub(self.standstill())?;
            if began.elapsed() >= QUIET_WAIT {
                self.announce_once(path);
            } else {
                patience = patience.min(QUIET_WAIT);
            }
            if !held.is_empty() {
                patience = patience.min(RELAY_INTERVAL);
            }
            Some(patience)
        })?;
        catch_up();
        Ok(acquired)
    }

    /// How long ago the queue last moved.
    pub fn standstill(&self) -> Duration {
        self.last_moved.get().elapsed()
    }

    pub fn announce_once(&self, subject: &Path) {
        if !self.wait_was_announced.replace(true) {
            announce(subject);
        }
    }

    pub fn last_progress(&self) -> Option<SystemTime> {
        self.file.metadata().ok()?.modified().ok()
    }

    /// Closing a replaced file frees its blocks, which the next writer need not wait for.
    pub fn close_after_unlocking(&self, replaced: Option<File>) {
        self.replaced.set(replaced);
    }

    /// Tells the queue that it moves, which restarts every waiter's deadline.
    pub fn note_progress(&self) {
        // Only the owner may set a time; anyone who may write can truncate, which sets it too.
        let _ = self
            .file
            .set_modified(SystemTime::now())
            .or_else(|_| self.file.set_len(0));
    }
}

pub fn announce(subject: &Path) {
    report::note(format!(
        "waiting for another writer of {}",
        subject.display()
    ));
}
