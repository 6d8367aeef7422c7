//! The state that a plan starts from.

use super::{
    json::{JsonReader, JsonResult},
    values::{Unparsed, Values, parsed},
};
use crate::terraform::{
    address::Address,
    catalog::{
        AWS_CALLER, AZAPI_RESOURCE, EKS_TOKEN, is_cluster, is_id_of_aws_auth, may_be_aws_auth,
        provider_of,
    },
};
use serde::{Deserialize, de::DeserializeOwned};
use std::rc::Rc;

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
struct WireResource {
    address: Address,
    values: Unparsed,
    sensitive_values: Unparsed,
    depends_on: Vec<String>,
}

/// Converts each resource of `prior_state` as soon as it is read.
#[derive(Default)]
pub(super) struct StateReader {
    pub resources: Vec<Rc<StateResource>>,
    /// What the last resource depends on, as listed and as kept. The instances of a block follow each
    /// other and have the same dependencies, so they share one list.
    listed: Vec<String>,
    kept: Rc<Vec<Address>>,
}

impl StateReader {
    pub fn read(&mut self, json: &mut JsonReader) -> JsonResult<()> {
        let field = |json: &mut JsonReader, key: &str| match key {
            "values" => each_resource(json, &mut |wire| self.add(wire)).map(drop),
            _ => json.skip(),
        };
        json.object(field).map(drop)
    }

    fn add(&mut self, wire: WireResource) {
        let is_kept = |block: &Address| {
            is_cluster(block.resource_type()) || provider_of(block.resource_type()).is_some()
        };
        if wire.depends_on != self.listed {
            self.listed.clone_from(&wire.depends_on);
            let addresses = self.listed.iter().filter_map(|text| Address::parse(text));
            self.kept = Rc::new(addresses.filter(is_kept).collect());
        }
        let resource = wire.into_resource(self.kept.clone());
        self.resources.push(resource.into());
    }
}

/// Reads the values of a state or a plan, or one module in them. Returns false for a `null`.
pub(super) fn each_resource<T: DeserializeOwned>(
    json: &mut JsonReader,
    take: &mut dyn FnMut(T),
) -> JsonResult<bool> {
    json.object(|json, key| {
        match key {
            "root_module" => each_resource(json, take),
            "child_modules" => json.array(|json| each_resource(json, take).map(drop)),
            "resources" => json.array(|json| json.value().map(&mut *take)),
            _ => json.skip().map(|()| true),
        }
        .map(drop)
    })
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
        let state = json!({"values": {"root_module": {"resources": listed}}}).to_string();
        let mut reader = StateReader::default();
        (reader.read(&mut JsonReader::new(&mut state.as_bytes()))).unwrap();
        let read = reader.resources;
        assert_eq!(
            *read[0].depends_on,
            [Address::parse("aws_eks_cluster.a").unwrap()]
        );
        assert!(Rc::ptr_eq(&read[0].depends_on, &read[1].depends_on));
        assert!(read[2].depends_on.is_empty());
        assert!(read[0].is_aws_auth && !read[1].is_aws_auth);
    }
}
