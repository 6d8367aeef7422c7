//! Reads `terraform show -json` and the `plan -json` stream, without holding either whole.

use super::{
    change::{Action, Change},
    configuration::{Configuration, Variable},
    event::{Diagnostic, StreamChange, symptom},
    model::Plan,
    state::{Existing, State},
};
use crate::{
    error::{Code, Error, Result},
    terraform::{address::is_data, catalog::cluster_provider},
};
use serde::{Deserialize, de::IgnoredAny};
use std::{
    collections::BTreeMap,
    io::{BufReader, Read},
};

pub const SIZE_LIMIT: u64 = 1 << 30;

/// A whole plan, or one line of a stream.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Record {
    pub format_version: Option<String>,
    pub terraform_version: String,
    pub planned_values: Option<IgnoredAny>,
    pub resource_changes: Option<Vec<Change>>,
    pub resource_drift: Vec<Change>,
    pub prior_state: State,
    pub configuration: Configuration,
    pub variables: BTreeMap<String, Variable>,
    pub errored: bool,

    #[serde(rename = "type")]
    pub event: String,
    pub change: Option<StreamChange>,
    pub hook: Option<StreamChange>,
    pub diagnostic: Option<Diagnostic>,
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
            ("refresh_start", Some(StreamChange { resource, .. }), _) => {
                if let provider @ Some(_) =
                    cluster_provider(&resource.resource_type).filter(|_| !is_data(&resource.addr))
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
                self.symptoms
                    .extend(symptom(&diagnostic).map(|symptom| (diagnostic.address, symptom)));
            }
            _ => {}
        }
    }
}
