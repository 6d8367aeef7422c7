//! Gives the SDK our HTTP client, and tells each caller how its own request ended.

use super::service::Pace;
use crate::{
    aws::{options::Options, settings::Settings},
    report::{self, Code, IoContext, Result, text::safe_url},
    sys::{
        fs, locked,
        net::{
            Client, Dialer, RequestError,
            proxy::Proxies,
            tls::{Tls, Trust},
        },
        time::unix_seconds,
    },
};
use aws_smithy_runtime_api::client::{
    http::{
        HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
    },
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
    runtime_components::RuntimeComponents,
};
use aws_smithy_types::{DateTime, body::SdkBody, date_time::Format};
use bytes::Bytes;
use http::{Request, Response};
use std::{
    cell::RefCell,
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};
use tokio::sync::Semaphore;

/// Each takes a connection, and macOS allows a process only 256 open files.
const MOST_IN_FLIGHT: usize = 64;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// How one request ended. The SDK's own errors lack the host, and its results lack the headers.
#[derive(Clone, Default)]
pub struct Attempt {
    pub host: String,
    pub no_answer: Option<RequestError>,
    pub status: Option<u16>,
    /// How many seconds our clock is ahead of the server's.
    pub clock_skew: Option<i32>,
}

tokio::task_local! {
    static OBSERVED: RefCell<Attempt>;
}

/// Runs `work`, and also gives the last request that it made. Calls beside it do not count.
pub async fn observe<T>(work: impl Future<Output = T>) -> (T, Attempt) {
    let observed = async { (work.await, OBSERVED.with(RefCell::take)) };
    OBSERVED.scope(RefCell::default(), observed).await
}

/// The connections that one or more sessions share.
pub struct Pools {
    /// One pool for each CA bundle, as profiles may trust different authorities.
    by_bundle: Mutex<BTreeMap<Option<PathBuf>, Transport>>,
    /// A request holds a permit while it is under way.
    pub(super) in_flight: Semaphore,
    /// The access portal has one rate limit for all accounts, unlike EKS and STS.
    pub(super) portal_pace: Arc<Pace>,
}

impl Default for Pools {
    fn default() -> Self {
        Self {
            by_bundle: Mutex::default(),
            in_flight: Semaphore::new(MOST_IN_FLIGHT),
            portal_pace: Arc::new(Pace::for_access_portal()),
        }
    }
}

impl Pools {
    pub(super) fn transport(&self, settings: &Settings, options: &Options) -> Result<Transport> {
        let environment = &settings.environment;
        let bundle = options
            .ca_bundle
            .clone()
            .or_else(|| settings.get("ca_bundle").map(PathBuf::from))
            .or_else(|| environment.path("REQUESTS_CA_BUNDLE"))
            .map(|path| environment.expand_aws_home(&path));
        let mut pools = locked(&self.by_bundle);
        if let Some(transport) = pools.get(&bundle) {
            return Ok(transport.clone());
        }
        let transport = Transport::new(Dialer {
            proxies: Proxies::from_environment_or_system(environment),
            tls: Tls::trusting(bundle.as_deref().map_or(Ok(Trust::System), read_bundle)?),
            connect_timeout: options.connect_timeout.unwrap_or(CONNECT_TIMEOUT),
            read_timeout: options.read_timeout.unwrap_or(READ_TIMEOUT),
        });
        pools.insert(bundle, transport.clone());
        Ok(transport)
    }
}

fn read_bundle(path: &Path) -> Result<Trust> {
    let pem = fs::read_small(path).reading(path, Code::Credentials)?;
    Trust::from_pem(&pem).ok_or_else(|| {
        Code::Credentials
            .error(format!(
                "the CA bundle {} holds no certificate",
                path.display()
            ))
            .hint("check AWS_CA_BUNDLE and the profile's ca_bundle")
    })
}

#[derive(Clone)]
pub struct Transport(Arc<Client>);

impl fmt::Debug for Transport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Transport")
    }
}

impl Transport {
    fn new(dialer: Dialer) -> Self {
        Self(Arc::new(Client::new(dialer)))
    }

    /// For an endpoint that is local to the machine, which no proxy could reach.
    pub fn direct(timeout: Duration) -> Self {
        Self::new(Dialer {
            proxies: Proxies::default(),
            tls: Tls::default(),
            connect_timeout: timeout,
            read_timeout: timeout,
        })
    }

    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, RequestError> {
        let authority = request.uri().authority();
        let host = safe_url(authority.map_or("", |authority| authority.as_str()));
        let outcome = self.0.send(request).await;
        report::trace(match &outcome {
            Ok(response) => format!("{host}: HTTP {}", response.status()),
            Err(error) => format!("{host}: {error}"),
        });
        let response = outcome.as_ref().ok();
        let attempt = Attempt {
            host,
            no_answer: outcome.as_ref().err().cloned(),
            status: response.map(|response| response.status().as_u16()),
            clock_skew: response.and_then(clock_skew),
        };
        // It is fine if nobody observes this request.
        let _ = OBSERVED.try_with(|observed| observed.replace(attempt));
        outcome
    }

    async fn send_for_sdk(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let request = request
            .try_into_http1x()
            .map_err(|cause| ConnectorError::user(cause.into()))?
            .map(|body| Bytes::copy_from_slice(body.bytes().unwrap_or_default()));
        let outcome = self.send(request).await;
        let response = outcome.map_err(|error| ConnectorError::io(error.into()))?;
        HttpResponse::try_from(response.map(SdkBody::from))
            .map_err(|cause| ConnectorError::other(cause.into(), None))
    }
}

fn clock_skew(response: &Response<Bytes>) -> Option<i32> {
    let date = response.headers().get("date")?.to_str().ok()?;
    let theirs = DateTime::from_str(date, Format::HttpDate).ok()?.secs();
    let ours = i64::try_from(unix_seconds(SystemTime::now())).ok()?;
    (ours - theirs).try_into().ok()
}

impl HttpConnector for Transport {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().send_for_sdk(request))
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
