//! Marks the entries that `shell` and `exec` copy, and saves the others when the session ends.
//!
//! An entry that a tool such as `gcloud` adds or changes in the session's kubeconfig is *local*. A copy
//! has an extension that records what it was when it was made. kubectl keeps extensions but reformats
//! the rest of an entry, so the mark covers an entry's meaning and not its text.

use super::{credentials, state};
use crate::{
    kubeconfig::{
        files::Files,
        import::Import,
        model::{Cluster, Config, Context, Entry, Section, User, extensions},
    },
    report,
    sys::{
        digest::digest,
        environment::Environment,
        fs::{self, private},
        process::paste::operand,
    },
};
use serde_json::{Map, Value, json};
use std::{
    io,
    path::{Path, PathBuf},
};

const NAME: &str = "kubemoor";

fn stamp(section: Section, name: &str, body: &Value) -> Value {
    let summary = |mut meaning: Value| {
        meaning.sort_all_objects();
        json!({"copy-of": name, "digest": digest([meaning.to_string()])})
    };
    let (cluster, context, user) = (Cluster(body), Context(body), User(body));
    let extension = match section {
        // A context stays a copy in another namespace.
        Section::Context => json!({
            "copy-of": name,
            "cluster": context.cluster().unwrap_or_default(),
            "user": context.user().unwrap_or_default(),
        }),
        Section::Cluster => summary(json!([
            cluster.server(),
            cluster.authority(),
            cluster.proxy_url(),
            cluster.tls_server_name(),
            cluster.skips_verification(),
        ])),
        Section::User => summary(json!([user.credentials(), user.impersonation()])),
    };
    Value::from_iter([("name", NAME.into()), ("extension", extension)])
}

pub fn is_copy(section: Section, name: &str, body: &Value) -> bool {
    extensions(body).contains(&stamp(section, name, body))
}

pub fn stamped(section: Section, name: &str, body: Value) -> Value {
    let stamp = stamp(section, name, &body);
    with_stamp(body, Some(stamp))
}

fn with_stamp(body: Value, stamp: Option<Value>) -> Value {
    let others = extensions(&body).iter().filter(|item| item["name"] != NAME);
    let all: Vec<_> = others.cloned().chain(stamp).collect();
    let mut fields = match body {
        Value::Object(fields) => fields,
        _ => Map::new(),
    };
    fields.shift_remove("extensions");
    if !all.is_empty() {
        fields.insert("extensions".to_owned(), all.into());
    }
    fields.into()
}

const DIRECTORY: &str = "saved-entries";

/// Saves the local entries of `last`, the final content of `file`. Returns `false` if that fails,
/// in which case the file must stay as it is.
pub fn save_local_entries(
    last: &Config,
    file: &Path,
    real_paths: impl FnOnce() -> Vec<PathBuf>,
    environment: &Environment,
) -> bool {
    let local_names = |section| {
        last.names(section)
            .filter(move |name| is_local(last, section, name))
    };
    if Section::ALL
        .into_iter()
        .all(|section| local_names(section).next().is_none())
    {
        return true;
    }
    let real = Files::load(&real_paths()).unwrap_or_default();
    let saved = local_entries(last, &real);
    let is_taken = |section| local_names(section).any(|name| real.find(section, name).is_some());
    let (purpose, overwrite) = match Section::ALL.into_iter().any(is_taken) {
        true => (", replacing your entries of the same names", " --overwrite"),
        false => ("", ""),
    };
    let text = saved.into_text();
    let kept = state::in_first_usable(environment, |place| save_in(place, &text));
    let can_be_imported = |path| Import::parse(text.clone().into_bytes(), path, None).is_ok();
    let written = "a tool wrote entries into the private kubeconfig of `shell` or `exec`";
    report::warn(match &kept {
        Ok(path) if !can_be_imported(path) => format!(
            "{written} that do not form a complete context; they are saved in {}",
            path.display()
        ),
        Ok(path) => format!(
            "{written}; to keep them{purpose}: kubemoor config import --keep-context{overwrite} {}",
            operand(&path.to_string_lossy())
        ),
        Err(error) => format!(
            "{written}, and saving them failed ({}); they are still in {}",
            error.message,
            file.display()
        ),
    });
    kept.is_ok()
}

fn save_in(place: &Path, text: &str) -> io::Result<PathBuf> {
    let file = tempfile::Builder::new()
        .prefix("entries-")
        .suffix(".yaml")
        .make_in(state::directory(place, DIRECTORY)?, |path| {
            private::create(path, b"")
        })?;
    // A failure from here on removes the file.
    io::Write::write_all(&mut file.as_file(), text.as_bytes())?;
    fs::sync(file.as_file())?;
    Ok(file.into_temp_path().keep()?)
}

fn is_local(config: &Config, section: Section, name: &str) -> bool {
    let entry = config.get(section, name);
    entry.is_some_and(|entry| !is_copy(section, name, entry.body()))
}

/// The local entries, and whatever else `config import` needs to take them as whole contexts.
fn local_entries(last: &Config, real: &Files) -> Config {
    let mut saved = Config::default();
    let mut save = |section, name: &str| {
        let original = real
            .find(section, name)
            .filter(|_| !is_local(last, section, name));
        let body = original
            .and_then(|found| found.anchored().ok())
            .or_else(|| {
                last.get(section, name)
                    .map(|entry| with_stamp(entry.to_body(), None))
            });
        if let Some(body) = body {
            saved.put(section, name, credentials::without_reference(body));
        }
    };
    let references = |context: &Entry| {
        let named = |section| Some((section, context.reference(section)?.to_owned()));
        Vec::from_iter(Section::REFERENCED.into_iter().filter_map(named))
    };
    for (name, context) in last.entries(Section::Context) {
        let mut parts = references(context);
        parts.push((Section::Context, name.to_owned()));
        if parts
            .iter()
            .any(|(section, name)| is_local(last, *section, name))
        {
            parts
                .iter()
                .for_each(|(section, name)| save(*section, name));
        }
    }
    for section in Section::REFERENCED {
        let local = last
            .names(section)
            .filter(|name| is_local(last, section, name));
        local.for_each(|name| save(section, name));
    }
    saved
}
