//! Reads a configuration's `.tf` and `.tofu` files and their JSON forms, as Terraform would choose
//! and merge them. Nothing needs `init`.
//!
//! Reading never fails. A file that cannot be read is passed over, and listed in
//! [`Configuration::unread`], since Terraform may understand what we do not.

use super::{Configuration, Module, module::ModuleFile};
use crate::{
    encoding,
    environment::Environment,
    fs,
    terraform::{
        address::{Address, Step},
        hcl::{self, Block, Body},
    },
};
use indexmap::IndexMap;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::{
    collections::{HashMap, VecDeque},
    path::{Component, Path, PathBuf},
    rc::Rc,
};

/// Starts each file that `run` puts among the user's. Every release must recognise it.
pub const OUR_HEADER: &str =
    "# Written by `kubemoor run` for one plan (format 1). It holds no value, and may be deleted.\n";

/// Whatever is under these two is read within 1 GiB of memory.
const FILE_LIMIT: usize = 1 << 20;
const TOTAL_LIMIT: usize = 8 << 20;
/// Bounds the work on modules that each call others several times.
const MODULE_LIMIT: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Terraform,
    /// Also reads `NAME.tofu`, which then hides `NAME.tf`.
    OpenTofu,
}

/// A file that was passed over.
#[derive(Clone)]
pub struct Unread {
    pub file: PathBuf,
    /// Never quotes the file.
    pub reason: String,
}

/// Where a root module is.
#[derive(Clone)]
pub struct Location {
    pub directory: PathBuf,
    /// What `init` fills: `.terraform`, or `TF_DATA_DIR`.
    pub data_directory: PathBuf,
}

impl Location {
    pub fn new(directory: &Path, environment: &Environment) -> Self {
        let named = environment.path("TF_DATA_DIR");
        Self {
            directory: directory.to_owned(),
            data_directory: directory.join(named.unwrap_or_else(|| ".terraform".into())),
        }
    }

    /// Whether the directory has a file with one of these endings.
    pub fn has_file(&self, endings: &[&str]) -> bool {
        fs::private::list(&self.directory).iter().any(|file| {
            let name = file.to_string_lossy();
            endings.iter().any(|ending| name.ends_with(ending))
        })
    }

    pub fn holds_a_module(&self) -> bool {
        self.has_file(&[".tf", ".tf.json", ".tofu", ".tofu.json"])
    }

    /// Where `init` put each module, from the root, by the names of its calls joined with dots.
    fn installed_modules(&self) -> HashMap<String, PathBuf> {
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
        let file = self.data_directory.join("modules/modules.json");
        let bytes = fs::read_small(&file).unwrap_or_default();
        let manifest: Manifest = serde_json::from_slice(&bytes).unwrap_or_default();
        let records = manifest.modules.into_iter();
        records.map(|record| (record.key, record.dir)).collect()
    }

    fn locked_versions(&self) -> IndexMap<String, u32> {
        let body = read_alone(&self.directory.join(".terraform.lock.hcl"));
        let locked = |block: &Block| {
            let name = block.labels.first()?.rsplit('/').next()?;
            let version = block.body.get("version")?.text()?;
            Some((name.to_owned(), version.split('.').next()?.parse().ok()?))
        };
        body.unwrap_or_default()
            .blocks
            .iter()
            .filter_map(locked)
            .collect()
    }
}

/// A module that is still to be read.
struct Pending {
    address: Address,
    /// From the root module.
    path: PathBuf,
    /// The real directories of its callers.
    callers: Vec<PathBuf>,
}

impl Configuration {
    pub fn read(location: &Location, dialect: Dialect) -> Self {
        let installed = location.installed_modules();
        let mut reader = Reader {
            root: &location.directory,
            dialect,
            room: TOTAL_LIMIT,
            configuration: Self::default(),
        };
        let mut by_directory = HashMap::new();
        let mut pending = VecDeque::from([Pending {
            address: Address::default(),
            path: PathBuf::new(),
            callers: Vec::new(),
        }]);
        while let Some(mut next) = pending.pop_front() {
            let real = location.directory.join(&next.path).canonicalize();
            let Some(real) = real.ok().filter(|real| !next.callers.contains(real)) else {
                continue;
            };
            next.callers.push(real.clone());
            let module = by_directory.entry(real);
            let module = module.or_insert_with(|| Rc::new(reader.module(&next.path)));
            let modules = &mut reader.configuration.modules;
            let room = MODULE_LIMIT.saturating_sub(modules.len() + pending.len());
            for (name, call) in module.calls.iter().take(room) {
                let address = next.address.call(Step::named(name));
                let key: Vec<_> = address.calls().iter().map(|call| call.name).collect();
                let path = match local_source(call) {
                    Some(source) => Some(next.path.join(source)),
                    None => installed.get(&key.join(".")).cloned(),
                };
                pending.extend(path.map(|path| Pending {
                    address,
                    path,
                    callers: next.callers.clone(),
                }));
            }
            modules.insert(next.address, module.clone());
        }
        let configuration = reader.configuration;
        Self {
            is_partial: !configuration.unread.is_empty()
                || configuration.calls_a_module_that_is_missing(),
            locked: location.locked_versions(),
            ..configuration
        }
    }

