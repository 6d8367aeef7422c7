//! A plan, cut down while it is read to what the findings need.

use super::{
    references::kind_of,
    wire::{self, Record},
};
use crate::{
    error::{Code, Error, Result},
    text::server_identity,
};
use serde::Deserialize;
use serde_json::Value;
use std::{
    collections::BTreeMap,
    io::{BufReader, Read},
};

pub const SIZE_LIMIT: u64 = 1 << 30;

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
#[serde(from = "wire::ResourceChange")]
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
    unknown: Box<str>,
}

/// A resource in the state, after the refresh.
#[derive(Deserialize)]
#[serde(from = "wire::StateResource")]
pub struct Existing {
    pub address: Box<str>,
    /// `kubernetes`, `helm` or `kubectl`, for a managed resource that lives on a cluster.
    pub provider: Option<ProviderKind>,
    pub server: Option<Box<str>>,
}

type ProviderKind = &'static str;

/// How a resource's refresh failed, judged from an error that we never repeat.
#[derive(Clone, Copy, PartialEq)]
pub enum Symptom {
    Localhost,
    Placeholder,
    Plugin,
}

#[derive(Default)]
pub struct Plan {
    pub is_stream: bool,
    pub errored: bool,
    version: String,
    pub changes: Vec<Change>,
    /// What the refresh found to be gone.
    pub vanished: Vec<Box<str>>,
    pub state: Vec<Existing>,
    pub symptoms: Vec<(String, Symptom)>,
    pub(super) configuration: wire::Configuration,
    pub(super) variables: BTreeMap<String, wire::Variable>,
}

/// From a provider's source address, or from a resource's type.
pub(super) fn cluster_provider(name: &str) -> Option<&'static str> {
    let name = name.rsplit('/').next()?.split('_').next()?;
    ["kubernetes", "helm", "kubectl"]
        .into_iter()
        .find(|known| *known == name)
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

impl From<wire::ResourceChange> for Change {
    fn from(wire: wire::ResourceChange) -> Self {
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

impl From<wire::StateResource> for Existing {
    fn from(wire: wire::StateResource) -> Self {
        let values = wire
            .values
            .object()
            .filter(|_| super::clusters::is_cluster(&wire.kind));
        let server = values.and_then(|values| {
            [&values.endpoint, &values.fqdn, &values.host]
                .into_iter()
                .find_map(|text| text.text().filter(|text| !text.is_empty()))
        });
        Self {
            server: server.map(|server| server_identity(server).into()),
            provider: cluster_provider(&wire.provider_name).filter(|_| wire.mode == "managed"),
            address: wire.address.into(),
        }
    }
}

fn unreadable(problem: impl std::fmt::Display) -> Error {
    Code::Usage.error(format!("cannot read the plan: {problem}")).hint(
        "give a saved plan, the output of `terraform show -json PLAN`, or that of `terraform plan -json`",
    )
}

pub fn too_large() -> Error {
    unreadable(format!(
        "it is larger than the limit of {} GiB",
        SIZE_LIMIT >> 30
    ))
}

impl Plan {
    pub fn read(source: impl Read) -> Result<Self> {
        let mut limited = source.take(SIZE_LIMIT + 1);
        let text = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(&mut limited);
        let plan = Self::from_records(
            serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, text))
                .into_iter(),
        );
        if limited.limit() == 0 {
            Err(too_large())
        } else {
            plan
        }
    }

    fn from_records(records: impl Iterator<Item = serde_json::Result<Record>>) -> Result<Self> {
        let (mut plan, mut whole) = (Self::default(), false);
        for (record, number) in records.zip(0_usize..) {
            // serde's own message can quote a value.
            let record = record.map_err(|error| match error.classify() {
                serde_json::error::Category::Io => unreadable(std::io::Error::from(error)),
                serde_json::error::Category::Eof => {
                    unreadable(format!("it is cut off at line {}", error.line()))
                }
                _ => unreadable(format!(
                    "line {}, column {} is not a plan's JSON",
                    error.line(),
                    error.column()
                )),
            })?;
            if !record.event.is_empty() && (number == 0 || plan.is_stream) {
                whole |= record.event == "change_summary";
                plan.take_event(record);
            } else if number == 0 {
                (plan, whole) = (Self::from_document(record)?, true);
            } else {
                return Err(unreadable("it holds more than one JSON document"));
            }
        }
        match whole || plan.errored {
            true => Ok(plan),
            false if plan.is_stream => Err(unreadable("the stream ends before the plan does")),
            false => Err(unreadable("it is empty")),
        }
    }

