//! Reads the `configuration` of a plan's JSON, which has references and constants but no local values.

use super::{Configuration, Module, OUR_VARIABLE, ProviderBlock, Resource};
use crate::terraform::{
    address::{Address, Step},
    catalog::provider_of,
    hcl::{Argument, Block, Body, Expression},
};
use serde::{Deserialize, Deserializer, de::IgnoredAny};
use serde_json::{Map, Value};
use std::{collections::BTreeMap, rc::Rc};

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireConfiguration {
    provider_config: BTreeMap<String, WireProvider>,
    root_module: WireModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireProvider {
    full_name: String,
    module_address: Address,
    expressions: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireModule {
    resources: Vec<PlannedResource>,
    module_calls: BTreeMap<String, WireCall>,
    outputs: BTreeMap<String, WireOutput>,
    variables: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireCall {
    source: String,
    expressions: Map<String, Value>,
    depends_on: Vec<Value>,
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
    address: Address,
    provider_config_key: String,
    depends_on: Vec<Value>,
    expressions: Map<String, Value>,
}

/// A resource is converted as soon as it is read, so that the manifests and values of all Kubernetes
/// objects are never in memory at once.
#[derive(Deserialize)]
#[serde(from = "WireResource")]
struct PlannedResource(Address, Resource);

impl From<WireResource> for PlannedResource {
    fn from(mut wire: WireResource) -> Self {
        if provider_of(wire.address.resource_type()).is_some() && !wire.address.is_data() {
            wire.expressions.clear();
        }
        let resource = Resource {
            block: block(wire.expressions, [("depends_on", wire.depends_on.into())]),
            planned_provider: Some(wire.provider_config_key),
        };
        Self(wire.address, resource)
    }
}

impl<'de> Deserialize<'de> for Configuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let wire = WireConfiguration::deserialize(deserializer)?;
        let mut configuration = Self::default();
        configuration.add_module(Address::default(), wire.root_module, &wire.provider_config);
        for (name, provider) in wire.provider_config {
            configuration.add_provider(&name, provider);
        }
        Ok(configuration)
    }
}

impl Configuration {
    fn add_module(
        &mut self,
        address: Address,
        wire: WireModule,
        providers: &BTreeMap<String, WireProvider>,
    ) {
        let mut module = Module::default();
        for PlannedResource(local, mut resource) in wire.resources {
            // Older versions name the module even where it only inherits its provider.
            if let Some(name) = &mut resource.planned_provider
                && let Some((_, inherited)) = name.rsplit_once(':')
                && !providers.contains_key(name)
            {
                *name = inherited.to_owned();
            }
            module.resources.insert(local, resource);
        }
        for (name, output) in wire.outputs {
            module.outputs.insert(name, expression(output.expression));
        }
        let variables = wire.variables.into_keys();
        module.variables = variables.map(|name| (name, Body::default())).collect();
        let mut inner = Vec::new();
        for (name, mut call) in wire.module_calls {
            inner.push((address.call(Step::named(&name)), call.module));
            call.expressions.shift_remove(OUR_VARIABLE);
            let own = [
                ("source", call.source.into()),
                ("depends_on", call.depends_on.into()),
            ];
            module.calls.insert(name, block(call.expressions, own));
        }
        self.modules.insert(address, Rc::new(module));
        for (address, wire) in inner {
            self.add_module(address, wire, providers);
        }
    }

    fn add_provider(&mut self, name: &str, wire: WireProvider) {
        self.uses_opentofu_registry |= wire.full_name.starts_with("registry.opentofu.org/");
        let module = Rc::make_mut(self.modules.entry(wire.module_address).or_default());
        let mut names = name.rsplit(':').next().unwrap_or(name).split('.');
        let name = names.next().unwrap_or_default().to_owned();
        if !wire.full_name.is_empty() {
            module.sources.insert(name.clone(), wire.full_name);
        }
        module.providers.push(ProviderBlock {
            name,
            alias: names.next().map(str::to_owned),
            block: block(wire.expressions, []),
        });
    }
}

/// A nested block comes as an object or as a list of them, of which the first is enough for us.
fn block<const N: usize>(arguments: Map<String, Value>, constants: [(&str, Value); N]) -> Block {
    let mut outer = Block::default();
    let body = &mut outer.body;
    for (name, mut value) in arguments {
        if value.is_array() {
            value = value.get_mut(0).map(Value::take).unwrap_or_default();
        }
        match value {
            Value::Object(inner) if !is_expression(&inner) => body.blocks.push(Block {
                name,
                ..block(inner, [])
            }),
            _ => body.arguments.push(Argument {
                name,
                value: expression(value),
            }),
        }
    }
    for (name, value) in constants {
        let (name, value) = (name.to_owned(), Expression::constant(value));
        body.arguments.push(Argument { name, value });
    }
    outer
}

fn is_expression(fields: &Map<String, Value>) -> bool {
    let has_references = fields.get("references").is_some_and(Value::is_array);
    fields.is_empty() || has_references || fields.contains_key("constant_value")
}

fn expression(mut wire: Value) -> Expression {
    if let Some(constant) = wire.get_mut("constant_value") {
        return Expression::constant(constant.take());
    }
    let listed = wire.get("references").and_then(Value::as_array);
    let listed = listed.into_iter().flatten();
    let mut references: Vec<Address> = Vec::new();
    let mut previous = Address::default();
    // Terraform lists each reference, and then every prefix of it.
    for reference in listed.filter_map(|text| Address::parse(text.as_str()?)) {
        if !reference.covers(&previous) || reference == previous {
            references.push(reference.clone());
        }
        previous = reference;
    }
    let is_ours = |reference: &Address| reference.steps().any(|step| is_our_name(step.name));
    if references.iter().any(is_ours) {
        references.retain(|one| !is_ours(one) && one.as_ref() != "terraform.applying");
    }
    Expression::referring_to(references)
}

/// Whether a rescue declares this variable or local value.
fn is_our_name(name: &str) -> bool {
    name.strip_prefix("kubemoor_").is_some_and(|rest| {
        ["saved", "phase"].contains(&rest) || rest.starts_with(|c: char| c.is_ascii_digit())
    })
}
