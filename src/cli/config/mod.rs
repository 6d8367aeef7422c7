//! The `config` subcommands.

mod add;
mod contexts;
pub mod editor;
mod import;
mod list;
mod migrate;
pub mod namespace;
pub mod picker;
mod protect;
mod restore;
pub mod switch;
mod switch_notice;
mod sync;
mod table;

use crate::{cli::flags::TokenTarget, report::Result, sys::environment::Environment};
use clap::Subcommand;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ConfigCommand {
    /// Add or refresh an EKS cluster, its user and its context
    #[command(after_help = "\
Examples:
  kubemoor config add --cluster-name prod --region us-east-1 --alias prod
  kubemoor config add --cluster-name prod --profile audit --alias prod-audit --keep-context
  kubemoor config add --all --region eu-west-1")]
    Add(Box<add::Add>),
    /// Add and refresh the EKS clusters of many accounts and regions, in one write
    #[command(after_help = "\
Examples:
  kubemoor config sync
  kubemoor config sync --profile 'team-*' --region us-east-1 --region eu-west-1 \\
    --alias '{profile}-{region}-{name}' --prune
  kubemoor config sync --sso-session corp --all-regions
  kubemoor config sync --again")]
    Sync(sync::SyncArgs),
    /// Merge another kubeconfig, or the one that a command produces
    #[command(after_help = "\
Examples:
  kubemoor config import admin.conf --alias lab
  kubemoor config import -- gcloud container clusters get-credentials prod --location us-central1
  kubemoor config import -- terraform output -raw kubeconfig")]
    Import(import::ImportArgs),
    /// Make a context the current one
    Use(switch::Use),
    /// Print the current context's name
    #[command(after_help = "\
Example, for bash's prompt:
  PS1='$(kubemoor config current --format \"[{context}:{namespace}] \" 2>/dev/null)'$PS1")]
    Current(switch::Current),
    /// Print, set, list or pick the current context's namespace
    Namespace(namespace::Namespace),
    /// Give a context another name
    Rename(contexts::Rename),
    /// Remove contexts, and the clusters and users that only they used
    Remove(contexts::Remove),
    /// Give contexts a token only when they were chosen on purpose
    #[command(after_help = protect::EXAMPLES)]
    Protect(protect::Protect),
    /// Remove the protection of contexts
    Unprotect(protect::Unprotect),
    /// List the contexts
    List(list::List),
    /// Point `aws eks get-token` and `aws-iam-authenticator` users at kubemoor
    #[command(after_help = "\
Examples:
  kubemoor config migrate --dry-run
  kubemoor config migrate --undo")]
    Migrate(migrate::Migrate),
    /// Bring back an earlier version of the file
    #[command(after_help = "\
Examples:
  kubemoor config restore
  kubemoor config restore --missing
  kubemoor config restore --list
  kubemoor config restore 12 --dry-run")]
    Restore(restore::Restore),
}

/// Returns the exit code, because `sync` can write the file even though some regions failed.
pub fn run(
    command: ConfigCommand,
    environment: &Environment,
    token_target: TokenTarget,
) -> Result<u8> {
    let done = match command {
        ConfigCommand::Sync(args) => return sync::run(&args, environment, token_target),
        ConfigCommand::Add(args) => add::run(&args, environment, token_target),
        ConfigCommand::Import(args) => import::run(&args, environment),
        ConfigCommand::Use(args) => switch::run(&args, environment),
        ConfigCommand::Current(args) => switch::current(&args, environment),
        ConfigCommand::Namespace(args) => namespace::run(&args, environment),
        ConfigCommand::Rename(args) => contexts::rename(&args, environment),
        ConfigCommand::Remove(args) => contexts::remove(&args, environment),
        ConfigCommand::Protect(args) => protect::protect(&args, environment, token_target),
        ConfigCommand::Unprotect(args) => protect::unprotect(&args, environment),
        ConfigCommand::List(args) => list::run(&args, environment, token_target),
        ConfigCommand::Migrate(args) => migrate::run(&args, environment, token_target),
        ConfigCommand::Restore(args) => restore::run(&args, environment),
    };
    done.map(|()| 0)
}
