//! HTTP for both AWS and the API server: one connection a request, and a failure says at which
//! stage it stopped. Nothing here starts a runtime or loads a certificate until it is needed.

mod dial;
pub mod proxy;
pub mod tls;

use crate::error::{Code, Result};
use bytes::Bytes;
use http::{Request, Response, Uri, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use proxy::Proxies;
use std::{fmt, sync::LazyLock, time::Duration};
use tls::Tls;
use tokio::runtime::{Builder, Runtime};

const BODY_LIMIT: usize = 16 << 20;

pub fn block_on<T>(future: impl Future<Output = T>) -> Result<T> {
    // Never dropped, so that a name lookup that hangs cannot hold up our exit.
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        dial::choose_resolvers();
        Builder::new_current_thread().enable_all().build()
    });
    match &*RUNTIME {
        Ok(runtime) => Ok(runtime.block_on(future)),
        Err(cause) => Err(Code::Unreachable.error(format!("cannot start networking: {cause}"))),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Stage {
    Dns,
    Tcp,
    Proxy,
    Tls,
    Http,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub stage: Stage,
    pub cause: String,
}

impl Stage {
    fn failed(self, cause: impl fmt::Display) -> Failure {
        Failure {
            stage: self,
            cause: cause.to_string(),
        }
    }

    async fn within<T, E: fmt::Display>(
        self,
        limit: Duration,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, Failure> {
        let finished = tokio::time::timeout(limit, work)
            .await
            .map_err(|_| self.failed("timed out"))?;
        finished.map_err(|cause| self.failed(cause))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let stage = [
            "DNS lookup",
            "TCP connection",
            "proxy",
            "TLS handshake",
            "HTTP request",
        ][self.stage as usize];
        write!(formatter, "{stage} failed: {}", self.cause)
    }
}

impl std::error::Error for Failure {}

pub struct Client {
    pub proxies: Proxies,
    pub tls: Tls,
    /// For each stage up to the handshake.
    pub connect_timeout: Duration,
    pub read_timeout: Duration,
}

impl Client {
    pub async fn send(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, Failure> {
        let uri = request.uri().clone();
        let connection = dial::connect(self, &uri).await?;
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        if let Ok(host) = authority.rsplit('@').next().unwrap_or_default().parse() {
            request.headers_mut().entry(header::HOST).or_insert(host);
        }
        match connection.forwarding_proxy {
            Some(proxy) => request.headers_mut().extend(
                proxy
                    .basic_auth()
                    .map(|auth| (header::PROXY_AUTHORIZATION, auth.clone())),
            ),
            None => {
                *request.uri_mut() = uri
                    .path_and_query()
                    .cloned()
                    .map_or_else(Uri::default, Uri::from)
            }
        }
        let exchange = async {
            let (mut sender, driver) =
                hyper::client::conn::http1::handshake(TokioIo::new(connection.stream)).await?;
            tokio::spawn(driver);
            let (head, body) = sender
                .send_request(request.map(Full::new))
                .await?
                .into_parts();
            let body = Limited::new(body, BODY_LIMIT).collect().await?.to_bytes();
            Ok::<_, Box<dyn std::error::Error + Send + Sync>>(Response::from_parts(head, body))
        };
        Stage::Http.within(self.read_timeout, exchange).await
    }
}
