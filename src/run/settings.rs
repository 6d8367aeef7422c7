//! What the processes inside one `run` share through its scratch directory: the options, which the shims
//! read, and the records that each Terraform process leaves.

use crate::{
    report::{Code, IoContext, Result},
    session::scratch::Scratch,
    sys::{digest::digest, fs::private},
    terraform::analysis::{permissions::AllowedReplacement, providers::GeneratedContext},
};
use serde::{Deserialize, Serialize};
use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

const FILE: &str = "run.json";
const FORMAT: u32 = 2;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RunSettings {
    pub allowed_replacements: Vec<String>,
    pub allowed_fallbacks: Vec<String>,
    /// `None` unless `--cluster-name`, `--cluster-id` or `--context` was given.
    pub kubeconfig: Option<SourceKubeconfig>,
    pub verbose: bool,
    pub converges: bool,
    /// `--no-guard`.
    pub overrides_the_guard: bool,
    /// Where each Terraform process leaves its records: the outermost run's scratch directory.
    pub records: Records,
    /// The program that `TG_TF_PATH` named before it was pointed at a shim.
    pub terragrunt_program: Option<PathBuf>,
}

/// The kubeconfig that `run` generated for the providers to fall back on.
#[derive(Clone, Serialize, Deserialize)]
pub struct SourceKubeconfig {
    pub path: PathBuf,
    pub contexts: Vec<GeneratedContext>,
}

#[derive(Serialize, Deserialize)]
struct SettingsFile {
    version: u32,
    settings: RunSettings,
}

impl RunSettings {
    pub fn save(&self, scratch: &Scratch) -> Result<()> {
        let file = SettingsFile {
            version: FORMAT,
            settings: self.clone(),
        };
        let json = serde_json::to_vec(&file).map_err(std::io::Error::from);
        scratch.write(FILE, &json.writing(scratch.path())?)?;
        Ok(())
    }

    pub fn load(scratch: &Path) -> Result<Self> {
        let path = scratch.join(FILE);
        let bytes = private::read_trusted(&path).reading(&path, Code::Usage)?;
        match serde_json::from_slice::<SettingsFile>(&bytes) {
            Ok(file) if file.version == FORMAT => Ok(file.settings),
            _ => Err(Code::Usage
                .error("the enclosing `kubemoor run` is of another version")
                .hint("use one version of kubemoor for both")),
        }
    }

    /// A `run` inside another keeps the outer one's permissions, and its kubeconfig until it generates its own.
    pub fn inherit(&mut self, outer: Self) {
        self.allowed_replacements.extend(outer.allowed_replacements);
        self.allowed_fallbacks.extend(outer.allowed_fallbacks);
        self.kubeconfig = outer.kubeconfig;
        self.verbose |= outer.verbose;
        self.converges |= outer.converges;
        self.overrides_the_guard |= outer.overrides_the_guard;
        self.records = outer.records;
        self.terragrunt_program = outer.terragrunt_program;
    }
}

/// A directory in which each record is a small file.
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
