//! The configuration that a plan carries: references, but no expressions and no locals.

use super::lenient::{Lenient, Text};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub value: Text,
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
