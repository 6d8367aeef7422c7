//! `config use` and `config current`.

use super::{editor::Editor, picker};
use crate::{
    args::config::{ReadingArgs, Use},
    environment::Environment,
    error::Result,
    kubeconfig::{
        edit::{Edit, Scope},
        store::{previous::PreviousContext, reading::load_sound},
    },
    report,
    text::printable,
};

pub fn run(args: &Use, environment: &Environment) -> Result<()> {
    let given = match &args.name {
        Some(name) => name.clone(),
        None => picker::pick_context(&load_sound(
            args.writing.kubeconfig.as_deref(),
            environment,
        )?)?,
    };
    let editor = Editor::for_switching(&args.writing, environment)?;
    let members = &editor.transaction.members;
    let previous = PreviousContext::of(
        &members.paths[members.named.unwrap_or(members.default())],
        environment,
    );
    let mut name = given.clone();
    let request = |scope: &Scope| {
        // A context that is really called `-` stays within reach.
        if given == "-" && scope.require_context("-").is_err() {
            name = previous.recall(scope.seen.current())?;
        }
        Ok(Edit::Use(name.clone()))
    };
    let outcome = editor.apply(request, |scope, _| {
        Ok(scope.seen.current().map(str::to_owned))
    })?;
    if let Some(left) = outcome
        .result
        .review
        .as_ref()
        .filter(|left| **left != name && !args.writing.dry_run)
    {
        previous.remember(left, &name);
    }
    editor.announce(&outcome, &format!("switched to context `{name}`"));
    Ok(())
}

pub fn print_current(args: &ReadingArgs, environment: &Environment) -> Result<()> {
    let files = load_sound(args.kubeconfig.as_deref(), environment)?;
    report::output(printable(files.require_current()?) + "\n")
}
