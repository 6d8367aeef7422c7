//! From a URL to a stream: DNS, TCP, a proxy if there is one, and TLS.

use super::{Client, Failure, Stage};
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
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tower_service::Service;

pub trait Io: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Io for T {}
type Stream = Box<dyn Io>;

pub struct Connection {
    pub stream: Stream,
    /// Set when the stream ends at a proxy that expects whole URLs.
    pub forwarding_proxy: Option<Intercept>,
}

/// A static glibc crashes if `nsswitch.conf` makes it load a module built for another version.
pub fn choose_resolvers() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    #[allow(
        unsafe_code,
        reason = "glibc has no other way to choose its built-in resolvers"
    )]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                services: *const libc::c_char,
            ) -> libc::c_int;
        }
        // SAFETY: both strings end in NUL and are static, and no lookup has started yet.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}

pub fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

fn port(uri: &Uri) -> u16 {
    uri.port_u16().unwrap_or(match uri.scheme_str() {
        Some("https") => 443,
        Some("socks5" | "socks5h") => 1080,
        _ => 80,
    })
}

pub async fn connect(client: &Client, uri: &Uri) -> Result<Connection, Failure> {
    let secure = uri.scheme_str() == Some("https");
    let mut stream = match client.proxies.choose(uri) {
        None => tcp(client, uri).await?,
        Some(proxy) => {
            let at_proxy =
                |failure| Stage::Proxy.failed(format!("{}: {failure}", host(proxy.uri())));
            let mut stream = tcp(client, proxy.uri()).await.map_err(at_proxy)?;
            match proxy.uri().scheme_str() {
                Some("https") => {
                    stream = client
                        .tls
                        .handshake_with_proxy(host(proxy.uri()), stream, client.connect_timeout)
                        .await
                        .map_err(at_proxy)?
                }
                Some("socks4" | "socks4a") => {
                    return Err(Stage::Proxy.failed("SOCKS 4 is not supported"));
                }
                _ => {}
            }
            if !secure && !is_socks(&proxy) {
                return Ok(Connection {
                    stream,
                    forwarding_proxy: Some(proxy),
                });
            }
            Stage::Proxy
                .within(client.connect_timeout, tunnel(&proxy, stream, uri))
                .await?
        }
    };
    if secure {
        stream = client
            .tls
            .handshake(host(uri), stream, client.connect_timeout)
            .await?;
    }
    Ok(Connection {
        stream,
        forwarding_proxy: None,
    })
}

async fn tcp(client: &Client, uri: &Uri) -> Result<Stream, Failure> {
    let lookup = tokio::net::lookup_host((host(uri), port(uri)));
    let addresses = Stage::Dns.within(client.connect_timeout, lookup).await?;
    // Staggered, so that one dead address, often the IPv6 one, does not use up the time.
    let attempts: Vec<_> = (0..)
        .zip(addresses)
        .map(|(turn, address)| {
            Box::pin(async move {
                if turn > 0 {
                    tokio::time::sleep(Duration::from_millis(250) * turn).await;
                }
                TcpStream::connect(address).await
            })
        })
        .collect();
    if attempts.is_empty() {
        return Err(Stage::Dns.failed("the name has no address"));
    }
    let (stream, _) = Stage::Tcp
        .within(client.connect_timeout, select_ok(attempts))
        .await?;
    let _ = stream.set_nodelay(true);
    Ok(Box::new(stream))
}

fn is_socks(proxy: &Intercept) -> bool {
    proxy
        .uri()
        .scheme_str()
        .is_some_and(|scheme| scheme.starts_with("socks"))
}

async fn tunnel(proxy: &Intercept, stream: Stream, uri: &Uri) -> Result<Stream, String> {
    let (address, stream) = (proxy.uri().clone(), Connected(Some(stream)));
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
struct Connected(Option<Stream>);

impl Service<Uri> for Connected {
    type Response = TokioIo<Stream>;
    type Error = io::Error;
    type Future = Ready<io::Result<TokioIo<Stream>>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        ready(
            self.0
                .take()
                .map(TokioIo::new)
                .ok_or(io::ErrorKind::NotConnected.into()),
        )
    }
}
