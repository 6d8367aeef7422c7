//! Whether this process runs in a shell, as its variables tell.

use super::file::{FIRST_FORMAT, FORMAT, ShellFile};
use crate::{
    environment::Environment,
    error::{Code, Error},
};

/// For prompts: the context that a shell, or a command of `exec`, was started on.
pub const CONTEXT_VARIABLE: &str = "KUBEMOOR_CONTEXT";
/// Names the shell's file.
pub const FILE_VARIABLE: &str = "KUBEMOOR_SHELL";
/// Carries `KUBECONFIG` past the user's start-up files, which often set it.
pub(super) const CARRIER_VARIABLE: &str = "KUBEMOOR_SHELL_KUBECONFIG";
pub(super) const REAL_FILES_VARIABLE: &str = "KUBEMOOR_SHELL_REAL_FILES";

pub enum Whereabouts {
    Outside,
    Inside(ShellFile),
    /// In a shell that is open, but `KUBECONFIG` has been set to something else.
    Astray(ShellFile),
}

impl Whereabouts {
    pub fn of(environment: &Environment) -> Self {
        let Some(path) = environment.path(FILE_VARIABLE) else {
            return Self::Outside;
        };
        let (version, mut real_paths) = match environment.raw(REAL_FILES_VARIABLE) {
            Some(_) => (FORMAT, environment.paths(REAL_FILES_VARIABLE)),
            None => (FIRST_FORMAT, environment.paths(CARRIER_VARIABLE)),
        };
        real_paths.retain(|real| *real != path);
        let file = ShellFile {
            version,
            path,
            real_paths,
        };
        if file.real_paths.is_empty() {
            Self::Outside
        } else if environment.paths("KUBECONFIG").first() == Some(&file.path) {
            Self::Inside(file)
        } else if file.path.exists() && file.require_open().is_ok() {
            Self::Astray(file)
        } else {
            Self::Outside
        }
    }
}

pub const ASTRAY: &str = "KUBECONFIG was set again in this `kubemoor shell`";

pub fn would_move_other_terminals(is_astray: bool) -> Error {
    if !is_astray {
        return Code::Usage
            .error("this could switch your other terminals to another context, which nothing in `kubemoor shell` may do")
            .hint("run it outside this shell, or name the file with --kubeconfig");
    }
    let way_back = match cfg!(windows) {
        true => format!("$env:KUBECONFIG = $env:{CARRIER_VARIABLE}"),
        false => format!("export KUBECONFIG=\"${CARRIER_VARIABLE}\""),
    };
    Code::Usage
        .error(format!(
            "{ASTRAY}, so kubectl follows your other terminals, and this would switch them all"
        ))
        .hint(format!(
            "to get the shell's own context back, run: {way_back}"
        ))
        .hint("to switch them all, name the file with --kubeconfig")
}