    /// Each module is one file, whose name tells its syntax. The root module's address is empty.
    #[cfg(any(test, fuzzing))]
    pub fn of_texts(modules: &[(&str, &str, &str)]) -> Self {
        let mut configuration = Self::default();
        for (address, name, text) in modules {
            let mut module = Module::default();
            let body = hcl::parse(name, text);
            configuration.is_partial |= body.is_err();
            module.add(body.unwrap_or_default());
            let address = Address::parse(address).unwrap_or_default();
            configuration.modules.insert(address, Rc::new(module));
        }
        configuration
    }
}

pub(super) fn local_source(call: &Block) -> Option<&str> {
    let prefixes = ["./", "../", ".\\", "..\\"];
    let source = call.body.get("source")?.text();
    source.filter(|source| prefixes.iter().any(|prefix| source.starts_with(prefix)))
}

struct Reader<'a> {
    root: &'a Path,
    dialect: Dialect,
    /// How many more bytes may be read.
    room: usize,
    configuration: Configuration,
}

impl Reader<'_> {
    fn module(&mut self, path: &Path) -> Module {
        let steps = path.components().filter(|step| *step != Component::CurDir);
        let spell = |step: Component| match step {
            Component::RootDir => "/".to_owned(),
            _ => format!("{}/", step.as_os_str().display()),
        };
        let mut module = Module {
            directory: self.root.join(path),
            prefix: steps.map(spell).collect(),
            ..Module::default()
        };
        let mut names = self.file_names(&module.directory);
        names.sort_by_key(|name| is_override(name));
        for name in names {
            if let Err(reason) = self.add_file(&mut module, &name) {
                let file = module.directory.join(name);
                self.configuration.unread.push(Unread { file, reason });
            }
        }
        module
    }

    fn file_names(&self, directory: &Path) -> Vec<String> {
        let is_read = |name: &&str| {
            let native_name = name.strip_suffix(".json").unwrap_or(name);
            let json_suffix = &name[native_name.len()..];
            match (native_name.rsplit_once('.'), self.dialect) {
                (Some((_, "tf")), Dialect::Terraform) | (Some((_, "tofu")), Dialect::OpenTofu) => {
                    true
                }
                (Some((stem, "tf")), Dialect::OpenTofu) => {
                    !directory.join(format!("{stem}.tofu{json_suffix}")).exists()
                }
                _ => false,
            }
        };
        let listed = fs::private::list(directory);
        let files = listed.iter().filter(|path| path.is_file());
        let names = files.filter_map(|path| path.file_name()?.to_str());
        let names = names.filter(is_read).filter(|name| !name.starts_with('.'));
        names.map(str::to_owned).collect()
    }

    fn add_file(&mut self, module: &mut Module, name: &str) -> Result<(), String> {
        let path = module.directory.join(name);
        let bytes = fs::read(&path, FILE_LIMIT).map_err(|cause| cause.to_string())?;
        if bytes.starts_with(OUR_HEADER.as_bytes()) {
            self.configuration.our_files.push(path);
            return Ok(());
        }
        let passed = || {
            format!(
                "the files pass the limit of {} MiB in all",
                TOTAL_LIMIT >> 20
            )
        };
        self.room = self.room.checked_sub(bytes.len()).ok_or_else(passed)?;
        let body = parse(&format!("{}{name}", module.prefix), &bytes)?;
        if is_override(name) {
            module.add_override(body);
        } else {
            module.add(body);
        }
        module.files.push(ModuleFile {
            name: name.to_owned(),
            is_override: is_override(name),
            digest: hex::encode(Sha256::digest(&bytes)),
        });
        Ok(())
    }
}

fn is_override(name: &str) -> bool {
    let native_name = name.strip_suffix(".json").unwrap_or(name);
    let stem = native_name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

fn parse(name: &str, bytes: &[u8]) -> Result<Body, String> {
    let (text, _) = encoding::decode(bytes).map_err(|line| format!("line {line} is not text"))?;
    hcl::parse(name, &text)
}

fn read_alone(file: &Path) -> Option<Body> {
    parse(&file.to_string_lossy(), &fs::read(file, FILE_LIMIT).ok()?).ok()
}

/// The variables that a `.tfvars` file sets. `None` if it cannot be read.
pub fn names_in_variable_file(file: &Path) -> Option<Vec<String>> {
    if file.extension().is_some_and(|ending| ending == "json") {
        let bytes = fs::read(file, FILE_LIMIT).ok()?;
        let values: serde_json::Map<_, _> = serde_json::from_slice(&bytes).ok()?;
        return Some(values.keys().cloned().collect());
    }
    Some(read_alone(file)?.names().map(str::to_owned).collect())
}
