//! The command line. `parse` turns the process's arguments into one of `commands`, and `dispatch` calls it.
//! Each command's file has its arguments, the call into the lower layers, and the printing.

mod authenticator;
mod clusters;
mod commands;
mod completions;
mod config;
mod dispatch;
mod doctor;
mod eks;
mod explain;
mod external;
mod flags;
mod login;
mod logout;
mod manual;
mod mistakes;
mod parse;
mod path;
mod run;
mod shell;
mod status;
mod token;
mod unlock;

use crate::{
    eks::failures,
    kubernetes::exec::INFO_VARIABLE,
    report::{self, Code, Result},
    run::launch,
    session::hooks,
    sys::environment::Environment,
};
use parse::Parsed;
use std::{ffi::OsString, panic, process::ExitCode};

/// The commands and their flags, with their help.
pub fn definition() -> clap::Command {
    <commands::Cli as clap::CommandFactory>::command()
}

/// Runs kubemoor with this process's arguments and environment.
pub fn main() -> ExitCode {
    // The panic's own message could hold a secret, so only its location is printed.
    panic::set_hook(Box::new(|panic| {
        let place = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        report::print_error(&Code::Bug.error(format!("kubemoor hit a bug at {place}")));
        std::process::exit(Code::Bug as i32);
    }));
    let environment = Environment::read();
    if environment.get("TERM").as_deref() != Some("dumb") {
        report::allow_progress();
        if environment.raw("NO_COLOR").is_none() {
            report::allow_colour();
        }
    }
    ExitCode::from(
        run(std::env::args_os().collect(), &environment).unwrap_or_else(|error| {
            report::print_error(&error);
            error.code as u8
        }),
    )
}

fn run(words: Vec<OsString>, environment: &Environment) -> Result<u8> {
    if let Some(result) = launch::as_shim(&words, environment) {
        return result;
    }
    if let Some(result) = hooks::run_shim(&words, environment) {
        return result;
    }
    let as_plugin = environment.raw(INFO_VARIABLE).is_some()
        || words
            .iter()
            .take_while(|word| *word != "--")
            .any(|word| word == "token" || word == "get-token");
    match parse::parse(words) {
        Ok(Parsed::Command(cli)) => {
            if cli.global.verbose {
                report::be_verbose();
            }
            dispatch::dispatch(*cli, environment)
        }
        Ok(Parsed::Text(text)) => report::output(text).map(|()| 0),
        Err(error) => {
            if as_plugin {
                failures::record(environment, None, None, &error);
            }
            Err(error)
        }
    }
}
