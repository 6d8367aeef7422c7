//! The state that a plan starts from.

use super::values::{Unparsed, Values, parsed};
use crate::terraform::{
    address::Address,
    catalog::{
        AWS_CALLER, AZAPI_RESOURCE, EKS_TOKEN, is_cluster, is_id_of_aws_auth, may_be_aws_auth,
        provider_of,
    },
};
use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor},
};
use std::{fmt, rc::Rc};

/// A resource or a data source in the state, after the refresh.
#[derive(Default)]
pub struct StateResource {
    pub address: Address,
    /// Kept only for a cluster, a cluster's data source, and the data sources of an EKS token and of the
    /// AWS provider's identity.
    pub values: Option<Box<Values>>,
    pub is_aws_auth: bool,
    /// The blocks that it depends on, directly or through other resources. Only clusters and the resources
    /// of Kubernetes providers are kept.
    pub depends_on: Rc<Vec<Address>>,
}

impl StateResource {
    /// Whether it is a cluster, or a cluster's data source.
    pub fn is_cluster(&self) -> bool {
        let values = self.values.as_deref();
        is_cluster(self.address.resource_type()) || values.is_some_and(Values::is_azure_cluster)
    }

    pub fn server(&self) -> Option<String> {
        self.values.as_ref()?.server()
    }

    pub fn cluster_name(&self) -> Option<&str> {
        self.values.as_ref()?.name()
    }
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
    resources: WireResources,
    child_modules: Vec<WireStateModule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireResource {
    address: Address,
    values: Unparsed,
    sensitive_values: Unparsed,
    depends_on: Vec<String>,
}

impl WireState {
    pub fn into_resources(self) -> Vec<Rc<StateResource>> {
        let mut resources = Vec::new();
        let mut modules = vec![self.values.root_module];
        while let Some(module) = modules.pop() {
            resources.extend(module.resources.0);
            modules.extend(module.child_modules);
        }
        resources
    }
}

/// Converts each resource as soon as it is read. The instances of a block follow each other and have the
/// same dependencies, so they share one list.
#[derive(Default)]
struct WireResources(Vec<Rc<StateResource>>);

impl<'de> Deserialize<'de> for WireResources {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for WireResources {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of resources")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        let is_kept = |block: &Address| {
            is_cluster(block.resource_type()) || provider_of(block.resource_type()).is_some()
        };
        let (mut listed, mut kept) = (Vec::new(), Rc::<Vec<_>>::default());
        while let Some(wire) = list.next_element::<WireResource>()? {
            if wire.depends_on != listed {
                listed.clone_from(&wire.depends_on);
                let addresses = listed.iter().filter_map(|text| Address::parse(text));
                kept = Rc::new(addresses.filter(is_kept).collect());
            }
            self.0.push(wire.into_resource(kept.clone()).into());
        }
        Ok(self)
    }
}

#[derive(Default, Deserialize)]
struct WireId {
    id: String,
}

impl WireResource {
    fn into_resource(self, depends_on: Rc<Vec<Address>>) -> StateResource {
        let kind = self.address.resource_type();
        let values = (is_cluster(kind) || [EKS_TOKEN, AZAPI_RESOURCE, AWS_CALLER].contains(&kind))
            .then(|| Box::new(Values::parse(&self.values, &self.sensitive_values)))
            .filter(|values| kind != AZAPI_RESOURCE || values.is_azure_cluster());
        StateResource {
            is_aws_auth: may_be_aws_auth(kind)
                && is_id_of_aws_auth(&parsed::<WireId>(&self.values).id),
            address: self.address,
            values,
            depends_on,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn neighbours_share_their_dependencies_only_if_those_are_the_same() {
        let resource = |id, depends_on: &[&str]| json!({"address": "kubernetes_config_map.a", "values": {"id": id}, "depends_on": depends_on});
        let listed = json!([
            resource("kube-system/aws-auth", &["aws_vpc.a", "aws_eks_cluster.a"]),
            resource("default/aws-auth", &["aws_vpc.a", "aws_eks_cluster.a"]),
            resource("", &[]),
        ]);
        let WireResources(read) = serde_json::from_str(&listed.to_string()).unwrap();
        assert_eq!(
            *read[0].depends_on,
            [Address::parse("aws_eks_cluster.a").unwrap()]
        );
        assert!(Rc::ptr_eq(&read[0].depends_on, &read[1].depends_on));
        assert!(read[2].depends_on.is_empty());
        assert!(read[0].is_aws_auth && !read[1].is_aws_auth);
    }
}
