//! The latest failures of `token`, for `doctor`: Terraform hides a plugin's message.
//!
//! Format 1: `failures/TIME-PID.json`. One file a failure, so parallel calls need no lock.

use crate::{
    environment::Environment,
    error::Error,
    fs::private::{self, Durability},
    text::timestamp,
};
use serde::{Deserialize, Serialize};
use std::{
    path::PathBuf,
    time::{SystemTime, UNIX_EPOCH},
};

const FORMAT: u32 = 1;
const KEPT: usize = 20;
const TEXT_LIMIT: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Failure {
    version: u32,
    pub time: String,
    pub cluster: Option<String>,
    pub identity_source: Option<String>,
    pub exit_code: u8,
    pub error: String,
    pub hints: Vec<String>,
}

fn directory(environment: &Environment) -> Option<PathBuf> {
    Some(private::own_directory(
        &environment.state_directory()?,
        "failures",
    ))
}

/// Oldest first. A name that starts with a dot is still being written.
fn records(environment: &Environment) -> Vec<PathBuf> {
    let mut paths = directory(environment)
        .map(|directory| private::list(&directory))
        .unwrap_or_default();
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "json")
    });
    paths
}

/// Best effort: it never adds a failure of its own.
pub fn record(
    environment: &Environment,
    cluster: Option<&str>,
    identity_source: Option<&str>,
    error: &Error,
) {
    let Some(directory) =
        directory(environment).filter(|directory| private::trusted_directory(directory).is_ok())
    else {
        return;
    };
    let bounded = |text: &str| text.chars().take(TEXT_LIMIT).collect::<String>();
    let now = SystemTime::now();
    let failure = Failure {
        version: FORMAT,
        time: timestamp(now),
        cluster: cluster.map(bounded),
        identity_source: identity_source.map(bounded),
        exit_code: error.code as u8,
        error: bounded(&error.message),
        hints: error.hints().iter().map(|hint| bounded(hint)).collect(),
    };
    let name = format!(
        "{:020}-{}.json",
        now.duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_nanos(),
        std::process::id()
    );
    let _ = private::replace(
        &directory.join(name),
        &serde_json::to_vec(&failure).unwrap_or_default(),
        Durability::Unsynced,
    );
    for old in records(environment).iter().rev().skip(KEPT) {
        let _ = std::fs::remove_file(old);
    }
}

/// Newest first, and each message once: Terraform runs a failing plugin many times over.
pub fn recent(environment: &Environment) -> Vec<Failure> {
    let read =
        |path: &PathBuf| serde_json::from_slice::<Failure>(&private::read_trusted(path).ok()?).ok();
    let mut failures: Vec<Failure> = Vec::new();
    for failure in records(environment)
        .iter()
        .rev()
        .filter_map(read)
        .filter(|failure| failure.version == FORMAT)
    {
        if !failures
            .iter()
            .any(|newer| newer.error == failure.error && newer.cluster == failure.cluster)
        {
            failures.push(failure);
        }
    }
    failures
}
