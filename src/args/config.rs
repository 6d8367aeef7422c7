//! The `config` subcommands.

use super::{
    format::Format,
    source::Wait,
    target::{IdentityArgs, TargetArgs},
};
use clap::{Args, Subcommand};
use std::{ffi::OsString, path::PathBuf, time::Duration};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Config {
    /// Add or refresh an EKS cluster, its user and its context
    #[command(after_help = "\
Examples:
  kubemoor config add --cluster-name prod --region us-east-1 --alias prod
  kubemoor config add --cluster-name prod --profile audit --alias prod-audit --keep-context
  kubemoor config add --all --region eu-west-1")]
    Add(Box<Add>),
    /// Merge another kubeconfig, or the one that a command produces
    #[command(after_help = "\
Examples:
  kubemoor config import admin.conf --alias lab
  kubemoor config import -- gcloud container clusters get-credentials prod --location us-central1
  kubemoor config import -- terraform output -raw kubeconfig")]
    Import(Import),
    /// Make a context the current one
    Use(Named),
    /// Remove a context, and the cluster and user that only it used
    Remove(Named),
    /// List the contexts
    List(List),
    /// Point `aws eks get-token` and `aws-iam-authenticator` users at kubemoor
    #[command(after_help = "Example:\n  kubemoor config migrate --dry-run")]
    Migrate(Writing),
    /// Bring back an earlier version of the file
    #[command(after_help = "\
Examples:
  kubemoor config restore
  kubemoor config restore --list
  kubemoor config restore 12 --dry-run")]
    Restore(Restore),
}

#[derive(Args)]
pub struct Writing {
    /// The file [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Print a diff with secrets masked, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Give up when nobody has finished a write for this long [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = super::duration::parse)]
    pub lock_timeout: Option<Duration>,
}

#[derive(Args, Clone)]
pub struct Naming {
    /// The context's name [default: the cluster's ARN]
    #[arg(long, value_name = "NAME")]
    pub alias: Option<String>,
    /// The user entry's name [default: the cluster's ARN]
    #[arg(long, value_name = "NAME")]
    pub user_alias: Option<String>,
    /// The proxy through which clients reach the cluster
    #[arg(long, value_name = "URL")]
    pub proxy_url: Option<String>,
}

#[derive(Args)]
pub struct Add {
    /// Every usable cluster of the region; the current context stays
    #[arg(long, conflicts_with_all = ["cluster", "alias", "user_alias"])]
    pub all: bool,
    /// The context's namespace
    #[arg(long, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Leave the current context as it is
    #[arg(long)]
    pub keep_context: bool,
    /// Replace a context or user that has another cluster or identity
    #[arg(long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub naming: Naming,
    #[command(flatten)]
    pub wait: Wait,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub identity: IdentityArgs,
}

#[derive(Args)]
pub struct Import {
    /// The kubeconfig to merge; `-` for stdin
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    pub file: Option<PathBuf>,
    /// Import one context, the only or current one, with its cluster and user under this name
    #[arg(long, value_name = "NAME")]
    pub alias: Option<String>,
    /// Replace entries whose server, CA, proxy or exec command differs
    #[arg(long)]
    pub overwrite: bool,
    /// Leave the current context as it is
    #[arg(long)]
    pub keep_context: bool,
    #[command(flatten)]
    pub writing: Writing,
    /// Runs with KUBECONFIG on a scratch file; that file, or else its stdout, is merged
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct Named {
    /// The context
    pub name: String,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
pub struct List {
    /// The file [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// How to print the list
    #[arg(long, value_enum, default_value = "text")]
    pub output: Format,
}

#[derive(Args)]
pub struct Restore {
    /// The version's number [default: the newest good one that differs from the file]
    #[arg(value_name = "VERSION", conflicts_with_all = ["list", "purge"])]
    pub number: Option<u64>,
    /// List the versions that are kept
    #[arg(long, conflicts_with = "purge")]
    pub list: bool,
    /// Delete them all; they hold old secrets
    #[arg(long)]
    pub purge: bool,
    /// How to print the list
    #[arg(long, value_enum, default_value = "text", requires = "list")]
    pub output: Format,
    #[command(flatten)]
    pub writing: Writing,
}
