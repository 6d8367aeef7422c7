//! The two ways in: `kubemoor run`, and a stand-in that the command of a `run` has started.

use super::{
    driver::{PROVIDER_VARIABLE, Program},
    escapes, generate,
    intercept::{self, Caller},
    scratch::Scratch,
    settings::{RunSettings, SourceKubeconfig},
    source::Source,
    stand_in,
};
use crate::{
    environment::Environment,
    error::{Code, IoContext, Result},
    fs::private::Durability,
    process::{self, supervisor::Supervisor},
    report,
    terraform::invocation::{Invocation, dialect_of},
};
use std::ffi::{OsStr, OsString};

pub struct RunRequest<'a> {
    pub source: Source,
    pub allowed_replacements: &'a [String],
    pub trusted_providers: &'a [String],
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
    };
    let outer = stand_in::enclosing_run("".as_ref(), environment);
    let outer = outer.and_then(|scratch| RunSettings::load(&scratch).ok());
    let caller = match outer {
        Some(outer) => {
            settings.inherit(outer);
            Caller::AnotherProgram
        }
        None => Caller::Run,
    };

    if let Some(invocation) = invocation {
        use_real(&mut program, environment)?;
        let start = intercept::Start {
            program,
            arguments: request.arguments,
            invocation,
            caller,
        };
        return intercept::handle(start, &settings, &scratch, &mut supervisor, environment);
    }
    settings.save(&scratch)?;
    program.set(stand_in::VARIABLE, Some(scratch.path().into()));
    program.set("PATH", stand_in::install(&scratch, environment)?);
    if has_source && let Some(word) = escapes::find(request.program, request.arguments, environment)
    {
        report::warn(format!(
            "`{word}` is not guarded: kubemoor sees only a `terraform` or `tofu` that is looked up on PATH\n\
             with the SOURCE's kubeconfig, an apply by that program can replace a cluster unasked"
        ));
    }
    supervisor.run(program.command().args(request.arguments))
}

/// `None` unless this process was started as a stand-in. `words` starts with the program's name.
pub fn as_stand_in(words: &[OsString], environment: &Environment) -> Option<Result<u8>> {
    let (called_as, arguments) = words.split_first()?;
    let name = process::program_name(called_as);
    if !stand_in::NAMES.contains(&name.as_str()) {
        return None;
    }
    let enclosing = stand_in::enclosing_run(called_as, environment)?;
    let serve = || {
        let mut program = Program::new(name.as_ref());
        use_real(&mut program, environment)?;
        let Some(invocation) = recognize(name.as_ref(), arguments, environment)? else {
            return process::hand_over(program.command().args(arguments));
        };
        let settings = RunSettings::load(&enclosing)?;
        if settings.verbose {
            report::be_verbose();
        }
        let mut supervisor = Supervisor::new();
        let scratch = Scratch::new()?;
        let start = intercept::Start {
            program,
            arguments,
            invocation,
            caller: Caller::AnotherProgram,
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

/// Takes the stand-ins out of Terraform's own surroundings.
fn use_real(program: &mut Program, environment: &Environment) -> Result<()> {
    program.set("PATH", stand_in::real_search_path(environment));
    program.set(stand_in::VARIABLE, None);
    match stand_in::find_real(&program.path, environment) {
        Some(real) => program.path = real.into(),
        // Starting it says what is wrong with it, unless that would only start a stand-in again.
        None if stand_in::enclosing_run(&program.path, environment).is_none() => {}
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
