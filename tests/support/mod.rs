//! What both test tiers and the benchmark share: stand-ins on loopback, and a scratch machine.

#![allow(dead_code, unused_imports, reason = "each tier uses its own part")]

pub mod api_server;
pub mod aws;
pub mod browser;
pub mod files;
pub mod fleet;
pub mod http;
pub mod manual;
pub mod oidc;
pub mod pki;
pub mod portal;
pub mod proxy;
pub mod sandbox;
pub mod setups;
pub mod shapes;
pub mod shell;
pub mod terminal;
pub mod verifier;

pub use aws::{ACCOUNT, Aws, arn};
pub use sandbox::{Outcome, Run, Sandbox};
pub use serde_json::{Value, json};

use std::time::{Duration, Instant, SystemTime};

/// Waits for a condition. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "gave up waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn in_seconds(seconds: i64) -> SystemTime {
    let distance = Duration::from_secs(seconds.unsigned_abs());
    if seconds < 0 {
        SystemTime::now() - distance
    } else {
        SystemTime::now() + distance
    }
}

pub fn time_in(seconds: i64) -> String {
    humantime::format_rfc3339_seconds(in_seconds(seconds)).to_string()
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    base64::Engine::encode(&base64::prelude::BASE64_STANDARD, bytes)
}
