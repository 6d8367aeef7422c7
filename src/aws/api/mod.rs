//! Configures the SDK's clients from our settings, and gives them our HTTP client.

pub mod failure;

use super::Session;
use crate::{
    error::{Code, IoContext, Result},
    fs,
    net::{self, Failure, Stage, proxy::Proxies, tls::Tls, tls::Trust},
    report,
    text::safe_url,
};
use aws_config::{
    BehaviorVersion, Region, SdkConfig, provider_config::ProviderConfig, retry::RetryConfig,
    timeout::TimeoutConfig,
};
use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
use aws_smithy_async::{rt::sleep::TokioSleep, time::SystemTimeSource};
use aws_smithy_runtime_api::client::{
    http::{
        HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
    },
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
    runtime_components::RuntimeComponents,
};
use aws_smithy_types::{DateTime, body::SdkBody, date_time::Format};
use std::{
    fmt,
    sync::{Arc, Mutex},
    time::Duration,
};

const ATTEMPTS: u32 = 8;
/// For one call, with all its retries.
const DEADLINE: Duration = Duration::from_secs(30);

/// How the latest request ended. The SDK's providers wrap this too deeply to get it back out.
#[derive(Clone, Default)]
pub struct Latest {
    pub host: String,
    pub failure: Option<Failure>,
    pub status: Option<u16>,
    /// The server's clock, in Unix seconds.
    pub date: Option<i64>,
}

#[derive(Clone)]
pub struct Transport {
    client: Arc<net::Client>,
    latest: Arc<Mutex<Latest>>,
}

impl fmt::Debug for Transport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Transport")
    }
}

impl Transport {
    pub fn new(client: net::Client) -> Self {
        Self {
            client: Arc::new(client),
            latest: Arc::default(),
        }
    }

    pub fn latest(&self) -> Latest {
        self.latest
            .lock()
            .map(|latest| latest.clone())
            .unwrap_or_default()
    }

    pub fn provider_config(&self) -> ProviderConfig {
        ProviderConfig::empty()
            .with_http_client(self.clone())
            .with_sleep_impl(TokioSleep::new())
    }

    async fn send(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let request = request
            .try_into_http1x()
            .map_err(|cause| ConnectorError::user(cause.into()))?;
        let host = safe_url(
            request
                .uri()
                .authority()
                .map_or("", |authority| authority.as_str()),
        );
        let response = self
            .client
            .send(request.map(|body| body.bytes().unwrap_or_default().to_vec().into()))
            .await;
        report::trace(response.as_ref().map_or_else(
            |failure| format!("{host}: {failure}"),
            |reply| format!("{host}: HTTP {}", reply.status()),
        ));
        let date = response.as_ref().ok().and_then(|reply| {
            DateTime::from_str(
                reply.headers().get("date")?.to_str().ok()?,
                Format::HttpDate,
            )
            .ok()
        });
        let status = response.as_ref().ok().map(|reply| reply.status().as_u16());
        if let Ok(mut latest) = self.latest.lock() {
            *latest = Latest {
                host,
                failure: response.as_ref().err().cloned(),
                status,
                date: date.map(|date| date.secs()),
            };
        }
        match response {
            Ok(response) => response
                .map(SdkBody::from)
                .try_into()
                .map_err(|cause| ConnectorError::other(Box::new(cause), None)),
            // Only an `io` error is retried, and a bad certificate will not get better.
            Err(failure)
                if failure.stage == Stage::Tls && failure.cause.contains("certificate") =>
            {
                Err(ConnectorError::other(failure.into(), None))
            }
            Err(failure) => Err(ConnectorError::io(failure.into())),
        }
    }
}

impl HttpConnector for Transport {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().send(request))
    }
}

impl HttpClient for Transport {
    fn http_connector(
        &self,
        _: &HttpConnectorSettings,
        _: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(self.clone())
    }
}

impl Session {
    pub(super) fn transport(&self) -> Result<Transport> {
        let environment = &self.settings.environment;
        let bundle = self
            .options
            .ca_bundle
            .clone()
            .or_else(|| self.settings.get("ca_bundle").map(Into::into));
        let trust = match bundle
            .or_else(|| environment.path("REQUESTS_CA_BUNDLE"))
            .map(|path| environment.expand_home(&path))
        {
            Some(path) => {
                Trust::from_pem(&fs::read_small(&path).reading(&path, Code::Credentials)?)
                    .ok_or_else(|| {
                        Code::Credentials
                            .error(format!(
                                "the CA bundle {} holds no certificate",
                                path.display()
                            ))
                            .hint("check AWS_CA_BUNDLE and the profile's ca_bundle")
                    })?
            }
            None => Trust::System,
        };
        Ok(Transport::new(net::Client {
            proxies: Proxies::from_environment(environment),
            tls: Tls::trusting(trust),
            connect_timeout: self
                .options
                .connect_timeout
                .unwrap_or(Duration::from_secs(5)),
            read_timeout: self.options.read_timeout.unwrap_or(Duration::from_secs(10)),
        }))
    }

    pub(super) fn retry_config(&self) -> Result<RetryConfig> {
        let attempts = self
            .settings
            .number("max_attempts")?
            .unwrap_or(ATTEMPTS)
            .max(1);
        Ok(RetryConfig::standard()
            .with_max_attempts(attempts)
            .with_initial_backoff(Duration::from_millis(100))
            .with_max_backoff(Duration::from_secs(2)))
    }

    pub(super) fn timeout_config(&self) -> TimeoutConfig {
        let asked = self.options.connect_timeout.unwrap_or_default()
            + self.options.read_timeout.unwrap_or_default();
        TimeoutConfig::builder()
            .operation_timeout(self.options.deadline.unwrap_or(DEADLINE.max(asked)))
            .build()
    }

    pub(super) fn sdk(
        &self,
        service: &str,
        region: &str,
        credentials: Option<Credentials>,
    ) -> Result<(SdkConfig, Transport)> {
        let flag = self
            .options
            .eks_endpoint
            .clone()
            .filter(|_| service == "eks");
        let endpoint = if flag.is_some() {
            flag
        } else {
            self.settings.endpoint(service)?
        };
        let is_url = |url: &str| {
            url.parse::<http::Uri>()
                .is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
        };
        if endpoint.as_deref().is_some_and(|url| !is_url(url)) {
            return Err(Code::Credentials
                .error(format!(
                    "the endpoint override for {service} is not an http or https URL"
                ))
                .hint("check AWS_ENDPOINT_URL* and the profile's endpoint_url"));
        }
        let transport = self.transport()?;
        let (region, fips) = self.settings.real_region(region);
        let mut config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(region.to_owned()))
            .use_fips(fips)
            .use_dual_stack(self.settings.is_true("use_dualstack_endpoint"))
            .http_client(transport.clone())
            .sleep_impl(TokioSleep::new())
            .time_source(SystemTimeSource::new())
            .retry_config(self.retry_config()?)
            .timeout_config(self.timeout_config());
        config
            .set_endpoint_url(endpoint)
            .set_credentials_provider(credentials.map(SharedCredentialsProvider::new));
        Ok((config.build(), transport))
    }
}
