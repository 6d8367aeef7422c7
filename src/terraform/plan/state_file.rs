//! Reads a state in the format in which Terraform stores it, as `state pull` and a saved plan have it.

use crate::terraform::{
    address::{Address, Step},
    hcl,
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

#[derive(Deserialize)]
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
    instances: Vec<Instance>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Instance {
    index_key: Option<Value>,
    /// Only an object of a provider with OpenTofu's `for_each` has this.
    pub provider: Option<String>,
    pub attributes: Option<Box<RawValue>>,
}

/// Returns `None` if the text is not a state.
pub fn instances_in_state_file(json: &[u8]) -> Option<Vec<(Address, Instance)>> {
    let wire: WireState = serde_json::from_slice(json).ok()?;
    let mut instances = Vec::new();
    for resource in wire.resources {
        let mode = (resource.mode == "data").then_some(Step::named("data"));
        for instance in resource.instances {
            let key = instance.index_key.as_ref().map(hcl::spelled);
            let name = Step {
                name: &resource.name,
                key: key.as_deref(),
            };
            let own = mode.into_iter().chain([Step::named(&resource.kind), name]);
            let address = Address::from_steps(resource.module.steps().chain(own));
            instances.push((address, instance));
        }
    }
    Some(instances)
}
