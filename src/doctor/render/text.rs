//! The reports for people: the verdict, then each cause with its cures, and last what was checked.

use crate::{
    doctor::{
        step::{AllContexts, Checkup, ExitCodeHelp, STEP_NAMES, StepReport, StepStatus},
        subject::command_on,
    },
    eks::failures::FailureRecord,
    report::{
        self, Colour,
        Layout::Stdout,
        diagnostic::{Cure, Diagnostic},
        text::{count, name_list, one_line},
    },
    sys::process::paste::flag,
};
use indexmap::IndexMap;
use std::path::Path;

const FAILURES_SHOWN: usize = 5;
const CLUSTER_STEP: &str = STEP_NAMES[3];
const STATUS_WIDTH: usize = "not reached".len();
const STEP_WIDTH: usize = "API server".len();
/// A longer name, such as an ARN, does not push the other contexts' lines out of sight.
const WIDEST_NAME_COLUMN: usize = 60;

pub fn checkup(checkup: &Checkup, failures: &[FailureRecord]) -> String {
    let (past, open): (Vec<_>, Vec<_>) = failures.iter().partition(|failure| failure.is_past());
    let is_repeated = checkup.steps.iter().any(|step| step.repeats_cluster_step);
    let (problems, warnings): (Vec<_>, Vec<_>) = (checkup.named_steps())
        .filter(|(name, _)| !(is_repeated && *name == CLUSTER_STEP))
        .flat_map(|(_, step)| step.diagnostics())
        .partition(|diagnostic| diagnostic.is_problem());

    let mut paragraphs = vec![verdict(checkup, warnings.len(), !open.is_empty())];
    paragraphs.extend(problems.into_iter().map(paragraph));
    paragraphs.extend(failure_list(&open, false));
    paragraphs.extend(warnings.into_iter().map(paragraph));
    let rows: Vec<_> = checkup
        .named_steps()
        .map(|(name, step)| step_rows(name, step))
        .collect();
    paragraphs.push(rows.join("\n"));
    paragraphs.extend(failure_list(&past, true));
    paragraphs.join("\n\n") + "\n"
}

fn paragraph(diagnostic: &Diagnostic) -> String {
    Stdout.paragraph(diagnostic)
}

fn colour(status: StepStatus) -> Colour {
    match status {
        StepStatus::Ok => Colour::Green,
        StepStatus::Warning => Colour::Yellow,
        StepStatus::Failed => Colour::Red,
        StepStatus::NotReached => Colour::Dim,
    }
}

fn status_column(status: StepStatus, width: usize) -> String {
    Stdout.paint(&format!("{:width$}", status.label()), colour(status))
}

fn verdict(checkup: &Checkup, warnings: usize, has_open_failures: bool) -> String {
    let subject = checkup
        .context
        .as_ref()
        .map(|name| format!("context `{name}`"));
    let failed = checkup
        .named_steps()
        .find(|(_, step)| step.code().is_some());
    if let Some((name, _)) = failed {
        // The first step also checks files that are not the context's.
        let is_about_context = checkup.steps[0].code().is_none();
        let text = match subject.filter(|_| is_about_context) {
            Some(subject) => format!("{subject} fails at the {name} step"),
            None => format!("the {name} step fails"),
        };
        return Stdout.labelled("verdict:", Colour::Red, &text, 0);
    }

    let was_server_asked = checkup
        .steps
        .last()
        .is_some_and(|step| step.status() != StepStatus::NotReached);
    let tried_no_credential = checkup.steps.iter().any(|step| step.tried_no_credential);
    let mut text = match (subject, was_server_asked) {
        _ if tried_no_credential => "no check failed (no credential was tried)".to_owned(),
        (Some(subject), true) => format!("{subject} works"),
        (None, true) => "the cluster can be reached".to_owned(),
        (_, false) => "no check failed (the API server was not asked)".to_owned(),
    };
    let mut reservations = Vec::new();
    if has_open_failures {
        reservations.push("the recent failures of the plugin".to_owned());
    }
    if warnings > 0 {
        reservations.push(count(warnings, "warning"));
    }
    if reservations.is_empty() {
        return Stdout.labelled("ok:", Colour::Green, &text, 0);
    }
    text += &format!("; but see {}", reservations.join(" and "));
    Stdout.labelled("verdict:", Colour::Yellow, &text, 0)
}

/// The step's status and name, and its facts one below the other.
fn step_rows(name: &str, step: &StepReport) -> String {
    let indent = STATUS_WIDTH + STEP_WIDTH + 4;
    let facts: Vec<_> = step
        .facts
        .iter()
        .map(|fact| Stdout.flowed(fact, indent))
        .collect();
    let rows = format!(
        "{}  {name:STEP_WIDTH$}  {}",
        status_column(step.status(), STATUS_WIDTH),
        facts.join(&format!("\n{:indent$}", ""))
    );
    rows.trim_end().to_owned()
}

fn failure_heading(failure: &FailureRecord) -> String {
    let mut heading = format!("{}  exit code {}", failure.time, failure.exit_code);
    if let Some(cluster) = &failure.cluster {
        heading += &format!("  cluster `{cluster}`");
    }
    if let Some(source) = &failure.identity_source {
        heading += &format!("  {source}");
    }
    if failure.has_succeeded_since {
        heading += "  (has succeeded since)";
    }
    format!(
        "  {}\n{}",
        Stdout.flowed(&heading, 4),
        Stdout.labelled("error:", Colour::Red, &failure.error, 4)
    )
}

