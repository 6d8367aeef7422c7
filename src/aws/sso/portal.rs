//! Finds the portal to log in to.

use crate::{
    aws::{
        file_variables,
        settings::Settings,
        source::{self, SsoPortal},
    },
    report::{Code, Result, text::name_list},
    sys::{environment::Environment, process::paste::flag},
};

/// A portal, and the settings to reach it with.
pub struct Portal {
    pub(super) settings: Settings,
    pub(super) portal: SsoPortal,
}

impl Portal {
    /// That of a profile, or of the SSO profile that its role is assumed from.
    pub fn of_profile(environment: &Environment, profile_flag: Option<&str>) -> Result<Self> {
        let settings = Settings::load(environment, profile_flag)?;
        let uses_sso = |profile: &&str| {
            settings.of(profile, "sso_session").is_some()
                || settings.of(profile, "sso_start_url").is_some()
        };
        if let Some(profile) = settings.profile_chain().into_iter().find(uses_sso) {
            let portal = source::sso_portal(&settings, profile)?;
            return Ok(Self { settings, portal });
        }
        let profile = &settings.profile_name;
        let error = Code::Credentials.error(format!(
            "the AWS profile `{profile}` does not use IAM Identity Center"
        ));
        Err(match settings.in_profile("login_session") {
            Some(_) => error.hint(format!(
                "it uses a console login; run: aws login {}",
                flag("--profile", profile)
            )),
            None => error
                .hint("choose a profile that has sso_session or sso_start_url with --profile")
                .hint(login_without_profile(&settings)),
        })
    }

    pub fn of_session(environment: &Environment, name: &str) -> Result<Self> {
        let settings = Settings::for_sso_session(environment)?;
        let portal = source::session_portal(&settings, name)?;
        Ok(Self { settings, portal })
    }
}

fn login_without_profile(settings: &Settings) -> String {
    match Vec::from_iter(settings.sso_sessions.keys())[..] {
        [] => "for a first login, pass --start-url URL --sso-region REGION --sso-session NAME"
            .to_owned(),
        [only] => format!(
            "or run: {}kubemoor login {}",
            file_variables::command_prefix(&settings.environment),
            flag("--sso-session", only)
        ),
        ref several => format!(
            "or name one of these with --sso-session: {}",
            name_list(several)
        ),
    }
}
