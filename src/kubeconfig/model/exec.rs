//! The `exec` section of a user.

use super::fields::{fields_mut, is_set, items, items_mut, text};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub struct Exec<'a>(pub &'a Value);

impl<'a> Exec<'a> {
    pub fn command(self) -> Option<&'a str> {
        text(self.0, "command")
    }

    /// The command's file name in lower case, without what Windows appends.
    pub fn program_name(self) -> Option<String> {
        self.command().map(program_name)
    }

    pub fn api_version(self) -> Option<&'a str> {
        text(self.0, "apiVersion")
    }

    pub fn interactive_mode(self) -> Option<&'a str> {
        text(self.0, "interactiveMode")
    }

    pub fn install_hint(self) -> Option<&'a str> {
        text(self.0, "installHint")
    }

    pub fn provides_cluster_info(self) -> bool {
        is_set(self.0, "provideClusterInfo")
    }

    pub fn arguments(self) -> Vec<String> {
        let as_text = |word: &Value| match word {
            Value::String(word) => word.clone(),
            other => other.to_string(),
        };
        items(&self.0["args"]).iter().map(as_text).collect()
    }

    pub fn has_only_string_arguments(self) -> bool {
        items(&self.0["args"]).iter().all(Value::is_string)
    }

    /// Each variable's name and value, in order.
    pub fn variables(self) -> impl Iterator<Item = (String, String)> {
        items(&self.0["env"]).iter().filter_map(|variable| {
            let value = text(variable, "value").unwrap_or_default();
            Some((text(variable, "name")?.to_owned(), value.to_owned()))
        })
    }

    /// The command with its arguments and variables.
    pub(super) fn invocation(self) -> Value {
        let variables: Vec<_> = self.variables().collect();
        json!([self.command(), self.arguments(), variables])
    }

    /// Equal for two sections that kubectl runs in the same way.
    pub(super) fn meaning(self) -> Value {
        json!([
            self.invocation(),
            self.api_version(),
            self.interactive_mode().unwrap_or("IfAvailable"),
            self.provides_cluster_info(),
        ])
    }
}

pub(super) fn program_name(command: &str) -> String {
    let name = command.rsplit(['/', '\\']).next().unwrap_or_default();
    let name = name.to_lowercase();
    name.trim_end_matches(".exe")
        .trim_end_matches(".cmd")
        .to_owned()
}

/// An `exec` section that is being changed. Fields that are not set through it stay.
pub struct ExecMut<'a>(pub &'a mut Value);

impl ExecMut<'_> {
    pub fn view(&self) -> Exec<'_> {
        Exec(self.0)
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        fields_mut(self.0).insert(key.to_owned(), value.into());
    }

    pub fn set_api_version(&mut self, version: &str) {
        self.set("apiVersion", version);
    }

    pub fn set_command(&mut self, command: &str, arguments: &[String]) {
        self.set("command", command);
        self.set("args", arguments);
    }

    pub fn set_interactive_mode(&mut self, mode: &str) {
        self.set("interactiveMode", mode);
    }

    pub fn set_install_hint(&mut self, hint: &str) {
        self.set("installHint", hint);
    }

    pub fn remove_install_hint(&mut self) {
        fields_mut(self.0).shift_remove("installHint");
    }

    pub fn provide_cluster_info(&mut self) {
        self.set("provideClusterInfo", true);
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        let variables = items_mut(fields_mut(self.0).entry("env").or_insert(Value::Null));
        match variables.iter_mut().rfind(|known| known["name"] == name) {
            Some(known) => known["value"] = value.into(),
            None => variables.push(json!({"name": name, "value": value})),
        }
    }

    pub fn remove_variables(&mut self, names: &[&str]) {
        if let Some(variables) = self.0.get_mut("env").and_then(Value::as_array_mut) {
            variables.retain(|variable| !names.iter().any(|name| variable["name"] == *name));
        }
    }
}
