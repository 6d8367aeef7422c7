//! What a plan does to one resource.

use super::lenient::{Lenient, Text};
use crate::terraform::{address::kind_of, catalog::is_cluster};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Map, Value};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Nothing,
    Create,
    Read,
    Update,
    Replace,
    Delete,
}

/// Why Terraform chose an action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    NotGiven,
    Tainted,
    Requested,
    Triggered,
    OutOfCount,
    OutOfForEach,
    SwitchedOff,
    /// A data source has an argument that is unknown until apply.
    ArgumentUnknown,
    Other,
}

#[derive(Deserialize)]
#[serde(from = "WireChange")]
pub struct Change {
    pub address: Box<str>,
    pub kind: Box<str>,
    pub action: Action,
    pub reason: Reason,
    /// It concerns an old object that an unfinished replacement left behind.
    pub deposed: bool,
    /// A replacement that drops the old object from the state instead of deleting it.
    pub forgets: bool,
    /// The attributes that force a replacement, as `ignore_changes` spells them.
    pub forced_by: Vec<String>,
    /// A cluster's name in its cloud, unless it is sensitive. Of a replaced cluster, the old name.
    pub cluster_name: Option<Box<str>>,
    /// The known arguments of a data source that is read only while applying.
    pub known_arguments: Option<Box<Map<String, Value>>>,
    /// The top-level attributes that are unknown until apply, between spaces.
    unknown: String,
}

impl Action {
    /// From the list in a plan, or from the one word in a stream.
    pub(super) fn from_words(words: &str) -> Self {
        let has = |word| words.contains(word);
        let ends_old_object = has("delete") || has("forget");
        if has("replace") || has("create") && ends_old_object {
            Self::Replace
        } else if has("delete") {
            Self::Delete
        } else if has("create") {
            Self::Create
        } else if has("read") {
            Self::Read
        } else if has("update") {
            Self::Update
        } else {
            Self::Nothing
        }
    }
}

impl Reason {
    /// A plan says `replace_because_tainted` where a stream says `tainted`.
    pub(super) fn from_code(code: &str) -> Self {
        match code {
            "" => Self::NotGiven,
            _ if code.ends_with("tainted") => Self::Tainted,
            _ if code.contains("request") => Self::Requested,
            _ if code.contains("trigger") => Self::Triggered,
            _ if code.ends_with("count_index") => Self::OutOfCount,
            _ if code.ends_with("each_key") => Self::OutOfForEach,
            _ if code.ends_with("no_module") || code.ends_with("enabled_false") => {
                Self::SwitchedOff
            }
            _ if code.ends_with("config_unknown") => Self::ArgumentUnknown,
            _ => Self::Other,
        }
    }
}

impl Change {
    pub(super) fn new(address: &str, action: Action, reason: Reason) -> Self {
        Self {
            address: address.into(),
            kind: kind_of(address).into(),
            action,
            reason,
            deposed: false,
            forgets: false,
            forced_by: Vec::new(),
            cluster_name: None,
            known_arguments: None,
            unknown: String::new(),
        }
    }

    pub(super) fn add_unknown(&mut self, attribute: &str) {
        self.unknown.push_str(attribute);
        self.unknown.push(' ');
    }

    /// Whether this attribute is unknown until apply, or without one, whether any is.
    pub fn is_unknown(&self, attribute: Option<&str>) -> bool {
        let mut unknown = self.unknown.split_whitespace();
        unknown.any(|name| attribute.is_none_or(|wanted| name == wanted))
    }

    pub fn is_destructive(&self) -> bool {
        matches!(self.action, Action::Replace | Action::Delete)
    }
}

#[derive(Deserialize)]
struct WireChange {
    address: String,
    #[serde(rename = "type")]
    kind: String,
    deposed: Option<IgnoredAny>,
    action_reason: Option<String>,
    change: ChangeBody,
}

#[derive(Default)]
struct ChangeBody {
    actions: String,
    replace_paths: Option<Vec<Vec<Value>>>,
    after_unknown: Value,
    before: Lenient<Named>,
    after: Lenient<Named>,
    has_sensitive_name: bool,
    known_arguments: Option<Box<Map<String, Value>>>,
}

/// The attribute in which a cloud keeps a cluster's name.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Named<T = Text> {
    name: T,
    label: T,
}

/// Written by hand, because how much of `after` is kept depends on the actions, which come before it.
impl<'de> Deserialize<'de> for ChangeBody {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for ChangeBody {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a change")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "actions" => self.actions = map.next_value::<Vec<String>>()?.join(" "),
                "replace_paths" => self.replace_paths = map.next_value()?,
                "after_unknown" => self.after_unknown = map.next_value()?,
                "before" => self.before = map.next_value()?,
                "after" if self.actions == "read" => self.known_arguments = map.next_value()?,
                "after" => self.after = map.next_value()?,
                "before_sensitive" | "after_sensitive" => {
                    let marks: Lenient<Named<Value>> = map.next_value()?;
                    self.has_sensitive_name |= marks
                        .object()
                        .is_some_and(|marks| marks.name == true || marks.label == true);
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(self)
    }
}

impl ChangeBody {
    fn name(&self) -> Option<&str> {
        if self.has_sensitive_name {
            return None;
        }
        match self.before.object().or(self.after.object()) {
            Some(named) => named.name.text().or(named.label.text()),
            None => self.known_arguments.as_ref()?.get("name")?.as_str(),
        }
    }
}

impl From<WireChange> for Change {
    fn from(wire: WireChange) -> Self {
        let body = wire.change;
        let paths = body
            .replace_paths
            .iter()
            .flatten()
            .map(|path| attribute_path(path));
        let mut change = Self {
            action: Action::from_words(&body.actions),
            reason: Reason::from_code(&wire.action_reason.unwrap_or_default()),
            deposed: wire.deposed.is_some(),
            forgets: body.actions.contains("forget"),
            forced_by: paths.filter(|path| !path.is_empty()).collect(),
            cluster_name: body
                .name()
                .filter(|_| is_cluster(&wire.kind))
                .map(Into::into),
            known_arguments: body.known_arguments,
            unknown: String::new(),
            address: wire.address.into(),
            kind: wire.kind.into(),
        };
        for (name, marks) in body.after_unknown.as_object().into_iter().flatten() {
            if holds_true(marks) {
                change.add_unknown(name);
            }
        }
        change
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
