//! Advisory locks with a deadline. The kernel releases one when its holder ends, however it ends.

use super::owner;
use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
    sync::mpsc,
    time::Duration,
};

/// Opens a file that exists only to be locked.
pub fn open(path: &Path) -> io::Result<File> {
    let created = owner::private_options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path);
    // Another user's lock file can still be locked through a read-only handle.
    created.or_else(|cause| {
        owner::private_options()
            .read(true)
            .open(path)
            .map_err(|_| cause)
    })
}

/// Whether the lock was free, and so is now held through `file`.
pub fn try_acquire(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

/// Waits in the kernel's queue, which costs nothing however many wait. `patience` says how much
/// longer to wait, and is asked again after that time; `None` gives up.
pub fn acquire(file: &File, mut patience: impl FnMut() -> Option<Duration>) -> io::Result<bool> {
    if try_acquire(file)? {
        return Ok(true);
    }
    // The clone shares the lock. If we give up and close `file`, it ends with the thread.
    let (waiter, (sender, receiver)) = (file.try_clone()?, mpsc::channel());
    std::thread::Builder::new()
        .stack_size(64 << 10)
        .spawn(move || sender.send(waiter.lock()))?;
    while let Some(time) = patience() {
        if let Ok(result) = receiver.recv_timeout(time) {
            return result.map(|()| true);
        }
    }
    Ok(receiver.try_recv().is_ok_and(|result| result.is_ok()))
}

pub fn acquire_within(file: &File, time: Duration) -> io::Result<bool> {
    let mut time = Some(time);
    acquire(file, || time.take())
}
