//! What a plan does to one resource.

use super::lenient::{Lenient, Text};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Nothing,
    Create,
    Read,
    Update,
    Replace,
    Delete,
}

#[derive(Deserialize)]
#[serde(from = "ResourceChange")]
pub struct Change {
    pub address: Box<str>,
    pub kind: Box<str>,
    pub action: Action,
    pub deposed: bool,
    /// Empty if Terraform gives none.
    pub reason: Box<str>,
    /// The attributes that force a replacement, as `ignore_changes` spells them.
    pub forced_by: Box<[String]>,
    /// The name in EKS, of that cloud's cluster or of its data source.
    pub eks_name: Option<Box<str>>,
    /// The top-level attributes that are unknown until apply, between spaces.
    pub(super) unknown: Box<str>,
}

#[derive(Deserialize)]
pub struct ResourceChange {
    pub address: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub deposed: Option<IgnoredAny>,
    pub action_reason: Option<String>,
    pub change: ChangeBody,
}

#[derive(Deserialize)]
pub struct ChangeBody {
    pub actions: Vec<String>,
    #[serde(default)]
    pub replace_paths: Option<Vec<Vec<Value>>>,
    #[serde(default)]
    pub after_unknown: Value,
    #[serde(default)]
    pub after: Lenient<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Named {
    pub name: Text,
}

impl Change {
    pub fn is_unknown(&self, attribute: Option<&str>) -> bool {
        attribute.map_or(!self.unknown.is_empty(), |attribute| {
            self.unknown.split(' ').any(|name| name == attribute)
        })
    }
}

fn holds_true(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_true),
        Value::Object(fields) => fields.values().any(holds_true),
        _ => *value == true,
    }
}

/// Stops before a step that is no name or index: in a set, that step is the value itself.
fn attribute_path(steps: &[Value]) -> String {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let spelled = steps.iter().map_while(|step| match step {
        Value::String(name) if is_name(name) => Some(format!(".{name}")),
        Value::Number(index) => Some(format!("[{index}]")),
        _ => None,
    });
    spelled
        .collect::<String>()
        .trim_start_matches('.')
        .to_owned()
}

impl From<ResourceChange> for Change {
    fn from(wire: ResourceChange) -> Self {
        let has = |action: &str| wire.change.actions.iter().any(|planned| planned == action);
        let kinds = [
            ("delete", Action::Delete),
            ("create", Action::Create),
            ("read", Action::Read),
            ("update", Action::Update),
        ];
        let single = kinds
            .into_iter()
            .find(|(name, _)| has(name))
            .map_or(Action::Nothing, |(_, action)| action);
        let unknown = wire
            .change
            .after_unknown
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| holds_true(value));
        Self {
            action: if has("delete") && has("create") {
                Action::Replace
            } else {
                single
            },
            deposed: wire.deposed.is_some(),
            eks_name: wire
                .change
                .after
                .object()
                .filter(|_| wire.kind == "aws_eks_cluster")
                .and_then(|after| after.name.text())
                .map(Into::into),
            reason: wire.action_reason.unwrap_or_default().into(),
            forced_by: wire
                .change
                .replace_paths
                .iter()
                .flatten()
                .map(|path| attribute_path(path))
                .filter(|path| !path.is_empty())
                .collect(),
            unknown: unknown
                .map(|(name, _)| name.as_str())
                .collect::<Vec<_>>()
                .join(" ")
                .into(),
            address: wire.address.into(),
            kind: wire.kind.into(),
        }
    }
}
