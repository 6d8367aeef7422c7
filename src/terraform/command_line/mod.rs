//! A `terraform` or `tofu` command line. `read.rs` reads it the way that those programs do, and
//! `write.rs` writes the command lines of the calls that `run` makes in its place.

mod read;
mod write;

pub use read::dialect_of;
pub use write::{targeting, with_path};

use super::{address::Address, config::Dialect};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

/// Terraform adds these to its arguments. `run` puts their words on the command line, and unsets them.
pub const ARGUMENT_VARIABLES: [&str; 7] = [
    "TF_CLI_ARGS_apply",
    "TF_CLI_ARGS",
    "TF_CLI_ARGS_plan",
    "TF_CLI_ARGS_show",
    "TF_CLI_ARGS_destroy",
    "TF_CLI_ARGS_console",
    "TF_CLI_ARGS_state",
];
pub const VARIABLES: [&str; 2] = ["var", "var-file"];
const PLANNING_WITH_VALUE: [&str; 8] = [
    "target",
    "target-file",
    "exclude",
    "exclude-file",
    "replace",
    "invoke",
    "out",
    "generate-config-out",
];
pub const TARGETING: [&str; 4] = ["target", "target-file", "exclude", "exclude-file"];
const APPLYING_WITH_VALUE: [&str; 3] = ["backup", "state-out", "config"];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Subcommand {
    #[default]
    Plan,
    /// Also `destroy`, which is `apply -destroy`.
    Apply,
    Import,
    Refresh,
    /// These connect their providers, but do not write the user's state.
    TestOrQuery,
}

#[derive(Clone)]
struct Flag {
    name: String,
    /// One word, or two if the value stands apart.
    words: Vec<OsString>,
}

impl Flag {
    fn new(word: OsString) -> Self {
        let text = word.to_string_lossy().into_owned();
        let name = text.trim_start_matches('-').split('=').next();
        Self {
            name: name.unwrap_or_default().to_owned(),
            words: vec![word],
        }
    }

    fn value(&self) -> Option<String> {
        let joined = self.words.join("=".as_ref());
        Some(joined.to_string_lossy().split_once('=')?.1.to_owned())
    }
}

/// The default has no flags, and serves to read a saved plan.
#[derive(Clone, Default)]
pub struct CommandLine {
    pub dialect: Dialect,
    pub subcommand: Subcommand,
    /// What stands before the subcommand, such as `-chdir=DIR`.
    global: Vec<Flag>,
    flags: Vec<Flag>,
    operands: Vec<OsString>,
    /// The subcommand was spelled `destroy`.
    pub says_destroy: bool,
}

impl CommandLine {
    pub fn saved_plan(&self) -> Option<&Path> {
        let file = self.operands.first().map(Path::new);
        file.filter(|_| self.subcommand == Subcommand::Apply)
    }

    /// What an `import` brings into the state.
    pub fn imported(&self) -> Option<Address> {
        Address::parse(self.operands.first()?.to_str()?)
    }

    pub fn asks_for_approval(&self) -> bool {
        self.subcommand == Subcommand::Apply
            && self.saved_plan().is_none()
            && !self.is_on("auto-approve")
    }

    pub fn is_destroy(&self) -> bool {
        self.saved_plan().is_none() && self.is_on("destroy")
    }

    /// `None` if the switch is not given.
    pub fn switch(&self, name: &str) -> Option<bool> {
        let is_false =
            |value: String| ["0", "f", "F", "false", "FALSE", "False"].contains(&&*value);
        let last = self.flags.iter().rfind(|flag| flag.name == name)?;
        Some(!last.value().is_some_and(is_false))
    }

    pub fn is_on(&self, switch: &str) -> bool {
        self.switch(switch) == Some(true)
    }

    pub fn values_of(&self, name: &str) -> Vec<String> {
        let named = self.flags.iter().filter(|flag| flag.name == name);
        named.filter_map(Flag::value).collect()
    }

    /// The name and the value of each `-var` and `-var-file`, in their order, as a later one wins.
    pub fn variables(&self) -> impl Iterator<Item = (&str, String)> {
        let flags = self.flags.iter();
        let variables = flags.filter(|flag| VARIABLES.contains(&flag.name.as_str()));
        variables.filter_map(|flag| Some((flag.name.as_str(), flag.value()?)))
    }

    pub fn value_of(&self, name: &str) -> Option<String> {
        self.values_of(name).pop().filter(|value| !value.is_empty())
    }

