//! `config migrate`: points other tools' EKS users at kubemoor, each as the identity that it had.

use super::Editor;
use crate::{
    args::config::Writing,
    entries::plugin::{self, Program},
    environment::Environment,
    error::Result,
    kubeconfig::{
        config::{Config, Section, has_static_credentials},
        store::history::restore_command,
        view::View,
    },
    kubernetes::exec::V1_BETA,
    report,
    text::name_list,
};
use serde_json::Value;
use std::path::Path;

#[derive(Default)]
struct Migration {
    migrated: Vec<String>,
    left: Vec<String>,
}

pub fn run(args: &Writing, environment: &Environment) -> Result<()> {
    let editor = Editor::new(args, environment)?;
    let files: Vec<&Path> = editor
        .files
        .iter()
        .map(AsRef::as_ref)
        .filter(|path: &&Path| path.exists())
        .collect();
    if files.is_empty() {
        return View::load(&editor.files)?.require_entries();
    }
    let command = plugin::own_command(environment)?;
    for (file, outcome) in files
        .iter()
        .zip(editor.edit_each(&files, |_, config| Ok(migrate(config, &command)))?)
    {
        let Migration { migrated, left } = outcome.result;
        left.iter().for_each(report::warn);
        let done = match migrated.len() {
            0 => "no user to migrate".to_owned(),
            _ => format!("migrated {}", name_list(&migrated)),
        };
        editor.announce(outcome.changed, &done, file.display());
        if outcome.changed && !args.dry_run {
            report::note(format!("to undo that: {}", restore_command(file)));
        }
    }
    Ok(())
}

fn migrate(config: &mut Config, command: &str) -> Migration {
    let mut migration = Migration::default();
    let mut chosen = Vec::new();
    for (name, user) in config
        .entries(Section::User)
        .filter(|(_, user)| plugin::program(&user["exec"]) != Some(Program::Kubemoor))
    {
        match plugin::recognize(&user["exec"]) {
            None => {}
            Some(Err(reason)) => migration.left.push(format!("left user `{name}`: {reason}")),
            Some(Ok(_)) if has_static_credentials(user) => {
                migration.left.push(format!(
                    "left user `{name}`: it has static credentials, so kubectl never runs its plugin"
                ));
            }
            Some(Ok(entry)) => chosen.push((name.to_owned(), entry.arguments)),
        }
    }
    for (name, arguments) in chosen {
        plugin::take_over(
            config
                .entry(Section::User, &name)
                .entry("exec")
                .or_insert(Value::Null),
            command,
            &arguments,
            V1_BETA,
        );
        migration.migrated.push(name);
    }
    migration
}
