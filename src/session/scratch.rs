//! A private directory for one run. It holds plans and credentials, so the next run removes it if
//! this one is killed.

use crate::{
    report::{IoContext, Result},
    sys::fs::{
        claim::{Claim, Occupant},
        private::{self, ScratchDirectory},
    },
};
use std::path::{Path, PathBuf};

const MARKER: &str = "in-use";
const HEADER: &str = "kubemoor scratch directory (format 1)\n";

pub struct Scratch {
    // The fields are dropped in this order, and Windows cannot remove a directory with an open file.
    _marker: Claim,
    directory: ScratchDirectory,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let parent = std::env::temp_dir();
        sweep(&parent);
        let directory = private::scratch_directory().writing(&parent)?;
        let marker = directory.path().join(MARKER);
        Ok(Self {
            _marker: Claim::create(&marker, HEADER.as_bytes()).writing(&marker)?,
            directory,
        })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// A claim that is held for as long as this directory is in use.
    pub fn marker(&self) -> PathBuf {
        self.file(MARKER)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    /// A private file with this content, in place of any earlier one.
    pub fn write(&self, name: &str, content: &[u8]) -> Result<std::fs::File> {
        let path = self.file(name);
        let _ = std::fs::remove_file(&path);
        private::create(&path, content).writing(&path)
    }

    /// Terraform does not always notice that a plan did not fit on the disk.
    pub fn require_room(&self) -> Result<()> {
        let written = self.write("room", &[0; 1 << 16]);
        let _ = std::fs::remove_file(self.file("room"));
        written
            .map(drop)
            .map_err(|error| error.hint("free some space there, or point TMPDIR elsewhere"))
    }
}

fn sweep(parent: &Path) {
    for directory in private::list(parent) {
        let marker = directory.join(MARKER);
        if private::is_in_scratch_directory(&marker)
            && let Occupant::Leftover(claim) = Claim::inspect(&marker, HEADER)
        {
            drop(claim);
            let _ = std::fs::remove_dir_all(directory);
        }
    }
}
