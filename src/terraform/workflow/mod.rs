//! What `run` does in place of one Terraform command.
//!
//! An apply takes four steps, which [`Workflow::command`] starts through [`Workflow::plan_and_apply`]:
//!
//! 1. Plan into a private file. If a provider had no host, plan again with a rescue (`planning.rs`).
//! 2. Show the plan, and explain a failure (`diagnosis.rs`).
//! 3. Have the guard check the plan, and ask for approval if Terraform would (`applying.rs`).
//! 4. Apply the very file that was checked.
//!
//! `--converge` repeats those steps for each stage (`converge.rs`), and waits until a new cluster admits
//! its providers (`access.rs`). A destroy removes the workloads first (`destroy.rs` and `removal.rs`).
//! Nothing here starts a process: every call goes through [`Terraform`].

mod access;
mod applying;
mod converge;
mod destroy;
mod diagnosis;
#[cfg(test)]
mod order_tests;
mod planning;
mod recovery;
mod removal;
mod rescuing;
#[cfg(test)]
mod scripted;
mod stage;
mod terraform;
#[cfg(test)]
mod tests;

pub use terraform::{
    Access, ApplyRequest, ConsoleAnswers, Finished, Halt, OrHalt, Output, PlanKind, PlanRequest,
    Question, Summary, Terraform,
};

use self::planning::Attempt;
use super::{
    address::Address,
    analysis::{
        PlanEnvironment,
        permissions::Permissions,
        providers::{
            GeneratedContext,
            kubeconfig_use::{Known, KubeconfigUse},
        },
    },
    catalog::provider_of,
    command_line::{CommandLine, Subcommand},
    config::Configuration,
    guard,
    plan::Plan,
};
use crate::report::{self, Code, Result};
use serde_json::{Map, Value};
use std::path::PathBuf;

/// Everything that is known before Terraform starts.
pub struct Options {
    pub command_line: CommandLine,
    /// The Terraform files, as they are on disk.
    pub files: Configuration,
    /// The files inside the saved plan that is to be applied, if they can be read.
    pub files_in_saved_plan: Option<Configuration>,
    pub environment: PlanEnvironment,
    /// The contexts of the kubeconfig that `run` has generated. It is empty if no cluster was named.
    pub generated_contexts: Vec<GeneratedContext>,
    pub permissions: Permissions,
    /// Only a person at a terminal can agree to lose a cluster. A piped `yes` was not meant for that.
    pub has_terminal: bool,
    pub may_run_remotely: bool,
    /// OpenTofu can encrypt the state.
    pub encrypts_state: bool,
    /// A file that exists only while Terraform plans, for versions without `terraform.applying`.
    pub planning_marker: PathBuf,
}

/// Carries out the command, and gives its exit code.
pub fn run(terraform: &mut dyn Terraform, options: &Options) -> Result<u8> {
    let mut workflow = Workflow {
        terraform,
        options,
        permissions: options.permissions.clone(),
        environment: options.environment.clone(),
        variables: Map::new(),
        created: Vec::new(),
    };
    workflow.command().map(|()| 0).or_else(|halt| match halt {
        Halt::Exit(code) | Halt::Interrupted(code) => Ok(code),
        Halt::Failed(error) => Err(error),
        Halt::Unwritable(cause) => Err(Code::Write.error(format!(
            "cannot write the rescue's files beside the configuration: {cause}"
        ))),
    })
}

struct Workflow<'a> {
    terraform: &'a mut dyn Terraform,
    options: &'a Options,
    /// These two start as those of the options, and change from stage to stage.
    permissions: Permissions,
    environment: PlanEnvironment,
    /// The variables of a saved stage, which the stages after it need too.
    variables: Map<String, Value>,
    /// The resources that earlier stages have created or replaced.
    created: Vec<Address>,
}

