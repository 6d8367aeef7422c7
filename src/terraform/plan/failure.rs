//! Terraform's errors. Their text can hold a secret, so only its kind is kept.

use crate::terraform::module::Place;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symptom {
    /// The provider went on with an empty configuration.
    Localhost,
    /// It reached a kubeconfig entry that kubemoor made to stand for no cluster.
    Placeholder,
    PluginFailed,
    MissingContext,
    Unauthorized,
}

pub struct Failure {
    pub symptom: Symptom,
    /// The resource that Terraform names with the error.
    pub address: Option<String>,
    pub place: Option<Place>,
}

const PHRASES: [(Symptom, &[&str]); 4] = [
    (Symptom::Placeholder, &[".kubemoor.invalid"]),
    (Symptom::PluginFailed, &["getting credentials: exec"]),
    (
        Symptom::Localhost,
        &[
            "http://localhost/",
            "127.0.0.1:80:",
            "[::1]:80:",
            "no client config",
            "cluster has no server defined",
            "no configuration has been provided",
        ],
    ),
    (
        Symptom::Unauthorized,
        &[
            "Unauthorized",
            "the server has asked for the client to provide credentials",
        ],
    ),
];

impl Symptom {
    pub(super) fn of(error: &str) -> Option<Self> {
        if error.contains("context \"") && error.contains("\" does not exist") {
            return Some(Self::MissingContext);
        }
        let mut known = PHRASES.iter();
        let (symptom, _) =
            known.find(|(_, phrases)| phrases.iter().any(|phrase| error.contains(phrase)))?;
        Some(*symptom)
    }
}
