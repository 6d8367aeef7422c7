//! From a URL to a stream: DNS, TCP, a proxy if there is one, and TLS.

use super::{
    error::{RequestError, Stage},
    proxy::{Proxies, host, is_socks, port},
    tls::{Stream, Tls},
};
use futures_util::future::select_ok;
use http::Uri;
use hyper_util::{
    client::{
        legacy::connect::proxy::{SocksV5, Tunnel},
        proxy::matcher::Intercept,
    },
    rt::TokioIo,
};
use std::{
    future::{Ready, ready},
    io,
    task::{Context, Poll},
    time::Duration,
};
use tokio::{net::TcpStream, time::timeout};
use tower_service::Service;

/// The proxies, TLS settings and timeouts with which to connect to servers.
pub struct Dialer {
    pub proxies: Proxies,
    pub tls: Tls,
    /// Applies separately to DNS, TCP, the proxy and TLS.
    pub connect_timeout: Duration,
    pub read_timeout: Duration,
}

impl Dialer {
    pub(super) async fn connect(&self, uri: &Uri) -> Result<Stream, RequestError> {
        let Some(proxy) = self.proxies.choose(uri) else {
            return self.secure(&self.tls, uri, self.tcp(uri).await?).await;
        };
        let stream = self
            .connect_to_proxy(proxy.uri())
            .await
            .map_err(|error| RequestError {
                stage: Stage::Proxy,
                cause: format!("{}: {error}", host(proxy.uri())),
                ..error
            })?;
        if self.proxies.forwarding(uri).is_some() {
            return Ok(stream);
        }
        let tunnel = tunnel(&proxy, stream, uri);
        let stream = Stage::Proxy.within(self.connect_timeout, tunnel).await?;
        self.secure(&self.tls, uri, stream).await
    }

    async fn connect_to_proxy(&self, proxy: &Uri) -> Result<Stream, RequestError> {
        let stream = self.tcp(proxy).await?;
        match proxy.scheme_str() {
            Some("https") => self.secure(&self.tls.for_proxy(), proxy, stream).await,
            _ => Ok(stream),
        }
    }

    /// Adds TLS if the URL asks for it.
    async fn secure(&self, tls: &Tls, uri: &Uri, stream: Stream) -> Result<Stream, RequestError> {
        if uri.scheme_str() != Some("https") {
            return Ok(stream);
        }
        let handshake = timeout(self.connect_timeout, tls.handshake(host(uri), stream));
        handshake.await.map_err(|_| Stage::Tls.timed_out())?
    }

    async fn tcp(&self, uri: &Uri) -> Result<Stream, RequestError> {
        let lookup = tokio::net::lookup_host((host(uri), port(uri)));
        let addresses = Stage::Dns.within(self.connect_timeout, lookup).await?;
        // Staggered, so that one dead address, often the IPv6 one, does not use up the time.
        let attempt = |(turn, address)| async move {
            if turn > 0 {
                tokio::time::sleep(Duration::from_millis(250) * turn).await;
            }
            TcpStream::connect(address).await
        };
        let attempts: Vec<_> = (0..).zip(addresses).map(attempt).map(Box::pin).collect();
        if attempts.is_empty() {
            return Err(Stage::Dns.failed("the name has no address"));
        }
        let (stream, _) = Stage::Tcp
            .within(self.connect_timeout, select_ok(attempts))
            .await?;
        let _ = stream.set_nodelay(true);
        Ok(Box::new(stream))
    }
}

async fn tunnel(proxy: &Intercept, stream: Stream, uri: &Uri) -> Result<Stream, String> {
    if matches!(proxy.uri().scheme_str(), Some("socks4" | "socks4a")) {
        return Err("SOCKS 4 is not supported".to_owned());
    }
    let (address, stream) = (proxy.uri().clone(), OpenStream(Some(stream)));
    let target = format!("https://{}:{}", uri.host().unwrap_or_default(), port(uri))
        .parse()
        .map_err(|_| "bad address")?;
    let opened = if is_socks(proxy) {
        let mut socks = SocksV5::new(address, stream);
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.to_owned(), password.to_owned());
        }
        socks.call(target).await.map_err(|cause| cause.to_string())
    } else {
        let mut tunnel = Tunnel::new(address, stream);
        if let Some(authorization) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(authorization.clone());
        }
        tunnel.call(target).await.map_err(|cause| cause.to_string())
    };
    opened.map(TokioIo::into_inner)
}

/// Hands hyper's proxy clients the stream that we already have.
struct OpenStream(Option<Stream>);

impl Service<Uri> for OpenStream {
    type Response = TokioIo<Stream>;
    type Error = io::Error;
    type Future = Ready<io::Result<TokioIo<Stream>>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let stream = self.0.take().map(TokioIo::new);
        ready(stream.ok_or(io::ErrorKind::NotConnected.into()))
    }
}
