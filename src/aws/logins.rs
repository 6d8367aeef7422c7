//! The logins that the AWS configuration names, and whether each still works.

use super::{
    api::Api,
    credentials::aws_login,
    login_file,
    options::Options,
    settings::Settings,
    source::{self, SsoPortal},
    sso::login::{self, SsoLogin},
};
use crate::{
    report::{Code, Result, text::safe_url},
    sys::{
        environment::Environment,
        time::{parse_timestamp, timestamp},
    },
};
use serde::Serialize;
use std::{collections::HashSet, sync::Arc, time::Duration};

/// For the refresh of one login.
const DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LoginKind {
    SsoSession,
    /// Shared by the profiles that have the start URL and no `sso-session`.
    StartUrl,
    /// Made by `aws login`.
    Console,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LoginState {
    Active,
    /// Expired, revoked or never made.
    Ended,
    /// Its token has expired, and it is not known whether AWS would renew it.
    Unknown,
}

#[derive(Serialize)]
pub struct LoginStatus {
    /// The `shared_cause` of the error that says that this login has ended.
    #[serde(skip)]
    pub cause: String,
    pub kind: LoginKind,
    pub name: String,
    pub state: LoginState,
    /// When its present token ends. AWS does not tell when the session behind a renewable one does.
    pub expires_at: Option<String>,
    pub renews: bool,
    /// Makes the login anew.
    pub command: String,
}

/// Each login once, however many profiles use it. SSO logins that are due are refreshed, because
/// only that tells whether they have ended.
pub fn list(environment: &Environment) -> Result<Vec<LoginStatus>> {
    let settings = Arc::new(Settings::for_sso_session(environment)?);
    let mut seen = HashSet::new();
    let mut logins = Vec::new();
    // A profile comes before its session alone, as it may hold the settings that reach AWS.
    for profile in settings.profile_names() {
        if let Ok(portal) = source::sso_portal(&settings, profile)
            && seen.insert(login::name(&portal))
        {
            let settings = Settings::load(environment, Some(profile))?;
            logins.push(of_sso(Arc::new(settings), &portal));
        }
        if let Some(session) = settings.of(profile, "login_session")
            && seen.insert(session.to_owned())
        {
            logins.push(of_console(environment, profile, session));
        }
    }
    for session in settings.sso_sessions.keys() {
        if let Ok(portal) = source::session_portal(&settings, session)
            && seen.insert(login::name(&portal))
        {
            logins.push(of_sso(settings.clone(), &portal));
        }
    }
    Ok(logins)
}

fn of_sso(settings: Arc<Settings>, portal: &SsoPortal) -> LoginStatus {
    let options = Options {
        deadline: Some(DEADLINE),
        ..Options::default()
    };
    let api = Api::new(settings, options, None, Arc::default());
    let state = match login::access_token(&api, portal) {
        Ok(_) => LoginState::Active,
        Err(error) if error.code == Code::Login => LoginState::Ended,
        Err(_) => LoginState::Unknown,
    };
    let stored: Option<SsoLogin> = login::file(&api, portal).ok().and_then(|file| file.read());
    let (kind, name) = match &portal.session {
        Some(session) => (LoginKind::SsoSession, session.clone()),
        None => (LoginKind::StartUrl, safe_url(&portal.start_url)),
    };
    let can_refresh = stored
        .as_ref()
        .is_some_and(|login| login.can_refresh(portal));
    LoginStatus {
        cause: login::name(portal),
        kind,
        name,
        state,
        expires_at: stored.and_then(|login| in_utc(&login.expires_at)),
        renews: can_refresh && state != LoginState::Ended,
        command: login::command(&api, portal),
    }
}

fn of_console(environment: &Environment, profile: &str, session: &str) -> LoginStatus {
    let expires_at = aws_login::expires_at(environment, session);
    LoginStatus {
        cause: session.to_owned(),
        kind: LoginKind::Console,
        name: session.to_owned(),
        state: match &expires_at {
            Some(time) if login_file::lasts(time, Duration::ZERO) => LoginState::Active,
            Some(_) => LoginState::Unknown,
            None => LoginState::Ended,
        },
        renews: expires_at.is_some(),
        expires_at: expires_at.as_deref().and_then(in_utc),
        command: aws_login::command(environment, profile),
    }
}

fn in_utc(time: &str) -> Option<String> {
    parse_timestamp(time).map(timestamp)
}
