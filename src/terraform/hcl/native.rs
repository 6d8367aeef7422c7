//! From hcl-edit's syntax tree to our own.

use super::{Argument, Block, Body, Expression, Position, Shape, body::Lines, one_line};
use hcl_edit::{
    Span,
    expr::{self, ObjectKey},
    structure,
};
use std::path::Path;

pub(super) fn parse(file: &Path, text: &str) -> Result<Body, String> {
    let parsed = hcl_edit::parser::parse_body(text).map_err(|error| {
        let line = error.location().line();
        if error.message().contains("depth") {
            format!("line {line} passes the limit of 64 nested levels or 128 operators")
        } else {
            format!("line {line} is not HCL that kubemoor understands")
        }
    })?;
    let lines = Lines::new(file, text);
    Ok(body(&parsed, &|offset| lines.position(offset)))
}

type Locate<'a> = &'a dyn Fn(usize) -> Position;

fn start(node: &impl Span) -> usize {
    node.span().map_or(0, |span| span.start)
}

fn body(parsed: &structure::Body, locate: Locate) -> Body {
    let argument = |attribute: &structure::Attribute| Argument {
        name: attribute.key.as_str().to_owned(),
        value: expression(&attribute.value, locate),
    };
    let block = |block: &structure::Block| Block {
        name: block.ident.as_str().to_owned(),
        labels: (block.labels.iter())
            .map(|label| label.as_str().to_owned())
            .collect(),
        body: body(&block.body, locate),
        at: locate(start(block)),
    };
    Body {
        arguments: parsed.attributes().map(argument).collect(),
        blocks: parsed.blocks().map(block).collect(),
    }
}

pub(super) fn expression(parsed: &expr::Expression, locate: Locate) -> Expression {
    let shape = match parsed {
        expr::Expression::Null(_) => Shape::Null,
        expr::Expression::Bool(value) => Shape::Bool(*value.value()),
        expr::Expression::String(text) => Shape::Text(text.value().clone()),
        expr::Expression::Array(items) => {
            Shape::List(items.iter().map(|item| expression(item, locate)).collect())
        }
        expr::Expression::Object(object) => {
            fields(object, locate).map_or(Shape::Other, Shape::Object)
        }
        _ => Shape::Other,
    };
    let written = one_line::write(parsed);
    Expression {
        source: written.text,
        references: written.references,
        shape,
        at: locate(start(parsed)),
    }
}

fn fields(object: &expr::Object, locate: Locate) -> Option<Body> {
    let name = |key: &ObjectKey| match key {
        ObjectKey::Ident(name) => Some(name.as_str().to_owned()),
        ObjectKey::Expression(expr::Expression::String(name)) => Some(name.value().clone()),
        // A module call's `providers` has keys such as `kubernetes.eu`.
        ObjectKey::Expression(address @ expr::Expression::Traversal(_)) => {
            Some(one_line::write(address).text)
        }
        ObjectKey::Expression(_) => None,
    };
    let names: Vec<_> = (object.iter())
        .map(|(key, _)| name(key))
        .collect::<Option<_>>()?;
    let arguments = names.into_iter().zip(object.iter());
    Some(Body {
        arguments: arguments
            .map(|(name, (_, value))| Argument {
                name,
                value: expression(value.expr(), locate),
            })
            .collect(),
        blocks: Vec::new(),
    })
}
