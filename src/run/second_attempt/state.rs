//! The data sources in the current state. A plan drops those that it defers.

use crate::{error::Result, run::driver::Driver, terraform::DeferredRead};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::{fs::File, io::BufReader, process::Stdio};

const PULLED: &str = "state.json";

/// A data source that gives a short-lived token, and can be read again at no risk.
pub struct TokenKind {
    pub kind: &'static str,
    pub attribute: &'static str,
    /// The one argument that it needs, if any.
    pub argument: Option<&'static str>,
}

const TOKEN_KINDS: [TokenKind; 2] = [
    TokenKind {
        kind: "aws_eks_cluster_auth",
        attribute: "token",
        argument: Some("name"),
    },
    TokenKind {
        kind: "google_client_config",
        attribute: "access_token",
        argument: None,
    },
];

/// A copy of a deferred token data source, with no dependencies, so that it is read while planning.
pub struct Twin {
    pub of: &'static TokenKind,
    /// Such as `aws.eu`: the original's provider, and so its identity.
    pub provider: String,
    pub argument: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PulledState {
    resources: Vec<PulledResource>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PulledResource {
    module: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    provider: String,
    instances: Vec<PulledInstance>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PulledInstance {
    index_key: Option<Value>,
    attributes: Map<String, Value>,
}

impl PulledState {
    /// Empty if the state cannot be read.
    pub fn pull(driver: &mut Driver) -> Result<Self> {
        let pulled = driver.scratch.file(PULLED);
        let path = match driver.invocation.value_of("state") {
            Some(named) => driver.invocation.directory().join(named),
            None => {
                let arguments = driver.invocation.pull_state_arguments();
                driver.capture(&arguments, Stdio::null(), PULLED)?;
                pulled.clone()
            }
        };
        let file = File::open(path).ok();
        let state = file.and_then(|file| serde_json::from_reader(BufReader::new(file)).ok());
        let _ = std::fs::remove_file(pulled);
        Ok(state.unwrap_or_default())
    }

    fn find(&self, address: &str) -> Option<(&PulledResource, &Map<String, Value>)> {
        let mut data = self.resources.iter().filter(|found| found.mode == "data");
        data.find_map(|resource| {
            let module = resource.module.as_ref().map(|module| format!("{module}."));
            let (kind, name) = (&resource.kind, &resource.name);
            let key = address
                .strip_prefix(&format!("{}data.{kind}.{name}", module.unwrap_or_default()))?;
            let instance = resource.instances.iter().find(|instance| {
                let own_key = instance.index_key.as_ref().map(|key| format!("[{key}]"));
                own_key.unwrap_or_default() == key
            })?;
            Some((resource, &instance.attributes))
        })
    }

    /// Whether the data source will ask what it asked before. `None` if it is not in the state.
    pub fn has_same_arguments(&self, read: &DeferredRead) -> Option<bool> {
        let (_, stored) = self.find(&read.address)?;
        Some(fields_agree(&read.known_arguments, stored))
    }

    /// A twin for the data source, if `value` is the token that it gave last time.
    pub fn twin_for(&self, read: &DeferredRead, value: &Value) -> Option<Twin> {
        let of = TOKEN_KINDS.iter().find(|token| token.kind == read.kind)?;
        let (resource, stored) = self.find(&read.address)?;
        if stored.get(of.attribute)? != value {
            return None;
        }
        // The root module can name only its own providers: `provider["HOST/SPACE/NAME"].ALIAS`.
        let (source, alias) = (resource.provider.strip_prefix("provider[\"")?).split_once("\"]")?;
        let argument = of.argument.and_then(|name| stored.get(name));
        Some(Twin {
            of,
            provider: format!("{}{alias}", source.rsplit('/').next()?),
            argument: argument.cloned().unwrap_or_default(),
        })
    }
}

fn fields_agree(planned: &Map<String, Value>, stored: &Map<String, Value>) -> bool {
    planned
        .iter()
        .all(|(name, value)| stored.get(name).is_none_or(|stored| agrees(value, stored)))
}

/// A plan has `null`, or nothing, for what the data source computes.
fn agrees(planned: &Value, stored: &Value) -> bool {
    match (planned, stored) {
        (Value::Null, _) => true,
        // The state wraps an argument that may be of any type.
        (_, Value::Object(wrapper)) if wrapper.keys().eq(["value", "type"]) => {
            agrees(planned, &wrapper["value"])
        }
        (Value::Object(planned), Value::Object(stored)) => {
            let has_no_new_key = planned.keys().all(|name| stored.contains_key(name));
            has_no_new_key && fields_agree(planned, stored)
        }
        (Value::Array(planned), Value::Array(stored)) => {
            let mut pairs = planned.iter().zip(stored);
            planned.len() == stored.len() && pairs.all(|(one, other)| agrees(one, other))
        }
        _ => planned == stored,
    }
}
