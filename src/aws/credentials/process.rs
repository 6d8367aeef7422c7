//! A profile's `credential_process`. The SDK's provider would run it through a shell, with no deadline.

use super::prompt;
use crate::{
    aws::api::Api,
    report::{Code, Error, Result},
    sys::{digest::digest, process, time::parse_timestamp},
};
use aws_credential_types::Credentials;
use serde::Deserialize;
use std::{
    collections::BTreeMap,
    io::{self, IsTerminal},
    time::Duration,
};

/// Long enough for a helper that opens a browser.
const DEADLINE: Duration = Duration::from_secs(5 * 60);
/// How long parallel callers wait for one helper, which may be asking a person, before they run theirs.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ProcessOutput {
    version: u32,
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

pub fn fetch(api: &Api, profile: &str, line: &str) -> Result<Credentials> {
    let words = process::split_command(line).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else {
        return Err(failed(profile, "is empty or has an unclosed quote"));
    };
    let run = || parse(profile, &run(api, profile, program, arguments)?);
    if api.options.cache_process {
        api.cache
            .get_or_exchange(&cache_key(api, profile, program, line), PATIENCE, run)
    } else {
        run()
    }
}

/// Covers what we can see of the helper's input. What it reads by itself, we cannot.
fn cache_key(api: &Api, profile: &str, program: &str, line: &str) -> String {
    let environment = &api.settings.environment;
    let found = environment.find_program(program).unwrap_or_default();
    let variables: BTreeMap<&[u8], &[u8]> = environment
        .variables()
        .map(|(name, value)| (name.as_encoded_bytes(), value.as_encoded_bytes()))
        .filter(|(name, _)| name.starts_with(b"AWS_"))
        .collect();
    let mut parts = vec![
        b"credential_process",
        profile.as_bytes(),
        line.as_bytes(),
        found.as_os_str().as_encoded_bytes(),
    ];
    for (name, value) in variables {
        parts.extend([name, value]);
    }
    digest(parts)
}

fn failed(profile: &str, problem: &str) -> Error {
    Code::Credentials
        .error(format!(
            "credential_process of profile `{profile}` {problem}"
        ))
        .hint("see the helper's own message above, or run it by hand")
}

/// Gives the helper's stdout. Its stderr is ours, as it may hold a prompt or a link.
fn run(api: &Api, profile: &str, program: &str, arguments: &[String]) -> Result<Vec<u8>> {
    let mut command = process::command(program);
    command
        .args(arguments)
        .envs(api.settings.environment.variables());
    let _turn = io::stderr().is_terminal().then(prompt::take_turn);
    let deadline = api.options.deadline.unwrap_or(DEADLINE);
    let (status, output) = process::capture_stdout(&mut command, deadline)
        .map_err(|cause| failed(profile, &format!("could not be run: {cause}")))?;
    if !status.success() {
        let code = process::exit_code(status);
        return Err(failed(profile, &format!("failed with exit code {code}")));
    }
    Ok(output)
}

fn parse(profile: &str, output: &[u8]) -> Result<Credentials> {
    let output = serde_json::from_slice::<ProcessOutput>(output)
        .ok()
        .filter(|output| output.version == 1 && !output.access_key_id.is_empty())
        .ok_or_else(|| {
            failed(
                profile,
                "did not print JSON with Version 1, AccessKeyId and SecretAccessKey",
            )
        })?;
    let expiry = output.expiration.map(|text| {
        parse_timestamp(&text)
            .ok_or_else(|| failed(profile, "printed an Expiration that is not a time"))
    });
    Ok(Credentials::new(
        output.access_key_id,
        output.secret_access_key,
        output.session_token.filter(|token| !token.is_empty()),
        expiry.transpose()?,
        "process",
    ))
}
