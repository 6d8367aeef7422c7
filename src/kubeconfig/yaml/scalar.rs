//! What a plain scalar means to kubectl, and how to write a string so that it stays one.

use serde_json::{Number, Value};
use std::fmt::Write;

/// The YAML 1.1 null, boolean or number that this unquoted text is, if any.
pub fn non_string(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        _ if text
            .trim_start_matches(['+', '-', '.'])
            .starts_with(|c: char| c.is_ascii_digit()) =>
        {
            number(&text.replace('_', "")).map(Value::Number)
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<Number> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0o", rest)) => (8, rest),
        Some(("0b", rest)) => (2, rest),
        _ if digits.starts_with('0') => (8, digits),
        _ => (10, digits),
    };
    match i64::from_str_radix(digits, radix) {
        Ok(whole) if !digits.starts_with(['+', '-']) => {
            Some(if text.starts_with('-') { -whole } else { whole }.into())
        }
        _ => Number::from_f64(text.parse().ok()?),
    }
}

/// Plain only from a narrow allow-list; anything else in double quotes.
pub fn block_string(text: &str) -> String {
    let safe = text
        .trim_start_matches('-')
        .starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && !text.starts_with("---")
        && !text.ends_with(':')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./:@+=".contains(c))
        && non_string(&text.to_ascii_lowercase()).is_none();
    if safe { text.to_owned() } else { quoted(text) }
}

/// Valid in both JSON and YAML, which forbids or folds some characters that JSON leaves alone.
pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            '\0'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                let _ = write!(quoted, "\\u{:04x}", character as u32);
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
