//! `config restore`: list, purge or bring back the versions that history holds.

use super::{
    editor::{Editor, would_move_other_terminals},
    table::Table,
};
use crate::{
    args::{config::Restore, format::Format},
    environment::Environment,
    error::{IoContext, Result},
    kubeconfig::{
        edit::{Edit, Scope, recover::recovery},
        overlay::HeldBack,
        store::{
            history::{History, Version, VersionKind},
            transaction::Members,
            versions::{self, Listed},
        },
    },
    report,
    text::{count, name_list},
};
use serde_json::json;

pub fn run(args: &Restore, environment: &Environment) -> Result<()> {
    let mut editor = Editor::new(&args.writing, environment)?;
    let files = editor.transaction.members.editable().to_vec();
    if args.purge {
        for file in &files {
            let history = History::of(file, environment);
            let kept = history.versions().len();
            if !args.writing.dry_run {
                history.purge().writing(file)?;
            }
            let done = format!("purged its history of {}", count(kept, "version"));
            editor.announce_in(&file.to_string_lossy(), kept > 0, &done);
        }
        return Ok(());
    }
    if args.list {
        let listed: Vec<_> = files
            .iter()
            .flat_map(|file| versions::list(file, environment))
            .collect();
        return print(&listed, args.output);
    }
    let file = versions::only_file_with_a_past(&files, args.missing, environment)?;
    let history = History::of(file, environment);
    if args.missing {
        // A lost user may be what another member's contexts wait for, so those are part of the edit.
        editor.transaction.members.named = None;
        editor.transaction.warns_of_loss = false;
        let member = editor
            .transaction
            .members
            .paths
            .iter()
            .position(|path| path == file);
        return restore_missing(&editor, member.unwrap_or(0), &history, args.number);
    }
    if editor.is_in_shell() {
        return Err(would_move_other_terminals());
    }
    editor.transaction.members = Members::only(file);
    let outcome = editor
        .transaction
        .replace(|present| versions::choose(file, &history, args.number, present))?;
    editor.refresh_shells(&outcome, &HeldBack::default());
    report::output(&outcome.preview)?;
    editor.announce(&outcome, &format!("restored version {}", outcome.result));
    let is_broken =
        |version: &Version| version.number == outcome.result && version.kind == VersionKind::Broken;
    if history.versions().iter().any(is_broken) {
        report::warn("that version is broken; `kubemoor config restore` goes back to a good one");
    }
    if outcome.changed() && !args.writing.dry_run {
        report::note(
            "every change since that version is undone, whoever made it; `config restore --list` shows the way back",
        );
    }
    Ok(())
}

fn restore_missing(
    editor: &Editor,
    member: usize,
    history: &History,
    number: Option<u64>,
) -> Result<()> {
    let (mut done, mut incomplete) = (String::new(), Vec::new());
    let request = |scope: &Scope| {
        let (number, earlier) =
            versions::choose_for_recovery(&scope.files.members[member], history, number)?;
        let recovery = recovery(scope, member, &earlier);
        let contexts = &recovery.request.contexts;
        done = format!(
            "brought back {} from version {number}",
            count(contexts.len(), "context")
        );
        if !contexts.is_empty() {
            done += &format!(
                ": {}",
                name_list(contexts.iter().map(|wanted| &wanted.name))
            );
        }
        incomplete = recovery.incomplete;
        Ok(Edit::Upsert(recovery.request))
    };
    let outcome = editor.apply(request, |_, _| Ok(()))?;
    if !incomplete.is_empty() {
        report::warn(format!(
            "left out, as they were dangling in that version too: {}",
            name_list(incomplete)
        ));
    }
    editor.announce(&outcome, &done);
    Ok(())
}

fn print(versions: &[Listed], format: Format) -> Result<()> {
    if format == Format::Json {
        return report::output_json(&json!({"version": 1, "versions": versions}));
    }
    let mut table = Table::new(&[
        "NUMBER", "TIME", "KIND", "CONTEXTS", "CURRENT", "FILE", "CHANGES",
    ]);
    for version in versions {
        table.push(&[
            &version.number.to_string(),
            &version.time,
            version.kind,
            &version
                .contexts
                .map_or("-".to_owned(), |contexts| contexts.to_string()),
            if version.current { "*" } else { "" },
            &version.file,
            &version.changes,
        ]);
    }
    report::output(table.to_text())
}
