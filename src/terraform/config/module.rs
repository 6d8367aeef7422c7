//! One module's declarations, with its override files merged in.

use crate::terraform::{
    address::{Address, Step},
    hcl::{Block, Body, Expression},
};
use indexmap::{IndexMap, IndexSet};
use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct Module {
    /// Empty if the module is known only from a plan's JSON.
    pub directory: PathBuf,
    /// The path from the root module, ready to be put before a file's name: `modules/eks/`.
    pub prefix: String,
    pub files: Vec<ModuleFile>,
    pub providers: Vec<ProviderBlock>,
    /// By address within the module.
    pub resources: IndexMap<Address, Resource>,
    pub calls: IndexMap<String, Block>,
    /// Empty for a plan's JSON, which does not include local values.
    pub locals: IndexMap<String, Expression>,
    /// Each output's `value`.
    pub outputs: IndexMap<String, Expression>,
    pub variables: IndexMap<String, Body>,
    /// The backend's type, or `cloud`.
    pub backend: Option<String>,
    pub encrypts_state: bool,
    /// The source addresses of providers, by local name.
    pub(super) sources: IndexMap<String, String>,
}

#[derive(Clone)]
pub struct ModuleFile {
    pub name: String,
    pub is_override: bool,
    /// As `filesha256` gives it.
    pub digest: String,
}

#[derive(Clone)]
pub struct ProviderBlock {
    /// The local name; see [`Module::provider_type`].
    pub name: String,
    pub alias: Option<String>,
    pub block: Block,
}

impl ProviderBlock {
    /// Such as `helm` or `helm.eu`.
    pub fn local_address(&self) -> String {
        match &self.alias {
            Some(alias) => format!("{}.{alias}", self.name),
            None => self.name.clone(),
        }
    }
}

#[derive(Clone)]
pub struct Resource {
    pub block: Block,
    /// The name of its provider's configuration, if a plan has told it.
    pub(super) planned_provider: Option<String>,
}

const META_ARGUMENTS: [&str; 5] = [
    "depends_on",
    "provider",
    "lifecycle",
    "provisioner",
    "connection",
];

impl Resource {
    /// Returns the values that the resource's attributes are computed from, which leaves out the
    /// meta-arguments that only Terraform reads. `count`, `for_each` and `enabled` are included, as they
    /// decide whether it has attributes at all.
    pub fn inputs(&self) -> Vec<&Expression> {
        let body = &self.block.body;
        let names = body.names().filter(|name| !META_ARGUMENTS.contains(name));
        let names = names.collect::<IndexSet<_>>().into_iter();
        let values = names.flat_map(|name| body.values_of(name));
        values.chain(super::enabled(&self.block)).collect()
    }
}

impl Module {
    /// The provider that a local name stands for: `kubernetes` for `hashicorp/kubernetes`.
    pub fn provider_type<'a>(&'a self, local_name: &'a str) -> &'a str {
        let source = self.sources.get(local_name);
        let name = source.and_then(|source| source.rsplit('/').next());
        name.unwrap_or(local_name)
    }

    /// An override replaces each argument that it names, and all nested blocks of a type at once.
    pub(super) fn add(&mut self, file: Body, is_override: bool) {
        for block in file.blocks {
            let Some(original) = is_override.then(|| self.overridden(&block)).flatten() else {
                self.add_block(block);
                continue;
            };
            let is_kept = |name: &str| block.body.names().all(|other| other != name);
            (original.arguments).retain(|argument| is_kept(&argument.name));
            (original.blocks).retain(|inner| is_kept(inner.effective_name()));
            original.arguments.extend(block.body.arguments);
            original.blocks.extend(block.body.blocks);
        }
    }

    fn overridden(&mut self, block: &Block) -> Option<&mut Body> {
        match (block.name.as_str(), &block.labels[..]) {
            ("provider", [name]) => {
                let alias = alias(&block.body);
                let mut providers = self.providers.iter_mut();
                let found = providers.find(|known| known.name == *name && known.alias == alias);
                Some(&mut found?.block.body)
            }
            ("module", [name]) => Some(&mut self.calls.get_mut(name)?.body),
            ("variable", [name]) => self.variables.get_mut(name),
            _ => {
                let resource = self.resources.get_mut(&resource_address(block)?)?;
                Some(&mut resource.block.body)
            }
        }
    }

    fn add_block(&mut self, block: Block) {
        let name = block.labels.first().cloned().unwrap_or_default();
        match block.name.as_str() {
            "provider" => self.providers.push(ProviderBlock {
                name,
                alias: alias(&block.body),
                block,
            }),
            "module" => {
                self.calls.insert(name, block);
            }
            "variable" => {
                self.variables.insert(name, block.body);
            }
            "output" => {
                let value = block.body.get("value").cloned();
                self.outputs.extend(value.map(|value| (name, value)));
            }
            "locals" => {
                let locals = block.body.arguments.into_iter();
                self.locals
                    .extend(locals.map(|local| (local.name, local.value)));
            }
            "terraform" => self.add_settings(&block.body),
            _ => {
                if let Some(address) = resource_address(&block) {
                    let resource = Resource {
                        block,
                        planned_provider: None,
                    };
                    self.resources.insert(address, resource);
                }
            }
        }
    }

    fn add_settings(&mut self, settings: &Body) {
        let backend = match settings.block("backend") {
            Some(block) => block.labels.first(),
            // JSON writes the label as a key.
            None => (settings.nested("backend"))
                .and_then(|types| types.arguments.first())
                .map(|only| &only.name),
        };
        if settings.has("cloud") {
            self.backend = Some("cloud".to_owned());
        } else if backend.is_some() {
            self.backend = backend.cloned();
        }
        self.encrypts_state |= settings.has("encryption");
        let required = settings.nested("required_providers");
        for provider in required.into_iter().flat_map(|all| &all.arguments) {
            let fields = provider.value.fields();
            if let Some(source) = fields.and_then(|fields| fields.get("source")?.text()) {
                self.sources
                    .insert(provider.name.clone(), source.to_lowercase());
            }
        }
    }
}

fn alias(provider: &Body) -> Option<String> {
    Some(provider.get("alias")?.as_name())
}

fn resource_address(block: &Block) -> Option<Address> {
    let names = match (block.name.as_str(), &block.labels[..]) {
        ("resource", [kind, name]) => vec![kind.as_str(), name],
        (mode @ ("data" | "ephemeral"), [kind, name]) => vec![mode, kind, name],
        _ => return None,
    };
    Some(Address::from_steps(names.into_iter().map(Step::named)))
}
