//! Checks a token as EKS does. Shares no code with the signer: SigV4 is worked out here again.

use super::aws::{principal, secret_of};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::{digest, hmac};
use std::collections::BTreeMap;

const KNOWN: [&str; 9] = [
    "Action",
    "Version",
    "X-Amz-Algorithm",
    "X-Amz-Credential",
    "X-Amz-Date",
    "X-Amz-Expires",
    "X-Amz-Security-Token",
    "X-Amz-Signature",
    "X-Amz-SignedHeaders",
];

#[derive(Debug, PartialEq)]
pub struct Presigned {
    /// The scheme and host.
    pub origin: String,
    pub parameters: BTreeMap<String, String>,
}

pub fn decode(token: &str) -> Result<Presigned, String> {
    let encoded = token
        .strip_prefix("k8s-aws-v1.")
        .filter(|_| token.len() <= 4096)
        .ok_or("wrong prefix, or too long")?;
    let url = String::from_utf8(
        BASE64_URL_SAFE_NO_PAD
            .decode(encoded)
            .map_err(|_| "not base64")?,
    )
    .map_err(|_| "not text")?;
    let (origin, query) = url.split_once("/?").ok_or("the path is not /")?;
    let mut parameters = BTreeMap::new();
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        if !KNOWN.contains(&&*name)
            || parameters
                .insert(name.to_string(), value.to_string())
                .is_some()
        {
            return Err(format!("unknown or repeated parameter {name}"));
        }
    }
    Ok(Presigned {
        origin: origin.to_owned(),
        parameters,
    })
}

/// The caller's ARN.
pub fn verify(token: &str, cluster: &str) -> Result<String, String> {
    let presigned = decode(token)?;
    let host = presigned
        .origin
        .strip_prefix("https://")
        .ok_or("not https")?;
    let is_sts = [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"]
        .iter()
        .any(|suffix| host.ends_with(suffix));
    if !is_sts
        || !["sts.", "sts-fips."]
            .iter()
            .any(|prefix| host.starts_with(prefix))
    {
        return Err(format!("{host} is not STS"));
    }
    let date = presigned.get("X-Amz-Date");
    let part = |range: std::ops::Range<usize>| date.get(range).unwrap_or_default();
    let signed = format!(
        "{}-{}-{}T{}:{}:{}Z",
        part(0..4),
        part(4..6),
        part(6..8),
        part(9..11),
        part(11..13),
        part(13..15)
    );
    if !(super::time_in(-900)..super::time_in(300)).contains(&signed) {
        return Err("expired".to_owned());
    }
    presigned.signer(cluster)
}

fn escape(text: &str) -> String {
    let one = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    text.bytes().map(one).collect()
}

fn sha256(text: &str) -> String {
    hex::encode(digest::digest(&digest::SHA256, text.as_bytes()))
}

impl Presigned {
    pub fn get(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    /// Who signed this, whatever its host and time.
    pub fn signer(&self, cluster: &str) -> Result<String, String> {
        self.signer_with_expiry(cluster, "60")
    }

    pub fn signer_with_expiry(&self, cluster: &str, expiry: &str) -> Result<String, String> {
        let expected = [
            ("Action", "GetCallerIdentity"),
            ("X-Amz-Expires", expiry),
            ("X-Amz-SignedHeaders", "host;x-k8s-aws-id"),
        ];
        if let Some((name, _)) = expected
            .iter()
            .find(|(name, value)| self.get(name) != *value)
        {
            return Err(format!("wrong {name}"));
        }
        let (key_id, scope) = self
            .get("X-Amz-Credential")
            .split_once('/')
            .ok_or("no credential scope")?;
        let signed = self
            .parameters
            .iter()
            .filter(|(name, _)| *name != "X-Amz-Signature");
        let query = signed
            .map(|(name, value)| format!("{name}={}", escape(value)))
            .collect::<Vec<_>>()
            .join("&");
        let host = self.origin.rsplit('/').next().unwrap_or_default();
        let request = format!(
            "GET\n/\n{query}\nhost:{host}\nx-k8s-aws-id:{cluster}\n\nhost;x-k8s-aws-id\n{}",
            sha256("")
        );
        let message = format!(
            "AWS4-HMAC-SHA256\n{}\n{scope}\n{}",
            self.get("X-Amz-Date"),
            sha256(&request)
        );
        let mac = |key: Vec<u8>, text: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes())
                .as_ref()
                .to_vec()
        };
        let signature = scope
            .split('/')
            .chain([message.as_str()])
            .fold(format!("AWS4{}", secret_of(key_id)).into_bytes(), mac);
        if hex::encode(signature) != self.get("X-Amz-Signature")
            || !scope.ends_with("/sts/aws4_request")
        {
            return Err("the signature does not match".to_owned());
        }
        principal(key_id, self.get("X-Amz-Security-Token")).ok_or("unknown key".to_owned())
    }
}

/// A cluster's view: someone named `stranger` is known to AWS, but has no access entry.
pub fn admit(token: &str, cluster: &str) -> Option<String> {
    verify(token, cluster)
        .ok()
        .filter(|arn| !arn.contains("stranger"))
}
