//! The command line's definition. Doc comments here are the help text and the man pages.

pub mod config;
pub mod eks;
mod parse;
pub mod source;
pub mod target;

pub use parse::{Parsed, parse};

use clap::{Args, Parser, Subcommand, ValueEnum};
use source::SourceArgs;
use std::{ffi::OsString, path::PathBuf};
use target::{Identity, TargetArgs};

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
    /// Trace decisions to stderr, without secrets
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
    /// Print a token for an EKS cluster; the exec plugin
    #[command(after_help = "\
Examples:
  kubemoor token --cluster-name prod --region us-east-1
  kubemoor token --cluster-name prod --profile ops --output token")]
    Token(Token),
    /// Edit a kubeconfig, locked, atomically and without loss
    #[command(subcommand)]
    Config(config::Config),
    /// Write a checked kubeconfig and print its path, for KUBE_CONFIG_PATH
    #[command(after_help = "\
Example (on one line, `export` would hide a failure):
  KUBE_CONFIG_PATH=$(kubemoor path --cluster-name prod) || exit
  export KUBE_CONFIG_PATH")]
    Path(SourceArgs),
    /// Run a command with a checked kubeconfig, and guard unattended applies
    #[command(after_help = "\
Examples:
  kubemoor run --cluster-name prod -- terraform plan
  kubemoor run --cluster-name prod --if-absent=placeholder -- terraform apply -auto-approve
  kubemoor run --cluster-name eu --context gke_acme_us --alias us -- terraform plan")]
    Run(Run),
    /// Serve Terraform's `external` data source: a query on stdin, the cluster on stdout
    #[command(after_help = "\
Example:
  echo '{\"cluster_name\": \"prod\", \"if_absent\": \"placeholder\"}' | kubemoor external")]
    External(SourceArgs),
    /// Say why a plan dials localhost, or that it destroys a cluster
    #[command(after_help = "\
Examples:
  terraform plan -out=tfplan; kubemoor explain tfplan
  terraform plan -json | kubemoor explain -")]
    Explain(Explain),
    /// Check the whole chain, from the kubeconfig to the API server
    #[command(after_help = "\
Examples:
  kubemoor doctor
  kubemoor doctor --context prod --offline
  kubemoor doctor --exit-code 66")]
    Doctor(Doctor),
    /// Manage the cache of role sessions
    #[command(subcommand)]
    Cache(Cache),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(kubemoor completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// The AWS CLI's spelling of `token` and `config add`
    #[command(after_help = "\
Examples:
  kubemoor --region us-east-1 eks get-token --cluster-name prod
  kubemoor eks update-kubeconfig --name prod --alias prod")]
    Eks(eks::Eks),
    /// Write the man pages into a directory
    #[command(hide = true)]
    Manual { directory: PathBuf },
    /// Serve a snapshot's static credential to the server that it belongs to
    #[command(hide = true)]
    SnapshotCredential { file: PathBuf },
    #[command(hide = true, name = crate::process::supervisor::WITNESS)]
    Witness,
}

#[derive(Subcommand)]
pub enum Cache {
    /// Forget every cached session
    Clear,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TokenFormat {
    /// An ExecCredential
    Json,
    /// The bare token
    Token,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Args)]
#[command(mut_group("cluster", |group| group.required(true)))]
pub struct Token {
    /// What to print
    #[arg(long, value_enum, default_value = "json")]
    pub output: TokenFormat,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub identity: Identity,
}

#[derive(Args)]
pub struct Run {
    /// Let an unattended apply replace or delete this cluster resource; may repeat
    #[arg(long, value_name = "ADDRESS")]
    pub allow_cluster_replacement: Vec<String>,
    /// Vouch that this provider, such as `helm.eu`, falls back to its own cluster; may repeat
    #[arg(long, value_name = "PROVIDER")]
    pub allow_fallback: Vec<String>,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub source: SourceArgs,
}

#[derive(Args)]
pub struct Explain {
    /// A saved plan, its `show -json`, or the `plan -json` stream; `-` for stdin
    #[arg(default_value = "-")]
    pub plan: PathBuf,
    /// Accept that this cluster resource is replaced or deleted; may repeat
    #[arg(long, value_name = "ADDRESS")]
    pub allow_cluster_replacement: Vec<String>,
    /// The program that reads a saved plan [default: terraform, then tofu]
    #[arg(long, value_name = "PROGRAM")]
    pub terraform: Option<PathBuf>,
    /// The initialised directory of a saved plan [default: the current one, then the plan's]
    #[arg(long, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    pub output: Format,
}

#[derive(Args)]
pub struct Doctor {
    /// The context to check [default: the current one]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["cluster", "region", "profile", "role_arn"])]
    pub context: Option<String>,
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
    #[arg(long, value_enum, default_value = "text")]
    pub output: Format,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub identity: Identity,
}

/// A number of seconds, or a duration such as `90s` or `20m`.
fn duration(text: &str) -> Result<std::time::Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok());
    let parsed = seconds.or_else(|| humantime::parse_duration(text).ok());
    parsed
        .filter(|duration| duration.as_secs() <= 7 * 24 * 60 * 60)
        .ok_or("expected seconds, or a duration such as 20m, of up to a week")
}
