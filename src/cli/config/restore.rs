//! `config restore`: list, purge or bring back the versions that history holds.

use super::{
    editor::{Editor, Writing},
    protect::refuse_unprotected_version,
    table::Table,
};
use crate::{
    cli::flags::Format,
    kubeconfig::{
        document::Document,
        edit::{
            Edit, Scope,
            recover::{Recovery, recovery},
        },
        files::{Files, Member},
        model::Section,
        store::{
            history::{History, Version, VersionKind, restore_command},
            reading::LostEntries,
            transaction::Members,
            versions::{self, Listed},
        },
    },
    report::{
        self, Colour, IoContext, Result,
        text::{count, name_list},
    },
    sys::{environment::Environment, time::parse_timestamp},
};
use clap::Args;
use serde_json::json;
use std::{path::Path, time::Duration};

#[derive(Args)]
pub struct Restore {
    /// The version's number [default: the newest good one that differs from the file]
    #[arg(value_name = "VERSION", conflicts_with_all = ["list", "purge"])]
    number: Option<u64>,
    /// Bring back only the entries that are gone, and keep the newer ones
    #[arg(long, conflicts_with_all = ["list", "purge"])]
    missing: bool,
    /// List the versions that are kept, and what each changed
    #[arg(long, conflicts_with = "purge")]
    list: bool,
    /// Delete all earlier versions, which may hold old secrets
    #[arg(long)]
    purge: bool,
    /// How to print the list
    #[arg(short, long, value_enum, default_value = "text", requires = "list")]
    output: Format,
    #[command(flatten)]
    writing: Writing,
}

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
        return print(&listed, files.len(), args.output);
    }
    let file = versions::only_file_with_a_past(&files, args.missing, environment)?;
    let history = History::of(file, environment);
    if args.missing {
        // Contexts in other files may refer to a lost user, so those files are part of the edit.
        editor.transaction.members.named = None;
        editor.transaction.warns_of_loss = false;
        let paths = &editor.transaction.members.paths;
        let member = paths.iter().position(|path| path == file);
        return restore_missing(&editor, member.unwrap_or(0), &history, args.number);
    }
    editor
        .allow_moving_terminals()?
        .iter()
        .for_each(report::warn);
    let others = editor.read_leniently();
    editor.transaction.members = Members::only(file);
    let mut configs = (None, None);
    let outcome = editor.transaction.replace(|present| {
        let (number, restored) = versions::choose(file, &history, args.number, present)?;
        let config = |bytes: &[u8]| Some(Document::parse_whole(bytes.to_vec()).ok()?.config());
        configs = (config(present), config(&restored));
        // The file comes first, so that its own contexts are judged even if another file hides them.
        let [before, after] = [&configs.0, &configs.1].map(|config| {
            let others = others.members.iter().filter(|member| member.path != *file);
            let members = [Member::new(file, config.clone())]
                .into_iter()
                .chain(others.cloned());
            Files {
                members: members.collect(),
            }
        });
        refuse_unprotected_version(&before, &after, file, number)?;
        Ok((number, restored))
    })?;
    editor.refresh_other_shells(&outcome);
    report::output(&outcome.preview)?;
    let position = others
        .members
        .iter()
        .position(|member| member.path == *file);
    if let Some(position) = position {
        let [before, after] = [&configs.0, &configs.1].map(|config| {
            let mut files = others.clone();
            files.members[position] = Member::new(file, config.clone());
            files
        });
        editor.report_switch(&before, &after, &[&before.members[position]]);
    }
    editor.announce(&outcome, &format!("restored version {}", outcome.result));
    if let Some((old, new)) = configs.0.zip(configs.1).filter(|_| outcome.changed()) {
        report::note(format!(
            "changes: {}",
            versions::describe_changes(&old, &new)
        ));
        // If this only undid a switch of context, the user may have meant to undo an earlier removal.
        let brought_nothing_back = LostEntries::since(outcome.result, &new, &old).is_none();
        if args.number.is_none() && brought_nothing_back {
            mention_earlier_removal(&Member::new(file, Some(new)), outcome.result, &history);
        }
    }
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

