//! An HTTP/1.1 client that keeps its connections for later requests.
//!
//! hyper-util's pool is not used. It opens spare connections, cannot limit the idle ones across
//! hosts, and adapting it to `dial` takes more code than this file has.

use super::{
    dial::Dialer,
    error::{RequestError, Stage},
};
use crate::sys::locked;
use bytes::Bytes;
use http::{HeaderValue, Request, Response, Uri, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

const BODY_LIMIT: usize = 16 << 20;
/// macOS allows a process only 256 open files.
const MOST_IDLE: usize = 64;
/// A NAT gateway may forget an idle connection without telling either end.
const IDLE_LIMIT: Duration = Duration::from_secs(15);

type Connection = http1::SendRequest<Full<Bytes>>;

struct Idle {
    uri: Uri,
    since: Instant,
    connection: Connection,
}

pub struct Client {
    dialer: Dialer,
    /// Oldest first.
    idle: Mutex<Vec<Idle>>,
}

impl Client {
    pub fn new(dialer: Dialer) -> Self {
        let idle = Mutex::default();
        Self { dialer, idle }
    }

    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, RequestError> {
        if let Some(connection) = self.take_idle(request.uri()) {
            match self.send_on(connection, request.clone()).await {
                // A server may close an idle connection at any moment, so a new one is tried.
                Err(error) if !error.is_timeout => {}
                outcome => return outcome,
            }
        }
        let stream = self.dialer.connect(request.uri()).await?;
        let handshake = http1::handshake(TokioIo::new(stream));
        let limit = self.dialer.read_timeout;
        let (connection, driver) = Stage::Http.within(limit, handshake).await?;
        tokio::spawn(driver);
        self.send_on(connection, request).await
    }

    async fn send_on(
        &self,
        mut connection: Connection,
        mut request: Request<Bytes>,
    ) -> Result<Response<Bytes>, RequestError> {
        let uri = request.uri().clone();
        self.address(&mut request, &uri);
        let exchange = async {
            connection.ready().await?;
            let response = connection.send_request(request.map(Full::new)).await?;
            let (head, body) = response.into_parts();
            let body = Limited::new(body, BODY_LIMIT).collect().await?.to_bytes();
            Ok::<_, Box<dyn std::error::Error + Send + Sync>>(Response::from_parts(head, body))
        };
        let limit = self.dialer.read_timeout;
        let response = Stage::Http.within(limit, exchange).await?;
        let mut idle = locked(&self.idle);
        if idle.len() == MOST_IDLE {
            idle.remove(0);
        }
        idle.push(Idle {
            uri,
            since: Instant::now(),
            connection,
        });
        Ok(response)
    }

    /// A server expects only the path in the request line, and a forwarding proxy the whole URL.
    fn address(&self, request: &mut Request<Bytes>, uri: &Uri) {
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        let without_user = authority.rsplit('@').next().unwrap_or_default();
        if let Ok(host) = HeaderValue::from_str(without_user) {
            request.headers_mut().entry(header::HOST).or_insert(host);
        }
        let Some(proxy) = self.dialer.proxies.forwarding(uri) else {
            let path = uri.path_and_query().cloned();
            *request.uri_mut() = path.map_or_else(Uri::default, Uri::from);
            return;
        };
        if let Some(authorization) = proxy.basic_auth() {
            let headers = request.headers_mut();
            headers.insert(header::PROXY_AUTHORIZATION, authorization.clone());
        }
    }

    fn take_idle(&self, uri: &Uri) -> Option<Connection> {
        let mut idle = locked(&self.idle);
        idle.retain(|kept| kept.since.elapsed() < IDLE_LIMIT && !kept.connection.is_closed());
        let newest = idle.iter().rposition(|kept| {
            kept.uri.scheme() == uri.scheme() && kept.uri.authority() == uri.authority()
        })?;
        Some(idle.remove(newest).connection)
    }
}
