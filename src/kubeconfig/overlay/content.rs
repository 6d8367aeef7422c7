//! An overlay's next text.

use super::held_back::HeldBack;
use crate::kubeconfig::{
    files::Files,
    model::{Config, Context, Entry, Section},
    yaml,
};
use serde_json::{Value, json};
use std::collections::HashMap;

const HEADER: &str =
    "# The context and namespaces of one `kubemoor shell` (format 1). It goes with that shell.\n";

/// Says what a copy was when it was made. kubectl keeps a context's extensions when it changes the context.
fn stamp(name: &str, context: &Entry) -> Value {
    let [cluster, user] =
        Section::REFERENCED.map(|section| context.reference(section).unwrap_or_default());
    json!([{"name": "kubemoor", "extension": {"copy-of": name, "cluster": cluster, "user": user}}])
}

/// A context that was made in the shell, or given another cluster or user there, is the shell's own.
fn is_copy(name: &str, context: &Entry) -> bool {
    context.body()["extensions"] == stamp(name, context)
}

pub fn content(present: &Config, real: &Files, held_back: &HeldBack) -> Vec<u8> {
    let contexts = present.entries(Section::Context);
    let namespaces: HashMap<_, _> = contexts
        .map(|(name, context)| (held_back.new_name(name), context.text("namespace")))
        .collect();
    let mut next = Config::default();
    for (name, held) in real.entries(Section::Context) {
        let namespace = match (held_back.namespaces.get(name), namespaces.get(name)) {
            (Some(new), _) => Some(new.as_str()),
            (None, Some(own)) => *own,
            (None, None) => held.entry.text("namespace"),
        };
        let mut copy = Context(held.entry.body()).in_namespace(namespace);
        copy["extensions"] = stamp(name, held.entry);
        next.put(Section::Context, name, copy);
    }
    for section in Section::ALL {
        let is_own =
            |(name, entry): &(&str, &Entry)| section != Section::Context || !is_copy(name, entry);
        for (name, entry) in present.entries(section).filter(is_own) {
            next.put(section, name, entry.body().clone());
        }
    }
    // A context that has gone stays current, so kubectl fails rather than follow another terminal.
    let current = present.current().map(|name| held_back.new_name(name));
    next.set_current(held_back.current.as_deref().or(current).unwrap_or_default());
    (HEADER.to_owned() + &yaml::to_text(&next.to_value())).into_bytes()
}
