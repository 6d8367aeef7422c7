//! The arguments of `token`.

use super::target::{IdentityArgs, TargetArgs};
use clap::{Args, ValueEnum};
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  kubemoor token --cluster-name prod --region us-east-1
  kubemoor token --cluster-name prod --profile ops --output token
  kubemoor token --context prod -o token";

/// The flags that would make a token differ from the one that kubectl gets for the context.
const SET_BY_CONTEXT: [&str; 9] = [
    "region",
    "profile",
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
    /// Refuse a set-up in which aws-iam-authenticator could sign as someone else
    #[arg(long, hide = true)]
    pub as_authenticator: bool,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub identity: IdentityArgs,
}
