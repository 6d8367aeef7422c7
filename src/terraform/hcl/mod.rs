//! Reads a configuration's `.tf` and `.tofu` files and their JSON forms, as Terraform would
//! choose and merge them. Nothing is evaluated, and nothing needs `init`.
//!
//! Reading never fails. A file that cannot be read is passed over, and listed in
//! [`Configuration::unread`], since Terraform may understand what we do not.

mod body;
mod files;
mod json;
mod module;
mod native;
mod one_line;
mod trace;

pub use body::{Argument, Block, Body, Expression, Position, Shape};
pub use files::{Dialect, Unread};
pub use module::{Call, Mode, Module, ProviderBlock};
pub use one_line::quoted;

use serde::Deserialize;
use std::{
    collections::{HashMap, VecDeque},
    path::{Path, PathBuf},
};

/// Bounds the work on modules that call each other in a circle.
const MODULE_LIMIT: usize = 2000;
const DEPTH_LIMIT: usize = 32;

pub struct Configuration {
    /// The root module first, and then one for each call whose source is on this disk.
    pub modules: Vec<Module>,
    pub unread: Vec<Unread>,
}

impl Configuration {
    pub fn read(directory: &Path, dialect: Dialect) -> Self {
        let installed = installed_modules(directory);
        let (mut modules, mut unread) = (Vec::new(), Vec::new());
        let mut by_directory = HashMap::new();
        let mut pending = VecDeque::from([(Vec::new(), directory.to_owned())]);
        while modules.len() < MODULE_LIMIT
            && let Some((path, place)) = pending.pop_front()
        {
            let key = place.canonicalize().unwrap_or_else(|_| place.clone());
            let known = by_directory
                .entry(key)
                .or_insert_with(|| files::read_module(&place, dialect, &mut unread));
            let module = Module {
                path,
                ..known.clone()
            };
            for call in &module.calls {
                let path = [&module.path[..], std::slice::from_ref(&call.name)].concat();
                let source = match call.local_source() {
                    Some(source) => Some(place.join(source)),
                    None => installed.get(&path.join(".")).cloned(),
                };
                let source = source.filter(|source| source.is_dir() && path.len() <= DEPTH_LIMIT);
                pending.extend(source.map(|source| (path, source)));
            }
            modules.push(module);
        }
        Self { modules, unread }
    }

    /// A root module of one file, whose name tells its syntax.
    #[cfg(any(test, fuzzing))]
    pub fn of_text(name: &str, text: &str) -> Self {
        let (mut root, mut unread) = (Module::default(), Vec::new());
        match files::parse(Path::new(name), text) {
            Ok(body) => root.add(body),
            Err(reason) => unread.push(Unread {
                file: name.into(),
                reason,
            }),
        }
        Self {
            modules: vec![root],
            unread,
        }
    }

    pub fn root(&self) -> &Module {
        &self.modules[0]
    }

    /// The module behind these calls, the outermost first.
    pub fn module(&self, path: &[impl AsRef<str>]) -> Option<&Module> {
        self.modules.iter().find(|module| {
            let wanted = path.iter().map(AsRef::as_ref);
            module.path.iter().map(String::as_str).eq(wanted)
        })
    }

    /// Whether every file and every called module was read.
    pub fn is_complete(&self) -> bool {
        let calls: usize = self.modules.iter().map(|module| module.calls.len()).sum();
        self.unread.is_empty() && calls + 1 == self.modules.len()
    }
}

/// A provider's version as `init` recorded it.
pub struct LockedProvider {
    /// Such as `registry.terraform.io/hashicorp/helm`.
    pub address: String,
    pub major_version: u32,
}

/// Empty if the directory has no lock file that can be read.
pub fn locked_providers(directory: &Path) -> Vec<LockedProvider> {
    let body = files::read(&directory.join(".terraform.lock.hcl")).unwrap_or_default();
    let locked = |block: &Block| {
        let version = block.body.get("version")?.text()?;
        Some(LockedProvider {
            address: block.labels.first()?.clone(),
            major_version: version.split('.').next()?.parse().ok()?,
        })
    };
    body.blocks.iter().filter_map(locked).collect()
}

/// Where `init` put each module, by the names of its calls joined with dots.
fn installed_modules(directory: &Path) -> HashMap<String, PathBuf> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Manifest {
        modules: Vec<Record>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Record {
        key: String,
        dir: PathBuf,
    }
    let file = directory.join(".terraform/modules/modules.json");
    let bytes = crate::fs::read_small(&file).unwrap_or_default();
    let manifest: Manifest = serde_json::from_slice(&bytes).unwrap_or_default();
    let records = manifest.modules.into_iter();
    records
        .map(|record| (record.key, directory.join(record.dir)))
        .collect()
}

#[cfg(test)]
mod tests;
