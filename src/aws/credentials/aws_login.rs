//! A console login that `aws login` has made.
//!
//! The SDK's provider is not used. It finds the file through the process's own environment without
//! expanding `~`, refuses times with an offset, and truncates the file to rewrite it.

use super::issued::Issued;
use crate::{
    aws::{
        api::{Api, Operation},
        file_variables,
        login_file::{self, LoginFile},
        region,
        settings::files,
    },
    report::{Code, Error, Result},
    sys::{
        digest::digest, environment::Environment, net, process::paste::flag, time::parse_timestamp,
    },
};
use aws_credential_types::Credentials;
use aws_sdk_signin::types::CreateOAuth2TokenRequestBody;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use p256::ecdsa::{Signature, SigningKey, signature::Signer};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use std::time::{Duration, SystemTime};

/// Has no `Debug`, because it holds a secret. Fields that we do not know are written back as they were.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ConsoleLogin {
    access_token: ConsoleKeys,
    refresh_token: String,
    client_id: String,
    dpop_key: String,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ConsoleKeys {
    access_key_id: String,
    secret_access_key: String,
    session_token: String,
    expires_at: String,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl ConsoleLogin {
    fn is_due(&self) -> bool {
        !login_file::lasts(&self.access_token.expires_at, login_file::REFRESH_WINDOW)
    }

    fn credentials(self) -> Option<Credentials> {
        let keys = self.access_token;
        let issued = Issued {
            expiry: parse_timestamp(&keys.expires_at)?,
            access_key_id: keys.access_key_id,
            secret_access_key: keys.secret_access_key,
            session_token: keys.session_token,
        };
        issued.complete()
    }
}

fn file(environment: &Environment, session: &str) -> Option<LoginFile> {
    let directory = files::locate(environment, "AWS_LOGIN_CACHE_DIRECTORY", "login/cache")?;
    let name = hex::encode(Sha256::digest(session.trim()));
    Some(LoginFile::new(&directory, &name, digest([session])))
}

/// When the stored keys end. `None` if there is no such login.
pub fn expires_at(environment: &Environment, session: &str) -> Option<String> {
    let login: ConsoleLogin = file(environment, session)?.read()?;
    Some(login.access_token.expires_at)
}

pub fn fetch(api: &Api, profile: &str, session: &str) -> Result<Credentials> {
    let expired = || expired(api, profile, session);
    let file = file(&api.settings.environment, session).ok_or_else(expired)?;
    let read = || file.read::<ConsoleLogin>();
    if let Some(login) = read().filter(|login| !login.is_due()) {
        return login.credentials().ok_or_else(expired);
    }
    let _lock = file.lock(&api.cache);
    let mut login = read().ok_or_else(expired)?;
    if login.is_due() {
        refresh(api, profile, session, &mut login)?;
        file.save_refreshed(&login);
    }
    login.credentials().ok_or_else(expired)
}

/// The command that makes the login of a profile.
pub fn command(environment: &Environment, profile: &str) -> String {
    let variables = file_variables::command_prefix(environment);
    format!("{variables}aws login {}", flag("--profile", profile))
}

fn expired(api: &Api, profile: &str, session: &str) -> Error {
    Code::Login
        .error(format!(
            "the login of profile `{profile}` has expired, or was never made"
        ))
        .hint(format!(
            "run: {}",
            command(&api.settings.environment, profile)
        ))
        .sharing_cause(session)
}

fn refresh(api: &Api, profile: &str, session: &str, login: &mut ConsoleLogin) -> Result<()> {
    let expired = || expired(api, profile, session);
    api.secrets.add(&login.refresh_token);
    let key = p256::SecretKey::from_sec1_pem(&login.dpop_key).map_err(|_| expired())?;
    let key = SigningKey::from(key);
    let body = CreateOAuth2TokenRequestBody::builder()
        .client_id(&login.client_id)
        .grant_type("refresh_token")
        .refresh_token(&login.refresh_token)
        .build()
        .map_err(|_| expired())?;
    let region = api.region.as_deref().ok_or_else(region::missing)?;
    let service = api.service("signin", region, None)?;
    let request = aws_sdk_signin::Client::new(&service.config)
        .create_o_auth2_token()
        .token_input(body);
    let send = || {
        let key = key.clone();
        let request = request.clone().customize().mutate_request(move |request| {
            let proof = proof_of_possession(&key, request.uri());
            request.headers_mut().insert("dpop", proof);
        });
        request.send()
    };
    let operation = Operation::new(
        "refreshing the login",
        format!("`aws login` of profile `{profile}`"),
    );
    let reply =
        net::block_on(service.call(&operation, send))?.map_err(|failed| match failed.status {
            Some(401 | 403) => expired()
                .hint("if the new login soon expires too, the identity may lack the permission signin:CreateOAuth2Token")
                .quoting(failed.error.quote),
            Some(400) => expired().quoting(failed.error.quote),
            _ => failed.error,
        })?;
    reply.require(&operation, |output| {
        let output = output.token_output?;
        let issued = output
            .access_token
            .filter(|keys| !keys.access_key_id.is_empty())?;
        let keys = &mut login.access_token;
        keys.access_key_id = issued.access_key_id;
        keys.secret_access_key = issued.secret_access_key;
        keys.session_token = issued.session_token;
        keys.expires_at = login_file::time_after(output.expires_in);
        login.refresh_token = output.refresh_token;
        Some(())
    })
}

/// The signed statement (DPoP, RFC 9449) that we hold the key that the refresh token is bound to.
fn proof_of_possession(key: &SigningKey, url: &str) -> String {
    let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
    let point = key.verifying_key().to_encoded_point(false);
    let (x, y) = (point.x().map(|x| encode(x)), point.y().map(|y| encode(y)));
    let header = json!({"typ": "dpop+jwt", "alg": "ES256", "jwk": {"kty": "EC", "crv": "P-256", "x": x, "y": y}});
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or(Duration::ZERO);
    let claims = json!({"jti": unique_id(point.as_bytes(), now), "htm": "POST", "htu": url, "iat": now.as_secs()});
    let signed = format!(
        "{}.{}",
        encode(header.to_string().as_bytes()),
        encode(claims.to_string().as_bytes())
    );
    let signature: Signature = key.sign(signed.as_bytes());
    format!("{signed}.{}", encode(&signature.to_bytes()))
}

/// The id has to be unique, but not secret. It has the form of a random UUID, which AWS's tools send.
fn unique_id(public_key: &[u8], now: Duration) -> String {
    let hash = Sha256::new()
        .chain_update(public_key)
        .chain_update(now.as_nanos().to_le_bytes())
        .finalize();
    let uuid = uuid::Builder::from_random_bytes(std::array::from_fn(|index| hash[index]));
    uuid.into_uuid().to_string()
}
