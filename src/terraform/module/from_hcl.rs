//! The outline of a configuration from its files, with the names that a plan would give.

use super::{
    model::{Declaration, DependsOn, ModuleScope, Outline, ProviderId, ProviderOutline},
    term::{Place, Term},
};
use crate::terraform::{
    address::{module_address, within},
    catalog::{cluster_provider, is_cluster, writes_a_file},
    hcl::{Body, Call, Configuration, Expression, Mode, Module, Position, Shape},
};
use indexmap::IndexMap;
use serde_json::Value;
use std::{
    collections::HashMap,
    path::{Component, Path},
};

impl From<&Configuration> for Outline {
    fn from(configuration: &Configuration) -> Self {
        let modules = configuration
            .modules
            .iter()
            .map(|module| (&module.path[..], module))
            .collect();
        let mut outline = Self {
            is_partial: !configuration.is_complete(),
            ..Self::default()
        };
        for module in &configuration.modules {
            let reader = ModuleReader {
                root: &configuration.root().directory,
                modules: &modules,
                module,
            };
            reader.add_scopes(&mut outline);
            reader.add_providers(&mut outline);
            reader.add_declarations(&mut outline);
        }
        outline
    }
}

struct ModuleReader<'a> {
    root: &'a Path,
    modules: &'a HashMap<&'a [String], &'a Module>,
    module: &'a Module,
}

fn address_of(module: &Module) -> String {
    module_address(&module.path.iter().map(String::as_str).collect::<Vec<_>>())
}

/// `local` is a name such as `helm.eu`.
fn provider_name(module: &Module, local: &str) -> String {
    if module.path.is_empty() {
        local.to_owned()
    } else {
        format!("{}:{local}", address_of(module))
    }
}

