//! Calls the code of the command that was parsed.

use super::{
    commands::{CacheCommand, Cli, Command},
    completions, config, doctor, eks, explain, external, login, manual,
    parse::{Parsed, parse, token_target},
    path, run, shell, token,
};
use crate::{
    aws::cache,
    report::{self, Result},
    session::{self, credentials},
    sys::environment::Environment,
};
use clap::CommandFactory;

/// Returns the exit code. Without an error it can still be non-zero, for a report that found a
/// problem or a child process that failed.
pub fn dispatch(cli: Cli, environment: &Environment) -> Result<u8> {
    if matches!(cli.command, Command::Token(_) | Command::Eks(_)) {
        session::shell::membership::refuse_client_that_left(environment)?;
    }
    let done = match cli.command {
        Command::Run(args) => return run::run(&args, cli.verbose, environment),
        Command::Explain(args) => return explain::run(&args, environment),
        Command::Doctor(args) => return doctor::run(&args, environment, token_target),
        Command::Shell(args) => return shell::shell(&args, environment),
        Command::Exec(args) => return shell::exec(&args, environment),
        Command::Token(args) => token::run(&args, environment, token_target),
        Command::Login(args) => login::run(&args, environment, token_target),
        Command::Version => report::output(format!("kubemoor {}\n", env!("CARGO_PKG_VERSION"))),
        Command::Config(args) => return config::run(args, environment, token_target),
        Command::Use(args) => config::switch::run(&args, environment),
        Command::Ns(args) => config::namespace::run(&args, environment),
        Command::Path(args) => path::run(&args, environment),
        Command::External(_) => answer_query(environment),
        Command::Eks(args) => eks::run(args, cli.verbose, environment, token_target),
        Command::Cache(CacheCommand::Clear) => cache::clear(environment),
        Command::Completions { shell } => completions::script(shell, Cli::command()),
        Command::Complete { line } => completions::candidates(&line, Cli::command(), environment),
        Command::Manual { directory } => manual::write(Cli::command(), &directory),
        Command::SnapshotCredential { file } => credentials::serve_snapshot(&file, environment),
        Command::UserCredential { reference } => credentials::serve_user(&reference, environment),
        Command::SignalSentinel => {
            // Idles until its parent ends, which closes the pipe.
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            Ok(())
        }
    };
    done.map(|()| 0)
}

/// The keys of the query are flags, so the command line is parsed again with them, to get the same checks.
fn answer_query(environment: &Environment) -> Result<()> {
    let words = std::env::args_os().chain(external::query_as_flags()?);
    if let Parsed::Command(cli) = parse(words.collect())?
        && let Command::External(args) = cli.command
    {
        return external::run(&args, environment);
    }
    Err(external::not_a_query())
}
