//! Reads a command line, with the arguments that `TF_CLI_ARGS` adds to it.

use super::{APPLYING_WITH_VALUE, CommandLine, Flag, PLANNING_WITH_VALUE, Subcommand, VARIABLES};
use crate::{
    report::{Code, Result},
    sys::environment::Environment,
    terraform::config::Dialect,
};
use std::{
    ffi::{OsStr, OsString},
    path::Path,
};

const SHARED_WITH_VALUE: [&str; 5] = [
    "parallelism",
    "lock-timeout",
    "state",
    "deprecation",
    "json-into",
];
/// With one of these, Terraform prints a text and does nothing else.
const ONLY_PRINTING: [&str; 6] = ["-help", "--help", "-h", "-version", "--version", "-v"];

/// Version managers install names such as `terraform_1.9.8` and `terraform-bin`.
pub fn dialect_of(program: &OsStr) -> Option<Dialect> {
    let name = Path::new(program).file_name()?.to_string_lossy();
    let first_word = name.split(|c: char| !c.is_ascii_alphabetic()).next()?;
    match first_word.to_lowercase().as_str() {
        "terraform" => Some(Dialect::Terraform),
        "tofu" => Some(Dialect::OpenTofu),
        _ => None,
    }
}

/// Splits `TF_CLI_ARGS` as Terraform does: unlike in a shell, a backslash in double quotes is always removed.
/// Gives `None` for a value that Terraform refuses, or of which it would drop the rest.
fn split_arguments(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote, mut characters) =
        (Vec::new(), None::<String>, None, line.chars());
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', None | Some('"')) => word.get_or_insert_default().push(characters.next()?),
            ('"' | '\'', None) => (word, quote) = (Some(word.unwrap_or_default()), Some(character)),
            (_, Some(closing)) if character == closing => quote = None,
            (' ' | '\t' | '\r' | '\n', None) => words.extend(word.take()),
            (';' | '&' | '|' | '<' | '>' | '(' | ')' | '`', None) => return None,
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

fn arguments_in(variable: &str, environment: &Environment) -> Result<Vec<OsString>> {
    let line = environment.get(variable).unwrap_or_default();
    let words = split_arguments(&line).ok_or_else(|| {
        Code::Usage
            .error(format!(
                "{variable} has an unclosed quote, or one of ;&|<>()` outside quotes"
            ))
            .hint("the guard must know every argument of the apply")
    })?;
    Ok(words.into_iter().map(OsString::from).collect())
}

fn is_flag(word: &OsString) -> bool {
    word.as_encoded_bytes().starts_with(b"-") && word.len() > 1
}

/// Terraform passes over an empty word.
fn find_subcommand(words: &[OsString]) -> Option<usize> {
    let is_name = |word: &OsString| !is_flag(word) && !word.is_empty();
    words.iter().position(is_name)
}

impl CommandLine {
    /// `None` for a command that connects no provider. A command that we do not understand is an error,
    /// even if Terraform would probably refuse it too.
    pub fn recognize(
        dialect: Dialect,
        arguments: &[OsString],
        environment: &Environment,
    ) -> Result<Option<Self>> {
        let mut arguments = arguments.to_vec();
        let mut for_all = arguments_in("TF_CLI_ARGS", environment)?;
        // That variable may hold the subcommand itself.
        if find_subcommand(&arguments).is_none() {
            arguments.append(&mut for_all);
        }
        let Some(at) = find_subcommand(&arguments) else {
            return Ok(None);
        };
        let name = arguments[at].to_string_lossy();
        let mut command_line = Self {
            dialect,
            subcommand: match name.as_ref() {
                "plan" => Subcommand::Plan,
                "apply" | "destroy" => Subcommand::Apply,
                "import" => Subcommand::Import,
                "refresh" => Subcommand::Refresh,
                "test" | "query" => Subcommand::TestOrQuery,
                _ => return Ok(None),
            },
            global: arguments[..at].iter().cloned().map(Flag::new).collect(),
            says_destroy: name == "destroy",
            ..Self::default()
        };
        if command_line.subcommand == Subcommand::TestOrQuery {
            return Ok(Some(command_line));
        }
        let for_this = arguments_in(&format!("TF_CLI_ARGS_{name}"), environment)?;
        let words = [&for_this, &for_all, &arguments[at + 1..]].concat();
        let all = arguments[..at].iter().chain(&words);
        let mut before_separator = all.take_while(|word| *word != "--");
        if before_separator.any(|word| ONLY_PRINTING.iter().any(|flag| word == flag)) {
            return Ok(None);
        }
        command_line.read_flags(words)?;
        if command_line.asks_for_approval() && command_line.is_on("json") {
            return Err(Code::Usage
                .error(format!("`{name} -json` cannot ask for approval"))
                .hint("add -auto-approve, or apply a saved plan"));
        }
        // Terraform refuses a plan with an operand, and says why.
        let is_refused =
            command_line.subcommand == Subcommand::Plan && !command_line.operands.is_empty();
        Ok((!is_refused).then_some(command_line))
    }

    fn read_flags(&mut self, words: Vec<OsString>) -> Result<()> {
        let with_value = [
            &VARIABLES[..],
            &PLANNING_WITH_VALUE,
            &APPLYING_WITH_VALUE,
            &SHARED_WITH_VALUE,
        ]
        .concat();
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next_if(is_flag).filter(|word| word != "--") {
            let mut flag = Flag::new(word);
            if with_value.contains(&flag.name.as_str()) && flag.value().is_none() {
                flag.words.extend(words.next());
            }
            self.flags.push(flag);
        }
        if self.says_destroy {
            self.flags.push(Flag::new("-destroy".into()));
        }
        let rest: Vec<_> = words.collect();
        match (self.subcommand, &rest[..]) {
            (_, []) => {}
            (Subcommand::Import | Subcommand::Plan, _) => self.operands = rest,
            // An unset shell variable gives an empty word, which Terraform takes for no plan at all.
            (Subcommand::Apply, [only]) if only.is_empty() => {}
            // Terraform takes a few flags from anywhere, even after the plan's name.
            (Subcommand::Apply, [plan, flags @ ..])
                if !self.says_destroy && !plan.is_empty() && flags.iter().all(is_flag) =>
            {
                self.operands.push(plan.clone());
                self.flags.extend(flags.iter().cloned().map(Flag::new));
            }
            _ => {
                return Err(Code::Usage
                    .error("nothing was applied: the command has an argument that is neither a flag nor a saved plan, so kubemoor cannot check what it would do")
                    .hint("look for an empty shell variable, and write each flag as -name=value, before any saved plan"));
            }
        }
        Ok(())
    }
}
