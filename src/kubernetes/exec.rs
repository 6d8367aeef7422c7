//! The `client.authentication.k8s.io` protocol, from both ends.

use crate::{
    report::{Code, Result},
    sys::environment::Environment,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const V1: &str = "client.authentication.k8s.io/v1";
pub const V1_BETA: &str = "client.authentication.k8s.io/v1beta1";
/// Removed in Kubernetes 1.24, but older clients still ask for it.
pub const V1_ALPHA: &str = "client.authentication.k8s.io/v1alpha1";
pub const INTERACTIVE_MODES: [&str; 3] = ["Never", "IfAvailable", "Always"];
pub const INFO_VARIABLE: &str = "KUBERNETES_EXEC_INFO";

/// What the client told the plugin.
pub struct Request {
    pub api_version: &'static str,
    /// The client said that it has not given the plugin its stdin.
    pub keeps_stdin: bool,
    /// The client said that it has. If it said neither, a person or a script ran the plugin.
    pub is_interactive: bool,
    /// Given when the entry has `provideClusterInfo`.
    pub server: Option<String>,
}

/// An `ExecCredential`'s status. Has no `Debug`.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credential {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expiration_timestamp: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_certificate_data: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_key_data: Option<String>,
}

impl Credential {
    pub fn bearer(token: String) -> Self {
        Self {
            token: Some(token),
            ..Self::default()
        }
    }
}

impl Request {
    pub fn read(environment: &Environment) -> Result<Self> {
        let info = environment.get(INFO_VARIABLE).unwrap_or("{}".to_owned());
        let info: Value = serde_json::from_str(&info).map_err(|_| {
            Code::Usage
                .error(format!("{INFO_VARIABLE} is not JSON"))
                .hint("the Kubernetes client sets it; unset it in your shell")
        })?;
        let asked = info.get("apiVersion").map_or(Some(V1_BETA), Value::as_str);
        let api_version = [V1, V1_BETA, V1_ALPHA]
            .into_iter()
            .find(|known| Some(*known) == asked)
            .ok_or_else(|| {
                Code::Usage
                    .error(format!("{INFO_VARIABLE} asks for an unknown API version"))
                    .hint(format!("set the exec entry's apiVersion to {V1}"))
            })?;
        let server = info["spec"]["cluster"]["server"]
            .as_str()
            .map(str::to_owned);
        Ok(Self {
            api_version,
            keeps_stdin: info["spec"]["interactive"] == false,
            is_interactive: info["spec"]["interactive"] == true,
            server,
        })
    }

    pub fn answer(&self, credential: &Credential) -> Value {
        json!({"kind": "ExecCredential", "apiVersion": self.api_version, "spec": {}, "status": credential})
    }
}

/// What a client puts in [`INFO_VARIABLE`] when nobody can answer a prompt.
pub fn unattended_request(api_version: &str, cluster: Option<Value>) -> String {
    let mut spec = json!({"interactive": false});
    if let Some(cluster) = cluster {
        spec["cluster"] = cluster;
    }
    json!({"kind": "ExecCredential", "apiVersion": api_version, "spec": spec}).to_string()
}

/// A plugin's output, if a client would accept it.
pub fn parse_answer(output: &[u8], api_version: &str) -> Option<Credential> {
    let answer: Value = serde_json::from_slice(output).ok()?;
    let credential = Credential::deserialize(&answer["status"]).ok()?;
    let [token, certificate, key] = [
        &credential.token,
        &credential.client_certificate_data,
        &credential.client_key_data,
    ]
    .map(|part| part.as_ref().is_some_and(|part| !part.is_empty()));
    let has_half_a_pair = certificate != key;
    let is_usable = (token || key) && !has_half_a_pair;
    (answer["apiVersion"] == api_version && is_usable).then_some(credential)
}
