//! The agent beside a container: an ECS task's role, or EKS Pod Identity.

use super::issued::Issued;
use crate::{
    aws::api::{Api, Transport},
    report::{Code, Error, IoContext, Result},
    sys::{
        environment::Environment,
        fs,
        net::{self, proxy},
    },
};
use aws_credential_types::Credentials;
use bytes::Bytes;
use http::{HeaderValue, Request, Uri, header};
use std::{fmt::Display, time::Duration};

const ECS_AGENT: &str = "169.254.170.2";
const POD_IDENTITY_AGENTS: [&str; 2] = ["169.254.170.23", "fd00:ec2::23"];
const ATTEMPTS: u32 = 3;
const TIMEOUT: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(250);

pub fn fetch(api: &Api) -> Result<Credentials> {
    let environment = &api.settings.environment;
    let mut request = Request::new(Bytes::new());
    *request.uri_mut() = endpoint(environment)?;
    let headers = request.headers_mut();
    headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
    if let Some(token) = authorization(environment)? {
        headers.insert(header::AUTHORIZATION, token);
    }
    net::block_on(ask(request))?
}

async fn ask(request: Request<Bytes>) -> Result<Credentials> {
    let transport = Transport::direct(TIMEOUT);
    let mut outcome = transport.send(request.clone()).await;
    for _ in 1..ATTEMPTS {
        let is_final = outcome.as_ref().is_ok_and(|response| {
            let status = response.status();
            !status.is_server_error() && status != http::StatusCode::TOO_MANY_REQUESTS
        });
        if is_final {
            break;
        }
        tokio::time::sleep(PAUSE).await;
        outcome = transport.send(request.clone()).await;
    }
    let response = outcome.map_err(failed)?;
    let status = response.status().as_u16();
    Issued::from_agent(response.body())
        .filter(|_| response.status().is_success())
        .and_then(Issued::complete)
        .ok_or_else(|| failed(format!("HTTP {status}, with no usable credentials")))
}

fn failed(cause: impl Display) -> Error {
    Code::Credentials
        .error(format!("the container credentials endpoint failed: {cause}"))
        .hint("check the AWS_CONTAINER_* variables, and the task's role or the Pod Identity association")
}

fn endpoint(environment: &Environment) -> Result<Uri> {
    let url = match environment.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") {
        Some(path) => format!("http://{ECS_AGENT}{path}"),
        None => environment
            .get("AWS_CONTAINER_CREDENTIALS_FULL_URI")
            .unwrap_or_default(),
    };
    let allowed = url.parse().ok().filter(is_allowed);
    allowed.ok_or_else(|| failed("its address is not allowed"))
}

/// As in the AWS CLI, the authorization token travels in the clear only to this machine.
fn is_allowed(uri: &Uri) -> bool {
    let host = proxy::host(uri);
    let is_agent = host == ECS_AGENT || POD_IDENTITY_AGENTS.contains(&host);
    match uri.scheme_str() {
        Some("https") => true,
        Some("http") => is_agent || proxy::is_loopback(uri),
        _ => false,
    }
}

fn authorization(environment: &Environment) -> Result<Option<HeaderValue>> {
    let token = match environment.path("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
        Some(path) => Some(fs::read_small(&path).reading(&path, Code::Credentials)?),
        None => environment
            .get("AWS_CONTAINER_AUTHORIZATION_TOKEN")
            .map(String::into_bytes),
    };
    let header = token
        .map(|token| HeaderValue::from_bytes(&token))
        .transpose();
    header.map_err(|_| failed("its authorization token holds a line break or a control character"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_for_the_agents_and_loopback() {
        let relative = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
        let full = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
        for (name, value, allowed) in [
            (relative, "/v2/credentials/1", true),
            (relative, "@elsewhere.test/", false),
            (relative, ".elsewhere.test/", false),
            (full, "http://[fd00:ec2::23]/v1", true),
            (full, "http://localhost:8080/", true),
            (full, "https://elsewhere.test/", true),
            (full, "http://elsewhere.test/", false),
            (full, "/no-host", false),
        ] {
            let environment = Environment::empty().with([(name.to_owned(), value.to_owned())]);
            assert_eq!(endpoint(&environment).is_ok(), allowed, "{value}");
        }
    }
}
