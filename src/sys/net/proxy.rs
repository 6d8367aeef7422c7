//! Where the connection for a URL goes: its host and port, and the proxy, if there is one.

use super::system_proxy::SystemProxy;
use crate::sys::environment::Environment;
use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use std::{net::IpAddr, sync::LazyLock};

#[derive(Default)]
pub struct Proxies(Source);

#[derive(Default)]
enum Source {
    #[default]
    Direct,
    Given(Box<Matcher>),
    /// Read at the first request, as most tokens need none.
    System(LazyLock<Option<SystemProxy>>),
}

impl Proxies {
    /// The AWS CLI's choice: the system's settings count only if no `*_proxy` variable is set.
    pub fn from_environment_or_system(environment: &Environment) -> Self {
        Self::from_environment_or(SystemProxy::read, environment)
    }

    fn from_environment_or(system: fn() -> Option<SystemProxy>, environment: &Environment) -> Self {
        let has_variable = environment.variables().any(|(name, value)| {
            !value.is_empty() && name.to_string_lossy().to_lowercase().ends_with("_proxy")
        });
        if has_variable {
            Self::from_environment(environment)
        } else {
            Self(Source::System(LazyLock::new(system)))
        }
    }

    /// kubectl's choice, which ignores the system's settings.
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
        Self(match bypass.trim() {
            "*" => Source::Direct,
            _ => Source::Given(matcher.no(bypass).build().into()),
        })
    }

    /// `None` unless this is a URL that kubectl accepts as `proxy-url`.
    pub fn always(url: &str) -> Option<Self> {
        let proxies = Self(Source::Given(
            Matcher::builder().all(url.to_owned()).build().into(),
        ));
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
        match &self.0 {
            Source::Direct => None,
            Source::Given(matcher) => matcher.intercept(uri),
            // A proxy on another machine cannot reach this one's loopback.
            Source::System(_) if is_loopback(uri) => None,
            Source::System(system) => {
                let system = system.as_ref().filter(|it| !it.excludes(host(uri)))?;
                let matcher = Matcher::builder().http(&system.http).https(&system.https);
                matcher.build().intercept(uri)
            }
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_proxy_serves_unless_a_variable_or_an_exception_says_otherwise() {
        let system = || {
            Some(SystemProxy {
                https: "system.test:3128".to_owned(),
                exceptions: vec!["*.corp.test".to_owned()],
                ..SystemProxy::default()
            })
        };
        let (sts, by_system) = ("https://sts.aws.test", Some("http://system.test:3128/"));
        for (name, value, url, expected) in [
            ("OTHER", "x", sts, by_system),
            ("HTTPS_PROXY", "", sts, by_system),
            ("HTTPS_PROXY", "own.test:1", sts, Some("http://own.test:1/")),
            ("no_proxy", "elsewhere.test", sts, None),
            ("OTHER", "x", "http://sts.aws.test", None),
            ("OTHER", "x", "https://sts.corp.test:8443", None),
            ("OTHER", "x", "https://127.0.0.1:8443", None),
        ] {
            let environment = Environment::empty().with([(name.into(), value.into())]);
            let proxies = Proxies::from_environment_or(system, &environment);
            let chosen = proxies.choose(&Uri::from_static(url));
            let chosen = chosen.map(|proxy| proxy.uri().to_string());
            assert_eq!(chosen.as_deref(), expected, "{name}={value} {url}");
        }
    }
}
