//! Files and directories that only their owner can read.

use super::{kinds::Access, owner, platform};
use std::{
    fs::{self, File, Metadata},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

const SCRATCH_PREFIX: &str = "kubemoor-scratch-";

/// Creates what is missing of `path`, each directory private.
pub fn create_directories(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path
        .ancestors()
        .take_while(|path| !path.as_os_str().is_empty() && !path.is_dir())
        .collect();
    for directory in missing.into_iter().rev() {
        match platform::create_private_directory(directory) {
            Ok(()) => owner::adopt(directory),
            Err(_) if directory.is_dir() => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}

fn require_private(access: Access) -> io::Result<()> {
    if !access.is_ours {
        Err(io::Error::other("it belongs to another user"))
    } else if access.is_open_to_others {
        Err(io::Error::other("other users have access to it"))
    } else {
        Ok(())
    }
}

/// Where a directory for [`trusted_directory`] goes. Root in another user's HOME, as under sudo or
/// in a CI container, gets one of its own, since neither may trust the other's.
pub fn own_directory(base: &Path, name: &str) -> PathBuf {
    let nearest_access = || {
        base.ancestors()
            .find_map(|path| platform::access_to_path(path, &path.metadata().ok()?).ok())
    };
    let is_guest = platform::is_root() && nearest_access().is_some_and(|access| !access.is_ours);
    if is_guest {
        base.join(format!("{name}-root"))
    } else {
        base.join(name)
    }
}

/// Creates a directory if need be, and fails unless it is ours alone.
pub fn trusted_directory(path: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path).or_else(|_| {
        create_directories(path.parent().unwrap_or(path))?;
        // It may have just been made by another process; what counts is what is there.
        let created = platform::create_private_directory(path);
        fs::symlink_metadata(path).map_err(|absent| created.err().unwrap_or(absent))
    })?;
    require_private(platform::access_to_path(path, &metadata)?)
}

/// Reads a file only if nobody else can have written or read it.
pub fn read_trusted(path: &Path) -> io::Result<Vec<u8>> {
    let file = super::patiently(|| owner::private_options().read(true).open(path))?;
    require_private(platform::access_to_file(&file)?)?;
    super::read_limited(&file, 16 << 20, file.metadata()?.len())
}

/// A new file that is private from its creation.
pub fn create(path: &Path, content: &[u8]) -> io::Result<File> {
    let mut file = platform::create_private_file(path)?;
    owner::adopt(path);
    file.write_all(content)?;
    Ok(file)
}

/// A new file with the content of `original`, past or future, that only the original's owner can read.
pub fn create_copy(path: &Path, content: &[u8], original: &Path) -> io::Result<File> {
    let mut file = platform::create_private_file(path)?;
    match original.metadata() {
        Ok(metadata) => platform::give_to_owner_of(&file, &metadata),
        Err(_) => owner::adopt(path),
    }
    file.write_all(content)?;
    Ok(file)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Synced,
    /// For what may be lost in a power cut.
    Unsynced,
}

/// Replaces a file of our own by rename, so that it can be read without a lock.
pub fn replace(path: &Path, content: &[u8], durability: Durability) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    let staged = tempfile::Builder::new()
        .prefix(".new")
        .make_in(directory, |staged| create(staged, content))?;
    if durability == Durability::Synced {
        super::sync(staged.as_file())?;
    }
    let closed = staged.into_temp_path();
    super::rename(&closed, path)
}

/// A private directory that is removed on drop, with all that is in it.
pub struct ScratchDirectory(PathBuf);

impl ScratchDirectory {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchDirectory {
    fn drop(&mut self) {
        let _ = super::patiently(|| fs::remove_dir_all(&self.0));
    }
}

pub fn scratch_directory() -> io::Result<ScratchDirectory> {
    scratch_directory_in(&std::env::temp_dir()).map(ScratchDirectory)
}

/// Creates a private directory that the caller has to remove.
pub fn scratch_directory_in(parent: &Path) -> io::Result<PathBuf> {
    let created = tempfile::Builder::new()
        .prefix(SCRATCH_PREFIX)
        .disable_cleanup(true)
        .make_in(parent, platform::create_private_directory)?;
    Ok(created.path().to_owned())
}

pub fn is_in_scratch_directory(file: &Path) -> bool {
    file.parent()
        .and_then(Path::file_name)
        .is_some_and(|name| name.to_string_lossy().starts_with(SCRATCH_PREFIX))
}

/// A directory's entries by name; none if it cannot be read.
pub fn list(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn age(metadata: &Metadata) -> Duration {
    let age = || metadata.modified().ok()?.elapsed().ok();
    age().unwrap_or_default()
}

pub fn is_older_than(path: &Path, limit: Duration) -> bool {
    path.metadata().is_ok_and(|metadata| age(&metadata) > limit)
}
