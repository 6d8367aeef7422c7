//! Asks `terraform console` what expressions of the root module are worth in the current state.

use super::driver::Driver;
use crate::{
    error::{Code, IoContext, Result},
    fs, report,
    text::from_base64,
};
use serde_json::Value;
use std::fs::File;

/// `console` gives no answer to a line of 64 KiB or more.
const LINE_LIMIT: usize = 60_000;
const INPUT: &str = "console.in";
const OUTPUT: &str = "console.out";
/// Starts each answer, which tells it from the other lines that `console` or a wrapper prints.
const MARK: &str = "kubemoor:";

/// One value for each expression: `None` where it is unknown, ephemeral or an error.
pub fn evaluate(driver: &mut Driver, expressions: &[&str]) -> Result<Vec<Option<Value>>> {
    let mut values = vec![None; expressions.len()];
    let mut lines = vec![String::new()];
    for (index, expression) in expressions.iter().enumerate() {
        let question = question(index, expression);
        match lines.last_mut() {
            Some(line) if line.len() + question.len() < LINE_LIMIT => *line += &question,
            _ => lines.push(question),
        }
    }
    for line in lines.iter().filter(|line| !line.is_empty()) {
        for (index, value) in ask(driver, line)?.lines().filter_map(answer) {
            if let Some(slot) = values.get_mut(index) {
                *slot = Some(value);
            }
        }
    }
    Ok(values)
}

/// One ephemeral value would hide the whole list. Versions that lack the function against that
/// have no such values, and take the second alternative.
fn question(index: usize, expression: &str) -> String {
    let encoded = format!("base64encode(jsonencode({expression}))");
    let plain = format!("nonsensitive(sensitive(format(\"{MARK}{index}:%s\", {encoded})))");
    format!("try(ephemeralasnull({plain}), {plain}, null), ")
}

fn ask(driver: &mut Driver, questions: &str) -> Result<String> {
    let (input, output) = (driver.scratch.file(INPUT), driver.scratch.file(OUTPUT));
    let line = format!("[{questions}]\n");
    driver.scratch.write(INPUT, line.as_bytes())?;
    let stdin = File::open(&input).reading(&input, Code::Usage)?;
    let arguments = driver.invocation.console_arguments();
    let code = driver.capture(&arguments, stdin.into(), OUTPUT)?;
    report::trace(format!("`console` exited with {code}"));
    let answers = fs::read_small(&output).reading(&output, Code::Usage);
    let _ = std::fs::remove_file(&output);
    Ok(String::from_utf8_lossy(&answers?).into_owned())
}

fn answer(line: &str) -> Option<(usize, Value)> {
    let marked = line.trim().strip_prefix('"')?.strip_prefix(MARK)?;
    let (index, encoded) = marked.split('"').next()?.split_once(':')?;
    let value = serde_json::from_slice(&from_base64(encoded)?).ok()?;
    Some((index.parse().ok()?, value))
}
