//! Overrides the user's expressions that must change while a rescue's files are in place: calls of
//! `fileset`, and references to blocks that are switched off with `enabled`.
//!
//! One expression may need both changes, and only its last override counts, so they are made together.

use super::{builder::FilesBuilder, for_each::ForEach, side_effects::OurFiles};
use crate::terraform::{
    address::Address,
    config::{Configuration, Module},
    hcl::{self, Argument, Block, Expression, quoted},
};
use std::rc::Rc;

/// An override file cannot hold preconditions, postconditions or `depends_on`, and the other two name
/// providers rather than values.
const LEFT_ALONE: [&str; 4] = ["lifecycle", "depends_on", "provider", "providers"];

/// Turns the references to a block without `count` into references to a block with at most one instance.
pub struct Redirect {
    pub module: Address,
    /// Such as `module.eks` or `data.aws_eks_cluster.this`.
    pub from: String,
    pub to: String,
}

impl Redirect {
    fn apply(&self, source: &mut String) {
        for reference in hcl::references_to(&self.from, source).into_iter().rev() {
            let rest = &source[reference.end..];
            let is_splat = rest.starts_with(".*") || rest.starts_with("[*");
            // `one` is null where the block was. But it depends on a whole module, which makes a cycle
            // if the module uses the provider, so a single output is reached by an index.
            let replacement = match rest.starts_with(['.', '[']) && !is_splat {
                true => format!("{}[0]", self.to),
                false => format!("one({})", self.to),
            };
            source.replace_range(reference, &replacement);
        }
    }
}

pub struct Rewriter<'a> {
    configuration: &'a Configuration,
    our_files: OurFiles,
    redirects: Vec<Redirect>,
}

impl<'a> Rewriter<'a> {
    /// The rescue adds a copy of the file of each of `copied`.
    pub fn new(
        configuration: &'a Configuration,
        redirects: Vec<Redirect>,
        copied: Vec<&ForEach>,
    ) -> Self {
        Self {
            configuration,
            our_files: OurFiles::new(configuration, &copied),
            redirects,
        }
    }

    pub fn add_overrides(&self, builder: &mut FilesBuilder) {
        for (address, module) in &self.configuration.modules {
            self.module(builder, address, module);
        }
    }

    /// Returns an expression of this module as HCL, with any changes that it needs.
    pub fn to_hcl(&self, module: &Address, value: &Expression) -> String {
        self.value(module, value).unwrap_or_else(|| value.to_hcl())
    }

    fn module(&self, builder: &mut FilesBuilder, address: &Address, module: &Module) {
        let mut overrides = Vec::new();
        for (name, local) in &module.locals {
            let text = |value| (&local.at, format!("locals {{\n{name} = {value}\n}}\n"));
            overrides.extend(self.value(address, local).map(text));
        }
        for (name, output) in &module.outputs {
            let text = |value| format!("output {} {{\nvalue = {value}\n}}\n", quoted(name));
            let value = self.value(address, output);
            overrides.extend(value.map(|value| (&output.at, text(value))));
        }
        let resources = module.resources.values().map(|resource| &resource.block);
        // Only the refresh-only plan has redirects. The rescued plan overrides provider blocks itself.
        let providers = module.providers.iter().map(|provider| &provider.block);
        let providers = providers.filter(|_| !self.redirects.is_empty());
        for block in resources.chain(module.calls.values()).chain(providers) {
            let text = self.override_of(address, block);
            overrides.extend(text.map(|text| (&block.at, text)));
        }
        for (place, text) in overrides {
            if let Some(additions) = builder.module(address) {
                additions.add_override(place.as_ref(), text);
            }
        }
    }

    /// Returns an override of the block's arguments and nested blocks that need a change.
    fn override_of(&self, module: &Address, block: &Block) -> Option<String> {
        let is_json = block.at.as_ref().is_some_and(hcl::is_json);
        let changes = |name: &str| {
            let values = block.body.values_of(name);
            // JSON does not tell a nested block from an object.
            let may_be_a_block = |value: &&Expression| is_json && value.fields().is_some();
            !LEFT_ALONE.contains(&name)
                && !values.iter().any(may_be_a_block)
                && (values.iter()).any(|value| self.value(module, value).is_some())
        };
        let is_included = |name: &str| changes(name) || block.name == "provider" && name == "alias";
        let argument = |Argument { name, value }: &Argument| {
            format!("{name} = {}\n", self.to_hcl(module, value))
        };
        (block.body.names().any(changes)).then(|| block.to_hcl(&is_included, &argument))
    }

    /// Returns the rewritten expression, or `None` if it needs no change.
    fn value(&self, module: &Address, value: &Expression) -> Option<String> {
        let original = value.source()?;
        let mut source = original.clone();
        // Two providers may need the same block, and two calls of one directory share its overrides.
        let mut done = Vec::new();
        for redirect in &self.redirects {
            if source.contains(&redirect.from)
                && self.share_files(&redirect.module, module)
                && !done.contains(&&redirect.from)
            {
                redirect.apply(&mut source);
                done.push(&redirect.from);
            }
        }
        self.our_files.hide_from_fileset(&mut source);
        (source != original).then_some(source)
    }

    fn share_files(&self, one: &Address, other: &Address) -> bool {
        let modules = &self.configuration.modules;
        (modules.get(one).zip(modules.get(other)))
            .is_some_and(|(one, other)| Rc::ptr_eq(one, other))
    }
}
