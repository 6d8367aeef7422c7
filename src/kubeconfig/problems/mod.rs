//! Finds every problem that kubectl would have with a file that is valid YAML.

mod conversion;

use self::conversion::{is_base64, is_null, is_switch, is_text};
use super::{
    model::{
        Section,
        schema::{self, FieldType},
    },
    yaml::{NodeId, SyntaxError, Tree},
};
use foldhash::{HashSet, HashSetExt};

#[derive(Clone, Copy, PartialEq)]
pub enum Severity {
    /// kubectl reads the file, but can do nothing with the entry.
    Useless,
    /// kubectl rejects the whole file.
    Fatal,
    /// kubectl rejects the whole file, and an edit to the entry would have to guess.
    Ambiguous,
}

pub struct EntryProblem {
    /// The section and name of the entry, if the problem is in one that has a name.
    pub entry: Option<(Section, String)>,
    pub severity: Severity,
    node: NodeId,
    cause: String,
}

impl EntryProblem {
    /// Counts the lines before the problem, so call it only for those that are shown.
    pub fn located(&self, tree: &Tree) -> SyntaxError {
        let consequence = match self.severity {
            Severity::Useless => "",
            _ => ", which makes kubectl reject the file",
        };
        tree.error_at(self.node, format!("{}{consequence}", self.cause))
    }
}

pub fn find(tree: &Tree) -> Vec<EntryProblem> {
    let Some(root) = tree.root() else {
        return Vec::new();
    };
    let fatal = |node, cause| EntryProblem {
        entry: None,
        severity: Severity::Fatal,
        node,
        cause,
    };
    let unconvertible = conversion::find(tree).into_iter();
    let mut problems =
        Vec::from_iter(unconvertible.map(|(node, cause)| fatal(node, cause.to_owned())));
    for (key, value) in effective_fields(tree, root) {
        if let Some(section) = Section::of_list(key) {
            find_in_list(tree, section, value, &mut problems);
        } else if let Some(shape) = schema::FILE.field(key)
            && let Some(mismatch) = check(tree, shape, key, value)
        {
            let cause = format!("`{}` {}", mismatch.key, mismatch.complaint);
            problems.push(fatal(mismatch.node, cause));
        }
    }
    problems
}

fn find_in_list(tree: &Tree, section: Section, list: NodeId, problems: &mut Vec<EntryProblem>) {
    let (kind, shape) = (section.singular(), FieldType::of(section));
    let mut seen = HashSet::with_capacity(tree.items(list).len());
    for &item in tree.items(list) {
        let name_node = get_unless_null(tree, item, "name");
        let name = name_node.filter(|name| is_text(tree, *name));
        let name = name.map(|name| tree.text_of(name));
        let mut report = |node, severity, cause| {
            problems.push(EntryProblem {
                entry: name.map(|name| (section, name.to_owned())),
                severity,
                node,
                cause,
            });
        };
        let body = get_unless_null(tree, item, kind);
        let Some(name) = name else {
            // kubectl takes a missing name for the empty one, which only one entry may have.
            let is_readable = name_node.is_none()
                && (tree.is_mapping(item) || is_null(tree, item))
                && body.is_none_or(|body| check(tree, shape, kind, body).is_none())
                && seen.insert("");
            let severity = if is_readable {
                Severity::Useless
            } else {
                Severity::Fatal
            };
            let list = section.plural();
            let cause = format!("an entry in `{list}` has no name, or one that needs quotes");
            report(item, severity, cause);
            continue;
        };
        let entry = format_args!("{kind} `{name}`");
        if !seen.insert(name) {
            report(item, Severity::Ambiguous, format!("duplicate {entry}"));
        }
        match body {
            None if section == Section::User => {}
            None => report(item, Severity::Useless, format!("{entry} is empty")),
            Some(body) if !tree.is_mapping(body) => {
                let cause = format!("{entry} is not a mapping");
                report(body, Severity::Ambiguous, cause);
            }
            Some(body) => {
                for found in check_fields(tree, shape, body) {
                    let cause = format!("`{}` of {entry} {}", found.key, found.complaint);
                    report(found.node, Severity::Fatal, cause);
                }
            }
        }
    }
}

fn get_unless_null(tree: &Tree, mapping: NodeId, key: &str) -> Option<NodeId> {
    tree.get(mapping, key).filter(|node| !is_null(tree, *node))
}

/// A value that is not of the type that kubectl demands.
struct Mismatch<'a> {
    node: NodeId,
    /// The nearest key that kubectl knows. An unknown key may be a secret.
    key: &'a str,
    complaint: &'static str,
}

/// The first mismatch in each field of a mapping that kubectl knows.
fn check_fields(
    tree: &Tree,
    record: FieldType,
    node: NodeId,
) -> impl Iterator<Item = Mismatch<'_>> {
    let fields = effective_fields(tree, node);
    fields.filter_map(move |(key, value)| check(tree, record.field(key)?, key, value))
}

