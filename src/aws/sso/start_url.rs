//! Finds the portal behind a start URL. A *vanity* URL is on a company's own domain, and redirects to AWS.

use crate::{
    aws::{api::Api, region},
    report::{Code, Error, Result, text::safe_url},
    sys::net,
};
use bytes::Bytes;
use http::{Method, Request, Uri, header::LOCATION};

/// The domains under which AWS serves portals. A start URL on one of these is never fetched.
const AWS_DOMAINS: [&str; 8] = [
    "awsapps.com",
    "awsapps.cn",
    "app.aws",
    "app.amazonwebservices.com.cn",
    "api.amazonwebservices.eu",
    "portal.amazonaws.com",
    "portal.amazonaws.com.cn",
    "portal.amazonaws.eu",
];
/// The hosts of issuer URLs, which serve as start URLs too.
const ISSUER_HOSTS: [&str; 4] = [
    "identitycenter.amazonaws.com",
    "identitycenter.amazonaws.com.cn",
    "identitycenter.amazonaws.eu",
    "identitycenter.us-gov.amazonaws.com",
];

pub struct PortalAddress {
    /// The start URL that AWS knows.
    pub url: String,
    /// Only the newer host names tell the region.
    pub region: Option<String>,
    pub is_redirected: bool,
}

/// `None` unless the text is an https URL with no user name.
pub fn parse(text: &str) -> Option<Uri> {
    let uri: Uri = text.parse().ok()?;
    let is_plain = uri.scheme_str() == Some("https") && !uri.authority()?.as_str().contains('@');
    is_plain.then_some(uri)
}

/// A URL that is copied from the browser ends in the portal's present page, such as `/#/?tab=accounts`.
pub fn without_fragment(url: &str) -> &str {
    let parts = url.split_once('#');
    parts.map_or(url, |(address, _)| address.trim_end_matches('/'))
}

/// Equal for two spellings of one portal's address, such as `/start` and `/start/#`.
pub fn normalise(uri: &Uri) -> String {
    let host = uri.host().unwrap_or_default().to_lowercase();
    let port = uri.port_u16().filter(|port| *port != 443);
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    format!("https://{host}{port}{}", uri.path().trim_end_matches('/'))
}

/// Follows one redirect of a vanity URL, as the AWS CLI does.
pub fn resolve(api: &Api, start_url: &str) -> Result<PortalAddress> {
    let uri = parse(start_url)
        .ok_or_else(|| not_a_portal(start_url, "is not a plain https URL".to_owned()))?;
    if is_at_aws(&uri) {
        return Ok(PortalAddress {
            url: start_url.to_owned(),
            region: region_in(&uri),
            is_redirected: false,
        });
    }
    let location = net::block_on(redirect_of(api, &uri))??;
    // A location that starts with two slashes keeps the scheme.
    let scheme = if location.starts_with("//") {
        "https:"
    } else {
        ""
    };
    let target = parse(&format!("{scheme}{location}")).filter(is_at_aws);
    let target = target.ok_or_else(|| {
        let shown = safe_url(&location);
        let problem = format!("redirects to `{shown}`, which is not a portal's https URL at AWS");
        not_a_portal(start_url, problem)
    })?;
    Ok(PortalAddress {
        url: normalise(&target),
        region: region_in(&target),
        is_redirected: true,
    })
}

async fn redirect_of(api: &Api, uri: &Uri) -> Result<String> {
    let (transport, shown) = (api.transport()?, normalise(uri));
    let send = async |method| {
        let mut request = Request::new(Bytes::new());
        (*request.method_mut(), *request.uri_mut()) = (method, uri.clone());
        transport.send(request).await.map_err(|cause| {
            Code::Unreachable
                .error(format!("cannot reach the start URL `{shown}`: {cause}"))
                .hint("check its spelling, and the network; it is fetched because it is not on a domain of AWS")
        })
    };
    let mut response = send(Method::HEAD).await?;
    if matches!(response.status().as_u16(), 405 | 501) {
        response = send(Method::GET).await?;
    }
    let status = response.status().as_u16();
    match response.headers().get(LOCATION) {
        Some(location) if matches!(status, 301 | 302 | 303 | 307 | 308) => {
            Ok(String::from_utf8_lossy(location.as_bytes()).into_owned())
        }
        _ => Err(not_a_portal(
            &shown,
            format!("is not at AWS, and answers HTTP {status} instead of a redirect to AWS"),
        )),
    }
}

fn not_a_portal(start_url: &str, problem: String) -> Error {
    Code::Credentials
        .error(format!("the start URL `{}` {problem}", safe_url(start_url)))
        .hint("use the URL of your AWS access portal, such as https://corp.awsapps.com/start")
}

fn host(uri: &Uri) -> String {
    let host = uri.host().unwrap_or_default();
    host.trim_end_matches('.').to_lowercase()
}

fn is_at_aws(uri: &Uri) -> bool {
    let host = host(uri);
    let is_under = |domain: &&str| format!(".{host}").ends_with(&format!(".{domain}"));
    AWS_DOMAINS.iter().any(is_under) || ISSUER_HOSTS.contains(&host.as_str())
}

/// For a host at AWS: `INSTANCE.portal.REGION.app.aws` and `INSTANCE.REGION.portal.amazonaws.com`,
/// and their counterparts in the other partitions.
fn region_in(uri: &Uri) -> Option<String> {
    match host(uri).split('.').collect::<Vec<_>>()[..] {
        [_, "portal", name, "app" | "api", ..] | [_, name, "portal", "amazonaws", ..] => {
            region::is_name(name).then(|| name.to_owned())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_at_aws_only_under_its_domains_and_may_name_its_region() {
        for (host, at_aws, region) in [
            ("Corp.AWSapps.com.", true, None),
            ("start.us-gov-home.awsapps.com", true, None),
            ("identitycenter.amazonaws.com", true, None),
            ("i.portal.eu-west-1.app.aws", true, Some("eu-west-1")),
            ("i.us-east-2.portal.amazonaws.com", true, Some("us-east-2")),
            (
                "i.cn-north-1.portal.amazonaws.com.cn",
                true,
                Some("cn-north-1"),
            ),
            (
                "i.portal.eusc-de-east-1.api.amazonwebservices.eu",
                true,
                Some("eusc-de-east-1"),
            ),
            ("notawsapps.com", false, None),
            ("corp.awsapps.com.example.test", false, None),
            ("bucket.s3.amazonaws.com", false, None),
        ] {
            let uri = parse(&format!("https://{host}/start")).unwrap();
            assert_eq!(
                (is_at_aws(&uri), region_in(&uri).as_deref()),
                (at_aws, region),
                "{host}"
            );
        }
    }

    #[test]
    fn spellings_of_one_address_are_equal() {
        for text in ["https://A.test:443/start/#/", "https://a.test/start?tab=1"] {
            assert_eq!(normalise(&parse(text).unwrap()), "https://a.test/start");
        }
        for text in ["http://a.test", "https://me@a.test", "a.test/start", ""] {
            assert!(parse(text).is_none(), "{text}");
        }
    }
}
