//! Takes over one Terraform command: gathers what the workflow needs to know, and runs it.

use super::{
    calls::{Caller, KUBE_CONFIG_PATH},
    real::{PLANNING_MARKER, RealTerraform},
    settings::RunSettings,
    variables,
    wrapper::StepOutputs,
};
use crate::{
    eks::failures,
    report::{self, Code, IoContext, Result},
    session::{scratch::Scratch, unguarded::GUARDED_VARIABLE},
    sys::{
        environment::Environment,
        fs::{self, links, private},
    },
    terraform::{
        analysis::{
            PlanEnvironment, VariableFlags,
            permissions::{Destroy, Permissions},
        },
        command_line::{CommandLine, Subcommand},
        config::{Configuration, Location},
        guard::{self, NOTHING_APPLIED},
        workflow::{self, Options},
    },
};
use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    time::SystemTime,
};

const SAVED_PLAN: &str = "saved.tfplan";

pub fn handle(
    mut caller: Caller,
    arguments: &[OsString],
    settings: &RunSettings,
    environment: &Environment,
) -> Result<u8> {
    let (program, command_line) = (&mut caller.program, &mut caller.command_line);
    let location = Location::new(&command_line.directory(), environment);
    let directory = &location.directory;
    let real_directory = links::real_path(directory).unwrap_or_else(|_| directory.clone());
    if is_call_of_enclosing_run(command_line, &real_directory, environment) {
        return caller.supervisor.run(program.command().args(arguments));
    }
    program.set(GUARDED_VARIABLE, Some(real_directory.into()));

    // The workflow decides when Terraform gets the generated kubeconfig. But if a script has pointed the
    // variable elsewhere, its choice stands.
    let in_effect = program.environment(environment).path(KUBE_CONFIG_PATH);
    let kubeconfig = (settings.kubeconfig.as_ref())
        .filter(|kubeconfig| Some(&kubeconfig.path) == in_effect.as_ref());
    if kubeconfig.is_some() {
        program.set(KUBE_CONFIG_PATH, None);
    }

    let files = Configuration::read(&location, command_line.dialect);
    let given = program.environment(environment);
    let plan_environment = PlanEnvironment {
        variable_flags: VariableFlags::of(command_line.variables(), directory, &files),
        plugin_records: Some(failures::for_terraform(&given, Some(SystemTime::now()))),
        is_under_run: true,
        is_under_converge: settings.converges,
        is_destroy: command_line.is_destroy(),
        ..PlanEnvironment::new(command_line.spelling(), directory.clone(), &given)
    };
    for unread in &files.unread {
        report::warn(format!("kubemoor cannot read {unread}"));
    }
    let mut files_in_saved_plan = None;
    if let Some(plan) = command_line.saved_plan() {
        let copy = private_copy(&directory.join(plan), caller.scratch)?;
        files_in_saved_plan = Configuration::in_saved_plan(&copy, directory, command_line.dialect);
        command_line.replace_saved_plan(copy);
    }
    // A saved plan that holds its files was made on this machine.
    let may_run_remotely =
        files_in_saved_plan.is_none() && guard::may_run_remotely(&files, environment);

    let mut typed_variables = Vec::new();
    if command_line.subcommand != Subcommand::TestOrQuery && !may_run_remotely {
        variables::keep_piped(command_line, caller.scratch)?;
        typed_variables = variables::ask_for_missing(&files, &mut caller, environment)?;
    }

    let options = Options {
        environment: plan_environment,
        generated_contexts: kubeconfig.map_or(Vec::new(), |file| file.contexts.clone()),
        permissions: Permissions {
            allowed_fallbacks: settings.allowed_fallbacks.clone(),
            destroy: Destroy::asked_for_by(&caller.command_line),
            overrides_the_guard: settings.overrides_the_guard,
            ..Permissions::to_replace(&settings.allowed_replacements)
        },
        has_terminal: io::stdin().is_terminal(),
        may_run_remotely,
        encrypts_state: files.root().is_some_and(|root| root.encrypts_state)
            || environment.raw("TF_ENCRYPTION").is_some(),
        planning_marker: caller.scratch.file(PLANNING_MARKER),
        command_line: caller.command_line.clone(),
        files,
        files_in_saved_plan,
    };
    let step_outputs = StepOutputs::watch(environment);
    let mut terraform = RealTerraform {
        caller,
        arguments,
        options: &options,
        location: &location,
        kubeconfig: kubeconfig.map(|file| file.path.as_path()),
        typed_variables,
        records: &settings.records,
        environment,
        buffered: None,
        superseded: Vec::new(),
        has_begun_stream: false,
    };
    let result = workflow::run(&mut terraform, &options);
    let result = terraform.flush().and(result);

    let code = result.clone().unwrap_or_else(|error| error.code as u8);
    settings.records.note_exit_code(code);
    if let Some(step_outputs) = step_outputs {
        step_outputs.correct(code);
    }
    result
}

/// A wrapper called `terraform` may use `kubemoor run` itself. The calls that an enclosing run makes through
/// such a wrapper are checked already. An apply counts as one only if its plan is that run's own file.
fn is_call_of_enclosing_run(
    command_line: &CommandLine,
    directory: &Path,
    environment: &Environment,
) -> bool {
    let is_its_plan = command_line
        .saved_plan()
        .is_some_and(private::is_in_scratch_directory);
    environment.path(GUARDED_VARIABLE).as_deref() == Some(directory)
        && (command_line.subcommand != Subcommand::Apply || is_its_plan)
}

/// The copy is checked and applied, so that nobody can change the plan in between.
fn private_copy(plan: &Path, scratch: &Scratch) -> Result<PathBuf> {
    let mut original = (fs::open(plan).reading(plan, Code::Usage))
        .map_err(|error| error.about(NOTHING_APPLIED))?;
    let copy = scratch.file(SAVED_PLAN);
    io::copy(&mut original, &mut scratch.write(SAVED_PLAN, b"")?).writing(&copy)?;
    Ok(copy)
}
