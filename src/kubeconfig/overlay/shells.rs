//! The overlays of the shells that are open.
//!
//! Format 1: `shells/DIGEST-OF-OVERLAY.json` names one shell's overlay and its real files.

use super::{content::content, held_back::HeldBack};
use crate::{
    environment::Environment,
    error::{IoContext, Result},
    fs::private::{self, Durability},
    kubeconfig::{
        document::Document,
        files::Files,
        locate::FileKey,
        model::{Config, Section},
        store::transaction::{Members, Transaction, WriteMode},
    },
    report,
    text::digest,
};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Names the overlay inside the shell.
pub const OVERLAY_VARIABLE: &str = "KUBEMOOR_SHELL";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Overlay {
    version: u32,
    path: PathBuf,
    /// The other members of the shell's `KUBECONFIG`, as absolute paths.
    real_paths: Vec<PathBuf>,
}

fn register(environment: &Environment) -> Option<PathBuf> {
    Some(private::own_directory(
        &environment.state_directory()?,
        "shells",
    ))
}

impl Overlay {
    /// That of the shell which we run in, if `KUBECONFIG` still has it.
    pub fn of(environment: &Environment) -> Option<Self> {
        let path = environment.path(OVERLAY_VARIABLE)?;
        let mut real_paths = environment.paths("KUBECONFIG");
        real_paths.remove(real_paths.iter().position(|member| *member == path)?);
        Some(Self {
            version: FORMAT,
            path,
            real_paths,
        })
    }

    /// Writes a new overlay with copies of the contexts in `files`, and lets later edits know of it.
    pub fn open(
        path: PathBuf,
        real_paths: Vec<PathBuf>,
        files: &Files,
        context: &str,
        environment: &Environment,
    ) -> Result<Self> {
        let first = content(&Config::default(), files, &HeldBack::switching_to(context));
        private::create(&path, &first).writing(&path)?;
        let overlay = Self {
            version: FORMAT,
            path,
            real_paths,
        };
        let registered = overlay
            .record(environment)
            .ok_or(std::io::ErrorKind::NotFound.into())
            .and_then(|record| {
                private::trusted_directory(record.parent().unwrap_or(&record))?;
                private::replace(
                    &record,
                    &serde_json::to_vec(&overlay)?,
                    Durability::Unsynced,
                )
            });
        if let Err(cause) = registered {
            report::warn(format!(
                "this shell will not follow edits that other terminals make: {cause}"
            ));
        }
        Ok(overlay)
    }

    pub fn close(self, environment: &Environment) {
        let _ = self.record(environment).map(std::fs::remove_file);
    }

    fn record(&self, environment: &Environment) -> Option<PathBuf> {
        let name = digest([self.path.as_os_str().as_encoded_bytes()]);
        Some(register(environment)?.join(name + ".json"))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Brings the copies into step with the real files, and makes the changes that were held back.
    pub fn refresh(&self, held_back: &HeldBack, environment: &Environment) -> Result<()> {
        let transaction = Transaction::new(
            environment,
            Members::only(&self.path),
            WriteMode::Write,
            None,
        );
        let refreshed = transaction.replace(|present| {
            // Read under the overlay's lock, so that of two edits the later one's view stays.
            let real = Files::load(&self.real_paths)?;
            let present =
                Document::parse(present.to_vec()).map_err(|error| error.in_file(&self.path))?;
            Ok(((), content(&present.config(), &real, held_back)))
        });
        refreshed.map(drop)
    }

    /// After a write to `changed`, refreshes our own shell and every other that reads one of those files.
    /// The write has landed, so trouble here is only a warning.
    pub fn refresh_all(changed: &[&Path], held_back: &HeldBack, environment: &Environment) {
        let own = Self::of(environment);
        let refresh = |overlay: &Self, held_back: &HeldBack| {
            if let Err(error) = overlay.refresh(held_back, environment) {
                report::warn(format!(
                    "an open `kubemoor shell` does not see the change: {}",
                    error.message
                ));
            }
        };
        own.iter().for_each(|own| refresh(own, held_back));
        let records = register(environment).map(|directory| private::list(&directory));
        for record in records.unwrap_or_default() {
            let other = private::read_trusted(&record)
                .ok()
                .and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
            let is_another = |other: &Self| {
                other.version == FORMAT && own.as_ref().is_none_or(|own| own.path != other.path)
            };
            let Some(other) = other.filter(is_another) else {
                continue;
            };
            let is_changed = |real: &PathBuf| {
                changed
                    .iter()
                    .any(|file| FileKey::of(file) == FileKey::of(real))
            };
            if !other.path.exists() {
                other.close(environment);
            } else if other.real_paths.iter().any(is_changed) {
                refresh(&other, &held_back.for_other_shells());
            }
        }
    }

    /// The clusters and users that a tool has put here, with the shell's own contexts, as a kubeconfig.
    pub fn own_entries(&self) -> Option<Vec<u8>> {
        let files = Files::load(std::slice::from_ref(&self.path)).ok()?;
        let has_any = Section::REFERENCED
            .into_iter()
            .any(|section| files.names(section).next().is_some());
        let present = &files.members.first().filter(|_| has_any)?.config;
        Some(content(present, &Files::default(), &HeldBack::default()))
    }
}
