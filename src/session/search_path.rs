//! PATH with and without a directory of shims, which are links to kubemoor under another program's name.

use crate::{
    report::{Code, Error, Result},
    sys::environment::Environment,
};
use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

/// One kind of shim, with the test for whether a directory holds shims of that kind.
pub struct Shims(pub fn(&Path) -> bool);

impl Shims {
    pub fn contains(&self, program: &OsStr) -> bool {
        Path::new(program).parent().is_some_and(self.0)
    }

    /// PATH without these shims, or `None` if PATH is unset.
    pub fn real_path(&self, environment: &Environment) -> Option<OsString> {
        let entries = std::env::split_paths(environment.raw("PATH")?);
        std::env::join_paths(entries.filter(|entry| !self.0(entry))).ok()
    }

    /// PATH with `directory` first and no other shims of this kind, or `None` if PATH is unset.
    pub fn path_with(
        &self,
        directory: PathBuf,
        environment: &Environment,
    ) -> Result<Option<OsString>> {
        let Some(real) = self.real_path(environment) else {
            return Ok(None);
        };
        let entries = [directory].into_iter().chain(std::env::split_paths(&real));
        std::env::join_paths(entries).map(Some).map_err(|_| {
            Code::Usage
                .error("the temporary directory's name cannot be put on PATH")
                .hint("point TMPDIR at a directory whose name does not contain the PATH separator")
        })
    }
}

pub fn not_found(name: &str) -> Error {
    Code::CommandNotFound.error(format!("cannot find `{name}` on PATH"))
}
