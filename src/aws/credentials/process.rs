//! Sources on this machine: a process, the container's agent, and instance metadata. None is cached.

use crate::aws::{Session, api::Transport};
use crate::{
    error::{Code, Error, Result},
    net::{self, proxy::Proxies, tls::Tls},
    process,
    text::parse_timestamp,
};
use aws_config::{ecs::EcsCredentialsProvider, imds};
use aws_credential_types::{Credentials, provider::ProvideCredentials};
use serde::Deserialize;
use std::{process::Command, time::Duration};

/// Long enough for a helper that opens a browser.
const PROCESS_DEADLINE: Duration = Duration::from_secs(5 * 60);
const CONTAINER_DEADLINE: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ProcessOutput {
    version: u32,
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

/// These endpoints are local to the machine, so no proxy can reach them.
fn direct(timeout: Duration) -> Transport {
    Transport::new(net::Client {
        proxies: Proxies::default(),
        tls: Tls::default(),
        connect_timeout: timeout,
        read_timeout: timeout,
    })
}

fn no_credentials(metadata: &str) -> Error {
    Code::Credentials
        .error(format!(
            "no AWS credentials: none in the environment or the profile, and instance metadata {metadata}"
        ))
        .hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or choose a profile with --profile")
}

/// As the AWS CLI splits it. On Windows a backslash is no escape and only double quotes group.
fn split_command(line: &str) -> Option<Vec<String>> {
    // A `#` starts no comment there, and the splitter must not take it for one.
    const HASH: char = '\u{E000}';
    let line = line.replace('#', &HASH.to_string());
    let words = shlex::split(&if cfg!(windows) {
        line.replace('\\', r"\\").replace('\'', "\"'\"")
    } else {
        line
    })?;
    Some(words.iter().map(|word| word.replace(HASH, "#")).collect())
}

impl Session {
    /// Not the SDK's provider, which runs the line through a shell and has no deadline.
    pub(in crate::aws) fn process_credentials(
        &self,
        profile: &str,
        line: &str,
    ) -> Result<Credentials> {
        let failed = |problem: String| {
            Code::Credentials
                .error(format!("credential_process of profile `{profile}` {problem}"))
                .hint("run it by hand to see its own message, which is not shown here as it may hold secrets")
        };
        let words = split_command(line).unwrap_or_default();
        let (program, arguments) = words
            .split_first()
            .ok_or_else(|| failed("is empty or has an unclosed quote".to_owned()))?;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .envs(self.settings.environment.variables());
        let (status, output) = process::capture(
            &mut command,
            self.options.deadline.unwrap_or(PROCESS_DEADLINE),
        )
        .map_err(|cause| failed(format!("could not be run: {cause}")))?;
        if !status.success() {
            return Err(failed(format!(
                "failed with exit code {}",
                process::exit_code(status)
            )));
        }
        let parsed = serde_json::from_slice::<ProcessOutput>(&output)
            .ok()
            .filter(|output| output.version == 1 && !output.access_key_id.is_empty());
        let output = parsed.ok_or_else(|| {
            failed("did not print JSON with Version 1, AccessKeyId and SecretAccessKey".to_owned())
        })?;
        let expiry = output.expiration.map(|text| {
            parse_timestamp(&text)
                .ok_or_else(|| failed("printed an Expiration that is not a time".to_owned()))
        });
        let token = output.session_token.filter(|token| !token.is_empty());
        Ok(Credentials::new(
            output.access_key_id,
            output.secret_access_key,
            token,
            expiry.transpose()?,
            "process",
        ))
    }

    pub(in crate::aws) fn container_credentials(&self) -> Result<Credentials> {
        let transport = direct(Duration::from_secs(5));
        let provider = EcsCredentialsProvider::builder()
            .configure(&transport.provider_config())
            .build();
        let answer = net::block_on(async {
            tokio::time::timeout(CONTAINER_DEADLINE, provider.provide_credentials()).await
        })?;
        answer.ok().and_then(Result::ok).ok_or_else(|| {
            let latest = transport.latest();
            let cause = match (latest.failure, latest.status) {
                (Some(failure), _) => failure.to_string(),
                (_, Some(status)) => format!("HTTP {status}, with no usable credentials"),
                _ => "its address is not allowed, or its authorization token cannot be read".to_owned(),
            };
            Code::Credentials.error(format!("the container credentials endpoint failed: {cause}")).hint(
                "check the AWS_CONTAINER_* variables, and the task's role or the Pod Identity association",
            )
        })
    }

    /// `None` if instance metadata is switched off.
    fn metadata_client(&self) -> Result<Option<(imds::Client, Transport)>> {
        let settings = &self.settings;
        if settings
            .environment
            .get("AWS_EC2_METADATA_DISABLED")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
        {
            return Ok(None);
        }
        let timeout = Duration::from_secs(
            settings
                .number("metadata_service_timeout")?
                .unwrap_or(1)
                .into(),
        );
        let attempts = settings
            .number("metadata_service_num_attempts")?
            .unwrap_or(1)
            .clamp(1, 100);
        let ipv6 = settings
            .get("ec2_metadata_service_endpoint_mode")
            .is_some_and(|mode| mode.eq_ignore_ascii_case("ipv6"));
        let usual = if ipv6 {
            "http://[fd00:ec2::254]"
        } else {
            "http://169.254.169.254"
        };
        let transport = direct(timeout);
        let builder = imds::Client::builder()
            .configure(&transport.provider_config())
            .max_attempts(attempts)
            .operation_attempt_timeout(timeout * 3)
            .operation_timeout(timeout * 4 * attempts)
            .endpoint(
                settings
                    .get("ec2_metadata_service_endpoint")
                    .as_deref()
                    .unwrap_or(usual),
            )
            .map_err(|_| Code::Credentials.error("ec2_metadata_service_endpoint is not a URL"))?;
        Ok(Some((builder.build(), transport)))
    }

    pub(in crate::aws) fn instance_credentials(&self) -> Result<Credentials> {
        let (client, transport) = self
            .metadata_client()?
            .ok_or_else(|| no_credentials("is switched off"))?;
        let provider = imds::credentials::ImdsCredentialsProvider::builder()
            .configure(&transport.provider_config());
        net::block_on(provider.imds_client(client).build().provide_credentials())?.map_err(|_| {
            no_credentials(if transport.latest().status.is_some() {
                "gave no role"
            } else {
                "(IMDSv2, which in a container needs a hop limit of 2) did not answer"
            })
        })
    }

    /// The AWS CLI's last resort for a region.
    pub(in crate::aws) fn instance_region(&self) -> Option<String> {
        let (client, _) = self.metadata_client().ok()??;
        let region = net::block_on(client.get("/latest/meta-data/placement/region"))
            .ok()?
            .ok()?;
        Some(region.as_ref().trim().to_owned())
    }
}
