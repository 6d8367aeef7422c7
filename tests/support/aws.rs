//! A stand-in for EKS, STS, SSO, sign-in, container credentials and instance metadata.
//!
//! Credentials describe themselves, so that any verifier can check them: the key `AKIAALICE` is the
//! user `alice`, a secret follows from its key, and a session token holds its ARN. Every secret
//! contains `SECRET`, which is how tests find one that leaked.

use super::{
    base64,
    http::{self, Request, Response},
    in_seconds, pki, time_in,
};
use aws_smithy_types::{DateTime, date_time::Format};
use serde_json::{Value, json};
use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

pub const ACCOUNT: &str = "111122223333";

pub fn arn(cluster: &str) -> String {
    format!("arn:aws:eks:us-east-1:{ACCOUNT}:cluster/{cluster}")
}

pub fn user(name: &str) -> String {
    format!("arn:aws:iam::{ACCOUNT}:user/{name}")
}

pub fn role(name: &str) -> String {
    format!("arn:aws:iam::{ACCOUNT}:role/{name}")
}

pub fn session(role: &str, name: &str) -> String {
    format!("arn:aws:sts::{ACCOUNT}:assumed-role/{role}/{name}")
}

pub fn key_of(user: &str) -> String {
    format!("AKIA{}", user.to_uppercase())
}

pub fn secret_of(key: &str) -> String {
    format!("SECRET/of+{key}")
}

/// The two lines of a profile.
pub fn keys(user: &str) -> String {
    format!(
        "aws_access_key_id = {}\naws_secret_access_key = {}\n",
        key_of(user),
        secret_of(&key_of(user))
    )
}

pub fn principal(key: &str, token: &str) -> Option<String> {
    match key.strip_prefix("AKIA") {
        Some("REVOKED") => None,
        Some(name) => Some(user(&name.to_lowercase())),
        None => token.strip_prefix("SECRET+/=").map(str::to_owned),
    }
}

/// Temporary credentials, under the names that STS and `credential_process` use.
pub fn temporary(arn: &str, serial: usize, seconds: i64) -> Value {
    let key = format!("ASIA{serial:016}");
    json!({"Version": 1, "AccessKeyId": key, "SecretAccessKey": secret_of(&key), "SessionToken": format!("SECRET+/={arn}"), "Expiration": time_in(seconds)})
}

pub fn json_error(status: u16, kind: &str) -> Response {
    Response::json(status, json!({"message": "SECRET in a reply"})).header("x-amzn-errortype", kind)
}

