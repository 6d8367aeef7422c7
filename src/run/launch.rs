//! The two entry points: `kubemoor run`, and a shim that is started by the command of a `run`.

use super::{
    calls::Caller,
    intercept,
    settings::{Records, RunSettings, SourceKubeconfig},
    shim, wrapper,
};
use crate::{
    eks::protection::permit,
    report::{self, Code, IoContext, Result},
    session::{
        generate::{self, ClusterSelection, Purpose},
        scratch::Scratch,
        search_path::not_found,
        unguarded,
        variables::{Program, warn_of_unset_variables},
    },
    sys::{
        environment::Environment,
        process::{self, supervisor::Supervisor},
    },
    terraform::{
        command_line::{CommandLine, dialect_of},
        config::Location,
    },
};
use std::ffi::{OsStr, OsString};

/// `settings` hold the user's flags, and `command` starts with the program's name.
pub fn run(
    command: &[OsString],
    selection: &ClusterSelection,
    mut settings: RunSettings,
    environment: &Environment,
) -> Result<u8> {
    let Some((name, arguments)) = command.split_first() else {
        return Err(Code::Usage.error("no command follows `--`"));
    };
    // A process may outlive the run whose variable it has inherited.
    let outer = shim::enclosing_run("".as_ref(), environment).filter(|scratch| scratch.exists());
    if let Some(outer) = &outer {
        settings.inherit(RunSettings::load(outer)?);
    }
    let command_line = recognize(name, arguments, &settings, environment)?;
    let names_clusters = !selection.clusters.is_empty();
    let entries = names_clusters
        .then(|| generate::gather(selection, environment))
        .transpose()?;

    let mut supervisor = Supervisor::new();
    let scratch = Scratch::new()?;
    let mut program = Program::new(name);
    if outer.is_none() {
        settings.records = Records(scratch.path().to_owned());
    }
    if let Some(entries) = &entries {
        let requires_guard = !settings.overrides_the_guard;
        let kubeconfig =
            provide_kubeconfig(entries, requires_guard, &scratch, &mut program, environment)?;
        settings.kubeconfig = Some(kubeconfig);
    }
    let is_wrapped = wrapper::find(name, environment).is_some();
    if let Some(command_line) = command_line.filter(|_| !is_wrapped) {
        settings.records.note_start();
        use_real(&mut program, environment)?;
        let caller = Caller::new(program, command_line, &scratch, &mut supervisor);
        return intercept::handle(caller, arguments, &settings, environment);
    }
    if dialect_of(name).is_some() {
        // The `kubernetes` backend reads the same variables as the providers, also in `init`.
        unguarded::restore_cluster_access(&mut program, environment);
    }
    program.set(shim::VARIABLE, Some(scratch.path().into()));
    program.set("PATH", shim::install(&scratch, environment)?);
    if let Some(real) = wrapper::redirect_terragrunt(&mut program, &scratch, environment)? {
        settings.terragrunt_program = Some(real);
    }
    settings.save(&scratch)?;
    wrapper::redirect_action_wrappers(&mut program, &scratch.file(shim::DIRECTORY), environment);
    let code = supervisor.run(program.command().args(arguments))?;

    let here = Location::new(".".as_ref(), environment);
    let is_for_terraform =
        || !names_clusters || here.holds_a_module() || here.has_file(&["terragrunt.hcl"]);
    if let Some(refusal) = unguarded::past_refusal(scratch.path()) {
        report::print_error(&refusal);
    } else if dialect_of(name).is_none() && !settings.records.has_start() && is_for_terraform() {
        report::warn(
            "no Terraform came through kubemoor, so any Terraform that the command started ran with neither a rescue nor the guard\n\
             kubemoor sees only a `terraform` or `tofu` that is looked up on its PATH\n\
             a program that changes PATH goes in front: mise exec -- kubemoor run -- terraform apply",
        );
    }
    // A wrapper such as Terragrunt turns every failure into 1, while kubemoor's exit code says what happened.
    let own_code = settings.records.exit_code();
    Ok(own_code.filter(|_| is_wrapped && code != 0).unwrap_or(code))
}

