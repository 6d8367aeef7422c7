//! Writes the command lines of the calls that `run` makes in place of the user's command.

use super::{
    APPLYING_WITH_VALUE, CommandLine, Flag, PLANNING_WITH_VALUE, Subcommand, TARGETING, VARIABLES,
};
use crate::{
    report::Result,
    sys::process::paste::shell_word,
    terraform::{address::Address, config::Dialect},
};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

const PLANNING_SWITCHES: [&str; 3] = ["destroy", "refresh", "refresh-only"];
const APPLYING_SWITCHES: [&str; 2] = ["auto-approve", "suppress-forget-errors"];

pub fn targeting(targets: &[Address]) -> Vec<OsString> {
    let flag = |target| format!("-target={target}").into();
    targets.iter().map(flag).collect()
}

/// A flag and a path as one word.
pub fn with_path(flag: &str, path: &Path) -> OsString {
    [flag.as_ref(), path.as_os_str()].join("=".as_ref())
}

impl CommandLine {
    pub fn replace_saved_plan(&mut self, copy: PathBuf) {
        self.operands = vec![copy.into()];
    }

    /// How a command to paste begins, such as `tofu -chdir=infra`.
    pub fn spelling(&self) -> String {
        let program = match self.dialect {
            Dialect::Terraform => "terraform",
            Dialect::OpenTofu => "tofu",
        };
        match self.chdir() {
            Some(directory) => format!("{program} -chdir={}", shell_word(&directory)),
            None => program.to_owned(),
        }
    }

    /// Lets the caller name another file for each `-var-file`.
    pub fn replace_variable_files(
        &mut self,
        mut replace: impl FnMut(&Path) -> Result<Option<PathBuf>>,
    ) -> Result<()> {
        for flag in self.flags.iter_mut().filter(|flag| flag.name == "var-file") {
            if let Some(other) = replace(Path::new(&flag.value().unwrap_or_default()))? {
                flag.words = vec!["-var-file".into(), other.into()];
            }
        }
        Ok(())
    }

    fn command(&self, subcommand: &[&str], wanted: impl Fn(&Flag) -> bool) -> Vec<OsString> {
        let global = self.global.iter().flat_map(|flag| flag.words.clone());
        let flags = self.flags.iter().filter(|flag| wanted(flag));
        global
            .chain(subcommand.iter().map(OsString::from))
            .chain(flags.flat_map(|flag| flag.words.clone()))
            .collect()
    }

    /// A call of our own, with those of the user's flags that are named in `kept`.
    pub fn helper(&self, subcommand: &[&str], kept: &[&[&str]]) -> Vec<OsString> {
        self.command(subcommand, |flag| {
            kept.concat().contains(&flag.name.as_str())
        })
    }

    /// The arguments of a plan or of one stage of it. They leave out the `-replace` of each resource that
    /// has been `replaced` already. A stage's `targets` take the place of the user's, and it may destroy
    /// where the command does not, or the reverse.
    pub fn plan_arguments(
        &self,
        replaced: &[Address],
        targets: &[Address],
        is_destroy: bool,
    ) -> Vec<OsString> {
        let changes_mode = is_destroy != self.is_destroy();
        let mut arguments = self.command(&["plan"], |flag| match flag.name.as_str() {
            "destroy" | "replace" if changes_mode => false,
            "replace" => {
                let address = flag.value().as_deref().and_then(Address::parse);
                !address.is_some_and(|address| replaced.contains(&address))
            }
            name if TARGETING.contains(&name) => targets.is_empty(),
            name if APPLYING_WITH_VALUE.contains(&name) || APPLYING_SWITCHES.contains(&name) => {
                self.subcommand == Subcommand::Plan
            }
            _ => true,
        });
        arguments.extend((changes_mode && is_destroy).then(|| "-destroy".into()));
        arguments.extend(targeting(targets));
        arguments
    }

    /// The command as it was typed, with `more` before its operands.
    pub fn forward_arguments(&self, more: Vec<OsString>) -> Vec<OsString> {
        let name = match self.subcommand {
            Subcommand::Import => "import",
            _ => "refresh",
        };
        [self.command(&[name], |_| true), more, self.operands.clone()].concat()
    }

    /// If the user gave the saved plan, every flag stays. Otherwise those that only a plan takes are left out.
    pub fn apply_arguments(&self, file: &Path, with_variables: bool) -> Vec<OsString> {
        let mut arguments = self.command(&["apply"], |flag| {
            let name = flag.name.as_str();
            let is_settled_by_the_plan = PLANNING_WITH_VALUE.contains(&name)
                || PLANNING_SWITCHES.contains(&name)
                || !with_variables && VARIABLES.contains(&name);
            self.saved_plan().is_some() || !is_settled_by_the_plan
        });
        arguments.push(file.into());
        arguments
    }
}
