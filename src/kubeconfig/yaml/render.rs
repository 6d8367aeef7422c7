//! Writes new values with the indentation and line endings of the file that they go into.

use super::{
    scalar::{plain_or_quoted, quoted},
    tree::{Kind, Tree},
};
use serde_json::Value;
use std::borrow::Cow;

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
    let mut text = String::new();
    Style::default().write_block(&mut text, value, 0, true);
    text + "\n"
}

/// The text of a value that fits on its key's line, which is a scalar or an empty collection.
pub fn inline(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(plain_or_quoted(text)),
        Value::Array(items) if !items.is_empty() => None,
        Value::Object(fields) if !fields.is_empty() => None,
        _ => Some(value.to_string().into()),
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

    /// The lines of a block collection whose parent key or dash is in `column`.
    pub fn below(&self, value: &Value, column: usize, under_dash: bool) -> String {
        let mut text = String::new();
        self.write_block(
            &mut text,
            value,
            column + self.indent(value, under_dash),
            false,
        );
        text
    }

    /// One entry of a block collection: a key with its value or, if there is no key, a sequence item.
    pub fn entry(&self, key: Option<&str>, value: &Value, column: usize) -> String {
        let mut text = self.line(column);
        self.write_entry(&mut text, key, value, column);
        text
    }

    fn indent(&self, value: &Value, under_dash: bool) -> usize {
        match value {
            _ if under_dash => 2,
            Value::Array(_) => self.sequence_indent,
            _ => self.mapping_indent,
        }
    }

    /// With `is_in_line`, the first entry goes on the line that has already begun.
    fn write_block(&self, text: &mut String, value: &Value, column: usize, is_in_line: bool) {
        for (index, (key, value)) in entries(value).enumerate() {
            if index > 0 || !is_in_line {
                text.push_str(self.newline);
                text.extend(std::iter::repeat_n(' ', column));
            }
            self.write_entry(text, key, value, column);
        }
    }

    fn write_entry(&self, text: &mut String, key: Option<&str>, value: &Value, column: usize) {
        match key {
            Some(key) => text.extend([&*plain_or_quoted(key), ":"]),
            None => text.push('-'),
        }
        if let Some(inline) = inline(value) {
            return text.extend([" ", &*inline]);
        }
        let under_dash = key.is_none();
        text.extend(under_dash.then_some(' '));
        self.write_block(
            text,
            value,
            column + self.indent(value, under_dash),
            under_dash,
        );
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
