//! The workflow's [`Terraform`], implemented with the real program.

use super::{
    access,
    calls::{Caller, Ended, KUBE_CONFIG_PATH},
    console, files,
    output::Passing,
    plan::read_printed,
    prompt,
    rewrite::Rewrite,
    settings::Records,
};
use crate::{
    report::{self, Code, IoContext, Result},
    sys::{
        environment::Environment,
        fs::{self, private},
    },
    terraform::{
        address::Address,
        command_line::with_path,
        config::{Location, OUR_VARIABLE},
        guard,
        plan::{Plan, SIZE_LIMIT},
        rescue::{Files, PulledState},
        workflow::{
            Access, ApplyRequest, ConsoleAnswers, Finished, Halt, Options, OrHalt, PlanRequest,
            Question, Summary, Terraform,
        },
    },
};
use serde_json::{Map, Value};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

/// This file is in the scratch directory for as long as Terraform plans with a rescue's files.
pub const PLANNING_MARKER: &str = "planning";
const VALUES: &str = "saved.tfvars.json";
/// So many addresses fit on every system's command line.
const REMOVED_AT_ONCE: usize = 100;

pub struct RealTerraform<'a> {
    pub caller: Caller<'a>,
    /// The user's arguments, as they were typed.
    pub arguments: &'a [OsString],
    pub options: &'a Options,
    pub location: &'a Location,
    /// The generated kubeconfig.
    pub kubeconfig: Option<&'a Path>,
    /// The `TF_VAR_` variables that hold the user's answers, if a saved plan holds those too.
    pub typed_variables: Vec<String>,
    pub records: &'a Records,
    pub environment: &'a Environment,
    /// The last visible plan, whose output may still be buffered.
    pub buffered: Option<Ended>,
    /// The files that this plan wrote. They are removed before the next attempt, so that a plan which
    /// that attempt fails to replace cannot be applied.
    pub superseded: Vec<PathBuf>,
    /// The user has seen the output of some call.
    pub has_begun_stream: bool,
}

impl Terraform for RealTerraform<'_> {
    fn plan(&mut self, request: &PlanRequest) -> OrHalt<Finished> {
        self.give_kubeconfig(request.with_kubeconfig);
        let finished = self.with_files(request.files, request.variables.clone(), |this, more| {
            this.run_plan(request, more)
        });
        match &finished {
            // Terraform has handled the signal, and its own exit code says so.
            Ok(Finished {
                code: code @ (1 | 3..),
                ..
            }) if self.caller.supervisor.interrupted().is_some() => Err(Halt::Interrupted(*code)),
            _ => self.unless_interrupted(finished),
        }
    }

    fn flush_output(&mut self) -> OrHalt<()> {
        Ok(self.flush()?)
    }

    fn show(&mut self, file: &Path) -> OrHalt<Result<Plan>> {
        let plan = self.caller.show(file);
        let plan = self.unless_interrupted(Ok(plan))?;
        if plan.is_err() {
            self.caller.scratch.require_room()?;
        }
        Ok(plan)
    }

    fn console(&mut self, expressions: &[String], files: Option<&Files>) -> OrHalt<ConsoleAnswers> {
        let answers = self.with_files(files, Map::new(), |this, more| {
            console::evaluate(&mut this.caller, expressions, &more)
        });
        self.unless_interrupted(answers)
    }

    fn pull_state(&mut self) -> OrHalt<Result<PulledState>> {
        let state = self.state_as_json().map(|json| PulledState::parse(&json));
        self.unless_interrupted(Ok(state))
    }

    fn remove_from_state(&mut self, addresses: &[Address]) -> OrHalt<()> {
        let removed = self.back_up_and_remove(addresses);
        self.unless_interrupted(removed.map_err(Halt::from))
    }

    fn version(&mut self) -> OrHalt<String> {
        let json = self.caller.read(&["version", "-json"], &[], &[]);
        let json: Value = serde_json::from_slice(&json.unwrap_or_default()).unwrap_or_default();
        let version = json["terraform_version"].as_str().unwrap_or_default();
        self.unless_interrupted(Ok(version.to_owned()))
    }

    fn apply(&mut self, request: &ApplyRequest) -> OrHalt<Finished> {
        let plan = request.plan;
        self.buffered = None;
        for (given, used) in &plan.allowed_by_address {
            let directory = std::path::absolute(&self.location.directory).unwrap_or_default();
            let object = used.mark.clone().unwrap_or(directory.display().to_string());
            if !self.records.claim(given, &object)? {
                return Err(guard::second_use(given, used).into());
            }
        }
        self.give_kubeconfig(request.with_kubeconfig);
        let command_line = &self.options.command_line;
        let with_variables = request.with_variables || self.caller.reads_with_variables;
        let arguments = command_line.apply_arguments(plan.file(), with_variables);
        let mut command = self.caller.command(&arguments);
        // The plan holds the other variables, and newer versions compare any that are given with its own.
        for variable in &self.typed_variables {
            command.env_remove(variable);
        }
        let is_json = command_line.is_on("json");
        let rewrite = Rewrite {
            omits_version: is_json && self.has_begun_stream,
            omits_plan: is_json && self.has_begun_stream,
            omits_summary: request.summary == Summary::Omitted,
            destroyed_before: match request.summary {
                Summary::Shown { destroyed_before } => destroyed_before,
                Summary::Omitted => 0,
            },
            says_destroy: command_line.says_destroy,
        };
        // The errors are read for the diagnosis. Under `-json` they are on stdout.
        let reads_stdout = is_json || rewrite != Rewrite::default();
        let streams = [reads_stdout, true].map(|is_read| is_read.then_some(Passing::Everything));
        let ended = self.caller.run(command, streams, rewrite, None)?;
        self.has_begun_stream = true;
        let finished = Finished {
            code: ended.code,
            printed: read_printed(&ended),
            file: None,
            error: None,
        };
        ended.flush()?;
        Ok(finished)
    }

    fn probe(&mut self, settings: &Value) -> OrHalt<Access> {
        let environment = self.caller.program.environment(self.environment);
        let access = access::probe(settings, &environment);
        self.unless_interrupted(Ok(access))
    }

    fn pass_through(&mut self, with_kubeconfig: bool) -> OrHalt<u8> {
        self.give_kubeconfig(with_kubeconfig);
        let mut command = self.caller.program.command();
        Ok(self.caller.supervisor.run(command.args(self.arguments))?)
    }

    fn ask(&mut self, question: Question) -> OrHalt<bool> {
        Ok(prompt::agrees(
            question,
            &self.workspace(),
            &mut self.caller,
        )?)
    }

    fn sleep(&mut self, duration: Duration) -> OrHalt<()> {
        let started = Instant::now();
        while started.elapsed() < duration {
            self.unless_interrupted(Ok(()))?;
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }
}

