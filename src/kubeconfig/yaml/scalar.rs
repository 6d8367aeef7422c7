//! Reads plain scalars as kubectl does, and quotes the strings that it would read as another type.

use serde_json::{Number, Value};
use std::{borrow::Cow, fmt::Write};

const LONGEST_KEYWORD: usize = "false".len();

/// YAML reads the first two as line breaks, and does not allow the others inside a document.
const UNSAFE_IN_YAML: [char; 5] = ['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'];

/// The YAML 1.1 null, boolean or number that this plain scalar stands for, if any.
pub fn non_string(text: &str) -> Option<Value> {
    let digits = text.trim_start_matches(['+', '-', '.']);
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        _ if digits.starts_with(|c: char| c.is_ascii_digit()) => {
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

/// Writes a string as a plain scalar if that is certainly safe, and otherwise in double quotes.
pub fn plain_or_quoted(text: &str) -> Cow<'_, str> {
    let is_safe_start = |c: char| c.is_ascii_alphabetic() || c == '/';
    // The loop has no early exit, so that the compiler can vectorise it.
    let is_safe = |byte: u8| {
        let is_sign = (byte == b'_') | (byte == b'+') | (byte == b'=');
        (b'-'..=b':').contains(&byte)
            | (b'@'..=b'Z').contains(&byte)
            | byte.is_ascii_lowercase()
            | is_sign
    };
    let is_keyword =
        text.len() <= LONGEST_KEYWORD && non_string(&text.to_ascii_lowercase()).is_some();
    let safe = text.trim_start_matches('-').starts_with(is_safe_start)
        && !text.starts_with("---")
        && !text.ends_with(':')
        && text.bytes().fold(true, |all, byte| all & is_safe(byte))
        && !is_keyword;
    if safe {
        text.into()
    } else {
        quoted(text).into()
    }
}

/// Quotes a string for both JSON and YAML. YAML forbids or folds some characters that JSON allows.
pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            _ if character.is_control() || UNSAFE_IN_YAML.contains(&character) => {
                let _ = write!(quoted, "\\u{:04x}", character as u32);
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
