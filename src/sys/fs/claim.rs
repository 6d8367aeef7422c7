//! A file that lasts as long as the process that made it.
//!
//! Its maker holds a lock on it, and removes it on drop. The kernel releases that lock after a
//! kill, which is how the next process tells a leftover from a file in use.

use super::{lock, private};
use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

pub struct Claim {
    file: File,
    path: PathBuf,
}

/// What is at a path where a claim might be.
pub enum Occupant {
    Nothing,
    /// A file that does not start with the header, or that we may not change.
    Foreign,
    InUse,
    /// Its maker has ended. Dropping the claim removes it.
    Leftover(Claim),
}

impl Claim {
    /// Appears whole, private and locked, or fails with `AlreadyExists`.
    pub fn create(path: &Path, content: &[u8]) -> io::Result<Self> {
        let staged = tempfile::Builder::new()
            .prefix(".kubemoor-")
            .make_in(path.parent().unwrap_or(path), |new| {
                private::create(new, content)
            })?;
        // Where nothing can be locked, the file is still of use, and is never taken for a leftover.
        let _ = lock::try_acquire_content(staged.as_file());
        let (file, staged) = staged.into_parts();
        super::rename_to_new(staged, path)?;
        Ok(Self {
            file,
            path: path.to_owned(),
        })
    }

    /// Whether no living process holds the claim at this path. It stays where it is.
    pub fn is_abandoned(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| file.try_lock_shared().is_ok())
    }

    /// Whether the claim exists and is not a leftover. Any number of processes may ask at once.
    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    pub fn inspect(path: &Path, header: &str) -> Occupant {
        match fs::symlink_metadata(path) {
            Ok(metadata) if metadata.is_file() => {}
            Ok(_) => return Occupant::Foreign,
            Err(_) => return Occupant::Nothing,
        }
        let Ok(file) = File::options().read(true).write(true).open(path) else {
            return Occupant::Foreign;
        };
        // The header is read after the lock is taken, since a claim is emptied before it goes.
        let is_free = lock::try_acquire_content(&file);
        let mut start = vec![0; header.len()];
        let has_header = (&file).read_exact(&mut start).is_ok() && start == header.as_bytes();
        match is_free {
            Ok(true) if has_header => Occupant::Leftover(Self {
                file,
                path: path.to_owned(),
            }),
            Ok(false) => Occupant::InUse,
            _ if !path.exists() => Occupant::Nothing,
            _ => Occupant::Foreign,
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = super::patiently(|| fs::remove_file(&self.path));
        // Another process may still have the file open. If the header remained, that process would
        // take the file for a leftover, and remove a newer claim at the same path.
        let _ = self.file.set_len(0);
    }
}
