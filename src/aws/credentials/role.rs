//! Calls to STS.

use super::mfa;
use crate::aws::{
    Session,
    api::{Transport, failure},
    cache::PATIENCE,
    source::{Role, Source},
};
use crate::{
    error::{Code, IoContext, Result},
    fs, net,
    text::{digest, from_unix_seconds, unix_seconds},
};
use aws_credential_types::Credentials;
use std::{path::Path, time::SystemTime};

pub const GLOBAL_REGION: &str = "aws-global";

pub struct Caller {
    /// The ARN, or why STS would not say.
    pub arn: Result<String>,
    /// How many seconds our clock is ahead of AWS's.
    pub clock_skew: Option<i64>,
}

impl Session {
    fn sts(&self, credentials: Option<Credentials>) -> Result<(aws_sdk_sts::Client, Transport)> {
        let (config, transport) = self.sdk(
            "sts",
            self.region.as_deref().unwrap_or(GLOBAL_REGION),
            credentials,
        )?;
        Ok((aws_sdk_sts::Client::new(&config), transport))
    }

    /// Leaves out the region, the MFA code and a generated session name, so that one exchange
    /// serves every cluster. The role's ARN names the partition.
    fn role_key(&self, role: &Role, proof: &[&str]) -> Result<String> {
        let endpoint = self.settings.endpoint("sts")?;
        let parameters = (
            &role.arn,
            &role.session_name,
            &role.external_id,
            role.duration_seconds,
            &role.mfa_serial,
            endpoint,
        );
        Ok(digest([serde_json::json!([parameters, proof]).to_string()]))
    }

    pub(in crate::aws) fn assume_role(&self, role: &Role, source: &Source) -> Result<Credentials> {
        let caller = self.resolve(source)?;
        let key = self.role_key(
            role,
            &[
                caller.access_key_id(),
                caller.secret_access_key(),
                caller.session_token().unwrap_or_default(),
            ],
        )?;
        let prompt_for = role
            .mfa_serial
            .as_deref()
            .filter(|_| self.options.mfa_code.is_none());
        let terminal = prompt_for
            .filter(|_| !self.options.unattended)
            .and_then(|_| mfa::Terminal::open());
        if let (Some(serial), None) = (prompt_for, &terminal) {
            return self
                .cache
                .still_usable(&key)
                .ok_or_else(|| mfa::needed(serial, "there is no terminal to ask on"));
        }
        self.cache.get_or_exchange(
            &key,
            if terminal.is_some() { mfa::PROMPT_DEADLINE + PATIENCE } else { PATIENCE },
            || {
                let code = match (terminal, &role.mfa_serial) {
                    (Some(terminal), Some(serial)) => Some(terminal.ask(serial)?),
                    (_, serial) => serial.as_ref().and(self.options.mfa_code.clone()),
                };
                let (sts, transport) = self.sts(Some(caller.clone()))?;
                let request = sts
                    .assume_role()
                    .role_arn(&role.arn)
                    .role_session_name(session_name(role))
                    .set_external_id(role.external_id.clone())
                    .set_duration_seconds(role.duration_seconds)
                    .set_serial_number(role.mfa_serial.clone())
                    .set_token_code(code.as_deref().map(mfa::check).transpose()?);
                let action = format!("sts:AssumeRole on {}", role.arn);
                let reply = net::block_on(request.send())?.map_err(|error| {
                    match failure::of_call(&action, source, &error, &transport) {
                        error if error.code == Code::Denied && code.is_some() => error.hint(
                            "an MFA code works once: try the next one; else check the role's trust policy",
                        ),
                        error => error,
                    }
                })?;
                issued(reply.credentials).ok_or_else(|| failure::unexpected(&action, &transport))
            },
        )
    }

    pub(in crate::aws) fn assume_role_with_web_identity(
        &self,
        role: &Role,
        token_file: &Path,
    ) -> Result<Credentials> {
        let token = fs::read_small(token_file).reading(token_file, Code::Credentials)?;
        let token = String::from_utf8_lossy(&token);
        self.cache
            .get_or_exchange(&self.role_key(role, &[&token])?, PATIENCE, || {
                let (sts, transport) = self.sts(None)?;
                let request = sts
                    .assume_role_with_web_identity()
                    .role_arn(&role.arn)
                    .role_session_name(session_name(role));
                let action = format!("sts:AssumeRoleWithWebIdentity on {}", role.arn);
                let caller = format!("the token in {}", token_file.display());
                let reply = net::block_on(request.web_identity_token(token.trim()).send())?;
                let reply =
                    reply.map_err(|error| failure::of_call(&action, caller, &error, &transport))?;
                issued(reply.credentials).ok_or_else(|| failure::unexpected(&action, &transport))
            })
    }

    pub fn caller(&self) -> Result<Caller> {
        const ACTION: &str = "sts:GetCallerIdentity";
        let (sts, transport) = self.sts(Some(self.credentials()?))?;
        let arn = match net::block_on(sts.get_caller_identity().send())? {
            Ok(reply) => reply
                .arn
                .ok_or_else(|| failure::unexpected(ACTION, &transport)),
            Err(error) => Err(failure::of_call(ACTION, &self.source, &error, &transport)),
        };
        Ok(Caller {
            arn,
            clock_skew: transport
                .latest()
                .date
                .map(|date| unix_seconds(SystemTime::now()) as i64 - date),
        })
    }
}

fn session_name(role: &Role) -> String {
    role.session_name
        .clone()
        .unwrap_or_else(|| format!("kubemoor-session-{}", unix_seconds(SystemTime::now())))
}

fn issued(reply: Option<aws_sdk_sts::types::Credentials>) -> Option<Credentials> {
    let reply = reply?;
    temporary(
        [
            reply.access_key_id,
            reply.secret_access_key,
            reply.session_token,
        ],
        reply.expiration.secs(),
    )
}

/// The SDK fills in what a reply leaves out, so empty fields have to be caught here.
pub fn temporary(parts: [String; 3], expiry: i64) -> Option<Credentials> {
    let [id, secret, token] = Some(parts).filter(|parts| !parts.iter().any(String::is_empty))?;
    Some(Credentials::new(
        id,
        secret,
        Some(token),
        Some(from_unix_seconds(expiry.try_into().ok()?)),
        "exchange",
    ))
}
