//! Writes new values in the manner of the file that they go into.

use super::{
    scalar::{block_string, quoted},
    tree::{Kind, Tree},
};
use serde_json::Value;

pub struct Style {
    pub newline: &'static str,
    /// From a key to the keys below it.
    mapping_indent: usize,
    /// From a key to the dashes below it.
    sequence_indent: usize,
    /// One level inside JSON that is spread over lines.
    flow_indent: String,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            newline: "\n",
            mapping_indent: 2,
            sequence_indent: 0,
            flow_indent: "  ".to_owned(),
        }
    }
}

/// A whole new document, laid out as kubectl does.
pub fn to_text(value: &Value) -> String {
    Style::default().block(value, 0).trim_start().to_owned() + "\n"
}

/// A scalar or an empty collection, which stands on its key's line.
pub fn inline(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(block_string(text)),
        Value::Array(items) if !items.is_empty() => None,
        Value::Object(fields) if !fields.is_empty() => None,
        _ => Some(value.to_string()),
    }
}

impl Style {
    pub fn of(tree: &Tree) -> Self {
        let mut style = Self::default();
        match tree.text.as_bytes().get(tree.line_end(0)..) {
            Some([b'\r', b'\n', ..]) => style.newline = "\r\n",
            Some([b'\r', ..]) => style.newline = "\r",
            _ => {}
        }
        let first_indent = |wanted: fn(&Kind) -> bool| {
            let written =
                (0..tree.nodes.len()).filter(|id| matches!(tree.nodes[*id].kind, Kind::Mapping(_)));
            written
                .flat_map(|id| tree.pairs(id))
                .find_map(|&[key, value]| {
                    let (key, value) = (&tree.nodes[key], &tree.nodes[value]);
                    let below = wanted(&value.kind) && !value.flow && tree.starts_line(value.start);
                    below.then(|| {
                        tree.column(value.start)
                            .saturating_sub(tree.column(key.lead))
                    })
                })
        };
        style.mapping_indent = first_indent(|kind| matches!(kind, Kind::Mapping(_)))
            .unwrap_or(2)
            .max(1);
        style.sequence_indent = first_indent(|kind| matches!(kind, Kind::Sequence(_))).unwrap_or(0);
        if let Some(first) = tree
            .nodes
            .get(1)
            .filter(|node| tree.starts_line(node.lead) && tree.column(node.lead) > 0)
        {
            style.flow_indent = tree.text[tree.line_start(first.lead)..first.lead].to_owned();
        }
        style
    }

    /// A line break and the indentation after it. Every block entry begins with one.
    pub fn line(&self, column: usize) -> String {
        format!("{}{}", self.newline, " ".repeat(column))
    }

    fn block(&self, value: &Value, column: usize) -> String {
        match value {
            Value::Array(items) => items.iter().map(|item| self.item(item, column)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, value)| self.pair(key, value, column))
                .collect(),
            _ => String::new(),
        }
    }

    /// The lines of a collection under a key or dash in `column`.
    pub fn below(&self, value: &Value, column: usize, under_dash: bool) -> String {
        let indent = match value {
            _ if under_dash => 2,
            Value::Array(_) => self.sequence_indent,
            _ => self.mapping_indent,
        };
        self.block(value, column + indent)
    }

    pub fn pair(&self, key: &str, value: &Value, column: usize) -> String {
        let value = inline(value).map_or_else(
            || self.below(value, column, false),
            |text| format!(" {text}"),
        );
        format!("{}{}:{value}", self.line(column), block_string(key))
    }

    pub fn item(&self, value: &Value, column: usize) -> String {
        let value = inline(value)
            .unwrap_or_else(|| self.below(value, column, true).trim_start().to_owned());
        format!("{}- {value}", self.line(column))
    }

    /// JSON: on one line, or spread over lines that start with `margin`.
    pub fn json(&self, key: Option<&str>, value: &Value, margin: Option<&str>) -> String {
        let key = key
            .map(|key| format!("{}: ", quoted(key)))
            .unwrap_or_default();
        let inner = margin.map(|margin| format!("{margin}{}", self.flow_indent));
        let inner = inner.as_deref();
        let (open, parts, close): (_, Vec<_>, _) = match value {
            Value::Array(items) => (
                '[',
                items
                    .iter()
                    .map(|item| self.json(None, item, inner))
                    .collect(),
                ']',
            ),
            Value::Object(map) => (
                '{',
                map.iter()
                    .map(|(key, value)| self.json(Some(key), value, inner))
                    .collect(),
                '}',
            ),
            Value::String(text) => return key + &quoted(text),
            _ => return format!("{key}{value}"),
        };
        match margin.zip(inner).filter(|_| !parts.is_empty()) {
            Some((margin, inner)) => {
                let line = format!("{}{inner}", self.newline);
                format!(
                    "{key}{open}{line}{}{}{margin}{close}",
                    parts.join(&format!(",{line}")),
                    self.newline
                )
            }
            None => format!("{key}{open}{}{close}", parts.join(", ")),
        }
    }
}
