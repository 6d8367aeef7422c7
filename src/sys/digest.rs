//! Digests, base64, and names that are safe in a path.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

/// Lower-case letters, digits and hyphens: fit for a file name and a DNS label.
pub fn label(name: &str) -> String {
    let start: String = name.chars().take(40).collect();
    start
        .to_ascii_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

/// 128 bits of SHA-256 over the parts, each with its length so that no two lists collide.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex::encode(&hasher.finalize()[..16])
}

pub fn to_base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// Skips line breaks, as Go does.
pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD
        .decode(text)
        .or_else(|_| BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")))
        .ok()
}
