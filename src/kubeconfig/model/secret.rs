//! Decides which values are secrets. A value is a secret unless it is known not to be one.
//!
//! Diffs mask these values, and new entries that hold one go into a private file.

use super::{
    config::Section,
    exec::program_name,
    fields::{items, pairs, text},
    schema::{Exposure, FieldType},
};
use crate::report::text::safe_url;
use serde_json::Value;
use std::path::Path;

/// Subcommands of the usual plugins.
const PUBLIC_WORDS: [&str; 9] = [
    "token",
    "eks",
    "get-token",
    "oidc-login",
    "kubernetes",
    "cluster",
    "kubeconfig",
    "exec-credential",
    "snapshot-credential",
];

/// Flags of the EKS plugins whose values are names. Another program may mean anything by them.
const PUBLIC_EKS_FLAGS: [&str; 21] = [
    // This is a subcommand, and an id follows it.
    "protected",
    "--viewer-role",
    "--viewer-profile",
    "--cluster-name",
    "--cluster-id",
    "--region",
    "--profile",
    "--sso-session",
    "--sso-account",
    "--sso-role",
    "--role",
    "--role-arn",
    "--role-session-name",
    "--session-name",
    "--duration-seconds",
    "--mfa-serial",
    "--token-endpoint",
    "--output",
    "-i",
    "-r",
    "-s",
];

const PUBLIC_VARIABLES: [&str; 7] = [
    "AWS_PROFILE",
    "AWS_ROLE_ARN",
    "AWS_ROLE_SESSION_NAME",
    "AWS_DEFAULT_PROFILE",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_STS_REGIONAL_ENDPOINTS",
];

/// Public unless a file's content was pasted in place of its path.
const PATH_VARIABLES: [&str; 6] = [
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_LOGIN_CACHE_DIRECTORY",
    "AWS_CREDENTIAL_FILE",
    "BOTO_CONFIG",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
];

/// What stands around a value and tells what it is.
#[derive(Clone, Copy, Default)]
pub(in crate::kubeconfig) struct Surroundings<'a> {
    /// The `command` of the exec section that holds the value.
    pub command: &'a str,
    pub previous_argument: &'a str,
    /// The `name` beside the value.
    pub name: &'a str,
}

pub(in crate::kubeconfig) fn is_public(
    value: &str,
    exposure: Exposure,
    around: Surroundings,
) -> bool {
    match exposure {
        _ if value.is_empty() => true,
        Exposure::Public => true,
        Exposure::Secret => false,
        Exposure::Url => safe_url(value) == value && !value.contains('@'),
        Exposure::Path => is_plainly_a_path(value),
        Exposure::Command => !value.contains(char::is_whitespace) || Path::new(value).is_file(),
        Exposure::Argument => is_public_argument(value, around),
        Exposure::Variable if PATH_VARIABLES.contains(&around.name) => {
            Path::new(value).is_absolute() || is_plainly_a_path(value)
        }
        Exposure::Variable => PUBLIC_VARIABLES.contains(&around.name),
    }
}

fn is_public_argument(word: &str, around: Surroundings) -> bool {
    let program = program_name(around.command);
    let is_eks_plugin = program.starts_with("kubemoor")
        || ["aws", "aws-iam-authenticator"].contains(&program.as_str());
    let takes_a_name = |flag: &str| is_eks_plugin && PUBLIC_EKS_FLAGS.contains(&flag);
    let flag = word.split_once('=').map_or(word, |(flag, _)| flag);
    let is_in_flag = |c: char| c.is_ascii_lowercase() || c == '-' || c == '_';
    let is_bare_flag = word.starts_with("--") && word.chars().all(is_in_flag);
    is_bare_flag
        || PUBLIC_WORDS.contains(&word)
        || takes_a_name(flag)
        || takes_a_name(around.previous_argument)
}

/// Whether this names a file, and is not a key or token that was pasted in place of its path.
pub fn is_plainly_a_path(text: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        ".pem", ".crt", ".cer", ".cert", ".key", ".txt", ".jwt", ".token", "/token",
    ];
    let is_one_line = !text.contains(char::is_control);
    let ends_like_a_file = ENDINGS.iter().any(|ending| text.ends_with(ending));
    is_one_line && (ends_like_a_file || Path::new(text).exists())
}

/// The secrets in the fields of an entry that kubectl uses.
pub fn secrets(section: Section, body: &Value) -> Vec<&str> {
    let (shape, mut found) = (FieldType::of(section), Vec::new());
    collect(body, shape, Surroundings::default(), &mut found);
    found
}

fn collect<'a>(
    value: &'a Value,
    shape: FieldType,
    around: Surroundings<'a>,
    found: &mut Vec<&'a str>,
) {
    match (value, shape) {
        (Value::String(text), FieldType::Text(exposure)) if !is_public(text, exposure, around) => {
            found.push(text);
        }
        (Value::String(text), FieldType::SecretData) if !text.is_empty() => found.push(text),
        (Value::Array(_), FieldType::List(item_shape)) => {
            let mut around = around;
            for item in items(value) {
                collect(item, *item_shape, around, found);
                around.previous_argument = item.as_str().unwrap_or_default();
            }
        }
        _ => {
            let around = Surroundings {
                command: text(value, "command").unwrap_or_default(),
                name: text(value, "name").unwrap_or_default(),
                previous_argument: "",
            };
            for (key, field) in pairs(value) {
                if let Some(field_shape) = shape.field(key) {
                    collect(field, field_shape, around, found);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn secrets_of_exec(command: &str, arguments: &[&str]) -> Vec<String> {
        let user = json!({"exec": {"command": command, "args": arguments}});
        let found = secrets(Section::User, &user);
        found.into_iter().map(str::to_owned).collect()
    }

    #[test]
    fn an_argument_is_a_secret_unless_it_is_known_not_to_be() {
        assert_eq!(secrets_of_exec("login", &["--passphrase", "x"]), ["x"]);
        assert_eq!(secrets_of_exec("login", &["--cluster-name", "x"]), ["x"]);
        assert_eq!(secrets_of_exec("login", &["-i", "x"]), ["-i", "x"]);
        let ours = [
            "token",
            "--cluster-name",
            "prod",
            "--region=eu",
            "--external-id",
            "x",
        ];
        assert_eq!(secrets_of_exec("/opt/kubemoor", &ours), ["x"]);
    }

    #[test]
    fn a_key_in_place_of_its_path_is_a_secret() {
        let user = json!({"client-key": "LS0tLS1CRUdJTi/BQ", "client-certificate": "me.crt"});
        assert_eq!(secrets(Section::User, &user), ["LS0tLS1CRUdJTi/BQ"]);
    }

    #[test]
    fn a_url_is_a_secret_if_it_may_have_a_password() {
        let cluster = json!({"server": "https://a:6443", "proxy-url": "http://bob:12/x@host"});
        assert_eq!(
            secrets(Section::Cluster, &cluster),
            ["http://bob:12/x@host"]
        );
    }
}
