//! Saves the entries that a tool such as `gcloud` has written into a shell's file.

use super::stamp::{is_copy, unstamped};
use crate::{
    entries::served,
    error::IoContext,
    fs::private,
    kubeconfig::{
        files::Files,
        import::Import,
        model::{Config, Entry, Section},
        yaml,
    },
    process::paste::operand,
    report,
};
use std::path::PathBuf;

pub fn rescue(last: &Config, real_paths: &[PathBuf]) {
    let has_own = |section| last.names(section).any(|name| is_own(last, section, name));
    if !Section::ALL.into_iter().any(has_own) {
        return;
    }
    let real = Files::load(real_paths).unwrap_or_default();
    let saved = own_entries(last, &real);
    let is_taken = |section| {
        let mut own = last
            .names(section)
            .filter(|name| is_own(last, section, name));
        own.any(|name| real.find(section, name).is_some())
    };
    let (purpose, overwrite) = match Section::ALL.into_iter().any(is_taken) {
        true => (", in place of yours of those names", " --overwrite"),
        false => ("", ""),
    };
    let mut builder = tempfile::Builder::new();
    builder.prefix("kubemoor-shell-").suffix(".yaml");
    let text = yaml::to_text(&saved.to_value());
    let file = builder.make(|path| private::create(path, text.as_bytes()));
    let kept = file
        .and_then(|file| Ok(file.into_temp_path().keep()?))
        .writing(&std::env::temp_dir());
    let can_be_imported = |path| Import::parse(text.clone().into_bytes(), path, None).is_ok();
    report::warn(match &kept {
        Ok(path) if !can_be_imported(path) => format!(
            "a tool wrote entries into a shell's own file that make no whole context; they are saved in {}",
            path.display()
        ),
        Ok(path) => format!(
            "a tool wrote entries into a shell's own file; to keep them{purpose}: kubemoor config import --keep-context{overwrite} {}",
            operand(&path.to_string_lossy())
        ),
        Err(error) => format!(
            "what a tool wrote into a shell's own file is lost: {}",
            error.message
        ),
    });
}

fn is_own(config: &Config, section: Section, name: &str) -> bool {
    let entry = config.get(section, name);
    entry.is_some_and(|entry| !is_copy(section, name, entry.body()))
}

/// The own entries, and whatever else `config import` needs to take them as whole contexts.
fn own_entries(last: &Config, real: &Files) -> Config {
    let mut saved = Config::default();
    let mut save = |section, name: &str| {
        let body = match is_own(last, section, name) {
            true => last.get(section, name).map(|own| unstamped(own.body())),
            false => real
                .find(section, name)
                .and_then(|held| held.anchored().ok()),
        };
        if let Some(body) = body {
            saved.put(section, name, served::without_server(body));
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
            .any(|(section, name)| is_own(last, *section, name))
        {
            parts
                .iter()
                .for_each(|(section, name)| save(*section, name));
        }
    }
    for section in Section::REFERENCED {
        let own = last
            .names(section)
            .filter(|name| is_own(last, section, name));
        own.for_each(|name| save(section, name));
    }
    saved
}
