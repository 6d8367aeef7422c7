//! `doctor`: converts the arguments, and prints the report.

use super::flags::{Format, IdentityArgs, TargetArgs, TokenTarget};
use crate::{
    doctor::{
        self, Inquiry,
        render::{ExitCodeHelp, json, text},
    },
    eks::failures,
    report::{self, Code, Result},
    sys::environment::Environment,
};
use clap::Args;
use std::{path::PathBuf, time::Duration};

pub const EXAMPLES: &str = "\
Examples:
  kubemoor doctor
  kubemoor doctor --context prod --offline
  kubemoor doctor --all
  kubemoor doctor --exit-code 66";

#[derive(Args)]
pub struct Doctor {
    /// The context to check [default: the current one]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["cluster", "region", "profile", "sso_session", "sso_account", "sso_role", "role_arn"])]
    context: Option<String>,
    /// Check every context, and print a line for each
    #[arg(long, conflicts_with_all = ["context", "cluster", "region", "profile", "sso_session", "sso_account", "sso_role", "role_arn", "mfa_code", "exit_code"])]
    all: bool,
    /// The file to check [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Use no network, and run no other program
    #[arg(long)]
    offline: bool,
    /// Only explain this exit code, with the recent failures that had it
    #[arg(long, value_name = "N")]
    exit_code: Option<u8>,
    /// How to print the report
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    identity: IdentityArgs,
}

const DEADLINE: Duration = Duration::from_secs(60);

/// The exit code is that of the report's first failure.
pub fn run(args: &Doctor, environment: &Environment, token_target: TokenTarget) -> Result<u8> {
    if let Some(code) = args.exit_code {
        let help = ExitCodeHelp::new(code, failures::recent(environment));
        match args.output {
            Format::Text => report::output(text::exit_code(&help))?,
            Format::Json => report::output_json(&json::exit_code(&help))?,
        }
        return Ok(0);
    }

    let inquiry = inquiry(args, environment, token_target)?;
    if args.all {
        let all = doctor::check_every_context(inquiry)?;
        match args.output {
            Format::Text => report::output(text::all_contexts(&all, args.kubeconfig.as_deref()))?,
            Format::Json => {
                report::output_json(&json::all_contexts(&all, &failures::recent(environment)))?
            }
        }
        return Ok(all.exit_code());
    }

    let checkup = doctor::check_one(inquiry)?;
    // The failure records are read last, because the check itself may add or clear one.
    let failures = failures::recent(environment);
    match args.output {
        Format::Text => report::output(text::checkup(&checkup, &failures))?,
        Format::Json => report::output_json(&json::checkup(&checkup, &failures))?,
    }
    Ok(checkup.exit_code())
}

fn inquiry(args: &Doctor, environment: &Environment, token_target: TokenTarget) -> Result<Inquiry> {
    let flags = args.identity.identity();
    let target = args.target.target(&flags)?;
    if args.identity.chooses_identity() && target.is_none() {
        return Err(Code::Usage
            .error("--region, --profile, --sso-session and --role-arn need --cluster-name")
            .hint("a context keeps the identity of its own user entry"));
    }
    Ok(Inquiry {
        context: args.context.clone(),
        target,
        kubeconfig: args.kubeconfig.clone(),
        offline: args.offline,
        flags,
        deadline: DEADLINE,
        parse: token_target,
        environment: environment.clone(),
    })
}
