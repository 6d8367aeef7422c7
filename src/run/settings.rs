//! What `run` was told. It reaches the stand-ins through a file in its scratch directory.

use super::scratch::Scratch;
use crate::{
    error::{Code, IoContext, Result},
    fs::private,
    terraform::{Destination, Fallback},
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
}

/// The kubeconfig that a SOURCE gave, for the providers to fall back on.
#[derive(Clone, Serialize, Deserialize)]
pub struct SourceKubeconfig {
    pub path: PathBuf,
    pub contexts: Vec<SourceContext>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SourceContext {
    pub name: String,
    /// `None` if the cluster does not exist.
    pub server: Option<String>,
    pub eks_name: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct SettingsFile {
    version: u32,
    settings: RunSettings,
}

impl SourceKubeconfig {
    pub fn fallback(&self) -> Fallback {
        let destination = |context: &SourceContext| Destination {
            context: context.name.clone(),
            server: context.server.clone(),
            eks_name: context.eks_name.clone(),
        };
        Fallback {
            contexts: self.contexts.iter().map(destination).collect(),
        }
    }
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
    }
}
