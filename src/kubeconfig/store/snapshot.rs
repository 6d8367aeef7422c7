//! Reads the members of a transaction.

use super::{
    in_place,
    reading::Inspection,
    replace::{self, Method, Reading},
    transaction::{Transaction, WriteMode},
    turn::{Turn, target},
};
use crate::{
    kubeconfig::files,
    report::{Code, Result},
};
use std::path::Path;

/// A member as one round of a transaction found it.
pub struct Snapshot {
    pub inspection: Inspection,
    pub exists: bool,
    /// Set if the member was read under both its locks.
    pub reading: Option<Reading>,
}

impl Transaction<'_> {
    /// Returns `None`, with a warning, for a member that is skipped.
    pub(super) fn snapshot(
        &self,
        index: usize,
        turn: &Turn,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Snapshot>> {
        let path = &self.members.paths[index];
        let is_editable = self.members.editable().contains(path);
        let mut skip = |reason: String| {
            warnings.push(format!("skipping a file in KUBECONFIG: {reason}"));
            Ok(None)
        };
        // To open a FIFO could wait for ever, and reading it would use it up. /dev/null is just empty.
        let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
        if is_special && path != Path::new("/dev/null") {
            if self.members.editable() == [path.clone()] {
                replace::check_writable(path)?;
            }
            return skip(format!("{} is not a regular file", path.display()));
        }
        let snapshot = self.read_bytes(index, turn).and_then(|(bytes, reading)| {
            Ok(Snapshot {
                exists: bytes.is_some(),
                inspection: Inspection::of(path, bytes.unwrap_or_default(), self.environment)?,
                reading,
            })
        });
        let snapshot = match snapshot {
            Err(error) if error.code == Code::Kubeconfig && !is_editable => {
                return skip(error.message);
            }
            snapshot => snapshot?,
        };
        let loss = snapshot.inspection.loss.filter(|loss| loss.is_most());
        if let Some(loss) = loss.filter(|_| is_editable && self.warns_of_loss) {
            let (what, cure) = (loss.describe(path), loss.cure(path));
            warnings.push(format!("{what}; to bring back what is lost: `{cure}`"));
        }
        Ok(Some(snapshot))
    }

    /// A member's content once no other program is writing it. `None` if there is no such file.
    pub(super) fn read_bytes(
        &self,
        index: usize,
        turn: &Turn,
    ) -> Result<(Option<Vec<u8>>, Option<Reading>)> {
        let path = &self.members.paths[index];
        if let Some(locks) = turn.locks(index) {
            let (bytes, reading) = replace::read(locks, Method::Rename)?;
            return Ok((bytes, Some(reading)));
        }
        let target = target(path)?;
        // A dry run does not wait for another program that is writing.
        let bytes = if self.mode == WriteMode::Write {
            let queue = turn.queue(&target).map(AsRef::as_ref);
            replace::read_finished(path, queue, self.lock_timeout)?
        } else {
            files::read_bytes(path)?
        };
        // After a kill, this is what the next write to the file will find.
        let bytes = bytes.map(|bytes| in_place::interrupted(&target, &bytes).unwrap_or(bytes));
        Ok((bytes, None))
    }
}
