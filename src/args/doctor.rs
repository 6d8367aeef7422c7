//! The arguments of `doctor`.

use super::{
    format::Format,
    target::{IdentityArgs, TargetArgs},
};
use clap::Args;
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  kubemoor doctor
  kubemoor doctor --context prod --offline
  kubemoor doctor --all
  kubemoor doctor --exit-code 66";

#[derive(Args)]
pub struct Doctor {
    /// The context to check [default: the current one]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["cluster", "region", "profile", "role_arn"])]
    pub context: Option<String>,
    /// Check every context, and print a line for each
    #[arg(long, conflicts_with_all = ["context", "cluster", "region", "profile", "role_arn", "mfa_code", "exit_code"])]
    pub all: bool,
    /// The file to check [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Use no network, and run no other program
    #[arg(long)]
    pub offline: bool,
    /// Only explain this exit code, with the recent failures that had it
    #[arg(long, value_name = "N")]
    pub exit_code: Option<u8>,
    /// How to print the report
    #[arg(short, long, value_enum, default_value = "text")]
    pub output: Format,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub identity: IdentityArgs,
}
