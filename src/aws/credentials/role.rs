//! Assumes a role, with the credentials of another source or with a web identity token.

use super::{issued::Issued, prompt};
use crate::{
    aws::{
        api::{Api, CallError, Operation},
        cache::PATIENCE,
        region,
        source::{CredentialSource, Role},
        sts,
    },
    report::{Code, Error, IoContext, Result},
    sys::{digest::digest, fs, time::unix_seconds},
};
use aws_credential_types::Credentials;
use serde_json::json;
use std::{path::Path, time::SystemTime};

/// The longest session of a role that is assumed by another role.
const CHAINED_LIMIT_SECONDS: i32 = 3600;

/// `caller` are the credentials that `source` gave.
pub fn assume(
    api: &Api,
    role: &Role,
    caller: &Credentials,
    source: &CredentialSource,
) -> Result<Credentials> {
    let proof = [
        caller.access_key_id(),
        caller.secret_access_key(),
        caller.session_token().unwrap_or_default(),
    ];
    let key = cache_key(api, role, &proof)?;
    let exchange_with = |mfa_code: Option<&str>| exchange(api, role, caller, source, mfa_code);
    let (cache, serial) = (&api.cache, role.mfa_serial.as_deref());
    let given_code = serial.and(api.options.mfa_code.as_deref());
    let (Some(serial), None) = (serial, given_code) else {
        return cache.get_or_exchange(&key, PATIENCE, || exchange_with(given_code));
    };
    match prompt::terminal(&api.options) {
        Ok(terminal) => cache.get_or_exchange(&key, prompt::PROMPT_DEADLINE + PATIENCE, || {
            exchange_with(Some(&prompt::ask_for_mfa_code(api, terminal, serial)?))
        }),
        Err(why_not) => cache
            .still_usable(&key)
            .ok_or_else(|| prompt::mfa_code_needed(api, serial, why_not)),
    }
}

/// Leaves out the region, the MFA code and a generated session name, so that one exchange serves
/// every cluster. The role's ARN names the partition.
fn cache_key(api: &Api, role: &Role, proof: &[&str]) -> Result<String> {
    let parameters = json!([
        role.arn,
        role.session_name,
        role.external_id,
        role.duration_seconds,
        role.mfa_serial,
        api.settings.endpoint("sts")?,
    ]);
    let mut parts = vec![json!([parameters, proof]).to_string()];
    // A region that has to be enabled refuses a session from STS's global endpoint.
    if api.sts_region() == region::GLOBAL {
        parts.push("global endpoint".to_owned());
    }
    if role.forwards_session_name {
        parts.push("forwarded session name".to_owned());
    }
    Ok(digest(parts))
}

fn session_name(role: &Role) -> String {
    let generated = || format!("kubemoor-session-{}", unix_seconds(SystemTime::now()));
    role.session_name.clone().unwrap_or_else(generated)
}

fn exchange(
    api: &Api,
    role: &Role,
    caller: &Credentials,
    source: &CredentialSource,
    mfa_code: Option<&str>,
) -> Result<Credentials> {
    let mfa_code = mfa_code.map(prompt::mfa_digits).transpose()?;
    for secret in [&mfa_code, &role.external_id].into_iter().flatten() {
        api.secrets.add(secret);
    }
    let forwarded = if role.forwards_session_name {
        sts::session_name(api, caller, source)?
    } else {
        None
    };
    let name = forwarded.unwrap_or_else(|| session_name(role));
    let operation = Operation::new(format!("sts:AssumeRole on {}", role.arn), source);
    let reply = sts::call(api, Some(caller), &operation, |sts| {
        sts.assume_role()
            .role_arn(&role.arn)
            .role_session_name(&name)
            .set_external_id(role.external_id.clone())
            .set_duration_seconds(role.duration_seconds)
            .set_serial_number(role.mfa_serial.clone())
            .set_token_code(mfa_code.clone())
            .send()
    });
    reply
        .map_err(|failed| with_hint(failed, role, caller))?
        .require(&operation, |output| Issued::from_sts(output.credentials?))
}

fn with_hint(failed: CallError, role: &Role, caller: &Credentials) -> Error {
    let is_chained = caller.session_token().is_some();
    let is_long = role.duration_seconds > Some(CHAINED_LIMIT_SECONDS);
    if &*failed.aws_code == "ValidationError" && is_chained && is_long {
        failed.error.hint(format!(
            "a role that another role assumes lasts one hour at most: set duration_seconds or --duration-seconds to {CHAINED_LIMIT_SECONDS}"
        ))
    } else if failed.error.code == Code::Denied && role.mfa_serial.is_some() {
        failed
            .error
            .hint("an MFA code works once: try the next one")
    } else {
        failed.error
    }
}

/// Assumes a role with a token from an identity provider, as in a pod or a CI job.
pub fn assume_with_web_identity(api: &Api, role: &Role, token_file: &Path) -> Result<Credentials> {
    let token = fs::read_small(token_file).reading(token_file, Code::Credentials)?;
    let token = String::from_utf8_lossy(&token);
    api.secrets.add(token.trim());
    api.cache
        .get_or_exchange(&cache_key(api, role, &[&token])?, PATIENCE, || {
            let operation = Operation::new(
                format!("sts:AssumeRoleWithWebIdentity on {}", role.arn),
                format!("the token in {}", token_file.display()),
            );
            let reply = sts::call(api, None, &operation, |sts| {
                sts.assume_role_with_web_identity()
                    .role_arn(&role.arn)
                    .role_session_name(session_name(role))
                    .web_identity_token(token.trim())
                    .send()
            })?;
            reply.require(&operation, |output| Issued::from_sts(output.credentials?))
        })
}