/// `None` unless this process was started as a shim. `words` starts with the program's name.
pub fn as_shim(words: &[OsString], environment: &Environment) -> Option<Result<u8>> {
    let (called_as, arguments) = words.split_first()?;
    let name = process::program_name(called_as);
    let is_for_terragrunt = wrapper::TERRAGRUNT_SHIMS.contains(&name.as_str());
    if !shim::NAMES.contains(&name.as_str()) && !is_for_terragrunt {
        return None;
    }
    let enclosing = shim::enclosing_run(called_as, environment)?;
    let serve = || {
        let settings = RunSettings::load(&enclosing)?;
        let real = (settings.terragrunt_program.as_ref()).filter(|_| is_for_terragrunt);
        let real = real.map_or(name.as_ref(), |real| real.as_os_str());
        if let Some(wrapper) = wrapper::find(real, environment) {
            return process::hand_over(process::command(wrapper).args(arguments));
        }
        let mut program = Program::new(real);
        use_real(&mut program, environment)?;
        settings.records.note_start();
        let Some(command_line) = recognize(name.as_ref(), arguments, &settings, environment)?
        else {
            return process::hand_over(program.command().args(arguments));
        };
        if settings.verbose {
            report::be_verbose();
        }
        let mut supervisor = Supervisor::new();
        let scratch = Scratch::new()?;
        let caller = Caller::new(program, command_line, &scratch, &mut supervisor);
        intercept::handle(caller, arguments, &settings, environment)
    };
    Some(serve())
}

/// Returns `None` for a command that kubemoor passes through unchanged.
fn recognize(
    program: &OsStr,
    arguments: &[OsString],
    settings: &RunSettings,
    environment: &Environment,
) -> Result<Option<CommandLine>> {
    let recognized =
        dialect_of(program).map(|dialect| CommandLine::recognize(dialect, arguments, environment));
    match recognized {
        Some(Err(_)) if settings.overrides_the_guard => Ok(None),
        recognized => recognized.unwrap_or(Ok(None)),
    }
}

/// Takes the shims out of Terraform's own environment.
fn use_real(program: &mut Program, environment: &Environment) -> Result<()> {
    program.set("PATH", shim::SHIMS.real_path(environment));
    program.set(shim::VARIABLE, None);
    unguarded::restore_cluster_access(program, environment);
    wrapper::restore(program, environment);
    match shim::find_real(&program.path, environment) {
        Some(real) => program.path = real.into(),
        // Trying to start the program gives the best error, unless that would start a shim again.
        None if shim::enclosing_run(&program.path, environment).is_none() => {}
        None => return Err(not_found(&process::program_name(&program.path))),
    }
    Ok(())
}

fn provide_kubeconfig(
    entries: &[generate::Entry],
    requires_guard: bool,
    scratch: &Scratch,
    program: &mut Program,
    environment: &Environment,
) -> Result<SourceKubeconfig> {
    let purpose = Purpose::Run { requires_guard };
    let for_providers =
        generate::write(entries, scratch.path(), "providers", purpose, environment)?;
    // A provisioner's `kubectl config` or `aws eks update-kubeconfig` can then damage only the copy.
    let for_others = scratch.file("kubeconfig.yaml");
    std::fs::copy(&for_providers, &for_others).writing(&for_others)?;
    program.use_kubeconfig(&for_others, Some(&for_providers), environment);
    warn_of_unset_variables(environment);
    let protections = entries.iter().filter_map(generate::Entry::protection);
    for (name, value) in permit::variables(protections, &scratch.marker()) {
        program.set(name, value);
    }
    if requires_guard {
        unguarded::block_cluster_access(program);
    } else {
        unguarded::restore_cluster_access(program, environment);
    }
    Ok(SourceKubeconfig {
        path: for_providers,
        contexts: generate::contexts(entries),
    })
}
