//! Reads a configuration's `.tf` and `.tofu` files and their JSON forms, as Terraform would choose
//! and merge them. Nothing needs `init`.
//!
//! Reading never fails. Whatever Terraform would read and we could not is listed in
//! [`Configuration::unread`], since Terraform may understand what we do not. A module that `init` has
//! not installed only makes the configuration partial.

use super::{Configuration, Module, module::ModuleFile};
use crate::{
    sys::{environment::Environment, fs},
    terraform::{
        address::{Address, Step},
        hcl::{self, Block, Budget},
    },
};
use indexmap::IndexMap;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    ffi::OsString,
    fmt, io,
    path::{Component, Path, PathBuf},
    rc::Rc,
};

/// The first line of each file that `run` writes among the user's. Every release must recognise it.
pub const OUR_HEADER: &str =
    "# Written by `kubemoor run` for one plan (format 1). It holds no value, and may be deleted.\n";

/// These limit the time and the amount of text in memory. A [`Budget`] limits the parsed form.
pub(super) const FILE_LIMIT: usize = 32 << 20;
const TOTAL_LIMIT: usize = 128 << 20;
/// Bounds the work on modules that each call others several times.
const MODULE_LIMIT: usize = 2000;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    #[default]
    Terraform,
    /// Also reads `NAME.tofu`, which then hides `NAME.tf`.
    OpenTofu,
}

/// A file, or a module's directory, that could not be read.
#[derive(Clone)]
pub struct Unread {
    pub file: PathBuf,
    /// The reason never quotes the file, which may hold secrets.
    pub reason: String,
}

impl fmt::Display for Unread {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.file.display(), self.reason)
    }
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
}

/// An entry of `modules.json`, which both `init` and a saved plan write.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ModuleRecord {
    /// The names of the calls that lead to the module, joined with dots.
    pub key: String,
    /// The module's directory, relative to the root module.
    pub dir: PathBuf,
}

/// The directory of each module that `init` has installed, by the module's key.
type Installed = HashMap<String, PathBuf>;

fn installed_modules(manifest: &Path) -> Result<Installed, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Manifest {
        modules: Option<Vec<ModuleRecord>>,
    }
    let bytes = read_if_present(manifest)?;
    if bytes.is_empty() {
        return Ok(HashMap::new());
    }
    let manifest: Manifest = serde_json::from_slice(&bytes)
        .map_err(|error| format!("line {} is not part of a list of modules", error.line()))?;
    let records = manifest.modules.into_iter().flatten();
    Ok(records.map(|record| (record.key, record.dir)).collect())
}

fn locked_versions(lock_file: &Path) -> Result<IndexMap<String, u32>, String> {
    let bytes = read_if_present(lock_file)?;
    let body = hcl::parse("lock.hcl", &String::from_utf8_lossy(&bytes))?;
    let locked = |block: &Block| {
        let name = block.labels.first()?.rsplit('/').next()?;
        let version = block.body.get("version")?.text()?;
        Some((name.to_owned(), version.split('.').next()?.parse().ok()?))
    };
    Ok(body.blocks.iter().filter_map(locked).collect())
}

/// A module that is still to be read. The default is the root module.
#[derive(Default)]
struct Pending {
    address: Address,
    /// The module's directory, relative to the root module.
    path: PathBuf,
    /// The canonical directories of the module's callers, by which a cycle is detected.
    callers: Vec<PathBuf>,
}

impl Configuration {
    pub fn read(location: &Location, dialect: Dialect) -> Self {
        let mut reader = Reader::new(&location.directory, dialect);
        let lock_file = location.directory.join(".terraform.lock.hcl");
        let manifest = location.data_directory.join("modules/modules.json");
        let locked = reader.read_or_record(&lock_file, locked_versions);
        let installed = reader.read_or_record(&manifest, installed_modules);
        reader.all_modules(&installed.unwrap_or_default());
        reader.configuration.locked = locked.unwrap_or_default();
        reader.finish()
    }

