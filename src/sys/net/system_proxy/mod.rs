//! The proxy settings of macOS and Windows, read as the AWS CLI reads them through Python's urllib.
//! Like urllib, we run no proxy auto-configuration script.

#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(windows, test))]
mod windows;

use std::net::Ipv4Addr;
use wildmatch::WildMatch;

#[derive(Default)]
pub struct SystemProxy {
    /// The proxy for `http` URLs, as `HOST:PORT` or as a URL. Empty if there is none.
    pub http: String,
    pub https: String,
    /// Patterns such as `*.local`, and networks such as `169.254/16`, that are reached directly.
    pub exceptions: Vec<String>,
    /// Whether a host without a dot in its name is reached directly.
    pub excludes_simple_names: bool,
}

impl SystemProxy {
    pub fn read() -> Option<Self> {
        #[cfg(target_os = "macos")]
        return macos::read();
        #[cfg(windows)]
        return windows::read();
        #[cfg(not(any(target_os = "macos", windows)))]
        None
    }

    pub fn excludes(&self, host: &str) -> bool {
        let is_match = |exception: &String| {
            is_in_network(host, exception)
                .unwrap_or_else(|| WildMatch::new_case_insensitive(exception).matches(host))
        };
        (self.excludes_simple_names && !host.contains('.')) || self.exceptions.iter().any(is_match)
    }
}

/// `None` unless `host` is an IPv4 address and `network` is a network, which may lack its last
/// octets and its prefix length.
fn is_in_network(host: &str, network: &str) -> Option<bool> {
    let host: Ipv4Addr = host.parse().ok()?;
    let (base, length) = network.split_once('/').unwrap_or((network, ""));
    let mut octets = [0; 4];
    let mut given_bits = 0;
    for (position, octet) in base.split('.').enumerate() {
        *octets.get_mut(position)? = octet.parse().ok()?;
        given_bits += 8;
    }
    let length: u32 = match length {
        "" => given_bits,
        _ => length.parse().ok().filter(|length| *length <= 32)?,
    };
    Some((host.to_bits() ^ u32::from_be_bytes(octets)).leading_zeros() >= length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_is_a_pattern_or_a_network() {
        for (exception, host, is_excluded) in [
            ("*.vpce.amazonaws.com", "sts.VPCE.amazonaws.com", true),
            ("*.vpce.amazonaws.com", "sts.amazonaws.com", false),
            ("amazonaws.com", "sts.amazonaws.com", false),
            ("169.254/16", "169.254.1.2", true),
            ("169.254/16", "169.255.1.2", false),
            ("10.1", "10.1.9.9", true),
            ("10.1", "10.10.9.9", false),
            ("10.1.2.3", "10.1.2.3", true),
            ("10.*", "10.1.2.3", true),
            ("0/0", "10.1.2.3", true),
            ("10/33", "10.0.0.0", false),
            ("10.1.2.3.4", "10.1.2.3", false),
            ("", "intranet", false),
        ] {
            let settings = SystemProxy {
                exceptions: vec![exception.to_owned()],
                ..SystemProxy::default()
            };
            assert_eq!(settings.excludes(host), is_excluded, "{exception} {host}");
        }
    }
}
