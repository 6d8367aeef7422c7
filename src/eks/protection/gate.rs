//! Decides whether a protected context gets a token, and whose. It never asks the user.

use super::{Protection, Viewer, permit, unlocks};
use crate::{
    aws::target::{IdentityFlags, Target},
    kubeconfig::{
        files::Files,
        locate::{command_on, locate},
        model::Section,
    },
    report::{Code, Error, Result},
    sys::{
        environment::Environment,
        process::paste::{flag, operand},
    },
};
use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

/// A client keeps a token until its stated expiry. Where `lock` or `unlock` could change the answer,
/// that expiry is this near, so that a running app follows within this time.
const RECHECK_AFTER: Duration = Duration::from_secs(60);

pub struct Gate {
    pub protection: Protection,
    /// Where else to look for the context's name, if the files of `KUBECONFIG` lack it.
    pub other_files: Vec<PathBuf>,
}

impl Gate {
    /// `None` unless the context is protected.
    pub fn of_context(files: &Files, context: &str) -> Option<Self> {
        Some(Self {
            protection: Protection::of_context(files, context)?,
            other_files: files.existing().map(|member| member.path.clone()).collect(),
        })
    }

    /// Whether the context signs as its own identity now.
    pub fn is_open(&self, environment: &Environment) -> bool {
        permit::covers(&self.protection, environment)
            || unlocks::end_of(&self.protection, environment).is_some()
    }

    /// Fails if the context would get no token at all.
    pub fn require_access(&self, environment: &Environment) -> Result<()> {
        match self.refuses(environment) {
            true => Err(self.refusal(environment)),
            false => Ok(()),
        }
    }

    pub fn refuses(&self, environment: &Environment) -> bool {
        self.protection.viewer.is_none() && !self.is_open(environment)
    }

    /// Returns what to sign for, which is `target` or the viewer's, and the latest expiry that the token may state.
    pub fn admit(
        &self,
        mut target: Target,
        environment: &Environment,
    ) -> Result<(Target, Option<SystemTime>)> {
        let recheck = SystemTime::now() + RECHECK_AFTER;
        let latest_expiry = if permit::covers(&self.protection, environment) {
            None
        } else if let Some(end) = unlocks::end_of(&self.protection, environment) {
            Some(end.min(recheck))
        } else if let Some(viewer) = &self.protection.viewer {
            target.identity = identity_of(viewer, target.identity);
            Some(recheck)
        } else {
            return Err(self.refusal(environment));
        };
        Ok((target, latest_expiry))
    }

    fn refusal(&self, environment: &Environment) -> Error {
        let Some((name, file)) = self.find_context(environment) else {
            return Code::Denied
                .error("this context is protected, and is in neither KUBECONFIG nor ~/.kube/config")
                .hint(
                    "to work in it, name it and its file: kubemoor shell --kubeconfig FILE CONTEXT",
                )
                .hint("`kubemoor exec`, `run --context` and `unlock` take --kubeconfig too");
        };
        Self::refusal_of(&name, file.as_deref(), environment)
    }

    /// The error for a context that gets no token. Its hints pass `file` as `--kubeconfig`.
    pub fn refusal_of(name: &str, file: Option<&Path>, environment: &Environment) -> Error {
        let command = |name: &str| command_on(file, &format!("kubemoor {name}"));
        let (word, context_flag) = (operand(name), flag("--context", name));
        // `exec` would take such a name for a flag.
        let suits_exec = !name.starts_with('-');
        let is_terraform = environment.raw("TF_PLUGIN_MAGIC_COOKIE").is_some();
        let one_command = match suits_exec && !is_terraform {
            true => format!("{} {word}", command("exec")),
            false => format!("{} {context_flag}", command("run")),
        };
        Code::Denied
            .error(format!("context `{name}` is protected"))
            .hint(format!("to work in it: {} {word}", command("shell")))
            .hint(format!("for one command: {one_command} -- COMMAND"))
            .hint(format!(
                "for every program, for a while: {} {word}",
                command("unlock")
            ))
    }

    /// A client does not tell its plugin which context it uses, so this looks for the one that has the
    /// protection. With the name comes its file, if a command would not find the context without that.
    fn find_context(&self, environment: &Environment) -> Option<(String, Option<PathBuf>)> {
        let name_in = |paths: &[PathBuf]| {
            // Reading a pipe would block, or take what the client has yet to read.
            let paths: Vec<_> = paths
                .iter()
                .filter(|path| path.is_file())
                .cloned()
                .collect();
            let files = Files::load(&paths).ok()?;
            let mut names = files
                .current()
                .into_iter()
                .chain(files.names(Section::Context));
            let key = Some(self.protection.key());
            let is_this =
                |name: &&str| Protection::of_context(&files, name).map(|found| found.key()) == key;
            names.find(is_this).map(str::to_owned)
        };
        let usual_files = |environment: &Environment| locate(None, environment).unwrap_or_default();
        if let Some(name) = name_in(&usual_files(environment)) {
            return Some((name, None));
        }
        let default = usual_files(&environment.clone().without(&["KUBECONFIG"]));
        let others = self.other_files.iter().cloned().chain(default);
        others
            .chain(environment.path("KUBE_CONFIG_PATH"))
            .find_map(|file| Some((name_in(std::slice::from_ref(&file))?, Some(file))))
    }
}

/// The viewer's role is assumed in place of the entry's own, from the same credentials. The viewer's
/// profile replaces those credentials too.
fn identity_of(viewer: &Viewer, own: IdentityFlags) -> IdentityFlags {
    match viewer {
        Viewer::Role(arn) => IdentityFlags {
            role_arn: Some(arn.clone()),
            external_id: None,
            duration_seconds: None,
            mfa_serial: None,
            ..own
        },
        Viewer::Profile(name) => IdentityFlags {
            profile: Some(name.clone()),
            region: own.region,
            token_endpoint: own.token_endpoint,
            mfa_code: own.mfa_code,
            refresh: own.refresh,
            no_cache: own.no_cache,
            cache_process: own.cache_process,
            ..IdentityFlags::default()
        },
    }
}
