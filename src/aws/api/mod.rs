//! Calls to AWS. The SDK builds, signs and parses them; connections, retries and errors are ours.

mod errors;
mod secrets;
mod service;
mod transport;

pub use errors::{CallError, Operation};
pub use service::{Reply, Service};
pub use transport::{Pools, Transport, observe};

use self::{secrets::Secrets, service::Pace};
use super::{cache::Cache, options::Options, region, settings::Settings};
use crate::report::{Code, Result};
use aws_config::{BehaviorVersion, Region, SdkConfig, retry::RetryConfig};
use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
use aws_smithy_async::{rt::sleep::TokioSleep, time::SystemTimeSource};
use std::{sync::Arc, time::Duration};

const ATTEMPTS: u32 = 8;
/// For one call, with all its retries.
const DEADLINE: Duration = Duration::from_secs(30);

/// Everything that the calls of one session have in common.
pub struct Api {
    pub settings: Arc<Settings>,
    pub options: Options,
    pub region: Option<String>,
    /// Whatever is sent to AWS in confidence goes in here first.
    pub secrets: Secrets,
    pub cache: Cache,
    pools: Arc<Pools>,
}

impl Api {
    pub fn new(
        settings: Arc<Settings>,
        options: Options,
        region: Option<String>,
        pools: Arc<Pools>,
    ) -> Self {
        Self {
            cache: Cache::new(&settings.environment, options.cache),
            settings,
            options,
            region,
            secrets: Secrets::default(),
            pools,
        }
    }

    /// For logging in and out, which need no credentials.
    pub fn without_identity(settings: Settings) -> Self {
        Self::new(Arc::new(settings), Options::default(), None, Arc::default())
    }

    /// With the proxies and the CA bundle of the AWS configuration.
    pub fn transport(&self) -> Result<Transport> {
        self.pools.transport(&self.settings, &self.options)
    }

    pub fn sts_region(&self) -> &str {
        self.region.as_deref().unwrap_or(region::GLOBAL)
    }

    /// `name` is the service's name in endpoint overrides, such as `sts` or `sso_oidc`.
    pub fn service(
        &self,
        name: &str,
        region: &str,
        credentials: Option<Credentials>,
    ) -> Result<Service> {
        let endpoint = self.endpoint(name)?;
        let (region, fips) = self.settings.real_region(region);
        let mut config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(region.to_owned()))
            .use_fips(fips)
            .use_dual_stack(self.settings.is_true("use_dualstack_endpoint"))
            .http_client(self.transport()?)
            .sleep_impl(TokioSleep::new())
            .time_source(SystemTimeSource::new())
            // The SDK's retries draw on one small quota for the whole process, which throttling
            // soon uses up. `Service` retries instead.
            .retry_config(RetryConfig::disabled());
        config
            .set_endpoint_url(endpoint)
            .set_credentials_provider(credentials.map(SharedCredentialsProvider::new));
        let options = &self.options;
        let one_slow_attempt =
            options.connect_timeout.unwrap_or_default() + options.read_timeout.unwrap_or_default();
        Ok(Service {
            config: config.build(),
            max_attempts: self.settings.number("max_attempts")?.unwrap_or(ATTEMPTS),
            deadline: options.deadline.unwrap_or(DEADLINE.max(one_slow_attempt)),
            pace: match name {
                "sso" => self.pools.portal_pace.clone(),
                _ => Arc::new(Pace::unlimited()),
            },
            secrets: self.secrets.clone(),
            pools: self.pools.clone(),
        })
    }

    fn endpoint(&self, service: &str) -> Result<Option<String>> {
        let endpoint = match &self.options.eks_endpoint {
            Some(flag) if service == "eks" => Some(flag.clone()),
            _ => self.settings.endpoint(service)?,
        };
        let is_url = |url: &str| {
            url.parse::<http::Uri>()
                .is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
        };
        if endpoint.as_deref().is_none_or(is_url) {
            return Ok(endpoint);
        }
        Err(Code::Credentials
            .error(format!(
                "the endpoint override for {service} is not an http or https URL"
            ))
            .hint("check AWS_ENDPOINT_URL* and the profile's endpoint_url"))
    }
}
