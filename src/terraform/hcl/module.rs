//! One module's declarations, with its override files merged in.

use super::{Block, Body, Expression, Position};
use indexmap::IndexMap;
use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct Module {
    /// The names of the calls that lead here. Empty for the root module.
    pub path: Vec<String>,
    pub directory: PathBuf,
    pub providers: Vec<ProviderBlock>,
    pub resources: Vec<Resource>,
    pub calls: Vec<Call>,
    pub locals: IndexMap<String, Expression>,
    /// Each output's `value`.
    pub outputs: IndexMap<String, Expression>,
    pub variables: IndexMap<String, Body>,
    /// The backend's type, or `cloud`.
    pub backend: Option<String>,
    /// The source addresses in `required_providers`, by local name.
    pub(super) sources: IndexMap<String, String>,
}

#[derive(Clone)]
pub struct ProviderBlock {
    /// The local name; see [`Module::provider_type`].
    pub name: String,
    pub alias: Option<String>,
    pub body: Body,
    pub at: Position,
}

impl ProviderBlock {
    /// Such as `helm` or `helm.eu`.
    pub fn address(&self) -> String {
        match &self.alias {
            Some(alias) => format!("{}.{alias}", self.name),
            None => self.name.clone(),
        }
    }

    /// Where `host` would be: in helm's `kubernetes`, or else in the block itself. `None` if
    /// helm's is computed as a whole.
    pub fn connection(&self) -> Option<&Body> {
        if self.body.has("kubernetes") {
            self.body.nested("kubernetes")
        } else {
            Some(&self.body)
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Managed,
    Data,
    Ephemeral,
}

#[derive(Clone)]
pub struct Resource {
    pub mode: Mode,
    pub kind: String,
    pub name: String,
    pub body: Body,
    pub at: Position,
}

impl Resource {
    /// Within its module.
    pub fn address(&self) -> String {
        let mode = match self.mode {
            Mode::Managed => "",
            Mode::Data => "data.",
            Mode::Ephemeral => "ephemeral.",
        };
        format!("{mode}{}.{}", self.kind, self.name)
    }

    /// The provider configuration that it names or that its type implies, such as `helm.eu`.
    pub fn provider(&self) -> &str {
        let (address, end) = match self.body.get("provider") {
            Some(named) => (named.as_address(), '['),
            None => (self.kind.as_str(), '_'),
        };
        address.split(end).next().unwrap_or(address)
    }
}

#[derive(Clone)]
pub struct Call {
    pub name: String,
    pub body: Body,
    pub at: Position,
}

impl Call {
    pub fn source(&self) -> Option<&str> {
        self.body.get("source")?.text()
    }

    pub(super) fn local_source(&self) -> Option<&str> {
        let prefixes = ["./", "../", ".\\", "..\\"];
        self.source()
            .filter(|source| prefixes.iter().any(|prefix| source.starts_with(prefix)))
    }

    /// The caller's configuration for each name in the called module. `None` without `providers`.
    pub fn providers(&self) -> Option<IndexMap<&str, &str>> {
        let passed = self.body.nested("providers")?.arguments.iter();
        Some(
            passed
                .map(|pair| (pair.name.as_str(), pair.value.as_address()))
                .collect(),
        )
    }
}

impl Module {
    /// What stands before an address in this module, such as `module.eks.`.
    pub fn prefix(&self) -> String {
        let steps = self.path.iter().map(|name| format!("module.{name}."));
        steps.collect()
    }

    /// The provider that a local name stands for: `kubernetes` for `hashicorp/kubernetes`.
    pub fn provider_type<'a>(&'a self, local_name: &'a str) -> &'a str {
        let source = self.sources.get(local_name);
        source
            .and_then(|source| source.rsplit('/').next())
            .unwrap_or(local_name)
    }

    pub(super) fn add(&mut self, file: Body) {
        for block in file.blocks {
            self.add_block(block);
        }
    }

    pub(super) fn add_override(&mut self, file: Body) {
        for block in file.blocks {
            match self.overridden(&block) {
                Some(original) => original.take_override(block.body),
                None => self.add_block(block),
            }
        }
    }

    fn overridden(&mut self, block: &Block) -> Option<&mut Body> {
        match (block.name.as_str(), &block.labels[..]) {
            ("provider", [name]) => {
                let alias = alias(&block.body);
                let mut providers = self.providers.iter_mut();
                let found = providers.find(|known| known.name == *name && known.alias == alias);
                found.map(|provider| &mut provider.body)
            }
            ("module", [name]) => {
                let found = self.calls.iter_mut().find(|known| known.name == *name);
                found.map(|call| &mut call.body)
            }
            ("variable", [name]) => self.variables.get_mut(name),
            (word, [kind, name]) => {
                let mode = mode(word)?;
                let found = (self.resources.iter_mut())
                    .find(|known| known.mode == mode && known.kind == *kind && known.name == *name);
                found.map(|resource| &mut resource.body)
            }
            _ => None,
        }
    }

    fn add_block(&mut self, block: Block) {
        let Block { body, at, .. } = block;
        match (block.name.as_str(), &block.labels[..]) {
            ("provider", [name]) => self.providers.push(ProviderBlock {
                name: name.clone(),
                alias: alias(&body),
                body,
                at,
            }),
            ("module", [name]) => self.calls.push(Call {
                name: name.clone(),
                body,
                at,
            }),
            ("variable", [name]) => {
                self.variables.insert(name.clone(), body);
            }
            ("output", [name]) => {
                let value = body.get("value").cloned();
                self.outputs
                    .extend(value.map(|value| (name.clone(), value)));
            }
            ("locals", []) => {
                let locals = body.arguments.into_iter();
                self.locals
                    .extend(locals.map(|local| (local.name, local.value)));
            }
            ("terraform", []) => self.add_settings(&body),
            (word, [kind, name]) => self.resources.extend(mode(word).map(|mode| Resource {
                mode,
                kind: kind.clone(),
                name: name.clone(),
                body,
                at,
            })),
            _ => {}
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
    Some(provider.get("alias")?.as_address().to_owned())
}

fn mode(block_name: &str) -> Option<Mode> {
    match block_name {
        "resource" => Some(Mode::Managed),
        "data" => Some(Mode::Data),
        "ephemeral" => Some(Mode::Ephemeral),
        _ => None,
    }
}