    fn from_document(record: Record) -> Result<Self> {
        let is_plan =
            record.planned_values.is_some() || record.resource_changes.is_some() || record.errored;
        match record
            .format_version
            .as_deref()
            .and_then(|version| version.split('.').next())
        {
            Some("0" | "1") if is_plan => {}
            Some(_) if is_plan => return Err(unreadable("its format_version is newer than 1.x")),
            _ => return Err(unreadable("it is JSON, but not a plan")),
        }
        let (mut state, mut modules) = (Vec::new(), vec![record.prior_state.values.root_module]);
        while let Some(module) = modules.pop() {
            state.extend(
                module
                    .resources
                    .into_iter()
                    .filter(|resource| resource.provider.is_some() || resource.server.is_some()),
            );
            modules.extend(module.child_modules);
        }
        let vanished = record
            .resource_drift
            .into_iter()
            .filter(|drift| drift.action == Action::Delete);
        Ok(Self {
            errored: record.errored,
            version: record.terraform_version,
            changes: record.resource_changes.unwrap_or_default(),
            vanished: vanished.map(|drift| drift.address).collect(),
            state,
            configuration: record.configuration,
            variables: record.variables,
            ..Self::default()
        })
    }

    fn take_event(&mut self, record: Record) {
        self.is_stream = true;
        match (
            record.event.as_str(),
            record.change.or(record.hook),
            record.diagnostic,
        ) {
            ("planned_change", Some(change), _) => self.changes.push(Change {
                action: match change.action.as_str() {
                    "create" => Action::Create,
                    "read" => Action::Read,
                    "update" => Action::Update,
                    "replace" => Action::Replace,
                    "delete" => Action::Delete,
                    _ => Action::Nothing,
                },
                address: change.resource.addr.into(),
                kind: change.resource.resource_type.into(),
                reason: change.reason.unwrap_or_default().into(),
                deposed: false,
                eks_name: None,
                forced_by: Box::default(),
                unknown: Box::default(),
            }),
            ("resource_drift", Some(drift), _) if drift.action == "delete" => {
                self.vanished.push(drift.resource.addr.into())
            }
            ("refresh_start", Some(wire::StreamChange { resource, .. }), _) => {
                if let provider @ Some(_) = cluster_provider(&resource.resource_type)
                    .filter(|_| !super::references::is_data(&resource.addr))
                {
                    self.state.push(Existing {
                        address: resource.addr.into(),
                        provider,
                        server: None,
                    });
                }
            }
            ("diagnostic", _, Some(diagnostic)) if diagnostic.severity == "error" => {
                self.errored = true;
                self.symptoms.extend(
                    super::stream::symptom(&diagnostic)
                        .map(|symptom| (diagnostic.address, symptom)),
                );
            }
            _ => {}
        }
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name)?.value.text()
    }

    /// Older versions refuse variables beside a saved plan. Newer ones compare them with the plan's,
    /// and need again the ephemeral ones, which it leaves out.
    pub fn is_applied_with_variables(&self) -> bool {
        let version: Vec<u32> = self
            .version
            .split('.')
            .map_while(|part| part.parse().ok())
            .collect();
        version >= vec![1, 11]
            || self
                .configuration
                .root_module
                .variables
                .keys()
                .any(|name| !self.variables.contains_key(name))
    }

    /// The resources on clusters that the refresh lost, with their kind of provider.
    pub(super) fn lost(&self) -> impl Iterator<Item = (&str, ProviderKind)> {
        self.vanished
            .iter()
            .filter_map(|address| Some((&**address, cluster_provider(kind_of(address))?)))
    }

    /// The helm releases that the refresh lost and that the plan creates again.
    pub(super) fn lost_releases(&self) -> impl Iterator<Item = &str> {
        let vanished: std::collections::HashSet<_> = self.vanished.iter().collect();
        let created = self
            .changes
            .iter()
            .filter(|change| &*change.kind == "helm_release" && change.action == Action::Create);
        created
            .filter(move |change| vanished.contains(&change.address))
            .map(|change| &*change.address)
    }
}
