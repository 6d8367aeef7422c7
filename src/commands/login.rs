//! `login`: logs in to IAM Identity Center.

use crate::{
    args::login::Login,
    aws::sso::device_flow::{self, Invitation},
    environment::Environment,
    error::Result,
    report,
};

pub fn run(args: &Login, environment: &Environment) -> Result<()> {
    let login = device_flow::log_in(environment, args.profile.as_deref(), invite)?;
    let start_url = login.start_url;
    report::note(if login.is_refreshable {
        format!(
            "logged in to {start_url}; the login renews itself until the portal ends the session"
        )
    } else {
        format!("logged in to {start_url} until {}", login.expires_at)
    });
    Ok(())
}

fn invite(invitation: &Invitation) {
    report::note(format!("open this link in a browser: {}", invitation.link));
    report::note(format!(
        "approve the request only if it shows the code {}",
        invitation.code
    ));
    report::progress("waiting for your approval");
}
