//! The arguments of `token`.

use super::target::{IdentityArgs, TargetArgs};
use clap::{Args, ValueEnum};

pub const EXAMPLES: &str = "\
Examples:
  kubemoor token --cluster-name prod --region us-east-1
  kubemoor token --cluster-name prod --profile ops --output token";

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
    /// Refuse a set-up in which aws-iam-authenticator could sign as someone else
    #[arg(long, hide = true)]
    pub as_authenticator: bool,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub identity: IdentityArgs,
}
