//! The state that a plan starts from.

use super::lenient::{Lenient, Text};
use crate::{
    terraform::catalog::{cluster_provider, is_cluster},
    text::server_identity,
};
use serde::Deserialize;

pub type ProviderKind = &'static str;

/// A resource in the state, after the refresh.
#[derive(Deserialize)]
#[serde(from = "StateResource")]
pub struct Existing {
    pub address: Box<str>,
    /// `kubernetes`, `helm` or `kubectl`, for a managed resource that lives on a cluster.
    pub provider: Option<ProviderKind>,
    pub server: Option<Box<str>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State {
    pub values: StateValues,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateValues {
    pub root_module: StateModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateModule {
    pub resources: Vec<Existing>,
    pub child_modules: Vec<StateModule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateResource {
    pub address: String,
    pub mode: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub provider_name: String,
    pub values: Lenient<Endpoints>,
}

/// Where each cloud's cluster keeps its address.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Endpoints {
    pub endpoint: Text,
    pub fqdn: Text,
    pub host: Text,
}

impl From<StateResource> for Existing {
    fn from(wire: StateResource) -> Self {
        let values = wire.values.object().filter(|_| is_cluster(&wire.kind));
        let server = values.and_then(|values| {
            [&values.endpoint, &values.fqdn, &values.host]
                .into_iter()
                .find_map(|text| text.text().filter(|text| !text.is_empty()))
        });
        Self {
            server: server.map(|server| server_identity(server).into()),
            provider: cluster_provider(&wire.provider_name).filter(|_| wire.mode == "managed"),
            address: wire.address.into(),
        }
    }
}
