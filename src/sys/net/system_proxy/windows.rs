//! The proxies in the user's Internet Settings.

use super::SystemProxy;

#[cfg(windows)]
pub fn read() -> Option<SystemProxy> {
    const KEY: &str = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings";
    let settings = windows_registry::CURRENT_USER.open(KEY).ok()?;
    let text = |name| settings.get_string(name).unwrap_or_default();
    let is_on = settings.get_u32("ProxyEnable").ok()? != 0;
    is_on.then(|| parse(&text("ProxyServer"), &text("ProxyOverride")))
}

/// `servers` is one proxy for all URLs, or a list such as `http=one:80;https=other:80`.
fn parse(servers: &str, overrides: &str) -> SystemProxy {
    let proxy = |scheme: &str| {
        let mut servers = servers.split(';').map(str::trim);
        let found = servers.find_map(|server| match server.split_once('=') {
            Some((named, address)) => (named == scheme).then_some(address),
            None => Some(server),
        });
        found.unwrap_or_default().to_owned()
    };
    let overrides = overrides.split(';').map(str::trim);
    SystemProxy {
        http: proxy("http"),
        https: proxy("https"),
        excludes_simple_names: overrides.clone().any(|entry| entry == "<local>"),
        exceptions: overrides.map(str::to_owned).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn one_proxy_serves_both_schemes_unless_each_has_its_own() {
        for (servers, expected) in [
            ("all:8080", ["all:8080", "all:8080"]),
            ("http=one:80; https=other:81", ["one:80", "other:81"]),
            ("ftp=one:21;https=other:81;", ["", "other:81"]),
        ] {
            let settings = parse(servers, "*.corp.test; <local>");
            assert_eq!([&settings.http, &settings.https], expected);
            let hosts = ["sts.corp.test", "intranet", "sts.amazonaws.com"];
            assert_eq!(hosts.map(|it| settings.excludes(it)), [true, true, false]);
        }
    }
}
