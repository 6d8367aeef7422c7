//! Parses a command line, whether our own or one found in a kubeconfig.

use super::{
    authenticator::{self, Authenticator},
    commands::{Cli, Command, GlobalArgs},
    eks::{self, Eks, EksCommand, Output},
    mistakes::{self, usage_error},
    token::TokenFormat,
};
use crate::{
    aws::target::Target,
    kubernetes::exec::INFO_VARIABLE,
    report::{Code, Result},
    sys::environment::Environment,
};
use clap::{Args, CommandFactory, FromArgMatches, Parser};
use std::{
    ffi::OsString,
    io::{self, IsTerminal},
};

pub enum Parsed {
    Command(Box<Cli>),
    /// The help, or the version.
    Text(String),
}

const UNKNOWN_IN_TERRAFORM: &str = "in Terraform, an exec argument that is unknown at plan time arrives empty, or takes all \
arguments with it: use a value known at plan time, such as var.cluster_name";

/// Parses this process's own command line. `words` starts with the program's name.
pub fn parse(words: Vec<OsString>) -> Result<Parsed> {
    if words
        .first()
        .is_some_and(|program| authenticator::is_program_name(program))
    {
        return parse_as_authenticator(words);
    }
    if words.len() <= 1 && is_run_by_a_person() {
        return Ok(Parsed::Text(Cli::command().render_help().to_string()));
    }
    parse_as_kubemoor(words)
}

/// With no arguments, a person gets the help. Terraform also starts an exec plugin with no arguments
/// when their values are unknown, and that call has to fail.
fn is_run_by_a_person() -> bool {
    io::stdout().is_terminal() && Environment::read().raw(INFO_VARIABLE).is_none()
}

fn parse_as_authenticator(words: Vec<OsString>) -> Result<Parsed> {
    refuse_empty_values(&words)?;
    match Authenticator::try_parse_from(words) {
        Ok(parsed) if parsed.asks_for_version_number() => {
            Ok(Parsed::Text(format!("{}\n", env!("CARGO_PKG_VERSION"))))
        }
        Ok(parsed) => {
            let ours = parsed.translate(&Environment::read());
            parse_as_kubemoor(ours.into_iter().map(OsString::from).collect())
        }
        Err(text) if !text.use_stderr() => Ok(Parsed::Text(text.to_string())),
        Err(error) => Err(usage_error(error)),
    }
}

fn parse_as_kubemoor(mut words: Vec<OsString>) -> Result<Parsed> {
    refuse_empty_values(&words)?;
    if words.len() <= 1 {
        return Err(Code::Usage
            .error("no command was given")
            .hint("see `kubemoor --help`")
            .hint(UNKNOWN_IN_TERRAFORM));
    }
    eks::move_subcommand_first(&mut words);
    if let Some(cli) = parse_plugin_call(&words) {
        return Ok(Parsed::Command(Box::new(cli)));
    }
    let matches = match Cli::command().try_get_matches_from(&words) {
        Ok(matches) => matches,
        Err(text) if !text.use_stderr() => return Ok(Parsed::Text(text.to_string())),
        Err(error) => {
            return Err(mistakes::suggestion(&error, &words).unwrap_or_else(|| usage_error(error)));
        }
    };
    let mut cli = Cli::from_arg_matches(&matches).map_err(usage_error)?;
    if let (
        Command::Path(selection)
        | Command::External(selection)
        | Command::Run(super::run::Run { selection, .. }),
        Some((_, matches)),
    ) = (&mut cli.command, matches.subcommand())
    {
        selection.put_in_order(matches)?;
    }
    Ok(Parsed::Command(Box::new(cli)))
}

/// Parses the commands that clients run on every call without listing all others, which would take a
/// third of `token`'s instructions. The full parser takes over for the help and for any mistake.
fn parse_plugin_call(words: &[OsString]) -> Option<Cli> {
    fn parse_alone<T: Args>(words: &[OsString], command: fn(T) -> Command) -> Option<Cli> {
        let definition = GlobalArgs::augment_args(T::augment_args(clap::Command::default()));
        let matches = definition.try_get_matches_from(words).ok()?;
        Some(Cli {
            global: GlobalArgs::from_arg_matches(&matches).ok()?,
            command: command(T::from_arg_matches(&matches).ok()?),
        })
    }
    match words.get(1)?.to_str()? {
        "token" => parse_alone(&words[1..], Command::Token),
        "eks" => parse_alone(&words[1..], Command::Eks),
        _ => None,
    }
}

/// The cluster and identity that an exec entry with these arguments gets its token for.
pub fn token_target(arguments: &[String]) -> Result<Target> {
    let mut words = vec![OsString::from("kubemoor")];
    words.extend(arguments.iter().map(OsString::from));
    let not_a_token =
        || Err(Code::Usage.error("the plugin's arguments do not ask for an ExecCredential"));
    let Parsed::Command(cli) = parse_as_kubemoor(words)? else {
        return not_a_token();
    };
    match cli.command {
        Command::Token(token) if token.context.is_some() => {
            Err(Code::Usage.error("the plugin's arguments name another context, not a cluster"))
        }
        Command::Token(token) if token.output == TokenFormat::Json => {
            token.target.required(&token.identity.identity())
        }
        Command::Eks(Eks {
            command: EksCommand::GetToken(token),
            globals,
        }) if globals.query.is_none() && globals.output != Some(Output::Text) => {
            token.target(&globals)
        }
        _ => not_a_token(),
    }
}

/// An unset variable gives an empty value, and that must never mean "the default".
fn refuse_empty_values(words: &[OsString]) -> Result<()> {
    let mut flag = None;
    for word in words.iter().skip(1).take_while(|word| *word != "--") {
        let word = word.to_string_lossy();
        let (own_flag, value) = match word.split_once('=') {
            Some((flag, value)) if word.starts_with("--") => (Some(flag), value),
            _ => (None, &*word),
        };
        if value.trim().is_empty() {
            let subject = match own_flag.or(flag.as_deref()) {
                Some(flag) => format!("the value of {flag}"),
                None => "an argument".to_owned(),
            };
            return Err(Code::Usage
                .error(format!("{subject} is empty"))
                .hint("if the value comes from a variable, check that the variable is set")
                .hint(UNKNOWN_IN_TERRAFORM));
        }
        flag = (word.starts_with("--") && own_flag.is_none()).then(|| word.into_owned());
    }
    Ok(())
}
