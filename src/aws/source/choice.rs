//! Chooses the credential source, in the AWS CLI's order. The SDK's default chain has another
//! order and falls through on errors, so it can silently pick another identity.

use super::kinds::{CredentialSource, Role, SsoIdentity, SsoPortal, SsoRole};
use crate::{
    aws::settings::{
        Settings,
        files::read_ini,
        ini::{self, IniSection},
    },
    report::{Code, Error, Result, text::name_list},
    sys::{process::paste::flag, time::parse_timestamp},
};
use aws_credential_types::Credentials;
use std::fmt;

/// Far more hops than STS is ever asked to chain; bounds the recursion.
const CHAIN_LIMIT: usize = 32;

/// `None` if the source is not configured; an error if it is, but wrongly.
type ConfiguredSource = Option<Result<CredentialSource>>;

pub struct Choice {
    pub source: CredentialSource,
    /// The other sources that are configured, but come later in the order.
    pub shadowed: Vec<String>,
    /// Whether the source is a file of boto or of the EC2 tools.
    pub is_from_legacy_file: bool,
}

impl Choice {
    /// The flags leave nothing to choose, so no variable or profile is consulted.
    pub fn of_sso_identity(settings: &Settings, identity: &SsoIdentity) -> Result<Self> {
        Ok(Self {
            source: CredentialSource::Sso(SsoRole {
                portal: session_portal(settings, &identity.session)?,
                account: identity.account.clone(),
                role: identity.role.clone(),
            }),
            shadowed: Vec::new(),
            is_from_legacy_file: false,
        })
    }
}

pub fn choose(settings: &Settings) -> Result<Choice> {
    let profile = settings.profile_name.as_str();
    let use_variables = !settings.profile_from_flag;
    let mut in_order = vec![role(settings, &mut vec![profile], profile)];
    in_order.extend(of_profile(settings, profile, use_variables));
    let mut ignored_keys = None;
    if use_variables {
        in_order.insert(0, variables(settings));
    } else {
        ignored_keys = variables(settings);
    }
    let legacy = legacy_files(settings);
    let is_from_legacy_file = legacy.is_some() && in_order.iter().all(Option::is_none);
    in_order.extend([legacy, container(settings)]);
    let mut configured = in_order.into_iter().flatten();
    let source = configured
        .next()
        .unwrap_or(Ok(CredentialSource::Instance))?;
    let shadowed = configured.chain(ignored_keys).filter_map(Result::ok);
    Ok(Choice {
        source,
        shadowed: shadowed.map(|source| source.to_string()).collect(),
        is_from_legacy_file,
    })
}

fn broken(profile: &str, problem: impl fmt::Display) -> Error {
    Code::Credentials
        .error(format!("the AWS profile `{profile}` {problem}"))
        .hint("correct the profile in the AWS config or credentials file")
}

fn variables(settings: &Settings) -> ConfiguredSource {
    let environment = &settings.environment;
    let id = environment.get("AWS_ACCESS_KEY_ID")?;
    let fail = |problem: &str| {
        Some(Err(Code::Credentials.error(problem).hint(
            "set all of the variables, or unset AWS_ACCESS_KEY_ID",
        )))
    };
    let Some(secret) = environment.get("AWS_SECRET_ACCESS_KEY") else {
        return fail("AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not");
    };
    let expiry = environment
        .get("AWS_CREDENTIAL_EXPIRATION")
        .map(|text| parse_timestamp(&text));
    if expiry == Some(None) {
        return fail("AWS_CREDENTIAL_EXPIRATION is not a time such as 2030-01-02T03:04:05Z");
    }
    let token = environment.first_of(&["AWS_SECURITY_TOKEN", "AWS_SESSION_TOKEN"]);
    let keys = Credentials::new(id, secret, token, expiry.flatten(), "environment");
    Some(Ok(CredentialSource::Keys {
        keys,
        origin: "the environment".to_owned(),
    }))
}

fn keys(section: Option<&IniSection>, origin: String) -> ConfiguredSource {
    let (section, id) = (section?, section?.get("aws_access_key_id")?);
    let token = section
        .get("aws_security_token")
        .or(section.get("aws_session_token"))
        .filter(|token| !token.is_empty());
    Some(
        match section
            .get("aws_secret_access_key")
            .filter(|secret| !secret.is_empty() && !id.is_empty())
        {
            Some(secret) => Ok(CredentialSource::Keys {
                keys: Credentials::new(id, secret, token.cloned(), None, "file"),
                origin,
            }),
            None => Err(Code::Credentials
                .error(format!("{origin} has only half of a key pair"))
                .hint("it needs both aws_access_key_id and aws_secret_access_key")),
        },
    )
}

