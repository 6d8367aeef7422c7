//! The AWS account behind the stand-in provider. Its clusters are the tests' real API servers.
//!
//! They answer `Unauthorized` without an access entry, and `Forbidden` without a policy association. Each
//! takes effect two seconds after the first request that needs it, so a client meets both refusals however
//! slow the machine is. A deletion takes effect at once, and a deleted cluster's server keeps running.

use crate::{clusters::*, support::*};
use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard},
    time::SystemTime,
};

/// A change that EKS or an API server made, such as `prod: delete aws_eks_addon`.
pub type Event = (SystemTime, String);

pub fn api_server(cluster: &str) -> &'static Cluster {
    match cluster {
        "prod" => &NEW_PROD,
        "staging" => &STAGING,
        other => panic!("no API server for the cluster {other}"),
    }
}

#[derive(Default)]
pub struct State {
    /// The type of each resource that exists, by its cluster and its id.
    pub resources: BTreeMap<(String, String), String>,
    pub events: Vec<Event>,
    /// The request for this event gets no answer until the field is cleared.
    pub pause_at: Option<&'static str>,
    pub has_paused: bool,
    /// Terraform was interrupted, and has told the provider so.
    pub was_stopped: bool,
}

pub struct Eks {
    /// Who runs Terraform. Creating a cluster gives this principal no access to it.
    principal: String,
    /// Answers `DescribeCluster`.
    aws: Aws,
    state: Mutex<State>,
}

/// A resource's cluster, or `vpc` if it has none, and its id.
fn key(kind: &str, resource: &Value) -> (String, String) {
    let text = |name: &str| resource[name].as_str();
    let cluster = text("cluster_name").or(text("name")).unwrap_or("vpc");
    let names = [
        "principal_arn",
        "node_group_name",
        "addon_name",
        "cidr_block",
    ];
    let name = names.into_iter().find_map(text).unwrap_or_default();
    (cluster.to_owned(), format!("{kind}/{name}"))
}

impl Eks {
    pub fn new(principal: String, aws: Aws) -> Self {
        Self {
            principal,
            aws,
            state: Mutex::default(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn has(&self, kind: &str, resource: &Value) -> bool {
        self.state().resources.contains_key(&key(kind, resource))
    }

    /// Gives the resource with its computed attributes.
    pub fn create(&self, kind: &str, mut resource: Value) -> Result<Value, &'static str> {
        if self.has(kind, &resource) {
            return Err("ResourceInUseException: the resource already exists");
        }
        let (cluster, id) = key(kind, &resource);
        let needs_cluster = resource["cluster_name"].is_string();
        if needs_cluster && !self.has("aws_eks_cluster", &json!({"name": cluster})) {
            return Err("ResourceNotFoundException: no such cluster");
        }
        self.record(&cluster, "create", kind);
        self.set_access(kind, &resource, true);
        resource["id"] = json!(format!("{cluster}:{id}"));
        if kind == "aws_eks_cluster" {
            let server = api_server(&cluster);
            let authority = server.authority.pem();
            server.access_entries().restrict(&self.principal);
            self.aws.add_at(&cluster, &server.url, &authority);
            resource["id"] = json!(cluster);
            resource["endpoint"] = json!(server.url);
            resource["certificate_authority"] = json!([{"data": base64(authority)}]);
        }
        self.state()
            .resources
            .insert((cluster, id), kind.to_owned());
        Ok(resource)
    }

    pub fn delete(&self, kind: &str, resource: &Value) -> Result<(), &'static str> {
        let (cluster, id) = key(kind, resource);
        let has_nodes = (self.state().resources.iter())
            .any(|((of, _), kind)| *of == cluster && kind == "aws_eks_node_group");
        if kind == "aws_eks_cluster" && has_nodes {
            return Err("ResourceInUseException: the cluster has node groups");
        }
        self.record(&cluster, "delete", kind);
        self.set_access(kind, resource, false);
        if kind == "aws_eks_cluster" {
            *api_server(&cluster)
                .access_entries()
                .restrict(&self.principal) = Default::default();
            self.aws.state().clusters.remove(&cluster);
            self.state().resources.retain(|(of, _), _| *of != cluster);
        }
        self.state().resources.remove(&(cluster, id));
        Ok(())
    }

    /// Deletes a cluster with its nodes, behind Terraform's back.
    pub fn delete_by_hand(&self, cluster: &str) {
        self.state().resources.retain(|(of, _), _| of != cluster);
        self.delete("aws_eks_cluster", &json!({"name": cluster}))
            .unwrap();
    }

    fn record(&self, cluster: &str, verb: &str, kind: &str) {
        let event = format!("{cluster}: {verb} {kind}");
        eventually("the test lets EKS go on", || {
            let mut state = self.state();
            let must_wait = state.pause_at == Some(&event);
            state.has_paused |= must_wait;
            !must_wait
        });
        self.state().events.push((SystemTime::now(), event));
    }

    fn set_access(&self, kind: &str, resource: &Value, exists: bool) {
        if resource["principal_arn"] != self.principal {
            return;
        }
        let mut entries = api_server(&key(kind, resource).0).access_entries();
        let access = entries.restrict(&self.principal);
        match kind {
            "aws_eks_access_entry" => access.entry.set(exists),
            _ => access.policy.set(exists),
        }
    }
}
