//! The guard of `run`. The localhost error was all that kept `apply -auto-approve` from replacing
//! a cluster, so whatever removes that error has to check the plan in its place.

use super::saved_plan;
use crate::{
    error::{Code, Error, IoContext, Result},
    fs::{self, private},
    process::supervisor::Supervisor,
    report,
    terraform::{
        self, Consent, Fallback,
        finding::Finding,
        invocation::{ARGUMENT_VARIABLES, Apply},
        plan::Plan,
    },
};
use std::{ffi::OsString, path::Path, process::Command};

pub struct Guard<'a> {
    pub apply: Apply,
    /// Terraform, with its environment and no arguments.
    pub command: &'a dyn Fn() -> Command,
    pub scratch: &'a Path,
    pub allowed: &'a [String],
    pub trusted: &'a [String],
    pub fallback: Fallback,
}

impl Guard<'_> {
    pub fn run(mut self, supervisor: &mut Supervisor) -> Result<u8> {
        self.keep_piped_variables()?;
        let own_plan = self.scratch.join("checked.tfplan");
        let file = self
            .apply
            .saved_plan
            .as_ref()
            .map_or(own_plan.as_path(), Path::new);
        let mut planned = 0;
        if self.apply.saved_plan.is_none() {
            report::note("kubemoor saves a plan, checks it, and then applies that file itself");
            planned = supervisor.run(&mut self.step(self.apply.plan_arguments(file)))?;
            if planned != 0 && !file.exists() {
                return Ok(planned);
            }
        }
        let plan = self.read(file, supervisor);
        if let Some(code) = supervisor.interrupted() {
            return Ok(if planned == 0 { code } else { planned });
        }
        let plan = match plan {
            Err(_) if planned != 0 => return Ok(planned),
            plan => plan?,
        };
        let consent = Consent {
            replacements: self.allowed,
            fallbacks: self.trusted,
            requested_destroy: self.apply.saved_plan.is_some(),
            everything: self.apply.is_destroy(),
        };
        if let Some(error) = refusal(terraform::guard(&plan, &consent, &self.fallback)) {
            let unused = self.allowed.iter().filter(|address| {
                !plan
                    .changes
                    .iter()
                    .any(|change| change.address.starts_with(address.as_str()))
            });
            return Err(unused.fold(error, |error, address| {
                error.hint(format!(
                    "the allowed address `{address}` is not in this plan"
                ))
            }));
        }
        if planned != 0 {
            return Ok(planned);
        }
        report::trace("guard: the plan is safe to apply");
        supervisor.run(
            &mut self.step(
                self.apply
                    .apply_arguments(file, plan.is_applied_with_variables()),
            ),
        )
    }

    /// A pipe, as from `-var-file=<(sops -d ...)`, can be read only once, and up to three steps need it.
    fn keep_piped_variables(&mut self) -> Result<()> {
        let mut count = 0;
        self.apply.replace_variable_files(|path| {
            if !path.is_absolute() || path.metadata().map_or(true, |metadata| metadata.is_file()) {
                return Ok(None);
            }
            count += 1;
            let copy = self.scratch.join(format!(
                "{count}-{}",
                path.file_name().unwrap_or_default().display()
            ));
            private::create(&copy, &fs::read_small(path).reading(path, Code::Usage)?)
                .writing(&copy)?;
            Ok(Some(copy))
        })
    }

    fn step(&self, arguments: Vec<OsString>) -> Command {
        let mut command = (self.command)();
        command.args(arguments);
        for name in ARGUMENT_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    fn read(&self, file: &Path, supervisor: &mut Supervisor) -> Result<Plan> {
        let failed = |code| {
            Code::Usage
                .error(format!(
                    "cannot read the plan: `show -json` failed with exit code {code}"
                ))
                .hint("see its message above")
        };
        let shown = saved_plan::show(
            self.step(self.apply.show_arguments(file)),
            self.scratch,
            supervisor,
        );
        shown
            .and_then(|shown| shown.map_err(failed))
            .map_err(|error| error.about("nothing was applied"))
    }
}

fn refusal(findings: Vec<Finding>) -> Option<Error> {
    let statements: Vec<_> = findings.iter().map(Finding::statement).collect();
    let error = findings.first()?.code?.error(format!(
        "nothing was applied: {}",
        statements.join("\n  and ")
    ));
    let mut cures: Vec<_> = findings
        .into_iter()
        .flat_map(|finding| finding.cures)
        .filter(|cure| cure != terraform::finding::RUN_CURE)
        .collect();
    cures.dedup();
    Some(cures.into_iter().fold(error, Error::hint))
}
