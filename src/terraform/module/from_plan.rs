//! The `configuration` of a plan's JSON. It has references and constants, but no locals.

use super::{
    model::{Declaration, DependsOn, ModuleScope, Outline, ProviderId, ProviderOutline},
    term::Term,
};
use crate::terraform::{
    address::{is_data, kind_of, within},
    catalog::{cluster_provider, writes_a_file},
};
use serde::{Deserialize, Deserializer, de::IgnoredAny};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// The variable through which the second attempt of `run` passes the values from the state.
const SAVED_VALUES: &str = "var.kubemoor_saved";

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireConfiguration {
    provider_config: BTreeMap<String, WireProvider>,
    root_module: WireModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireProvider {
    name: String,
    full_name: String,
    module_address: String,
    expressions: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireModule {
    resources: Vec<DeclaredInPlan>,
    module_calls: BTreeMap<String, WireCall>,
    outputs: BTreeMap<String, WireOutput>,
    variables: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireCall {
    expressions: Map<String, Value>,
    depends_on: Vec<String>,
    module: WireModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireOutput {
    expression: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireResource {
    address: String,
    provider_config_key: String,
    depends_on: Vec<String>,
    expressions: Map<String, Value>,
}

/// Converted as it is read, so that the arguments of all resources are never held at once.
#[derive(Deserialize)]
#[serde(from = "WireResource")]
struct DeclaredInPlan {
    address: String,
    declaration: Declaration,
}

impl From<WireResource> for DeclaredInPlan {
    fn from(wire: WireResource) -> Self {
        let needs_body = is_data(&wire.address) || writes_a_file(kind_of(&wire.address));
        let declaration = Declaration {
            provider: wire.provider_config_key,
            depends_on: DependsOn {
                addresses: wire.depends_on,
                place: None,
            },
            body: if needs_body {
                block(wire.expressions)
            } else {
                Term::default()
            },
            place: None,
        };
        Self {
            address: wire.address,
            declaration,
        }
    }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let wire = WireConfiguration::deserialize(deserializer)?;
        let mut configuration = Self::default();
        for (name, provider) in wire.provider_config {
            configuration.add_planned_provider(name, provider);
        }
        let root = WireCall {
            module: wire.root_module,
            ..WireCall::default()
        };
        configuration.add_planned_module(String::new(), root);
        Ok(configuration)
    }
}

impl Outline {
    fn add_planned_provider(&mut self, name: String, wire: WireProvider) {
        let source = if wire.full_name.is_empty() {
            &wire.name
        } else {
            &wire.full_name
        };
        self.uses_opentofu_registry |= source.starts_with("registry.opentofu.org/");
        let body = block(wire.expressions);
        if let Some(kind) = cluster_provider(source) {
            let id = ProviderId {
                module: wire.module_address,
                ..ProviderId::from_name(&name, kind)
            };
            let is_rescued = body.refers_to(SAVED_VALUES);
            self.providers.insert(
                name,
                ProviderOutline {
                    id,
                    body,
                    is_rescued,
                },
            );
        } else if source.rsplit('/').next() == Some("aws") {
            self.aws_providers.insert(name, body);
        }
    }

    fn add_planned_module(&mut self, address: String, call: WireCall) {
        let module = call.module;
        for mut declared in module.resources {
            // Older versions name the module even where it only inherits its provider.
            let name = &mut declared.declaration.provider;
            let is_listed =
                self.providers.contains_key(name) || self.aws_providers.contains_key(name);
            if let Some((_, inherited)) = name.rsplit_once(':').filter(|_| !is_listed) {
                *name = inherited.to_owned();
            }
            self.declarations
                .insert(within(&address, &declared.address), declared.declaration);
        }
        for (name, inner) in module.module_calls {
            self.add_planned_module(within(&address, &format!("module.{name}")), inner);
        }
        let outputs = module
            .outputs
            .into_iter()
            .map(|(name, output)| (name, expression(output.expression)));
        let scope = ModuleScope {
            arguments: block(call.expressions).fields,
            depends_on: DependsOn {
                addresses: call.depends_on,
                place: None,
            },
            outputs: outputs.collect(),
            locals: BTreeMap::new(),
            variables: module.variables.into_keys().collect(),
        };
        self.modules.insert(address, scope);
    }
}

fn block(arguments: Map<String, Value>) -> Term {
    let fields = arguments
        .into_iter()
        .map(|(name, value)| (name, expression(value)));
    Term {
        is_block: true,
        ..Term::object(fields.collect())
    }
}

/// A nested block comes as an object or as a list of them, of which the first is enough for us.
fn expression(value: Value) -> Term {
    match value {
        Value::Array(blocks) => blocks
            .into_iter()
            .next()
            .map(expression)
            .unwrap_or_default(),
        Value::Object(mut fields) => {
            if let Some(constant) = fields.remove("constant_value") {
                Term::from_constant(constant)
            } else if let Some(Value::Array(references)) = fields.get("references") {
                Term {
                    references: without_prefixes(references),
                    ..Term::default()
                }
            } else {
                block(fields)
            }
        }
        _ => Term::default(),
    }
}

/// Terraform lists each reference, and then every prefix of it.
fn without_prefixes(references: &[Value]) -> Vec<String> {
    let mut whole = Vec::new();
    let mut previous = "";
    for reference in references.iter().filter_map(Value::as_str) {
        let is_prefix = previous
            .strip_prefix(reference)
            .is_some_and(|rest| rest.starts_with(['.', '[']));
        if !is_prefix {
            whole.push(reference.to_owned());
        }
        previous = reference;
    }
    whole
}
