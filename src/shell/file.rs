//! One shell's file: refreshing it, and ending it.

use super::{content::content, held_back::HeldBack, rescue::rescue};
use crate::{
    entries::served::Server,
    environment::Environment,
    error::Result,
    fs::private::{self, Durability},
    kubeconfig::{
        document::Document,
        files::{ENDED_SHELL, Files, shell_has_ended},
        model::Config,
        store::{
            previous::Previous,
            transaction::{Members, Transaction, WriteMode},
        },
        yaml,
    },
};
use serde::{Deserialize, Serialize};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// Such a file has only contexts, and the real files follow it in `KUBECONFIG`. A shell that was opened
/// before an upgrade has one.
pub(super) const FIRST_FORMAT: u32 = 1;
pub(super) const FORMAT: u32 = 2;
const PATIENCE_AT_THE_END: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct ShellFile {
    pub(super) version: u32,
    pub(super) path: PathBuf,
    /// Absolute, so that a `cd` in the shell changes nothing.
    pub(super) real_paths: Vec<PathBuf>,
}

fn ended() -> String {
    format!(
        "# A `kubemoor shell` that has ended (format {FORMAT}). This stops whatever has outlived it.\n\
         apiVersion: v1\nkind: Config\ncurrent-context: {ENDED_SHELL}\n"
    )
}

pub(super) fn has_ended(path: &Path) -> bool {
    let ended = ended();
    crate::fs::read(path, ended.len()).is_ok_and(|bytes| bytes == ended.as_bytes())
}

impl ShellFile {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn real_paths(&self) -> &[PathBuf] {
        &self.real_paths
    }

    /// The shell's `KUBECONFIG`.
    pub fn read_paths(&self) -> Vec<PathBuf> {
        let real = self
            .real_paths
            .iter()
            .filter(|_| self.version == FIRST_FORMAT);
        [&self.path].into_iter().chain(real).cloned().collect()
    }

    pub fn require_open(&self) -> Result<()> {
        match has_ended(&self.path) {
            true => Err(shell_has_ended()),
            false => Ok(()),
        }
    }

    /// What the file would hold after a refresh, with nothing written.
    pub fn preview(&self, environment: &Environment) -> Result<Config> {
        let present = Files::load(std::slice::from_ref(&self.path))?;
        let real = Files::load(&self.real_paths)?;
        let server = Server::of(&real, environment)?;
        let present = &present.members[0].config;
        Ok(content(present, &real, Some(&server), &HeldBack::default()).config)
    }

    /// Brings the copies into step with the real files, and makes the changes that were held back.
    pub fn refresh(&self, held_back: &HeldBack, environment: &Environment) -> Result<()> {
        self.refresh_from(None, held_back, environment)
    }

    /// `seed` takes the place of what the file holds.
    pub(super) fn refresh_from(
        &self,
        seed: Option<&Config>,
        held_back: &HeldBack,
        environment: &Environment,
    ) -> Result<()> {
        let outcome = self.transaction(None, environment).replace(|present| {
            if present == ended().as_bytes() {
                return Ok((None, present.to_vec()));
            }
            // Read under the file's lock, so that of two refreshes the later one's view stays.
            let real = Files::load(&self.real_paths)?;
            let server = (self.version != FIRST_FORMAT).then(|| Server::of(&real, environment));
            let present = match seed {
                Some(seed) => seed.clone(),
                None => self.parse(present)?,
            };
            let next = content(&present, &real, server.transpose()?.as_ref(), held_back);
            let text = format!(
                "# The kubeconfig of one `kubemoor shell` (format {}). It goes with that shell.\n{}",
                self.version,
                yaml::to_text(&next.config.to_value())
            );
            Ok((Some(next.renamed), text.into_bytes()))
        })?;
        if let Some(renamed) = outcome.result.filter(|renamed| !renamed.is_empty()) {
            Previous::of(&self.path, environment).follow(&renamed);
        }
        Ok(())
    }

    /// Saves what other tools have added, and leaves a file that stops every client.
    pub(super) fn end(&self, environment: &Environment) {
        let transaction = self.transaction(Some(PATIENCE_AT_THE_END), environment);
        let replaced = transaction.replace(|last| Ok((last.to_vec(), ended().into_bytes())));
        let last = match replaced {
            Ok(outcome) => outcome.result,
            // Such as over the lock of a kubectl that was killed with the shell.
            Err(_) => {
                let last = std::fs::read(&self.path).unwrap_or_default();
                if private::replace(&self.path, ended().as_bytes(), Durability::Unsynced).is_err() {
                    let _ = std::fs::remove_file(&self.path);
                }
                last
            }
        };
        if let Ok(last) = self.parse(&last) {
            rescue(&last, &self.real_paths);
        }
    }

    fn parse(&self, bytes: &[u8]) -> Result<Config> {
        let document = Document::parse(bytes.to_vec()).map_err(|error| error.in_file(&self.path));
        Ok(document?.config())
    }

    fn transaction<'a>(
        &self,
        patience: Option<Duration>,
        environment: &'a Environment,
    ) -> Transaction<'a> {
        let members = Members::only(&self.path);
        Transaction::new(environment, members, WriteMode::Write, patience)
    }
}
