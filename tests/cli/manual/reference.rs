//! Generates docs/commands.md from the help text.

use crate::support::{manual::assert_is_current, *};
use clap::{Arg, Command};
use std::collections::BTreeMap;

/// The flags that have a heading of their own in the help. Several commands share each such group.
type Groups = BTreeMap<String, String>;

#[test]
fn the_command_reference_is_the_help_text() {
    let mut root = kubemoor::command_line();
    root.build();
    let (mut sections, mut groups) = (String::new(), Groups::new());
    for command in subcommands(&root) {
        describe(command, "##", &mut sections, &mut groups);
    }
    let about = root.get_long_about().unwrap().to_string();
    let mut page = format!(
        "# Commands\n\n\
         This page is generated from the text that `kubemoor COMMAND --help` prints.\n\n{}\n\
         Every command takes `-v` or `--verbose`, which logs each decision to stderr without secrets. \
         A failure has an [exit code](#exit-codes) that names its cause.\n\n{}\n{sections}",
        paragraphs(about.split_once("\n\n").unwrap().1),
        contents(&root),
    );
    for (heading, rows) in groups {
        page += &format!("## {heading}\n\n{FLAGS}{rows}\n");
    }
    assert_is_current("docs/commands.md", &(page + &exit_codes()));
}

const FLAGS: &str = "| Argument | Meaning |\n|---|---|\n";

fn subcommands(command: &Command) -> impl Iterator<Item = &Command> {
    let all = command.get_subcommands();
    all.filter(|command| !command.is_hide_set() && command.get_name() != "help")
}

fn name(command: &Command) -> &str {
    let full = command.get_bin_name().unwrap();
    full.strip_prefix("kubemoor ").unwrap()
}

fn link(heading: &str) -> String {
    format!("[{heading}](#{})", heading.to_lowercase().replace(' ', "-"))
}

fn contents(parent: &Command) -> String {
    let mut table = "| Command | Purpose |\n|---|---|\n".to_owned();
    for command in subcommands(parent) {
        let about = markdown(&command.get_about().unwrap().to_string());
        table += &format!("| {} | {about} |\n", link(name(command)));
    }
    table
}

fn describe(command: &Command, level: &str, page: &mut String, groups: &mut Groups) {
    let about = command.get_long_about().or(command.get_about()).unwrap();
    let about = paragraphs(&about.to_string());
    let (summary, details) = about.split_once('\n').unwrap();
    let usage = command.clone().render_usage().to_string();
    let usage = usage.trim_start_matches("Usage: ");
    *page += &format!(
        "{level} {}\n\n{summary}\n\n```text\n{usage}\n```\n",
        name(command)
    );
    *page += &format!("{details}\n");

    let (mut own, mut shared) = (String::new(), Groups::new());
    for argument in command.get_arguments() {
        if argument.is_hide_set() || matches!(argument.get_long(), Some("help" | "verbose")) {
            continue;
        }
        match argument.get_help_heading() {
            Some(heading) => *shared.entry(heading.to_owned()).or_default() += &row(argument),
            None => own += &row(argument),
        }
    }
    if !own.is_empty() {
        *page += &format!("{FLAGS}{own}\n");
    }
    for (heading, rows) in shared {
        *page += &format!("It also takes the flags under {}.\n\n", link(&heading));
        assert_eq!(*groups.entry(heading).or_insert(rows.clone()), rows);
    }
    if let Some(examples) = command.get_after_help() {
        *page += &format!("```text\n{examples}\n```\n\n");
    }
    if command.has_subcommands() {
        *page += &format!("{}\n", contents(command));
    }
    for inner in subcommands(command) {
        describe(inner, &format!("{level}#"), page, groups);
    }
}

fn row(argument: &Arg) -> String {
    let mut spellings = Vec::from_iter(argument.get_short().map(|short| format!("-{short}")));
    let aliases = argument.get_visible_aliases().into_iter().flatten();
    spellings.extend(aliases.map(|alias| format!("--{alias}")));
    spellings.push(argument.to_string());
    let mut meaning = argument
        .get_help()
        .map_or(String::new(), |help| format!("{help}. "));
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let values = Vec::from_iter(values.iter().map(|value| match value.get_help() {
            Some(help) => format!("`{}` ({help})", value.get_name()),
            None => format!("`{}`", value.get_name()),
        }));
        if !values.is_empty() {
            meaning += &format!("Values: {}. ", values.join(", "));
        }
        if let [default] = argument.get_default_values() {
            meaning += &format!("Default: `{}`.", default.display());
        }
    }
    let cells = [
        format!("`{}`", spellings.join("`, `")),
        markdown(meaning.trim()),
    ];
    format!(
        "| {} |\n",
        cells.map(|cell| cell.replace('|', "\\|")).join(" | ")
    )
}

/// Each paragraph on a line of its own. clap drops the full stop of a summary.
fn paragraphs(help: &str) -> String {
    let sentences = |text: &str| format!("{}.\n", markdown(text.trim_end_matches('.')));
    Vec::from_iter(help.split("\n\n").map(sentences)).join("\n")
}

/// Sets the flags in a help text as code, so that no renderer turns their hyphens into a dash.
fn markdown(help: &str) -> String {
    let mut is_code = false;
    let words = help.split(' ').map(|word| {
        let flag = word.trim_end_matches([',', '.', ';']);
        let is_flag = !is_code && word.starts_with("--");
        is_code ^= word.matches('`').count() % 2 == 1;
        if is_flag {
            word.replacen(flag, &format!("`{flag}`"), 1)
        } else {
            word.to_owned()
        }
    });
    Vec::from_iter(words).join(" ")
}

fn exit_codes() -> String {
    let mut section = "## Exit codes\n\n\
        Terraform shows only a plugin's exit code, so each cause has its own. They start at 64, because \
        `run`, `shell` and `exec` pass on the status of their command. `kubemoor doctor --exit-code N` \
        explains a code, and shows the recent failures that had it.\n\n| Code | Cause |\n|---|---|\n"
        .to_owned();
    let sandbox = Sandbox::new();
    for code in (64..=76).chain([126, 127]) {
        let report = sandbox.kubemoor(&format!("doctor --exit-code {code} -o json"));
        let report: serde_json::Value = serde_json::from_str(&report.ok().stdout).unwrap();
        section += &format!("| {code} | {} |\n", report["meaning"].as_str().unwrap());
    }
    section
}
