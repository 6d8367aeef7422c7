//! The registration of a client with the portal, which every login needs first.
//!
//! It lasts about 90 days. It is kept in the AWS CLI's file, so either tool can use the other's.

use super::{callback, login, oidc::Oidc};
use crate::{
    aws::login_file::{self, LoginFile},
    report::{self, Result},
    sys::time::{from_unix_seconds, timestamp},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::time::Duration;

/// AWS gives a refresh token only if some scope is asked for.
pub const DEFAULT_SCOPE: &str = "sso:account:access";
const CODE_GRANTS: [&str; 2] = ["authorization_code", "refresh_token"];
/// A login can be refreshed only while its registration lasts, so one that ends soon is replaced.
const LEAST_LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// A registration serves only the flow that it was made for.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    AuthorizationCode,
    DeviceCode,
}

/// The AWS CLI's format. Has no `Debug`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pub client_id: String,
    pub client_secret: String,
    pub expires_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    grant_types: Option<Vec<String>>,
}

impl Registration {
    fn flow(&self) -> Flow {
        let mut grants = self.grant_types.iter().flatten();
        if grants.any(|grant| grant == CODE_GRANTS[0]) {
            Flow::AuthorizationCode
        } else {
            Flow::DeviceCode
        }
    }
}

/// Finds or makes the registration for one attempt to log in.
pub struct Registrar<'a> {
    oidc: &'a Oidc<'a>,
    scopes: Option<Vec<String>>,
    file: LoginFile,
    /// Names the marker that is set while a login with this registration is unfinished.
    marker: String,
}

impl<'a> Registrar<'a> {
    /// `listed_scopes` is the session's `sso_registration_scopes`.
    pub fn new(oidc: &'a Oidc<'a>, listed_scopes: Option<&str>) -> Result<Self> {
        let portal = oidc.portal;
        let listed: Option<Vec<String>> = listed_scopes.map(|list| {
            let scopes = list.split(',').map(str::trim);
            scopes
                .filter(|scope| !scope.is_empty())
                .map(str::to_owned)
                .collect()
        });
        let name = login::file_name(&python_json(&json!({
            "region": portal.region,
            "scopes": listed,
            "session_name": portal.session,
            "startUrl": portal.start_url,
            "tool": "botocore",
        })));
        // A profile without an `sso-session` is never refreshed, so it needs no scope.
        let scopes = portal.session.as_ref().map(|_| {
            let listed = listed.filter(|scopes| !scopes.is_empty());
            listed.unwrap_or_else(|| vec![DEFAULT_SCOPE.to_owned()])
        });
        let directory = login::directory(&oidc.api.settings.environment)?;
        Ok(Self {
            file: LoginFile::new(&directory, &name, name.clone()),
            marker: format!("{name}.unfinished"),
            oidc,
            scopes,
        })
    }

    /// If AWS has forgotten a stored registration, only the browser is told, and we wait in vain.
    /// So after a login that did not finish, for whatever reason, the next one registers anew.
    pub async fn begin(&self, flow: Flow) -> Result<Registration> {
        let api = self.oidc.api;
        let is_suspect = api.cache.marker_age(&self.marker).is_some();
        api.cache.set_marker(&self.marker);
        let stored = self.file.read().filter(|stored: &Registration| {
            !is_suspect
                && stored.flow() == flow
                && stored.scopes == self.scopes
                && login_file::lasts(&stored.expires_at, LEAST_LIFETIME)
        });
        let registration = match stored {
            Some(stored) => stored,
            None => self.register(flow).await?,
        };
        api.secrets.add(&registration.client_secret);
        Ok(registration)
    }

    /// Stores a registration that has served a login. Without the file, the next login registers again.
    pub fn finish(&self, registration: &Registration) {
        match self.file.save(registration) {
            Ok(()) => self.oidc.api.cache.remove_marker(&self.marker),
            Err(error) => report::trace(error.message),
        }
    }

    async fn register(&self, flow: Flow) -> Result<Registration> {
        let oidc = self.oidc;
        let uses_code = flow == Flow::AuthorizationCode;
        let grant_types = uses_code.then(|| CODE_GRANTS.map(str::to_owned).to_vec());
        let request = oidc
            .client
            .register_client()
            .client_name("kubemoor")
            .client_type("public")
            .set_scopes(self.scopes.clone())
            .set_grant_types(grant_types.clone())
            .set_redirect_uris(uses_code.then(|| vec![callback::redirect_uri(None)]))
            .set_issuer_url(uses_code.then(|| oidc.issuer_url.clone()));
        let operation = oidc.operation("RegisterClient");
        let reply = oidc.service.call(&operation, || request.clone().send());
        let reply = reply.await.map_err(|failed| oidc.explain_start(failed))?;
        reply.require(&operation, |output| {
            let expiry = from_unix_seconds(output.client_secret_expires_at.try_into().ok()?);
            Some(Registration {
                client_id: output.client_id?,
                client_secret: output.client_secret?,
                expires_at: timestamp(expiry),
                scopes: self.scopes.clone(),
                grant_types,
            })
        })
    }
}

/// As Python's `json.dumps` writes it. The AWS CLI names the file after a digest of this text.
fn python_json(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(python_json).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(fields) => {
            let field = |(key, value)| format!("\"{key}\": {}", python_json(value));
            format!(
                "{{{}}}",
                Vec::from_iter(fields.iter().map(field)).join(", ")
            )
        }
        _ => {
            let ascii = |unit: u16| match u8::try_from(unit) {
                Ok(byte @ ..0x7f) => char::from(byte).to_string(),
                _ => format!("\\u{unit:04x}"),
            };
            value.to_string().encode_utf16().map(ascii).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_spelled_as_python_spells_it() {
        assert_eq!(
            python_json(&json!({"a": ["x", "y"], "b": null, "c": "é\"😀"})),
            r#"{"a": ["x", "y"], "b": null, "c": "\u00e9\"\ud83d\ude00"}"#
        );
    }
}
