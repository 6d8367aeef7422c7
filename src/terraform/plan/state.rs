//! The state that a plan starts from.

use super::lenient::{Lenient, Text};
use crate::{
    terraform::catalog::{EKS_TOKEN, ProviderKind, cluster_provider, is_cluster},
    text::server_identity,
};
use serde::Deserialize;
use serde_json::Value;

/// A resource in the state, after the refresh.
#[derive(Default, Deserialize)]
#[serde(from = "WireExisting")]
pub struct Existing {
    pub address: Box<str>,
    /// Set for a managed resource that lives on a cluster.
    pub provider: Option<ProviderKind>,
    /// A cluster's address, as [`server_identity`] spells it.
    pub server: Option<Box<str>>,
    /// The name of a cluster, or of the cluster that a token is for, unless it is sensitive.
    pub cluster_name: Option<Box<str>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WireState {
    values: WireStateValues,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireStateValues {
    root_module: WireStateModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireStateModule {
    resources: Vec<Existing>,
    child_modules: Vec<WireStateModule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireExisting {
    address: String,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    provider_name: String,
    values: Lenient<ClusterValues>,
    sensitive_values: Lenient<SensitiveMarks>,
}

/// The clouds keep a cluster's address in one of `endpoint`, `fqdn` and `host`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ClusterValues {
    name: Text,
    endpoint: Text,
    fqdn: Text,
    host: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SensitiveMarks {
    name: Value,
}

impl WireState {
    /// The clusters, and the resources on clusters.
    pub fn into_resources(self) -> Vec<Existing> {
        let is_of_interest = |resource: &Existing| {
            resource.provider.is_some()
                || resource.server.is_some()
                || resource.cluster_name.is_some()
        };
        let mut resources = Vec::new();
        let mut modules = vec![self.values.root_module];
        while let Some(module) = modules.pop() {
            resources.extend(module.resources.into_iter().filter(is_of_interest));
            modules.extend(module.child_modules);
        }
        resources
    }
}

impl From<WireExisting> for Existing {
    fn from(wire: WireExisting) -> Self {
        let values = wire
            .values
            .object()
            .filter(|_| is_cluster(&wire.kind) || wire.kind == EKS_TOKEN);
        let server = values.and_then(|values| {
            [&values.endpoint, &values.fqdn, &values.host]
                .into_iter()
                .find_map(|text| text.text().filter(|text| !text.is_empty()))
        });
        let has_sensitive_name = wire
            .sensitive_values
            .object()
            .is_some_and(|marks| marks.name == true);
        let name = values
            .and_then(|values| values.name.text())
            .filter(|_| !has_sensitive_name);
        Self {
            server: server.map(|server| server_identity(server).into()),
            cluster_name: name.map(Into::into),
            provider: cluster_provider(&wire.provider_name).filter(|_| wire.mode == "managed"),
            address: wire.address.into(),
        }
    }
}
