//! The parts that we read of `terraform show -json` and of the `plan -json` stream.

use super::lenient::{Lenient, Text};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use std::collections::BTreeMap;

/// A whole plan, or one line of a stream.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Record {
    pub format_version: Option<String>,
    pub terraform_version: String,
    pub planned_values: Option<IgnoredAny>,
    pub resource_changes: Option<Vec<super::plan::Change>>,
    pub resource_drift: Vec<super::plan::Change>,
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

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub value: Text,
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

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State {
    pub values: StateValues,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateValues {
    pub root_module: StateModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateModule {
    pub resources: Vec<super::plan::Existing>,
    pub child_modules: Vec<StateModule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateResource {
    pub address: String,
    pub mode: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub provider_name: String,
    pub values: Lenient<Endpoints>,
}

/// Where each cloud's cluster keeps its address.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Endpoints {
    pub endpoint: Text,
    pub fqdn: Text,
    pub host: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration {
    pub provider_config: BTreeMap<String, ProviderBlock>,
    pub root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ProviderBlock {
    pub name: String,
    pub full_name: String,
    pub module_address: String,
    pub expressions: Lenient<Connection>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Connection {
    pub host: Option<Lenient<Expression>>,
    pub config_path: Option<IgnoredAny>,
    pub config_paths: Option<IgnoredAny>,
    pub config_context: Option<Lenient<Expression>>,
    pub load_config_file: Option<Value>,
    pub exec: Lenient<Exec>,
    /// helm's settings: a block before version 3, and since then one expression.
    pub kubernetes: Lenient<Connection>,
    pub references: Vec<String>,
    pub constant_value: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Exec {
    pub args: Lenient<Expression>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Expression {
    pub references: Vec<String>,
    pub constant_value: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Module {
    pub resources: Vec<Declaration>,
    pub module_calls: BTreeMap<String, ModuleCall>,
    pub outputs: BTreeMap<String, Output>,
    pub variables: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Declaration {
    pub address: String,
    pub provider_config_key: String,
    pub depends_on: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModuleCall {
    pub expressions: BTreeMap<String, Lenient<Expression>>,
    pub depends_on: Vec<String>,
    pub module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Output {
    pub expression: Lenient<Expression>,
}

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
