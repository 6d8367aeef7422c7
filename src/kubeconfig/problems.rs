//! Faults in single entries, all of them at once.

use super::{
    config::Section,
    document::Document,
    yaml::{Id, Kind, SyntaxError, Tree},
};
use serde_json::Value;
use std::collections::HashSet;

/// kubectl rejects the whole file if one of these is a number, a boolean or a collection.
fn string_fields(section: Section) -> &'static [&'static str] {
    match section {
        Section::Cluster => &["server"],
        Section::Context => &["cluster", "user", "namespace"],
        Section::User => &["token", "password", "username"],
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Severity {
    /// kubectl reads the file, but can do nothing with the entry.
    Useless,
    /// kubectl rejects the whole file.
    Fatal,
    /// Likewise, and an edit to the entry would have to guess, or would overwrite something.
    Ambiguous,
}

pub struct EntryProblem {
    pub section: Section,
    pub name: String,
    pub severity: Severity,
    node: Id,
    cause: String,
}

impl EntryProblem {
    pub fn fault(&self, document: &Document) -> SyntaxError {
        SyntaxError {
            line: document.tree.line(self.node),
            cause: self.cause.clone(),
        }
    }
}

pub fn find(document: &Document) -> Vec<EntryProblem> {
    let tree = &document.tree;
    let mut flaws = Vec::new();
    for section in Section::ALL {
        let (kind, mut seen) = (section.singular(), HashSet::new());
        let list = tree
            .root()
            .and_then(|root| tree.get(root, section.plural()));
        for &entry in list.map_or(&[][..], |list| tree.items(list)) {
            let name = tree
                .get(entry, "name")
                .filter(|name| tree.is_string(*name))
                .map(|name| tree.key(name));
            let mut report = |node, severity, cause| {
                flaws.push(EntryProblem {
                    section,
                    name: name.unwrap_or_default().to_owned(),
                    severity,
                    node,
                    cause,
                });
            };
            let Some(name) = name else {
                let is_nameless = tree
                    .get(entry, "name")
                    .is_none_or(|name| tree.means(name, &Value::Null));
                report(
                    entry,
                    if is_nameless {
                        Severity::Useless
                    } else {
                        Severity::Fatal
                    },
                    format!(
                        "an entry in `{}` has no name, or one that needs quotes",
                        section.plural()
                    ),
                );
                continue;
            };
            if !seen.insert(name) {
                report(
                    entry,
                    Severity::Ambiguous,
                    format!("duplicate {kind} `{name}`, which makes kubectl reject the file"),
                );
            }
            match tree
                .get(entry, kind)
                .filter(|body| !tree.means(*body, &Value::Null))
            {
                Some(body) if !matches!(tree.nodes[tree.resolve(body)].kind, Kind::Mapping(_)) => {
                    report(
                        body,
                        Severity::Ambiguous,
                        format!("{kind} `{name}` is not a mapping"),
                    );
                }
                Some(body) => {
                    for &[key, value] in tree.fields(body).iter() {
                        if let Some(problem) = field_problem(tree, section, tree.key(key), value) {
                            report(
                                value,
                                Severity::Fatal,
                                format!("`{}` of {kind} `{name}` {problem}", tree.key(key)),
                            );
                        }
                    }
                }
                None if section == Section::User => {}
                None => report(
                    entry,
                    Severity::Useless,
                    format!("{kind} `{name}` is empty"),
                ),
            }
        }
    }
    flaws
}

fn field_problem(tree: &Tree, section: Section, key: &str, value: Id) -> Option<&'static str> {
    let is_text = |id| tree.is_string(id) || tree.means(id, &Value::Null);
    if string_fields(section).contains(&key) && !is_text(value) {
        return Some("is not a string; it may need quotes");
    }
    if key == "exec"
        && tree
            .get(value, "args")
            .is_some_and(|args| !tree.items(args).iter().all(|word| is_text(*word)))
    {
        return Some("has an argument that is not a string; it needs quotes");
    }
    let variables = (key == "exec")
        .then(|| tree.get(value, "env"))
        .flatten()
        .map_or(&[][..], |env| tree.items(env));
    if variables
        .iter()
        .filter_map(|variable| tree.get(*variable, "value"))
        .any(|value| !is_text(value))
    {
        return Some("has a variable whose value is not a string; it needs quotes");
    }
    let encoded = [
        "certificate-authority-data",
        "client-certificate-data",
        "client-key-data",
    ]
    .contains(&key);
    (encoded && !tree.means(value, &Value::Null) && !looks_like_base64(tree.key(value)))
        .then_some("is not base64")
}

/// Without decoding, and without an early exit, so that it vectorises: certificates are most of a file.
fn looks_like_base64(text: &str) -> bool {
    let is_break = |byte: u8| (byte == b'\n') | (byte == b'\r');
    let is_digit =
        |byte: u8| byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/') | (byte == b'=');
    let (strays, digits) = text.bytes().fold((false, 0_u8), |(strays, digits), byte| {
        (
            strays | !(is_digit(byte) | is_break(byte)),
            digits.wrapping_add(is_digit(byte).into()),
        )
    });
    !strays && digits % 4 == 0
}
