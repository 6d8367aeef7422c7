//! The one model of a configuration: its modules, their providers, and what refers to what.
//!
//! A configuration is read from the user's files (`files.rs`), from their copies in a saved plan
//! (`saved_plan.rs`), or from a plan's JSON (`from_plan.rs`). `merge.rs` combines the files with the
//! JSON. Whatever kubemoor itself has added is always left out.

mod files;
mod from_plan;
mod merge;
mod module;
mod origins;
mod providers;
mod saved_plan;
#[cfg(test)]
mod tests;

pub use files::{Dialect, Location, OUR_HEADER, Unread, names_in_variable_file};
pub use module::{Module, ProviderBlock, Resource};
pub use origins::{Origin, Scope, is_named_like_host};
pub use providers::{Declared, ProviderId};

use super::{
    address::Address,
    hcl::{Block, Expression},
};
use crate::report::diagnostic::Place;
use indexmap::IndexMap;
use std::{path::PathBuf, rc::Rc};

/// The variable through which `run` passes values into a plan. Saved plans carry it.
pub const OUR_VARIABLE: &str = "kubemoor_saved";
/// That variable's `version` field.
pub const OUR_VARIABLE_FORMAT: u32 = 2;

#[derive(Clone, Default)]
pub struct Configuration {
    /// Keyed by address, without instance keys. Two calls of one directory share their `Module`.
    pub modules: IndexMap<Address, Rc<Module>>,
    pub unread: Vec<Unread>,
    /// A file or a module could not be read, so what is not here may exist all the same.
    pub is_partial: bool,
    /// The files that `kubemoor run` has written among the user's, whether it is still running or was
    /// killed.
    pub our_files: Vec<PathBuf>,
    /// The major version of each provider in the lock file, by its name.
    locked: IndexMap<String, u32>,
    /// The providers come from OpenTofu's registry, which is the only sign of OpenTofu in a plan's JSON.
    pub uses_opentofu_registry: bool,
}

impl Configuration {
    pub fn root(&self) -> Option<&Module> {
        self.module(&Address::default())
    }

    pub fn module(&self, instance: &Address) -> Option<&Module> {
        self.modules.get(&instance.block()).map(Rc::as_ref)
    }

    /// The `module` block that made this module.
    pub fn call(&self, module: &Address) -> Option<&Block> {
        let (caller, name) = module.caller()?;
        self.module(&caller)?.calls.get(name)
    }

    pub fn resource(&self, instance: &Address) -> Option<&Resource> {
        let module = self.module(&instance.module())?;
        module.resources.get(&instance.in_module().block())
    }

    /// Returns the resources of all modules, with their full addresses.
    pub fn resources(&self) -> impl Iterator<Item = (Address, &Resource)> {
        self.modules.iter().flat_map(|(outer, module)| {
            let resources = module.resources.iter();
            resources.map(|(address, resource)| (outer.join(address), resource))
        })
    }

    pub fn place_of(&self, instance: &Address) -> Option<Place> {
        self.resource(instance)?.block.at.clone()
    }

    /// A resource's own block, and then each `module` block around it, outward.
    pub fn blocks_around(&self, instance: &Address) -> Vec<(Address, &Block)> {
        let own = self.resource(instance).map(|resource| &resource.block);
        let mut blocks = Vec::from_iter(own.map(|block| (instance.block(), block)));
        let mut module = instance.module().block();
        while let Some((caller, _)) = module.caller() {
            blocks.extend(self.call(&module).map(|call| (module.clone(), call)));
            module = caller;
        }
        blocks
    }

    /// Whether the user can edit a module's files: no call on the way to it downloads its source.
    pub fn is_users(&self, module: &Address) -> bool {
        module.caller().is_none_or(|(caller, _)| {
            self.call(module).and_then(files::local_source).is_some() && self.is_users(&caller)
        })
    }

    pub fn major_version(&self, provider: &str) -> Option<u32> {
        self.locked.get(provider).copied()
    }

    /// The expression behind a chain of locals that only name each other.
    pub fn behind_locals<'a>(
        &'a self,
        module: &Address,
        expression: &'a Expression,
    ) -> &'a Expression {
        const LONGEST_CHAIN: usize = 32;
        let module = self.module(module);
        let next = |current: &&'a Expression| module?.locals.get(current.plain_name("local")?);
        let chain = std::iter::successors(Some(expression), next);
        chain.take(LONGEST_CHAIN).last().unwrap_or(expression)
    }

    /// Evaluates a path like `"file"`, `"${path.module}/file"` or `pathexpand("~/file")`. A relative
    /// result starts from the root module.
    pub fn fixed_path(&self, module: &Address, expression: &Expression) -> Option<String> {
        let expression = self.behind_locals(module, expression);
        let plain = |path: &str| path.trim_start_matches("./").to_owned();
        if let Some(text) = expression.text() {
            return Some(plain(text));
        }
        let source = expression.source()?;
        let unwrapped = ["pathexpand(", "abspath("]
            .into_iter()
            .find_map(|call| source.strip_prefix(call)?.strip_suffix(')'));
        let template = unwrapped.unwrap_or(&source);
        let path = (template.strip_prefix('"')?.strip_suffix('"')?)
            .replace("${path.module}/", &self.module(module)?.prefix)
            .replace("${path.root}/", "");
        let marks = ["${", "%{", "\\", "\""];
        (!marks.iter().any(|mark| path.contains(mark))).then(|| plain(&path))
    }

    /// An override file that could not be read may give any of the module's local values another value.
    fn has_unread_override(&self, module: &Address) -> bool {
        let directory = self.module(module).map(|module| module.directory.as_path());
        self.unread.iter().any(|unread| {
            let name = unread.file.file_name().unwrap_or_default();
            unread.file.parent() == directory && name.to_string_lossy().contains("override.t")
        })
    }
}

/// Returns OpenTofu's `enabled`, which a resource, a data source or a module has in its `lifecycle`.
pub fn enabled(block: &Block) -> Option<&Expression> {
    block.body.nested("lifecycle")?.get("enabled")
}

/// Returns the addresses in a block's `depends_on`, relative to the block's module.
pub fn depends_on(block: &Block) -> Vec<Address> {
    let items = block
        .body
        .get("depends_on")
        .map_or(&[][..], Expression::items);
    let address = |item: &Expression| Address::parse(&item.as_name());
    items.iter().filter_map(address).collect()
}
