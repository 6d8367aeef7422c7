//! Calls to EKS.

mod description;

pub use description::{Description, EksCluster};

use super::{
    api::{Api, CallError, Operation, Service},
    paging::{LISTING_DEADLINE, Page, all_pages},
    target::NAME_LIMIT,
};
use crate::report::{Code, Result};
use aws_credential_types::Credentials;
use futures_util::{StreamExt, stream};
use std::{fmt::Display, time::Duration};

const PARALLEL_CALLS: usize = 8;

/// EKS in one region, for one identity.
pub(super) struct EksClient {
    service: Service,
    client: aws_sdk_eks::Client,
    caller: String,
    emulated: bool,
    listing_deadline: Duration,
}

impl EksClient {
    pub fn new(
        api: &Api,
        region: &str,
        credentials: Credentials,
        caller: impl Display,
    ) -> Result<Self> {
        let service = api.service("eks", region, Some(credentials))?;
        Ok(Self {
            client: aws_sdk_eks::Client::new(&service.config),
            service,
            caller: caller.to_string(),
            emulated: api.options.emulator.is_some(),
            listing_deadline: api.options.deadline.unwrap_or(LISTING_DEADLINE),
        })
    }

    /// `None` only when EKS itself says that there is no such cluster.
    pub async fn describe(&self, name: &str) -> Result<Option<Description>> {
        let operation = Operation::new(format!("eks:DescribeCluster on `{name}`"), &self.caller);
        let send = || self.client.describe_cluster().name(name).send();
        match self.service.call(&operation, send).await {
            Ok(reply) => Ok(Some(description::from_reply(
                name,
                reply.output.cluster,
                self.emulated,
            ))),
            Err(failed) if failed.error.code == Code::NotFound => Ok(None),
            Err(failed) => Err(failed.error),
        }
    }

    /// Skips the clusters that do not exist. `progress` receives the number described so far.
    pub async fn describe_each(
        &self,
        names: &[String],
        progress: impl Fn(usize),
    ) -> Result<Vec<Description>> {
        let mut replies = stream::iter(names)
            .map(|name| self.describe(name))
            .buffered(PARALLEL_CALLS);
        let mut found = Vec::new();
        while let Some(reply) = replies.next().await {
            found.extend(reply?);
            progress(found.len());
        }
        Ok(found)
    }

    pub async fn names(&self) -> Result<Vec<String>, CallError> {
        self.names_within(self.listing_deadline).await
    }

    pub async fn names_within(&self, limit: Duration) -> Result<Vec<String>, CallError> {
        let operation = Operation::new("eks:ListClusters", &self.caller);
        let send = |page| self.client.list_clusters().set_next_token(page).send();
        let listing = all_pages(&self.service, &operation, limit, send, |page| {
            let fit = |names: &Vec<String>| names.iter().all(|name| name.len() <= NAME_LIMIT);
            Some(Page {
                items: page.clusters.filter(fit)?,
                next_token: page.next_token,
            })
        });
        listing.await
    }
}
