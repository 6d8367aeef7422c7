//! Calls the code of the command that was parsed.

use super::{
    commands::{CacheCommand, Cli, Command},
    completions, config, doctor, eks, explain, external, login, logout, manual,
    parse::{Parsed, parse, token_target},
    path, run, shell, status, token, unlock,
};
use crate::{
    aws::cache,
    eks::protection::{self, Gate, Protection},
    report::{self, Code, Result},
    session::{self, credentials},
    sys::environment::Environment,
};
use clap::CommandFactory;

/// Returns the exit code. Without an error it can still be non-zero, for a report that found a
/// problem or a child process that failed.
pub fn dispatch(cli: Cli, environment: &Environment) -> Result<u8> {
    if matches!(
        cli.command,
        Command::Token(_) | Command::Eks(_) | Command::Protected { .. }
    ) {
        session::shell::membership::refuse_client_that_left(environment)?;
    }
    let done = match cli.command {
        Command::Run(args) => return run::run(&args, cli.global.verbose, environment),
        Command::Explain(args) => return explain::run(&args, environment),
        Command::Doctor(args) => return doctor::run(&args, environment, token_target),
        Command::Shell(args) => return shell::shell(&args, environment),
        Command::Exec(args) => return shell::exec(&args, environment, token_target),
        Command::Token(args) => token::run(&args, None, environment, token_target),
        Command::Protected { arguments } => protected_token(arguments, environment),
        Command::Unlock(args) => unlock::unlock(&args, environment),
        Command::Lock(args) => unlock::lock(&args, environment),
        Command::Login(args) => login::run(&args, environment, token_target),
        Command::Logout(args) => logout::run(&args, environment),
        Command::Status(args) => status::run(&args, environment, token_target),
        Command::Version => report::output(format!("kubemoor {}\n", env!("CARGO_PKG_VERSION"))),
        Command::Config(args) => return config::run(args, environment, token_target),
        Command::Use(args) => config::switch::run(&args, environment),
        Command::Ns(args) => config::namespace::run(&args, environment),
        Command::Path(args) => path::run(&args, environment),
        Command::External(_) => answer_query(environment),
        Command::Eks(args) => eks::run(args, cli.global.verbose, environment, token_target),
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

/// The arguments end in those of `token` or `eks get-token`, which are parsed as a command line of their own.
fn protected_token(mut arguments: Vec<String>, environment: &Environment) -> Result<()> {
    let unreadable = || {
        Code::Usage
            .error("the context is protected in a way that this version of kubemoor cannot read")
            .hint("upgrade kubemoor, or undo any changes made by hand to the user's exec arguments")
    };
    arguments.insert(0, protection::COMMAND.to_owned());
    let protection = Protection::parse(&arguments).ok_or_else(unreadable)?;
    token_target(&protection.token_arguments)?;
    let words = ["kubemoor".to_owned()].into_iter();
    let words = words.chain(protection.token_arguments.clone());
    let Parsed::Command(cli) = parse(words.map(Into::into).collect())? else {
        return Err(unreadable());
    };
    if cli.global.verbose {
        report::be_verbose();
    }
    let gate = Gate {
        protection,
        other_files: Vec::new(),
    };
    match cli.command {
        Command::Token(args) => token::run(&args, Some(gate), environment, token_target),
        Command::Eks(eks::Eks {
            command: eks::EksCommand::GetToken(args),
            globals,
        }) => eks::get_token(&args, &globals, Some(gate), environment),
        _ => Err(unreadable()),
    }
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
