//! One file a command, and the steps that several share. The only place that joins the parts below.

mod config;
mod doctor;
mod documentation;
mod eks;
mod explain;
mod external;
mod login;
mod path;
mod run;
mod token;

use crate::{
    args::{Cache, Cli, Command},
    aws::cache,
    environment::Environment,
    error::{IoContext, Result},
    report,
    run::snapshot,
};

/// The exit code, which is not always 0: a report has a verdict, and a child its own status.
pub fn run(cli: Cli, environment: &Environment) -> Result<u8> {
    let done = match cli.command {
        Command::Run(args) => return run::run(&args, cli.verbose, environment),
        Command::Explain(args) => return explain::run(&args, environment),
        Command::Doctor(args) => return doctor::run(&args, environment),
        Command::Token(args) => token::run(&args, environment),
        Command::Login(args) => login::run(&args, environment),
        Command::Version => report::output(format!("kubemoor {}\n", env!("CARGO_PKG_VERSION"))),
        Command::Config(args) => return config::run(args, environment),
        Command::Path(args) => path::run(&args, environment),
        Command::External(_) => external::run(environment),
        Command::Eks(args) => eks::run(args, cli.verbose, environment),
        Command::Cache(Cache::Clear) => clear_cache(environment),
        Command::Completions { shell } => documentation::completions(shell),
        Command::Manual { directory } => documentation::manual(&directory),
        Command::SnapshotCredential { file } => snapshot::serve(&file, environment),
        Command::Witness => {
            // Idles until its parent ends, which closes the pipe.
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            Ok(())
        }
    };
    done.map(|()| 0)
}

fn clear_cache(environment: &Environment) -> Result<()> {
    if let Some((directory, removal)) = cache::Cache::new(environment, cache::Mode::Off).clear() {
        removal.writing(directory)?;
        report::note(format!("cleared {}", directory.display()));
    }
    Ok(())
}
