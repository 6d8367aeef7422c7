//! Reads and replaces a locked kubeconfig, minding the writers that take no lock.

use super::{
    in_place::{self, staging_path},
    locks::{Locks, POLL},
    queue_lock::{QUIET_WAIT, QueueLock, announce},
};
use crate::kubeconfig::{files, yaml::SIZE_LIMIT};
use crate::{
    error::{Code, Error, IoContext, Result},
    fs::{self, lease, lease::Lease, lock, owner, private},
    report,
};
use std::{
    fs::{File, Metadata},
    io,
    path::Path,
    time::{Duration, Instant},
};

/// Without leases, a file that another program wrote counts as finished after this much quiet.
const SETTLING: Duration = Duration::from_millis(300);
const SETTLING_WHEN_EMPTY: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Rename,
    /// With the reason, for the warning.
    InPlace(&'static str),
}

/// The file as it was when it was read, with the lease that holds other writers off.
pub struct Reading {
    open: Option<(File, Metadata, Lease)>,
    pub method: Method,
}

pub enum Commit {
    Done,
    /// Nothing was written. Read again, with this method.
    Retry(Method),
}

/// Refuses what must not be written, before any lock file is made. Whether the file exists.
pub fn check_writable(target: &Path) -> Result<bool> {
    let metadata = fs::optional(std::fs::metadata(target)).writing(target)?;
    let directory = target
        .ancestors()
        .skip(1)
        .find(|directory| directory.is_dir());
    let problem = match &metadata {
        Some(metadata) if !metadata.is_file() => "it is not a regular file",
        Some(metadata) if metadata.permissions().readonly() || !owner::may_write(target) => {
            "it is read-only"
        }
        _ if directory.is_some_and(|directory| !owner::may_write(directory)) => {
            "its directory is read-only"
        }
        _ => return Ok(metadata.is_some()),
    };
    Err(Code::Write
        .error(format!("cannot write {}: {problem}", target.display()))
        .hint("make it a writable file, or name another with --kubeconfig"))
}

pub fn still_written(target: &Path) -> Error {
    Code::Locked
        .error(format!(
            "another program is still writing {}",
            target.display()
        ))
        .hint("let it finish and try again, or allow longer with --lock-timeout")
}

/// Waits until nobody is in the middle of writing: half a file often parses. The content is `None` if
/// there is no such file.
pub fn read(locks: &Locks, method: Method) -> Result<(Option<Vec<u8>>, Reading)> {
    let target = &locks.queue.target;
    loop {
        let opened = fs::optional(owner::private_options().read(true).open(target));
        let Some(file) = opened.reading(target, Code::Kubeconfig)? else {
            in_place::sweep(target);
            return Ok((
                None,
                Reading {
                    open: None,
                    method: Method::Rename,
                },
            ));
        };
        let linked =
            owner::shared_inode(&file.metadata().reading(target, Code::Kubeconfig)?).is_some();
        let method = if linked {
            Method::InPlace("it has other hard links")
        } else {
            method
        };
        // Other names have other queue locks, so the file itself is the lock that they share.
        let free = method == Method::Rename
            || cfg!(windows)
            || lock::try_acquire(&file).writing(target)?;
        let lease = if free {
            lease::take(&file)
        } else {
            Lease::WriterActive
        };
        let metadata = file.metadata().reading(target, Code::Kubeconfig)?;
        if !is_finished(lease, &metadata, Some(&locks.queue)) {
            drop(file);
            locks.pause(target, || still_written(target))?;
            continue;
        }
        let bytes = fs::read_limited(&file, SIZE_LIMIT, metadata.len())
            .reading(target, Code::Kubeconfig)?;
        if let Some(backup) = in_place::interrupted(target, &bytes) {
            lease::release(&file);
            in_place::overwrite(target, &backup).writing(target)?;
            report::warn(format!(
                "recovered {} from a write that was killed half-way",
                target.display()
            ));
            in_place::sweep(target);
            continue;
        }
        in_place::sweep(target);
        return Ok((
            Some(bytes),
            Reading {
                open: Some((file, metadata, lease)),
                method,
            },
        ));
    }
}

