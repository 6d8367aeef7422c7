//! Resolves and makes symbolic links.

use super::platform;
use std::{
    env::consts::EXE_SUFFIX,
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
};

/// Follows symlinks to the file that a write would reach, even if it does not exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = real_directory(path)?;
    for _ in 0..40 {
        match fs::read_link(&path) {
            Ok(target) => path = real_directory(&path.parent().unwrap_or(&path).join(target))?,
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Resolves every component but the last, as far as they exist.
pub fn real_directory(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let real = path.ancestors().skip(1).find_map(|ancestor| {
        let rest = path.strip_prefix(ancestor).ok()?;
        Some(real_path(ancestor).ok()?.join(rest))
    });
    Ok(real.unwrap_or(path))
}

/// Resolves every component of a path that exists. Unlike [`fs::canonicalize`], it gives a path
/// that is fit to show and to hand to other programs: on Windows, one without `\\?\`.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).map(platform::plain_path)
}

/// A resolved path as [`fs::canonicalize`] spells it. Stored names are made from this spelling.
pub use platform::canonical_spelling;

/// A file in the same directory, named after `path`.
pub fn sibling(path: &Path, prefix: &str, suffix: &str) -> PathBuf {
    let mut name = OsString::from(prefix);
    name.push(path.file_name().unwrap_or_default());
    name.push(suffix);
    path.with_file_name(name)
}

/// Makes `name` in `directory` start `program`, and gives the new path. On Unix that is a symlink.
/// On Windows, where symlinks need a privilege, it is a copy called `NAME.exe`.
pub fn link_program(program: &Path, directory: &Path, name: &str) -> io::Result<PathBuf> {
    let link = directory.join(format!("{name}{EXE_SUFFIX}"));
    platform::link_program(program, &link)?;
    Ok(link)
}
