//! Splits a log into plain lines, and tells the Terragrunt unit of each.

use serde::Deserialize;
use std::{
    collections::BTreeMap,
    io::{self, BufRead},
};

/// A longer line is read as several.
const LONGEST_LINE: usize = 4 << 20;
/// What becomes of the escape byte of a colour code on its way through files, web pages and comments.
const ESCAPES: [&str; 12] = [
    "\x1b", "←", "\u{fffd}", "\u{241b}", "^[", "\\e", "\\033", "\\x1b", "\\u001b", "#033", "ESC",
    "?",
];

/// A line of Terragrunt's JSON format. Its message is any stretch of Terraform's output.
#[derive(Deserialize)]
struct Record {
    level: String,
    msg: String,
    #[serde(default, rename = "working-dir", alias = "prefix")]
    unit: String,
}

impl Record {
    fn in_line(line: &str) -> Option<Self> {
        let json = &line[line.find("{\"")?..];
        is_terragrunts_json(json).then(|| serde_json::from_str(json).ok())?
    }
}

pub fn is_terragrunts_json(start: &str) -> bool {
    start.starts_with("{\"") && start.contains("\"level\":") && start.contains("\"time\":")
}

/// Calls `take` with each line's Terragrunt unit, which is empty outside Terragrunt, and its text.
pub fn for_each(text: &mut impl BufRead, mut take: impl FnMut(&str, &str)) -> io::Result<()> {
    let mut unfinished: BTreeMap<(String, String), String> = BTreeMap::new();
    let mut bytes = Vec::new();
    while read_line(text, &mut bytes)? {
        let line = String::from_utf8_lossy(&bytes);
        let Some(record) = Record::in_line(&line) else {
            let line = plain(&line);
            take(unit_of(&line), &line);
            continue;
        };
        let is_terraforms = ["stdout", "stderr"].contains(&record.level.as_str());
        let unit = if is_terraforms { &*record.unit } else { "" };
        let held = unfinished.entry((unit.into(), record.level)).or_default();
        *held += &record.msg;
        let end = match !is_terraforms || held.len() > LONGEST_LINE {
            true => held.len(),
            false => held.rfind('\n').map_or(0, |at| at + 1),
        };
        for line in held.drain(..end).as_str().lines() {
            take(unit, &plain(line));
        }
    }
    for ((unit, _), rest) in unfinished {
        take(&unit, &plain(&rest));
    }
    Ok(())
}

/// Reads a line that ends with LF or CR. Returns `false` at the end of the text.
fn read_line(text: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    while line.len() < LONGEST_LINE {
        let available = text.fill_buf()?;
        let end = available.iter().position(|byte| b"\r\n".contains(byte));
        let length = end.unwrap_or(available.len());
        line.extend(&available[..length]);
        text.consume(length + usize::from(end.is_some()));
        if end.is_some() || length == 0 {
            return Ok(end.is_some() || !line.is_empty());
        }
    }
    Ok(true)
}

/// The name in `[unit] terraform: `.
fn unit_of(line: &str) -> &str {
    let end = line.find("] terraform:").or_else(|| line.find("] tofu:"));
    let name = end.and_then(|end| line[..end].rsplit('[').next());
    name.unwrap_or_default()
}

/// Cloud Build starts each line with `Step #2: ` or `Step #2 - "plan": `. The quotes would make the
/// rest of the line look like a value.
fn after_build_step(line: &str) -> Option<&str> {
    let (before, rest) = line.split_once("Step #")?;
    let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let own = match rest.strip_prefix(" - \"") {
        Some(named) => named.split_once("\":")?.1,
        None => rest.strip_prefix(':')?,
    };
    (!before.contains(['"', '='])).then(|| own.strip_prefix(' ').unwrap_or(own))
}

/// Drops Cloud Build's prefix, and colour codes with whatever is left of their escape byte.
fn plain(line: &str) -> String {
    let mut plain = String::with_capacity(line.len());
    let mut rest = line;
    while let Some((before, after)) = rest.split_once('[') {
        plain += before;
        let parameters = after.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        let escape = ESCAPES.iter().find(|escape| plain.ends_with(*escape));
        // With no sign of an escape, only `[1m` and its like are codes, and `[main]` is not.
        let is_code = match escape {
            Some(_) => parameters.starts_with(['m', 'K']),
            None => parameters.starts_with('m') && parameters.len() < after.len(),
        };
        if is_code {
            plain.truncate(plain.len() - escape.map_or(0, |escape| escape.len()));
            rest = &parameters[1..];
        } else {
            plain.push('[');
            rest = after;
        }
    }
    plain += rest;
    // Text that is copied from a web page has no-break spaces.
    let plain = plain.trim_end().replace('\u{a0}', " ");
    after_build_step(&plain).map(str::to_owned).unwrap_or(plain)
}
