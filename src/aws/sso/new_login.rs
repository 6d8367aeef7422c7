//! Makes a new login. One that is already there stays until the new one is complete.

use super::{
    code_flow, device_flow,
    login::{self, SsoLogin},
    oidc::Oidc,
    portal::Portal,
    registration::{Flow, Registrar},
    start_url::{self, PortalAddress},
};
use crate::{
    aws::{api::Api, source::SsoPortal},
    report::{self, Code, Result},
    sys::{
        browser::{self, Browser},
        net,
    },
};

pub(super) const SCOPES_KEY: &str = "sso_registration_scopes";

/// The flags that the AWS CLI's `sso login` has too.
#[derive(Clone, Copy, Default)]
pub struct Method {
    pub use_device_code: bool,
    pub no_browser: bool,
}

pub fn log_in(Portal { settings, portal }: Portal, method: Method) -> Result<()> {
    to_portal(&Api::without_identity(settings), &portal, method)
}

pub(super) fn to_portal(api: &Api, portal: &SsoPortal, method: Method) -> Result<()> {
    // If there is no place for the login, nobody should be asked to approve it.
    login::file(api, portal)?;
    let address = start_url::resolve(api, &portal.start_url)?;
    if let Some(region) = other_region(&address, &portal.region) {
        return Err(Code::Credentials
            .error(format!(
                "the start URL of {} leads to a portal in {region}, but its sso_region is {}",
                portal.owner(),
                portal.region
            ))
            .hint(format!("set `sso_region = {region}` in the AWS config")));
    }
    let oidc = Oidc::new(api, portal, address.url, login::command(api, portal))?;
    let sessions = &api.settings.sso_sessions;
    let section = portal.session.as_ref().and_then(|name| sessions.get(name));
    let scopes = section.and_then(|section| section.get(SCOPES_KEY));
    let login = obtain(&oidc, scopes.map(String::as_str), method)?;
    store(api, portal, &login)
}

/// The region that a vanity URL leads to, unless it is `expected`.
pub(super) fn other_region<'a>(address: &'a PortalAddress, expected: &str) -> Option<&'a str> {
    let region = address.region.as_deref()?;
    (address.is_redirected && region != expected).then_some(region)
}

/// Has the person approve a login.
pub(super) fn obtain(oidc: &Oidc, scopes: Option<&str>, method: Method) -> Result<SsoLogin> {
    let environment = &oidc.api.settings.environment;
    let browser = Browser::find(environment).filter(|_| !method.no_browser);
    // As in the AWS CLI, a profile without an `sso-session` always uses the device code.
    let can_use_code = oidc.portal.session.is_some() && browser::is_on_this_machine(environment);
    let flow = if can_use_code && !method.use_device_code {
        Flow::AuthorizationCode
    } else {
        Flow::DeviceCode
    };
    let registrar = Registrar::new(oidc, scopes)?;
    net::block_on(async {
        let registration = registrar.begin(flow).await?;
        let browser = browser.as_ref();
        let login = match flow {
            Flow::AuthorizationCode => code_flow::log_in(oidc, &registration, browser).await?,
            Flow::DeviceCode => device_flow::log_in(oidc, &registration, browser).await?,
        };
        registrar.finish(&registration);
        Ok(login)
    })?
}

pub(super) fn store(api: &Api, portal: &SsoPortal, login: &SsoLogin) -> Result<()> {
    let file = login::file(api, portal)?;
    let _lock = file.lock(&api.cache);
    file.save(login)?;
    let start_url = &portal.start_url;
    report::note(if login.can_refresh(portal) {
        format!(
            "logged in to {start_url}; the login renews itself until the portal ends the session"
        )
    } else {
        format!("logged in to {start_url} until {}", login.expires_at)
    });
    Ok(())
}
