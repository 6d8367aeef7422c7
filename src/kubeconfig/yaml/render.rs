//! Writes new values with the indentation and line endings of the file that they go into.

use super::{
    scalar::{plain_or_quoted, quoted},
    tree::{Kind, Tree},
};
use serde_json::Value;

pub struct Style {
    pub newline: &'static str,
    /// How far the keys of a nested mapping are indented from their parent key.
    mapping_indent: usize,
    /// How far the dashes of a sequence are indented from their parent key.
    sequence_indent: usize,
    /// One level of indentation in JSON that is spread over several lines.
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

/// Writes a whole new document, in the layout that kubectl uses.
pub fn to_text(value: &Value) -> String {
    Style::default().block(value, 0).trim_start().to_owned() + "\n"
}

/// The text of a value that fits on its key's line, which is a scalar or an empty collection.
pub fn inline(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(plain_or_quoted(text)),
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
        let without_aliases = || (0..tree.nodes.len()).filter(|id| tree.resolve(*id) == *id);
        let first_indent = |is_wanted: fn(&Kind) -> bool| {
            let mut pairs = without_aliases().flat_map(|id| tree.pairs(id));
            pairs.find_map(|&[key, value]| {
                let (key, value) = (&tree.nodes[key], &tree.nodes[value]);
                let is_below =
                    is_wanted(&value.kind) && !value.flow && tree.starts_line(value.start);
                is_below.then(|| {
                    tree.column(value.start)
                        .saturating_sub(tree.column(key.entry_start))
                })
            })
        };
        let mapping_indent = first_indent(|kind| matches!(kind, Kind::Mapping(_)));
        style.mapping_indent = mapping_indent.unwrap_or(2).max(1);
        style.sequence_indent = first_indent(|kind| matches!(kind, Kind::Sequence(_))).unwrap_or(0);
        let first_key = tree.nodes.get(1);
        let indentation = first_key.and_then(|key| tree.indentation(key.entry_start));
        if let Some(indentation) = indentation.filter(|text| !text.is_empty()) {
            style.flow_indent = indentation.to_owned();
        }
        style
    }

    /// A line break and the indentation after it. Every block entry begins with one.
    pub fn line(&self, column: usize) -> String {
        format!("{}{}", self.newline, " ".repeat(column))
    }

    fn block(&self, value: &Value, column: usize) -> String {
        let entries = entries(value);
        entries
            .map(|(key, value)| self.entry(key, value, column))
            .collect()
    }

    /// The lines of a block collection whose parent key or dash is in `column`.
    pub fn below(&self, value: &Value, column: usize, under_dash: bool) -> String {
        let indent = match value {
            _ if under_dash => 2,
            Value::Array(_) => self.sequence_indent,
            _ => self.mapping_indent,
        };
        self.block(value, column + indent)
    }

    /// One entry of a block collection: a key with its value or, if there is no key, a sequence item.
    pub fn entry(&self, key: Option<&str>, value: &Value, column: usize) -> String {
        let start = key.map_or("-".to_owned(), |key| plain_or_quoted(key) + ":");
        let value = match (inline(value), key) {
            (Some(text), _) => format!(" {text}"),
            (None, Some(_)) => self.below(value, column, false),
            (None, None) => format!(" {}", self.below(value, column, true).trim_start()),
        };
        format!("{}{start}{value}", self.line(column))
    }

    /// Writes JSON. It is spread over lines that start with `indentation` if that is given.
    pub fn json(&self, key: Option<&str>, value: &Value, indentation: Option<&str>) -> String {
        let key = key.map_or(String::new(), |key| quoted(key) + ": ");
        let (open, close) = match value {
            Value::Array(_) => ('[', ']'),
            Value::Object(_) => ('{', '}'),
            Value::String(text) => return key + &quoted(text),
            _ => return format!("{key}{value}"),
        };
        let inner = indentation.map(|outer| format!("{outer}{}", self.flow_indent));
        let parts = entries(value).map(|(key, value)| self.json(key, value, inner.as_deref()));
        let (parts, newline) = (Vec::from_iter(parts), self.newline);
        match indentation.zip(inner).filter(|_| !parts.is_empty()) {
            Some((outer, inner)) => {
                let lines = parts.join(&format!(",{newline}{inner}"));
                format!("{key}{open}{newline}{inner}{lines}{newline}{outer}{close}")
            }
            None => format!("{key}{open}{}{close}", parts.join(", ")),
        }
    }
}

/// The values of a mapping with their keys, or the items of a sequence with no keys.
fn entries(collection: &Value) -> impl Iterator<Item = (Option<&str>, &Value)> {
    let items = collection.as_array().into_iter().flatten();
    let fields = collection.as_object().into_iter().flatten();
    let fields = fields.map(|(key, value)| (Some(key.as_str()), value));
    fields.chain(items.map(|item| (None, item)))
}
