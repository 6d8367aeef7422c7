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
    ///
    /// This sets the server, the certificate authority and the exec command, and makes the context current.
    /// Other fields stay, except those that would break the entry: static credentials,
    /// `certificate-authority` and `insecure-skip-tls-verify`.
    ///
    /// An entry's identity is its profile, its role, its AWS files, and any variable in its `env` that
    /// chooses other credentials. Replacing an entry that has another identity needs --overwrite, which
    /// also removes such variables. To have a second identity on one cluster, give it an --alias instead.
    ///
    /// With --user-alias, every context that has that user gets the new credentials. That needs --overwrite
    /// if one of them is for another cluster. With --all, a cluster that is not usable is skipped, and a
    /// denial fails the whole command. If you name a cluster by its ARN, credentials of another account are
    /// an error.
    ///
    /// Unless you pass --command, the entry runs `kubemoor` if PATH finds this program, and a full path
    /// otherwise.
    #[command(after_help = "\
Examples:
  kubemoor config add --cluster-name prod --region us-east-1 --alias prod
  kubemoor config add --cluster-name prod --profile audit --alias prod-audit --keep-context
  kubemoor config add --all --region eu-west-1")]
    Add(Box<add::Add>),
    /// Add and refresh the EKS clusters of many accounts and regions, in one write
    ///
    /// A context that you already have for a cluster and profile keeps its name, and gets the present
    /// address and certificate authority, unless it goes through a tunnel. With --alias, a context of that
    /// name is added beside it, unless you have renamed the one that an earlier sync added.
    ///
    /// With --profile, sync adds that flag to each entry that names its profile only in AWS_PROFILE, so
    /// that keys in the environment cannot override the profile. If you also pass --alias, it does so only
    /// for the context of that name.
    ///
    /// With --sso-session, the default region is AWS_REGION or the `default` profile's, and a template has
    /// {account_name} and {role} in place of {profile}. Without a template, a context is named ARN@ROLE if
    /// you sync several roles of its account, or if the ARN is taken. If the accounts or roles cannot be
    /// listed in full, nothing is written.
    ///
    /// --all-regions uses a built-in list of the regions in the identity's partition, so add --region for a
    /// newer one. With use_fips_endpoint, it leaves out the regions in which EKS has no FIPS endpoint. It is
    /// an error if an identity is refused in every region, or in one that --region names.
    ///
    /// A cluster that is not usable yet, or whose entries someone changed meanwhile, is skipped. If a
    /// region fails or a name is taken, the rest is still written, and the exit code is that of the first
    /// failure. If two new clusters would get the same name, nothing is written.
    ///
    /// --prune removes a context only if it runs kubemoor with a profile or role that you sync, its cluster
    /// entry is named by an ARN, that account and region have just been listed in full without the cluster,
    /// and nobody has written its entries meanwhile. For the AWS CLI's contexts, it prints the command that
    /// removes them.
    ///
    /// --again remembers each sync's flags, the roles that you picked, and the variables that chose its
    /// profile, region and AWS files. It keeps no access keys, so keys in the environment must be for the
    /// same account again. It takes --prune, for this time only, and --kubeconfig and --dry-run. To change
    /// what it remembers, repeat the sync with the same profiles, accounts, roles, regions and --alias. To
    /// make it forget a sync, remove all of that sync's contexts. If an account needs a new choice of role
    /// and there is no terminal, the other accounts are synced and the exit code is 64.
    #[command(after_help = "\
Examples:
  kubemoor config sync
  kubemoor config sync --profile 'team-*' --region us-east-1 --region eu-west-1 \\
    --alias '{profile}-{region}-{name}' --prune
  kubemoor config sync --sso-session corp --all-regions
  kubemoor config sync --again")]
    Sync(sync::SyncArgs),
    /// Merge another kubeconfig, or the one that a command produces
    ///
    /// Each context comes with its cluster and its user. Relative paths become absolute, and each new exec
    /// command is shown, because it will run on every kubectl call.
    ///
    /// New credentials for the same server need no flag. Another server under a taken name needs
    /// --overwrite, as does a change of the certificate authority, proxy, TLS check, impersonation or exec
    /// command. Your namespace stays if the imported one is `default`. Two kubeconfigs that are joined into
    /// one text are refused.
    ///
    /// Files that CMD leaves beside the temporary kubeconfig are embedded. Of CMD's stdout you see only an
    /// invitation to open a link, so give CMD everything that it would ask for as flags.
    #[command(after_help = "\
Examples:
  kubemoor config import admin.conf --alias lab
  kubemoor config import -- gcloud container clusters get-credentials prod --location us-central1
  kubemoor config import -- terraform output -raw kubeconfig")]
    Import(import::ImportArgs),
    /// Make a context the current one
    ///
    /// `-` goes back to the previous context, but may miss a switch that another tool made. A context without a server is refused.
    /// After --unset, no file of KUBECONFIG has a current context, and kubectl connects to localhost:8080.
    ///
    /// --namespace is checked as in `config namespace`.
    Use(switch::Use),
    /// Print the current context's name
    ///
    /// In a template, {protected} is the word `protected` for a protected context, and empty for any other.
    #[command(after_help = "\
Example, for bash's prompt:
  PS1='$(kubemoor config current --format \"[{context}:{namespace}] \" 2>/dev/null)'$PS1")]
    Current(switch::Current),
    /// Print, set, list or pick the current context's namespace
    ///
    /// On a terminal, a namespace that the cluster does not have is refused with exit code 64. The name is
    /// accepted if the cluster cannot be asked, or does not answer within 2 seconds. Without a terminal,
    /// the cluster is not asked.
    Namespace(namespace::Namespace),
    /// Give a context another name
    Rename(contexts::Rename),
    /// Remove contexts, and the clusters and users that only they used
    Remove(contexts::Remove),
    /// Give contexts a token only when they were chosen on purpose
    ///
    /// Nothing changes if a pattern matches no context, or matches one that does not run kubemoor. The
    /// viewer role is assumed with the context's credentials, in place of any --role-arn and its external
    /// id, MFA device and duration.
    ///
    /// kubemoor's other edits keep the protection, and never pass it to another context. They refuse to
    /// import a user that does not run kubemoor into a protected context, or to restore a version in which
    /// the context is unprotected. If an edit changes the cluster or the exec arguments, open shells and
    /// unlocks lose their permission.
    #[command(after_help = protect::EXAMPLES)]
    Protect(protect::Protect),
    /// Remove the protection of contexts
    Unprotect(protect::Unprotect),
    /// List the contexts
    ///
    /// On a terminal, the table also shows each context's profile or SSO role and its protection, and fits
    /// the window. A pipe gets fixed columns.
    List(list::List),
    /// Point `aws eks get-token` and `aws-iam-authenticator` users at kubemoor
    ///
    /// Each user keeps its identity. One that kubemoor does not fully understand is left alone, with a
    /// warning. If your kuberc would forbid kubectl to run the new command, nothing changes and the exit
    /// code is 76.
    #[command(after_help = "\
Examples:
  kubemoor config migrate --dry-run
  kubemoor config migrate --undo")]
    Migrate(migrate::Migrate),
    /// Bring back an earlier version of the file
    ///
    /// Without a version, this undoes kubemoor's last write or, if other tools have written since, all of
    /// their changes. If several files of KUBECONFIG have a history, name one with --kubeconfig.
    ///
    /// --missing takes the entries from the last version before another writer dropped most of them, or
    /// else from the last before any removal. A context comes back with its comments, unless its list is
    /// written in brackets. If a newer entry has taken the name of its cluster or user, the lost one gets
    /// another name.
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
