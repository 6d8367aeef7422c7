//! The JSON syntax. Without a provider's schema a nested block looks like an object, and is read
//! as one; [`Body::nested`] finds either.

use super::{Argument, Block, Body, Expression, Shape, body::Lines, native};
use crate::diagnostic::Place;
use hcl_edit::template::StringTemplate;
use serde_json::Value;

pub(super) fn parse(file: &str, text: &str) -> Result<Body, String> {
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
fn objects(value: Expression) -> impl Iterator<Item = (Body, Option<Place>)> {
    let items = match value.shape {
        Shape::List(items) => items,
        _ => vec![value],
    };
    items.into_iter().filter_map(|item| match item.shape {
        Shape::Object(body) => Some((*body, item.at)),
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
        let at = self.lines.place(self.offset);
        let shape = match value {
            Value::String(text) => template(text).unwrap_or_else(|| Shape::Text(text.clone())),
            Value::Array(items) => {
                Shape::List(items.iter().map(|item| self.expression(item)).collect())
            }
            Value::Object(fields) => {
                let field = |(name, value): (&String, _)| {
                    self.advance_to(name);
                    Argument {
                        name: name.clone(),
                        value: self.expression(value),
                    }
                };
                Shape::object(fields.iter().map(field).collect())
            }
            scalar => Expression::constant(scalar.clone()).shape,
        };
        Expression { shape, at }
    }
}

/// `None` for a string that is only text.
fn template(text: &str) -> Option<Shape> {
    if !text.contains("${") && !text.contains("%{") {
        return None;
    }
    let parsed = StringTemplate::from(hcl_edit::parser::parse_template(text).ok()?);
    let parsed = hcl_edit::expr::Expression::from(parsed);
    let references = native::references(&parsed);
    Some(Shape::computed(Some(parsed.to_string()), references))
}
