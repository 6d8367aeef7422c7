//! Calls to EKS, and the checks that a cluster's description is complete.

use super::{
    Session,
    api::{Transport, failure},
    arn::Arn,
};
use crate::{
    error::{Code, Error, Result},
    net::{self, tls::Trust},
    text::{from_base64, name_list},
};
use futures_util::{StreamExt, stream};
use std::collections::HashSet;

/// Few enough that retries absorb any throttling.
const PARALLEL_CALLS: usize = 8;
const PAGE_LIMIT: usize = 1000;

/// A cluster as EKS describes it, usable or not.
pub struct Description {
    pub name: String,
    pub arn: String,
    pub status: String,
    pub id: Option<String>,
    pub endpoint: Option<String>,
    authority: Option<String>,
    /// Its tokens name its id: an Outposts local cluster of the kind that runs its own etcd.
    signs_with_id: bool,
    emulated: bool,
}

/// Everything that a kubeconfig needs, checked.
#[derive(Clone)]
pub struct Cluster {
    pub name: String,
    pub arn: String,
    pub endpoint: String,
    /// Empty only for an emulator that has no real CA; clients then trust the system's roots.
    pub authority_pem: Vec<u8>,
    pub token_id: Option<String>,
}

impl Description {
    pub fn may_become_usable(&self) -> bool {
        !["DELETING", "FAILED"].contains(&self.status.as_str())
    }

    pub fn usable(&self) -> Result<Cluster> {
        let unusable =
            |problem: &str| Code::NotUsable.error(format!("cluster `{}` {problem}", self.name));
        if !["ACTIVE", "UPDATING"].contains(&self.status.as_str()) {
            let hint = if self.may_become_usable() {
                "pass --wait to wait for it"
            } else {
                "it will not become usable: create it again"
            };
            return Err(unusable(&format!("is {}, not ACTIVE", self.status)).hint(hint));
        }
        let is_https = |url: &&String| {
            url.parse::<http::Uri>()
                .is_ok_and(|uri| uri.scheme_str() == Some("https"))
        };
        let endpoint = self
            .endpoint
            .as_ref()
            .filter(is_https)
            .ok_or_else(|| unusable("has no https endpoint"))?;
        let authority = self
            .authority
            .as_deref()
            .and_then(from_base64)
            .filter(|pem| Trust::from_pem(pem).is_some());
        let bad_authority = || {
            unusable("has a certificate authority that is not a certificate")
                .hint("check it in EKS; for an emulator such as moto, pass --token-endpoint URL")
        };
        let token_id = self.signs_with_id.then(|| {
            self.id
                .clone()
                .ok_or_else(|| unusable("is on an Outpost but has no id"))
        });
        Arn::parse(&self.arn)
            .and_then(|arn| arn.cluster_name())
            .ok_or_else(|| unusable("has no ARN"))?;
        Ok(Cluster {
            name: self.name.clone(),
            arn: self.arn.clone(),
            endpoint: endpoint.clone(),
            authority_pem: authority
                .or(self.emulated.then(Vec::new))
                .ok_or_else(bad_authority)?,
            token_id: token_id.transpose()?,
        })
    }
}

impl Session {
    fn eks(&self) -> Result<(aws_sdk_eks::Client, Transport)> {
        let credentials = self.credentials()?;
        let (config, transport) = self.sdk("eks", self.region()?, Some(credentials))?;
        Ok((aws_sdk_eks::Client::new(&config), transport))
    }

    /// `None` only when EKS itself says that there is no such cluster.
    pub fn describe(&self, name: &str) -> Result<Option<Description>> {
        Ok(self.describe_each(&[name.to_owned()], |_| ())?.pop())
    }

    /// Leaves out those that do not exist. `progress` is told how many are done.
    pub fn describe_each(
        &self,
        names: &[String],
        progress: impl Fn(usize),
    ) -> Result<Vec<Description>> {
        let (eks, transport) = self.eks()?;
        let mut replies = stream::iter(names)
            .map(async |name| (name, eks.describe_cluster().name(name).send().await))
            .buffered(PARALLEL_CALLS);
        net::block_on(async {
            let mut found = Vec::new();
            while let Some((name, reply)) = replies.next().await {
                let action = format!("eks:DescribeCluster on `{name}`");
                match reply
                    .map_err(|error| failure::of_call(&action, &self.source, &error, &transport))
                {
                    Ok(reply) => found.push(description(
                        name,
                        reply.cluster,
                        self.options.emulator.is_some(),
                    )),
                    Err(error) if error.code == Code::NotFound => {}
                    Err(error) => return Err(error),
                }
                progress(found.len());
            }
            Ok(found)
        })?
    }

    pub fn cluster_names(&self) -> Result<Vec<String>> {
        const ACTION: &str = "eks:ListClusters";
        let (eks, transport) = self.eks()?;
        let (mut names, mut next, mut seen) = (Vec::new(), None, HashSet::new());
        loop {
            let page = net::block_on(eks.list_clusters().set_next_token(next).send())?;
            let page =
                page.map_err(|error| failure::of_call(ACTION, &self.source, &error, &transport))?;
            names.extend(page.clusters.unwrap_or_default());
            next = page.next_token.filter(|token| !token.is_empty());
            match &next {
                None => return Ok(names),
                Some(token) if seen.insert(token.clone()) && seen.len() < PAGE_LIMIT => {}
                Some(_) => return Err(failure::unexpected(ACTION, &transport)),
            }
        }
    }

    /// The error for a cluster that [`Self::describe`] did not find.
    pub fn not_found(&self, name: &str) -> Error {
        let region = self.region.as_deref().unwrap_or_default();
        let error = Code::NotFound.error(format!(
            "cluster `{name}` was not found in {region}; the caller is {}",
            self.source
        ));
        match self.cluster_names() {
            Ok(names) => error.hint(format!("clusters there: {}", name_list(names))),
            Err(_) => error,
        }
    }
}

fn description(
    name: &str,
    cluster: Option<aws_sdk_eks::types::Cluster>,
    emulated: bool,
) -> Description {
    let cluster = cluster.unwrap_or_else(|| aws_sdk_eks::types::Cluster::builder().build());
    let status = cluster
        .status
        .as_ref()
        .map(|status| status.as_str())
        .filter(|status| {
            status
                .bytes()
                .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        });
    Description {
        name: name.to_owned(),
        status: status.unwrap_or("in an unknown state").to_owned(),
        arn: cluster.arn.unwrap_or_default(),
        id: cluster.id,
        emulated,
        endpoint: cluster.endpoint,
        authority: cluster
            .certificate_authority
            .and_then(|authority| authority.data),
        signs_with_id: cluster
            .outpost_config
            .is_some_and(|outpost| outpost.etcd_instance_type.is_none()),
    }
}