    /// Whether the user has narrowed the plan.
    pub fn is_targeted(&self) -> bool {
        (self.flags.iter()).any(|flag| TARGETING.contains(&flag.name.as_str()))
    }

    fn chdir(&self) -> Option<String> {
        let last = self.global.iter().rfind(|flag| flag.name == "chdir");
        last?.value()
    }

    /// The root module's directory, from which Terraform reads relative paths.
    pub fn directory(&self) -> PathBuf {
        self.chdir().unwrap_or_else(|| ".".to_owned()).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{report::Result, sys::environment::Environment};

    fn recognize(line: &str, variables: &[(&str, &str)]) -> Result<Option<CommandLine>> {
        let words: Vec<_> = shlex::split(line)
            .unwrap()
            .into_iter()
            .map(OsString::from)
            .collect();
        let variables = variables
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()));
        CommandLine::recognize(
            Dialect::Terraform,
            &words,
            &Environment::empty().with(variables),
        )
    }

    fn parsed(line: &str) -> CommandLine {
        recognize(line, &[]).unwrap().unwrap()
    }

    fn joined(words: Vec<OsString>) -> String {
        words.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn a_command_that_connects_no_provider_or_only_prints_is_left_alone() {
        for line in [
            "",
            "init",
            "state rm apply",
            "-version",
            "-help apply",
            "destroy --help",
            "plan stray",
        ] {
            assert!(recognize(line, &[]).unwrap().is_none(), "{line}");
        }
    }

    #[test]
    fn an_argument_that_is_not_understood_is_an_error() {
        for line in [
            "destroy plan",
            "apply a b",
            "apply '' -lock=false",
            "destroy -- -help",
            "refresh a",
            "apply -json",
        ] {
            assert!(recognize(line, &[]).is_err(), "{line}");
        }
        for value in ["'-auto-approve", "-var a=b;c", "-var a=$(b)"] {
            assert!(
                recognize("apply", &[("TF_CLI_ARGS", value)]).is_err(),
                "{value}"
            );
        }
    }

    #[test]
    fn the_saved_plan_is_told_from_a_flags_value() {
        for (line, plan) in [
            ("apply -var a=b -parallelism 3", None),
            ("apply -auto-approve ''", None),
            ("'' apply -lock-timeout 5s saved -no-color", Some("saved")),
            ("apply -- -saved", Some("-saved")),
            ("import a.b c", None),
        ] {
            assert_eq!(parsed(line).saved_plan(), plan.map(Path::new), "{line}");
        }
    }

    #[test]
    fn the_last_value_of_a_switch_counts_in_any_spelling() {
        assert!(parsed("apply --destroy=1").is_destroy() && parsed("destroy").is_destroy());
        assert!(!parsed("apply -destroy -destroy=F").is_destroy());
        assert!(parsed("apply -auto-approve --auto-approve=false").asks_for_approval());
        assert_eq!(parsed("plan").switch("refresh"), None);
    }

    #[test]
    fn the_variables_come_before_the_typed_flags_and_may_hold_the_subcommand() {
        let variables = [
            ("TF_CLI_ARGS", r#"-var "a=\b c""#),
            ("TF_CLI_ARGS_plan", "-var=first"),
            ("TF_CLI_ARGS_apply", "-var=no"),
        ];
        let plan = recognize("plan -var last", &variables).unwrap().unwrap();
        assert_eq!(plan.values_of("var"), ["first", "a=b c", "last"]);
        let destroy = recognize("-chdir=a", &[("TF_CLI_ARGS", "destroy")])
            .unwrap()
            .unwrap();
        assert!(destroy.is_destroy() && destroy.directory() == Path::new("a"));
    }

    #[test]
    fn an_apply_is_split_into_a_plan_and_the_apply_of_its_file() {
        let apply = parsed(
            "-chdir=a apply -auto-approve -var b=c -target=d.e -replace f.g -backup=- -lock=false",
        );
        assert_eq!(
            joined(apply.plan_arguments(&[], &[], false)),
            "-chdir=a plan -var b=c -target=d.e -replace f.g -lock=false"
        );
        let replaced = Address::parse("f.g").unwrap();
        assert!(!joined(apply.plan_arguments(&[replaced], &[], false)).contains("-replace"));
        let of_file = |with_variables| joined(apply.apply_arguments("p".as_ref(), with_variables));
        assert_eq!(
            of_file(false),
            "-chdir=a apply -auto-approve -backup=- -lock=false p"
        );
        assert_eq!(
            of_file(true),
            "-chdir=a apply -auto-approve -var b=c -backup=- -lock=false p"
        );
    }
}
