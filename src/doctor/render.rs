//! `doctor`'s report, as text and as JSON.

use super::step::{NAMES, Step};
use crate::{
    args::format::Format,
    error::{Code, Result},
    failures::Failure,
    report::{self, Colour},
    text::printable,
};
use serde_json::json;

const FAILURES_SHOWN: usize = 5;

fn failures_text(failures: &[Failure]) -> String {
    let mut text = String::new();
    for failure in failures.iter().take(FAILURES_SHOWN) {
        let about: Vec<_> = [
            failure
                .cluster
                .as_ref()
                .map(|name| format!("cluster `{name}`")),
            failure.identity_source.clone(),
        ]
        .into_iter()
        .flatten()
        .collect();
        text += &format!(
            "  {}  exit code {}  {}",
            failure.time,
            failure.exit_code,
            about.join(", ")
        );
        text = format!("{}\n    error: {}\n", text.trim_end(), failure.error);
        text.extend(
            failure
                .hints
                .iter()
                .map(|hint| format!("    hint: {hint}\n")),
        );
    }
    if text.is_empty() {
        text
    } else {
        printable(&format!(
            "Recent failures of the plugin, newest first:\n{text}\n"
        ))
    }
}

pub fn report(failures: &[Failure], steps: &[Step], code: u8, format: Format) -> Result<()> {
    if format == Format::Json {
        let steps = NAMES.iter().zip(steps).map(|(name, step)| {
            let problems = step.problems.iter().map(|problem| {
                let severity = if problem.code.is_some() { "failed" } else { "warning" };
                json!({"severity": severity, "exit_code": problem.code.map(|code| code as u8), "message": problem.message, "cures": problem.cures})
            });
            json!({"name": name, "status": step.status(), "facts": step.facts, "problems": problems.collect::<Vec<_>>()})
        });
        return report::output_json(
            &json!({"version": 1, "exit_code": code, "recent_failures": failures, "steps": steps.collect::<Vec<_>>()}),
        );
    }
    let mut text = failures_text(failures);
    for (name, step) in NAMES.iter().zip(steps) {
        let colour = match step.status() {
            "ok" => Colour::Green,
            "warning" => Colour::Yellow,
            "failed" => Colour::Red,
            _ => Colour::Dim,
        };
        let status = report::paint(&format!("{:11}", step.status()), colour, &std::io::stdout());
        text += format!("{status}  {name:10}  {}", printable(&step.facts.join("; "))).trim_end();
        for problem in &step.problems {
            text += &printable(&format!(
                "\n    {}: {}",
                if problem.code.is_some() {
                    "problem"
                } else {
                    "warning"
                },
                problem.message
            ));
            text.extend(
                problem
                    .cures
                    .iter()
                    .map(|cure| printable(&format!("\n    cure: {cure}"))),
            );
        }
        text.push('\n');
    }
    report::output(text)
}

pub fn exit_code(code: u8, mut failures: Vec<Failure>, format: Format) -> Result<()> {
    let (meaning, cure) = Code::describe(code).unwrap_or(match code {
        0 => ("success", "none is needed"),
        129..=159 => {
            ("a signal ended the program", "look for a time-out, a cancelled job or a lack of memory")
        }
        _ => (
            "not one of kubemoor's own codes",
            "under `kubemoor run` it is the command's; else check which plugin the exec entry names",
        ),
    });
    failures.retain(|failure| failure.exit_code == code);
    match format {
        Format::Json => report::output_json(
            &json!({"version": 1, "exit_code": code, "meaning": meaning, "cure": cure, "recent_failures": failures}),
        ),
        Format::Text => report::output(format!(
            "{}exit code {code}: {meaning}\n    cure: {cure}\n",
            failures_text(&failures)
        )),
    }
}
