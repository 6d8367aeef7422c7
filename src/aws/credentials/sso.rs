//! Sources that rest on a login made with the AWS CLI: SSO, and `aws login`.
//!
//! The SDK refreshes a login by truncating its file, so only one kubemoor at a time lets it.

use super::role::temporary;
use crate::aws::{Session, api::failure, cache::PATIENCE, session::is_region, source::Sso};
use crate::{
    error::{Code, Error, Result},
    fs, net, report,
    text::{digest, parse_timestamp, shell_word},
};
use aws_config::{Region, login::LoginCredentialsProvider, sso::SsoTokenProvider};
use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, token::ProvideToken},
};
use serde::Deserialize;
use sha1::{Digest, Sha1};
use std::time::{Duration, SystemTime};

/// As in the SDK's provider, which refreshes no earlier.
const REFRESH_WINDOW: Duration = Duration::from_secs(5 * 60);
/// A refresh token works once, so a second refresh must not start while the first may be running.
const REFRESH_PATIENCE: Duration = Duration::from_secs(35);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SsoToken {
    access_token: String,
    expires_at: String,
    refresh_token: Option<serde::de::IgnoredAny>,
}

impl SsoToken {
    fn lasts(&self, time: Duration) -> bool {
        parse_timestamp(&self.expires_at).is_some_and(|expiry| expiry > SystemTime::now() + time)
    }
}

fn log_in_again(kind: &str, command: &str, profile: &str) -> Error {
    Code::Login
        .error(format!(
            "the {kind} of profile `{profile}` has expired, or was never made"
        ))
        .hint(format!("run: {command} --profile {}", shell_word(profile)))
}

fn sso_expired(sso: &Sso) -> Error {
    log_in_again("SSO login", "aws sso login", &sso.profile)
}

impl Session {
    pub(in crate::aws) fn sso_credentials(&self, sso: &Sso) -> Result<Credentials> {
        if !is_region(&sso.region) {
            return Err(Code::Credentials.error(format!(
                "sso_region of profile `{}` is not a region's name",
                sso.profile
            )));
        }
        let token = self.sso_token(sso)?.access_token;
        let endpoint = self.settings.endpoint("sso")?.unwrap_or_default();
        let key = digest([
            &token,
            &sso.start_url,
            &sso.region,
            &sso.account,
            &sso.role,
            &endpoint,
        ]);
        self.cache.get_or_exchange(&key, PATIENCE, || {
            let (config, transport) = self.sdk("sso", &sso.region, None)?;
            let request = aws_sdk_sso::Client::new(&config)
                .get_role_credentials()
                .access_token(&token);
            let action = format!(
                "sso:GetRoleCredentials for {} in account {}",
                sso.role, sso.account
            );
            let reply =
                net::block_on(request.account_id(&sso.account).role_name(&sso.role).send())?
                    .map_err(|error| {
                        match failure::of_call(
                            &action,
                            format!("SSO of profile `{}`", sso.profile),
                            &error,
                            &transport,
                        ) {
                            _ if transport.latest().status == Some(401) => sso_expired(sso),
                            mut error => {
                                // Here "not found" is about the role, and 68 would blame the cluster.
                                error.code = if error.code == Code::NotFound {
                                    Code::Denied
                                } else {
                                    error.code
                                };
                                error
                            }
                        }
                    })?;
            let issued = reply.role_credentials.and_then(|role| {
                temporary(
                    [
                        role.access_key_id?,
                        role.secret_access_key?,
                        role.session_token?,
                    ],
                    role.expiration / 1000,
                )
            });
            issued.ok_or_else(|| failure::unexpected(&action, &transport))
        })
    }

    fn sso_token(&self, sso: &Sso) -> Result<SsoToken> {
        let name = hex::encode(Sha1::digest(sso.session.as_ref().unwrap_or(&sso.start_url)));
        let path = self
            .settings
            .environment
            .home()
            .ok_or_else(|| sso_expired(sso))?
            .join(format!(".aws/sso/cache/{name}.json"));
        let read = || serde_json::from_slice::<SsoToken>(&fs::read_small(&path).ok()?).ok();
        let refreshable = |token: &SsoToken| {
            sso.session
                .as_ref()
                .filter(|_| token.refresh_token.is_some() && !token.lasts(REFRESH_WINDOW))
        };
        if let Some(token) =
            read().filter(|token| refreshable(token).is_none() && token.lasts(Duration::ZERO))
        {
            return Ok(token);
        }
        let _held = self.cache.lock(&name, REFRESH_PATIENCE);
        let mut unreachable = None;
        if let Some(session) = read().as_ref().and_then(refreshable) {
            report::trace("refreshing the SSO login");
            let (config, transport) = self.sdk("sso_oidc", &sso.region, None)?;
            let provider = SsoTokenProvider::builder()
                .configure(&config)
                .session_name(session)
                .start_url(&sso.start_url);
            // Whether it worked shows in the file.
            let _ = net::block_on(async {
                provider
                    .region(Region::new(sso.region.clone()))
                    .build()
                    .await
                    .provide_token()
                    .await
            })?;
            unreachable = failure::unreachable("refreshing the SSO login", &transport);
        }
        read()
            .filter(|token| token.lasts(Duration::ZERO))
            .ok_or_else(|| unreachable.unwrap_or_else(|| sso_expired(sso)))
    }

    pub(in crate::aws) fn login_credentials(
        &self,
        profile: &str,
        session: &str,
    ) -> Result<Credentials> {
        let transport = self.transport()?;
        let (region, fips) = self
            .region
            .as_deref()
            .map(|region| self.settings.real_region(region))
            .unzip();
        let config = transport
            .provider_config()
            .with_region(region.map(|region| Region::new(region.to_owned())));
        let config = config
            .with_retry_config(self.retry_config()?)
            .with_timeout_config(self.timeout_config());
        let config = config
            .with_use_fips(fips)
            .with_use_dual_stack(Some(self.settings.is_true("use_dualstack_endpoint")));
        let provider = LoginCredentialsProvider::builder(session)
            .configure(&config)
            .build();
        let _held = self.cache.lock(&digest([session]), REFRESH_PATIENCE);
        net::block_on(provider.provide_credentials())?.map_err(|_| {
            let expired = log_in_again("login", "aws login", profile);
            match transport.latest().status {
                Some(401 | 403) => expired
                    .hint("if that does not last, the identity may lack signin:CreateOAuth2Token"),
                _ => failure::unreachable("refreshing the login", &transport).unwrap_or(expired),
            }
        })
    }
}
