//! `login`: logs in to IAM Identity Center.

use super::flags::TokenTarget;
use crate::{
    aws::sso::{
        new_login::{self, Method},
        new_session::{self, NewSession},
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
  kubemoor login --start-url https://corp.awsapps.com/start --sso-region us-east-1 --sso-session corp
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
    /// The URL of your AWS access portal; adds the sso-session to the AWS config
    #[arg(long, value_name = "URL", requires = "sso_session", conflicts_with_all = ["profile", "context"])]
    start_url: Option<String>,
    /// The region of that portal
    #[arg(long, value_name = "REGION", requires = "start_url", conflicts_with_all = ["profile", "context"])]
    sso_region: Option<String>,
    /// Approve with a code, in a browser on any machine [default over SSH, and with no display]
    #[arg(long)]
    use_device_code: bool,
    /// Print the link, and do not open a browser
    #[arg(long)]
    no_browser: bool,
}

pub fn run(args: &Login, environment: &Environment, token_target: TokenTarget) -> Result<()> {
    let method = Method {
        use_device_code: args.use_device_code,
        no_browser: args.no_browser,
    };
    if let (Some(name), Some(start_url)) = (&args.sso_session, &args.start_url) {
        let session = NewSession {
            name,
            start_url,
            region: args.sso_region.as_deref(),
        };
        return new_session::log_in(environment, &session, method);
    }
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
    new_login::log_in(portal, method)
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
