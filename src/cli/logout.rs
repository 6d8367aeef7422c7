//! `logout`: ends logins to IAM Identity Center.

use crate::{
    aws::sso::{logout, portal::Portal},
    report::Result,
    sys::environment::Environment,
};
use clap::Args;

pub const EXAMPLES: &str = "\
Examples:
  kubemoor logout
  kubemoor logout --sso-session corp";

#[derive(Args)]
pub struct Logout {
    /// End only the login of this sso-session [default: every login]
    #[arg(long, value_name = "NAME")]
    sso_session: Option<String>,
}

pub fn run(args: &Logout, environment: &Environment) -> Result<()> {
    match &args.sso_session {
        Some(name) => logout::log_out(Portal::of_session(environment, name)?),
        None => logout::log_out_of_all(environment),
    }
}
