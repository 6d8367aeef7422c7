//! The lines of the `plan -json` stream.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StreamChange {
    pub resource: StreamResource,
    pub action: String,
    pub reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StreamResource {
    pub addr: String,
    pub resource_type: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Diagnostic {
    pub severity: String,
    pub summary: String,
    pub detail: String,
    pub address: String,
}

/// How a resource's refresh failed, judged from an error that we never repeat.
#[derive(Clone, Copy, PartialEq)]
pub enum Symptom {
    Localhost,
    Placeholder,
    Plugin,
}

pub fn symptom(diagnostic: &Diagnostic) -> Option<Symptom> {
    let says = |phrases: &[&str]| {
        phrases
            .iter()
            .any(|phrase| diagnostic.summary.contains(phrase) || diagnostic.detail.contains(phrase))
    };
    if says(&[".kubemoor.invalid"]) {
        Some(Symptom::Placeholder)
    } else if says(&["getting credentials: exec"]) {
        Some(Symptom::Plugin)
    } else {
        says(&[
            "http://localhost/",
            "127.0.0.1:80:",
            "[::1]:80:",
            "no client config",
            "cluster has no server defined",
            "no configuration has been provided",
        ])
        .then_some(Symptom::Localhost)
    }
}
