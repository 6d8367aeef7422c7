//! A stand-in for EKS, STS, SSO, sign-in, container credentials and instance metadata.
//!
//! Credentials describe themselves, so that any verifier can check them: the key `AKIAALICE` is the
//! user `alice`, a secret follows from its key, and a session token holds its ARN. Every secret
//! contains `SECRET`, which is how tests find one that leaked.

use super::{
    base64,
    fleet::{Fleet, RateLimit},
    http::{self, Request, Response},
    in_seconds,
    oidc::{self, Oidc},
    pki, time_in,
};
use aws_smithy_types::{DateTime, date_time::Format};
use serde_json::{Value, json};
use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicUsize, Ordering},
    },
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
    Response::json(status, json!({"message": "the stand-in refuses"}))
        .header("x-amzn-errortype", kind)
}

pub fn xml_error(status: u16, code: &str) -> Response {
    xml_error_saying(status, code, "the stand-in refuses")
}

pub fn xml_error_saying(status: u16, code: &str, message: &str) -> Response {
    Response::new(
        status,
        format!(
            "<ErrorResponse><Error><Type>Sender</Type><Code>{code}</Code><Message>{message}</Message></Error></ErrorResponse>"
        ),
    )
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub operation: String,
    pub caller: Option<String>,
    /// The region that the request was signed for.
    pub region: Option<String>,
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
    /// Holds back every answer.
    pub latency: Duration,
    /// The names on a page of ListClusters, in place of three. EKS gives a hundred.
    pub page_size: Option<usize>,
    /// Every page of ListClusters promises another.
    pub endless_listing: bool,
    /// For calls to EKS.
    pub rate_limit: Option<RateLimit>,
    /// If set, EKS serves its clusters in place of `clusters`, and a session is in its role's account.
    pub fleet: Option<Fleet>,
    pub portal: super::portal::Portal,
    /// These operations are refused with a message that repeats the request, as a bad signature's does.
    pub echoing: Vec<&'static str>,
    /// Who has approved the login that is waiting. If nobody has, the device flow goes on waiting, and
    /// the page that asks for consent is refused.
    pub approved_by: Option<&'static str>,
    pub oidc: Oidc,
}

#[derive(Clone)]
pub struct Aws {
    pub url: String,
    state: Arc<Mutex<State>>,
    connections: Arc<AtomicUsize>,
}

impl Aws {
    pub fn start(tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let connections = Arc::<AtomicUsize>::default();
        let url = http::serve_counting(tls, connections.clone(), move |request| {
            let mut state = shared.lock().unwrap();
            let date = DateTime::from_secs(DateTime::from(in_seconds(state.clock_offset)).secs())
                .fmt(Format::HttpDate)
                .unwrap();
            let (response, delay) = (
                state.answer(request).header("date", date),
                state.delays.pop().unwrap_or(state.latency),
            );
            drop(state);
            std::thread::sleep(delay);
            response
        });
        Self {
            url,
            state,
            connections,
        }
    }

