//! Which files of a directory make up its module, and in what order.

use super::{Body, Module, json, native};
use crate::{encoding, fs};
use std::path::{Path, PathBuf};

const SIZE_LIMIT: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Terraform,
    /// Also reads `NAME.tofu`, which then hides `NAME.tf`.
    OpenTofu,
}

/// A file that was passed over.
pub struct Unread {
    pub file: PathBuf,
    /// Never quotes the file.
    pub reason: String,
}

pub(super) fn read_module(directory: &Path, dialect: Dialect, unread: &mut Vec<Unread>) -> Module {
    let mut module = Module {
        directory: directory.to_owned(),
        ..Module::default()
    };
    let listed = fs::private::list(&directory.join("."));
    let mut chosen: Vec<_> = listed
        .iter()
        .filter_map(|path| ModuleFile::recognize(path.file_name()?.to_str()?, dialect, directory))
        .collect();
    chosen.sort_by_key(|file| file.is_override);
    for file in chosen {
        match read(&file.path) {
            Ok(body) if file.is_override => module.add_override(body),
            Ok(body) => module.add(body),
            Err(reason) => unread.push(Unread {
                file: file.path,
                reason,
            }),
        }
    }
    module
}

struct ModuleFile {
    path: PathBuf,
    is_override: bool,
}

impl ModuleFile {
    fn recognize(name: &str, dialect: Dialect, directory: &Path) -> Option<Self> {
        let native_name = name.strip_suffix(".json").unwrap_or(name);
        let json_suffix = &name[native_name.len()..];
        let (stem, extension) = native_name.rsplit_once('.')?;
        let is_read = match (extension, dialect) {
            ("tf", Dialect::Terraform) | ("tofu", Dialect::OpenTofu) => true,
            ("tf", Dialect::OpenTofu) => {
                !directory.join(format!("{stem}.tofu{json_suffix}")).exists()
            }
            _ => false,
        };
        let path = directory.join(name);
        (is_read && !name.starts_with('.') && path.is_file()).then(|| Self {
            path,
            is_override: stem == "override" || stem.ends_with("_override"),
        })
    }
}

pub(super) fn read(file: &Path) -> Result<Body, String> {
    let bytes = fs::read(file, SIZE_LIMIT).map_err(|cause| cause.to_string())?;
    let (text, _) = encoding::decode(&bytes).map_err(|line| format!("line {line} is not text"))?;
    parse(file, &text)
}

pub(super) fn parse(file: &Path, text: &str) -> Result<Body, String> {
    if file.extension().is_some_and(|ending| ending == "json") {
        json::parse(file, text)
    } else {
        native::parse(file, text)
    }
}
