//! Logs in from a start URL alone, and adds the `sso-session` section to the AWS config.

use super::{
    login,
    new_login::{self, Method, SCOPES_KEY},
    oidc::Oidc,
    portal::Portal,
    registration::DEFAULT_SCOPE,
    start_url::{self, PortalAddress},
};
use crate::{
    aws::{
        api::Api,
        file_variables, region,
        settings::{
            Settings,
            append::{ConfigFile, NewSection},
            ini::IniSection,
        },
        source::SsoPortal,
    },
    report::{self, Code, Result},
    sys::{environment::Environment, process::paste::flag},
};

pub struct NewSession<'a> {
    pub name: &'a str,
    pub start_url: &'a str,
    /// Needed unless the portal's address tells it, or the section exists.
    pub region: Option<&'a str>,
}

/// The section is added only once the login is approved, so a mistyped URL leaves nothing behind.
pub fn log_in(environment: &Environment, session: &NewSession, method: Method) -> Result<()> {
    session.check_start_url()?;
    if let Some(region) = session.region {
        region::check(region, Code::Usage)?;
    }
    let settings = Settings::for_sso_session(environment)?;
    if session.is_in(&settings)? {
        return new_login::log_in(Portal::of_session(environment, session.name)?, method);
    }
    session.check_name()?;

    let api = Api::without_identity(settings);
    let address = start_url::resolve(&api, session.start_url)?;
    let portal = SsoPortal {
        profile: None,
        session: Some(session.name.to_owned()),
        start_url: session.start_url.to_owned(),
        region: session.region_at(&address)?,
    };
    let section = NewSection {
        header: format!("sso-session {}", session.name),
        settings: &[
            ("sso_start_url", &portal.start_url),
            ("sso_region", &portal.region),
            (SCOPES_KEY, DEFAULT_SCOPE),
        ],
    };
    let config = ConfigFile::writable(environment, &section)?;
    login::file(&api, &portal)?;
    let retry_command = format!(
        "{}kubemoor login {} --sso-region {} {}",
        file_variables::command_prefix(environment),
        flag("--start-url", session.start_url),
        portal.region,
        portal.login_flag()
    );
    let oidc = Oidc::new(&api, &portal, address.url, retry_command)?;
    let login = new_login::obtain(&oidc, Some(DEFAULT_SCOPE), method)?;

    // Another login may have added the section while this one waited for its approval.
    let is_there = || session.is_in(&Settings::for_sso_session(environment)?);
    if config.append_unless(is_there, &section, &api.cache)? {
        report::note(format!("added [{}] to {config}", section.header));
    }
    new_login::store(&api, &portal, &login)
}

impl NewSession<'_> {
    /// Every program that reads the AWS config has its own rules for quotes, so a name needs none.
    fn check_name(&self) -> Result<()> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.@+".contains(c);
        if !self.name.is_empty() && self.name.chars().all(is_allowed) {
            return Ok(());
        }
        Err(Code::Usage
            .error(format!("`{}` cannot name a new sso-session", self.name))
            .hint("use only ASCII letters, digits and the characters - _ . @ +"))
    }

    fn check_start_url(&self) -> Result<()> {
        let is_allowed = |c: char| c.is_ascii_graphic() && !"[]\"'`\\".contains(c);
        if self.start_url.chars().all(is_allowed) && start_url::parse(self.start_url).is_some() {
            return Ok(());
        }
        Err(Code::Usage
            .error("--start-url is not a plain https URL")
            .hint("a start URL looks like https://corp.awsapps.com/start"))
    }

    /// Whether the AWS config has this session. Another portal under its name is an error.
    fn is_in(&self, settings: &Settings) -> Result<bool> {
        let Some(section) = settings.sso_sessions.get(self.name) else {
            return Ok(false);
        };
        let Some(key) = self.differing_key(section) else {
            return Ok(true);
        };
        Err(Code::Usage
            .error(format!(
                "the AWS config already has an sso-session `{}`, with another {key}",
                self.name
            ))
            .hint("choose another name with --sso-session, or edit that section")
            .hint(format!(
                "to log in to that session as it is, run: {}kubemoor login {}",
                file_variables::command_prefix(&settings.environment),
                flag("--sso-session", self.name)
            )))
    }

    fn differing_key(&self, section: &IniSection) -> Option<&'static str> {
        let get = |key: &str| section.get(key).map(String::as_str);
        let normalised = |url| start_url::parse(url).as_ref().map(start_url::normalise);
        if get("sso_start_url").and_then(normalised) != normalised(self.start_url) {
            return Some("sso_start_url");
        }
        (self.region.is_some() && get("sso_region") != self.region).then_some("sso_region")
    }

    fn region_at(&self, address: &PortalAddress) -> Result<String> {
        let Some(given) = self.region else {
            return address.region.clone().ok_or_else(|| {
                Code::Usage
                    .error("the start URL does not tell the region of its portal")
                    .hint("add --sso-region; the portal shows it under \"Access keys\"")
            });
        };
        match new_login::other_region(address, given) {
            None => Ok(given.to_owned()),
            Some(region) => Err(Code::Usage
                .error(format!(
                    "the start URL leads to a portal in {region}, but --sso-region is {given}"
                ))
                .hint("leave out --sso-region")),
        }
    }
}
