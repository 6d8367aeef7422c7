//! Reads a `terraform` or `tofu` command line the way that those programs do.

use crate::{
    environment::Environment,
    error::{Code, Result},
};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

/// Terraform adds these to its arguments. The guard spells them out, and unsets them for its steps.
pub const ARGUMENT_VARIABLES: [&str; 4] = [
    "TF_CLI_ARGS_apply",
    "TF_CLI_ARGS",
    "TF_CLI_ARGS_plan",
    "TF_CLI_ARGS_show",
];
const VARIABLES: [&str; 2] = ["var", "var-file"];
const PLANNING_WITH_VALUE: [&str; 6] = [
    "target",
    "target-file",
    "exclude",
    "exclude-file",
    "replace",
    "invoke",
];
const PLANNING_SWITCHES: [&str; 3] = ["destroy", "refresh", "refresh-only"];
const APPLYING_WITH_VALUE: [&str; 2] = ["backup", "state-out"];
const APPLYING_SWITCHES: [&str; 2] = ["auto-approve", "suppress-forget-errors"];
const SHARED_WITH_VALUE: [&str; 5] = [
    "parallelism",
    "lock-timeout",
    "state",
    "deprecation",
    "json-into",
];

struct Flag {
    name: String,
    /// One word, or two if the value stands apart.
    words: Vec<OsString>,
}

pub struct Apply {
    pub is_tofu: bool,
    /// What stands before the subcommand, such as `-chdir=DIR`.
    global: Vec<OsString>,
    flags: Vec<Flag>,
    pub saved_plan: Option<OsString>,
}

/// Version managers install names such as `terraform_1.9.8` and `terraform-bin`.
fn family(program: &Path) -> Option<&'static str> {
    let name = program.file_name()?.to_string_lossy().to_lowercase();
    ["terraform", "tofu"]
        .into_iter()
        .find(|family| name.split(|c: char| !c.is_ascii_alphabetic()).next() == Some(family))
}

/// Whether another program, such as `env` or `sh -c`, seems to be asked to run an apply.
pub fn is_wrapped_apply(arguments: &[OsString]) -> bool {
    let line = arguments.join(" ".as_ref()).to_string_lossy().into_owned();
    line.split_whitespace()
        .skip_while(|word| family(Path::new(word)).is_none())
        .any(|word| word == "apply")
}

/// As Terraform splits its variables: unlike in a shell, a backslash in double quotes always goes.
/// `None` for what it refuses, and for where it would drop the rest.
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

impl Apply {
    /// `None` for any other command.
    pub fn recognize(
        program: &Path,
        arguments: &[OsString],
        environment: &Environment,
    ) -> Result<Option<Self>> {
        let Some(family) = family(program) else {
            return Ok(None);
        };
        let from_variable = |variable: &str| -> Result<Vec<OsString>> {
            let words = split_arguments(&environment.get(variable).unwrap_or_default())
                .ok_or_else(|| {
                    Code::Usage
                        .error(format!(
                            "{variable} has an unclosed quote, or one of ;&|<>()` outside quotes"
                        ))
                        .hint("the guard must know every argument of the apply")
                })?;
            Ok(words.into_iter().map(OsString::from).collect())
        };
        let is_flag = |word: &OsString| word.as_encoded_bytes().starts_with(b"-") && word.len() > 1;
        // Terraform passes over an empty word, and TF_CLI_ARGS may hold the subcommand itself.
        let subcommand = |words: &[OsString]| {
            words
                .iter()
                .position(|word| !is_flag(word) && !word.is_empty())
        };
        let (mut arguments, mut extra) = (arguments.to_vec(), from_variable("TF_CLI_ARGS")?);
        if subcommand(&arguments).is_none() {
            arguments.append(&mut extra);
        }
        let Some((global, rest)) = subcommand(&arguments)
            .map(|at| arguments.split_at(at))
            .filter(|(_, rest)| rest[0] == "apply")
        else {
            return Ok(None);
        };
        let words = [from_variable("TF_CLI_ARGS_apply")?, extra].concat();
        let mut words = words
            .into_iter()
            .chain(rest[1..].iter().cloned())
            .peekable();
        let mut apply = Self {
            is_tofu: family == "tofu",
            global: global.to_vec(),
            flags: Vec::new(),
            saved_plan: None,
        };
        while let Some(word) = words.next_if(is_flag).filter(|word| word != "--") {
            let text = word.to_string_lossy().into_owned();
            let name = text
                .trim_start_matches('-')
                .split('=')
                .next()
                .unwrap_or_default()
                .to_owned();
            let takes_value = [
                &VARIABLES[..],
                &PLANNING_WITH_VALUE,
                &APPLYING_WITH_VALUE,
                &SHARED_WITH_VALUE,
            ]
            .concat()
            .contains(&name.as_str());
            let value = (takes_value && !text.contains('='))
                .then(|| words.next())
                .flatten();
            apply.flags.push(Flag {
                name,
                words: [word].into_iter().chain(value).collect(),
            });
        }
        apply.saved_plan = words.next();
        // Terraform takes a few flags from anywhere, the plan's name notwithstanding.
        for word in words {
            if !is_flag(&word) {
                return Err(Code::Usage
                    .error("the guard cannot tell which argument of the apply is the plan")
                    .hint("write each flag as -name=value, before the plan"));
            }
            apply.flags.push(Flag {
                name: word.to_string_lossy().trim_start_matches('-').to_owned(),
                words: vec![word],
            });
        }
        let only_help = apply.is_on("help") || apply.is_on("h");
        Ok((!only_help).then_some(apply))
    }

