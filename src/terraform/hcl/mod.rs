//! HCL in its native syntax and in JSON. Nothing is evaluated, and nothing here knows Terraform's blocks
//! beyond their labels.

mod body;
mod json;
mod native;

pub use body::{Argument, Block, Body, Expression, Shape};

use serde_json::Value;

/// The file's name tells its syntax. The error never quotes the file.
pub fn parse(name: &str, text: &str) -> Result<Body, String> {
    if name.ends_with(".json") {
        json::parse(name, text)
    } else {
        native::parse(name, text)
    }
}

/// An HCL string that means exactly `text`, spelled as Terraform spells a key.
pub fn quoted(text: &str) -> String {
    let mut spelled = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => spelled.extend(character.escape_default()),
            ' ' => spelled.push(' '),
            _ if character.is_control() || character.is_whitespace() => {
                spelled += &format!("\\u{:04x}", u32::from(character));
            }
            _ => spelled.push(character),
        }
    }
    spelled.replace("${", "$${").replace("%{", "%%{") + "\""
}

/// A value as HCL, on one line.
pub fn spelled(value: &Value) -> String {
    let source = Expression::constant(value.clone()).source();
    source.unwrap_or_default()
}
