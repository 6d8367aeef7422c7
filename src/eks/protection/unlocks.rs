//! What `kubemoor unlock` stores. Format 1: `unlocks/KEY.json`, where KEY is the protection's key.
//!
//! A desktop app lacks the variables that a terminal's start-up files set. So that both find the same
//! directory, it is under HOME whatever `XDG_STATE_HOME` says.

use super::Protection;
use crate::{
    report::{Code, IoContext, Result},
    sys::{
        environment::Environment,
        fs::{
            self,
            private::{self, Durability},
        },
        time::{from_unix_seconds, unix_seconds},
    },
};
use serde::{Deserialize, Serialize};
use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Unlock {
    version: u32,
    /// The name that the context had, for the message of `kubemoor lock`.
    context: String,
    /// In seconds since 1970.
    until: u64,
}

impl Unlock {
    /// `None` if the file is missing, damaged or of another format, or if its time is over.
    fn in_force(path: &Path) -> Option<Self> {
        let unlock: Self = serde_json::from_slice(&private::read_trusted(path).ok()?).ok()?;
        (unlock.version == FORMAT && unlock.until > unix_seconds(SystemTime::now()))
            .then_some(unlock)
    }
}

fn directory(environment: &Environment) -> Option<PathBuf> {
    let under_home = environment.clone().without(&["XDG_STATE_HOME"]);
    let state = under_home
        .state_directory()
        .or_else(|| environment.state_directory())?;
    Some(private::own_directory(&state, "unlocks"))
}

fn file_name(protection: &Protection) -> String {
    format!("{}.json", protection.key())
}

/// When the unlock of this context ends, if it is unlocked.
pub(super) fn end_of(protection: &Protection, environment: &Environment) -> Option<SystemTime> {
    let unlock = Unlock::in_force(&directory(environment)?.join(file_name(protection)))?;
    Some(from_unix_seconds(unlock.until))
}

/// Replaces any earlier unlock of the context, even a longer one.
pub fn unlock(
    context: &str,
    protection: &Protection,
    until: SystemTime,
    environment: &Environment,
) -> Result<()> {
    let directory = directory(environment).ok_or_else(|| {
        Code::Write
            .error("HOME is not set, so there is no place to store the unlock")
            .hint("set HOME, or use `kubemoor shell` or `kubemoor exec`, which need no unlock")
    })?;
    private::trusted_directory(&directory).writing(&directory)?;
    let unlock = Unlock {
        version: FORMAT,
        context: context.to_owned(),
        until: unix_seconds(until),
    };
    let path = directory.join(file_name(protection));
    let json = serde_json::to_vec(&unlock).map_err(Into::into);
    json.and_then(|json| private::replace(&path, &json, Durability::Unsynced))
        .writing(&path)
}

/// Ends the unlock of one context, and returns whether there was one. That includes an unlock from before
/// the context's entry was changed, because a running app still uses the old entry.
pub fn lock(context: &str, protection: &Protection, environment: &Environment) -> Result<bool> {
    let mut was_unlocked = false;
    for file in all_files(environment) {
        let has_that_name = || Unlock::in_force(&file).is_some_and(|it| it.context == context);
        if file.ends_with(file_name(protection)) || has_that_name() {
            was_unlocked |= remove(&file)?.is_some();
        }
    }
    Ok(was_unlocked)
}

fn all_files(environment: &Environment) -> Vec<PathBuf> {
    let files = directory(environment).map(|directory| private::list(&directory));
    files.unwrap_or_default()
}

/// Ends every unlock, and returns the names of the contexts that were unlocked.
pub fn lock_all(environment: &Environment) -> Result<Vec<String>> {
    let mut contexts = Vec::new();
    for file in all_files(environment) {
        contexts.extend(remove(&file)?.map(|unlock| unlock.context));
    }
    contexts.sort();
    Ok(contexts)
}

fn remove(path: &Path) -> Result<Option<Unlock>> {
    let unlock = Unlock::in_force(path);
    fs::optional(std::fs::remove_file(path)).writing(path)?;
    Ok(unlock)
}
