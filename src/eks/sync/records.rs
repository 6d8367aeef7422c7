//! The syncs that made a kubeconfig's contexts, for `config sync --again`.
//!
//! Format 1: `syncs/FILE-SCOPE.json`, named by digests of the kubeconfig's path and of the sync's scope.
//! So a sync replaces the record of the last one with its scope, and parallel syncs need no lock.
//!
//! The records are not in the kubeconfig, because a file that someone else wrote must not choose which
//! profiles are used or which contexts are pruned.

use super::{known::Fingerprints, options::SyncRequest};
use crate::{
    report::{Code, Error, IoContext, Result},
    sys::{
        digest::digest,
        environment::Environment,
        fs::{
            links,
            private::{self, Durability},
        },
        process::paste,
    },
};
use serde::{Deserialize, Serialize};
use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

const FORMAT: u32 = 1;
/// How long the record of a deleted kubeconfig is kept, in case that file comes back.
const ORPHAN_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Serialize, Deserialize)]
pub struct SyncRecord {
    version: u32,
    kubeconfig: String,
    /// Whether `--kubeconfig` named the file.
    pub is_named: bool,
    /// When the sync was first run. Syncs are repeated in that order.
    pub created: SystemTime,
    pub request: SyncRequest,
    /// The contexts that the sync has made or adopted. Empty once it has pruned them all.
    pub contexts: Fingerprints,
    #[serde(skip)]
    path: PathBuf,
}

impl SyncRecord {
    fn read(path: &Path) -> Result<Self> {
        let unusable = |error: Error| {
            let remove = paste::remove_file(path);
            error.hint(format!("to forget that sync: {remove}"))
        };
        let bytes = private::read_trusted(path).reading(path, Code::Usage);
        let record = serde_json::from_slice::<Self>(&bytes.map_err(unusable)?).ok();
        match record.filter(|record| record.version == FORMAT) {
            Some(record) => Ok(Self {
                path: path.to_owned(),
                ..record
            }),
            None => Err(unusable(Code::Usage.error(format!(
                "the record of a sync in {} is damaged, or is from a newer kubemoor",
                path.display()
            )))),
        }
    }

    /// A user who has removed all the contexts of a sync does not want them back.
    pub fn is_wanted(&self, present: &Fingerprints) -> bool {
        self.contexts.is_empty() || !self.contexts.is_disjoint(present)
    }

    pub fn forget_command(&self) -> String {
        paste::remove_file(&self.path)
    }
}

/// The records of one kubeconfig.
pub struct SyncRecords {
    /// `None` without a home directory.
    directory: Option<PathBuf>,
    kubeconfig: PathBuf,
}

impl SyncRecords {
    pub fn of(kubeconfig: &Path, environment: &Environment) -> Self {
        let state = environment.state_directory();
        Self {
            directory: state.map(|state| private::own_directory(&state, "syncs")),
            kubeconfig: links::resolve(kubeconfig).unwrap_or_else(|_| kubeconfig.to_owned()),
        }
    }

    fn prefix(&self) -> String {
        digest([self.kubeconfig.as_os_str().as_encoded_bytes()])
    }

    fn paths(&self) -> Vec<PathBuf> {
        let mut paths = self
            .directory
            .as_deref()
            .map(private::list)
            .unwrap_or_default();
        // A file that is still being written has no extension yet.
        paths.retain(|path| path.extension() == Some("json".as_ref()));
        paths
    }

    pub fn all(&self) -> Vec<Result<SyncRecord>> {
        let prefix = self.prefix();
        let is_ours = |path: &&PathBuf| {
            let name = path.file_name().unwrap_or_default();
            name.to_string_lossy().starts_with(&prefix)
        };
        let paths = self.paths();
        paths
            .iter()
            .filter(is_ours)
            .map(|path| SyncRecord::read(path))
            .collect()
    }

    /// Records a sync that wanted the contexts `wanted`, and left the contexts `present` in the files.
    /// Returns the request that it replaces.
    pub fn save(
        &self,
        request: &SyncRequest,
        is_named: bool,
        wanted: &Fingerprints,
        present: &Fingerprints,
    ) -> Result<Option<SyncRequest>> {
        let Some(directory) = &self.directory else {
            return Ok(None);
        };
        let name = format!("{}-{}.json", self.prefix(), digest([request.scope()]));
        let path = directory.join(name);
        let earlier = SyncRecord::read(&path).ok();
        // The earlier contexts include those of places that could not be listed this time.
        let earlier_contexts = earlier.iter().flat_map(|record| &record.contexts);
        let contexts = wanted.iter().chain(earlier_contexts);
        let contexts: Fingerprints = contexts
            .filter(|it| present.contains(*it))
            .cloned()
            .collect();
        if contexts.is_empty() && earlier.is_none() {
            return Ok(None);
        }
        let record = SyncRecord {
            version: FORMAT,
            kubeconfig: self.kubeconfig.to_string_lossy().into_owned(),
            is_named,
            created: (earlier.as_ref()).map_or_else(SystemTime::now, |it| it.created),
            request: request.clone(),
            contexts,
            path,
        };
        let stored = private::trusted_directory(directory).and_then(|()| {
            let json = serde_json::to_vec_pretty(&record)?;
            private::replace(&record.path, &json, Durability::Synced)
        });
        stored.writing(&record.path)?;
        self.remove_orphans();
        Ok(earlier.map(|record| record.request))
    }

    fn remove_orphans(&self) {
        for path in self.paths() {
            let is_old = private::is_older_than(&path, ORPHAN_AGE);
            let is_orphan = |record: SyncRecord| !Path::new(&record.kubeconfig).exists();
            if is_old && SyncRecord::read(&path).is_ok_and(is_orphan) {
                let _ = std::fs::remove_file(&path);
            }
        }
    }
}
