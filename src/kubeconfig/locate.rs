//! Finds the kubeconfig files that a command works on.

use crate::{
    report::{self, Code, Result},
    sys::{environment::Environment, fs, process::paste},
};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

/// The flag, else the members of `KUBECONFIG`, else `~/.kube/config`. Never empty.
pub fn locate(flag: Option<&Path>, environment: &Environment) -> Result<Vec<PathBuf>> {
    let listed = match flag {
        Some(path) => vec![path.to_owned()],
        None => environment.paths("KUBECONFIG"),
    };
    if !listed.is_empty() {
        let mut seen = HashSet::new();
        let files = listed.iter().map(|path| environment.expand_home(path));
        return Ok(files
            .filter(|path| seen.insert(FileKey::of(path)))
            .collect());
    }
    let home = environment.home().ok_or_else(|| {
        Code::Usage
            .error("HOME is not set, so there is no default kubeconfig")
            .hint("name a file with --kubeconfig or KUBECONFIG")
    })?;
    Ok(vec![home.join(".kube").join("config")])
}

/// A command of kubemoor or kubectl to paste, for the file that `--kubeconfig` has named, if any.
pub fn command_on(named_file: Option<&Path>, command: &str) -> String {
    match named_file {
        Some(file) => format!(
            "{command} {}",
            paste::flag("--kubeconfig", &file.to_string_lossy())
        ),
        None => command.to_owned(),
    }
}

/// Identifies a file, whichever path, symlink or hard link names it.
#[derive(PartialEq, Eq, Hash)]
pub enum FileKey {
    /// The device and inode of a file that has several hard links.
    Shared((u64, u64)),
    Path(PathBuf),
}

impl FileKey {
    pub fn of(path: &Path) -> Self {
        match fs::owner::shared_file_number(path) {
            Some(number) => Self::Shared(number),
            None => Self::Path(fs::links::resolve(path).unwrap_or_else(|_| path.to_owned())),
        }
    }
}

/// The position of a file in a list of paths, whichever of its names the list has.
pub fn position_of(file: &Path, paths: &[PathBuf]) -> Option<usize> {
    let key = FileKey::of(file);
    paths.iter().position(|path| FileKey::of(path) == key)
}

pub const TILDE_CURE: &str = "write $HOME in its place";

/// The problem, if `KUBECONFIG` has a `~`. We expand it, as the AWS CLI does, and kubectl does not.
pub fn tilde_problem(flag: Option<&Path>, environment: &Environment) -> Option<String> {
    if flag.is_some() {
        return None;
    }
    let members = environment.paths("KUBECONFIG");
    let path = members
        .iter()
        .find(|path| environment.expand_home(path) != **path)?;
    Some(format!(
        "kubectl will not find {} of KUBECONFIG, as it does not expand `~`",
        path.display()
    ))
}

pub fn warn_of_tilde(flag: Option<&Path>, environment: &Environment) {
    if let Some(problem) = tilde_problem(flag, environment) {
        report::warn(format!("{problem}; {TILDE_CURE}"));
    }
}
