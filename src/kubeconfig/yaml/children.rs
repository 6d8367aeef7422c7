//! Compares a collection with its new value, to find the children to keep, change, remove or insert.

use super::tree::{NodeId, Tree};
use serde_json::{Map, Value};
use std::collections::{HashMap, HashSet};

/// A pair or an item of a collection.
#[derive(Clone, Copy)]
pub struct Child {
    /// The offset of the pair's key, or of the item's dash.
    pub start: usize,
    pub value: NodeId,
}

/// What happens to one child of a collection. An inserted child has a key if it goes into a mapping.
pub enum ChildEdit<'a> {
    Keep(Child),
    Change(Child, &'a Value),
    Remove(Child),
    Insert(Option<&'a str>, &'a Value),
}

fn compare<'a>(tree: &Tree, child: Child, wanted: &'a Value) -> ChildEdit<'a> {
    if tree.equals(child.value, wanted) {
        ChildEdit::Keep(child)
    } else {
        ChildEdit::Change(child, wanted)
    }
}

/// The edits of a mapping, in order. Also returns a merge key if it supplies a field that should be removed.
pub fn of_mapping<'a>(
    tree: &Tree,
    id: NodeId,
    wanted: &'a Map<String, Value>,
) -> (Vec<ChildEdit<'a>>, Option<NodeId>) {
    let field = |&[key, value]: &[NodeId; 2]| (tree.text_of(key), value);
    let effective: HashMap<_, _> = tree.fields(id).iter().map(field).collect();
    let mut edits = Vec::new();
    let (mut compared, mut merge_key) = (HashSet::new(), None);
    for &[key, value] in tree.pairs(id) {
        let (name, start) = (tree.text_of(key), tree.nodes[key].entry_start);
        let child = Child { start, value };
        edits.push(match wanted.get(name) {
            _ if tree.is_merge_key(key) => {
                if effective.keys().any(|name| !wanted.contains_key(*name)) {
                    merge_key.get_or_insert(key);
                }
                ChildEdit::Keep(child)
            }
            None => ChildEdit::Remove(child),
            Some(wanted) if effective.get(name) == Some(&value) => {
                compared.insert(name);
                compare(tree, child, wanted)
            }
            Some(_) => ChildEdit::Keep(child),
        });
    }
    for (name, value) in wanted.iter().map(|(name, value)| (name.as_str(), value)) {
        let is_merged_in = |merged: &NodeId| tree.equals(*merged, value);
        if !compared.contains(name) && !effective.get(name).is_some_and(is_merged_in) {
            edits.push(ChildEdit::Insert(Some(name), value));
        }
    }
    (edits, merge_key)
}

/// Whether an item differs from the wanted one in nothing but its `name`.
fn is_renamed(tree: &Tree, item: NodeId, wanted: &Value) -> bool {
    let (Some(name), Value::Object(fields)) = (tree.get(item, "name"), wanted) else {
        return false;
    };
    let mut with_old_name = fields.clone();
    with_old_name.insert("name".to_owned(), tree.value(name));
    tree.equals(item, &Value::Object(with_old_name))
}

/// The edits of a sequence, in order. Old items are matched with new ones by their `name`,
/// or by their text if they are scalars.
pub fn of_sequence<'a>(tree: &Tree, id: NodeId, wanted: &'a [Value]) -> Vec<ChildEdit<'a>> {
    let old_name = |item: NodeId| tree.text_of(tree.get(item, "name").unwrap_or(item));
    let new_name = |item: &'a Value| item.get("name").unwrap_or(item).as_str().unwrap_or("");
    let child = |value: NodeId| Child {
        start: tree.nodes[value].entry_start,
        value,
    };
    let (mut old, mut new) = (tree.items(id), wanted);
    let mut edits = Vec::new();
    // For each name, this counts how many more of the remaining old items than of the new ones have it.
    let mut surplus: Option<HashMap<&str, isize>> = None;
    while let ([first, old_rest @ ..], [next, new_rest @ ..]) = (old, new) {
        let (name, next_name) = (old_name(*first), new_name(next));
        let edit = compare(tree, child(*first), next);
        let has_same_name = name == next_name && !(name.is_empty() && old.len() != new.len());
        if has_same_name || matches!(edit, ChildEdit::Keep(_)) {
            edits.push(edit);
            (old, new) = (old_rest, new_rest);
            continue;
        }
        let surplus = surplus.get_or_insert_with(|| {
            let mut counts = HashMap::new();
            for item in old {
                *counts.entry(old_name(*item)).or_default() += 1;
            }
            for item in new {
                *counts.entry(new_name(item)).or_default() -= 1;
            }
            counts
        });
        let is_removed = surplus.get(name).is_some_and(|count| *count > 0);
        let is_added = surplus.get(next_name).is_some_and(|count| *count < 0);
        let is_renamed = || next.is_string() || is_renamed(tree, *first, next);
        let edit = match (is_removed, is_added) {
            (true, true) if is_renamed() => edit,
            (false, true) => ChildEdit::Insert(None, next),
            _ => ChildEdit::Remove(child(*first)),
        };
        if !matches!(edit, ChildEdit::Insert(..)) {
            *surplus.entry(name).or_default() -= 1;
            old = old_rest;
        }
        if !matches!(edit, ChildEdit::Remove(_)) {
            *surplus.entry(next_name).or_default() += 1;
            new = new_rest;
        }
        edits.push(edit);
    }
    edits.extend(old.iter().map(|item| ChildEdit::Remove(child(*item))));
    edits.extend(new.iter().map(|item| ChildEdit::Insert(None, item)));
    edits
}
