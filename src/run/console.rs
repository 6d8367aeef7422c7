//! Asks `terraform console` for the values that expressions of the root module have in the current state.

use super::calls::{Caller, READING_DEADLINE};
use crate::{
    report::{Code, IoContext, Result},
    sys::digest::from_base64,
    terraform::{command_line::VARIABLES, workflow::ConsoleAnswers},
};
use serde_json::Value;
use std::{ffi::OsString, fs::File};

/// `console` gives no answer to a line of 64 KiB or more.
const LINE_LIMIT: usize = 60_000;
const INPUT: &str = "console.in";
/// Starts each answer, which tells it from the other lines that `console` or a wrapper prints.
const MARK: &str = "kubemoor:";

/// `console` reads only one line at a time, so an expression of several lines gets no value.
pub fn evaluate(
    caller: &mut Caller,
    expressions: &[String],
    more: &[OsString],
) -> Result<ConsoleAnswers> {
    let mut lines = vec![String::new()];
    for (index, expression) in expressions.iter().enumerate() {
        let question = question(index, expression);
        match lines.last_mut() {
            _ if question.contains('\n') => {}
            Some(line) if line.len() + question.len() < LINE_LIMIT => *line += &question,
            _ => lines.push(question),
        }
    }
    let (mut values, mut error) = (vec![None; expressions.len()], None);
    let kept = [&VARIABLES[..], &["state"]];
    let arguments = caller.command_line.helper(&["console", "-no-color"], &kept);
    let scratch = caller.scratch;
    for line in lines.iter().filter(|line| !line.is_empty()) {
        scratch.write(INPUT, format!("[{line}]\n").as_bytes())?;
        let input = File::open(scratch.file(INPUT)).reading(&scratch.file(INPUT), Code::Usage)?;
        let command = caller.command(&[&arguments, more].concat());
        let ended = caller.run_hidden(command, input.into(), READING_DEADLINE)?;
        error = error.or((ended.code != 0).then(|| ended.reason()));
        let answers = ended.into_stdout();
        for (index, value) in String::from_utf8_lossy(&answers).lines().filter_map(answer) {
            if let Some(slot) = values.get_mut(index) {
                *slot = Some(value);
            }
        }
    }
    Ok(ConsoleAnswers { values, error })
}

/// One ephemeral value would hide the whole list, which `ephemeralasnull` prevents. Versions without that
/// function have no ephemeral values, and take the second alternative.
fn question(index: usize, expression: &str) -> String {
    let encoded = format!("base64encode(jsonencode({expression}))");
    let plain = format!("nonsensitive(sensitive(format(\"{MARK}{index}:%s\", {encoded})))");
    format!("try(ephemeralasnull({plain}), {plain}, null), ")
}

fn answer(line: &str) -> Option<(usize, Value)> {
    let marked = line.trim().strip_prefix('"')?.strip_prefix(MARK)?;
    let (index, encoded) = marked.split('"').next()?.split_once(':')?;
    let value = serde_json::from_slice(&from_base64(encoded)?).ok()?;
    Some((index.parse().ok()?, value))
}
