//! Kubeconfigs in generated shapes, and edits whose effect is known.

use super::{Sandbox, files};
use fastrand::Rng;
use serde_json::{Value, json};

const AWKWARD: [&str; 12] = [
    "no",
    "on",
    "1_000",
    "012345678901",
    "a: b",
    "a #b",
    "ü ☸",
    "-x",
    "it's \"q\"",
    "~",
    "{a}",
    "1e3",
];

pub struct Case {
    random: Rng,
    /// What a reader must see.
    pub model: Value,
    pub text: String,
    comments: usize,
    next: usize,
    indent: usize,
    dash_indent: usize,
    flow_one_in: u32,
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (indent, dash_indent, flow_one_in) = (
            random.usize(1..5),
            random.usize(0..3) * 2,
            random.choice([3, 8, 1000]).unwrap(),
        );
        let model =
            json!({"apiVersion": "v1", "kind": "Config", "x-unknown": {"a": [1, true, "b"]}});
        let mut case = Self {
            random,
            model,
            text: String::new(),
            comments: 0,
            next: 0,
            indent,
            dash_indent,
            flow_one_in,
        };
        for list in ["clusters", "contexts", "users"] {
            if case.random.bool() {
                case.model[list] = if case.random.bool() {
                    json!([])
                } else {
                    Value::Null
                };
            }
        }
        for _ in 0..case.random.usize(0..4) {
            let (name, token) = (case.name(), case.name());
            case.put(&name, &token);
        }
        case.text = case.document();
        case
    }

    fn name(&mut self) -> String {
        self.next += 1;
        let awkward = self.random.choice(AWKWARD).unwrap();
        if self.random.bool() && !self.model.to_string().contains(&json!(awkward).to_string()) {
            awkward.to_owned()
        } else {
            format!("n{}", self.next)
        }
    }

    /// Adds or refreshes a context in the model, and gives the file to import for that.
    fn put(&mut self, name: &str, token: &str) -> Value {
        let new = files::single(
            name,
            json!({"server": format!("https://{}", hex::encode(name))}),
            json!({"token": token}),
        );
        for list in ["clusters", "contexts", "users"] {
            let mut entries = self.model[list].as_array().cloned().unwrap_or_default();
            match entries.iter_mut().find(|entry| entry["name"] == name) {
                Some(entry) => *entry = new[list][0].clone(),
                None => entries.push(new[list][0].clone()),
            }
            self.model[list] = entries.into();
        }
        self.model["current-context"] = name.into();
        new
    }

    /// Runs one random edit on `~/.kube/config`.
    pub fn edit(&mut self, sandbox: &Sandbox) -> Edit {
        let existing = self.random.choice(files::names(&self.model, "contexts"));
        match (self.random.u8(0..4), existing) {
            (0, Some(name)) => {
                sandbox.kubemoor("config use --").arg(&name).ok();
                self.model["current-context"] = name.into();
                Edit::Use
            }
            (1, Some(name)) => {
                sandbox.kubemoor("config remove --").arg(&name).ok();
                for list in ["clusters", "contexts", "users"] {
                    self.model[list]
                        .as_array_mut()
                        .unwrap()
                        .retain(|entry| entry["name"] != name);
                }
                if self.model["current-context"] == name {
                    self.model["current-context"] = "".into();
                }
                Edit::Remove
            }
            (choice, existing) => {
                let refreshed = existing.filter(|_| choice == 2);
                let (name, token, current) = (
                    refreshed.clone().unwrap_or_else(|| self.name()),
                    self.name(),
                    self.model.get("current-context").cloned(),
                );
                let new = self.put(&name, &token);
                match current {
                    Some(current) => self.model["current-context"] = current,
                    None => drop(
                        self.model
                            .as_object_mut()
                            .unwrap()
                            .shift_remove("current-context"),
                    ),
                }
                sandbox
                    .kubemoor("config import - --keep-context")
                    .stdin(new.to_string())
                    .ok();
                if refreshed.is_some() {
                    Edit::Refresh
                } else {
                    Edit::Add
                }
            }
        }
    }

    fn comment(&mut self) -> String {
        self.comments += 1;
        if self.random.u8(0..5) == 0 {
            format!(" # c{}: [é", self.comments)
        } else {
            String::new()
        }
    }

    fn scalar(&mut self, value: &Value) -> String {
        match (value.as_str(), self.random.u8(0..3)) {
            (Some(text), 0) => format!("'{}'", text.replace('\'', "''")),
            (Some(text), 1) if !text.is_empty() && !AWKWARD.contains(&text) => text.to_owned(),
            _ => value.to_string(),
        }
    }

    fn flow(&mut self, value: &Value, column: usize) -> String {
        let (open, parts, close): (_, Vec<_>, _) = match value {
            Value::Array(items) => (
                '[',
                items.iter().map(|item| self.flow(item, column)).collect(),
                ']',
            ),
            Value::Object(map) => (
                '{',
                map.iter()
                    .map(|(key, value)| format!("{key}: {}", self.flow(value, column)))
                    .collect(),
                '}',
            ),
            _ => return self.scalar(value),
        };
        let mut text = open.to_string();
        let trailing_comma = self.random.u8(0..4) == 0;
        for (index, part) in parts.iter().enumerate() {
            text += part;
            text += if index + 1 < parts.len() || trailing_comma {
                ", "
            } else {
                ""
            };
            if self.random.u8(0..4) == 0 {
                text += &format!("{}\n{:column$}  ", self.comment(), "");
            }
        }
        format!("{text}{close}")
    }

    /// What follows a key's colon or a dash in `column`.
    fn block(&mut self, value: &Value, column: usize, under_dash: bool) -> String {
        let inner = column
            + if under_dash {
                2
            } else if value.is_array() {
                self.dash_indent
            } else {
                self.indent
            };
        let entries: Vec<_> = match value {
            Value::Null if self.random.bool() => return self.comment(),
            Value::String(text) if !text.is_empty() && self.random.u8(0..12) == 0 => {
                return format!(" |-\n{:column$}  {text}", "");
            }
            Value::Array(items) => items.iter().map(|item| ("-".to_owned(), item)).collect(),
            Value::Object(map) => map
                .iter()
                .map(|(key, value)| (format!("{key}:"), value))
                .collect(),
            _ => Vec::new(),
        };
        if entries.is_empty() || self.random.u32(0..self.flow_one_in) == 0 {
            return format!(" {}{}", self.flow(value, column), self.comment());
        }
        let anchor = if self.random.u8(0..8) == 0 {
            format!(" &a{}", self.random.u32(..))
        } else {
            String::new()
        };
        let lines = self.lines(entries, inner);
        if under_dash && anchor.is_empty() && !lines.trim_start().starts_with('#') {
            format!(" {}", lines.trim_start())
        } else {
            format!("{anchor}{}{lines}", self.comment())
        }
    }

    fn lines(&mut self, mut entries: Vec<(String, &Value)>, column: usize) -> String {
        if entries.first().is_some_and(|(lead, _)| lead != "-") {
            self.random.shuffle(&mut entries);
        }
        let mut text = String::new();
        for (lead, value) in entries {
            match self.random.u8(0..10) {
                0 => text += "\n",
                1 => text += &format!("\n{}", self.comment().trim_start()),
                _ => {}
            }
            text += &format!(
                "\n{:column$}{lead}{}",
                "",
                self.block(value, column, lead == "-")
            );
        }
        text
    }

    fn document(&mut self) -> String {
        let model = self.model.clone();
        let body = match self.random.u8(0..10) {
            0 => model.to_string(),
            1 => format!("{model:#}"),
            2 => format!("---\n{}", self.flow(&model, 0)),
            _ => self.lines(
                model
                    .as_object()
                    .unwrap()
                    .iter()
                    .map(|(key, value)| (format!("{key}:"), value))
                    .collect(),
                0,
            ),
        };
        let start = if body.starts_with('\n') {
            self.random
                .choice(["", "---", "# top\n--- # marker", "%YAML 1.1\n---"])
                .unwrap()
        } else {
            ""
        };
        let end = if body.starts_with('\n') {
            self.random
                .choice([
                    "",
                    "\n",
                    "\n\n# end",
                    "\n...\n",
                    "\n---\nsecond: document\n",
                ])
                .unwrap()
        } else {
            "\n"
        };
        let text = format!(
            "{}{start}{body}{end}",
            if self.random.u8(0..6) == 0 {
                "\u{feff}"
            } else {
                ""
            }
        );
        if self.random.u8(0..4) == 0 {
            text.replace('\n', "\r\n")
        } else {
            text
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    Add,
    Refresh,
    Use,
    Remove,
}
