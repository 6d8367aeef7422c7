//! Reads a plan in any of its formats, without holding all of its text in memory.

use super::{
    Plan, PlanFormat,
    change::{Action, Change, PlannedChange},
    event::{EventCounts, EventDiagnostic, EventSubject},
    json::{JsonError, JsonReader, JsonResult, VALUE_LIMIT},
    log,
    state::{StateReader, each_resource},
};
use crate::{
    report::{Code, Error, Result},
    terraform::config::{Configuration, OUR_VARIABLE, OUR_VARIABLE_FORMAT},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read},
    rc::Rc,
};

pub const SIZE_LIMIT: u64 = 1 << 30;

/// Either a whole plan or one line of a stream.
#[derive(Default)]
pub(super) struct Record {
    format_version: Option<String>,
    terraform_version: String,
    /// Whether it has planned values or changes, which a state lacks.
    is_plan: bool,
    resource_changes: Vec<Rc<Change>>,
    resource_drift: Vec<Rc<Change>>,
    prior_state: StateReader,
    configuration: Configuration,
    variables: BTreeMap<String, WireVariable>,
    output_changes: WireOutputs,
    errored: Option<bool>,
    complete: Option<bool>,

    pub kind: String,
    pub terraform: Option<String>,
    pub tofu: Option<String>,
    pub change: Option<EventSubject>,
    pub changes: Option<EventCounts>,
    pub hook: Option<EventSubject>,
    pub diagnostic: Option<EventDiagnostic>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireVariable {
    value: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireOutputs {
    kubemoor_probe: WireOutput,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireOutput {
    after: Value,
}

fn unreadable(problem: impl std::fmt::Display) -> Error {
    Code::Usage.error(format!("cannot read the plan: {problem}")).hint(
        "pass a saved plan, the output of `terraform show -json PLAN`, or the output of `terraform plan`",
    )
}

pub fn too_large() -> Error {
    let limit = SIZE_LIMIT >> 30;
    unreadable(format!("it is larger than the limit of {limit} GiB"))
}

impl Plan {
    /// Reads JSON only: that of `show -json`, or a stream.
    pub fn read(source: impl Read) -> Result<Self> {
        within_limit(source, |text| from_json(text))
    }

    /// Reads what Terraform has just printed, which is a whole plan or only its errors.
    pub fn of_output(mut output: &[u8]) -> Self {
        let plan = log::read(&mut output).unwrap_or_default().pop();
        Self {
            form: PlanFormat::Log,
            ..plan.unwrap_or_default()
        }
    }

    /// Reads JSON, or a text log. A Terragrunt log has a plan for each unit.
    pub fn read_any(source: impl Read) -> Result<Vec<Self>> {
        within_limit(source, |text| {
            let start = start_of(text).map_err(unreadable)?;
            let first = String::from_utf8_lossy(start.trim_ascii_start());
            let first_line = first.lines().next().unwrap_or("{");
            let is_json = first_line.starts_with('{') && !log::is_terragrunts_json(first_line);
            let mut whole = (&start[..]).chain(text);
            if is_json {
                from_json(&mut whole).map(|plan| vec![plan])
            } else {
                from_log(&mut whole)
            }
        })
    }
}

/// Reads any blank lines at the start, and enough text after them to tell the format.
fn start_of(text: &mut Decoded) -> io::Result<Vec<u8>> {
    const LENGTH: u64 = 1 << 16;
    let mut start = Vec::new();
    while text.take(LENGTH).read_to_end(&mut start)? > 0 && start.trim_ascii().is_empty() {
        start.truncate(LENGTH as usize);
    }
    text.take(LENGTH).read_to_end(&mut start)?;
    Ok(start)
}

type Decoded<'a> = BufReader<&'a mut dyn Read>;

fn within_limit<T>(source: impl Read, read: impl FnOnce(&mut Decoded) -> Result<T>) -> Result<T> {
    let mut limited = source.take(SIZE_LIMIT + 1);
    let mut text = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(&mut limited);
    let plan = read(&mut BufReader::with_capacity(1 << 16, &mut text));
    if limited.limit() == 0 {
        return Err(too_large());
    }
    plan
}

fn from_log(text: &mut impl BufRead) -> Result<Vec<Plan>> {
    const CUT_OFF: &str =
        "the log ends before the plan is complete, or its `Plan:` line is damaged";
    let mut plans = log::read(text).map_err(unreadable)?;
    let has_ended = |plan: &Plan| plan.is_whole || plan.errored;
    if plans.is_empty() {
        return Err(unreadable(
            "line 1 does not start a plan's JSON, and no line looks like the output of `plan` or `apply`",
        ));
    } else if !plans.iter().any(has_ended) {
        return Err(unreadable(CUT_OFF));
    }
    // A Terragrunt unit whose log is cut off must not hide what another unit's plan destroys.
    for plan in plans.iter_mut().filter(|plan| !has_ended(plan)) {
        plan.gap = Some(CUT_OFF.to_owned());
    }
    Ok(plans)
}

fn from_json(text: &mut dyn Read) -> Result<Plan> {
    let mut json = JsonReader::new(text);
    let mut next = || Record::read(&mut json).map_err(not_json);
    let second_document = || unreadable("it holds more than one JSON document");
    let first = next()?.ok_or_else(|| unreadable("it is empty"))?;
    if first.kind.is_empty() {
        let plan = first.into_plan()?;
        return next()?.map_or(Ok(plan), |_| Err(second_document()));
    }
    let mut plan = Plan {
        form: PlanFormat::Stream,
        ..Plan::default()
    };
    plan.take_event(first);
    while let Some(record) = next()? {
        if record.kind.is_empty() {
            return Err(second_document());
        }
        plan.take_event(record);
    }
    if plan.is_whole || plan.errored {
        Ok(plan)
    } else {
        Err(unreadable(
            "the output of `plan -json` ends before the plan is complete",
        ))
    }
}

fn not_json(error: JsonError) -> Error {
    match error {
        JsonError::Io(error) => unreadable(error),
        JsonError::TooLarge => unreadable(format!(
            "one of its resources or values is larger than the limit of {} MiB",
            VALUE_LIMIT >> 20
        )),
        JsonError::CutOff { line } => unreadable(format!("the JSON is cut off at line {line}")),
        JsonError::Invalid { line, column } => unreadable(format!(
            "line {line}, column {column} is not valid in a plan's JSON"
        )),
    }
}

fn read_changes(json: &mut JsonReader, changes: &mut Vec<Rc<Change>>) -> JsonResult<bool> {
    json.array(|json| json.value().map(|PlannedChange(it)| changes.push(it)))
}

impl Record {
    /// Returns `None` unless the line is one record and nothing else.
    pub fn in_line(line: &str) -> Option<Self> {
        let mut source = line.as_bytes();
        let mut json = JsonReader::new(&mut source);
        let record = Self::read(&mut json).ok()?;
        record.filter(|_| matches!(json.is_at_end(), Ok(true)))
    }

    /// Returns `None` at the end of the text.
    fn read(json: &mut JsonReader) -> JsonResult<Option<Self>> {
        if json.is_at_end()? {
            return Ok(None);
        }
        let mut record = Self::default();
        // Two lines that have run together repeat a key, and the second value would hide the first.
        let mut seen = Vec::new();
        json.object(|json, key| {
            if seen.iter().any(|seen| seen == key) {
                return Err(json.invalid_here());
            } else if record.read_field(json, key)? {
                seen.push(key.to_owned());
            }
            Ok(())
        })?;
        Ok(Some(record))
    }

    /// Returns false for a field that is skipped.
    fn read_field(&mut self, json: &mut JsonReader, key: &str) -> JsonResult<bool> {
        match key {
            "planned_values" => self.is_plan |= each_resource(json, &mut |IgnoredAny| {})?,
            "resource_changes" => self.is_plan |= read_changes(json, &mut self.resource_changes)?,
            "resource_drift" => _ = read_changes(json, &mut self.resource_drift)?,
            "prior_state" => self.prior_state.read(json)?,
            "format_version" => self.format_version = json.value()?,
            "terraform_version" => self.terraform_version = json.value()?,
            "configuration" => self.configuration = json.value()?,
            "variables" => self.variables = json.value()?,
            "output_changes" => self.output_changes = json.value()?,
            "errored" => self.errored = json.value()?,
            "complete" => self.complete = json.value()?,
            "type" => self.kind = json.value()?,
            "terraform" => self.terraform = json.value()?,
            "tofu" => self.tofu = json.value()?,
            "change" => self.change = json.value()?,
            "changes" => self.changes = json.value()?,
            "hook" => self.hook = json.value()?,
            "diagnostic" => self.diagnostic = json.value()?,
            _ => return json.skip().map(|()| false),
        }
        Ok(true)
    }

    fn into_plan(self) -> Result<Plan> {
        let errored = self.errored == Some(true);
        let is_plan = self.is_plan || errored;
        let version = self.format_version.as_deref();
        match version.and_then(|version| version.split('.').next()) {
            Some("0" | "1") if is_plan => {}
            Some(_) if is_plan => {
                return Err(unreadable(
                    "its format_version is newer than 1.x, the latest that this version of kubemoor reads",
                ));
            }
            _ => return Err(unreadable("it is JSON, but not a plan")),
        }
        // The variable is an empty object if a killed run has only left its files behind.
        let ours = self.variables.get(OUR_VARIABLE).map(|ours| &ours.value);
        let is_set = |ours: &&Value| ours.as_object().is_some_and(|fields| !fields.is_empty());
        if (ours.filter(is_set)).is_some_and(|ours| ours["version"] != OUR_VARIABLE_FORMAT) {
            return Err(Code::Usage
                .error("cannot read the plan: another version of kubemoor made it")
                .hint("plan again with this version of kubemoor"));
        }
        let drift = self.resource_drift.iter();
        let deleted_outside = drift.filter(|drift| drift.action == Action::Delete);
        let variables = self.variables.into_iter();
        Ok(Plan {
            form: PlanFormat::Json,
            errored,
            hides_outcome: self.errored.is_none(),
            version: self.terraform_version,
            changes: self.resource_changes,
            is_targeted: self.complete == Some(false) && !errored,
            rescue_output: self.output_changes.kubemoor_probe.after,
            is_opentofus: self.configuration.uses_opentofu_registry,
            deleted_outside: deleted_outside.map(|drift| drift.address.clone()).collect(),
            state: self.prior_state.resources,
            configuration: self.configuration,
            variables: variables.map(|(name, wire)| (name, wire.value)).collect(),
            ..Plan::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_unreadable_input_has_its_own_message() {
        let inputs = [
            "",
            "hello",
            "a.b: Refreshing state...",
            r#"{"format_version": "1.0", "values": {}}"#,
            r#"{"format_version": "2.0", "planned_values": {}}"#,
            r#"{"format_version": "1.2", "errored": "SECRET"}"#,
            r#"{"format_version": "1.2", "#,
            r#"{"format_version": "1.2", "errored": true} {}"#,
            r#"{"format_version": "1.2", "errored": true, "variables": {"kubemoor_saved": {"value": {"version": 1}}}}"#,
            r#"{"type": "version"}"#,
            r#"{"change": {"action": "replace"}, "change": {}, "type": "planned_change"}"#,
        ];
        let message = |input: &str| {
            let error = Plan::read_any(input.as_bytes()).err().unwrap();
            format!("input: {input:?}\n{}\n", error.message)
        };
        insta::assert_snapshot!(inputs.map(message).join("\n"));
    }

    #[test]
    fn a_stream_that_has_lost_the_line_of_a_replacement_has_a_gap() {
        let whole = include_str!("../../../tests/plans/cluster-replaced.stream.jsonl");
        assert_eq!(Plan::read(whole.as_bytes()).unwrap().gap, None);
        let lines = whole.split_inclusive('\n');
        let damaged: String = lines.filter(|line| !line.contains("\"replace\"")).collect();
        assert_eq!(
            Plan::read(damaged.as_bytes()).unwrap().gap.unwrap(),
            "its summary counts 1 to destroy, but only 0 could be read"
        );
    }
}
