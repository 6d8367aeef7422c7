//! Writing a file that cannot be renamed over, and recovering if that is cut short.
//!
//! While the file is overwritten, its old content and its new one both lie synced beside it. The
//! backup exists for just that time, and appears by rename, so it is always whole.

use crate::{
    kubeconfig::yaml::SIZE_LIMIT,
    sys::fs::{self, links, owner, private},
};
use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

pub fn staging_path(target: &Path) -> PathBuf {
    links::sibling(target, ".", ".kubemoor-new")
}

pub fn backup_path(target: &Path) -> PathBuf {
    links::sibling(target, ".", ".kubemoor-backup")
}

fn partial_backup_path(target: &Path) -> PathBuf {
    links::sibling(target, ".", ".kubemoor-backup-new")
}

pub fn overwrite(target: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = match fs::patiently(|| owner::private_options().write(true).open(target)) {
        // Another process holds a lease, and has now been told to give it up.
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
            std::fs::OpenOptions::new().write(true).open(target)?
        }
        opened => opened?,
    };
    file.write_all(content)?;
    file.set_len(content.len() as u64)?;
    fs::sync(&file)
}

pub fn write(target: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let partial = tempfile::TempPath::try_from_path(partial_backup_path(target))?;
    fs::sync(&private::create_copy(&partial, old, target)?)?;
    fs::rename(&partial, &backup_path(target))?;
    fs::sync_directory_of(target);
    let written = overwrite(target, new);
    if written.is_err() {
        overwrite(target, old)?;
    }
    let _ = std::fs::remove_file(backup_path(target));
    written
}

/// The old content, if `current` is a blend of it and the new one, and so not another writer's work.
pub fn interrupted(target: &Path, current: &[u8]) -> Option<Vec<u8>> {
    let old = fs::read(&backup_path(target), SIZE_LIMIT).ok()?;
    let new = fs::read(&staging_path(target), SIZE_LIMIT).ok()?;
    // After a power cut, a block that was never written reads as zeroes.
    let is_our_byte = |(at, byte): (usize, &u8)| {
        old.get(at) == Some(byte) || new.get(at) == Some(byte) || *byte == 0
    };
    let is_whole = current == old || current == new;
    let is_blend = !is_whole && current.iter().enumerate().all(is_our_byte);
    is_blend.then_some(old)
}

/// Removes what a killed writer left: these files hold credentials.
pub fn sweep(target: &Path) {
    for path in [
        backup_path(target),
        partial_backup_path(target),
        staging_path(target),
    ] {
        let _ = std::fs::remove_file(path);
    }
}
