//! `config sync --again`: repeats the recorded syncs of a kubeconfig, each in a write of its own.

use super::{Repeat, SyncArgs, sync};
use crate::{
    cli::{
        config::editor::{Editor, Writing},
        flags::TokenTarget,
    },
    eks::sync::{SyncRecords, fingerprints, synced_without_record},
    kubeconfig::files::Files,
    report::{self, Code, Result, text::name_list},
    sys::environment::Environment,
};
use std::collections::HashSet;

const HOW_TO_RECORD: &str = "run `kubemoor config sync` once more with the flags that made the contexts; --again then repeats it";

pub fn run(args: &SyncArgs, environment: &Environment, token_target: TokenTarget) -> Result<u8> {
    let editor = Editor::new(&args.writing, environment)?;
    let members = &editor.transaction.members;
    let files = Files::load(members.editable())?;
    let present = fingerprints(&editor.read_leniently(), token_target);
    let (mut records, mut unreadable) = (Vec::new(), Vec::new());
    for file in members.editable() {
        for record in SyncRecords::of(file, environment).all() {
            match record {
                Ok(record) if record.is_wanted(&present) => records.push((file, record)),
                Ok(_) => {}
                Err(error) => unreadable.push(error),
            }
        }
    }
    if records.is_empty() && unreadable.is_empty() {
        let names = members
            .editable()
            .iter()
            .map(|file| file.display().to_string());
        return Err(Code::Usage
            .error(format!(
                "no sync is recorded for the contexts of {}; earlier versions of kubemoor kept no record",
                Vec::from_iter(names).join(" and ")
            ))
            .hint(HOW_TO_RECORD));
    }
    let recorded = records.iter().flat_map(|(_, record)| &record.contexts);
    let unrecorded = synced_without_record(&files, &recorded.cloned().collect(), token_target);
    if !unrecorded.is_empty() {
        report::warn(format!(
            "the sync that made {} is not recorded, so it is not repeated; {HOW_TO_RECORD}",
            name_list(unrecorded)
        ));
    }

    // A sync without --alias adds no context for a cluster that has one, so those with a template go first.
    records.sort_by_key(|(_, record)| (record.request.options.alias.is_none(), record.created));
    unreadable.iter().for_each(report::print_error);
    let mut codes: Vec<_> = unreadable.iter().map(|error| error.code).collect();
    let mut causes_shown = HashSet::new();
    for (file, record) in records {
        report::note(format!(
            "repeating: {}",
            record.request.command(environment)
        ));
        let named = record.is_named.then(|| file.clone());
        let writing = Writing {
            kubeconfig: args.writing.kubeconfig.clone().or(named),
            ..args.writing
        };
        let repeat = Repeat {
            file,
            is_named: record.is_named,
            also_prunes: args.prune,
        };
        let request = record.request.clone();
        let failures = sync(request, Some(repeat), &writing, environment, token_target);
        let failures = failures.unwrap_or_else(|error| match error.code {
            // These last until the user changes something, such as a profile that is gone.
            Code::Usage | Code::Credentials | Code::Denied => {
                vec![error.hint(format!(
                    "to stop repeating this sync: {}",
                    record.forget_command()
                ))]
            }
            _ => vec![error],
        });
        for failure in failures {
            codes.push(failure.code);
            // One new login cures every sync that uses it.
            let login = failure
                .shared_cause
                .clone()
                .filter(|_| failure.code == Code::Login);
            if login.is_none_or(|login| causes_shown.insert(login)) {
                report::print_error(&failure);
            }
        }
    }
    Ok(codes.first().map_or(0, |code| *code as u8))
}
