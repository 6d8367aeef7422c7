//! Kubeconfigs and login files for tests, and a second reader of YAML.

use super::{Sandbox, aws, base64, pki, time_in};
use serde_json::{Value, json};

#[track_caller]
pub fn parse(text: &str) -> Value {
    try_parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The first document, with merge keys applied.
pub fn try_parse(text: &str) -> Result<Value, String> {
    let first = yaml_serde::Deserializer::from_str(text.trim_start_matches('\u{feff}'))
        .next()
        .ok_or("no document")?;
    let mut value = <yaml_serde::Value as serde::Deserialize>::deserialize(first)
        .map_err(|error| error.to_string())?;
    value.apply_merge().map_err(|error| error.to_string())?;
    serde_json::to_value(value).map_err(|error| error.to_string())
}

pub fn names(config: &Value, list: &str) -> Vec<String> {
    config[list]
        .as_array()
        .into_iter()
        .flatten()
        .map(|entry| entry["name"].as_str().unwrap().to_owned())
        .collect()
}

/// The body of an entry; `kind` is `cluster`, `user` or `context`.
#[track_caller]
pub fn entry<'a>(config: &'a Value, kind: &str, name: &str) -> &'a Value {
    let entries = config[format!("{kind}s")].as_array().unwrap();
    &entries
        .iter()
        .find(|entry| entry["name"] == name)
        .unwrap_or_else(|| panic!("no {kind} {name} in {config:#}"))[kind]
}

/// One context whose three entries are all called `name`.
pub fn single(name: &str, cluster: Value, user: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "users": [{"name": name, "user": user}],
    })
}

pub fn cluster(server: &str) -> Value {
    json!({"server": server, "certificate-authority-data": base64(pki::SHARED.pem())})
}

pub fn yaml(config: &Value) -> String {
    yaml_serde::to_string(config).unwrap()
}

/// As the AWS CLI leaves a file after this many clusters, `old-0` and on: 1.8 kB each.
pub fn large(contexts: usize) -> String {
    let authority = base64(pki::SHARED.pem().repeat(3));
    let each = |entry: &dyn Fn(&str, usize) -> String| {
        (0..contexts)
            .map(|n| entry(&aws::arn(&format!("old-{n}")), n))
            .collect::<String>()
    };
    let clusters = each(&|arn, n| {
        format!(
            "- cluster:\n    certificate-authority-data: {}\n    server: https://old-{n}.eks.test\n  name: {arn}\n",
            &authority[..1148]
        )
    });
    let named = each(&|arn, n| {
        format!("- context:\n    cluster: {arn}\n    user: {arn}\n  name: old-{n}\n")
    });
    let users = each(&|arn, n| {
        let arguments =
            format!("--region us-east-1 eks get-token --cluster-name old-{n} --output json")
                .replace(' ', "\n      - ");
        format!(
            "- name: {arn}\n  user:\n    exec:\n      apiVersion: client.authentication.k8s.io/v1beta1\n      args:\n      - {arguments}\n      command: aws\n"
        )
    });
    format!(
        "apiVersion: v1\nclusters:\n{clusters}contexts:\n{named}current-context: old-0\nkind: Config\npreferences: {{}}\nusers:\n{users}"
    )
}

/// A login only passes this on. It would fetch a URL that is not on a domain of AWS.
pub const SSO_URL: &str = "https://corp.awsapps.com/start";

impl Sandbox {
    /// As `aws sso login` leaves it. `key` is the session's name, or the start URL.
    pub fn sso_login(&self, key: &str, person: &str, seconds: i64, refreshable: bool) -> String {
        let mut token = json!({"startUrl": SSO_URL, "region": "us-east-1", "accessToken": format!("SECRET-sso-{person}"), "expiresAt": time_in(seconds)});
        if refreshable {
            let more = json!({"clientId": "id", "clientSecret": "SECRET-client", "registrationExpiresAt": time_in(86400), "refreshToken": format!("SECRET-refresh-{person}")});
            token
                .as_object_mut()
                .unwrap()
                .extend(more.as_object().unwrap().clone());
        }
        let name = format!(
            ".aws/sso/cache/{}.json",
            hex::encode(ring::digest::digest(
                &ring::digest::SHA1_FOR_LEGACY_USE_ONLY,
                key.as_bytes()
            ))
        );
        self.write(&name, token.to_string());
        name
    }

    /// As `aws login` leaves it.
    pub fn console_login(&self, session: &str, seconds: i64) {
        let issued = aws::temporary(&aws::session("console", "first"), 1, seconds);
        let token = json!({
            "accessToken": {
                "accessKeyId": issued["AccessKeyId"], "secretAccessKey": issued["SecretAccessKey"], "sessionToken": issued["SessionToken"],
                "accountId": aws::ACCOUNT, "expiresAt": issued["Expiration"],
            },
            "tokenType": "aws_sigv4", "refreshToken": "SECRET-refresh", "clientId": "arn:aws:signin:::devtools/same-device", "dpopKey": sec1_key(),
        });
        self.write(
            &format!(
                ".aws/login/cache/{}.json",
                hex::encode(ring::digest::digest(
                    &ring::digest::SHA256,
                    session.as_bytes()
                ))
            ),
            token.to_string(),
        );
    }
}

/// A new P-256 key as `EC PRIVATE KEY`. ring's PKCS #8 has the two numbers at fixed places.
fn sec1_key() -> String {
    let pkcs8 = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
        .unwrap()
        .serialize_der();
    let curve = [
        0xA0, 0x0A, 0x06, 0x08, 0x2A, 0x86, 0x48, 0xCE, 0x3D, 0x03, 0x01, 0x07,
    ];
    let encoded = base64(
        [
            &[0x30, 0x77, 0x02, 0x01, 0x01, 0x04, 0x20],
            &pkcs8[36..68],
            &curve,
            &pkcs8[68..],
        ]
        .concat(),
    );
    format!(
        "-----BEGIN EC PRIVATE KEY-----\n{}\n{}\n{}\n-----END EC PRIVATE KEY-----\n",
        &encoded[..64],
        &encoded[64..128],
        &encoded[128..]
    )
}
