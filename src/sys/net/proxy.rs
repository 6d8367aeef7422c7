//! Where the connection for a URL goes: its host and port, and the proxy, if there is one.

use crate::sys::environment::Environment;
use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use std::net::IpAddr;

#[derive(Default)]
pub struct Proxies(Option<Matcher>);

impl Proxies {
    pub fn from_environment(environment: &Environment) -> Self {
        let variable = |name: &str| {
            environment
                .first_of(&[name, &name.to_uppercase()])
                .unwrap_or_default()
        };
        let matcher = Matcher::builder()
            .http(variable("http_proxy"))
            .https(variable("https_proxy"));
        // The matcher takes `*` to mean every name but no address.
        let bypass = variable("no_proxy");
        Self((bypass.trim() != "*").then(|| matcher.no(bypass).build()))
    }

    /// `None` unless this is a URL that kubectl accepts as `proxy-url`.
    pub fn always(url: &str) -> Option<Self> {
        let proxies = Self(Some(Matcher::builder().all(url.to_owned()).build()));
        let known = ["http://", "https://", "socks5://"]
            .iter()
            .any(|scheme| url.starts_with(scheme));
        let proxy = proxies.choose(&Uri::from_static("https://cluster.invalid"));
        (known && proxy.is_some()).then_some(proxies)
    }

    /// The proxy, if it takes requests with whole URLs. HTTPS and SOCKS use a tunnel instead.
    pub(super) fn forwarding(&self, uri: &Uri) -> Option<Intercept> {
        self.choose(uri)
            .filter(|proxy| uri.scheme_str() != Some("https") && !is_socks(proxy))
    }

    pub fn choose(&self, uri: &Uri) -> Option<Intercept> {
        self.0.as_ref()?.intercept(uri)
    }
}

/// Without the brackets of an IPv6 address.
pub fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

pub fn port(uri: &Uri) -> u16 {
    uri.port_u16().unwrap_or(match uri.scheme_str() {
        Some("https") => 443,
        Some("socks5" | "socks5h") => 1080,
        _ => 80,
    })
}

pub fn is_loopback(uri: &Uri) -> bool {
    let host = host(uri);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

pub(super) fn is_socks(proxy: &Intercept) -> bool {
    let scheme = proxy.uri().scheme_str();
    scheme.is_some_and(|scheme| scheme.starts_with("socks"))
}
