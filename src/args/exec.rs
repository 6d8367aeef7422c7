//! The arguments of `exec`.

use super::config::ReadingArgs;
use clap::Args;
use std::{ffi::OsString, num::NonZeroUsize};

pub const EXAMPLES: &str = "\
Examples:
  kubemoor exec prod -- helm list
  kubemoor exec 'team-*' -n web -- kubectl get pods";

#[derive(Args)]
pub struct Exec {
    /// A context, or a pattern such as 'team-*'
    #[arg(required = true, value_name = "GLOB")]
    pub patterns: Vec<String>,
    /// The namespace [default: each context's own]
    #[arg(short, long, value_name = "NAMESPACE")]
    pub namespace: Option<String>,
    /// How many to run at once
    #[arg(long, value_name = "N", default_value = "8")]
    pub parallel: NonZeroUsize,
    #[command(flatten)]
    pub reading: ReadingArgs,
    /// Runs with KUBECONFIG on a file that has only its context
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}
