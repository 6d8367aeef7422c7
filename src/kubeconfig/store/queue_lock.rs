//! The *guard*, `.NAME.kubemoor-lock`, which queues kubemoor's writers. It is flocked and never
//! removed, and its modification time says when the queue last moved.

use crate::{
    error::{Code, IoContext, Result},
    fs::{self, links, lock, owner},
    report,
    text::duration,
};
use std::{
    cell::Cell,
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

pub const QUIET_WAIT: Duration = Duration::from_secs(1);

pub struct QueueLock {
    pub target: PathBuf,
    file: File,
    /// When the queue was last seen to move.
    pub since: Instant,
    pub announced: Cell<bool>,
}

impl QueueLock {
    pub fn acquire(target: PathBuf, timeout: Duration) -> Result<Self> {
        let path = links::sibling(&target, ".", ".kubemoor-lock");
        let file = lock::open(&path).writing(target.parent().unwrap_or(&target))?;
        // Whoever may write the file may then take its guard.
        if matches!(fs::optional(owner::copy_access(&file, &target)), Ok(None)) {
            owner::adopt(&path);
        }
        let (since, announced) = wait_for_guard(&file, &path, timeout)?;
        Ok(Self {
            target,
            file,
            since,
            announced: Cell::new(announced),
        })
    }

    pub fn last_progress(&self) -> Option<SystemTime> {
        modified(&self.file)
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

fn modified(file: &File) -> Option<SystemTime> {
    file.metadata()
        .and_then(|metadata| metadata.modified())
        .ok()
}

pub fn announce(subject: &Path) {
    report::note(format!(
        "waiting for another writer of {}",
        subject.display()
    ));
}

/// When the queue last moved, and whether the wait was announced.
fn wait_for_guard(guard: &File, path: &Path, timeout: Duration) -> Result<(Instant, bool)> {
    let (began, mut stamp, mut announced) = (Instant::now(), modified(guard), false);
    let mut since = began;
    let mut catch_up = |since: &mut Instant| {
        let latest = modified(guard);
        if std::mem::replace(&mut stamp, latest) != latest {
            let age = latest
                .and_then(|time| time.elapsed().ok())
                .unwrap_or_default();
            *since = Instant::now()
                .checked_sub(age)
                .unwrap_or(*since)
                .max(*since);
        }
    };
    let acquired = lock::acquire(guard, || {
        catch_up(&mut since);
        let left = timeout.checked_sub(since.elapsed())?;
        if !announced && began.elapsed() >= QUIET_WAIT {
            announced = true;
            announce(path);
        }
        Some(if announced {
            left
        } else {
            left.min(QUIET_WAIT)
        })
    });
    if !acquired.writing(path)? {
        return Err(Code::Locked
            .error(format!(
                "another kubemoor holds {}, and nothing was written for {}",
                path.display(),
                duration(timeout)
            ))
            .hint(
                "look for a stopped or hung kubemoor process: the lock ends with it. Do not remove the file",
            ));
    }
    catch_up(&mut since);
    Ok((since, announced))
}
