//! Advisory locks with a deadline. The kernel releases one when its holder ends, however it ends.
//!
//! NFS grants an exclusive lock only on a file that is open for writing. On SMB and on Windows a lock
//! also keeps others from reading what it covers.

use super::{owner, platform};
use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
    time::{Duration, Instant},
};

/// Opens a file that exists only to be locked.
pub fn open(path: &Path) -> io::Result<File> {
    open_for_locking(path, true)
}

/// Like [`open`], but creates nothing.
pub fn open_existing(path: &Path) -> io::Result<File> {
    open_for_locking(path, false)
}

fn open_for_locking(path: &Path, may_create: bool) -> io::Result<File> {
    let mut reading = owner::private_options();
    let mut writing = reading.read(true).clone();
    let opened = writing.write(true).create(may_create).open(path);
    // On a local disk, another user's lock file can still be locked through a read-only handle.
    opened.or_else(|cause| reading.open(path).map_err(|_| cause))
}

/// Whether the lock was free, and so is now held through `file`.
pub fn try_acquire(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

/// Like [`try_acquire`], for a file whose content other programs must still be able to read.
pub use platform::try_lock_content as try_acquire_content;

/// Like [`try_acquire_content`], for a file that is open only for reading. If the file system cannot
/// lock such a file, `file` is opened again for writing.
pub fn try_acquire_reopening(file: &mut File, path: &Path) -> io::Result<bool> {
    match try_acquire_content(file) {
        Err(cause) if platform::needs_write_access(&cause) => {
            *file = open_existing(path)?;
            try_acquire_content(file)
        }
        result => result,
    }
}

/// `patience` says how much longer to wait, and is asked again after that time; `None` gives up.
pub fn acquire(file: &File, patience: impl FnMut() -> Option<Duration>) -> io::Result<bool> {
    Ok(try_acquire(file)? || platform::wait_for_lock(file, patience)?)
}

/// Waits by trying again and again, where the system has no queue to wait in.
pub(super) fn poll(
    file: &File,
    mut patience: impl FnMut() -> Option<Duration>,
) -> io::Result<bool> {
    const POLL: Duration = Duration::from_millis(20);
    while let Some(time) = patience() {
        let began = Instant::now();
        while began.elapsed() <= time {
            std::thread::sleep(POLL);
            if try_acquire(file)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

pub fn acquire_within(file: &File, time: Duration) -> io::Result<bool> {
    let mut time = Some(time);
    acquire(file, || time.take())
}