impl RealTerraform<'_> {
    pub fn flush(&mut self) -> Result<()> {
        self.has_begun_stream |= self.buffered.is_some();
        self.buffered.take().map_or(Ok(()), Ended::flush)
    }

    fn unless_interrupted<T>(&mut self, result: OrHalt<T>) -> OrHalt<T> {
        let code = self.caller.supervisor.interrupted();
        code.map_or(result, |code| Err(Halt::Interrupted(code)))
    }

    fn give_kubeconfig(&mut self, is_given: bool) {
        if let Some(file) = self.kubeconfig {
            let value = is_given.then(|| file.into());
            self.caller.program.set(KUBE_CONFIG_PATH, value);
        }
    }

    fn workspace(&self) -> String {
        let chosen =
            || std::fs::read_to_string(self.location.data_directory.join("environment")).ok();
        let name = self.environment.get("TF_WORKSPACE").or_else(chosen);
        name.unwrap_or_default().trim().to_owned()
    }

    /// Puts the files in place for the length of `call`, which gets the arguments that pass the variables.
    fn with_files<T>(
        &mut self,
        files: Option<&Files>,
        mut variables: Map<String, Value>,
        call: impl FnOnce(&mut Self, Vec<OsString>) -> Result<T>,
    ) -> OrHalt<T> {
        let _placed = files::place(files, &self.options.files, self.caller.supervisor)?
            .map_err(|cause| Halt::Unwritable(cause.kind().to_string()))?;
        variables.extend(files.map(|files| (OUR_VARIABLE.to_owned(), files.variable.clone())));
        if variables.is_empty() {
            return Ok(call(self, Vec::new())?);
        }
        let scratch = self.caller.scratch;
        scratch.write(VALUES, Value::from(variables).to_string().as_bytes())?;
        scratch.write(PLANNING_MARKER, b"")?;
        let result = call(self, vec![with_path("-var-file", &scratch.file(VALUES))]);
        for name in [PLANNING_MARKER, VALUES] {
            let _ = std::fs::remove_file(scratch.file(name));
        }
        Ok(result?)
    }

    fn state_as_json(&mut self) -> Result<Vec<u8>> {
        let Some(named) = self.caller.command_line.value_of("state") else {
            return self.caller.read(&["state", "pull"], &[], &[]);
        };
        let file = self.location.directory.join(named);
        fs::read(&file, SIZE_LIMIT as usize).reading(&file, Code::Usage)
    }

    fn back_up_and_remove(&mut self, objects: &[Address]) -> Result<()> {
        let seconds = crate::sys::time::unix_seconds(SystemTime::now());
        let copy =
            (self.location.directory).join(format!("terraform.tfstate.{seconds}.kubemoor.backup"));
        private::replace(&copy, &self.state_as_json()?, private::Durability::Synced)
            .writing(&copy)?;
        report::note(format!(
            "kubemoor: saved a copy of the state as {}",
            copy.display()
        ));
        for some in objects.chunks(REMOVED_AT_ONCE) {
            let addresses: Vec<_> = some.iter().map(|address| address.as_ref().into()).collect();
            let kept = ["state", "lock", "lock-timeout"];
            self.caller.read(&["state", "rm"], &kept, &addresses)?;
        }
        Ok(())
    }
}
