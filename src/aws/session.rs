//! One identity in one region. Resolving it touches the network only if its source needs to.

use super::{
    cache::{self, Cache},
    settings::Settings,
    source::{self, Role, Source},
};
use crate::{
    environment::Environment,
    error::{Code, Result},
    report,
    text::timestamp,
};
use aws_credential_types::Credentials;
use std::{
    cell::RefCell,
    path::PathBuf,
    time::{Duration, SystemTime},
};

/// A token reports its credentials' expiry less this, and so needs somewhat more than this to be left.
pub const EXPIRY_MARGIN: Duration = Duration::from_secs(60);
const LEAST_TOKEN_LIFE: Duration = Duration::from_secs(10);

/// What the command line says about identity and connection. Has no `Debug`: it holds an MFA code.
#[derive(Clone, Default)]
pub struct Options {
    pub region: Option<String>,
    pub profile: Option<String>,
    /// Assumed on top of whatever the profile gives.
    pub role: Option<Role>,
    pub mfa_code: Option<String>,
    /// The caller has said that nobody can answer a prompt.
    pub unattended: bool,
    /// Only a token is wanted. Static keys then stay off the network, even if no region is set.
    pub only_signs: bool,
    pub cache: cache::Mode,
    pub ca_bundle: Option<PathBuf>,
    pub eks_endpoint: Option<String>,
    /// The address of an emulator, which tokens are then signed for.
    pub emulator: Option<String>,
    pub connect_timeout: Option<Duration>,
    pub read_timeout: Option<Duration>,
    /// For one call with its retries, in place of the usual.
    pub deadline: Option<Duration>,
}

pub struct Session {
    pub settings: Settings,
    pub source: Source,
    pub shadowed: Vec<String>,
    pub(super) options: Options,
    pub(super) region: Option<String>,
    pub(super) cache: Cache,
    resolved: RefCell<Option<Credentials>>,
}

/// A region becomes part of a host name, so it must not be able to change the host.
pub(super) fn is_region(text: &str) -> bool {
    (1..64).contains(&text.len())
        && !text.starts_with('-')
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

impl Session {
    pub fn open(environment: &Environment, options: Options) -> Result<Self> {
        let settings = Settings::load(environment, options.profile.as_deref())?;
        let source::Choice {
            mut source,
            shadowed,
        } = source::choose(&settings)?;
        if let Some(role) = options.role.clone() {
            source = Source::Role {
                role,
                source: Box::new(source),
            };
        }
        report::trace(format!("identity source: {source}"));
        let region = options.region.clone().or_else(|| settings.region());
        let cache = Cache::new(environment, options.cache);
        let mut session = Self {
            settings,
            source,
            shadowed,
            options,
            region,
            cache,
            resolved: RefCell::default(),
        };
        let offline = session.options.only_signs && matches!(session.source, Source::Keys { .. });
        if session.region.is_none() && !offline {
            session.region = session.instance_region();
        }
        if session
            .region
            .as_deref()
            .is_some_and(|region| !is_region(region))
        {
            let code = if session.options.region.is_some() {
                Code::Usage
            } else {
                Code::Credentials
            };
            return Err(code
                .error("the region is not a region's name")
                .hint("it looks like us-east-1, with no quotes, spaces or comment after it"));
        }
        report::trace(format!(
            "region: {}",
            session
                .region
                .as_deref()
                .unwrap_or("none, so STS's global endpoint")
        ));
        Ok(session)
    }

    pub fn region(&self) -> Result<&str> {
        self.region.as_deref().ok_or_else(|| {
            Code::Credentials.error("no AWS region is set").hint(
                "pass --region or the cluster's ARN, or set AWS_REGION or the profile's region",
            )
        })
    }

    pub fn credentials(&self) -> Result<Credentials> {
        let lasts = |credentials: &Credentials| {
            credentials
                .expiry()
                .is_none_or(|expiry| expiry >= SystemTime::now() + EXPIRY_MARGIN + LEAST_TOKEN_LIFE)
        };
        if let Some(credentials) = self.resolved.borrow().clone().filter(lasts) {
            return Ok(credentials);
        }
        let credentials = self.resolve(&self.source)?;
        if let Some(expiry) = credentials.expiry().filter(|_| !lasts(&credentials)) {
            return Err(Code::Login
                .error(format!(
                    "the credentials ({}) have expired or are about to: they end at {}",
                    self.source,
                    timestamp(expiry)
                ))
                .hint("renew them, and check this machine's clock"));
        }
        self.resolved.replace(Some(credentials.clone()));
        Ok(credentials)
    }

    pub(super) fn resolve(&self, source: &Source) -> Result<Credentials> {
        match source {
            Source::Keys { keys, .. } => Ok(keys.clone()),
            Source::Role { role, source } => self.assume_role(role, source),
            Source::WebIdentity { role, token_file } => {
                self.assume_role_with_web_identity(role, token_file)
            }
            Source::Sso(sso) => self.sso_credentials(sso),
            Source::Login { profile, session } => self.login_credentials(profile, session),
            Source::Process { profile, command } => self.process_credentials(profile, command),
            Source::Container => self.container_credentials(),
            Source::Instance => self.instance_credentials(),
        }
    }
}
