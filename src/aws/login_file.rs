//! A file in which the AWS CLI keeps a login. We read it too, and rewrite it after a refresh.

use super::cache::Cache;
use crate::{
    report::{self, IoContext, Result},
    sys::{
        fs::{
            self,
            private::{self, Durability},
        },
        locked,
        time::{parse_timestamp, timestamp},
    },
};
use serde::{Serialize, de::DeserializeOwned};
use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard},
    time::{Duration, SystemTime},
};

/// A login is refreshed when it has less than this left.
pub const REFRESH_WINDOW: Duration = Duration::from_secs(5 * 60);
/// Longer than a call's deadline, so that a second refresh cannot start while the first may be running.
const LOCK_PATIENCE: Duration = Duration::from_secs(35);

pub struct LoginFile {
    path: PathBuf,
    lock_name: String,
}

/// Keeps out other threads, and other processes as far as the cache directory can hold a lock.
pub struct RefreshLock {
    _processes: Option<File>,
    _threads: MutexGuard<'static, ()>,
}

impl LoginFile {
    pub fn new(directory: &Path, name: &str, lock_name: String) -> Self {
        Self {
            path: directory.join(format!("{name}.json")),
            lock_name,
        }
    }

    /// `None` if the file is missing or damaged. The cure for both is to log in.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&fs::read_small(&self.path).ok()?).ok()
    }

    /// A refresh token works once, so only one caller at a time may refresh. Read again once locked.
    pub fn lock(&self, cache: &Cache) -> RefreshLock {
        static THREADS: Mutex<()> = Mutex::new(());
        let threads = locked(&THREADS);
        RefreshLock {
            _processes: cache.lock(&self.lock_name, LOCK_PATIENCE),
            _threads: threads,
        }
    }

    /// Replaces the file by rename, because the AWS CLI reads it without a lock.
    pub fn save(&self, login: &impl Serialize) -> Result<()> {
        // If the file is a symlink, the link stays.
        let path = self
            .path
            .canonicalize()
            .unwrap_or_else(|_| self.path.clone());
        let write = || -> io::Result<()> {
            private::create_directories(path.parent().unwrap_or(&path))?;
            private::replace(&path, &serde_json::to_vec(login)?, Durability::Synced)
        };
        write().writing(&path)
    }

    /// If the file is a symlink, the link goes too.
    pub fn remove(&self) -> Result<()> {
        let target = self.path.canonicalize().ok();
        for path in target.iter().chain([&self.path]) {
            fs::optional(std::fs::remove_file(path)).writing(path)?;
        }
        Ok(())
    }

    /// The refreshed login serves this call even if it cannot be stored, as on a read-only mount.
    pub fn save_refreshed(&self, login: &impl Serialize) {
        if let Err(error) = self.save(login) {
            report::warn(format!("the login was refreshed, but {}", error.message));
        }
    }
}

/// Whether a time in such a file is more than `margin` away.
pub fn lasts(expires_at: &str, margin: Duration) -> bool {
    parse_timestamp(expires_at).is_some_and(|expiry| expiry > SystemTime::now() + margin)
}

/// The time after an `expiresIn`, in the AWS CLI's spelling.
pub fn time_after(seconds: i32) -> String {
    timestamp(SystemTime::now() + Duration::from_secs(seconds.try_into().unwrap_or(0)))
}
