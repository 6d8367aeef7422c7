//! Drives the Windows binary against stand-ins on loopback. On Linux, `.ci/windows` runs it under Wine.
//!
//! Every sandbox here has a space and a letter outside ASCII in its path.

#![cfg(windows)]

#[path = "../support/mod.rs"]
mod support;

mod config;
mod ctrl_break;
mod homes;
mod privacy;
mod programs;
mod sharing;
mod terraform;
mod tokens;

use support::{Sandbox, Value, files, json};

/// A kubeconfig with one context, whose user has a token.
fn kubeconfig(name: &str) -> String {
    let cluster = files::cluster(&format!("https://{name}.test"));
    files::yaml(&files::single(
        name,
        cluster,
        json!({"token": "SECRET-token"}),
    ))
}

fn contexts(config: &Value) -> Vec<String> {
    files::names(config, "contexts")
}

/// The path as Windows spells it, for a name with `/` in it.
fn shown_path(sandbox: &Sandbox, name: &str) -> String {
    sandbox.path(&name.replace('/', r"\")).display().to_string()
}
