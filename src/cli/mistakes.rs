//! Errors for a wrong command line. For common mistakes, they suggest the command that was meant.
//!
//! A suggestion never repeats a value that the user typed, because the value may be a secret.

use super::commands::Cli;
use crate::report::{Code, Error};
use clap::{
    CommandFactory,
    error::{ContextKind, ContextValue, ErrorKind},
};
use std::ffi::OsString;

/// What other tools call our commands.
const OTHER_NAMES: [(&str, &str); 7] = [
    ("sso", "login"),
    ("ctx", "use"),
    ("use-context", "config use"),
    ("current-context", "config current"),
    ("get-contexts", "config list"),
    ("rename-context", "config rename"),
    ("delete-context", "config remove"),
];

fn is_stray_word(error: &clap::Error) -> bool {
    let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidArg) else {
        return false;
    };
    error.kind() == ErrorKind::UnknownArgument && !word.starts_with('-')
}

pub fn suggestion(error: &clap::Error, words: &[OsString]) -> Option<Error> {
    let mut root = Cli::command();
    root.build();
    if let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidSubcommand)
        && error.kind() == ErrorKind::InvalidSubcommand
    {
        return misplaced_command(&root, word);
    }
    let mut command = &root;
    for word in words.iter().skip(1).take_while(|word| *word != "--") {
        command = command.find_subcommand(word).unwrap_or(command);
    }
    let has_a_command = words.iter().any(|word| word == "--");
    match command.get_name() {
        "shell" if error.kind() == ErrorKind::UnknownArgument && has_a_command => Some(
            Code::Usage
                .error("`shell` takes no command")
                .hint("run: kubemoor exec CONTEXT -- COMMAND"),
        ),
        _ if !is_stray_word(error) => None,
        "run" if !has_a_command => Some(
            Code::Usage
                .error("`run` needs `--` before the command")
                .hint("for example: kubemoor run -- terraform plan"),
        ),
        "doctor" => Some(
            name_without_flag("context", "context", command, words)?.hint(
                "for an EKS cluster with no context, run: kubemoor doctor --cluster-name NAME",
            ),
        ),
        // `run` also takes a program, so the word may be meant as that.
        _ if command.get_positionals().next().is_some() => None,
        _ => {
            let flag = command
                .get_arguments()
                .filter_map(clap::Arg::get_long)
                .find(|flag| ["cluster-name", "name"].contains(flag))?;
            name_without_flag("cluster", flag, command, words)
        }
    }
}

/// For `kubemoor sync` and `kubemoor config shell`.
fn misplaced_command(root: &clap::Command, word: &str) -> Option<Error> {
    let has = |parent: &clap::Command| {
        let found = parent.find_subcommand(word);
        found.is_some_and(|command| !command.is_hide_set())
    };
    let meant = match OTHER_NAMES.iter().find(|(theirs, _)| *theirs == word) {
        Some((_, ours)) => (*ours).to_owned(),
        None if has(root) => word.to_owned(),
        None if root.find_subcommand("config").is_some_and(has) => format!("config {word}"),
        None => return None,
    };
    Some(
        Code::Usage
            .error(format!("`{word}` is not a command at this position"))
            .hint(format!("run: kubemoor {meant}")),
    )
}

/// For `config add prod` and its like.
fn name_without_flag(
    kind: &str,
    flag: &str,
    command: &clap::Command,
    words: &[OsString],
) -> Option<Error> {
    let names_a_cluster = |word: &OsString| {
        let word = word.to_string_lossy();
        ["--cluster-", "--name", "--context", "--all"]
            .iter()
            .any(|flag| word.starts_with(flag))
    };
    let program = command.get_bin_name()?;
    (!words.iter().any(names_a_cluster)).then(|| {
        Code::Usage
            .error(format!("a {kind}'s name needs the flag --{flag} before it"))
            .hint(format!("run: {program} --{flag} NAME"))
    })
}

/// Removes the hidden commands from clap's suggestions.
fn suggest_nothing_hidden(error: &mut clap::Error) {
    let root = Cli::command();
    let is_shown = |name: &String| {
        !root
            .find_subcommand(name)
            .is_some_and(clap::Command::is_hide_set)
    };
    let mut names = match error.remove(ContextKind::SuggestedSubcommand) {
        Some(ContextValue::Strings(names)) => names,
        Some(ContextValue::String(name)) => vec![name],
        _ => return,
    };
    names.retain(is_shown);
    if !names.is_empty() {
        error.insert(
            ContextKind::SuggestedSubcommand,
            ContextValue::Strings(names),
        );
    }
}

/// Turns clap's error into one of ours.
pub fn usage_error(mut error: clap::Error) -> Error {
    if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        return Code::Usage
            .error("a subcommand is missing")
            .hint(error.to_string().trim_end());
    }
    // A stray word is often the value of a mistyped flag, and so may be a secret.
    if is_stray_word(&error) {
        return Code::Usage
            .error("one argument is neither a flag nor the value of a flag")
            .hint("add --help to see the flags");
    }
    suggest_nothing_hidden(&mut error);
    let rendered = error.to_string();
    let mut paragraphs = rendered
        .split("\n\n")
        .map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" "));
    let failure = Code::Usage.error(
        paragraphs
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: "),
    );
    let tips = paragraphs
        .filter_map(|paragraph| Some(paragraph.strip_prefix("tip: ")?.to_owned()))
        .filter(|tip| !tip.contains("as a value"));
    tips.fold(failure, Error::hint).hint(match error.kind() {
        ErrorKind::InvalidSubcommand => "add --help to see the commands",
        _ => "add --help to see the flags",
    })
}
