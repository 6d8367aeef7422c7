//! The list of commands. Doc comments on commands and flags become the help text, the man pages and
//! docs/commands.md. `-h` shows only their first paragraph.

use super::{
    clusters::ClusterArgs, config, doctor, eks, explain, login, logout, run, shell, status, token,
    unlock,
};
use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;

/// A credential plugin for EKS, a safe kubeconfig editor, and a guard in front of Terraform
///
/// Only data goes to stdout. Errors, hints and progress go to stderr, and progress is shown only on a
/// terminal. NO_COLOR turns colour off. Every JSON report has a `version` field, which is 1.
///
/// An empty flag value is an error, because that is what an unset variable gives. So is a call with
/// no arguments outside a terminal, because Terraform drops an exec plugin's arguments when they are
/// unknown.
#[derive(Parser)]
#[command(
    name = "kubemoor",
    bin_name = "kubemoor",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  kubemoor config add --cluster-name prod --region us-east-1
  kubemoor token --cluster-name prod --output token
  kubemoor run -- terraform plan
  kubemoor doctor

Exit codes start at 64; `kubemoor doctor --exit-code N` explains one."
)]
pub struct Cli {
    #[command(flatten)]
    pub global: GlobalArgs,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
pub struct GlobalArgs {
    /// Log each decision to stderr, without secrets
    #[arg(short, long, global = true, alias = "debug", display_order = 100)]
    pub verbose: bool,
}

// Deferred, so that no command pays for building the flags of all others. Nested enums do not
// inherit this.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print a token for an EKS cluster, as a kubeconfig's exec plugin
    ///
    /// The ExecCredential has the API version that the client asks for in KUBERNETES_EXEC_INFO, or v1beta1
    /// if it asks for none.
    ///
    /// The token is signed locally on every call. It expires after 14 minutes, or a minute before its
    /// credentials do if that is sooner. Credentials with less than 70 seconds left give exit code 66.
    #[command(after_help = token::EXAMPLES)]
    Token(token::Token),
    /// Log in to IAM Identity Center (AWS SSO)
    ///
    /// With --start-url, an `[sso-session]` section is appended to the AWS config once you have approved
    /// the login, and nothing else in that file changes. If the section exists with another URL or region,
    /// the exit code is 64. A new session's name may have ASCII letters, digits and `-_.@+`.
    ///
    /// A start URL on your company's own domain must redirect to the portal at AWS in one step. You can
    /// leave out --sso-region if the portal's host name contains its region.
    ///
    /// You have 10 minutes to approve in a browser on this machine, and up to 15 with a device code.
    /// BROWSER names the program to open, with `%s` for the link. It gets no terminal, so a text browser
    /// does not work. A refused consent gives exit code 67, and a missed deadline gives 66. A login that
    /// fails leaves the previous one in place.
    #[command(after_help = login::EXAMPLES)]
    Login(login::Login),
    /// Revoke logins to IAM Identity Center, and forget the role sessions made from them
    ///
    /// The SSO role sessions that the AWS CLI has cached are removed too. If AWS cannot be reached, the
    /// files are still removed, but the command fails, so that you know that the login was not revoked.
    #[command(after_help = logout::EXAMPLES)]
    Logout(logout::Logout),
    /// Show the current context, the identity that it signs as, and when each login ends
    ///
    /// This asks STS for the identity, and renews the logins that are due. It never starts a login or asks
    /// for an MFA code, and it exits with 0 even if a login has ended. AWS does not say when a renewable
    /// login will end, so the time shown is that of its present token. A revoked login shows as valid until
    /// then, unless the current context finds it refused.
    ///
    /// The JSON report has `context` (with `name`, `namespace`, `protected` and `locked`), `identity` (with
    /// `arn`, `source` and `expires_at`, or else `problem` and `hints`) and `logins`. The first is null
    /// without a current context, and the second if the context does not sign with AWS. Each login has a
    /// `kind` (sso-session, start-url or console), a `name`, a `state` (active, ended or unknown),
    /// `expires_at`, `renews`, and the `command` that logs in again.
    #[command(after_help = status::EXAMPLES)]
    Status(status::Status),
    /// Read and edit kubeconfig files, safely beside other writers
    ///
    /// A command that changes the current context says so on stderr, and prints the command that goes back
    /// if there is one. --dry-run refuses whatever the real write would refuse, but does not wait for
    /// locks.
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
    ///
    /// The path is the same for the same clusters and identity, and the file stays until you delete it. Do
    /// not export it for a provider that names its own kubeconfig. You get a warning for each variable that
    /// would override the file.
    ///
    /// Nothing guards an apply that uses this file, so check each plan with `kubemoor explain`.
    #[command(after_help = "\
Example (on two lines, because `export VAR=$(...)` would hide a failure):
  KUBE_CONFIG_PATH=$(kubemoor path --cluster-name prod) || exit
  export KUBE_CONFIG_PATH")]
    Path(ClusterArgs),
    /// Run Terraform so that its providers do not fall back to localhost, and check each apply
    ///
    /// CMD is Terraform or OpenTofu, or a program that starts one of them, such as make or Terragrunt.
    /// Stdin, signals and the exit status pass through. Arguments in TF_CLI_ARGS count as if you had typed
    /// them.
    ///
    /// On a terminal you see every attempt to plan. Elsewhere you see the progress lines and the final
    /// attempt, so `-json` gives one stream.
    ///
    /// Most configurations need no other flag. If you pass --cluster-name or --context, kubemoor also
    /// generates a kubeconfig for the providers that have no settings of their own. Its contexts are named
    /// after their clusters, and also answer to their ARNs. With several clusters none of them is current,
    /// so each provider must set `config_context`.
    ///
    /// --if-absent=placeholder applies only if EKS says that the cluster does not exist, and never to a
    /// denial or a time-out. --wait does not wait for a cluster that is missing, is being deleted or has
    /// failed.
    #[command(after_help = run::EXAMPLES)]
    Run(run::Run),
    /// Describe a cluster to Terraform's `external` data source, which sends a query on stdin
    ///
    /// The query names one cluster. Its keys are the flags of this command, such as `cluster_name` and
    /// `role_arn`. The result has `host`, `cluster_ca_certificate` as PEM, and `exists`, which is `false`
    /// for a placeholder. It holds no secret.
    #[command(after_help = "\
Example:
  echo '{\"cluster_name\": \"prod\", \"if_absent\": \"placeholder\"}' | kubemoor external")]
    External(ClusterArgs),
    /// Explain why a Terraform plan connects to localhost, and whether it destroys a cluster
    ///
    /// The exit code is 0 if there is no problem, 75 if a cluster would be lost (even by a destroy that you
    /// asked for), and 76 for any other problem. It is 64 if the input is unreadable, incomplete or larger
    /// than 1 GiB, or has one resource of more than 256 MiB.
    ///
    /// A saved plan needs the program that made it and an initialised directory. If OpenTofu has encrypted
    /// it, the key must be in the configuration, TF_ENCRYPTION or a TF_VAR_ variable.
    ///
    /// The JSON report has `exit_code`, `verdict` and `findings`, the worst first. A finding has a `kind`,
    /// a `severity` (problem or warning), a `message` and `cures`. `provider` and `providers` name the
    /// provider configurations, `resource` is what the finding is about, `attributes` are those that force
    /// a replacement or are unknown, and `affected` lists the resources that fail or are lost. `file` and
    /// `line` say where to look, and `inferred` is true for a guess. `provider`, `resource`, `file` and
    /// `line` may be null.
    ///
    /// The Markdown report stays within the length of a GitHub comment. GitHub annotations name their files
    /// from GITHUB_WORKSPACE, so the step may run in any directory.
    #[command(after_help = explain::EXAMPLES)]
    Explain(explain::Explain),
    /// Check each step from the kubeconfig to the API server
    ///
    /// The exit code is that of the first problem, and 0 if there are only warnings. --all checks up to 32
    /// contexts at a time, and a context that is not done after a minute fails with exit code 71. It reads
    /// no Terraform files.
    ///
    /// The JSON report has `exit_code`, `steps` and `recent_failures`. A step has a `name`, a `status` (ok,
    /// warning, failed or not reached), `facts` and `problems`, and a problem has a `severity` (failed or
    /// warning), an `exit_code`, a `message` and `cures`. A recent failure has `time`, `cluster`,
    /// `identity_source`, `exit_code`, `error`, `hints` and `has_succeeded_since`. With --all, `steps`
    /// holds only the files step, and `contexts` has each context's `name`, `status`, `exit_code` and
    /// `steps`. With --exit-code, `meaning` and `cure` replace `steps`.
    #[command(after_help = doctor::EXAMPLES)]
    Doctor(doctor::Doctor),
    /// Manage the cache of role sessions
    #[command(subcommand)]
    Cache(CacheCommand),
    /// Start a shell whose current context and namespace are its own
    ///
    /// This starts $SHELL, and exits with its status. In the shell, KUBECONFIG names a private file with a
    /// copy of your entries, and so does KUBE_CONFIG_PATH if it named one of your files. Variables that
    /// would override the file, such as HELM_KUBECONTEXT, are unset. KUBEMOOR_CONTEXT has the context that
    /// the shell started on, and KUBEMOOR_SHELL has the path of the file.
    ///
    /// Tokens and keys are not copied, unless your kuberc forbids kubectl to run kubemoor. So if you need a
    /// kubeconfig for another machine, make it outside the shell.
    ///
    /// A switch of context or namespace changes only the shell's file. kubemoor's other edits go to your
    /// own files, and reach every open shell. In the shell, you must pass --kubeconfig for an edit that would switch
    /// other terminals, and for `config restore` without --missing. If another tool adds entries to the
    /// shell's file, they are saved when the shell ends, and a warning says how to import them.
    ///
    /// kubemoor sets ZDOTDIR and BASH_ENV to keep an inner bash, zsh or fish on the context, so run
    /// installers that edit `.zshrc` from outside. If you point KUBECONFIG back at your own file by
    /// hand, kubemoor refuses to switch that file or to give a client a token.
    ///
    /// It cannot keep other shells on the context, such as `sh -l`, ksh, or sometimes a bash that is
    /// started by its full path. If their start-up file exports KUBECONFIG, contexts that run kubemoor
    /// fail, and other contexts come from that file. So have the start-up file set KUBECONFIG only if
    /// it is unset.
    ///
    /// tmux gets a server of its own, so your other sessions are not listed. If you start the shell
    /// inside tmux, a new pane is not part of the shell, and `tmux split-window` is refused.
    ///
    /// If the shell's context is removed, or gets another server from another terminal, clients fail until
    /// you run `kubemoor use`. An EKS cluster that is recreated under the same ARN is followed. A process
    /// that outlives the shell fails on the context `this-kubemoor-shell-has-ended` for the next 30 days.
    #[command(after_help = shell::SHELL_EXAMPLES)]
    Shell(shell::Shell),
    /// Run a command once for each context that matches
    ///
    /// A pattern may contain `*` and `?`. If one matches nothing, nothing runs and the exit code is 72. The
    /// command gets the context's name in KUBEMOOR_CONTEXT, and a private kubeconfig, which stops working
    /// when the command ends.
    ///
    /// With one context, the command has your stdin and output, and its exit code is passed on. With
    /// several, stdin is empty, each line starts with the context's name, and the exit code is that of the
    /// first failure in the kubeconfig's order.
    ///
    /// With several contexts, their SSO logins are checked first, and on a terminal you can log in again.
    /// The command runs either way, and a login that is still missing is reported once at the end. After a
    /// signal, or once stdout is closed, no further context is started, and each of those counts as exit
    /// code 1.
    #[command(after_help = shell::EXEC_EXAMPLES)]
    Exec(shell::Exec),
    /// Let every program use a protected context for a while
    #[command(after_help = unlock::EXAMPLES)]
    Unlock(unlock::Unlock),
    /// End an unlock early
    Lock(unlock::Lock),
    /// Print a shell's completion script
    ///
    /// The scripts for bash, zsh and fish also complete the names of contexts, namespaces and profiles.
    // The bash 3.2 of macOS reads nothing from `source <(...)`.
    #[command(after_help = "Example:\n  eval \"$(kubemoor completions bash)\"")]
    Completions { shell: clap_complete::Shell },
    /// Stand in for `aws eks get-token` and `aws eks update-kubeconfig`
    ///
    /// The AWS CLI's global options may stand before or after the command. --debug means --verbose, and any
    /// other option that is not listed is an error. A profile's `output` setting applies only together with
    /// --query, so it never reaches a client.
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
