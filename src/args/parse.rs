//! Parses a command line, whether our own or one found in a kubeconfig.

use super::{
    eks::{self, EksCommand, Output},
    token::TokenFormat,
    tree::{Cli, Command},
};
use crate::{
    aws::target::Target,
    error::{Code, Error, Result},
};
use clap::{
    CommandFactory, FromArgMatches,
    error::{ContextKind, ContextValue, ErrorKind},
};
use std::ffi::OsString;

pub enum Parsed {
    Command(Box<Cli>),
    /// The help, or the version.
    Text(String),
}

const UNKNOWN_IN_TERRAFORM: &str = "in Terraform, an exec argument that is unknown at plan time arrives empty, or takes all \
arguments with it: use a value known at plan time, such as var.cluster_name";

/// `words` starts with the program's name.
pub fn parse(mut words: Vec<OsString>) -> Result<Parsed> {
    refuse_empty_values(&words)?;
    if words.len() <= 1 {
        return Err(Code::Usage
            .error("no command was given")
            .hint("see `kubemoor --help`")
            .hint(UNKNOWN_IN_TERRAFORM));
    }
    eks::move_subcommand_first(&mut words);
    let matches = match Cli::command().try_get_matches_from(words) {
        Ok(matches) => matches,
        Err(text) if !text.use_stderr() => return Ok(Parsed::Text(text.to_string())),
        Err(error) => return Err(usage_error(error)),
    };
    let mut cli = Cli::from_arg_matches(&matches).map_err(usage_error)?;
    if let (
        Command::Path(source)
        | Command::External(source)
        | Command::Run(super::run::Run { source, .. }),
        Some((_, matches)),
    ) = (&mut cli.command, matches.subcommand())
    {
        source.put_in_order(matches)?;
    }
    Ok(Parsed::Command(Box::new(cli)))
}

/// The cluster and identity that an exec entry with these arguments gets its token for.
pub fn token_target(arguments: &[String]) -> Result<Target> {
    let parsed = parse(
        ["kubemoor"]
            .into_iter()
            .chain(arguments.iter().map(String::as_str))
            .map(Into::into)
            .collect(),
    )?;
    let not_a_token = || Err(Code::Usage.error("its arguments do not ask for an ExecCredential"));
    let Parsed::Command(cli) = parsed else {
        return not_a_token();
    };
    match cli.command {
        Command::Token(token) if token.output == TokenFormat::Json => {
            token.target.required(&token.identity.identity())
        }
        Command::Eks(eks)
            if eks.globals.query.is_none()
                && eks
                    .globals
                    .output
                    .is_none_or(|output| output != Output::Text) =>
        {
            match &eks.command {
                EksCommand::GetToken(token) => token.target(&eks.globals),
                EksCommand::UpdateKubeconfig(_) => not_a_token(),
            }
        }
        _ => not_a_token(),
    }
}

/// An unset variable gives an empty value, and that must never mean "the default".
fn refuse_empty_values(words: &[OsString]) -> Result<()> {
    let mut flag = None;
    for word in words
        .iter()
        .skip(1)
        .take_while(|word| *word != "--")
        .map(|word| word.to_string_lossy())
    {
        let (own_flag, value) = word
            .split_once('=')
            .filter(|_| word.starts_with("--"))
            .map_or((None, &*word), |(flag, value)| (Some(flag), value));
        if value.trim().is_empty() {
            let subject = own_flag
                .or(flag.as_deref())
                .map_or("an argument".to_owned(), |flag| {
                    format!("the value of {flag}")
                });
            return Err(Code::Usage
                .error(format!("{subject} is empty"))
                .hint("check that the variable behind it is set")
                .hint(UNKNOWN_IN_TERRAFORM));
        }
        flag = (word.starts_with("--") && own_flag.is_none()).then(|| word.into_owned());
    }
    Ok(())
}

fn usage_error(mut error: clap::Error) -> Error {
    if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        return Code::Usage
            .error("a subcommand is missing")
            .hint(error.to_string().trim_end());
    }
    // A stray word is often the value of a mistyped flag, and so may be a secret.
    if matches!(error.get(ContextKind::InvalidArg), Some(ContextValue::String(word)) if error.kind() == ErrorKind::UnknownArgument && !word.starts_with('-'))
    {
        error.insert(
            ContextKind::InvalidArg,
            ContextValue::String("(a word that belongs to no flag)".to_owned()),
        );
    }
    let rendered = error.to_string();
    let mut paragraphs = rendered
        .split("\n\n")
        .map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" "));
    let failure = Code::Usage.error(
        paragraphs
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: "),
    );
    let tips = paragraphs
        .filter_map(|paragraph| Some(paragraph.strip_prefix("tip: ")?.to_owned()))
        .filter(|tip| !tip.contains("as a value"));
    tips.fold(failure, Error::hint)
        .hint("add --help to see the flags")
}
