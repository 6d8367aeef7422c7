//! Parses HCL, in its native syntax and in JSON. Nothing is evaluated. This module knows only as much of
//! Terraform's blocks as the JSON syntax needs: their labels, and which strings are not templates.
//!
//! The parser is our own because the guard depends on reading exactly what Terraform reads, in bounded
//! memory. The end-to-end tests compare it with Terraform on generated files.

mod body;
mod budget;
mod cursor;
mod json;
mod native;
#[cfg(test)]
mod tests;

pub use super::address::quoted;
pub use body::{Argument, Block, Body, Expression, Shape};
pub use budget::Budget;
pub use native::{calls_of, leading_value, references_to};

use crate::report::diagnostic::Place;
use cursor::{Cursor, Parsed};
use serde_json::{Map, Value, json};

/// Parses a file, whose name tells its syntax. The error never quotes the file, which may hold secrets.
pub fn parse(name: &str, text: &str) -> Result<Body, String> {
    parse_within(name, text, &mut Budget::default())
}

/// Like [`parse`], for one of several files that share a memory budget. A file that fails to parse uses
/// none of the budget.
pub fn parse_within(name: &str, text: &str, budget: &mut Budget) -> Result<Body, String> {
    parse_with(json::parse, name, text, budget)
}

/// A `.tfvars` or `.tfvars.json` file, which has arguments and no blocks.
pub fn parse_variables(name: &str, text: &str) -> Result<Body, String> {
    parse_with(json::parse_variables, name, text, &mut Budget::default())
}

fn parse_with(
    parse_json: fn(&mut Cursor) -> Parsed<Body>,
    name: &str,
    text: &str,
    budget: &mut Budget,
) -> Result<Body, String> {
    let mut cursor = Cursor::new(name, text, *budget);
    let parsed = if name.ends_with(".json") {
        parse_json(&mut cursor)
    } else {
        native::parse(&mut cursor)
    };
    let body = parsed.map_err(|problem| format!("line {} {problem}", cursor.line()))?;
    *budget = cursor.budget;
    Ok(body)
}

/// Whether a block or an expression was written in the JSON syntax.
pub fn is_json(place: &Place) -> bool {
    place.file.ends_with(".json")
}

/// A value as HCL, on one line.
pub fn spelled(value: &Value) -> String {
    Expression::constant(value.clone()).to_hcl()
}

/// Returns a file's blocks and arguments as JSON, with the source and the references of each value. The
/// end-to-end tests compare that with what Terraform reads.
pub fn outline(name: &str, text: &str) -> Result<Value, String> {
    parse(name, text).map(|body| outline_of(&body))
}

fn outline_of(body: &Body) -> Value {
    let argument = |Argument { name, value }: &Argument| {
        let references = value.references().into_iter();
        let references: Vec<_> = references.map(ToString::to_string).collect();
        let value = json!({"source": value.source(), "references": references});
        (name.clone(), value)
    };
    let block = |block: &Block| json!({"name": block.name, "labels": block.labels, "body": outline_of(&block.body)});
    json!({
        "arguments": body.arguments.iter().map(argument).collect::<Map<_, _>>(),
        "blocks": body.blocks.iter().map(block).collect::<Vec<_>>(),
    })
}
