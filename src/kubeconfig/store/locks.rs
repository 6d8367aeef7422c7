//! The two locks on a kubeconfig: our [`QueueLock`], and the *marker*, `NAME.lock`, which is kubectl's
//! lock. A marker excludes others by existing, so it is there only while we write.

use super::queue_lock::{QUIET_WAIT, QueueLock};
use crate::{
    report::{self, Code, Error, IoContext, Result},
    sys::{
        fs::{self, links, lock, owner, private},
        process::{paste, signals::Deferred},
        time::duration,
    },
};
use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

pub const POLL: Duration = Duration::from_millis(10);

pub fn marker_path(file: &Path) -> PathBuf {
    links::sibling(file, "", ".lock")
}

fn signature() -> String {
    format!("kubemoor-lock 1 {}\n", gethostname::gethostname().display())
}

/// Whether a marker was left by a kubemoor on this host that has since been killed.
pub fn is_abandoned(marker: &Path) -> bool {
    let Ok(file) = lock::open_existing(marker) else {
        return false;
    };
    let is_ours =
        || fs::read_limited(&file, 4096, 0).is_ok_and(|content| content == signature().as_bytes());
    let is_unlocked = || lock::try_acquire(&file).unwrap_or(false);
    // A live writer removes its marker before it unlocks, so the name may be another's by now.
    let still_has_its_name = || match (file.metadata(), std::fs::symlink_metadata(marker)) {
        (Ok(held), Ok(named)) => owner::is_unchanged(&held, &named),
        _ => false,
    };
    // In this order, the lock of a marker that is not ours is left alone.
    is_ours() && is_unlocked() && still_has_its_name()
}

struct Marker {
    path: PathBuf,
    _flocked: File,
}

impl Drop for Marker {
    fn drop(&mut self) {
        let _ = fs::patiently(|| std::fs::remove_file(&self.path));
    }
}

/// Proof that this process may write its queue lock's target. The fields drop in the order of release.
pub struct Locks {
    markers: Vec<Marker>,
    pub queue: Rc<QueueLock>,
    /// Shared by the locks of all files, so that a signal ends us only once every marker is gone.
    signals: Rc<Deferred>,
    timeout: Duration,
}

impl Locks {
    pub fn acquire(
        given: &Path,
        queue: Rc<QueueLock>,
        signals: Rc<Deferred>,
        timeout: Duration,
    ) -> Result<Self> {
        let target = queue.target.clone();
        let mut locks = Self {
            markers: Vec::new(),
            queue,
            signals,
            timeout,
        };
        locks.publish_marker(&target)?;
        // kubectl locks the name that it was given, which may be a symlink.
        let link = links::real_directory(given).writing(given)?;
        if link != target && link.parent().is_some_and(owner::may_write) {
            locks.publish_marker(&link)?;
        }
        Ok(locks)
    }

    fn publish_marker(&mut self, file: &Path) -> Result<()> {
        let path = marker_path(file);
        let staging = links::sibling(file, ".", ".kubemoor-marker");
        fs::optional(std::fs::remove_file(&staging)).writing(&staging)?;
        let mut staged = tempfile::TempPath::try_from_path(&staging).writing(&staging)?;
        let flocked = private::create(&staging, signature().as_bytes()).writing(&path)?;
        lock::try_acquire(&flocked).writing(&path)?;
        loop {
            match fs::rename_to_new(staged, &path) {
                Ok(()) => break,
                Err(refused) if is_name_taken(&refused.error) => staged = refused.path,
                Err(refused) => return Err(refused.error).writing(&path),
            }
            if is_abandoned(&path) {
                report::trace(format!(
                    "reclaiming {} from a killed writer",
                    path.display()
                ));
                fs::optional(std::fs::remove_file(&path)).writing(&path)?;
            } else {
                self.pause(&path, || foreign_marker(&path))?;
            }
        }
        self.markers.push(Marker {
            path,
            _flocked: flocked,
        });
        Ok(())
    }

    /// Called at the last moment before a write.
    pub fn give_way_to_signal(&self) -> Result<()> {
        if self.signals.is_pending() {
            return Err(Code::Write.error("a signal came before the file was written"));
        }
        Ok(())
    }

    /// Once the file changes, the command runs to its end, so that its exit status tells what happened.
    pub fn pass_point_of_no_return(&self) {
        self.signals.finish_regardless();
    }

    /// One step of waiting for another program. Fails at the deadline, or on a signal.
    pub fn pause(&self, subject: &Path, too_long: impl FnOnce() -> Error) -> Result<()> {
        if self.signals.is_pending() || self.queue.standstill() >= self.timeout {
            return Err(too_long());
        }
        if self.queue.standstill() >= QUIET_WAIT {
            self.queue.announce_once(subject);
        }
        std::thread::sleep(POLL);
        Ok(())
    }
}

/// On Windows, a removed marker keeps its name for as long as any program has it open.
fn is_name_taken(cause: &io::Error) -> bool {
    cause.kind() == io::ErrorKind::AlreadyExists || fs::is_held_open(cause)
}

pub fn foreign_marker(path: &Path) -> Error {
    let metadata = std::fs::symlink_metadata(path);
    let age = metadata.as_ref().map(private::age).unwrap_or_default();
    Code::Locked
        .error(format!(
            "another program's lock {} is in the way; it is {} old",
            path.display(),
            duration(age)
        ))
        .hint(format!(
            "if no kubectl or other writer is running, remove it: {}",
            paste::remove_file(path)
        ))
}
