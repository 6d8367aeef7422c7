//! `config restore`: list, purge or bring back the versions that history holds.

use super::{Editor, table};
use crate::{
    args::{config::Restore, format::Format},
    environment::Environment,
    error::{Code, IoContext, Result},
    kubeconfig::{
        config::Section,
        document::Document,
        store::history::{History, Kind, Version, restore_command},
        store::transaction,
        view,
    },
    report,
    text::{name_list, timestamp},
};
use serde_json::json;
use std::path::Path;

pub fn run(args: &Restore, environment: &Environment) -> Result<()> {
    let editor = Editor::new(&args.writing, environment)?;
    let mut histories = Vec::new();
    for file in &editor.files {
        histories.push((
            file.as_path(),
            History::of(&transaction::target(file)?, environment),
        ));
    }
    if args.purge {
        return histories.iter().try_for_each(|(file, history)| {
            let count = history.versions().len();
            if !args.writing.dry_run {
                history.purge().writing(file)?;
            }
            editor.announce(
                count > 0,
                &format!("purged its history of {count} versions"),
                file.display(),
            );
            Ok(())
        });
    }
    if args.list {
        return list(&histories, args.output);
    }
    let known: Vec<_> = histories
        .iter()
        .filter(|(file, history)| has_past(file, history))
        .collect();
    if known.len() > 1 {
        let error = Code::Usage
            .error("several files of KUBECONFIG have a history, and each is restored on its own");
        return Err(known
            .iter()
            .fold(error, |error, (file, _)| error.hint(restore_command(file))));
    }
    let (file, history) = known.first().copied().unwrap_or(&histories[0]);
    let outcome = editor
        .transaction
        .replace(file, |present| choose(file, history, args.number, present))?;
    report::output(&outcome.preview)?;
    editor.announce(
        outcome.changed,
        &format!("restored version {}", outcome.result),
        file.display(),
    );
    if outcome.changed && !args.writing.dry_run {
        report::note(
            "every change since that version is undone, whoever made it; `config restore --list` shows the way back",
        );
    }
    Ok(())
}

/// An edit that changed nothing leaves a version too. The write that created a file leaves no other.
fn has_past(file: &Path, history: &History) -> bool {
    let present = view::read_bytes(file).ok().flatten();
    history
        .versions()
        .iter()
        .any(|version| version.kind == Kind::Written || version.read().ok() != present)
}

fn choose(
    file: &Path,
    history: &History,
    number: Option<u64>,
    present: &[u8],
) -> Result<(u64, Vec<u8>)> {
    let versions = history.versions();
    let content = |version: &Version| Some((version.number, version.read().ok()?));
    let chosen = match number {
        Some(number) => versions
            .iter()
            .find(|version| version.number == number)
            .and_then(content),
        None => versions
            .iter()
            .filter(|version| version.kind != Kind::Broken)
            .filter_map(content)
            .find(|(_, bytes)| bytes != present && contexts(bytes).is_some()),
    };
    chosen.ok_or_else(|| {
        let which = number.map_or("no earlier version".to_owned(), |number| {
            format!("no version {number}")
        });
        Code::Kubeconfig
            .error(format!("there is {which} of {}", file.display()))
            .hint(format!(
                "versions are kept from kubemoor's first write on; kept now: {}",
                name_list(versions.iter().map(|version| version.number.to_string()))
            ))
    })
}

/// `None` for a version that a power cut damaged: history is not synced.
fn contexts(bytes: &[u8]) -> Option<usize> {
    Some(
        Document::parse_whole(bytes)
            .ok()
            .filter(|_| !bytes.is_empty())?
            .config()
            .names(Section::Context)
            .count(),
    )
}

fn list(histories: &[(&Path, History)], format: Format) -> Result<()> {
    let mut versions = Vec::new();
    for (file, history) in histories {
        let present = view::read_bytes(file).ok().flatten();
        let describe = |version: &Version| {
            let bytes = version.read().ok()?;
            Some(json!({
                "number": version.number,
                "time": timestamp(version.path.metadata().ok()?.modified().ok()?),
                "kind": version.kind.name(),
                "contexts": contexts(&bytes),
                "current": present.as_ref() == Some(&bytes),
                "file": file.to_string_lossy(),
            }))
        };
        versions.extend(history.versions().iter().filter_map(describe));
    }
    if format == Format::Json {
        return report::output_json(&json!({"version": 1, "versions": versions}));
    }
    let keys = ["number", "time", "kind", "contexts", "current", "file"];
    let cell = |value: &serde_json::Value| match value {
        serde_json::Value::Bool(is_current) => if *is_current { "*" } else { "" }.to_owned(),
        serde_json::Value::Null => "-".to_owned(),
        _ => value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned),
    };
    let rows = versions
        .iter()
        .map(|version| keys.map(|key| cell(&version[key])).to_vec());
    report::output(table(
        &[keys.map(str::to_uppercase).to_vec()]
            .into_iter()
            .chain(rows)
            .collect::<Vec<_>>(),
    ))
}
