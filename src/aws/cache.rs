//! Caches temporary credentials that cost a call to AWS or a prompt. If the cache cannot be used,
//! they are fetched again, and the command still succeeds.
//!
//! A key is a digest of everything that goes into the exchange, the source credential included, so
//! a new login or an edited profile misses by construction. Format 1: `credentials/KEY.json`.

use crate::{
    report::{self, IoContext, Result},
    sys::{
        environment::Environment,
        fs::{
            self, lock,
            private::{self, Durability},
        },
        time::{from_unix_seconds, unix_seconds},
    },
};
use aws_credential_types::Credentials;
use serde::{Deserialize, Serialize};
use std::{
    cell::RefCell,
    collections::BTreeSet,
    fs::File,
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

const FORMAT: u32 = 1;
/// A session is renewed when it could no longer back a token of full length. A short session is
/// renewed half-way through instead.
const RENEWAL_SECONDS: u64 = 15 * 60;
const LEAST_USEFUL_SECONDS: u64 = 2 * 60;
/// How long one caller's exchange may take before those who wait for it let another caller try.
pub const PATIENCE: Duration = Duration::from_secs(5);
const LOCK_ATTEMPTS: usize = 3;
const LEFTOVER_AGE: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum CacheMode {
    #[default]
    Use,
    Refresh,
    Off,
}

#[derive(Serialize, Deserialize)]
struct CachedSession {
    version: u32,
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    issued: u64,
    expires: u64,
    /// The SSO logins that the session was made from, directly or through other roles. The first
    /// release did not record them.
    logins: Option<BTreeSet<String>>,
}

impl CachedSession {
    fn read(path: &Path) -> Option<Self> {
        let entry: Self = serde_json::from_slice(&private::read_trusted(path).ok()?).ok()?;
        (entry.version == FORMAT).then_some(entry)
    }

    fn seconds_left(&self) -> u64 {
        self.expires.saturating_sub(unix_seconds(SystemTime::now()))
    }

    fn is_fresh(&self) -> bool {
        let half_of_life = self.expires.saturating_sub(self.issued) / 2;
        self.seconds_left() > half_of_life.clamp(LEAST_USEFUL_SECONDS, RENEWAL_SECONDS)
    }

    fn credentials(self) -> Credentials {
        Credentials::new(
            self.access_key_id,
            self.secret_access_key,
            self.session_token,
            Some(from_unix_seconds(self.expires)),
            "cache",
        )
    }
}

pub struct Cache {
    directory: Option<PathBuf>,
    mode: CacheMode,
    logins: RefCell<BTreeSet<String>>,
}

impl Cache {
    pub fn new(environment: &Environment, mode: CacheMode) -> Self {
        Self {
            directory: environment
                .cache_directory()
                .map(|cache| private::own_directory(&cache, "credentials")),
            mode,
            logins: RefCell::default(),
        }
    }

    fn trusted_directory(&self) -> Option<&Path> {
        let directory = self.directory.as_deref()?;
        let distrust = |cause: &io::Error| {
            report::trace(format!(
                "not using the cache in {}: {cause}",
                directory.display()
            ))
        };
        private::trusted_directory(directory)
            .inspect_err(distrust)
            .ok()
            .map(|()| directory)
    }

    fn entry_path(&self, key: &str) -> Option<PathBuf> {
        if self.mode == CacheMode::Off {
            return None;
        }
        Some(self.trusted_directory()?.join(format!("{key}.json")))
    }

    fn read(&self, path: &Path, wanted: fn(&CachedSession) -> bool) -> Option<Credentials> {
        if self.mode != CacheMode::Use {
            return None;
        }
        let entry = CachedSession::read(path).filter(wanted)?;
        report::trace(format!(
            "cache hit, good for {} more seconds",
            entry.seconds_left()
        ));
        Some(entry.credentials())
    }

    /// Gives even a session that is due for renewal, for when renewing it would need a prompt.
    pub fn still_usable(&self, key: &str) -> Option<Credentials> {
        self.read(&self.entry_path(key)?, |entry| {
            entry.seconds_left() > LEAST_USEFUL_SECONDS
        })
    }

    /// Of all callers that miss one key together, one runs `exchange`.
    pub fn get_or_exchange(
        &self,
        key: &str,
        patience: Duration,
        exchange: impl FnOnce() -> Result<Credentials>,
    ) -> Result<Credentials> {
        let Some(path) = self.entry_path(key) else {
            return exchange();
        };
        if let Some(hit) = self.read(&path, CachedSession::is_fresh) {
            return Ok(hit);
        }
        // If the holder of one lock hangs, those who wait for it compete for the next lock.
        let mut held = None;
        for attempt in 0..LOCK_ATTEMPTS {
            held = self.lock(&format!("{key}.{attempt}"), patience);
            if let Some(hit) = self.read(&path, CachedSession::is_fresh) {
                return Ok(hit);
            }
            if held.is_some() {
                break;
            }
        }
        report::trace("cache miss");
        let credentials = exchange()?;
        if let Err(cause) = store(&path, &credentials, &self.logins.borrow()) {
            report::trace(format!("cannot write to the cache: {cause}"));
        }
        drop(held);
        prune(path.parent().unwrap_or(&path));
        Ok(credentials)
    }

    /// Records that the sessions which are stored from now on come from this SSO login.
    pub fn attribute_to(&self, login: String) {
        self.logins.borrow_mut().insert(login);
    }

    /// Deletes the sessions that come from the SSO logins that `has_ended` names, or may.
    pub fn forget_sessions_of(&self, has_ended: impl Fn(&String) -> bool) -> Result<()> {
        let is_affected = |entry: CachedSession| {
            let sources = entry.logins;
            sources.is_none_or(|sources| sources.iter().any(&has_ended))
        };
        for path in self
            .trusted_directory()
            .map(private::list)
            .unwrap_or_default()
        {
            if CachedSession::read(&path).is_some_and(is_affected) {
                fs::optional(std::fs::remove_file(&path)).writing(&path)?;
            }
        }
        Ok(())
    }

    pub fn lock(&self, name: &str, patience: Duration) -> Option<File> {
        let file = self.lock_file(name)?;
        lock::acquire_within(&file, patience).ok()?.then_some(file)
    }

    /// Opens the file of a lock, without taking the lock.
    pub fn lock_file(&self, name: &str) -> Option<File> {
        self.touch(&format!("{name}.lock"))
    }

    /// A marker is an empty file that tells other processes when something happened. It lasts a day.
    pub fn set_marker(&self, name: &str) {
        self.touch(name);
    }

    pub fn marker_age(&self, name: &str) -> Option<Duration> {
        let metadata = self.trusted_directory()?.join(name).metadata().ok()?;
        Some(private::age(&metadata))
    }

    pub fn remove_marker(&self, name: &str) {
        if let Some(directory) = self.trusted_directory() {
            let _ = std::fs::remove_file(directory.join(name));
        }
    }

    fn touch(&self, name: &str) -> Option<File> {
        let file = lock::open(&self.trusted_directory()?.join(name)).ok()?;
        let _ = file.set_modified(SystemTime::now());
        Some(file)
    }
}

/// Deletes every cached session.
pub fn clear(environment: &Environment) -> Result<()> {
    if let Some(directory) = Cache::new(environment, CacheMode::Off).directory {
        fs::optional(std::fs::remove_dir_all(&directory)).writing(&directory)?;
        report::note(format!("cleared {}", directory.display()));
    }
    Ok(())
}

fn store(path: &Path, credentials: &Credentials, logins: &BTreeSet<String>) -> io::Result<()> {
    // Keys without a session token are long-lived, whatever expiry a helper claims for them.
    let (Some(expiry), Some(_)) = (credentials.expiry(), credentials.session_token()) else {
        return Ok(());
    };
    let entry = CachedSession {
        version: FORMAT,
        access_key_id: credentials.access_key_id().to_owned(),
        secret_access_key: credentials.secret_access_key().to_owned(),
        session_token: credentials.session_token().map(str::to_owned),
        issued: unix_seconds(SystemTime::now()),
        expires: unix_seconds(expiry),
        logins: Some(logins.clone()),
    };
    private::replace(path, &serde_json::to_vec(&entry)?, Durability::Unsynced)
}

fn prune(directory: &Path) {
    for path in private::list(directory) {
        let left_over = || {
            path.metadata()
                .is_ok_and(|metadata| private::age(&metadata) > LEFTOVER_AGE)
        };
        if CachedSession::read(&path).map_or_else(left_over, |entry| entry.seconds_left() == 0) {
            let _ = std::fs::remove_file(&path);
        }
    }
}