    /// How many connections have been made so far.
    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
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
            .insert(name.to_owned(), described(name, endpoint, authority));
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

pub fn described(name: &str, endpoint: &str, authority: &str) -> Value {
    json!({"name": name, "arn": arn(name), "status": "ACTIVE", "endpoint": endpoint, "version": "1.34", "createdAt": 1_700_000_000, "certificateAuthority": {"data": base64(authority)}})
}

fn operation(request: &Request) -> &str {
    match (request.method.as_str(), request.path.as_str()) {
        (_, "/") => request.parameter("Action"),
        ("GET", "/clusters") => "ListClusters",
        ("POST", "/clusters") => "CreateCluster",
        ("GET", path) if path.starts_with("/clusters/") => "DescribeCluster",
        ("DELETE", path) if path.starts_with("/clusters/") => "DeleteCluster",
        (_, "/assignment/accounts") => "ListAccounts",
        (_, "/assignment/roles") => "ListAccountRoles",
        (_, "/federation/credentials") => "GetRoleCredentials",
        (_, "/client/register") => "RegisterClient",
        (_, "/device_authorization") => "StartDeviceAuthorization",
        (_, "/authorize") => "Authorize",
        (_, "/logout") => "Logout",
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

/// The request's secrets, each as it was sent and percent-encoded, and a terminal escape.
fn echo(operation: &str, request: &Request) -> Response {
    let headers =
        ["x-amz-security-token", "x-amz-sso_bearer_token"].map(|name| request.header(name));
    let parameters =
        ["WebIdentityToken", "ExternalId", "TokenCode"].map(|name| request.parameter(name));
    let body = request.json();
    let fields = [
        "refreshToken",
        "clientSecret",
        "deviceCode",
        "code",
        "codeVerifier",
    ]
    .map(|name| body[name].as_str().unwrap_or_default());
    let mut message = "The request held".to_owned();
    for secret in headers.into_iter().chain(parameters).chain(fields) {
        let encoded: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        message += &format!(" {secret} {encoded}");
    }
    message += "\nerror: forged \u{9b}2J";
    if request.path == "/" {
        return xml_error_saying(403, "SignatureDoesNotMatch", &message);
    }
    let kind = if operation.contains("Cluster") {
        "InvalidSignatureException"
    } else {
        "ForbiddenException"
    };
    Response::json(403, json!({"message": message})).header("x-amzn-errortype", kind)
}

fn account_of(arn: &str) -> &str {
    arn.split(':').nth(4).unwrap_or(ACCOUNT)
}

/// Whether the DPoP header (RFC 9449) is for this request, and signed by the key that it names.
fn is_proof_of_possession(request: &Request) -> bool {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
    use ring::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};
    let decode = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
    let (signed, signature) = request.header("dpop").rsplit_once('.').unwrap();
    let (header, claims) = signed.split_once('.').unwrap();
    let [header, claims] =
        [header, claims].map(|part| serde_json::from_slice::<Value>(&decode(part)).unwrap());
    let [x, y] = ["x", "y"].map(|name| decode(header["jwk"][name].as_str().unwrap()));
    let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, [vec![4], x, y].concat());
    let url = format!("://{}{}", request.header("host"), request.path);
    key.verify(signed.as_bytes(), &decode(signature)).is_ok()
        && header["typ"] == "dpop+jwt"
        && claims["htm"] == "POST"
        && claims["htu"].as_str().unwrap().ends_with(&url)
}

impl State {
    fn answer(&mut self, request: &Request) -> Response {
        let operation = operation(request);
        // It reads KEY/DATE/REGION/SERVICE/...
        let scope = request.header("authorization").split_once("Credential=");
        let scope_part = |index| scope.and_then(|(_, scope)| scope.split('/').nth(index));
        let caller =
            scope_part(0).and_then(|key| principal(key, request.header("x-amz-security-token")));
        let region = scope_part(2).unwrap_or_default();
        self.calls.push(Call {
            operation: operation.to_owned(),
            caller: caller.clone(),
            region: scope_part(2).map(str::to_owned),
            parameters: request.parameters.clone(),
        });
        if let Some(response) = self.fault(operation, request, caller.as_deref(), region) {
            return response;
        }
        match (operation, caller) {
            ("AssumeRole" | "GetCallerIdentity", None) => xml_error(403, "InvalidClientTokenId"),
            ("GetCallerIdentity", Some(arn)) => {
                let user_id = match arn.rsplit_once('/') {
                    Some((_, name)) if arn.contains(":assumed-role/") => format!("AROA:{name}"),
                    _ => "AIDA".to_owned(),
                };
                let fields = json!({"Arn": arn, "Account": account_of(&arn), "UserId": user_id});
                xml(operation, &fields, "")
            }
            ("AssumeRole" | "AssumeRoleWithWebIdentity", _) => self.assume(operation, request),
            (_, None) if operation.contains("Cluster") => {
                json_error(403, "UnrecognizedClientException")
            }
            (_, Some(arn)) if operation.contains("Cluster") => {
                self.eks(operation, request, account_of(&arn), region)
            }
            _ if oidc::OPERATIONS.contains(&operation) => {
                self.oidc.answer(operation, request, self.approved_by)
            }
            _ => self.agents(operation, request),
        }
    }

