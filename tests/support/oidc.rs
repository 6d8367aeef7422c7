//! The part of the AWS stand-in that logs people in to IAM Identity Center, and out again.
//!
//! An access token is `SECRET-sso-PERSON`, and a refresh token `SECRET-refresh-PERSON`. A start URL
//! that holds `mistyped` belongs to no portal.

use super::{
    aws::json_error,
    http::{Request, Response},
    in_seconds,
};
use aws_smithy_types::DateTime;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub const OPERATIONS: [&str; 5] = [
    "RegisterClient",
    "StartDeviceAuthorization",
    "Authorize",
    "CreateToken",
    "Logout",
];

#[derive(Default)]
pub struct Oidc {
    /// The start URL of each call that sent one.
    pub start_urls: Vec<String>,
    /// The access tokens of the calls to Logout.
    pub revoked: Vec<String>,
    /// The redirect URIs of each client that is registered for the authorization code flow.
    redirect_uris: BTreeMap<String, Value>,
    /// The authorization codes that have not been used.
    codes: BTreeMap<String, Approval>,
}

struct Approval {
    person: &'static str,
    client_id: String,
    redirect_uri: String,
    challenge: String,
}

fn login(person: &str, refresh_token: Option<&str>) -> Response {
    let usual = format!("SECRET-refresh-{person}");
    let refresh_token = refresh_token.unwrap_or(&usual);
    Response::json(
        200,
        json!({"accessToken": format!("SECRET-sso-{person}"), "expiresIn": 3600, "refreshToken": refresh_token}),
    )
}

impl Oidc {
    pub fn answer(
        &mut self,
        operation: &str,
        request: &Request,
        approved_by: Option<&'static str>,
    ) -> Response {
        let asked = request.json();
        if let Some(url) = asked["startUrl"].as_str().or(asked["issuerUrl"].as_str()) {
            self.start_urls.push(url.to_owned());
            if url.contains("mistyped") {
                return json_error(400, "InvalidRequestException");
            }
        }
        match operation {
            "RegisterClient" => self.register(&asked),
            "Authorize" => self.authorize(request, approved_by),
            "Logout" => {
                let token = request.header("x-amz-sso_bearer_token");
                self.revoked.push(token.to_owned());
                Response::new(200, "")
            }
            _ if asked["clientSecret"] != "SECRET-client" => {
                json_error(401, "InvalidClientException")
            }
            "StartDeviceAuthorization" if self.uses_codes(&asked) => {
                json_error(400, "UnauthorizedClientException")
            }
            "StartDeviceAuthorization" => Response::json(
                200,
                json!({
                    "deviceCode": "SECRET-device", "userCode": "WXYZ-1234", "expiresIn": 600, "interval": 1,
                    "verificationUri": "https://device.sso.test/",
                    "verificationUriComplete": "https://device.sso.test/?user_code=WXYZ-1234",
                }),
            ),
            _ => self
                .create_token(&asked, approved_by)
                .unwrap_or_else(|| json_error(400, "InvalidGrantException")),
        }
    }

    fn uses_codes(&self, asked: &Value) -> bool {
        let client_id = asked["clientId"].as_str().unwrap();
        self.redirect_uris.contains_key(client_id)
    }

    /// The flow and the scopes show in the client's id, where a test can see them.
    fn register(&mut self, asked: &Value) -> Response {
        let mut id = format!("client {}", asked["scopes"]);
        if asked["grantTypes"] == json!(["authorization_code", "refresh_token"]) {
            if !asked["issuerUrl"].is_string() {
                return json_error(400, "InvalidClientMetadataException");
            }
            id.insert_str(0, "code ");
            let uris = asked["redirectUris"].clone();
            self.redirect_uris.insert(id.clone(), uris);
        }
        let expiry = DateTime::from(in_seconds(90 * 86400)).secs();
        Response::json(
            200,
            json!({"clientId": id, "clientSecret": "SECRET-client", "clientSecretExpiresAt": expiry}),
        )
    }

    /// A redirect URI on loopback is registered without its port (RFC 8252).
    fn authorize(&mut self, request: &Request, approved_by: Option<&'static str>) -> Response {
        let [client_id, redirect_uri, state] =
            ["client_id", "redirect_uri", "state"].map(|name| request.parameter(name));
        let (_, port_and_path) = redirect_uri.rsplit_once(':').unwrap();
        let path = port_and_path.trim_start_matches(|c: char| c.is_ascii_digit());
        let scopes: Vec<_> = request.parameter("scopes").split(' ').collect();
        let is_valid = self.redirect_uris.get(client_id)
            == Some(&json!([format!("http://127.0.0.1{path}")]))
            && client_id.ends_with(&json!(scopes).to_string())
            && request.parameter("response_type") == "code"
            && request.parameter("code_challenge_method") == "S256"
            && !state.is_empty();
        if !is_valid {
            return json_error(400, "InvalidRequestException");
        }
        let answer = match approved_by {
            None => "error=access_denied".to_owned(),
            Some(person) => {
                let code = format!("SECRET-code-{}", fastrand::u64(..));
                let approval = Approval {
                    person,
                    client_id: client_id.to_owned(),
                    redirect_uri: redirect_uri.to_owned(),
                    challenge: request.parameter("code_challenge").to_owned(),
                };
                self.codes.insert(code.clone(), approval);
                format!("code={code}")
            }
        };
        Response::new(302, "").header("location", format!("{redirect_uri}?{answer}&state={state}"))
    }

    fn create_token(&mut self, asked: &Value, approved_by: Option<&str>) -> Option<Response> {
        match asked["grantType"].as_str()? {
            "refresh_token" => {
                let token = asked["refreshToken"].as_str()?;
                Some(login(token.strip_prefix("SECRET-refresh-")?, Some("used")))
            }
            "authorization_code" => {
                let approval = self.codes.remove(asked["code"].as_str()?)?;
                let verifier = asked["codeVerifier"].as_str()?;
                let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()));
                let is_valid = (43..=128).contains(&verifier.len())
                    && challenge == approval.challenge
                    && asked["clientId"] == approval.client_id
                    && asked["redirectUri"] == approval.redirect_uri;
                is_valid.then(|| login(approval.person, None))
            }
            "urn:ietf:params:oauth:grant-type:device_code" => {
                (asked["deviceCode"] == "SECRET-device").then(|| match approved_by {
                    Some(person) => login(person, None),
                    None => json_error(400, "AuthorizationPendingException"),
                })
            }
            _ => None,
        }
    }
}