/// `visited` ends with `profile`.
fn role<'a>(
    settings: &'a Settings,
    visited: &mut Vec<&'a str>,
    profile: &'a str,
) -> ConfiguredSource {
    let get = |key| settings.of(profile, key);
    let role = Role {
        arn: get("role_arn")
            .filter(|_| get("web_identity_token_file").is_none())?
            .to_owned(),
        session_name: get("role_session_name").map(str::to_owned),
        external_id: get("external_id").map(str::to_owned),
        // The AWS CLI, too, passes over one that is not a number.
        duration_seconds: get("duration_seconds").and_then(|seconds| seconds.parse().ok()),
        mfa_serial: get("mfa_serial").map(str::to_owned),
        forwards_session_name: false,
    };
    let source = match (get("source_profile"), get("credential_source")) {
        (Some(parent), None) => source_profile(settings, visited, profile, parent),
        (None, Some(name)) => match name {
            "Environment" => variables(settings),
            "EcsContainer" => container(settings),
            "Ec2InstanceMetadata" => Some(Ok(CredentialSource::Instance)),
            _ => Some(Err(broken(
                profile,
                "has a credential_source other than Environment, EcsContainer or Ec2InstanceMetadata",
            ))),
        }
        .unwrap_or_else(|| {
            Err(broken(profile, format!("has credential_source = {name}, which gives no credentials here")))
        }),
        _ => Err(broken(
            profile,
            "has a role_arn, and so needs exactly one of source_profile and credential_source",
        )),
    };
    Some(source.map(|source| source.assuming(role)))
}

fn source_profile<'a>(
    settings: &'a Settings,
    visited: &mut Vec<&'a str>,
    child: &str,
    parent: &'a str,
) -> Result<CredentialSource> {
    settings
        .require_profile(parent)
        .map_err(|error| error.about(format!("source_profile of `{child}`")))?;
    let has_keys = ["aws_access_key_id", "aws_secret_access_key"]
        .iter()
        .any(|key| settings.of(parent, key).is_some());
    let is_own_source = parent == child && has_keys;
    let is_cycle = visited.contains(&parent) && !is_own_source;
    visited.push(parent);
    if is_cycle {
        return Err(broken(
            child,
            format!("is in a source_profile cycle: {}", visited.join(" -> ")),
        ));
    }
    if visited.len() > CHAIN_LIMIT {
        return Err(broken(
            child,
            format!("is past the limit of {CHAIN_LIMIT} in a source_profile chain"),
        ));
    }
    let chained = if has_keys {
        None
    } else {
        role(settings, visited, parent)
    };
    let source = chained.or_else(|| {
        of_profile(settings, parent, false)
            .into_iter()
            .flatten()
            .next()
    });
    source.unwrap_or_else(|| {
        Err(broken(
            parent,
            format!("has no credentials, and is the source_profile of `{child}`"),
        ))
    })
}

fn of_profile(settings: &Settings, name: &str, use_variables: bool) -> [ConfiguredSource; 6] {
    let (get, profile) = (
        |key| settings.of(name, key).map(str::to_owned),
        || name.to_owned(),
    );
    [
        web_identity(settings, name, use_variables),
        sso(settings, name),
        keys(
            settings.credentials_profiles.get(name),
            format!("profile `{name}` of the credentials file"),
        ),
        get("login_session").map(|session| {
            Ok(CredentialSource::ConsoleLogin {
                profile: profile(),
                session,
            })
        }),
        get("credential_process").map(|command| {
            Ok(CredentialSource::Process {
                profile: profile(),
                command,
            })
        }),
        keys(
            settings.config_profiles.get(name),
            format!("profile `{name}` of the config file"),
        ),
    ]
}

fn web_identity(settings: &Settings, profile: &str, use_variables: bool) -> ConfiguredSource {
    let get = |key: &str| {
        let variable = settings
            .environment
            .even_if_empty(&format!("AWS_{}", key.to_uppercase()))
            .filter(|_| use_variables);
        let value = variable
            .map(|value| value.to_string_lossy())
            .or_else(|| settings.of(profile, key).map(Into::into));
        value.filter(|value| !value.is_empty()).map(String::from)
    };
    let token_file = get("web_identity_token_file")?.into();
    Some(match get("role_arn") {
        Some(arn) => Ok(CredentialSource::WebIdentity {
            role: Role {
                arn,
                session_name: get("role_session_name"),
                ..Role::default()
            },
            token_file,
        }),
        None => Err(Code::Credentials
            .error("a web identity token file is set, but no role")
            .hint("set AWS_ROLE_ARN, or role_arn in the profile")),
    })
}

