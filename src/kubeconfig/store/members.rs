//! The paths that a transaction reads, and what may be done with each.

use super::replace;
use crate::{
    environment::Environment,
    error::Result,
    fs::{links, owner},
    kubeconfig::{
        edit::MemberAccess,
        locate::{self, FileKey},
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
    /// A named file that is a member of `KUBECONFIG` comes with the others, as kubectl reads them with it.
    pub fn locate(flag: Option<&Path>, environment: &Environment) -> Result<Self> {
        let mut paths = locate::locate(flag, environment)?;
        let mut named = None;
        if flag.is_some() {
            let mut listed = locate::locate(None, environment).unwrap_or_default();
            let key = FileKey::of(&paths[0]);
            named = listed.iter().position(|member| FileKey::of(member) == key);
            if let Some(position) = named {
                listed[position] = paths.remove(0);
                paths = listed;
            }
            named.get_or_insert(0);
        }
        Ok(Self {
            paths,
            named,
            prefers_first: false,
        })
    }

    pub fn only(path: &Path) -> Self {
        Self {
            paths: vec![path.to_owned()],
            named: None,
            prefers_first: false,
        }
    }

    /// Keeps a file out of the edit, unless it is the named or the only one.
    pub fn leave_out(&mut self, path: &Path) {
        let position = self.paths.iter().position(|member| member == path);
        if let Some(position) =
            position.filter(|position| self.paths.len() > 1 && Some(*position) != self.named)
        {
            self.paths.remove(position);
            self.named = self
                .named
                .map(|named| named - usize::from(named > position));
        }
    }

    /// The members that the command line lets an edit write.
    pub fn editable(&self) -> &[PathBuf] {
        match self.named {
            Some(named) => &self.paths[named..=named],
            None => &self.paths,
        }
    }

    /// `kubectl config`'s choice for a new entry: the first file that exists, else the last.
    pub fn default(&self) -> usize {
        let first_file = self.paths.iter().position(|path| path.is_file());
        let last_missing = || self.paths.iter().rposition(|path| !path.exists());
        match self.prefers_first {
            true => 0,
            false => first_file.or_else(last_missing).unwrap_or(0),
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
