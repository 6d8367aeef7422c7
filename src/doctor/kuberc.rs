//! Step 2, continued: kubectl 1.35 and later run only the plugins that `kuberc` allows.

use crate::{encoding, environment::Environment, fs, kubeconfig::yaml::Tree};
use serde_json::Value;
use std::path::Path;

/// Why kubectl would not run `command`, which PATH resolves to `found`.
pub fn refusal(command: &str, found: Option<&Path>, environment: &Environment) -> Option<String> {
    let named = environment.path("KUBERC");
    let path = named
        .clone()
        .or_else(|| Some(environment.home()?.join(".kube").join("kuberc")))?;
    if path == Path::new("off") || environment.get("KUBECTL_KUBERC").as_deref() == Some("false") {
        return None;
    }
    let blocked = |why: &str| {
        Some(format!(
            "the kuberc {} blocks `{command}`: {why}",
            path.display()
        ))
    };
    let Some(preferences) = read(&path) else {
        return named.and(blocked("it cannot be read"));
    };
    let is_ours = |allowed: &str| {
        allowed == command
            || found.is_some() && environment.find_program(allowed).as_deref() == found
    };
    let names = preferences["credentialPluginAllowlist"]
        .as_array()
        .map(|entries| {
            let names = entries
                .iter()
                .map(|entry| text(entry, "command").or(text(entry, "name")));
            names
                .map(|name| name.filter(|name| !name.starts_with("./")))
                .collect::<Option<Vec<_>>>()
        });
    match (
        text(&preferences, "credentialPluginPolicy").unwrap_or("AllowAll"),
        names,
    ) {
        ("AllowAll", None) => None,
        ("Allowlist", Some(Some(names))) if names.iter().any(|name| is_ours(name)) => None,
        ("Allowlist", Some(None)) => {
            blocked("an entry of its allow-list is empty or not a clean path")
        }
        ("Allowlist", _) => blocked("it is not on the allow-list"),
        ("DenyAll", _) => blocked("its policy is DenyAll"),
        _ => blocked("its policy is unknown, or does not go with an allow-list"),
    }
}

fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value[key].as_str().filter(|text| !text.is_empty())
}

fn read(path: &Path) -> Option<Value> {
    let (content, _) = encoding::decode(&fs::read_small(path).ok()?).ok()?;
    let tree = Tree::parse(content).ok()?;
    Some(tree.root().map_or(Value::Null, |root| tree.value(root)))
}
