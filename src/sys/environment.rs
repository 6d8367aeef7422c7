//! The process's environment, read once, and the directories that follow from it.

use crate::sys::process;
use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

/// Has no `Debug`: it holds keys.
#[derive(Clone, Default)]
pub struct Environment {
    variables: Vec<(OsString, OsString)>,
    /// Looked up only if HOME is not set, as under systemd and cloud-init.
    account_home: Option<PathBuf>,
}

impl Environment {
    pub fn read() -> Self {
        let has_home = std::env::var_os("HOME").is_some();
        Self {
            variables: std::env::vars_os().collect(),
            account_home: (!has_home).then(process::account_home).flatten(),
        }
    }

    pub fn empty() -> Self {
        Self::default()
    }

    pub fn with(mut self, overrides: impl IntoIterator<Item = (String, String)>) -> Self {
        for (name, value) in overrides {
            self.variables.push((name.into(), value.into()));
        }
        self
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        for name in names {
            self.variables
                .retain(|(key, _)| !process::is_same_variable(key, name));
        }
        self
    }

    /// In order, so that an override comes after what it overrides.
    pub fn variables(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.variables.iter().map(|(name, value)| (name, value))
    }

    /// For the few variables where being empty means something.
    pub fn even_if_empty(&self, name: &str) -> Option<&OsStr> {
        let mut newest_first = self.variables.iter().rev();
        let (_, value) = newest_first.find(|(key, _)| process::is_same_variable(key, name))?;
        Some(value)
    }

    /// An empty variable counts as unset.
    pub fn raw(&self, name: &str) -> Option<&OsStr> {
        self.even_if_empty(name).filter(|value| !value.is_empty())
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.raw(name)
            .map(|value| value.to_string_lossy().into_owned())
    }

    pub fn first_of(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.get(name))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name)
            .is_some_and(|value| !["0", "false", "no"].contains(&value.to_lowercase().as_str()))
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.raw(name).map(PathBuf::from)
    }

    /// The members of a list such as `KUBECONFIG`, without blanks and repeats.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for path in self.raw(name).into_iter().flat_map(std::env::split_paths) {
            if !path.as_os_str().is_empty() && !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths
    }

    /// Where kubectl looks for `.kube`.
    pub fn home(&self) -> Option<PathBuf> {
        process::kubectl_home(|name| self.path(name))
    }

    /// What `~` means, and where our own files go. Unlike kubectl's home on Windows, it does not
    /// move when a kubeconfig appears.
    fn user_home(&self) -> Option<PathBuf> {
        process::user_home(|name| self.path(name))
    }

    /// Where the AWS CLI looks for `.aws`. Unlike kubectl, it falls back on the passwd entry.
    pub fn aws_home(&self) -> Option<PathBuf> {
        process::aws_home(|name| self.path(name)).or_else(|| self.account_home.clone())
    }

    /// Expands a leading `~` in a path from the AWS configuration.
    pub fn expand_aws_home(&self, path: &Path) -> PathBuf {
        expand_tilde(path, self.aws_home())
    }

    /// Expands a leading `~`, which arrives as it is from `--flag=~/x` and from config files.
    pub fn expand_home(&self, path: &Path) -> PathBuf {
        expand_tilde(path, self.user_home())
    }

    /// For what can be fetched again.
    pub fn cache_directory(&self) -> Option<PathBuf> {
        self.own_directory("XDG_CACHE_HOME", ".cache")
    }

    /// For history, failure records and generated kubeconfigs.
    pub fn state_directory(&self) -> Option<PathBuf> {
        self.own_directory("XDG_STATE_HOME", ".local/state")
    }

    fn own_directory(&self, variable: &str, under_home: &str) -> Option<PathBuf> {
        let base = self.path(variable).filter(|path| path.is_absolute());
        let base = base.or_else(|| Some(self.user_home()?.join(under_home)))?;
        Some(base.join("kubemoor"))
    }

    pub fn find_program(&self, name: impl AsRef<OsStr>) -> Option<PathBuf> {
        let directory = std::env::current_dir().unwrap_or_default();
        which::which_in(name, self.raw("PATH"), directory).ok()
    }
}

fn expand_tilde(path: &Path, home: Option<PathBuf>) -> PathBuf {
    match (path.strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
