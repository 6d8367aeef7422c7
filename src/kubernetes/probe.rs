//! Asks an API server for its version, the user that it authenticates us as, and its namespaces.

use crate::{
    report::{Code, Result},
    sys::{
        environment::Environment,
        net::{
            self, Client, Dialer, RequestError, Stage,
            proxy::{Proxies, is_loopback},
            tls::Tls,
        },
    },
};
use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method, Request, Response, Uri, header};
use serde_json::{Value, json};
use std::time::{Duration, Instant};
use tokio::time::timeout_at;

const ANONYMOUS: &str = "system:anonymous";
const TIMEOUT: Duration = Duration::from_secs(5);

/// What a request that was sent led to. The `Result` around it is an error if none could be sent.
type Answer<T> = Result<T, RequestError>;

pub struct Server {
    base: String,
    client: Client,
    pub headers: Vec<(HeaderName, HeaderValue)>,
}

/// Whether the API server accepts a credential, and as which user.
pub enum Admission {
    User {
        name: String,
        groups: Vec<String>,
    },
    /// Accepted by a server older than 1.28, which cannot report the user.
    Unnamed,
    /// Authenticated, but not allowed to create a `SelfSubjectReview`.
    Forbidden,
    /// Rejected, or treated as anonymous.
    Unauthorized,
    Unexpected(u16),
}

impl Server {
    pub fn new(
        url: &str,
        proxy_url: Option<&str>,
        tls: Tls,
        environment: &Environment,
    ) -> Result<Self> {
        // client-go takes a bare address in a kubeconfig for plain HTTP.
        let base = if url.contains("://") {
            url.trim_end_matches('/').to_owned()
        } else {
            format!("http://{url}")
        };
        let uri = base.parse::<Uri>().ok().filter(|uri| {
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri.host().is_some_and(|host| !host.is_empty())
        });
        let uri = uri.ok_or_else(|| {
            Code::Kubeconfig.error("the cluster's `server` is not an http or https URL")
        })?;
        let proxies = match proxy_url {
            Some(url) => Proxies::always(url).ok_or_else(|| {
                Code::Kubeconfig
                    .error("the cluster's `proxy-url` is not an http, https or socks5 URL")
            })?,
            // Go sends nothing for the local machine to a proxy from the environment.
            None if is_loopback(&uri) => Proxies::default(),
            None => Proxies::from_environment(environment),
        };
        Ok(Self {
            base,
            client: Client::new(Dialer {
                proxies,
                tls,
                connect_timeout: TIMEOUT,
                read_timeout: TIMEOUT,
            }),
            headers: Vec::new(),
        })
    }

    pub fn is_secure(&self) -> bool {
        self.base.starts_with("https://")
    }

    /// A POST of `body` if one is given, and otherwise a GET.
    fn request(&self, path: &str, body: Option<Value>) -> Result<Request<Bytes>> {
        let mut request = Request::builder()
            .method(body.as_ref().map_or(Method::GET, |_| Method::POST))
            .uri(format!("{}{path}", self.base))
            .header(header::CONTENT_TYPE, "application/json");
        // As in client-go, credentials never travel without TLS.
        for (name, value) in self.headers.iter().filter(|_| self.is_secure()) {
            request = request.header(name, value);
        }
        request
            .body(body.map_or(Bytes::new(), |body| body.to_string().into()))
            .map_err(|_| Code::Kubeconfig.error("the cluster's `server` is not a URL"))
    }

    fn send(&self, path: &str, body: Option<Value>) -> Result<Answer<Response<Bytes>>> {
        net::block_on(self.client.send(self.request(path, body)?))
    }

    pub fn namespaces(&self, deadline: Instant) -> Result<Vec<String>> {
        let (mut names, mut next_page) = (Vec::new(), String::new());
        loop {
            let path = format!("/api/v1/namespaces?limit=500&continue={next_page}");
            let sending = self.client.send(self.request(&path, None)?);
            let reply = net::block_on(async { timeout_at(deadline.into(), sending).await })?
                .map_err(|_| Code::Unreachable.error("the API server did not answer in time"))?
                .map_err(|error| Code::Unreachable.error(error.to_string()))?;
            let page = json_of(&reply);
            let failure =
                |code: Code| code.error(format!("the API server answered HTTP {}", reply.status()));
            let items = match (reply.status().as_u16(), page["items"].as_array()) {
                (200, Some(items)) => items,
                (401 | 403, _) => return Err(failure(Code::Denied)),
                _ => return Err(failure(Code::Unreachable)),
            };
            let on_page = items
                .iter()
                .filter_map(|item| item["metadata"]["name"].as_str());
            names.extend(on_page.map(str::to_owned));
            let token = page["metadata"]["continue"].as_str().unwrap_or_default();
            if token.is_empty() {
                return Ok(names);
            }
            next_page = token.bytes().map(|byte| format!("%{byte:02X}")).collect();
        }
    }

    /// Any reply other than a 5xx shows that the server is up. Returns its version, if the reply has one.
    pub fn reach(&self) -> Result<Answer<Option<String>>> {
        Ok(self.send("/version", None)?.and_then(|reply| {
            if reply.status().is_server_error() {
                return Err(Stage::Http.failed(format!("HTTP {}", reply.status())));
            }
            let version = json_of(&reply)["gitVersion"].as_str().map(str::to_owned);
            Ok(version.filter(|version| !version.is_empty()))
        }))
    }

    /// The HTTP status of a GET, or `None` if the server does not answer.
    pub fn status_of(&self, path: &str) -> Result<Option<u16>> {
        let reply = self.send(path, None)?.ok();
        Ok(reply.map(|reply| reply.status().as_u16()))
    }

    pub fn who_am_i(&self) -> Result<Answer<Admission>> {
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
        let reply = self.send(path, Some(review))?;
        Ok(reply.map(|reply| admission(&reply)))
    }
}

/// The body of a reply, or null if it is not JSON, as when a proxy answered.
fn json_of(reply: &Response<Bytes>) -> Value {
    serde_json::from_slice(reply.body()).unwrap_or_default()
}

fn admission(reply: &Response<Bytes>) -> Admission {
    let body = json_of(reply);
    let user = &body["status"]["userInfo"];
    let refusal = body["message"]
        .as_str()
        .filter(|_| body["kind"] == "Status");
    match (reply.status().as_u16(), refusal) {
        (200 | 201, _) if user["username"] == ANONYMOUS => Admission::Unauthorized,
        (200 | 201, _) if user.is_object() => Admission::User {
            name: user["username"].as_str().unwrap_or_default().to_owned(),
            groups: serde_json::from_value(user["groups"].clone()).unwrap_or_default(),
        },
        (401, _) => Admission::Unauthorized,
        (403, Some(refusal)) if refusal.contains(ANONYMOUS) => Admission::Unauthorized,
        (403, _) => Admission::Forbidden,
        (404, Some(_)) => Admission::Unnamed,
        (status, _) => Admission::Unexpected(status),
    }
}
