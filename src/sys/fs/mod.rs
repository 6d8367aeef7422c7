//! Files: symlinks, locks, private directories, and the platform code that they need.
//!
//! `unix.rs` and `windows.rs` offer the same functions, and the other files call them as `platform`.

pub mod claim;
mod kinds;

pub mod links;
pub mod lock;
pub mod owner;
pub mod private;

#[cfg(target_os = "linux")]
mod linux;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

pub use kinds::Lease;
pub use platform::{
    CAN_REPLACE_OPEN_FILES, is_held_open, release_lease, sync, take_lease, writer_is_waiting,
};

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::{Duration, Instant},
};
use tempfile::{PathPersistError, TempPath};

/// Reads to the end, or fails naming the limit.
pub fn read_limited(source: impl Read, limit: usize, size_hint: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if size_hint <= limit as u64 {
        super::memory::prepare_for(size_hint);
        bytes.reserve_exact(size_hint as usize + 1);
        source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() <= limit {
            return Ok(bytes);
        }
    }
    let cause = format!("it is larger than the limit of {} MiB", limit >> 20);
    Err(io::Error::new(io::ErrorKind::FileTooLarge, cause))
}

pub fn open(path: &Path) -> io::Result<File> {
    patiently(|| File::open(path))
}

pub fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let file = open(path)?;
    read_limited(&file, limit, file.metadata()?.len())
}

/// Keys, certificates, tokens and settings: nothing that is ever large.
pub fn read_small(path: &Path) -> io::Result<Vec<u8>> {
    read(path, 16 << 20)
}

/// Turns "no such file" into `None`.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Makes a rename in `path`'s directory survive a power cut. Some file systems cannot, and by
/// then the rename has happened, so there is nothing to report.
pub fn sync_directory_of(path: &Path) {
    if let Some(directory) = path.parent().and_then(|parent| File::open(parent).ok()) {
        let _ = sync(&directory);
    }
}

/// Renames over `to`.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    patiently(|| std::fs::rename(from, to))
}

/// Renames to `to`, or fails with `AlreadyExists`.
pub fn rename_to_new(staged: TempPath, to: &Path) -> Result<(), PathPersistError> {
    let path = match staged.persist_noclobber(to) {
        Err(refused) if platform::is_unsupported(&refused.error) => refused.path,
        result => return result,
    };
    // A network share on macOS may have neither an exclusive rename nor hard links. There an empty
    // file reserves the name for a moment.
    if let Err(error) = platform::create_private_file(to) {
        return Err(PathPersistError { error, path });
    }
    path.persist(to)
        .inspect_err(|_| drop(std::fs::remove_file(to)))
}

/// Tries again while another program has the file open. That is in the way only on Windows, where
/// virus scanners and indexers open every new file for a moment.
pub fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const PATIENCE: Duration = Duration::from_secs(2);
    let began = Instant::now();
    loop {
        match attempt() {
            Err(cause) if is_held_open(&cause) && began.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(10));
            }
            result => return result,
        }
    }
}
