//! The JSON syntax. Without a provider's schema a nested block looks like an object, and is read
//! as one; [`Body::nested`] finds either.

use super::{Argument, Block, Body, Expression, Position, Shape, body::Lines, one_line, quoted};
use serde_json::Value;
use std::path::Path;

pub(super) fn parse(file: &Path, text: &str) -> Result<Body, String> {
    let value: Value = serde_json::from_str(text).map_err(|error| {
        let line = error.line();
        format!("line {line} is not JSON, or passes the limit of 128 nested levels")
    })?;
    let mut reader = Reader {
        text,
        offset: 0,
        lines: Lines::new(file, text),
    };
    let mut blocks = Vec::new();
    for argument in objects(reader.expression(&value)).flat_map(|(body, _)| body.arguments) {
        let label_count = match argument.name.as_str() {
            "resource" | "data" | "ephemeral" => 2,
            "provider" | "module" | "variable" | "output" => 1,
            _ => 0,
        };
        let name = argument.name.as_str();
        unfold(name, Vec::new(), label_count, argument.value, &mut blocks);
    }
    Ok(Body {
        arguments: Vec::new(),
        blocks,
    })
}

/// At every level of a block, a list of objects may stand in place of one object.
fn objects(value: Expression) -> impl Iterator<Item = (Body, Position)> {
    let items = match value.shape {
        Shape::List(items) => items,
        _ => vec![value],
    };
    items.into_iter().filter_map(|item| match item.shape {
        Shape::Object(body) => Some((body, item.at)),
        _ => None,
    })
}

fn unfold(
    name: &str,
    labels: Vec<String>,
    wanted: usize,
    value: Expression,
    into: &mut Vec<Block>,
) {
    for (mut body, at) in objects(value) {
        // This key holds a comment.
        body.arguments.retain(|argument| argument.name != "//");
        if labels.len() < wanted {
            for argument in body.arguments {
                let labels = [&labels[..], &[argument.name]].concat();
                unfold(name, labels, wanted, argument.value, into);
            }
        } else {
            into.push(Block {
                name: name.to_owned(),
                labels: labels.clone(),
                body,
                at,
            });
        }
    }
}

/// serde keeps no positions, but it keeps the order of keys, so each is found after the last.
struct Reader<'a> {
    text: &'a str,
    offset: usize,
    lines: Lines,
}

impl Reader<'_> {
    fn advance_to(&mut self, key: &str) {
        let rest = &self.text[self.offset..];
        let spelled = Value::from(key).to_string();
        let found = rest.find(&spelled);
        self.offset += found.map_or(rest.len(), |at| at + spelled.len());
    }

    fn expression(&mut self, value: &Value) -> Expression {
        let at = self.lines.position(self.offset);
        let mut references = Vec::new();
        let (source, shape) = match value {
            Value::Null => (value.to_string(), Shape::Null),
            Value::Bool(flag) => (value.to_string(), Shape::Bool(*flag)),
            Value::Number(_) => (value.to_string(), Shape::Other),
            Value::String(text) => match hcl_edit::parser::parse_template(text) {
                Ok(template) if text.contains("${") || text.contains("%{") => {
                    let written = one_line::write_template(&template);
                    references = written.references;
                    (written.text, Shape::Other)
                }
                _ => (quoted(text), Shape::Text(text.clone())),
            },
            Value::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| self.expression(item)).collect();
                references.extend(items.iter().flat_map(|item| item.references.clone()));
                let sources: Vec<_> = items.iter().map(|item| item.source.as_str()).collect();
                (format!("[{}]", sources.join(", ")), Shape::List(items))
            }
            Value::Object(fields) => {
                let (mut body, mut sources) = (Body::default(), Vec::new());
                for (name, value) in fields {
                    self.advance_to(name);
                    let value = self.expression(value);
                    references.extend(value.references.iter().cloned());
                    sources.push(format!("{} = {}", quoted(name), value.source));
                    body.arguments.push(Argument {
                        name: name.clone(),
                        value,
                    });
                }
                (format!("{{ {} }}", sources.join(", ")), Shape::Object(body))
            }
        };
        Expression {
            source,
            references,
            shape,
            at,
        }
    }
}
