//! `unlock` and `lock`: let every program use a protected context for a while, and end that early.

use super::flags::{ReadingArgs, parse_duration};
use crate::{
    eks::protection::{Protection, unlocks},
    kubeconfig::{locate::command_on, store::reading::load_sound},
    report::{self, Code, Result, text::name_list},
    session::credentials::protection_of,
    sys::{environment::Environment, process::paste::operand, time},
};
use clap::Args;
use std::time::{Duration, SystemTime};

pub const EXAMPLES: &str = "\
Examples:
  kubemoor unlock prod
  kubemoor unlock prod --for 1h

This is for desktop apps. In a terminal, `kubemoor shell prod` opens the context for that shell alone.";

#[derive(Args)]
pub struct Unlock {
    /// The protected context
    #[arg(value_name = "CONTEXT")]
    context: String,
    /// How long the context stays unlocked
    #[arg(long = "for", value_name = "DURATION", default_value = "15m", value_parser = at_least_a_second)]
    duration: Duration,
    #[command(flatten)]
    reading: ReadingArgs,
}

fn at_least_a_second(text: &str) -> Result<Duration, &'static str> {
    let duration = Some(parse_duration(text)?).filter(|duration| duration.as_secs() > 0);
    duration.ok_or("expected at least a second; `kubemoor lock` ends an unlock")
}

pub fn unlock(args: &Unlock, environment: &Environment) -> Result<()> {
    let name = &args.context;
    let protection = require_protection(name, &args.reading, environment)?;
    let until = SystemTime::now() + args.duration;
    unlocks::unlock(name, &protection, until, environment)?;
    report::note(format!(
        "every program may use context `{name}` for {}; `kubemoor lock` ends that early",
        time::duration(args.duration)
    ));
    Ok(())
}

#[derive(Args)]
pub struct Lock {
    /// The protected context [default: every unlocked one]
    #[arg(value_name = "CONTEXT")]
    context: Option<String>,
    #[command(flatten)]
    reading: ReadingArgs,
}

pub fn lock(args: &Lock, environment: &Environment) -> Result<()> {
    let locked = match &args.context {
        None => unlocks::lock_all(environment)?,
        Some(name) => {
            let protection = require_protection(name, &args.reading, environment)?;
            Vec::from_iter(unlocks::lock(name, &protection, environment)?.then(|| name.clone()))
        }
    };
    report::note(match (&locked[..], &args.context) {
        ([], None) => "there was no unlock to end".to_owned(),
        ([], Some(name)) => format!("context `{name}` was already locked"),
        _ => format!(
            "locked {}; a program that is running may keep its token for one more minute",
            name_list(locked)
        ),
    });
    Ok(())
}

fn require_protection(
    name: &str,
    reading: &ReadingArgs,
    environment: &Environment,
) -> Result<Protection> {
    let files = load_sound(reading.kubeconfig.as_deref(), environment)?;
    files.resolve(name)?;
    protection_of(&files, name).ok_or_else(|| {
        Code::Usage
            .error(format!(
                "context `{name}` is not protected, so every program may use it"
            ))
            .hint(format!(
                "to protect it: {} {}",
                command_on(reading.kubeconfig.as_deref(), "kubemoor config protect"),
                operand(name)
            ))
    })
}
