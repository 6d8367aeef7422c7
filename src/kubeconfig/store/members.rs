//! The paths that a transaction reads, and what may be done with each.

use super::replace;
use crate::{
    kubeconfig::{edit::MemberAccess, locate},
    report::Result,
    sys::{
        environment::Environment,
        fs::{links, owner},
    },
};
use std::path::{Path, PathBuf};

pub struct Members {
    /// In the order of `KUBECONFIG`. Never empty.
    pub paths: Vec<PathBuf>,
    /// The position of the file that `--kubeconfig` names.
    pub named: Option<usize>,
    /// What has no other place goes into the first member even if that does not exist, as with the AWS CLI.
    pub prefers_first: bool,
}

impl Members {
    pub fn locate(flag: Option<&Path>, environment: &Environment) -> Result<Self> {
        match flag {
            Some(flag) => {
                let listed = locate::locate(None, environment).unwrap_or_default();
                Ok(Self::among(listed, Some(environment.expand_home(flag))))
            }
            None => Ok(Self::among(locate::locate(None, environment)?, None)),
        }
    }

    /// A named file that is one of the listed comes with the others, as kubectl reads them with it.
    pub fn among(mut listed: Vec<PathBuf>, named_file: Option<PathBuf>) -> Self {
        let named = named_file.map(|file| match locate::position_of(&file, &listed) {
            Some(position) => {
                listed[position] = file;
                position
            }
            None => {
                listed = vec![file];
                0
            }
        });
        Self {
            paths: listed,
            named,
            prefers_first: false,
        }
    }

    pub fn only(path: &Path) -> Self {
        Self::among(vec![path.to_owned()], None)
    }

    /// The members that the command line lets an edit write.
    pub fn editable(&self) -> &[PathBuf] {
        match self.named {
            Some(named) => &self.paths[named..=named],
            None => &self.paths,
        }
    }

    /// The named member, or else `kubectl config`'s choice for a new entry: the first file that exists,
    /// else the last.
    pub fn default(&self) -> usize {
        let first_file = self.paths.iter().position(|path| path.is_file());
        let last_missing = || self.paths.iter().rposition(|path| !path.exists());
        match self.named {
            Some(named) => named,
            None if self.prefers_first => 0,
            None => first_file.or_else(last_missing).unwrap_or(0),
        }
    }
}

/// Whether a write could succeed, be the file there or not.
pub fn can_write(path: &Path) -> bool {
    links::resolve(path).is_ok_and(|target| replace::check_writable(&target).is_ok())
}

pub fn access(path: &Path, readable: bool) -> MemberAccess {
    MemberAccess {
        readable,
        writable: readable && can_write(path),
        private: !owner::is_open_to_others(path),
    }
}
