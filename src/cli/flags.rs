//! The flags that several commands share.

use crate::{
    aws::{
        source::SsoIdentity,
        target::{IdentityFlags, Target},
    },
    eks::register::EntryOptions,
    report::{Code, Result},
};
use clap::{Args, ValueEnum};
use std::{path::PathBuf, time::Duration};

/// Finds the cluster and identity in the arguments of a kubeconfig's exec entry. That takes the whole
/// command-line parser, which depends on every command, so the commands receive it as a function.
pub type TokenTarget = fn(&[String]) -> Result<Target>;

#[derive(Args)]
#[group(id = "cluster", multiple = false)]
pub struct TargetArgs {
    /// The cluster's name, or its ARN, which also gives the region
    #[arg(long, value_name = "NAME|ARN", display_order = 0)]
    pub cluster_name: Option<String>,
    /// The id of an Outposts local cluster
    #[arg(long, value_name = "ID", display_order = 1)]
    pub cluster_id: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "AWS identity")]
pub struct IdentityArgs {
    /// The AWS region [default: AWS_REGION, then the profile's]
    #[arg(long)]
    pub region: Option<String>,
    /// The AWS profile; unlike AWS_PROFILE, it overrides keys in the environment
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Use the login of this sso-session in place of a profile, or of keys in the environment
    #[arg(long, value_name = "NAME", conflicts_with = "profile", requires_all = ["sso_account", "sso_role"])]
    pub sso_session: Option<String>,
    /// The account to use with --sso-session
    #[arg(
        long,
        value_name = "ID",
        requires = "sso_session",
        conflicts_with = "profile"
    )]
    pub sso_account: Option<String>,
    /// The role to use with --sso-session, as the access portal names it
    #[arg(
        long,
        value_name = "NAME",
        requires = "sso_session",
        conflicts_with = "profile"
    )]
    pub sso_role: Option<String>,
    /// Assume this role first
    #[arg(long, value_name = "ARN")]
    pub role_arn: Option<String>,
    /// The role's session name [default: EKSGetTokenAuth]
    #[arg(long, value_name = "NAME", requires = "role_arn")]
    pub role_session_name: Option<String>,
    /// Give the role's session the name of the caller's own session
    #[arg(long, requires = "role_arn", conflicts_with = "role_session_name")]
    pub forward_session_name: bool,
    /// The external id that the role asks for
    #[arg(long, value_name = "ID", requires = "role_arn")]
    pub external_id: Option<String>,
    /// How long the role's session lasts
    #[arg(long, value_name = "SECONDS", requires = "role_arn", value_parser = clap::value_parser!(i32).range(900..=43200))]
    pub duration_seconds: Option<i32>,
    /// The MFA device that the role asks for
    #[arg(long, value_name = "ARN", requires = "role_arn")]
    pub mfa_serial: Option<String>,
    /// The device's current code, in place of a prompt
    #[arg(long, value_name = "CODE")]
    pub mfa_code: Option<String>,
    /// For an emulator only: sign tokens for this address, and accept clusters without a real CA
    #[arg(long, value_name = "URL")]
    pub token_endpoint: Option<String>,
    /// Replace cached sessions [env: KUBEMOOR_REFRESH=1]
    #[arg(long)]
    pub refresh: bool,
    /// Neither read nor write cached sessions [env: KUBEMOOR_NO_CACHE=1]
    #[arg(long)]
    pub no_cache: bool,
    /// Also cache the expiring output of a credential_process [env: KUBEMOOR_CACHE_PROCESS=1]
    #[arg(long)]
    pub cache_process: bool,
}

impl TargetArgs {
    pub fn target(&self, identity: &IdentityFlags) -> Result<Option<Target>> {
        let given = self.cluster_name.as_ref().or(self.cluster_id.as_ref());
        given
            .map(|name| Target::new(name, self.cluster_id.is_some(), identity))
            .transpose()
    }

    pub fn required(&self, identity: &IdentityFlags) -> Result<Target> {
        self.target(identity)?.ok_or_else(|| {
            Code::Usage
                .error("no cluster is named")
                .hint("pass --cluster-name")
        })
    }
}

impl IdentityArgs {
    /// Every other flag that changes the identity requires one of these.
    pub fn chooses_identity(&self) -> bool {
        self.region.is_some()
            || self.profile.is_some()
            || self.sso_session.is_some()
            || self.role_arn.is_some()
    }

    fn sso(&self) -> Option<SsoIdentity> {
        Some(SsoIdentity {
            session: self.sso_session.clone()?,
            account: self.sso_account.clone()?,
            role: self.sso_role.clone()?,
        })
    }

    pub fn identity(&self) -> IdentityFlags {
        IdentityFlags {
            region: self.region.clone(),
            profile: self.profile.clone(),
            sso: self.sso(),
            role_arn: self.role_arn.clone(),
            role_session_name: self.role_session_name.clone(),
            external_id: self.external_id.clone(),
            duration_seconds: self.duration_seconds,
            mfa_serial: self.mfa_serial.clone(),
            mfa_code: self.mfa_code.clone(),
            token_endpoint: self.token_endpoint.clone(),
            refresh: self.refresh,
            no_cache: self.no_cache,
            cache_process: self.cache_process,
            forward_session_name: self.forward_session_name,
        }
    }
}

#[derive(Args)]
pub struct Wait {
    /// Wait until the cluster is ACTIVE and its endpoint answers over verified TLS, for up to DURATION or else 20m
    #[arg(long, value_name = "DURATION", num_args = 0..=1, require_equals = true, default_missing_value = "20m", value_parser = parse_duration)]
    pub wait: Option<Duration>,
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

impl Naming {
    pub fn options(&self) -> EntryOptions {
        EntryOptions {
            alias: self.alias.clone(),
            user_alias: self.user_alias.clone(),
            proxy_url: self.proxy_url.clone(),
            ..EntryOptions::default()
        }
    }
}

#[derive(Args)]
pub struct PluginArgs {
    /// The command that the entries run; `absolute` means this program's full path, for desktop apps
    #[arg(long, value_name = "PATH|absolute")]
    pub command: Option<String>,
}

#[derive(Args)]
pub struct ReadingArgs {
    /// The kubeconfig file [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// A number of seconds, or a duration such as `90s` or `20m`.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let parsed = seconds.or_else(|| humantime::parse_duration(text).ok());
    parsed
        .filter(|duration| duration.as_secs() <= 7 * 24 * 60 * 60)
        .ok_or("expected seconds, or a duration such as 20m, of up to a week")
}
