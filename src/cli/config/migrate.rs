//! `config migrate`, and its `--undo`.

use super::editor::{Editor, Writing};
use crate::{
    cli::flags::{PluginArgs, TokenTarget},
    eks::{
        migrate::{Direction, migration},
        plugin::PluginCommand,
    },
    kubeconfig::{
        edit::{Edit, Scope},
        model::Section,
        store::history::restore_command,
    },
    report::{self, Result, text::name_list},
    sys::environment::Environment,
};
use clap::Args;

#[derive(Args)]
pub struct Migrate {
    /// Point kubemoor's users back at `aws eks get-token`, and keep all other edits
    #[arg(long, conflicts_with = "command")]
    undo: bool,
    #[command(flatten)]
    plugin: PluginArgs,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(args: &Migrate, environment: &Environment, token_target: TokenTarget) -> Result<()> {
    let editor = Editor::new(&args.writing, environment)?;
    let direction = match args.undo {
        true => Direction::ToAwsCli,
        false => Direction::ToKubemoor(PluginCommand::new(
            args.plugin.command.as_deref(),
            environment,
        )?),
    };
    let mut warnings = Vec::new();
    let request = |scope: &Scope| {
        scope.require_a_file()?;
        let migration = migration(scope, &direction, environment, token_target);
        migration.require_allowed(environment)?;
        warnings = migration.warnings;
        Ok(Edit::ReplaceUsers(migration.users))
    };
    let outcome = editor.apply(request, |_, _| Ok(()))?;
    warnings.iter().for_each(report::warn);
    if !outcome.changed() {
        let nothing = match args.undo {
            true => "no user to point at the AWS CLI",
            false => "no user to migrate",
        };
        editor.announce(&outcome, nothing);
    }
    for (index, changes) in outcome.result.plan.changes() {
        let users = name_list(changes.bodies(Section::User).map(|(name, _)| name));
        let noun = if changes.of(Section::User).count() == 1 {
            "user"
        } else {
            "users"
        };
        let done = match args.undo {
            true => format!("pointed {noun} {users} at the AWS CLI"),
            false => format!("migrated {noun} {users}"),
        };
        editor.announce_in(&editor.name_of(*index), true, &done);
        if !args.writing.dry_run && !args.undo {
            report::note(format!(
                "to undo that now: {}",
                restore_command(&editor.transaction.members.paths[*index])
            ));
        }
    }
    if outcome.changed() && !args.writing.dry_run && !args.undo {
        report::note("to go back later, and keep other edits: kubemoor config migrate --undo");
    }
    Ok(())
}
