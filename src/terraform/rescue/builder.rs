//! Builds the two files that kubemoor adds to each module's directory, and the variable that carries
//! values down to those modules.
//!
//! The files hold no value from the state, and do nothing while the variable is empty. If kubemoor is
//! killed and leaves them behind, the variable's validation stops Terraform as soon as an overridden
//! block changes. The files that stand in for OpenTofu's `enabled`, or for a provider's `for_each`, stop it
//! at once.

use super::for_each::{ForEach, copy_of_file};
use crate::{
    report::diagnostic::Place,
    terraform::{
        address::{Address, Step},
        config::{Configuration, Module, OUR_VARIABLE, OUR_VARIABLE_FORMAT},
        hcl::quoted,
    },
};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    rc::Rc,
};

/// Does not implement `Debug`, because the variable holds credentials.
pub struct Files {
    /// A module's files come before its caller's, because the caller's files refer to them.
    pub modules: Vec<ModuleFiles>,
    /// The value to pass for [`OUR_VARIABLE`].
    pub variable: Value,
}

/// The contents of `kubemoor.tf` and `kubemoor_override.tf` for one directory.
pub struct ModuleFiles {
    pub directory: PathBuf,
    pub declarations: String,
    pub overrides: String,
    /// The name and the text of each file that OpenTofu is to read in place of one of the user's.
    pub copies: Vec<(String, String)>,
}

/// What is added to one directory. Several module calls may share a directory.
#[derive(Default)]
pub struct Additions {
    module: Rc<Module>,
    /// The length of the longest chain of calls from the root module to this directory.
    depth: usize,
    /// Each is a whole line, `NAME = VALUE`.
    pub locals: IndexSet<String>,
    pub blocks: IndexSet<String>,
    /// The fields of the output that the refresh-only plan reports.
    pub output_fields: IndexMap<String, String>,
    /// The additions would change a plan even while the variable is empty, so they forbid such a plan.
    pub needs_values: bool,
    overrides: IndexSet<String>,
    /// Each provider's `for_each` that changes, with its new HCL, by the name of its file's copy.
    copies: IndexMap<String, Vec<(ForEach, String)>>,
    /// The names of the user's files whose digests the validation checks.
    watched: IndexSet<String>,
}

pub struct FilesBuilder<'a> {
    pub configuration: &'a Configuration,
    directories: IndexMap<&'a Path, Additions>,
    reached: HashSet<Address>,
    variable: Value,
}

/// The key under which a module's values are nested in those of its caller.
pub fn module_key(call: &str) -> String {
    format!("module.{call}")
}

impl<'a> FilesBuilder<'a> {
    pub fn new(configuration: &'a Configuration) -> Self {
        let mut builder = Self {
            configuration,
            directories: IndexMap::new(),
            reached: HashSet::new(),
            variable: json!({}),
        };
        builder.module(&Address::default());
        builder
    }

    /// Returns the part of the variable that is passed to this module.
    pub fn values(&mut self, module: &Address) -> &mut Value {
        let calls = module.calls().into_iter();
        calls.fold(&mut self.variable, |values, call| {
            &mut values[module_key(call.name)]
        })
    }

    /// Returns the additions to a module's directory. The module needs our variable, and so do its
    /// callers and every module that shares its files, so this declares the variable in them all.
    pub fn module(&mut self, address: &Address) -> Option<&mut Additions> {
        let module = self.configuration.modules.get(&address.block())?;
        let additions = self.directories.entry(&module.directory).or_default();
        additions.module = module.clone();
        additions.depth = additions.depth.max(address.calls().len());
        if self.reached.insert(address.clone()) {
            self.values(address)["version"] = OUR_VARIABLE_FORMAT.into();
            for other in self.sharing_files_with(address) {
                self.module(other);
            }
            if let Some((caller, name)) = address.caller() {
                let (label, key) = (quoted(name), quoted(&module_key(name)));
                let passed = format!("{OUR_VARIABLE} = try(var.{OUR_VARIABLE}[{key}], {{}})");
                let call = format!("module {label} {{\n{passed}\n}}\n");
                self.module(&caller)?.overrides.insert(call);
                for other in self.sharing_files_with(&caller) {
                    self.module(&other.call(Step::named(name)));
                }
            }
        }
        self.directories.get_mut(module.directory.as_path())
    }