    /// Each module is one file, whose name tells its syntax. The root module's address is empty.
    #[cfg(any(test, fuzzing))]
    pub fn of_texts(modules: &[(&str, &str, &str)]) -> Self {
        let mut configuration = Self::default();
        for (address, name, text) in modules {
            let mut module = Module::default();
            let body = hcl::parse(name, text);
            configuration.is_partial |= body.is_err();
            module.add(body.unwrap_or_default(), false);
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

#[derive(Default)]
pub(super) struct Reader {
    root: PathBuf,
    dialect: Dialect,
    bytes_read: usize,
    budget: Budget,
    /// The files in `configuration.unread`. Many module calls may lead to the same file.
    recorded: HashSet<PathBuf>,
    pub configuration: Configuration,
}

impl Reader {
    pub fn new(root: &Path, dialect: Dialect) -> Self {
        Self {
            root: root.to_owned(),
            dialect,
            ..Self::default()
        }
    }

    pub fn finish(self) -> Configuration {
        let mut read = self.configuration;
        let lacks_a_module = read.modules.iter().any(|(address, module)| {
            let mut called = module.calls.keys();
            called.any(|name| !read.modules.contains_key(&address.call(Step::named(name))))
        });
        read.is_partial = lacks_a_module || !read.unread.is_empty();
        read
    }

    fn record(&mut self, file: &Path, reason: String) {
        if self.recorded.insert(file.to_owned()) {
            let file = file.to_owned();
            self.configuration.unread.push(Unread { file, reason });
        }
    }

    fn read_or_record<T, E: ToString>(
        &mut self,
        path: &Path,
        read: impl FnOnce(&Path) -> Result<T, E>,
    ) -> Option<T> {
        let result = read(path).map_err(|cause| self.record(path, cause.to_string()));
        result.ok()
    }

    fn all_modules(&mut self, installed: &Installed) {
        let mut by_directory = HashMap::new();
        let mut pending = VecDeque::from([Pending::default()]);
        let mut call_count = 0;
        while let Some(mut next) = pending.pop_front() {
            let directory = self.root.join(&next.path);
            let Some(real) = self.read_or_record(&directory, Path::canonicalize) else {
                continue;
            };
            if next.callers.contains(&real) {
                self.record(&directory, "the module calls itself".to_owned());
                continue;
            }
            next.callers.push(real.clone());
            let module = by_directory.entry(real);
            let module = module.or_insert_with(|| Rc::new(self.module(&next.path)));
            for (name, call) in &module.calls {
                let address = next.address.call(Step::named(name));
                let path = match local_source(call) {
                    // Terraform takes a backslash for a slash on every platform.
                    Some(source) => Some(next.path.join(source.replace('\\', "/"))),
                    None => self.installed_path(&address, installed).cloned(),
                };
                let Some(path) = path else {
                    continue;
                };
                if call_count == MODULE_LIMIT {
                    let reason = format!(
                        "the configuration passes the limit of {MODULE_LIMIT} module calls"
                    );
                    self.record(&self.root.join(path), reason);
                    break;
                }
                call_count += 1;
                pending.push_back(Pending {
                    address,
                    path,
                    callers: next.callers.clone(),
                });
            }
            (self.configuration.modules).insert(next.address, module.clone());
        }
    }

    /// `None` if `init` has not installed the module, or if its directory has been deleted since.
    fn installed_path<'i>(&self, module: &Address, all: &'i Installed) -> Option<&'i PathBuf> {
        let key: Vec<_> = module.calls().iter().map(|call| call.name).collect();
        let path = all.get(&key.join("."))?;
        (!matches!(self.root.join(path).try_exists(), Ok(false))).then_some(path)
    }

    /// `path` is the module's directory, relative to the root module.
    pub fn empty_module(&self, path: &Path) -> Module {
        let steps = path.components().filter(|step| *step != Component::CurDir);
        let spell = |step: Component| match step {
            Component::RootDir => "/".to_owned(),
            _ => format!("{}/", step.as_os_str().display()),
        };
        Module {
            directory: self.root.join(path),
            prefix: steps.map(spell).collect(),
            ..Module::default()
        }
    }

    fn module(&mut self, path: &Path) -> Module {
        let mut module = self.empty_module(path);
        let dialect = self.dialect;
        let names = self.read_or_record(&module.directory, |path| file_names(path, dialect));
        for name in names.unwrap_or_default() {
            let content = read_regular_file(&module.directory.join(&name));
            self.add_file(&mut module, name.as_ref(), content);
        }
        module
    }

    /// Adds a file to its module, or records why it could not be read.
    pub fn add_file(&mut self, module: &mut Module, name: &Path, content: io::Result<Vec<u8>>) {
        let added = content
            .map_err(|cause| cause.to_string())
            .and_then(|bytes| self.parse_into(module, &name.to_string_lossy(), &bytes));
        if let Err(reason) = added {
            self.record(&module.directory.join(name), reason);
        }
    }

    fn parse_into(&mut self, module: &mut Module, name: &str, bytes: &[u8]) -> Result<(), String> {
        if bytes.starts_with(OUR_HEADER.as_bytes()) {
            let path = module.directory.join(name);
            self.configuration.our_files.push(path);
            return Ok(());
        }
        if self.bytes_read + bytes.len() > TOTAL_LIMIT {
            let limit = TOTAL_LIMIT >> 20;
            return Err(format!("the files pass the limit of {limit} MiB in all"));
        }
        self.bytes_read += bytes.len();
        // Terraform allows any bytes in a comment.
        let text = String::from_utf8_lossy(bytes);
        let body = hcl::parse_within(&format!("{}{name}", module.prefix), &text, &mut self.budget)?;
        module.add(body, is_override(name));
        module.files.push(ModuleFile {
            name: name.to_owned(),
            is_override: is_override(name),
            digest: hex::encode(Sha256::digest(bytes)),
        });
        Ok(())
    }
}

/// The files that Terraform reads, in its order: by name, with the overrides last.
///
/// Terraform ignores hidden files. An editor's `x.tf~` and `#x.tf#` are ignored for their endings.
fn file_names(directory: &Path, dialect: Dialect) -> io::Result<Vec<OsString>> {
    let mut listed = BTreeSet::new();
    for entry in std::fs::read_dir(directory)? {
        let entry = entry?;
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            listed.insert(entry.file_name());
        }
    }
    let spelled: BTreeSet<_> = listed.iter().map(|name| name.to_string_lossy()).collect();
    let is_read = |name: &str| {
        let native_name = name.strip_suffix(".json").unwrap_or(name);
        let json_suffix = &name[native_name.len()..];
        match (native_name.rsplit_once('.'), dialect) {
            _ if name.starts_with('.') => false,
            (Some((_, "tf")), Dialect::Terraform) | (Some((_, "tofu")), Dialect::OpenTofu) => true,
            (Some((stem, "tf")), Dialect::OpenTofu) => {
                let twin = format!("{stem}.tofu{json_suffix}");
                let is_our_copy = |bytes: Vec<u8>| bytes.starts_with(OUR_HEADER.as_bytes());
                !spelled.contains(twin.as_str())
                    || read_regular_file(&directory.join(twin)).is_ok_and(is_our_copy)
            }
            _ => false,
        }
    };
    let mut names = Vec::from_iter(listed.iter().cloned());
    names.retain(|name| is_read(&name.to_string_lossy()));
    names.sort_by_key(|name| is_override(&name.to_string_lossy()));
    Ok(names)
}

pub(super) fn is_override(name: &str) -> bool {
    let native_name = name.strip_suffix(".json").unwrap_or(name);
    let stem = native_name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

/// Reading a pipe would wait for its writer, and take the contents away from Terraform.
fn read_regular_file(path: &Path) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    fs::read(path, FILE_LIMIT)
}

fn read_if_present(path: &Path) -> Result<Vec<u8>, String> {
    let bytes = fs::optional(read_regular_file(path)).map_err(|cause| cause.to_string())?;
    Ok(bytes.unwrap_or_default())
}

/// The variables that a `.tfvars` file sets. `None` if it cannot be read.
pub fn names_in_variable_file(file: &Path) -> Option<Vec<String>> {
    let bytes = read_regular_file(file).ok()?;
    let body = hcl::parse_variables(&file.to_string_lossy(), &String::from_utf8_lossy(&bytes));
    Some(body.ok()?.names().map(str::to_owned).collect())
}
