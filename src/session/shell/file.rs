//! The kubeconfig of one shell, and how it is refreshed.

use super::{content::content, local_changes::LocalChanges};
use crate::{
    kubeconfig::{
        document::Document,
        files::{Files, Member, shell_has_ended},
        kuberc::Kuberc,
        locate::FileKey,
        model::Config,
        store::{
            previous::Previous,
            transaction::{Members, Transaction, WriteMode},
        },
    },
    report::{self, Code, Error, Result},
    session::{credentials::UserCopier, directory::SHELL},
    sys::{
        environment::Environment,
        fs::{self, private},
    },
};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The format of a shell's marker, which is this struct as JSON.
const FORMAT: u32 = 3;
const HEADER: &str =
    "# The kubeconfig of one `kubemoor shell` (format 2). It goes with that shell.\n";

#[derive(Serialize, Deserialize)]
pub struct ShellFile {
    version: u32,
    pub(super) path: PathBuf,
    /// Absolute, so that a `cd` in the shell changes nothing.
    pub(super) real_paths: Vec<PathBuf>,
    /// The shell's kuberc. Another terminal that refreshes the file may have a different one.
    #[serde(default)]
    kuberc: Kuberc,
}

impl ShellFile {
    pub(super) fn new(path: PathBuf, real_paths: Vec<PathBuf>, environment: &Environment) -> Self {
        Self {
            version: FORMAT,
            path,
            real_paths,
            kuberc: Kuberc::of(environment),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn real_paths(&self) -> &[PathBuf] {
        &self.real_paths
    }

    pub fn require_open(&self) -> Result<()> {
        let ended = SHELL.ended_kubeconfig();
        match fs::read(&self.path, ended.len()).is_ok_and(|bytes| bytes == ended.as_bytes()) {
            true => Err(shell_has_ended()),
            false => Ok(()),
        }
    }

    /// What the file would hold after a refresh, with nothing written.
    pub fn preview(&self, environment: &Environment) -> Result<Config> {
        let present = Files::load(std::slice::from_ref(&self.path))?;
        let real = Files::load(&self.real_paths)?;
        let users = UserCopier::new(&real, &self.kuberc, environment);
        let present = &present.members[0].config;
        Ok(content(present, &users, &LocalChanges::default())?.config)
    }

    /// Updates the copies from the real files, and applies the changes that are for this shell only.
    pub fn refresh(&self, local_changes: &LocalChanges, environment: &Environment) -> Result<()> {
        let outcome = self.transaction(environment).replace(|present| {
            if present == SHELL.ended_kubeconfig().as_bytes() {
                return Ok((None, present.to_vec()));
            }
            // Read under the file's lock, so that the later of two refreshes wins.
            let real = Files::load(&self.real_paths)?;
            let users = UserCopier::new(&real, &self.kuberc, environment);
            let present = Document::parse(present.to_vec())
                .map_err(|error| error.in_file(&self.path))?
                .config();
            let next = content(&present, &users, local_changes)?;
            Ok((Some(next.renamed), text_of(next.config).into_bytes()))
        })?;
        if let Some(renamed) = outcome.result.filter(|renamed| !renamed.is_empty()) {
            Previous::of(&self.path, environment).follow(&renamed);
        }
        Ok(())
    }

    /// Writes the file for the first time, and returns its text. `loaded` are files that have been parsed
    /// already, and `initial` takes the place of the file's present content.
    pub(super) fn create(
        &self,
        loaded: &Files,
        initial: &Config,
        start: &LocalChanges,
        environment: &Environment,
    ) -> Result<String> {
        let outcome = self.transaction(environment).replace(|_| {
            let real = Files::reload(&self.real_paths, loaded)?;
            let users = UserCopier::new(&real, &self.kuberc, environment);
            let next = content(initial, &users, start)?.config;
            // The context may have been renamed or removed since it was looked up.
            let members = vec![Member::new(&self.path, Some(next))];
            let mut written = Files { members };
            written.resolve(written.require_current()?)?;
            let text = text_of(written.members.swap_remove(0).config);
            Ok((text.clone(), text.into_bytes()))
        })?;
        Ok(outcome.result)
    }

    fn transaction<'a>(&self, environment: &'a Environment) -> Transaction<'a> {
        Transaction::new(
            environment,
            Members::only(&self.path),
            WriteMode::Write,
            None,
        )
    }
}

fn text_of(config: Config) -> String {
    let mut text = config.into_text();
    text.insert_str(0, HEADER);
    text
}

/// After a write to `changed`, refreshes every shell except `own` that reads one of those files. The
/// write has succeeded, so a failure here is only a warning.
pub fn refresh_others(changed: &[&Path], own: Option<&ShellFile>, environment: &Environment) {
    let changed: Vec<_> = changed.iter().map(|path| FileKey::of(path)).collect();
    let is_changed = |real: &PathBuf| changed.contains(&FileKey::of(real));
    for marker in SHELL.open_sessions(environment) {
        let bytes = private::read_trusted(&marker).unwrap_or_default();
        let Ok(shell) = serde_json::from_slice::<ShellFile>(&bytes) else {
            continue;
        };
        if own.is_some_and(|own| own.path == shell.path) || !shell.real_paths.iter().any(is_changed)
        {
            continue;
        }
        let refreshed = match shell.version {
            FORMAT => shell.refresh(&LocalChanges::default(), environment),
            // This version cannot tell whether that shell was killed, so it warns only once.
            _ => {
                let _ = std::fs::remove_file(marker);
                Err(another_format())
            }
        };
        if let Err(error) = refreshed {
            report::warn(format!(
                "an open `kubemoor shell` does not see the change: {}",
                error.message
            ));
        }
    }
}

pub(super) fn another_format() -> Error {
    Code::Usage
        .error("the `kubemoor shell` was started by a version of kubemoor whose files this one cannot use")
        .hint("leave it with `exit`, and start `kubemoor shell` again")
}
