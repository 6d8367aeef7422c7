//! Runs the real Terraform's steps for one command line.

use super::scratch::Scratch;
use crate::{
    environment::Environment,
    error::{Code, IoContext, Result},
    fs,
    process::{self, supervisor::Supervisor},
    report,
    terraform::{
        hcl::Configuration,
        invocation::{ARGUMENT_VARIABLES, Invocation},
        plan::Plan,
    },
};
use indexmap::IndexMap;
use std::{
    ffi::{OsStr, OsString},
    fs::File,
    path::Path,
    process::{Command, Stdio},
};

/// Where the kubernetes, helm and kubectl providers look for a kubeconfig.
pub const PROVIDER_VARIABLE: &str = "KUBE_CONFIG_PATH";
/// The file in the scratch directory with the JSON of the plan that was read last.
pub const SHOWN_PLAN: &str = "plan.json";
const STEP_ERRORS: &str = "errors";

/// A program, and how its environment differs from ours.
pub struct Program {
    pub path: OsString,
    changes: IndexMap<String, Option<OsString>>,
}

impl Program {
    pub fn new(path: &OsStr) -> Self {
        Self {
            path: path.to_owned(),
            changes: IndexMap::new(),
        }
    }

    /// `None` unsets the variable.
    pub fn set(&mut self, name: &str, value: Option<OsString>) {
        self.changes.insert(name.to_owned(), value);
    }

    pub fn command(&self) -> Command {
        let mut command = process::command(&self.path);
        for (name, value) in &self.changes {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    pub fn environment(&self, ours: &Environment) -> Environment {
        let changes = self.changes.iter().map(|(name, value)| {
            let value = value.as_deref().unwrap_or_default();
            (name.clone(), value.to_string_lossy().into_owned())
        });
        ours.clone().with(changes)
    }
}

pub struct Driver<'a> {
    pub program: Program,
    pub invocation: Invocation,
    pub configuration: &'a Configuration,
    pub scratch: &'a Scratch,
    pub supervisor: &'a mut Supervisor,
    pub environment: &'a Environment,
    /// Values that were typed at Terraform's prompt, as `TF_VAR_` variables for the later steps.
    pub typed_variables: Vec<(String, String)>,
}

impl Driver<'_> {
    pub fn step(&self, arguments: &[OsString]) -> Command {
        let mut command = self.program.command();
        command.args(arguments).envs(self.typed_variables.clone());
        for name in ARGUMENT_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    /// Runs a step that the user does not see, with its stdout in a scratch file.
    pub fn capture(&mut self, arguments: &[OsString], input: Stdio, output: &str) -> Result<u8> {
        let mut command = self.step(arguments);
        command
            .stdin(input)
            .stdout(self.scratch.write(output, b"")?)
            .stderr(self.scratch.write(STEP_ERRORS, b"")?);
        self.supervisor.run(&mut command)
    }

    /// Shows what the last captured step wrote to stderr.
    pub fn show_errors(&self) {
        if let Ok(mut errors) = File::open(self.scratch.file(STEP_ERRORS)) {
            let _ = std::io::copy(&mut errors, &mut std::io::stderr());
        }
    }

    /// A saved plan is in a private format, which only the program that made it can read.
    pub fn read_plan(&mut self, file: &Path, failed: bool) -> Result<Plan> {
        let arguments = self.invocation.show_arguments(file);
        let code = self.capture(&arguments, Stdio::null(), SHOWN_PLAN)?;
        if code != 0 {
            return Err(Code::Usage
                .error(format!(
                    "cannot read the plan: `show -json` failed with exit code {code}"
                ))
                .hint("see its message above"));
        }
        let json = self.scratch.file(SHOWN_PLAN);
        let mut plan = Plan::read(File::open(&json).reading(&json, Code::Usage)?)?;
        if failed {
            plan.learn_outcome(true);
        }
        plan.learn_command(self.invocation.spelling());
        let environment = self.program.environment(self.environment);
        plan.learn_environment(&environment);
        plan.learn_sources(self.configuration);
        plan.learn_files(&self.invocation.directory(), &environment);
        Ok(plan)
    }

    /// A pipe, as from `-var-file=<(sops -d ...)`, can be read only once, and several steps need it.
    pub fn keep_piped_variables(&mut self) -> Result<()> {
        let (scratch, directory, mut count) = (self.scratch, self.invocation.directory(), 0);
        self.invocation.replace_variable_files(|path| {
            let path = directory.join(path);
            let is_pipe = path
                .metadata()
                .is_ok_and(|found| !found.is_file() && !found.is_dir());
            if !is_pipe {
                return Ok(None);
            }
            count += 1;
            let name = format!("{count}-{}", path.file_name().unwrap_or_default().display());
            let pipe = File::open(&path).reading(&path, Code::Usage)?;
            let content = fs::read_limited(pipe, 16 << 20, 0).reading(&path, Code::Usage)?;
            scratch.write(&name, &content)?;
            report::trace(format!("keeping a copy of {}", path.display()));
            Ok(Some(scratch.file(&name)))
        })
    }
}
