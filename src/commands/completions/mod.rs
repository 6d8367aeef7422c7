//! Completion scripts, and the hidden command that they ask for candidates.

use crate::{
    args::Cli,
    aws::fleet::profile_names,
    environment::Environment,
    error::Result,
    kubeconfig::{files::Files, locate::locate, model::Section},
    report,
};
use clap::{Arg, Command, CommandFactory};
use clap_complete::{
    Shell,
    engine::{self, ArgValueCandidates, CompletionCandidate},
};
use std::{ffi::OsString, path::PathBuf};

pub fn script(shell: Shell) -> Result<()> {
    match shell {
        Shell::Bash => report::output(include_str!("kubemoor.bash")),
        Shell::Zsh => report::output(include_str!("kubemoor.zsh")),
        Shell::Fish => report::output(include_str!("kubemoor.fish")),
        // These complete commands and flags, but no names.
        _ => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "kubemoor", &mut script);
            report::output(script)
        }
    }
}

/// Prints what the last word of `line` may become, one a line and unquoted.
pub fn candidates(line: &str, environment: &Environment) -> Result<()> {
    let words = words_of(line);
    let kubeconfig = named_kubeconfig(&words);
    let mut command = Cli::command();
    command.build();
    let mut command = with_names(
        command,
        &Names {
            environment: environment.clone(),
            kubeconfig,
        },
    );
    let last = words.len().saturating_sub(1);
    let words = words.into_iter().map(OsString::from).collect();
    let found = engine::complete(
        &mut command,
        words,
        last,
        std::env::current_dir().ok().as_deref(),
    );
    let wants_flags = line
        .rsplit(' ')
        .next()
        .is_some_and(|word| word.starts_with('-'));
    let mut lines = String::new();
    for candidate in found.unwrap_or_default() {
        let text = candidate.get_value().to_string_lossy();
        let is_flag = text.starts_with('-');
        if !candidate.is_hide_set() && !text.contains(char::is_control) && is_flag == wants_flags {
            lines += &format!("{text}\n");
        }
    }
    report::output(lines)
}

/// The last word is the one under the cursor, which may be empty or inside an open quote.
fn words_of(line: &str) -> Vec<String> {
    const CURSOR: char = '\u{1}';
    let closed = ["", "'", "\""]
        .iter()
        .find_map(|quote| shlex::split(&format!("{line}{CURSOR}{quote}")));
    let words = closed.unwrap_or_default().into_iter();
    words.map(|word| word.replace(CURSOR, "")).collect()
}

fn named_kubeconfig(words: &[String]) -> Option<PathBuf> {
    words
        .iter()
        .enumerate()
        .find_map(|(index, word)| match word.strip_prefix("--kubeconfig")? {
            "" => words.get(index + 1).map(PathBuf::from),
            attached => attached.strip_prefix('=').map(PathBuf::from),
        })
}

#[derive(Clone)]
struct Names {
    environment: Environment,
    kubeconfig: Option<PathBuf>,
}

impl Names {
    fn contexts(&self) -> Result<Vec<String>> {
        let files = Files::load(&locate(self.kubeconfig.as_deref(), &self.environment)?)?;
        Ok(files.names(Section::Context).map(str::to_owned).collect())
    }

    fn profiles(&self) -> Result<Vec<String>> {
        profile_names(&self.environment)
    }
}

/// Gives every argument that takes a context or a profile its candidates.
fn with_names(command: Command, names: &Names) -> Command {
    let complete = |argument: Arg| {
        let takes_a_context = argument
            .get_value_names()
            .is_some_and(|names| names == ["CONTEXT"]);
        let list = match argument.get_long() {
            Some("profile") => Names::profiles,
            Some("context") => Names::contexts,
            None if takes_a_context => Names::contexts,
            _ => return argument,
        };
        let names = names.clone();
        argument.add(ArgValueCandidates::new(move || {
            list(&names)
                .unwrap_or_default()
                .into_iter()
                .map(CompletionCandidate::new)
                .collect()
        }))
    };
    command
        .mut_args(complete)
        .mut_subcommands(|subcommand| with_names(subcommand, names))
}