pub fn xml_error(status: u16, code: &str) -> Response {
    Response::new(
        status,
        format!(
            "<ErrorResponse><Error><Type>Sender</Type><Code>{code}</Code><Message>SECRET in a reply</Message></Error></ErrorResponse>"
        ),
    )
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub operation: String,
    pub caller: Option<String>,
    pub parameters: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct State {
    pub clusters: BTreeMap<String, Value>,
    pub calls: Vec<Call>,
    /// An operation, how many more times, and the answer in place of the usual one.
    pub faults: Vec<(&'static str, usize, Response)>,
    /// Holds back the answers to the next calls, one each.
    pub delays: Vec<Duration>,
    pub session_seconds: Option<i64>,
    pub clock_offset: i64,
    /// The endpoint and CA that CreateCluster gives a cluster of each name.
    pub to_create: BTreeMap<String, (String, String)>,
}

#[derive(Clone)]
pub struct Aws {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Aws {
    pub fn start(tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let url = http::serve(tls, move |request| {
            let mut state = shared.lock().unwrap();
            let date = DateTime::from_secs(DateTime::from(in_seconds(state.clock_offset)).secs())
                .fmt(Format::HttpDate)
                .unwrap();
            let (response, delay) = (
                state.answer(request).header("date", date),
                state.delays.pop(),
            );
            drop(state);
            std::thread::sleep(delay.unwrap_or_default());
            response
        });
        Self { url, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn add(&self, name: &str) {
        self.add_at(
            name,
            &format!("https://{}.eks.test", name.to_lowercase()),
            &pki::SHARED.pem(),
        );
    }

    pub fn add_at(&self, name: &str, endpoint: &str, authority: &str) {
        self.state()
            .clusters
            .insert(name.to_owned(), cluster(name, endpoint, authority));
    }

    pub fn set(&self, name: &str, field: &str, value: Value) {
        self.state().clusters.get_mut(name).unwrap()[field] = value;
    }

    pub fn fail(&self, operation: &'static str, times: usize, response: Response) {
        self.state().faults.push((operation, times, response));
    }

    pub fn calls(&self, operation: &str) -> Vec<Call> {
        self.state()
            .calls
            .iter()
            .filter(|call| call.operation == operation)
            .cloned()
            .collect()
    }
}

fn cluster(name: &str, endpoint: &str, authority: &str) -> Value {
    json!({"name": name, "arn": arn(name), "status": "ACTIVE", "endpoint": endpoint, "version": "1.34", "createdAt": 1_700_000_000, "certificateAuthority": {"data": base64(authority)}})
}

fn operation(request: &Request) -> &str {
    match (request.method.as_str(), request.path.as_str()) {
        (_, "/") => request.parameter("Action"),
        ("GET", "/clusters") => "ListClusters",
        ("POST", "/clusters") => "CreateCluster",
        ("GET", path) if path.starts_with("/clusters/") => "DescribeCluster",
        ("DELETE", path) if path.starts_with("/clusters/") => "DeleteCluster",
        (_, "/federation/credentials") => "GetRoleCredentials",
        (_, "/token") => "CreateToken",
        (_, "/v1/token") => "CreateOAuth2Token",
        (_, "/container") => "Container",
        (_, path) if path.starts_with("/latest/") => "Metadata",
        (_, other) => other,
    }
}

fn xml(action: &str, fields: &Value, wrapper: &str) -> Response {
    let strings = fields
        .as_object()
        .unwrap()
        .iter()
        .filter_map(|(name, value)| Some(format!("<{name}>{}</{name}>", value.as_str()?)));
    let inner: String = strings.collect();
    let inner = if wrapper.is_empty() {
        inner
    } else {
        format!("<{wrapper}>{inner}</{wrapper}>")
    };
    Response::new(
        200,
        format!("<{action}Response><{action}Result>{inner}</{action}Result></{action}Response>"),
    )
}

impl State {
    fn answer(&mut self, request: &Request) -> Response {
        let operation = operation(request);
        let key = request
            .header("authorization")
            .split_once("Credential=")
            .and_then(|(_, rest)| rest.split('/').next());
        let caller = key.and_then(|key| principal(key, request.header("x-amz-security-token")));
        self.calls.push(Call {
            operation: operation.to_owned(),
            caller: caller.clone(),
            parameters: request.parameters.clone(),
        });
        if let Some((_, left, response)) = self
            .faults
            .iter_mut()
            .find(|(faulty, left, _)| *faulty == operation && *left > 0)
        {
            *left -= 1;
            return response.clone();
        }
        match (operation, caller) {
            ("AssumeRole" | "GetCallerIdentity", None) => xml_error(403, "InvalidClientTokenId"),
            ("GetCallerIdentity", Some(arn)) => xml(
                operation,
                &json!({"Arn": arn, "Account": ACCOUNT, "UserId": "AIDA"}),
                "",
            ),
            ("AssumeRole" | "AssumeRoleWithWebIdentity", _) => self.assume(operation, request),
            (_, None) if operation.contains("Cluster") => {
                json_error(403, "UnrecognizedClientException")
            }
            _ if operation.contains("Cluster") => self.eks(operation, request),
            _ => self.agents(operation, request),
        }
    }

    fn issue(&self, role: &str, name: &str, seconds: i64) -> Value {
        temporary(
            &session(role, name),
            self.calls.len(),
            self.session_seconds.unwrap_or(seconds),
        )
    }

    fn assume(&self, operation: &str, request: &Request) -> Response {
        let role = request.parameter("RoleArn").rsplit('/').next().unwrap();
        if role == "forbidden" || role == "mfa" && request.parameter("TokenCode") != "123456" {
            return xml_error(403, "AccessDenied");
        }
        let seconds = request.parameter("DurationSeconds").parse().unwrap_or(3600);
        xml(
            operation,
            &self.issue(role, request.parameter("RoleSessionName"), seconds),
            "Credentials",
        )
    }

    fn eks(&mut self, operation: &str, request: &Request) -> Response {
        let name = request.path.rsplit('/').next().unwrap();
        let found = match operation {
            "ListClusters" => {
                let start = request.parameter("nextToken").parse().unwrap_or(0);
                let next = (start + 3 < self.clusters.len()).then(|| (start + 3).to_string());
                return Response::json(
                    200,
                    json!({"clusters": self.clusters.keys().skip(start).take(3).collect::<Vec<_>>(), "nextToken": next}),
                );
            }
            "CreateCluster" => {
                let asked = request.json();
                let name = asked["name"].as_str().unwrap();
                let (endpoint, authority) = &self.to_create[name];
                let mut created = cluster(name, endpoint, authority);
                for field in ["roleArn", "resourcesVpcConfig", "tags"] {
                    created[field] = asked[field].clone();
                }
                self.clusters.insert(name.to_owned(), created.clone());
                Some(created)
            }
            "DeleteCluster" => self.clusters.remove(name),
            _ => self.clusters.get(name).cloned(),
        };
        found.map_or(json_error(404, "ResourceNotFoundException"), |cluster| {
            Response::json(200, json!({"cluster": cluster}))
        })
    }

    fn agents(&self, operation: &str, request: &Request) -> Response {
        let camel_case = |issued: Value| json!({"accessKeyId": issued["AccessKeyId"], "secretAccessKey": issued["SecretAccessKey"], "sessionToken": issued["SessionToken"]});
        let from_agent = |mut issued: Value| {
            (issued["Token"], issued["Code"]) = (issued["SessionToken"].clone(), "Success".into());
            issued
                .as_object_mut()
                .unwrap()
                .retain(|name, _| name != "SessionToken" && name != "Version");
            Response::json(200, issued)
        };
        match (operation, request.path.rsplit('/').next().unwrap()) {
            // An SSO access token is `SECRET-sso-PERSON`.
            ("GetRoleCredentials", _) => {
                match request
                    .header("x-amz-sso_bearer_token")
                    .strip_prefix("SECRET-sso-")
                {
                    Some(person) => {
                        let mut issued =
                            camel_case(self.issue(request.parameter("role_name"), person, 3600));
                        issued["expiration"] =
                            (DateTime::from(in_seconds(3600)).secs() * 1000).into();
                        Response::json(200, json!({"roleCredentials": issued}))
                    }
                    None => json_error(401, "UnauthorizedException"),
                }
            }
            ("CreateToken", _) => match request.json()["refreshToken"]
                .as_str()
                .and_then(|token| token.strip_prefix("SECRET-refresh-"))
            {
                Some(person) => Response::json(
                    200,
                    json!({"accessToken": format!("SECRET-sso-{person}"), "expiresIn": 3600, "refreshToken": "used"}),
                ),
                None => json_error(400, "InvalidGrantException"),
            },
            ("CreateOAuth2Token", _) => {
                let issued = camel_case(self.issue("console", "refreshed", 900));
                Response::json(
                    200,
                    json!({"accessToken": issued, "tokenType": "aws_sigv4", "expiresIn": 900, "refreshToken": "SECRET-next"}),
                )
            }
            ("Container", _) => from_agent(self.issue(
                "container",
                &format!("auth-{}", request.header("authorization").len()),
                3600,
            )),
            ("Metadata", "token") => {
                Response::new(200, "imds").header("x-aws-ec2-metadata-token-ttl-seconds", 21600)
            }
            ("Metadata", _) if request.header("x-aws-ec2-metadata-token") != "imds" => {
                Response::new(401, "")
            }
            ("Metadata", "region") => Response::new(200, "eu-north-1"),
            ("Metadata", _) if request.path.contains("availability-zone") => {
                Response::new(200, "eu-north-1a")
            }
            ("Metadata", "") => Response::new(200, "node"),
            ("Metadata", "node") => from_agent(self.issue("node", "i-1", 3600)),
            _ => Response::new(404, ""),
        }
    }
}
