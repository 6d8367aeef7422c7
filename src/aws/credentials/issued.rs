//! Temporary credentials, as the services hand them out.

use crate::sys::time::{from_unix_seconds, parse_timestamp};
use aws_credential_types::Credentials;
use serde::{Deserialize, Deserializer, de};
use std::time::SystemTime;

/// It is deserialised from the answer of a container's agent, or of instance metadata.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Issued {
    pub access_key_id: String,
    pub secret_access_key: String,
    #[serde(rename = "Token")]
    pub session_token: String,
    #[serde(rename = "Expiration", deserialize_with = "timestamp")]
    pub expiry: SystemTime,
}

fn timestamp<'de, D: Deserializer<'de>>(field: D) -> Result<SystemTime, D::Error> {
    parse_timestamp(&String::deserialize(field)?).ok_or_else(|| de::Error::custom("not a time"))
}

impl Issued {
    pub fn from_sts(reply: aws_sdk_sts::types::Credentials) -> Option<Credentials> {
        let issued = Self {
            access_key_id: reply.access_key_id,
            secret_access_key: reply.secret_access_key,
            session_token: reply.session_token,
            expiry: from_unix_seconds(reply.expiration.secs().try_into().ok()?),
        };
        issued.complete()
    }

    /// The SDK's own reader of this document refuses a time with an offset.
    pub fn from_agent(json: &[u8]) -> Option<Self> {
        serde_json::from_slice(json).ok()
    }

    /// `None` if a part is empty, which is how the SDK fills in what a reply leaves out.
    pub fn complete(self) -> Option<Credentials> {
        let parts = [
            &self.access_key_id,
            &self.secret_access_key,
            &self.session_token,
        ];
        if parts.iter().any(|part| part.is_empty()) {
            return None;
        }

        Some(Credentials::new(
            self.access_key_id,
            self.secret_access_key,
            Some(self.session_token),
            Some(self.expiry),
            "exchange",
        ))
    }
}