impl Workflow<'_> {
    fn command(&mut self) -> OrHalt<()> {
        let command_line = &self.options.command_line;
        if command_line.subcommand == Subcommand::TestOrQuery {
            let with_kubeconfig = self.kubeconfig_use(&Plan::default())? != KubeconfigUse::Never;
            return exit_unless_zero(self.terraform.pass_through(with_kubeconfig)?);
        }
        if let Some(file) = command_line.saved_plan() {
            return self.apply_saved_plan(file);
        }
        if self.options.may_run_remotely && !self.must_run_locally()? {
            return self.run_remotely();
        }
        self.evaluate_open_settings()?;
        match command_line.subcommand {
            Subcommand::Import | Subcommand::Refresh => self.import_or_refresh(),
            Subcommand::Apply if command_line.is_destroy() => self.destroy(),
            _ if self.environment.is_under_converge && !command_line.is_destroy() => {
                self.converge(0)
            }
            _ => self.plan_and_apply(),
        }
    }

    /// `plan` or `apply`, without stages.
    fn plan_and_apply(&mut self) -> OrHalt<()> {
        let attempt =
            self.plan_with_rescue(self.whole_plan(), Output::Buffered, self.first_inputs()?)?;
        self.finish(&attempt)
    }

    /// Shows a plan, and then applies it, unless the command is `plan`.
    fn finish(&mut self, attempt: &Attempt) -> OrHalt<()> {
        self.show_and_diagnose(attempt)?;
        if self.options.command_line.subcommand != Subcommand::Plan {
            return self.check_and_apply(attempt, &[]);
        }
        self.warn_if_guard_would_stop(attempt)?;
        self.warn_if_saved_destroy_needs_an_order(attempt);
        self.end_plan(attempt)
    }

    /// We always plan with `-detailed-exitcode`, which the user may not have asked for.
    fn end_plan(&self, attempt: &Attempt) -> OrHalt<()> {
        let is_wanted = attempt.has_failed || self.options.command_line.is_on("detailed-exitcode");
        exit_unless_zero(if is_wanted { attempt.code } else { 0 })
    }

    /// A provider that depends on the generated kubeconfig cannot be running remotely.
    fn must_run_locally(&self) -> Result<bool> {
        let needs_kubeconfig = self.kubeconfig_use(&Plan::default())? == KubeconfigUse::Always
            && Known::written(&self.options.files).uses_a_cluster();
        Ok(needs_kubeconfig && self.options.command_line.subcommand != Subcommand::Plan)
    }

    /// The generated kubeconfig removes the localhost error, which may be all that stops a replacement. So
    /// an apply that the guard cannot check must not get that file.
    fn run_remotely(&mut self) -> OrHalt<()> {
        let subcommand = self.options.command_line.subcommand;
        if subcommand == Subcommand::Apply {
            guard::permit_remote_apply(&self.permissions)?;
        }
        note(
            "this configuration may run remotely, so kubemoor can neither rescue nor check its plan\n\
             if its workspace runs on this machine, set TF_FORCE_LOCAL_BACKEND=1",
        );
        let with_kubeconfig = subcommand == Subcommand::Plan
            && self.kubeconfig_use(&Plan::default())? != KubeconfigUse::Never;
        exit_unless_zero(self.terraform.pass_through(with_kubeconfig)?)
    }

    /// Whether the providers need the generated kubeconfig can depend on a setting such as
    /// `config_path = var.kubeconfig`, which may be null.
    fn evaluate_open_settings(&mut self) -> OrHalt<()> {
        if self.options.generated_contexts.is_empty() {
            return Ok(());
        }
        let expressions = Known::written(&self.options.files).open_settings();
        let answers = self.console(&expressions, None)?;
        for (expression, value) in expressions.into_iter().zip(answers.values) {
            self.environment
                .values
                .extend(value.map(|value| (expression, value)));
        }
        Ok(())
    }

    /// These write the state without a plan. So wherever a provider without a host might not fail, an
    /// ordinary plan goes first, and the guard checks where the providers connected in that.
    fn import_or_refresh(&mut self) -> OrHalt<()> {
        let (command_line, mut inputs) = (&self.options.command_line, self.first_inputs()?);
        let is_import = command_line.subcommand == Subcommand::Import;
        let may_go_wrong_silently = match command_line.imported() {
            Some(address) if is_import => {
                provider_of(address.resource_type()).is_some() && self.has_a_fallback(&inputs)
            }
            // helm takes its releases for deleted even when it only reaches localhost.
            _ => !is_import,
        };
        if may_go_wrong_silently && (self.has_computed_settings() || inputs.with_kubeconfig) {
            let trial = self.plan_with_rescue(PlanKind::Trial, Output::Hidden, inputs)?;
            let better = self.with_current_hosts(&trial.analysis)?;
            let analysis = better.as_ref().unwrap_or(&trial.analysis);
            guard::check_connections(analysis, &self.permissions)?;
            inputs = trial.inputs;
            if is_import {
                // Unlike a plan, an import does not see through a pending `moved` block.
                let mut others: Vec<_> = analysis.providers.iter().collect();
                others.retain(|provider| !inputs.considered.contains(provider.name()));
                self.rescue(&others, analysis, &mut inputs)?;
            }
        }
        let attempt = self.plan_with_rescue(PlanKind::ImportOrRefresh, Output::Buffered, inputs)?;
        self.show_and_diagnose(&attempt)?;
        exit_unless_zero(attempt.code)
    }
}

fn exit_unless_zero(code: u8) -> OrHalt<()> {
    match code {
        0 => Ok(()),
        code => Err(Halt::Exit(code)),
    }
}

/// A line of our own among Terraform's output.
fn note(text: impl AsRef<str>) {
    report::note(format!("kubemoor: {}", text.as_ref()));
}
