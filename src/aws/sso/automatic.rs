//! Lets the exec plugin log in when a login has ended, if a person is there to approve it.

use super::{
    login,
    new_login::{self, Method},
};
use crate::{
    aws::{api::Api, options::Options, source::SsoPortal},
    report::{self, Code, Error, Result},
    sys::{fs::lock, process::ControllingTerminal},
};
use std::time::Duration;

/// Longer than any login may take.
const LOCK_PATIENCE: Duration = Duration::from_secs(17 * 60);
/// kubectl runs a plugin that fails several times in a row. Those runs must not each open a tab.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);

/// Calls `use_token` with the login's access token. If the login has ended, which `use_token` may be
/// the first to find out, a new one is made where that is possible.
pub fn with_access_token<T>(
    api: &Api,
    portal: &SsoPortal,
    use_token: impl Fn(&str) -> Result<T>,
) -> Result<T> {
    let attempt = || use_token(&login::access_token(api, portal)?);
    match attempt() {
        Err(ended) if ended.code == Code::Login && is_watched(&api.options) => {
            log_in_once(api, portal, ended, attempt)
        }
        outcome => outcome,
    }
}

/// A client calls itself interactive whenever its stdin is a terminal. That is so in a Terraform
/// provider and in kubectl's shell completion too, but there nobody sees our stderr. Under a
/// full-screen program, which has the terminal in raw mode, nobody could read it.
fn is_watched(options: &Options) -> bool {
    options.client_is_interactive
        && ControllingTerminal::is_stderr()
        && !ControllingTerminal::in_foreground().is_some_and(|terminal| terminal.is_raw())
}

/// Of all plugins that miss one login together, one logs in. The others share its outcome.
fn log_in_once<T>(
    api: &Api,
    portal: &SsoPortal,
    ended: Error,
    attempt: impl Fn() -> Result<T>,
) -> Result<T> {
    let name = login::name(portal);
    let failure_marker = format!("{name}.failed");
    let Some(turn) = api.cache.lock_file(&format!("{name}.new")) else {
        return Err(ended);
    };
    let Ok(is_first) = lock::try_acquire(&turn) else {
        return Err(ended);
    };
    if !is_first {
        report::note("waiting for the login that another command has started");
        if !lock::acquire_within(&turn, LOCK_PATIENCE).unwrap_or(false) {
            return Err(ended);
        }
    }
    let ended = match attempt() {
        Err(ended) if ended.code == Code::Login => ended,
        outcome => return outcome,
    };
    let failure_age = api.cache.marker_age(&failure_marker);
    if failure_age.is_some_and(|age| age < PAUSE_AFTER_FAILURE) {
        return Err(ended);
    }
    let outcome = if is_first {
        report::note(format!("{}; logging in", ended.message));
        new_login::to_portal(api, portal, Method::default()).and_then(|()| attempt())
    } else {
        // The command that we waited for was killed in the middle of its login.
        Err(ended)
    };
    outcome.inspect_err(|_| api.cache.set_marker(&failure_marker))
}
