//! The attributes of one object. For most objects they are never parsed, because a plan can be too large
//! to hold in memory.

use crate::{
    report::text::server_identity,
    sys::digest::{digest, label},
    terraform::catalog::is_azure_cluster,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, value::RawValue};

/// Does not implement `Debug`, because attributes may be secrets.
#[derive(Default)]
pub struct Values {
    attributes: Map<String, Value>,
    sensitive: Vec<String>,
}

pub(super) type Unparsed = Option<Box<RawValue>>;

/// The names of the top-level attributes that hold a `true` somewhere.
pub(super) fn marked(marks: &Unparsed) -> Vec<String> {
    fn holds_true(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(holds_true),
            Value::Object(fields) => fields.values().any(holds_true),
            _ => *value == true,
        }
    }
    let marks = parsed::<Map<_, _>>(marks).into_iter();
    let set = marks.filter(|(_, marks)| holds_true(marks));
    set.map(|(name, _)| name).collect()
}

pub(super) fn parsed<T: DeserializeOwned + Default>(unparsed: &Unparsed) -> T {
    let text = unparsed.as_deref().map_or("", RawValue::get);
    serde_json::from_str(text).unwrap_or_default()
}

impl Values {
    pub(super) fn parse(attributes: &Unparsed, sensitive: &Unparsed) -> Self {
        Self {
            attributes: parsed(attributes),
            sensitive: marked(sensitive),
        }
    }

    pub(super) fn keeping(mut self, is_kept: impl Fn(&str) -> bool) -> Self {
        self.attributes.retain(|name, _| is_kept(name));
        // Collecting frees the capacity that the dropped attributes took.
        self.attributes = self.attributes.into_iter().collect();
        self
    }

    pub(super) fn set(&mut self, name: &str, value: Value) {
        self.attributes.insert(name.to_owned(), value);
    }

    /// Includes the sensitive attributes, so the result must not be printed.
    pub fn all(&self) -> &Map<String, Value> {
        &self.attributes
    }

    /// Returns an attribute, unless it is sensitive.
    pub fn printable(&self, name: &str) -> Option<&Value> {
        let is_sensitive = self.sensitive.iter().any(|known| known == name);
        self.attributes.get(name).filter(|_| !is_sensitive)
    }

    fn texts<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let text = |name: &&str| self.attributes.get(*name)?.as_str();
        names
            .iter()
            .filter_map(text)
            .filter(|text| !text.is_empty())
    }

    /// A cluster's name in its cloud, or that of the cluster that a data source reads.
    pub fn name(&self) -> Option<&str> {
        let text = |name| self.printable(name)?.as_str();
        text("name").or_else(|| text("label"))
    }

    /// A cluster's address, as [`server_identity`] spells it.
    pub fn server(&self) -> Option<String> {
        let mut addresses = self.texts(&["endpoint", "fqdn", "private_fqdn", "host"]);
        addresses.next().map(server_identity)
    }

    /// The id and the ARN, by which other objects refer to this one.
    pub fn identifiers(&self) -> impl Iterator<Item = &str> {
        self.texts(&["id", "arn"])
    }

    /// Whether these are the attributes of an `azapi_resource` that is a cluster.
    pub(super) fn is_azure_cluster(&self) -> bool {
        self.texts(&["type"]).any(is_azure_cluster)
    }

    /// A resource that only attaches something to another object often has that object's id, as
    /// `azurerm_subnet_route_table_association` has its `subnet_id`. The `key_id` of an `aws_kms_key`
    /// is its own.
    pub(super) fn borrows_its_id(&self, kind: &str) -> bool {
        self.attributes.iter().any(|(name, value)| {
            let owner = name.strip_suffix("_id");
            let is_own = |owner| match owner {
                "resource" => !kind.starts_with("azapi_"),
                _ => kind.ends_with(owner),
            };
            owner.is_some_and(|owner| !is_own(owner)) && self.attributes.get("id") == Some(value)
        })
    }

    /// Returns the MARK of `ADDRESS@MARK`, which tells this object from any other that has had or will
    /// have its address.
    pub fn mark(&self) -> Option<String> {
        let names = [
            "endpoint",
            "fqdn",
            "id",
            "arn",
            "created_at",
            "private_fqdn",
        ];
        // On Azure and Google a replacement has the same id, and a private cluster may also keep its
        // address.
        let text_at = |name, path| self.attributes.get(name)?.pointer(path)?.as_str();
        let parts: Vec<_> = self
            .texts(&names)
            .chain(text_at("output", "/properties/fqdn"))
            .chain(text_at("output", "/properties/privateFQDN"))
            .chain(text_at("master_auth", "/0/cluster_ca_certificate"))
            .collect();
        let name = self.name().map(|name| label(name) + "-");
        let short = digest(&parts).get(..8)?.to_owned();
        (!parts.is_empty()).then(|| name.unwrap_or_default() + &short)
    }

    /// The ids, ARNs and paths of other objects, each with the top-level attribute that holds it.
    pub fn held_identifiers(&self) -> Vec<(&str, &str)> {
        let is_own = |name: &str| ["id", "arn", "tags", "tags_all"].contains(&name);
        let attributes = self.attributes.iter().filter(|(name, _)| !is_own(name));
        let mut pending: Vec<_> = attributes
            .map(|(name, value)| (name, name, value))
            .collect();
        let mut held = Vec::new();
        while let Some((top, name, value)) = pending.pop() {
            match value {
                Value::Array(items) => pending.extend(items.iter().map(|item| (top, name, item))),
                Value::Object(fields) => {
                    pending.extend(fields.iter().map(|(name, field)| (top, name, field)));
                }
                Value::String(text) => {
                    let singular = name.trim_end_matches('s');
                    let names_one = singular.ends_with("_id") || singular.ends_with("_arn");
                    let starts = ["arn:", "projects/", "/subscriptions/"];
                    if names_one || starts.iter().any(|start| text.starts_with(start)) {
                        held.push((top.as_str(), text.as_str()));
                    }
                }
                _ => {}
            }
        }
        held.reverse();
        held
    }
}
