//! A stored login: reading it, and refreshing it when it is due.

use crate::{
    aws::{
        api::{Api, Operation},
        file_variables,
        login_file::{self, LoginFile, REFRESH_WINDOW},
        region,
        settings::files,
        source::SsoPortal,
    },
    report::{self, Code, Error, Result, text::safe_url},
    sys::{environment::Environment, net, process::paste::flag},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha1::{Digest, Sha1};
use std::{path::PathBuf, time::Duration};

/// The AWS CLI's format. Has no `Debug`. Fields that we do not know are written back as they were.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SsoLogin {
    pub access_token: String,
    pub expires_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh_token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_secret: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registration_expires_at: Option<String>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl SsoLogin {
    pub fn is_valid(&self) -> bool {
        login_file::lasts(&self.expires_at, Duration::ZERO)
    }

    /// As in the AWS CLI, only the login of an `sso-session` is ever refreshed.
    pub fn can_refresh(&self, portal: &SsoPortal) -> bool {
        let registration = self.registration_expires_at.as_deref().unwrap_or_default();
        portal.session.is_some()
            && self.refresh_token.is_some()
            && self.client_id.is_some()
            && self.client_secret.is_some()
            && login_file::lasts(registration, Duration::ZERO)
    }

    fn needs_refresh(&self, portal: &SsoPortal) -> bool {
        self.can_refresh(portal) && !login_file::lasts(&self.expires_at, REFRESH_WINDOW)
    }
}

pub fn directory(environment: &Environment) -> Result<PathBuf> {
    files::in_aws_directory(environment, "sso/cache").ok_or_else(|| {
        Code::Login
            .error("there is no home directory, where SSO logins are kept")
            .hint("set HOME")
    })
}

/// The AWS CLI's name for the file that it keeps under `key`, without `.json`.
pub fn file_name(key: &str) -> String {
    hex::encode(Sha1::digest(key))
}

/// Equal for all profiles that share a login.
pub fn name(portal: &SsoPortal) -> String {
    file_name(portal.session.as_ref().unwrap_or(&portal.start_url))
}

pub fn file(api: &Api, portal: &SsoPortal) -> Result<LoginFile> {
    if !region::is_name(&portal.region) {
        return Err(Code::Credentials.error(format!(
            "sso_region of {} is not a region's name",
            portal.owner()
        )));
    }
    let (directory, name) = (directory(&api.settings.environment)?, name(portal));
    Ok(LoginFile::new(&directory, &name, name.clone()))
}

/// The command that makes this login. It names the session, so that all profiles that share the
/// login give the same advice, unless the profile decides how AWS is reached.
pub fn command(api: &Api, portal: &SsoPortal) -> String {
    let settings = &api.settings;
    let needs_profile = [&settings.profile_name, "default"]
        .iter()
        .any(|profile| settings.has_connection_settings(profile));
    let which = match &portal.session {
        Some(session) if !needs_profile => flag("--sso-session", session),
        _ => portal.login_flag(),
    };
    let variables = file_variables::command_prefix(&settings.environment);
    format!("{variables}kubemoor login {which}")
}

/// The login, for a message. All profiles that share it give the same words.
pub fn describe(portal: &SsoPortal) -> String {
    match &portal.session {
        Some(session) => format!("the SSO login of sso-session `{session}`"),
        None => format!("the SSO login to {}", safe_url(&portal.start_url)),
    }
}

pub fn expired(api: &Api, portal: &SsoPortal) -> Error {
    Code::Login
        .error(format!(
            "{} has expired, or was never made",
            describe(portal)
        ))
        .hint(format!("run: {}", command(api, portal)))
        .sharing_cause(name(portal))
}

/// Refreshes the login if it is due, but never starts a new one.
pub fn access_token(api: &Api, portal: &SsoPortal) -> Result<String> {
    let file = file(api, portal)?;
    let is_ready = |login: &SsoLogin| login.is_valid() && !login.needs_refresh(portal);
    let login = match file.read().filter(is_ready) {
        Some(login) => login,
        None => {
            let _lock = file.lock(&api.cache);
            renew(api, portal, &file)?
        }
    };
    api.secrets.add(&login.access_token);
    api.cache.attribute_to(name(portal));
    Ok(login.access_token)
}

fn renew(api: &Api, portal: &SsoPortal, file: &LoginFile) -> Result<SsoLogin> {
    let mut login: SsoLogin = file.read().ok_or_else(|| expired(api, portal))?;
    if login.needs_refresh(portal) {
        report::trace("refreshing the SSO login");
        match refresh(api, portal, &mut login) {
            Ok(()) => file.save_refreshed(&login),
            Err(error) if login.is_valid() => report::trace(error.message),
            Err(error) => return Err(error),
        }
    }
    if login.is_valid() {
        Ok(login)
    } else {
        Err(expired(api, portal))
    }
}

pub fn refresh(api: &Api, portal: &SsoPortal, login: &mut SsoLogin) -> Result<()> {
    for secret in [&login.refresh_token, &login.client_secret]
        .into_iter()
        .flatten()
    {
        api.secrets.add(secret);
    }
    let service = api.service("sso_oidc", &portal.region, None)?;
    let request = aws_sdk_ssooidc::Client::new(&service.config)
        .create_token()
        .grant_type("refresh_token")
        .set_client_id(login.client_id.clone())
        .set_client_secret(login.client_secret.clone())
        .set_refresh_token(login.refresh_token.clone());
    let operation = Operation::new(
        "refreshing the SSO login",
        format!("SSO of {}", portal.owner()),
    );
    let reply = net::block_on(service.call(&operation, || request.clone().send()))?;
    let reply = reply.map_err(|failed| match failed.status {
        Some(400 | 401 | 403) => expired(api, portal).quoting(failed.error.quote),
        _ => failed.error,
    })?;
    reply.require(&operation, |output| {
        login.access_token = output.access_token?;
        login.expires_at = login_file::time_after(output.expires_in);
        login.refresh_token = output.refresh_token.or(login.refresh_token.take());
        Some(())
    })
}
