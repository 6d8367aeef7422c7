//! `config import`: lets any tool write a kubeconfig of its own, and merges that under our lock.

use super::editor::{Editor, Writing};
use crate::{
    eks::protection::edits::carry_over,
    kubeconfig::{
        edit::{Edit, Scope, Upsert},
        import::{self, Import},
    },
    report::{self, Result, text::name_list},
    session::credentials,
    sys::environment::Environment,
};
use clap::Args;
use std::{ffi::OsString, path::PathBuf};

#[derive(Args)]
pub struct ImportArgs {
    /// The kubeconfig to merge; `-` for stdin
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    file: Option<PathBuf>,
    /// Import one context, the only or current one, with its cluster and user under this name
    #[arg(long, value_name = "NAME")]
    alias: Option<String>,
    /// Replace entries whose server, CA, proxy or exec command differs
    #[arg(long)]
    overwrite: bool,
    /// Leave the current context as it is
    #[arg(long)]
    keep_context: bool,
    #[command(flatten)]
    writing: Writing,
    /// A command to run with KUBECONFIG set to a temporary file; that file, or else the command's output, is merged
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(args: &ImportArgs, environment: &Environment) -> Result<()> {
    let editor = Editor::new(&args.writing, environment)?;
    let alias = args.alias.as_deref();
    let import = match (&args.file, args.command.split_first()) {
        (_, Some((program, arguments))) => Import::from_command(program, arguments, alias)?,
        (Some(path), _) if path != "-" => Import::from_file(&environment.expand_home(path), alias)?,
        _ => Import::from_stdin(alias)?,
    };
    for incoming in &import.contexts {
        if let Some(user) = &incoming.user_name {
            credentials::refuse_copy(user, &incoming.bodies.user)?;
        }
    }
    import.warnings.iter().for_each(report::warn);
    let request = |scope: &Scope| {
        // This comes first, so that the protection does not count as another exec command.
        let mut contexts = import.contexts.clone();
        for new in &mut contexts {
            carry_over(scope, &new.name, Some(&mut new.bodies.user))?;
        }
        Ok(Edit::Upsert(Upsert {
            current: import.current.clone().filter(|_| !args.keep_context),
            ..import::request(scope, &contexts, args.overwrite)?
        }))
    };
    let outcome = editor.apply(request, |scope, plan| Ok(import::new_commands(scope, plan)))?;
    outcome.result.review.iter().for_each(report::note);
    let names = name_list(import.contexts.iter().map(|new| &new.name));
    editor.announce(&outcome, &format!("imported {names}"));
    Ok(())
}