/// Failures that may still matter come with their cures.
fn failure_list(failures: &[&FailureRecord], is_past: bool) -> Option<String> {
    let mut lines = vec![match is_past {
        true => "Earlier failures of the plugin, fixed since or over a day old:".to_owned(),
        false => "Recent failures of the plugin, newest first:".to_owned(),
    }];
    for failure in failures.iter().take(FAILURES_SHOWN) {
        lines.push(failure_heading(failure));
        let hints = failure.hints.iter().filter(|_| !is_past).cloned();
        lines.extend(hints.map(|hint| Stdout.cure(&Cure::Hint(hint), 4)));
    }
    (!failures.is_empty()).then(|| lines.join("\n"))
}

/// `named_file` is the value of `--kubeconfig`.
pub fn all_contexts(all: &AllContexts, named_file: Option<&Path>) -> String {
    let mut paragraphs = vec![verdict_of_all(all)];
    paragraphs.extend(all.files.diagnostics().iter().map(paragraph));

    let name = |checkup: &Checkup| one_line(checkup.context.as_deref().unwrap_or_default());
    let widths = all
        .contexts
        .iter()
        .map(|checkup| name(checkup).chars().count());
    let width = widths.max().unwrap_or(0).min(WIDEST_NAME_COLUMN);
    let line = |checkup: &Checkup| {
        let status = status_column(checkup.status(), "warning".len());
        let line = format!(
            "{status}  {:width$}  {}",
            name(checkup),
            one_line(summary(checkup))
        );
        match report::terminal_width() {
            Some(columns) => {
                console::truncate_str(line.trim_end(), columns.max(40), "…").into_owned()
            }
            None => line.trim_end().to_owned(),
        }
    };
    let lines: Vec<_> = all.contexts.iter().map(line).collect();
    if !lines.is_empty() {
        paragraphs.push(lines.join("\n"));
    }
    paragraphs.extend(failures_by_cause(all));

    let first_with = |status| all.contexts.iter().find(|one| one.status() == status);
    let worst = first_with(StepStatus::Failed).or_else(|| first_with(StepStatus::Warning));
    if let Some(name) = worst.and_then(|checkup| checkup.context.as_ref()) {
        let command = format!("kubemoor doctor {}", flag("--context", name));
        paragraphs.push(format!(
            "For the whole report on one context:\n    {}",
            one_line(&command_on(named_file, &command))
        ));
    }
    paragraphs.join("\n\n") + "\n"
}

/// The first problem of each context that failed. Contexts often share one, such as a login that has
/// expired, and it is then shown once.
fn failures_by_cause(all: &AllContexts) -> impl Iterator<Item = String> {
    let mut contexts_by_cause: IndexMap<String, (String, Vec<&str>)> = IndexMap::new();
    for checkup in &all.contexts {
        if let Some(problem) = checkup.worst().filter(|worst| worst.is_problem()) {
            let text = paragraph(problem);
            let cause = problem.shared_cause.as_deref().unwrap_or(&text).clone();
            let (_, contexts) = contexts_by_cause.entry(cause).or_insert((text, Vec::new()));
            contexts.extend(checkup.context.as_deref());
        }
    }
    contexts_by_cause.into_values().map(|(cause, contexts)| {
        let noun = if contexts.len() == 1 {
            "Context"
        } else {
            "Contexts"
        };
        let heading = format!("{noun} {}:", name_list(contexts));
        format!("{}\n{cause}", Stdout.flowed(&heading, 2))
    })
}

fn verdict_of_all(all: &AllContexts) -> String {
    let statuses = || all.contexts.iter().map(Checkup::status);
    let with = |wanted| statuses().filter(|status| *status == wanted).count();
    let total = count(all.contexts.len(), "context");
    let has_warning = with(StepStatus::Warning) > 0 || all.files.status() != StepStatus::Ok;
    let (status, text) = match with(StepStatus::Failed) {
        _ if all.files.code().is_some() => (StepStatus::Failed, "the files step fails".to_owned()),
        0 if has_warning => (
            StepStatus::Warning,
            format!("no failure in {total}; but see the warnings"),
        ),
        0 => return Stdout.labelled("ok:", Colour::Green, &format!("no failure in {total}"), 0),
        failed => (StepStatus::Failed, format!("{failed} of {total} failed")),
    };
    Stdout.labelled("verdict:", colour(status), &text, 0)
}

/// The worst headline. A context that works needs none.
fn summary(checkup: &Checkup) -> &str {
    match (checkup.worst(), checkup.steps.last()) {
        (Some(Diagnostic { headline, .. }), _) => headline,
        (None, Some(server)) if server.status() != StepStatus::NotReached => "",
        (None, _) => "the API server was not asked",
    }
}

pub fn exit_code(help: &ExitCodeHelp) -> String {
    let mut paragraphs = vec![format!(
        "exit code {}: {}\n{}",
        help.code,
        help.meaning,
        Stdout.cure(&Cure::Hint(help.cure.to_owned()), 2)
    )];
    paragraphs.extend(failure_list(&Vec::from_iter(&help.failures), false));
    paragraphs.join("\n\n") + "\n"
}