fn mention_earlier_removal(restored: &Member, number: u64, history: &History) {
    if let Ok((earlier, _)) = versions::choose_for_recovery(restored, history, None)
        && earlier < number
    {
        report::note(format!(
            "entries of version {earlier} are still missing; to bring them back: {} --missing",
            restore_command(&restored.path)
        ));
    }
}

fn restore_missing(
    editor: &Editor,
    member: usize,
    history: &History,
    number: Option<u64>,
) -> Result<()> {
    let (mut done, mut warnings) = (String::new(), Vec::new());
    let request = |scope: &Scope| {
        let (number, earlier) =
            versions::choose_for_recovery(&scope.files.members[member], history, number)?;
        let mut recovery = recovery(scope, member, &earlier);
        // The files may have lost their current context, but a shell has not.
        if editor.is_in_a_shell() {
            recovery.request.current = None;
        }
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
        warnings = skipped_contexts(&recovery, &scope.files.members[member].path, number);
        Ok(Edit::Upsert(recovery.request))
    };
    // The list of contexts does not show a cluster or user restored by itself, nor a switch of context.
    let outcome = editor.apply(request, |scope, plan| {
        let [old, new] = [&scope.files, &plan.after].map(|files| &files.members[member].config);
        let adds_a_context = new
            .names(Section::Context)
            .any(|name| !old.has(Section::Context, name));
        Ok((!adds_a_context || old.current() != new.current())
            .then(|| versions::describe_changes(old, new)))
    })?;
    warnings.iter().for_each(report::warn);
    editor.announce(&outcome, &done);
    if let Some(changes) = outcome.result.review.as_ref().filter(|_| outcome.changed()) {
        report::note(format!("changes: {changes}"));
    }
    Ok(())
}

fn skipped_contexts(recovery: &Recovery, file: &Path, number: u64) -> Vec<String> {
    let mut warnings = Vec::new();
    if !recovery.incomplete.is_empty() {
        warnings.push(format!(
            "these contexts were left out, because their cluster or user is missing in that version too: {}",
            name_list(&recovery.incomplete)
        ));
    }
    if !recovery.displaced.is_empty() {
        warnings.push(format!(
            "these contexts were left out, because contexts for other servers have their names now: {}; rename those, and then run: {} --missing {number}",
            name_list(&recovery.displaced),
            restore_command(file)
        ));
    }
    warnings
}

fn print(versions: &[Listed], files: usize, format: Format) -> Result<()> {
    const NUMBER: usize = 0;
    const KIND: usize = 2;
    const FILE: usize = 5;
    if format == Format::Json {
        return report::output_json(&json!({"version": 1, "versions": versions}));
    }
    let mut table = Table::new(&[
        "NUMBER", "AGE", "KIND", "CONTEXTS", "CURRENT", "FILE", "CHANGES",
    ]);
    for version in versions {
        let elapsed = parse_timestamp(&version.time).and_then(|time| time.elapsed().ok());
        table.push(&[
            &version.number.to_string(),
            &age(elapsed.unwrap_or_default()),
            version.kind,
            &version
                .contexts
                .map_or("-".to_owned(), |contexts| contexts.to_string()),
            if version.current { "*" } else { "" },
            &version.file,
            &version.changes,
        ]);
        if version.current {
            table.colour_last_row(NUMBER, Colour::Green);
        }
        if version.kind == VersionKind::Broken.name() {
            table.colour_last_row(KIND, Colour::Red);
        }
    }
    // A pipe always gets the same columns.
    if files == 1 && report::terminal_width().is_some() {
        table.remove_column(FILE);
    }
    report::output(table.to_text())
}

/// One word, in the units of kubectl's AGE column.
fn age(elapsed: Duration) -> String {
    match elapsed.as_secs() / 60 {
        0 => "<1m".to_owned(),
        minutes @ ..120 => format!("{minutes}m"),
        minutes @ ..2880 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 60 / 24),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_given_in_the_largest_unit_of_which_it_has_two() {
        let ages = [59, 60, 7199, 7200, 172_799, 172_800]
            .map(Duration::from_secs)
            .map(age);
        assert_eq!(ages, ["<1m", "1m", "119m", "2h", "47h", "2d"]);
    }
}
