//! Reads and replaces a locked kubeconfig, minding the writers that take no lock.

use super::{
    in_place::{self, staging_path},
    locks::{Locks, POLL},
    queue_lock::{QUIET_WAIT, QueueLock, announce},
};
use crate::{
    kubeconfig::{files, yaml::SIZE_LIMIT},
    report::{self, Code, Error, IoContext, Result},
    sys::fs::{self, Lease, lock, owner, private},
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

/// The file as it was when it was read.
pub struct Reading {
    /// `None` if there was no file.
    metadata: Option<Metadata>,
    /// Kept open for its lease and its lock, unless that would be in the way of the rename.
    file: Option<File>,
    lease: Lease,
    pub method: Method,
}

pub enum Commit {
    Done,
    /// Nothing was written. Read again, with this method.
    Retry(Method),
}

/// Refuses a file that must not be written, before any lock file is made. Returns whether it exists.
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

/// Only Windows lets a program that has a file open keep others from using it.
fn held_open(target: &Path, cause: &io::Error) -> Error {
    Code::Locked
        .error(format!(
            "another program has {} open, or you may not replace it: {cause}",
            target.display()
        ))
        .hint("close that program and try again, or allow longer with --lock-timeout")
}

/// `None` if there is no such file.
fn open_when_free(locks: &Locks) -> Result<Option<File>> {
    let target = &locks.queue.target;
    loop {
        match fs::optional(owner::private_options().read(true).open(target)) {
            Err(cause) if fs::is_held_open(&cause) => {
                locks.pause(target, || held_open(target, &cause))?;
            }
            opened => return opened.reading(target, Code::Kubeconfig),
        }
    }
}

/// Waits until nobody is in the middle of writing: half a file often parses. The content is `None` if
/// there is no such file.
pub fn read(locks: &Locks, method: Method) -> Result<(Option<Vec<u8>>, Reading)> {
    let target = &locks.queue.target;
    loop {
        let Some(mut file) = open_when_free(locks)? else {
            in_place::sweep(target);
            let reading = Reading {
                metadata: None,
                file: None,
                lease: Lease::Unsupported,
                method: Method::Rename,
            };
            return Ok((None, reading));
        };
        let method = match owner::shared_file_number(target) {
            Some(_) => Method::InPlace("it has other hard links"),
            None => method,
        };
        // Other names have other queue locks, so the file itself is the lock that they share.
        let is_our_turn = method == Method::Rename
            || lock::try_acquire_reopening(&mut file, target).writing(target)?;
        let lease = if is_our_turn {
            fs::take_lease(&file)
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
            fs::release_lease(&file);
            in_place::overwrite(target, &backup).writing(target)?;
            report::warn(format!(
                "recovered {} from a write that was killed half-way",
                target.display()
            ));
            in_place::sweep(target);
            continue;
        }
        in_place::sweep(target);
        let may_stay_open = fs::CAN_REPLACE_OPEN_FILES || method != Method::Rename;
        let reading = Reading {
            metadata: Some(metadata),
            file: may_stay_open.then_some(file),
            lease,
            method,
        };
        return Ok((Some(bytes), reading));
    }
}

/// Waits like [`read`], for a file that the edit reads but does not write. `None` if there is no such file.
pub fn read_finished(
    path: &Path,
    queue: Option<&QueueLock>,
    timeout: Duration,
) -> Result<Option<Vec<u8>>> {
    let (began, mut announced) = (Instant::now(), false);
    while path.is_file() {
        let Some(file) = fs::optional(fs::open(path)).reading(path, Code::Kubeconfig)? else {
            break;
        };
        let lease = fs::take_lease(&file);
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
    let is_empty = metadata.len() == 0;
    let our_last_write = queue.and_then(QueueLock::last_progress);
    let written_by_us = !is_empty && our_last_write.is_some_and(|ours| modified <= ours);
    let needed = if is_empty {
        SETTLING_WHEN_EMPTY
    } else {
        SETTLING
    };
    // A time in the future says nothing, and must not make us wait for it.
    let has_settled = modified.elapsed().map_or(true, |age| age >= needed);
    written_by_us || has_settled
}

impl Reading {
    /// Whether no other program has changed the file since, or is about to.
    fn is_current(&self, target: &Path) -> bool {
        // In this order, a writer that finishes between the two looks is still noticed.
        if self.has_new_writer(target) {
            return false;
        }
        match (&self.metadata, std::fs::symlink_metadata(target)) {
            (Some(before), Ok(now)) => owner::is_unchanged(before, &now),
            (None, Err(_)) => true,
            _ => false,
        }
    }

    fn has_new_writer(&self, target: &Path) -> bool {
        match &self.file {
            _ if self.lease != Lease::Held => false,
            Some(file) => fs::writer_is_waiting(file),
            None => File::open(target).map_or(true, |file| fs::writer_is_waiting(&file)),
        }
    }
}

pub fn commit(locks: &Locks, reading: Reading, old: &[u8], new: &[u8]) -> Result<Commit> {
    let target = &locks.queue.target;
    let staging = tempfile::TempPath::try_from_path(staging_path(target)).writing(target)?;
    let staged = private::create_copy(&staging, new, target).writing(target)?;
    let replaces_a_file = reading.method == Method::Rename && reading.metadata.is_some();
    // If the target has gone since it was read, `is_current` notices.
    if replaces_a_file && fs::optional(owner::copy_access(&staged, target)).is_err() {
        return Ok(Commit::Retry(Method::InPlace(
            "a new file could not be given its owner or ACL",
        )));
    }
    fs::sync(&staged).writing(target)?;
    // Closed first, or the next writer would find the file open for writing.
    drop(staged);
    match reading.method {
        Method::Rename => rename_into_place(locks, reading, &staging),
        Method::InPlace(_) if !reading.is_current(target) => Ok(Commit::Retry(reading.method)),
        Method::InPlace(reason) => {
            locks.give_way_to_signal()?;
            locks.pass_point_of_no_return();
            reading.file.iter().for_each(fs::release_lease);
            if let Err(cause) = in_place::write(target, old, new) {
                // A backup that is still needed needs the new content too, to recognise the damage.
                if in_place::backup_path(target).exists() {
                    let _ = staging.keep();
                }
                return Err(cause).writing(target);
            }
            report::warn(format!(
                "wrote {} in place, as {reason}; a reader may have seen half of it",
                target.display()
            ));
            Ok(Commit::Done)
        }
    }
}

fn rename_into_place(locks: &Locks, reading: Reading, staging: &Path) -> Result<Commit> {
    let target = &locks.queue.target;
    // This is checked before every attempt, as the program that we waited for may have written.
    while reading.is_current(target) {
        locks.give_way_to_signal()?;
        match std::fs::rename(staging, target) {
            Ok(()) => {
                locks.pass_point_of_no_return();
                fs::sync_directory_of(target);
                locks.queue.close_after_unlocking(reading.file);
                return Ok(Commit::Done);
            }
            Err(cause) if fs::is_held_open(&cause) => {
                locks.pause(target, || held_open(target, &cause))?;
            }
            Err(cause) if cause.kind() == io::ErrorKind::ResourceBusy => {
                return Ok(Commit::Retry(Method::InPlace("it is a mount point")));
            }
            Err(cause) => return Err(cause).writing(target),
        }
    }
    Ok(Commit::Retry(Method::Rename))
}
