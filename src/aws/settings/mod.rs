//! The AWS config and credentials files, and settings that a variable or the profile can give.

pub(super) mod append;
pub(super) mod files;
pub(super) mod ini;

use self::{files::SharedFiles, ini::IniSection};
use crate::{
    report::{self, Code, Result, text::name_list},
    sys::environment::Environment,
};
use std::collections::{BTreeMap, BTreeSet};

pub type Sections = BTreeMap<String, IniSection>;

/// Has no `Debug`: it holds keys.
pub struct Settings {
    pub environment: Environment,
    pub profile_name: String,
    /// `--profile` beats keys in the environment; `AWS_PROFILE` does not.
    pub profile_from_flag: bool,
    pub config_profiles: Sections,
    pub credentials_profiles: Sections,
    pub sso_sessions: Sections,
    services: Sections,
}

pub const PROFILE_VARIABLES: [&str; 2] = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"];

pub fn profile_variable(environment: &Environment) -> Option<String> {
    let value = PROFILE_VARIABLES
        .iter()
        .find_map(|name| environment.even_if_empty(name))?;
    Some(value.to_string_lossy().into_owned())
}

/// The profile that `--profile` names, else the one that a variable names, else `default`.
pub fn active_profile(environment: &Environment, profile_flag: Option<&str>) -> String {
    profile_flag
        .map(str::to_owned)
        .or_else(|| profile_variable(environment))
        .unwrap_or_else(|| "default".to_owned())
}

impl Settings {
    pub fn load(environment: &Environment, profile_flag: Option<&str>) -> Result<Self> {
        let settings = Self::new(environment, profile_flag, SharedFiles::read(environment)?);
        let is_named = profile_flag.is_some() || profile_variable(environment).is_some();
        if is_named {
            settings.require_profile(&settings.profile_name)?;
        }
        report::trace(format!("AWS profile: `{}`", settings.profile_name));
        Ok(settings)
    }

    /// For an `sso-session` that is used without a profile. Settings such as `ca_bundle` then come from
    /// the `default` profile, so that they do not change with the shell's `AWS_PROFILE`.
    pub fn for_sso_session(environment: &Environment) -> Result<Self> {
        Self::load(&environment.clone().without(&PROFILE_VARIABLES), None)
    }

    pub(super) fn new(
        environment: &Environment,
        profile_flag: Option<&str>,
        files: SharedFiles,
    ) -> Self {
        let profiles = files
            .credentials
            .into_iter()
            .filter(|(name, _)| name != ini::INHERITED);
        let mut settings = Self {
            environment: environment.clone(),
            profile_name: active_profile(environment, profile_flag),
            profile_from_flag: profile_flag.is_some(),
            config_profiles: Sections::new(),
            credentials_profiles: profiles.collect(),
            sso_sessions: Sections::new(),
            services: Sections::new(),
        };
        for (header, section) in files.config {
            let (sections, name) = match shlex::split(&header).unwrap_or_default().as_slice() {
                _ if header == "default" => (&mut settings.config_profiles, header),
                [_, name] if header.starts_with("profile") => {
                    (&mut settings.config_profiles, name.clone())
                }
                [_, name] if header.starts_with("sso-session") => {
                    (&mut settings.sso_sessions, name.clone())
                }
                [_, name] if header.starts_with("services") => {
                    (&mut settings.services, name.clone())
                }
                _ => continue,
            };
            sections.insert(name, section);
        }
        settings
    }

    pub(super) fn profile_names(&self) -> BTreeSet<&String> {
        self.config_profiles
            .keys()
            .chain(self.credentials_profiles.keys())
            .collect()
    }

    /// The profile that `AWS_PROFILE` names, if keys in the environment win over it.
    pub fn profile_beaten_by_keys(&self) -> Option<&str> {
        let beaten = !self.profile_from_flag
            && self.profile_name != "default"
            && self.environment.raw("AWS_ACCESS_KEY_ID").is_some();
        beaten.then_some(&self.profile_name)
    }

