//! `login`: logs in to IAM Identity Center.

use super::flags::TokenTarget;
use crate::{
    aws::sso::{
        device_flow::{self, Invitation},
        portal::Portal,
    },
    eks::recognise::context_target,
    kubeconfig::{files::Files, locate::locate},
    report::{self, Result},
    sys::environment::Environment,
};
use clap::Args;
use std::path::{Path, PathBuf};

pub const EXAMPLES: &str = "\
Examples:
  kubemoor login --profile dev
  kubemoor login --sso-session corp
  kubemoor login --context prod";

#[derive(Args)]
pub struct Login {
    /// The AWS profile [default: AWS_PROFILE, then `default`, then the current context's]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// An sso-session of the AWS config, in place of a profile
    #[arg(long, value_name = "NAME", conflicts_with_all = ["profile", "context"])]
    sso_session: Option<String>,
    /// Use the AWS profile of this context
    #[arg(long, value_name = "NAME", conflicts_with = "profile")]
    context: Option<String>,
    /// The file with that context [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE", requires = "context")]
    kubeconfig: Option<PathBuf>,
}

pub fn run(args: &Login, environment: &Environment, token_target: TokenTarget) -> Result<()> {
    let portal = match (&args.sso_session, &args.context, &args.profile) {
        (Some(session), ..) => Portal::of_session(environment, session)?,
        (_, Some(context), _) => of_context(
            context,
            args.kubeconfig.as_deref(),
            environment,
            token_target,
        )?,
        (_, _, Some(profile)) => Portal::of_profile(environment, Some(profile))?,
        _ => Portal::of_profile(environment, None)
            .or_else(|error| of_current_context(environment, token_target).ok_or(error))?,
    };
    let login = device_flow::log_in(portal, invite)?;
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

fn of_context(
    name: &str,
    kubeconfig: Option<&Path>,
    environment: &Environment,
    token_target: TokenTarget,
) -> Result<Portal> {
    let (target, environment) = context_target(name, kubeconfig, environment, token_target)?;
    match &target.identity.sso {
        Some(sso) => Portal::of_session(&environment, &sso.session),
        None => Portal::of_profile(&environment, target.identity.profile.as_deref()),
    }
}

fn of_current_context(environment: &Environment, token_target: TokenTarget) -> Option<Portal> {
    let files = Files::load(&locate(None, environment).ok()?).ok()?;
    let name = files.current()?;
    let portal = of_context(name, None, environment, token_target).ok()?;
    report::note(format!("logging in for the current context, `{name}`"));
    Some(portal)
}

fn invite(invitation: &Invitation) {
    report::note(format!("open this link in a browser: {}", invitation.link));
    report::note(format!(
        "approve the request only if it shows the code {}",
        invitation.code
    ));
    report::progress("waiting for your approval");
}
