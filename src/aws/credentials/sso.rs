//! A role from IAM Identity Center, for whoever has logged in.

use super::issued::Issued;
use crate::{
    aws::{
        api::{Api, Operation},
        cache::PATIENCE,
        source::SsoRole,
        sso::{accounts::explain_refusal, automatic},
    },
    report::Result,
    sys::{digest::digest, net, time::from_unix_seconds},
};
use aws_credential_types::Credentials;

pub fn fetch(api: &Api, sso: &SsoRole) -> Result<Credentials> {
    automatic::with_access_token(api, &sso.portal, |token| fetch_with(api, sso, token))
}

fn fetch_with(api: &Api, sso: &SsoRole, token: &str) -> Result<Credentials> {
    let portal = &sso.portal;
    let endpoint = api.settings.endpoint("sso")?.unwrap_or_default();
    let key = digest([
        token,
        &portal.start_url,
        &portal.region,
        &sso.account,
        &sso.role,
        &endpoint,
    ]);
    api.cache
        .get_or_exchange(&key, PATIENCE, || exchange(api, sso, token))
}

fn exchange(api: &Api, sso: &SsoRole, token: &str) -> Result<Credentials> {
    let service = api.service("sso", &sso.portal.region, None)?;
    let request = aws_sdk_sso::Client::new(&service.config)
        .get_role_credentials()
        .access_token(token)
        .account_id(&sso.account)
        .role_name(&sso.role);
    let operation = Operation::new(
        format!(
            "sso:GetRoleCredentials for {} in account {}",
            sso.role, sso.account
        ),
        format!("SSO of {}", sso.portal.owner()),
    );
    let reply = net::block_on(service.call(&operation, || request.clone().send()))?
        .map_err(|failed| explain_refusal(api, &sso.portal, failed))?;
    reply.require(&operation, |output| {
        let role = output.role_credentials?;
        let issued = Issued {
            access_key_id: role.access_key_id?,
            secret_access_key: role.secret_access_key?,
            session_token: role.session_token?,
            expiry: from_unix_seconds((role.expiration / 1000).try_into().ok()?),
        };
        issued.complete()
    })
}