/// The first mismatch at or below `node`, the value of `key`.
fn check<'a>(tree: &'a Tree, shape: FieldType, key: &'a str, node: NodeId) -> Option<Mismatch<'a>> {
    let mismatch = |complaint| {
        Some(Mismatch {
            node,
            key,
            complaint,
        })
    };
    let is_list = tree.is_sequence(node);
    match shape {
        FieldType::Text(_) if is_text(tree, node) => None,
        _ if is_null(tree, node) => None,
        FieldType::Anything => None,
        FieldType::Text(_) if key == "args" => {
            mismatch("has an argument that is not a string and needs quotes")
        }
        FieldType::Text(_) if tree.scalar(node).is_some() => {
            mismatch("is not a string and needs quotes")
        }
        FieldType::Text(_) => mismatch("is not a string"),
        FieldType::Switch if is_switch(tree, node) => None,
        FieldType::Switch => mismatch("is neither true nor false"),
        FieldType::PublicData | FieldType::SecretData if is_bytes(tree, node) => None,
        FieldType::PublicData | FieldType::SecretData => mismatch("is not base64"),
        FieldType::List(_) | FieldType::NamedList(_) if !is_list => mismatch("is not a list"),
        FieldType::NamedList(_) if has_a_name_twice(tree, node) => mismatch("has one name twice"),
        FieldType::List(item) | FieldType::NamedList(item) => tree
            .items(node)
            .iter()
            .find_map(|child| check(tree, *item, key, *child)),
        FieldType::Record(_) | FieldType::Map(_) if !tree.is_mapping(node) => {
            mismatch("is not a mapping")
        }
        FieldType::Record(_) => check_fields(tree, shape, node).next(),
        FieldType::Map(inner) => {
            effective_fields(tree, node).find_map(|(_, value)| check(tree, *inner, key, value))
        }
    }
}

/// A mapping's keys and values, without those that a later equal key overrides.
fn effective_fields(tree: &Tree, mapping: NodeId) -> impl Iterator<Item = (&str, NodeId)> {
    let field = |&[key, value]: &[NodeId; 2]| (tree.text_of(key), value);
    let mut effective: Vec<_> = tree.fields(mapping).iter().map(field).collect();
    // Stable, so that of equal keys the last one written comes first.
    effective.reverse();
    effective.sort_by_key(|(key, _)| *key);
    effective.dedup_by_key(|(key, _)| *key);
    effective.sort_by_key(|(_, value)| *value);
    effective.into_iter()
}

/// kubectl takes a name as used only once an extension of that name has a value.
fn has_a_name_twice(tree: &Tree, extensions: NodeId) -> bool {
    let mut used = HashSet::new();
    for &item in tree.items(extensions) {
        let field = |key| get_unless_null(tree, item, key);
        let name = field("name").map_or("", |name| tree.text_of(name));
        if used.contains(name) {
            return true;
        }
        if field("extension").is_some() {
            used.insert(name);
        }
    }
    false
}

/// Go reads bytes from base64, and also from a list of numbers.
fn is_bytes(tree: &Tree, node: NodeId) -> bool {
    let is_byte = |item: &NodeId| {
        let number = tree.value(*item).as_u64();
        number.is_some_and(|number| number < 256) || is_null(tree, *item)
    };
    is_text(tree, node) && is_base64(tree.text_of(node))
        || tree.is_sequence(node) && tree.items(node).iter().all(is_byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_rejected(text: &str) -> bool {
        let tree = Tree::parse(text.to_owned()).ok().unwrap();
        let problems = find(&tree);
        problems
            .iter()
            .any(|problem| problem.severity != Severity::Useless)
    }

    #[test]
    fn what_cannot_become_json_is_rejected_even_in_an_unknown_field() {
        for text in [
            "other: [-.Inf]",
            "other: {~: a}",
            "other: {<<: [1]}",
            "other: !!binary '*'",
            "other: !!int a",
            "other:\n-\ta",
            "current-context: !!int '1'",
            "extensions: [{name: a, extension: 1}, {name: a}]",
        ] {
            assert!(is_rejected(text), "{text}");
        }
    }

    #[test]
    fn what_only_looks_like_that_is_read() {
        for text in [
            "other: {.inf: '.nan', '~': a, <<: [{a: b}]}",
            "other:\ta",
            "current-context: !!binary YQ==",
            "preferences: {colors: !!bool 'true'}",
            "extensions: [{name: a}, {name: a, extension: 1}]",
            "users: [{name: a, user: {client-key-data: [1, ~]}}]",
        ] {
            assert!(!is_rejected(text), "{text}");
        }
    }
}