    fn fault(
        &mut self,
        operation: &str,
        request: &Request,
        caller: Option<&str>,
        region: &str,
    ) -> Option<Response> {
        let mut planned = self.faults.iter_mut();
        if let Some((_, left, response)) =
            planned.find(|(faulty, left, _)| *faulty == operation && *left > 0)
        {
            *left -= 1;
            return Some(response.clone());
        }
        if self.echoing.contains(&operation) {
            return Some(echo(operation, request));
        }
        if let Some(response) = self.portal.answer(operation, request) {
            return Some(response);
        }
        let fleet = self.fleet.as_ref();
        if fleet.is_some_and(|fleet| fleet.is_unreachable(region)) {
            return Some(Response::hang_up());
        }
        let account = account_of(caller.filter(|_| operation.contains("Cluster"))?);
        if fleet.is_some_and(|fleet| fleet.is_disabled(region)) {
            return Some(json_error(403, "UnrecognizedClientException"));
        }
        if fleet.is_some_and(|fleet| fleet.is_denied(account, region)) {
            return Some(json_error(403, "AccessDeniedException"));
        }
        let is_allowed = self.rate_limit.as_mut()?.allows(account, region);
        (!is_allowed).then(|| json_error(429, "ThrottlingException"))
    }

    fn issue(&self, role: &str, name: &str, seconds: i64) -> Value {
        self.issue_in(ACCOUNT, role, name, seconds)
    }

    fn issue_in(&self, account: &str, role: &str, name: &str, seconds: i64) -> Value {
        let account = if self.fleet.is_some() {
            account
        } else {
            ACCOUNT
        };
        temporary(
            &session(role, name).replace(ACCOUNT, account),
            self.calls.len(),
            self.session_seconds.unwrap_or(seconds),
        )
    }

    fn assume(&self, operation: &str, request: &Request) -> Response {
        let arn = request.parameter("RoleArn");
        let role = arn.rsplit('/').next().unwrap();
        let lacks_code = role == "mfa" && request.parameter("TokenCode") != "123456";
        if role == "forbidden" || lacks_code {
            return xml_error(403, "AccessDenied");
        }
        let seconds = request.parameter("DurationSeconds").parse().unwrap_or(3600);
        let issued = self.issue_in(
            account_of(arn),
            role,
            request.parameter("RoleSessionName"),
            seconds,
        );
        xml(operation, &issued, "Credentials")
    }

    fn eks(&mut self, operation: &str, request: &Request, account: &str, region: &str) -> Response {
        let name = request.path.rsplit('/').next().unwrap();
        let clusters = match &mut self.fleet {
            Some(fleet) => fleet.clusters_in(account, region),
            None => &mut self.clusters,
        };
        let found = match operation {
            "ListClusters" => {
                let start = request.parameter("nextToken").parse().unwrap_or(0);
                let size = self.page_size.unwrap_or(3);
                let names: Vec<_> = clusters.keys().skip(start).take(size).collect();
                let has_more = self.endless_listing || start + size < clusters.len();
                let next = has_more.then(|| (start + size).to_string());
                return Response::json(200, json!({"clusters": names, "nextToken": next}));
            }
            "CreateCluster" => {
                let asked = request.json();
                let name = asked["name"].as_str().unwrap();
                let (endpoint, authority) = &self.to_create[name];
                let mut created = described(name, endpoint, authority);
                for field in ["roleArn", "resourcesVpcConfig", "tags"] {
                    created[field] = asked[field].clone();
                }
                clusters.insert(name.to_owned(), created.clone());
                Some(created)
            }
            "DeleteCluster" => clusters.remove(name),
            _ => clusters.get(name).cloned(),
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
                        let mut issued = camel_case(self.issue_in(
                            request.parameter("account_id"),
                            request.parameter("role_name"),
                            person,
                            3600,
                        ));
                        issued["expiration"] =
                            (DateTime::from(in_seconds(3600)).secs() * 1000).into();
                        Response::json(200, json!({"roleCredentials": issued}))
                    }
                    None => json_error(401, "UnauthorizedException"),
                }
            }
            ("CreateOAuth2Token", _) if !is_proof_of_possession(request) => {
                json_error(401, "AccessDeniedException")
            }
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
