//! What the Terraform processes inside one `run` tell each other and that run. Each record is a small
//! file in the scratch directory of the run.

use crate::{
    report::{Code, IoContext, Result},
    sys::{digest::digest, fs::private},
    terraform::analysis::permissions::AllowedReplacement,
};
use serde::{Deserialize, Serialize};
use std::{io::ErrorKind, path::PathBuf};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Records(pub PathBuf);

impl Records {
    pub fn note_start(&self) {
        let _ = private::create(&self.0.join("started"), b"");
    }

    pub fn has_start(&self) -> bool {
        self.0.join("started").exists()
    }

    /// The first Terraform to end decides the code.
    pub fn note_exit_code(&self, code: u8) {
        let _ = private::create(&self.0.join("exit-code"), code.to_string().as_bytes());
    }

    pub fn exit_code(&self) -> Option<u8> {
        let text = std::fs::read_to_string(self.0.join("exit-code"));
        text.ok()?.parse().ok()
    }

    /// Ties an allowance without a mark to the first object that it serves, and gives whether that is
    /// `object`. Of several starts at once, only one can make the record.
    pub fn claim(&self, given: &AllowedReplacement, object: &str) -> Result<bool> {
        let path = (self.0).join(format!("allowed-{}", digest([given.to_string()])));
        match private::create(&path, object.as_bytes()) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                Ok(std::fs::read_to_string(&path).reading(&path, Code::Usage)? == object)
            }
            created => created.map(|_| true).writing(&path),
        }
    }
}
