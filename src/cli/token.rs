//! `token`: the exec plugin, and the standalone fetch.

use super::flags::{IdentityArgs, TargetArgs, TokenTarget};
use crate::{
    aws::{Options, Session, source::go_sdk, target::Target},
    eks::{failures, protection::Gate, recognise::context_entry},
    kubernetes::exec::{Credential, Request},
    report::{self, Result},
    sys::{environment::Environment, time::timestamp},
};
use clap::{Args, ValueEnum};
use serde_json::Value;
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  kubemoor token --cluster-name prod --region us-east-1
  kubemoor token --cluster-name prod --profile ops --output token
  kubemoor token --context prod -o token";

/// The flags that would make a token differ from the one that kubectl gets for the context.
const SET_BY_CONTEXT: [&str; 12] = [
    "region",
    "profile",
    "sso_session",
    "sso_account",
    "sso_role",
    "role_arn",
    "role_session_name",
    "forward_session_name",
    "external_id",
    "duration_seconds",
    "mfa_serial",
    "token_endpoint",
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TokenFormat {
    /// An ExecCredential
    Json,
    /// The bare token
    Token,
}

#[derive(Args)]
#[command(mut_group("cluster", |group| group.required(true)))]
pub struct Token {
    /// What to print
    #[arg(short, long, value_enum, default_value = "json")]
    pub output: TokenFormat,
    /// An EKS context of the kubeconfig, which gives the cluster and the identity
    #[arg(long, value_name = "NAME", group = "cluster", display_order = 2, conflicts_with_all = SET_BY_CONTEXT)]
    pub context: Option<String>,
    /// The file with that context [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["cluster_name", "cluster_id"], display_order = 3)]
    pub kubeconfig: Option<PathBuf>,
    /// Fail if aws-iam-authenticator could choose another identity from the same AWS configuration
    #[arg(long, hide = true)]
    pub as_authenticator: bool,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub identity: IdentityArgs,
}

/// `gate` is given when the call comes from the entry of a protected context.
pub fn run(
    args: &Token,
    mut gate: Option<Gate>,
    environment: &Environment,
    token_target: TokenTarget,
) -> Result<()> {
    let (target, environment) = match &args.context {
        None => (named_target(args, environment), environment.clone()),
        Some(name) => {
            let kubeconfig = args.kubeconfig.as_deref();
            let (entry, environment) = context_entry(name, kubeconfig, environment, token_target)?;
            gate = entry.protection.map(|protection| Gate {
                protection,
                other_files: Vec::from_iter(args.kubeconfig.clone()),
            });
            (Ok(for_this_call(entry.target, &args.identity)), environment)
        }
    };
    let (answer, _) = issue(target, gate, |_| (), &environment)?;
    report::output(match args.output {
        TokenFormat::Json => format!("{answer}\n"),
        TokenFormat::Token => format!(
            "{}\n",
            answer["status"]["token"].as_str().unwrap_or_default()
        ),
    })
}

fn named_target(args: &Token, environment: &Environment) -> Result<Target> {
    let target = args.target.required(&args.identity.identity())?;
    if args.as_authenticator {
        go_sdk::require_agreement(environment, &target.identity)?;
    }
    Ok(target)
}

/// Adds this call's flags for MFA and caching, which do not change the context's identity.
fn for_this_call(mut target: Target, flags: &IdentityArgs) -> Target {
    let identity = &mut target.identity;
    identity.mfa_code.clone_from(&flags.mfa_code);
    identity.refresh |= flags.refresh;
    identity.no_cache |= flags.no_cache;
    identity.cache_process |= flags.cache_process;
    target
}

/// Returns the `ExecCredential`. Every failure, including an error in `target`, is recorded for `doctor`.
pub fn issue(
    target: Result<Target>,
    gate: Option<Gate>,
    adjust: impl FnOnce(&mut Options),
    environment: &Environment,
) -> Result<(Value, Session)> {
    let understood = target.as_ref().ok().cloned();
    let mut source = None;
    let issued = target.and_then(|target| {
        let request = Request::read(environment)?;
        let (target, latest_expiry) = match gate {
            Some(gate) => gate.admit(target, environment)?,
            None => (target, None),
        };
        let mut options = Options {
            client_keeps_stdin: request.keeps_stdin,
            client_is_interactive: request.is_interactive,
            signs_for: Some(target.name.clone()),
            ..target.identity.options(environment)?
        };
        adjust(&mut options);
        let session = Session::open(environment, options)?;
        source = Some(session.source.to_string());
        let token = session.token(&target.name)?;
        let expiry = latest_expiry.map_or(token.expiry, |latest| latest.min(token.expiry));
        let credential = Credential {
            expiration_timestamp: Some(timestamp(expiry)),
            token: Some(token.secret),
            ..Credential::default()
        };
        Ok((request.answer(&credential), session))
    });
    match (&issued, &understood) {
        (Ok(_), Some(target)) => failures::note_success(environment, target),
        (Err(error), Some(target)) => {
            failures::record_for(environment, target, source.as_deref(), error)
        }
        (Err(error), None) => failures::record(environment, None, None, error),
        (Ok(_), None) => {}
    }
    issued
}