    /// Adds keys to a provider's `for_each`, and returns the HCL of the whole collection.
    pub fn restore_keys(&mut self, for_each: &ForEach, keys: &[String]) -> Option<String> {
        let (root, collection) = (self.module(&Address::default())?, for_each.with_keys(keys));
        root.needs_values = true;
        let changes = root.copies.entry(for_each.file.clone()).or_default();
        changes.push((for_each.clone(), collection.clone()));
        Some(collection)
    }

    fn sharing_files_with(&self, address: &Address) -> Vec<&'a Address> {
        let modules = &self.configuration.modules;
        let is_same = |other| {
            modules
                .get(address)
                .is_some_and(|own| Rc::ptr_eq(own, other))
        };
        let sharing = modules.iter().filter(|(_, other)| is_same(other));
        sharing.map(|(address, _)| address).collect()
    }

    /// `more` returns any declarations that a directory needs besides its variable, locals and blocks.
    pub fn into_files(self, is_sensitive: bool, more: impl Fn(&Additions) -> String) -> Files {
        let mut directories: Vec<_> = self.directories.into_values().collect();
        directories.sort_by_key(|additions| std::cmp::Reverse(additions.depth));
        let files = |additions: Additions| {
            let (validation, more) = (additions.validation(), more(&additions));
            let locals = String::from_iter(additions.locals);
            let blocks = String::from_iter(additions.blocks);
            ModuleFiles {
                directory: additions.module.directory.clone(),
                declarations: format!(
                    "variable \"{OUR_VARIABLE}\" {{\ndefault = {{}}\nsensitive = {is_sensitive}\n{validation}}}\nlocals {{\n{locals}}}\n{blocks}{more}"
                ),
                overrides: String::from_iter(additions.overrides),
                copies: (additions.copies.into_iter())
                    .map(|(name, changes)| (name, copy_of_file(changes)))
                    .collect(),
            }
        };
        Files {
            modules: directories.into_iter().map(files).collect(),
            variable: self.variable,
        }
    }
}

impl Additions {
    pub fn is_root(&self) -> bool {
        self.depth == 0
    }

    /// Adds `text`, which overrides the block at `original` and repeats that block's expressions.
    pub fn add_override(&mut self, original: Option<&Place>, text: String) {
        let own_file = original.and_then(|at| at.file.rsplit('/').next());
        let files = self.module.files.iter();
        let files = files.filter(|file| file.is_override || Some(&*file.name) == own_file);
        self.watched.extend(files.map(|file| file.name.clone()));
        self.overrides.insert(text);
    }

    /// A validation cannot use `path.module` before Terraform 1.9. A module inside the root directory
    /// gets a relative path, which stays right in a copy. Any other module gets an absolute path,
    /// because other root modules may share it.
    fn validation(&self) -> String {
        if self.needs_values {
            return format!(
                "validation {{\ncondition = length(var.{OUR_VARIABLE}) > 0\nerror_message = \"A killed kubemoor left this file and its override here. Delete both, or plan once with kubemoor run.\"\n}}\n"
            );
        }
        if self.watched.is_empty() {
            return String::new();
        }
        let module = &self.module;
        let whole = std::path::absolute(&module.directory).unwrap_or_default();
        let directory = match module.prefix.contains("../") {
            true => format!("{}/", whole.display()),
            false => format!("./{}", module.prefix),
        };
        let mut tests = Vec::new();
        for file in &module.files {
            if self.watched.contains(&file.name) {
                let path = quoted(&format!("{directory}{}", file.name));
                tests.push(format!("filesha256({path}) == \"{}\"", file.digest));
            }
        }
        let overrides = module.files.iter().filter(|file| file.is_override).count();
        tests.push(format!(
            "length(fileset({}, \"{{override,*_override}}.{{tf,tf.json}}\")) <= {}",
            quoted(&directory),
            overrides + 1
        ));
        format!(
            "validation {{\ncondition = length(var.{OUR_VARIABLE}) > 0 || try({}, false)\nerror_message = \"A killed kubemoor left this file and its override here, and the block that they override has changed since. Delete both, or plan once with kubemoor run.\"\n}}\n",
            tests.join(" && ")
        )
    }
}