impl ModuleReader<'_> {
    /// A call gets its scope even if its module is not on this disk.
    fn add_scopes(&self, outline: &mut Outline) {
        let address = address_of(self.module);
        for call in &self.module.calls {
            let scope = ModuleScope {
                arguments: self.block(&call.body, &call.at).fields,
                depends_on: self.depends_on(&call.body),
                ..ModuleScope::default()
            };
            outline
                .modules
                .insert(within(&address, &format!("module.{}", call.name)), scope);
        }
        let terms = |named: &IndexMap<String, Expression>| {
            named
                .iter()
                .map(|(name, value)| (name.clone(), self.term(value)))
                .collect()
        };
        let scope = outline.modules.entry(address).or_default();
        scope.locals = terms(&self.module.locals);
        scope.outputs = terms(&self.module.outputs);
        scope.variables = self.module.variables.keys().cloned().collect();
    }

    fn add_providers(&self, outline: &mut Outline) {
        for block in &self.module.providers {
            let name = provider_name(self.module, &block.address());
            let body = self.block(&block.body, &block.at);
            let provider_type = self.module.provider_type(&block.name);
            if let Some(kind) = cluster_provider(provider_type) {
                let id = ProviderId::from_name(&name, kind);
                outline.providers.insert(
                    name,
                    ProviderOutline {
                        id,
                        body,
                        is_rescued: false,
                    },
                );
            } else if provider_type == "aws" {
                outline.aws_providers.insert(name, body);
            }
        }
    }

    fn add_declarations(&self, outline: &mut Outline) {
        let address = address_of(self.module);
        for resource in &self.module.resources {
            let needs_body = resource.mode == Mode::Data
                || writes_a_file(&resource.kind)
                || is_cluster(&resource.kind);
            let declaration = Declaration {
                provider: self.inherited_provider(resource.provider()),
                depends_on: self.depends_on(&resource.body),
                body: if needs_body {
                    self.block(&resource.body, &resource.at)
                } else {
                    Term::default()
                },
                place: Some(self.place(&resource.at)),
            };
            outline
                .declarations
                .insert(within(&address, &resource.address()), declaration);
        }
    }

    /// Looks outward for the block that configures a provider. An empty block only asks for the caller's.
    fn inherited_provider(&self, local: &str) -> String {
        let mut module = self.module;
        let mut local = local.to_owned();
        loop {
            let has_settings = |body: &Body| {
                body.arguments
                    .iter()
                    .any(|argument| argument.name != "alias")
                    || !body.blocks.is_empty()
            };
            let is_configured_here = module
                .providers
                .iter()
                .any(|block| block.address() == local && has_settings(&block.body));
            let Some((caller, call)) = self.caller_of(module).filter(|_| !is_configured_here)
            else {
                return provider_name(module, &local);
            };
            local = match call
                .providers()
                .and_then(|passed| passed.get(local.as_str()).copied())
            {
                Some(passed) => passed.split('[').next().unwrap_or(passed).to_owned(),
                None => name_in_caller(caller, module.provider_type(&local)),
            };
            module = caller;
        }
    }

    fn caller_of(&self, module: &Module) -> Option<(&Module, &Call)> {
        let (name, outer) = module.path.split_last()?;
        let caller = self.modules.get(outer)?;
        Some((caller, caller.calls.iter().find(|call| call.name == *name)?))
    }

    fn depends_on(&self, body: &Body) -> DependsOn {
        DependsOn {
            addresses: body.depends_on().into_iter().map(str::to_owned).collect(),
            place: body.get("depends_on").map(|value| self.place(&value.at)),
        }
    }

    fn block(&self, body: &Body, at: &Position) -> Term {
        let arguments = body
            .arguments
            .iter()
            .filter(|argument| !["depends_on", "provider", "providers"].contains(&&*argument.name));
        let arguments =
            arguments.map(|argument| (argument.name.clone(), self.term(&argument.value)));
        // Of several blocks of one type, the first is kept.
        let blocks = body.blocks.iter().rev().filter_map(|block| {
            Some((
                block.effective_name().to_owned(),
                self.block(block.content()?, &block.at),
            ))
        });
        Term {
            is_block: true,
            place: Some(self.place(at)),
            ..Term::object(arguments.chain(blocks).collect())
        }
    }

    fn term(&self, expression: &Expression) -> Term {
        let leaf = |constant| Term {
            references: expression.references.clone(),
            constant,
            source: Some(expression.source.clone()),
            ..Term::default()
        };
        let term = match &expression.shape {
            Shape::Null => leaf(Some(Value::Null)),
            Shape::Bool(flag) => leaf(Some(Value::Bool(*flag))),
            Shape::Text(text) => leaf(Some(Value::from(text.as_str()))),
            Shape::Other => leaf(self.fixed_path(&expression.source).map(Value::from)),
            Shape::Object(body) => Term {
                is_block: false,
                ..self.block(body, &expression.at)
            },
            Shape::List(items) => {
                let mut list = Term::list(items.iter().map(|item| self.term(item)).collect());
                // The JSON syntax may write a block as a list of one object.
                if let [only] = &list.items[..] {
                    list.fields = only.fields.clone();
                }
                list
            }
        };
        Term {
            place: Some(self.place(&expression.at)),
            ..term
        }
    }

    /// The value of `"${path.module}/file"` or `pathexpand("~/file")`, from the root module.
    fn fixed_path(&self, source: &str) -> Option<String> {
        let unwrapped = ["pathexpand(", "abspath("]
            .into_iter()
            .find_map(|call| source.strip_prefix(call)?.strip_suffix(')'));
        let template = unwrapped
            .unwrap_or(source)
            .strip_prefix('"')?
            .strip_suffix('"')?;
        let own_directory = format!("./{}", self.relative(&self.module.directory));
        let path = template
            .replace("${path.module}", own_directory.trim_end_matches('/'))
            .replace("${path.root}", ".");
        let is_fixed = !["${", "%{", "\\", "\""]
            .into_iter()
            .any(|mark| path.contains(mark));
        is_fixed.then_some(path)
    }

    fn place(&self, at: &Position) -> Place {
        Place {
            file: self.relative(&at.file),
            line: at.line,
        }
    }

    fn relative(&self, path: &Path) -> String {
        let steps = path
            .strip_prefix(self.root)
            .unwrap_or(path)
            .components()
            .filter(|step| *step != Component::CurDir);
        steps
            .map(|step| step.as_os_str().to_string_lossy())
            .collect::<Vec<_>>()
            .join("/")
    }
}

/// A default configuration is inherited by its provider's type, which the caller may name otherwise.
fn name_in_caller(caller: &Module, provider_type: &str) -> String {
    let mut blocks = caller
        .providers
        .iter()
        .filter(|block| block.alias.is_none());
    let block = blocks.find(|block| caller.provider_type(&block.name) == provider_type);
    block.map_or(provider_type, |block| &block.name).to_owned()
}
