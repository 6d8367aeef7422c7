//! Which of a collection's entries stay, change, go or come, for it to have another value.

use super::tree::{Id, Tree};
use serde_json::{Map, Value};
use std::collections::HashMap;

/// A pair or an item of a collection.
#[derive(Clone, Copy)]
pub struct Child {
    pub lead: usize,
    pub value: Id,
}

/// What becomes of a collection's entries, in order.
pub enum ChildEdit<'a> {
    Keep(Child),
    Change(Child, &'a Value),
    Remove(Child),
    Insert(Option<&'a str>, &'a Value),
}

fn compare<'a>(tree: &Tree, entry: Child, wanted: &'a Value) -> ChildEdit<'a> {
    if tree.means(entry.value, wanted) {
        ChildEdit::Keep(entry)
    } else {
        ChildEdit::Change(entry, wanted)
    }
}

/// Also gives a merge key that brings in a field which is to go.
pub fn of_mapping<'a>(
    tree: &Tree,
    id: Id,
    wanted: &'a Map<String, Value>,
) -> (Vec<ChildEdit<'a>>, Option<Id>) {
    let winners: HashMap<_, _> = tree
        .fields(id)
        .iter()
        .map(|&[key, value]| (tree.key(key), value))
        .collect();
    let mut steps = Vec::new();
    let (mut settled, mut in_the_way) = (Vec::new(), None);
    for &[key, value] in tree.pairs(id) {
        let (name, entry) = (
            tree.key(key),
            Child {
                lead: tree.nodes[key].lead,
                value,
            },
        );
        steps.push(match wanted.get(name) {
            _ if tree.is_merge_key(key) => {
                if winners.keys().any(|name| !wanted.contains_key(*name)) {
                    in_the_way.get_or_insert(key);
                }
                ChildEdit::Keep(entry)
            }
            None => ChildEdit::Remove(entry),
            Some(wanted) if winners.get(name) == Some(&value) => {
                settled.push(name);
                compare(tree, entry, wanted)
            }
            Some(_) => ChildEdit::Keep(entry),
        });
    }
    settled.sort_unstable();
    for (name, value) in wanted
        .iter()
        .filter(|(name, _)| settled.binary_search(&name.as_str()).is_err())
    {
        if !winners
            .get(name.as_str())
            .is_some_and(|merged| tree.means(*merged, value))
        {
            steps.push(ChildEdit::Insert(Some(name), value));
        }
    }
    (steps, in_the_way)
}

/// Whether an item differs from the wanted one in nothing but its `name`.
fn is_renamed(tree: &Tree, item: Id, wanted: &Value) -> bool {
    let (Some(name), Value::Object(fields)) = (tree.get(item, "name"), wanted) else {
        return false;
    };
    let mut with_old_name = fields.clone();
    with_old_name.insert("name".to_owned(), tree.value(name));
    tree.means(item, &Value::Object(with_old_name))
}

/// Pairs old items with new ones by their `name`, or by their text if they are scalars.
pub fn of_sequence<'a>(tree: &Tree, id: Id, wanted: &'a [Value]) -> Vec<ChildEdit<'a>> {
    let old_name = |item: Id| tree.key(tree.get(item, "name").unwrap_or(item));
    let new_name = |item: &'a Value| item.get("name").unwrap_or(item).as_str().unwrap_or("");
    let entry = |value: Id| Child {
        lead: tree.nodes[value].lead,
        value,
    };
    let (mut old, mut new) = (tree.items(id), wanted);
    let mut steps = Vec::new();
    // For each name, how many more of it remain among the old items than among the new.
    let mut surplus: Option<HashMap<&str, isize>> = None;
    while let ([first, old_rest @ ..], [next, new_rest @ ..]) = (old, new) {
        let same = tree.means(*first, next);
        let (was, is) = (old_name(*first), new_name(next));
        if same || was == is && !(was.is_empty() && old.len() != new.len()) {
            steps.push(if same {
                ChildEdit::Keep(entry(*first))
            } else {
                ChildEdit::Change(entry(*first), next)
            });
            (old, new) = (old_rest, new_rest);
            continue;
        }
        let surplus = surplus.get_or_insert_with(|| {
            let mut counts = HashMap::new();
            old.iter()
                .for_each(|item| *counts.entry(old_name(*item)).or_default() += 1);
            new.iter()
                .for_each(|item| *counts.entry(new_name(item)).or_default() -= 1);
            counts
        });
        let goes = surplus.get(was).is_some_and(|count| *count > 0);
        let comes = surplus.get(is).is_some_and(|count| *count < 0);
        let in_place = goes && comes && (next.is_string() || is_renamed(tree, *first, next));
        if goes || !comes {
            steps.push(if in_place {
                ChildEdit::Change(entry(*first), next)
            } else {
                ChildEdit::Remove(entry(*first))
            });
            *surplus.entry(was).or_default() -= 1;
            old = old_rest;
        } else {
            steps.push(ChildEdit::Insert(None, next));
        }
        if in_place || comes && !goes {
            *surplus.entry(is).or_default() += 1;
            new = new_rest;
        }
    }
    steps.extend(old.iter().map(|item| ChildEdit::Remove(entry(*item))));
    steps.extend(new.iter().map(|item| ChildEdit::Insert(None, item)));
    steps
}
