//! Advisory locks with a deadline. The kernel releases one when its holder ends, however it ends.

use super::{owner, platform};
use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
    time::Duration,
};

/// Opens a file that exists only to be locked.
pub fn open(path: &Path) -> io::Result<File> {
    let mut reading = owner::private_options();
    let mut creating = reading.read(true).clone();
    let created = creating.write(true).create(true).truncate(false).open(path);
    // Another user's lock file can still be locked through a read-only handle.
    created.or_else(|cause| reading.open(path).map_err(|_| cause))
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

/// `patience` says how much longer to wait, and is asked again after that time; `None` gives up.
pub fn acquire(file: &File, patience: impl FnMut() -> Option<Duration>) -> io::Result<bool> {
    Ok(try_acquire(file)? || platform::wait_for_lock(file, patience)?)
}

pub fn acquire_within(file: &File, time: Duration) -> io::Result<bool> {
    let mut time = Some(time);
    acquire(file, || time.take())
}
