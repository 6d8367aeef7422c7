//! The two ways in: `kubemoor run`, and a shim that the command of a `run` has started.

use super::{
    cli::{PROVIDER_VARIABLE, Program},
    generate, intercept,
    records::Records,
    scratch::Scratch,
    settings::{RunSettings, SourceKubeconfig},
    shim,
    source::Source,
    wrapper,
};
use crate::{
    environment::Environment,
    error::{Code, IoContext, Result},
    fs::private::Durability,
    process::{self, supervisor::Supervisor},
    report,
    terraform::{
        config::Location,
        invocation::{Invocation, dialect_of},
    },
};
use std::ffi::{OsStr, OsString};

pub struct RunRequest<'a> {
    pub source: Source,
    pub allowed_replacements: &'a [String],
    pub trusted_providers: &'a [String],
    pub converges: bool,
    pub program: &'a OsStr,
    pub arguments: &'a [OsString],
    pub verbose: bool,
}

pub fn run(request: &RunRequest, environment: &Environment) -> Result<u8> {
    let invocation = recognize(request.program, request.arguments, environment)?;
    let has_source = !request.source.clusters.is_empty();
    let entries = has_source
        .then(|| generate::gather(&request.source, environment))
        .transpose()?;

    let mut supervisor = Supervisor::new();
    let scratch = Scratch::new()?;
    let mut program = Program::new(request.program);
    let mut settings = RunSettings {
        allowed_replacements: request.allowed_replacements.to_vec(),
        trusted_providers: request.trusted_providers.to_vec(),
        kubeconfig: entries
            .map(|entries| provide_kubeconfig(&entries, &scratch, &mut program, environment))
            .transpose()?,
        verbose: request.verbose,
        converges: request.converges,
        records: Some(scratch.path().to_owned()),
        is_direct: invocation.is_some(),
    };
    let outer = shim::enclosing_run("".as_ref(), environment);
    if let Some(outer) = outer.and_then(|scratch| RunSettings::load(&scratch).ok()) {
        settings.inherit(outer);
    }
    let records = Records::of(&settings);
    let is_wrapped = shim::find_real(request.program, environment)
        .is_some_and(|found| wrapper::real_program(&found, environment).is_some());
    if let Some(invocation) = invocation.filter(|_| !is_wrapped) {
        records.note_start();
        use_real(&mut program, environment)?;
        let start = intercept::Start {
            program,
            arguments: request.arguments,
            invocation,
        };
        return intercept::handle(start, &settings, &scratch, &mut supervisor, environment);
    }
    settings.save(&scratch)?;
    program.set(shim::VARIABLE, Some(scratch.path().into()));
    program.set("PATH", shim::install(&scratch, environment)?);
    wrapper::lead_to_shims(&mut program, &scratch.file(shim::DIRECTORY), environment);
    let code = supervisor.run(program.command().args(request.arguments))?;

    let here = Location::new(".".as_ref(), environment);
    let is_for_terraform =
        || !has_source || here.holds_a_module() || here.has_file(&["terragrunt.hcl"]);
    if dialect_of(request.program).is_none() && !records.has_start() && is_for_terraform() {
        report::warn(
            "no Terraform came through kubemoor, so whatever the command started was neither cured nor guarded\n\
             kubemoor sees only a `terraform` or `tofu` that is looked up on its PATH\n\
             a program that changes PATH goes in front: mise exec -- kubemoor run -- terraform apply",
        );
    }
    // The wrapper turns every failure into 1, and ours say what happened.
    Ok(records
        .exit_code()
        .filter(|_| is_wrapped && code != 0)
        .unwrap_or(code))
}

/// `None` unless this process was started as a shim. `words` starts with the program's name.
pub fn as_shim(words: &[OsString], environment: &Environment) -> Option<Result<u8>> {
    let (called_as, arguments) = words.split_first()?;
    let name = process::program_name(called_as);
    if !shim::NAMES.contains(&name.as_str()) {
        return None;
    }
    let enclosing = shim::enclosing_run(called_as, environment)?;
    let serve = || {
        let found = shim::find_real(name.as_ref(), environment);
        if let Some(wrapper) =
            found.filter(|found| wrapper::real_program(found, environment).is_some())
        {
            return process::hand_over(process::command(wrapper).args(arguments));
        }
        let mut program = Program::new(name.as_ref());
        use_real(&mut program, environment)?;
        let settings = RunSettings::load(&enclosing);
        settings
            .iter()
            .map(Records::of)
            .for_each(|records| records.note_start());
        let Some(invocation) = recognize(name.as_ref(), arguments, environment)? else {
            return process::hand_over(program.command().args(arguments));
        };
        let settings = settings?;
        if settings.verbose {
            report::be_verbose();
        }
        let mut supervisor = Supervisor::new();
        let scratch = Scratch::new()?;
        let start = intercept::Start {
            program,
            arguments,
            invocation,
        };
        intercept::handle(start, &settings, &scratch, &mut supervisor, environment)
    };
    Some(serve())
}

fn recognize(
    program: &OsStr,
    arguments: &[OsString],
    environment: &Environment,
) -> Result<Option<Invocation>> {
    match dialect_of(program) {
        Some(dialect) => Invocation::recognize(dialect, arguments, environment),
        None => Ok(None),
    }
}

/// Takes the shims out of Terraform's own surroundings.
fn use_real(program: &mut Program, environment: &Environment) -> Result<()> {
    program.set("PATH", shim::real_search_path(environment));
    program.set(shim::VARIABLE, None);
    wrapper::restore(program, environment);
    match shim::find_real(&program.path, environment) {
        Some(real) => program.path = real.into(),
        // Starting it says what is wrong with it, unless that would only start a shim again.
        None if shim::enclosing_run(&program.path, environment).is_none() => {}
        None => {
            let name = process::program_name(&program.path);
            return Err(Code::CommandNotFound.error(format!("cannot find `{name}` on PATH")));
        }
    }
    Ok(())
}

fn provide_kubeconfig(
    entries: &[generate::Entry],
    scratch: &Scratch,
    program: &mut Program,
    environment: &Environment,
) -> Result<SourceKubeconfig> {
    let (directory, durability) = (scratch.path(), Durability::Unsynced);
    let for_providers = generate::write(entries, directory, "providers", durability, environment)?;
    // A provisioner's `kubectl config` or `aws eks update-kubeconfig` can then tear only the copy.
    let for_others = scratch.file("kubeconfig.yaml");
    std::fs::copy(&for_providers, &for_others).writing(&for_others)?;
    program.set(PROVIDER_VARIABLE, Some(for_providers.clone().into()));
    program.set("KUBECONFIG", Some(for_others.into()));

    let overriding = generate::overriding_variables(environment);
    if !overriding.is_empty() {
        report::warn(format!(
            "unsetting {} for the command, as they would override the kubeconfig",
            overriding.join(", ")
        ));
    }
    for name in overriding {
        program.set(name, None);
    }
    Ok(SourceKubeconfig {
        path: for_providers,
        contexts: generate::contexts(entries),
    })
}