    pub fn require_profile(&self, name: &str) -> Result<()> {
        if self.config_profiles.contains_key(name) || self.credentials_profiles.contains_key(name) {
            return Ok(());
        }
        let problem = if name.is_empty() {
            "AWS_PROFILE is set but empty".to_owned()
        } else {
            format!("the AWS profile `{name}` does not exist")
        };
        Err(Code::Credentials.error(problem).hint(format!(
            "available profiles: {}",
            name_list(self.profile_names())
        )))
    }

    /// The active profile, its `source_profile`, and so on. A cycle is followed once.
    pub(super) fn profile_chain(&self) -> Vec<&str> {
        let mut profiles = Vec::new();
        let mut next = Some(self.profile_name.as_str());
        while let Some(profile) = next.filter(|profile| !profiles.contains(profile)) {
            profiles.push(profile);
            next = self.of(profile, "source_profile");
        }
        profiles
    }

    /// A key of a profile. The credentials file overrides the config file.
    pub fn of(&self, profile: &str, key: &str) -> Option<&str> {
        [&self.credentials_profiles, &self.config_profiles]
            .into_iter()
            .find_map(|file| Some(file.get(profile)?.get(key)?.as_str()))
    }

    /// The variable `AWS_KEY`, else the profile's `key`.
    pub fn get(&self, key: &str) -> Option<String> {
        self.environment
            .get(&format!("AWS_{}", key.to_uppercase()))
            .or_else(|| self.in_profile(key))
    }

    pub fn in_profile(&self, key: &str) -> Option<String> {
        self.of(&self.profile_name, key)
            .filter(|value| !value.is_empty())
            .map(str::to_owned)
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn number(&self, key: &str) -> Result<Option<u32>> {
        let invalid =
            |_| Code::Credentials.error(format!("the AWS setting `{key}` is not a whole number"));
        self.get(key)
            .map(|value| value.trim().parse().map_err(invalid))
            .transpose()
    }

    pub fn region(&self) -> Option<String> {
        self.environment
            .first_of(&["AWS_REGION", "AWS_DEFAULT_REGION"])
            .or_else(|| self.in_profile("region"))
    }

    /// The region to call and sign for, and whether with FIPS. `us-east-1-fips` and `fips-us-east-1`
    /// say both, as they do to the AWS CLI.
    pub fn real_region<'a>(&self, region: &'a str) -> (&'a str, bool) {
        match region
            .strip_prefix("fips-")
            .or_else(|| region.strip_suffix("-fips"))
        {
            Some(region) => (region, true),
            None => (region, self.is_true("use_fips_endpoint")),
        }
    }

    /// Whether a profile changes how AWS is reached, so that a login may work only with or without it.
    pub(super) fn has_connection_settings(&self, profile: &str) -> bool {
        let keys = [
            "ca_bundle",
            "endpoint_url",
            "services",
            "use_dualstack_endpoint",
            "use_fips_endpoint",
        ];
        keys.iter().any(|key| self.of(profile, key).is_some())
    }

    /// The override for a service's API calls, such as `sts` or `sso_oidc`.
    pub fn endpoint(&self, service: &str) -> Result<Option<String>> {
        if self.is_true("ignore_configured_endpoint_urls") {
            return Ok(None);
        }
        if let Some(url) = self.environment.first_of(&[
            &format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()),
            "AWS_ENDPOINT_URL",
        ]) {
            return Ok(Some(url));
        }
        let section = self.in_profile("services").map(|name| {
            self.services.get(&name).ok_or_else(|| {
                Code::Credentials.error(format!("the AWS config has no [services {name}] section"))
            })
        });
        let own = section
            .transpose()?
            .and_then(|section| ini::nested(section.get(service)?, "endpoint_url"));
        Ok(own
            .map(str::to_owned)
            .or_else(|| self.in_profile("endpoint_url")))
    }
}