fn sso(settings: &Settings, profile: &str) -> ConfiguredSource {
    settings
        .of(profile, "sso_role_name")
        .or(settings.of(profile, "sso_account_id"))?;
    let complete = || {
        Ok(CredentialSource::Sso(SsoRole {
            portal: sso_portal(settings, profile)?,
            account: required_sso_setting(settings, profile, "sso_account_id")?,
            role: required_sso_setting(settings, profile, "sso_role_name")?,
        }))
    };
    Some(complete())
}

pub fn sso_portal(settings: &Settings, profile: &str) -> Result<SsoPortal> {
    Ok(SsoPortal {
        profile: Some(profile.to_owned()),
        session: settings.of(profile, "sso_session").map(str::to_owned),
        start_url: required_sso_setting(settings, profile, "sso_start_url")?,
        region: required_sso_setting(settings, profile, "sso_region")?,
    })
}

/// The portal of an `sso-session` section.
pub fn session_portal(settings: &Settings, name: &str) -> Result<SsoPortal> {
    let section = settings.sso_sessions.get(name).ok_or_else(|| {
        Code::Credentials
            .error(format!("the AWS config has no sso-session `{name}`"))
            .hint(format!(
                "available sessions: {}",
                name_list(settings.sso_sessions.keys())
            ))
            .hint(format!(
                "to add it, run: kubemoor login --start-url URL --sso-region REGION {}",
                flag("--sso-session", name)
            ))
    })?;
    let setting = |key: &str| {
        section.get(key).cloned().ok_or_else(|| {
            Code::Credentials
                .error(format!("the sso-session `{name}` has no {key}"))
                .hint("add it to that section of the AWS config")
        })
    };
    Ok(SsoPortal {
        profile: None,
        session: Some(name.to_owned()),
        start_url: setting("sso_start_url")?,
        region: setting("sso_region")?,
    })
}

/// A setting may be in the profile, in its `sso-session` section, or alike in both.
fn required_sso_setting(settings: &Settings, profile: &str, key: &str) -> Result<String> {
    let mut shared = None;
    if let Some(name) = settings.of(profile, "sso_session") {
        let session = settings.sso_sessions.get(name).ok_or_else(|| {
            broken(
                profile,
                format!("names the sso-session `{name}`, which does not exist"),
            )
        })?;
        shared = session.get(key).map(String::as_str);
    }
    match (settings.of(profile, key), shared) {
        (Some(own), Some(shared)) if own != shared => Err(broken(
            profile,
            format!("and its sso-session disagree on {key}"),
        )),
        (Some(value), _) | (_, Some(value)) => Ok(value.to_owned()),
        (None, None) => Err(broken(profile, format!("uses SSO but has no {key}"))),
    }
}

/// The files of the EC2 tools and of boto 2, which the AWS CLI still reads before a container's role.
fn legacy_files(settings: &Settings) -> ConfiguredSource {
    let environment = &settings.environment;
    let ec2 = environment
        .path("AWS_CREDENTIAL_FILE")
        .and_then(|path| std::fs::read_to_string(environment.expand_aws_home(&path)).ok());
    let ec2 = ec2.map(|text| {
        let names = [
            ("aws_access_key_id", "AWSAccessKeyId"),
            ("aws_secret_access_key", "AWSSecretKey"),
        ];
        names
            .iter()
            .filter_map(|(ours, theirs)| {
                Some((ours.to_string(), ini::nested(&text, theirs)?.to_owned()))
            })
            .collect()
    });
    let boto = environment.path("BOTO_CONFIG").map_or_else(
        || vec!["/etc/boto.cfg".into(), "~/.boto".into()],
        |path| vec![path],
    );
    keys(ec2.as_ref(), "AWS_CREDENTIAL_FILE".to_owned()).or_else(|| {
        boto.iter()
            .find_map(|path| match read_ini(&environment.expand_aws_home(path)) {
                Ok(sections) => keys(
                    sections
                        .iter()
                        .find(|(name, _)| name == "Credentials")
                        .map(|(_, keys)| keys),
                    path.display().to_string(),
                ),
                Err(error) => Some(Err(error)),
            })
    })
}

fn container(settings: &Settings) -> ConfiguredSource {
    let uri = settings.environment.first_of(&[
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    ]);
    uri.map(|_| Ok(CredentialSource::Container))
}
