//! Reads the output of `terraform state pull`. The state inside a plan is not enough, because it lacks
//! the data sources that the plan defers or switches off.

use crate::terraform::{
    address::{Address, Step},
    config::Declared,
    hcl,
    plan::Change,
};
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

/// The attributes that tell an object from its replacement.
const IDENTITY: [&str; 4] = ["id", "endpoint", "fqdn", "created_at"];

#[derive(Default)]
pub struct PulledState {
    /// A data source has all its attributes here, and a resource only those of [`IDENTITY`].
    pub(super) instances: Vec<(Address, Map<String, Value>)>,
    /// The instances of providers that have objects, such as `provider["HOST/hashicorp/helm"].eu["prod"]`.
    providers: IndexSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireState {
    resources: Vec<WireResource>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireResource {
    module: Address,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    instances: Vec<WireInstance>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireInstance {
    index_key: Option<Value>,
    /// Only an object of a provider with OpenTofu's `for_each` has this.
    provider: Option<String>,
    attributes: Option<Box<RawValue>>,
}

impl PulledState {
    /// Returns an empty state if the JSON cannot be read.
    pub fn parse(json: &[u8]) -> Self {
        let wire: WireState = serde_json::from_slice(json).unwrap_or_default();
        let mut instances = Vec::new();
        for resource in &wire.resources {
            let mode = (resource.mode == "data").then_some(Step::named("data"));
            for instance in &resource.instances {
                let key = instance.index_key.as_ref().map(hcl::spelled);
                let name = Step {
                    name: &resource.name,
                    key: key.as_deref(),
                };
                let own = mode.into_iter().chain([Step::named(&resource.kind), name]);
                let address = Address::from_steps(resource.module.steps().chain(own));
                let json = instance.attributes.as_deref().map_or("", RawValue::get);
                let mut attributes: Map<_, _> = serde_json::from_str(json).unwrap_or_default();
                attributes.retain(|name, _| mode.is_some() || IDENTITY.contains(&name.as_str()));
                instances.push((address, attributes));
            }
        }
        let objects = wire
            .resources
            .into_iter()
            .flat_map(|resource| resource.instances);
        let providers = objects.filter_map(|object| object.provider).collect();
        Self {
            instances,
            providers,
        }
    }

    /// Returns the keys of those instances of a provider in the root module that have objects.
    pub(super) fn keys_of_provider(&self, declared: &Declared) -> Vec<String> {
        let alias = declared.provider.alias.as_deref().unwrap_or_default();
        let name = format!("/{}\"].{alias}[", declared.id.kind.name);
        let key = |provider: &String| {
            let (_, key) = provider.strip_prefix("provider[")?.split_once(&name)?;
            text_of(key.strip_suffix(']')?)
        };
        self.providers.iter().filter_map(key).collect()
    }

    /// Returns the key of each instance that a data source or a module has. An instance of a block
    /// without `count` or `for_each` has no key.
    pub(super) fn keys_of(&self, block: &Address) -> IndexSet<Option<&str>> {
        let addresses = self.instances.iter().map(|(address, _)| address);
        addresses
            .filter_map(|address| key_within(block, address))
            .collect()
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.instances.iter().map(|(address, _)| address)
    }

    pub fn has(&self, instance: &Address) -> bool {
        self.addresses().any(|address| address == instance)
    }

    /// Whether the object that a plan was to replace is still the only one at its address.
    pub fn is_untouched_by(&self, replacement: &Change) -> bool {
        let instances = self.instances.iter();
        let found: Vec<_> = instances
            .filter(|(address, _)| *address == replacement.address)
            .collect();
        match (&found[..], replacement.before()) {
            ([(_, stored)], Some(before)) => fields_agree(before.all(), stored),
            _ => false,
        }
    }

    /// Whether a deferred data source will be read with other arguments than the last time.
    pub(super) fn has_other_arguments(&self, read: &Change) -> bool {
        let mut instances = self.instances.iter();
        let stored = instances.find(|(address, _)| *address == read.address);
        (stored.zip(read.after()))
            .is_some_and(|((_, stored), planned)| !fields_agree(planned.all(), stored))
    }
}

/// Returns the key of the instance of `block` that `address` is, or is in. `None` if it is outside.
pub(super) fn key_within<'a>(block: &Address, address: &'a Address) -> Option<Option<&'a str>> {
    let step = address.steps().nth(block.steps().count().checked_sub(1)?)?;
    block.covers(address).then_some(step.key)
}

/// Decodes an instance key, which an address spells as an HCL string.
pub(super) fn text_of(key: &str) -> Option<String> {
    Some(hcl::leading_value(key)?.0.text()?.to_owned())
}

fn fields_agree(planned: &Map<String, Value>, stored: &Map<String, Value>) -> bool {
    planned
        .iter()
        .all(|(name, value)| stored.get(name).is_none_or(|stored| agrees(value, stored)))
}

/// A plan has `null`, or no value at all, for the attributes that the data source computes.
fn agrees(planned: &Value, stored: &Value) -> bool {
    match (planned, stored) {
        (Value::Null, _) => true,
        // The state wraps an argument that may be of any type.
        (_, Value::Object(wrapper)) if wrapper.keys().eq(["value", "type"]) => {
            agrees(planned, &wrapper["value"])
        }
        (Value::Object(planned), Value::Object(stored)) => {
            let has_no_new_key = planned.keys().all(|name| stored.contains_key(name));
            has_no_new_key && fields_agree(planned, stored)
        }
        (Value::Array(planned), Value::Array(stored)) => {
            let mut pairs = planned.iter().zip(stored);
            planned.len() == stored.len() && pairs.all(|(one, other)| agrees(one, other))
        }
        _ => planned == stored,
    }
}
