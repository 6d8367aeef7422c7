//! Writes the files of a transaction, and their history.

use super::{
    history::{History, VersionKind},
    locks::Locks,
    reading::Inspection,
    replace::{self, Commit, Reading},
    snapshot::Snapshot,
    turn::Turn,
};
use crate::{
    kubeconfig::edit::Significance,
    report::{self, Error, Result},
    sys::environment::Environment,
};
use std::{collections::BTreeMap, path::Path};

/// The next content of each member that an edit concerns, by position. It is `None` if nothing changes.
pub type Rewrites = BTreeMap<usize, Option<Vec<u8>>>;

/// False if the first file had changed since it was read, and so nothing was written.
pub fn write_all(
    rewrites: &Rewrites,
    snapshots: &mut [Option<Snapshot>],
    turn: &Turn,
    significance: Significance,
) -> Result<bool> {
    let mut written: Vec<String> = Vec::new();
    for (&index, new) in rewrites {
        let (Some(snapshot), Some(locks)) = (&mut snapshots[index], turn.locks(index)) else {
            continue;
        };
        let Some(reading) = snapshot.reading.take() else {
            continue;
        };
        let inspection = &mut snapshot.inspection;
        inspection.remember();
        let Some(new) = new else { continue };
        let mention_written = |error| written.iter().fold(error, Error::hint);
        if !write(locks, reading, &inspection.document.bytes(), new).map_err(mention_written)? {
            return match written.is_empty() {
                true => Ok(false),
                false => Err(mention_written(replace::still_written(&inspection.file))),
            };
        }
        let history = &inspection.history;
        if significance == Significance::Migration {
            history.pin_newest(VersionKind::PinnedForMigration);
        }
        match significance {
            Significance::Switch => history.record(new, VersionKind::Switched),
            _ => history.record(new, VersionKind::Written),
        }
        let file = inspection.file.display();
        written.push(format!("{file} was changed before this failure"));
    }
    Ok(true)
}

/// Like one step of [`write_all`], for a file whose `old` content may be broken.
pub fn write_whole(
    path: &Path,
    locks: &Locks,
    reading: Reading,
    old: &[u8],
    new: &[u8],
    environment: &Environment,
) -> Result<bool> {
    let history = History::of(path, environment);
    if !history.is_kept() {
        return write(locks, reading, old, new);
    }
    match Inspection::of(path, old.to_vec(), environment) {
        Ok(mut inspection) => inspection.remember(),
        Err(_) => {
            history.pin_newest(VersionKind::Pinned);
            history.record(old, VersionKind::Broken);
        }
    }
    let is_written = write(locks, reading, old, new)?;
    if is_written {
        history.record(new, VersionKind::Written);
    }
    Ok(is_written)
}

/// False if another program has given the file other content than `old`.
fn write(locks: &Locks, mut reading: Reading, old: &[u8], new: &[u8]) -> Result<bool> {
    let target = &locks.queue.target;
    loop {
        let used = reading.method;
        let Commit::Retry(method) = replace::commit(locks, reading, old, new)? else {
            return Ok(true);
        };
        if method == used {
            report::trace("another program wrote the file meanwhile; reading it again");
            locks.pause(target, || replace::still_written(target))?;
        }
        let (bytes, again) = replace::read(locks, method)?;
        if bytes.unwrap_or_default() != old {
            return Ok(false);
        }
        reading = again;
    }
}
