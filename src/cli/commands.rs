//! The list of commands. Doc comments on commands and flags become the help text and the man pages.

use super::{
    clusters::ClusterArgs, config, doctor, eks, explain, login, logout, run, shell, status, token,
    unlock,
};
use clap::{Parser, Subcommand};
use std::path::PathBuf;

/// EKS tokens, and kubeconfigs that concurrency and crashes cannot damage
#[derive(Parser)]
#[command(
    name = "kubemoor",
    bin_name = "kubemoor",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  kubemoor config add --cluster-name prod --region us-east-1
  kubemoor run --cluster-name prod -- terraform plan
  kubemoor token --cluster-name prod --output token
  kubemoor doctor

Exit codes start at 64; `kubemoor doctor --exit-code N` explains one."
)]
pub struct Cli {
    /// Log each decision to stderr, without secrets
    #[arg(short, long, global = true, alias = "debug", display_order = 100)]
    pub verbose: bool,
    #[command(subcommand)]
    pub command: Command,
}

// Deferred, so that `token` does not pay for building every other command. Nested enums do not
// inherit this.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print a token for an EKS cluster, as a kubeconfig's exec plugin
    #[command(after_help = token::EXAMPLES)]
    Token(token::Token),
    /// Log in to IAM Identity Center (AWS SSO)
    #[command(after_help = login::EXAMPLES)]
    Login(login::Login),
    /// Revoke logins to IAM Identity Center, and forget the role sessions made from them
    #[command(after_help = logout::EXAMPLES)]
    Logout(logout::Logout),
    /// Show the current context, the identity that it signs as, and when each login ends
    #[command(after_help = status::EXAMPLES)]
    Status(status::Status),
    /// Read and edit kubeconfig files, safely beside other writers
    #[command(subcommand)]
    Config(config::ConfigCommand),
    /// Make a context the current one; short for `config use`
    #[command(after_help = "\
Examples:
  kubemoor use
  kubemoor use prod -n web
  kubemoor use -")]
    Use(config::switch::Use),
    /// Print, set, list or pick the namespace; short for `config namespace`
    #[command(after_help = "\
Examples:
  kubemoor ns web
  kubemoor ns --pick
  kubemoor ns -")]
    Ns(config::namespace::Namespace),
    /// Generate a kubeconfig and print its path, for Terraform's KUBE_CONFIG_PATH
    #[command(after_help = "\
Example (on two lines, because `export VAR=$(...)` would hide a failure):
  KUBE_CONFIG_PATH=$(kubemoor path --cluster-name prod) || exit
  export KUBE_CONFIG_PATH")]
    Path(ClusterArgs),
    /// Run Terraform so that its providers do not fall back to localhost, and check each apply
    #[command(after_help = run::EXAMPLES)]
    Run(run::Run),
    /// Describe a cluster to Terraform's `external` data source, which sends a query on stdin
    #[command(after_help = "\
Example:
  echo '{\"cluster_name\": \"prod\", \"if_absent\": \"placeholder\"}' | kubemoor external")]
    External(ClusterArgs),
    /// Explain why a Terraform plan connects to localhost, and whether it destroys a cluster
    #[command(after_help = explain::EXAMPLES)]
    Explain(explain::Explain),
    /// Check each step from the kubeconfig to the API server
    #[command(after_help = doctor::EXAMPLES)]
    Doctor(doctor::Doctor),
    /// Manage the cache of role sessions
    #[command(subcommand)]
    Cache(CacheCommand),
    /// Start a shell whose current context and namespace are its own
    #[command(after_help = shell::SHELL_EXAMPLES)]
    Shell(shell::Shell),
    /// Run a command once for each context that matches
    #[command(after_help = shell::EXEC_EXAMPLES)]
    Exec(shell::Exec),
    /// Let every program use a protected context for a while
    #[command(after_help = unlock::EXAMPLES)]
    Unlock(unlock::Unlock),
    /// End an unlock early
    Lock(unlock::Lock),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(kubemoor completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Stand in for `aws eks get-token` and `aws eks update-kubeconfig`
    #[command(after_help = "\
Examples:
  kubemoor --region us-east-1 eks get-token --cluster-name prod
  kubemoor eks update-kubeconfig --name prod --alias prod")]
    Eks(eks::Eks),
    /// Print the version
    Version,
    /// Print the completions of a command line's last word, for the completion scripts
    #[command(hide = true)]
    Complete {
        #[arg(last = true)]
        line: String,
    },
    /// Write the man pages into a directory
    #[command(hide = true)]
    Manual { directory: PathBuf },
    /// Print a token for a protected context, if the user has chosen that context on purpose
    #[command(hide = true, name = crate::eks::protection::COMMAND)]
    Protected {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Serve a snapshot's static credential to the server that it belongs to
    #[command(hide = true)]
    SnapshotCredential { file: PathBuf },
    /// Serve a user's token or key to a client in `shell` or `exec`
    #[command(hide = true, name = crate::eks::plugin::USER_COMMAND)]
    UserCredential { reference: String },
    #[command(hide = true, name = crate::sys::process::SENTINEL_COMMAND)]
    SignalSentinel,
}

#[derive(Subcommand)]
pub enum CacheCommand {
    /// Forget every cached session
    Clear,
}