    /// Nobody will be asked to confirm it.
    pub fn is_unattended(&self) -> bool {
        self.saved_plan.is_some() || self.is_on("auto-approve")
    }

    pub fn is_destroy(&self) -> bool {
        self.saved_plan.is_none() && self.is_on("destroy")
    }

    /// Lets the caller name another file for each `-var-file`.
    pub fn replace_variable_files(
        &mut self,
        mut replace: impl FnMut(&Path) -> Result<Option<PathBuf>>,
    ) -> Result<()> {
        for flag in self.flags.iter_mut().filter(|flag| flag.name == "var-file") {
            let joined = flag.words.join("=".as_ref()).to_string_lossy().into_owned();
            if let Some(other) = replace(Path::new(joined.split_once('=').unwrap_or_default().1))? {
                flag.words = vec!["-var-file".into(), other.into()];
            }
        }
        Ok(())
    }

    fn is_on(&self, switch: &str) -> bool {
        self.flags
            .iter()
            .rfind(|flag| flag.name == switch)
            .is_some_and(|flag| {
                let word = flag.words[0].to_string_lossy();
                word.split_once('=').is_none_or(|(_, value)| {
                    !["0", "f", "F", "false", "FALSE", "False"].contains(&value)
                })
            })
    }

    fn command(
        &self,
        subcommand: &str,
        wanted: impl Fn(&str) -> bool,
        last: impl IntoIterator<Item = OsString>,
    ) -> Vec<OsString> {
        let flags = self
            .flags
            .iter()
            .filter(|flag| wanted(&flag.name))
            .flat_map(|flag| flag.words.iter().cloned());
        self.global
            .iter()
            .cloned()
            .chain([subcommand.into()])
            .chain(flags)
            .chain(last)
            .collect()
    }

    pub fn plan_arguments(&self, file: &Path) -> Vec<OsString> {
        let mut out = OsString::from("-out=");
        out.push(file);
        self.command(
            "plan",
            |name| !APPLYING_WITH_VALUE.contains(&name) && !APPLYING_SWITCHES.contains(&name),
            [out],
        )
    }

    /// OpenTofu needs variables to read a plan that is encrypted with them.
    pub fn show_arguments(&self, file: &Path) -> Vec<OsString> {
        self.command(
            "show",
            |name| self.is_tofu && VARIABLES.contains(&name),
            ["-json".into(), file.into()],
        )
    }

    /// For a plan of the user's own, every flag stays.
    pub fn apply_arguments(&self, file: &Path, with_variables: bool) -> Vec<OsString> {
        let settled = |name: &str| {
            PLANNING_WITH_VALUE.contains(&name)
                || PLANNING_SWITCHES.contains(&name)
                || !with_variables && VARIABLES.contains(&name)
        };
        self.command(
            "apply",
            |name| self.saved_plan.is_some() || !settled(name),
            [file.into()],
        )
    }
}