/// Likewise waits, for a file that an edit to another depends on. `None` if there is no such file.
pub fn read_finished(
    path: &Path,
    queue: Option<&QueueLock>,
    timeout: Duration,
) -> Result<Option<Vec<u8>>> {
    let (began, mut announced) = (Instant::now(), false);
    while path.is_file() {
        let Some(file) = fs::optional(File::open(path)).reading(path, Code::Kubeconfig)? else {
            break;
        };
        let lease = lease::take(&file);
        let metadata = file.metadata().reading(path, Code::Kubeconfig)?;
        if is_finished(lease, &metadata, queue) {
            return fs::read_limited(&file, SIZE_LIMIT, metadata.len())
                .map(Some)
                .reading(path, Code::Kubeconfig);
        }
        if began.elapsed() >= timeout {
            return Err(still_written(path));
        }
        if began.elapsed() >= QUIET_WAIT && !std::mem::replace(&mut announced, true) {
            announce(path);
        }
        std::thread::sleep(POLL);
    }
    files::read_bytes(path)
}

fn is_finished(lease: Lease, metadata: &Metadata, queue: Option<&QueueLock>) -> bool {
    if lease != Lease::Unsupported {
        return lease == Lease::Held;
    }
    let Ok(modified) = metadata.modified() else {
        return true;
    };
    let needed = if metadata.len() == 0 {
        SETTLING_WHEN_EMPTY
    } else {
        SETTLING
    };
    let written_by_us = queue
        .and_then(QueueLock::last_progress)
        .is_some_and(|ours| modified <= ours)
        && metadata.len() > 0;
    written_by_us || modified.elapsed().map_or(true, |age| age >= needed)
}

impl Reading {
    fn is_current(&self, target: &Path) -> bool {
        match (&self.open, std::fs::symlink_metadata(target)) {
            (Some((file, before, lease)), Ok(now)) => {
                owner::is_unchanged(before, &now)
                    && !(*lease == Lease::Held && lease::writer_is_waiting(file))
            }
            (None, Err(_)) => true,
            _ => false,
        }
    }
}

pub fn commit(locks: &Locks, reading: Reading, old: &[u8], new: &[u8]) -> Result<Commit> {
    let target = &locks.queue.target;
    let staging = tempfile::TempPath::try_from_path(staging_path(target)).writing(target)?;
    let staged = private::create_copy(&staging, new, target).writing(target)?;
    // If the target has gone since it was read, the check below notices.
    if reading.method == Method::Rename
        && reading.open.is_some()
        && fs::optional(owner::copy_access(&staged, target)).is_err()
    {
        return Ok(Commit::Retry(Method::InPlace(
            "a new file could not be given its owner or ACL",
        )));
    }
    staged.sync_all().writing(target)?;
    // Closed first, or the next writer would find the file open for writing.
    drop(staged);
    if !reading.is_current(target) {
        return Ok(Commit::Retry(reading.method));
    }
    locks.pass_point_of_no_return()?;
    if let (Method::InPlace(reason), Some((file, ..))) = (reading.method, &reading.open) {
        lease::release(file);
        if let Err(cause) = in_place::write(target, old, new) {
            // A backup that is still needed needs the new content too, to recognise the damage.
            let _ = in_place::has_backup(target).then(|| staging.keep());
            return Err(cause).writing(target);
        }
        report::warn(format!(
            "wrote {} in place, as {reason}; a reader may have seen half of it",
            target.display()
        ));
        return Ok(Commit::Done);
    }
    match fs::rename(&staging, target) {
        Err(cause) if cause.kind() == io::ErrorKind::ResourceBusy => {
            return Ok(Commit::Retry(Method::InPlace("it is a mount point")));
        }
        renamed => renamed.writing(target)?,
    }
    fs::sync_directory_of(target);
    Ok(Commit::Done)
}
