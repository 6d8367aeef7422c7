//! One EKS cluster, and the identity to reach it with.

use super::{
    arn::Arn,
    cache,
    options::Options,
    source::{Role, SsoIdentity},
};
use crate::{
    report::{Code, Result, text::safe_url},
    sys::environment::Environment,
};

/// The AWS CLI's session name. It can be part of a Kubernetes user name, so it must not change with the tool.
pub const DEFAULT_SESSION_NAME: &str = "EKSGetTokenAuth";

/// Far more than EKS allows, and far less than a signed request can carry.
pub(super) const NAME_LIMIT: usize = 1024;

/// The flags of a command line or an exec entry that choose the AWS identity. Has no `Debug`: it holds an MFA code.
#[derive(Clone, Default)]
pub struct IdentityFlags {
    pub region: Option<String>,
    pub profile: Option<String>,
    /// Never set together with `profile`.
    pub sso: Option<SsoIdentity>,
    pub role_arn: Option<String>,
    pub role_session_name: Option<String>,
    pub external_id: Option<String>,
    pub duration_seconds: Option<i32>,
    pub mfa_serial: Option<String>,
    pub mfa_code: Option<String>,
    pub token_endpoint: Option<String>,
    pub refresh: bool,
    pub no_cache: bool,
    pub cache_process: bool,
    pub forward_session_name: bool,
}

#[derive(Clone)]
pub struct Target {
    pub name: String,
    pub is_id: bool,
    /// From the cluster's ARN.
    pub account: Option<String>,
    pub identity: IdentityFlags,
}

impl Target {
    pub fn new(name: &str, is_id: bool, identity: &IdentityFlags) -> Result<Self> {
        let mut target = Self {
            name: name.to_owned(),
            is_id,
            account: None,
            identity: identity.clone(),
        };
        if name.len() > NAME_LIMIT {
            return Err(Code::Usage
                .error(format!(
                    "the cluster name is longer than the limit of {NAME_LIMIT} bytes"
                ))
                .hint("check the variable or the command that it comes from"));
        }
        if name.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(Code::Usage
                .error(format!("the cluster name {name:?} holds white space"))
                .hint("remove it; a file or a command's output often ends in a line break"));
        }
        if name.starts_with("arn:") {
            let parts = Arn::parse(name).and_then(|arn| Some((arn.cluster_name()?, arn)));
            let (cluster, arn) = parts.ok_or_else(|| {
                Code::Usage
                    .error(format!("`{name}` is not a cluster's ARN"))
                    .hint("a cluster's ARN looks like arn:aws:eks:us-east-1:111122223333:cluster/prod")
            })?;
            if let Some(region) = identity
                .region
                .as_ref()
                .filter(|region| *region != arn.region)
            {
                return Err(Code::Usage
                    .error(format!(
                        "--region is {region}, but the cluster's ARN is in {}",
                        arn.region
                    ))
                    .hint("remove --region"));
            }
            target.name = cluster.to_owned();
            target.account = Some(arn.account.to_owned());
            target.identity.region = Some(arn.region.to_owned());
        }
        Ok(target)
    }

    /// The arguments of `token` for this target, without those for a single call, such as the MFA code.
    pub fn arguments(&self) -> Vec<String> {
        let flag = if self.is_id {
            "--cluster-id"
        } else {
            "--cluster-name"
        };
        self.identity.token_arguments(flag, &self.name)
    }
}

impl IdentityFlags {
    /// Whether a flag says where the credentials come from, so that `AWS_PROFILE` does not count.
    pub fn ignores_profile_variable(&self) -> bool {
        self.profile.is_some() || self.sso.is_some()
    }

    pub(super) fn token_arguments(&self, cluster_flag: &str, cluster: &str) -> Vec<String> {
        let seconds = self.duration_seconds.map(|seconds| seconds.to_string());
        let sso = self.sso.as_ref();
        let mut words = vec!["token".to_owned()];
        for (flag, value) in [
            (cluster_flag, &Some(cluster.to_owned())),
            ("--region", &self.region),
            ("--profile", &self.profile),
            ("--sso-session", &sso.map(|sso| sso.session.clone())),
            ("--sso-account", &sso.map(|sso| sso.account.clone())),
            ("--sso-role", &sso.map(|sso| sso.role.clone())),
            ("--role-arn", &self.role_arn),
            ("--role-session-name", &self.role_session_name),
            ("--external-id", &self.external_id),
            ("--duration-seconds", &seconds),
            ("--mfa-serial", &self.mfa_serial),
            ("--token-endpoint", &self.token_endpoint),
        ] {
            match value {
                Some(value) if value.starts_with('-') => words.push(format!("{flag}={value}")),
                Some(value) => words.extend([flag.to_owned(), value.clone()]),
                None => {}
            }
        }
        if self.forward_session_name {
            words.push("--forward-session-name".to_owned());
        }
        if self.cache_process {
            words.push("--cache-process".to_owned());
        }
        words
    }

    pub fn options(&self, environment: &Environment) -> Result<Options> {
        let is_role = |text: &str| Arn::parse(text).is_some_and(|arn| arn.is_role());
        if !self.role_arn.as_deref().is_none_or(is_role) {
            return Err(Code::Usage
                .error("the role must be given as an ARN")
                .hint("a role's ARN looks like arn:aws:iam::111122223333:role/admin"));
        }
        let is_plain_url =
            |url: &str| url.starts_with("http") && safe_url(url) == url && url.len() <= NAME_LIMIT;
        if !self.token_endpoint.as_deref().is_none_or(is_plain_url) {
            return Err(Code::Usage
                .error("--token-endpoint is not a plain http or https URL")
                .hint("such a URL looks like http://localhost:4566"));
        }
        let session_name = self
            .role_session_name
            .as_deref()
            .unwrap_or(DEFAULT_SESSION_NAME);
        let role = self.role_arn.clone().map(|arn| Role {
            arn,
            session_name: Some(session_name.to_owned()),
            forwards_session_name: self.forward_session_name,
            external_id: self.external_id.clone(),
            duration_seconds: self.duration_seconds,
            mfa_serial: self.mfa_serial.clone(),
        });
        let cache = if self.no_cache || environment.is_on("KUBEMOOR_NO_CACHE") {
            cache::CacheMode::Off
        } else if self.refresh || environment.is_on("KUBEMOOR_REFRESH") {
            cache::CacheMode::Refresh
        } else {
            cache::CacheMode::Use
        };
        Ok(Options {
            region: self.region.clone(),
            profile: self.profile.clone(),
            sso: self.sso.clone(),
            role,
            mfa_code: self.mfa_code.clone(),
            emulator: self.token_endpoint.clone(),
            cache,
            cache_process: self.cache_process || environment.is_on("KUBEMOOR_CACHE_PROCESS"),
            ..Default::default()
        })
    }
}
