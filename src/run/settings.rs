//! What `run` was told. It reaches the shims through a file in its scratch directory.

use super::scratch::Scratch;
pub use crate::terraform::connection::SourceContext;
use crate::{
    error::{Code, IoContext, Result},
    fs::private,
};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const FILE: &str = "run.json";
const FORMAT: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RunSettings {
    pub allowed_replacements: Vec<String>,
    pub trusted_providers: Vec<String>,
    /// `None` without a SOURCE.
    pub kubeconfig: Option<SourceKubeconfig>,
    pub verbose: bool,
    #[serde(default)]
    pub converges: bool,
    /// Where the starts of Terraform leave their records: the outermost run's scratch directory.
    #[serde(default)]
    pub records: Option<PathBuf>,
    /// Terraform stands right after the `--`, though a wrapper comes between it and the shim.
    #[serde(default)]
    pub is_direct: bool,
}

/// The kubeconfig that a SOURCE gave, for the providers to fall back on.
#[derive(Clone, Serialize, Deserialize)]
pub struct SourceKubeconfig {
    pub path: PathBuf,
    pub contexts: Vec<SourceContext>,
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

    /// A `run` inside another keeps the outer one's consent, and its SOURCE unless it has its own.
    pub fn inherit(&mut self, outer: Self) {
        self.allowed_replacements.extend(outer.allowed_replacements);
        self.trusted_providers.extend(outer.trusted_providers);
        self.kubeconfig = self.kubeconfig.take().or(outer.kubeconfig);
        self.verbose |= outer.verbose;
        self.converges |= outer.converges;
        self.records = outer.records.or(self.records.take());
        self.is_direct = false;
    }
}
