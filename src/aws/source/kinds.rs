//! The places that credentials can come from.

use crate::aws::{arn::Arn, region};
use aws_credential_types::Credentials;
use std::{fmt, path::PathBuf};

/// Has no `Debug`: the external id is half a secret.
#[derive(Clone, Default, PartialEq)]
pub struct Role {
    pub arn: String,
    pub session_name: Option<String>,
    /// Whether the caller's own session name, if it has one, replaces `session_name`.
    pub forwards_session_name: bool,
    pub external_id: Option<String>,
    pub duration_seconds: Option<i32>,
    pub mfa_serial: Option<String>,
}

/// Where a person logs in to IAM Identity Center.
#[derive(PartialEq)]
pub struct SsoPortal {
    /// `None` if it was asked for by its session.
    pub profile: Option<String>,
    /// The name of the `sso-session` section. The older kind of profile has none.
    pub session: Option<String>,
    pub start_url: String,
    pub region: String,
}

impl SsoPortal {
    fn kind_and_name(&self) -> (&str, &str) {
        match &self.profile {
            Some(profile) => ("profile", profile),
            None => ("sso-session", self.session.as_deref().unwrap_or_default()),
        }
    }

    /// The profile or session, for a message.
    pub fn owner(&self) -> String {
        let (kind, name) = self.kind_and_name();
        format!("{kind} `{name}`")
    }

    /// The same for `login`, ours or the AWS CLI's.
    pub fn login_flag(&self) -> String {
        let (kind, name) = self.kind_and_name();
        crate::sys::process::paste::flag(&format!("--{kind}"), name)
    }
}

/// A role of IAM Identity Center that flags name, in place of a profile.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize)]
pub struct SsoIdentity {
    /// The name of the `sso-session` section.
    pub session: String,
    pub account: String,
    pub role: String,
}

impl fmt::Display for SsoIdentity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "SSO role `{}` in account {} (sso-session `{}`)",
            self.role, self.account, self.session
        )
    }
}

#[derive(PartialEq)]
pub struct SsoRole {
    pub portal: SsoPortal,
    pub account: String,
    pub role: String,
}

#[derive(PartialEq)]
pub enum CredentialSource {
    Keys {
        keys: Credentials,
        origin: String,
    },
    Role {
        role: Role,
        source: Box<CredentialSource>,
    },
    WebIdentity {
        role: Role,
        token_file: PathBuf,
    },
    Sso(SsoRole),
    ConsoleLogin {
        profile: String,
        session: String,
    },
    Process {
        profile: String,
        command: String,
    },
    Container,
    Instance,
}

impl CredentialSource {
    pub fn assuming(self, role: Role) -> Self {
        Self::Role {
            role,
            source: Box::new(self),
        }
    }

    /// The portal whose login these credentials come from, directly or through roles.
    pub fn sso_portal(&self) -> Option<&SsoPortal> {
        match self {
            Self::Sso(sso) => Some(&sso.portal),
            Self::Role { source, .. } => source.sso_portal(),
            _ => None,
        }
    }

    /// The partition that the credentials will be for, if the configuration alone tells.
    pub fn partition(&self) -> Option<&str> {
        match self {
            Self::Role { role, .. } | Self::WebIdentity { role, .. } => {
                Some(Arn::parse(&role.arn)?.partition)
            }
            Self::Sso(sso) => Some(region::partition_of(&sso.portal.region)),
            _ => None,
        }
    }

    /// The account that the credentials will be for, if the configuration alone tells.
    pub fn account(&self) -> Option<&str> {
        let account = match self {
            Self::Role { role, .. } | Self::WebIdentity { role, .. } => {
                Arn::parse(&role.arn)?.account
            }
            Self::Sso(sso) => &sso.account,
            _ => return None,
        };
        Some(account).filter(|account| !account.is_empty())
    }
}

impl fmt::Display for CredentialSource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Keys { origin, .. } => write!(formatter, "keys in {origin}"),
            Self::Role { role, source } => {
                write!(formatter, "role {}, assumed with {source}", role.arn)
            }
            Self::WebIdentity { role, .. } => write!(formatter, "web identity for {}", role.arn),
            Self::Sso(SsoRole {
                portal,
                account,
                role,
            }) => match portal.profile {
                Some(_) => write!(formatter, "SSO of {}", portal.owner()),
                None => write!(
                    formatter,
                    "SSO role `{role}` in account {account} ({})",
                    portal.owner()
                ),
            },
            Self::ConsoleLogin { profile, .. } => {
                write!(formatter, "`aws login` of profile `{profile}`")
            }
            Self::Process { profile, .. } => {
                write!(formatter, "credential_process of profile `{profile}`")
            }
            Self::Container => write!(formatter, "container credentials"),
            Self::Instance => write!(formatter, "instance metadata"),
        }
    }
}
