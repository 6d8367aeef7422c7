//! Gives entries that have been brought back their former text and place, and so their comments.
//!
//! The splicer appends such an entry, written afresh. The lines that stood above it never left the
//! file, so it goes back below them. This is a best effort, and the caller checks the result.

use super::{
    model::Section,
    yaml::{NodeId, Tree},
};
use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

/// An entry of a block list.
struct Item<'a> {
    name: &'a str,
    /// The comments and blank lines since the entry before, each with the line break that precedes it.
    above: &'a str,
    /// From the line break before its dash to the end of its last line.
    text: &'a str,
    column: usize,
}

struct List<'a> {
    items: Vec<Item<'a>>,
    /// From the end of the key's line to the end of the last entry.
    range: Range<usize>,
}

fn list(tree: &Tree, section: Section) -> Option<List<'_>> {
    let is_it = |[key, _]: &&[NodeId; 2]| tree.text_of(*key) == section.plural();
    let &[key, list] = tree.pairs(tree.root()?).iter().rfind(is_it)?;
    if tree.nodes[list].flow || tree.resolve(list) != list {
        return None;
    }
    let start = tree.line_end(tree.nodes[key].end);
    let (mut items, mut end) = (Vec::new(), start);
    for &item in tree.items(list) {
        let node = &tree.nodes[item];
        if !tree.text[..tree.line_start(node.entry_start)].ends_with('\n') {
            return None;
        }
        let from = tree.previous_line_end(node.entry_start);
        let above = tree.text.get(end..from)?;
        end = tree.line_end(node.end);
        items.push(Item {
            name: tree.text_of(tree.get(item, "name")?),
            above,
            text: tree.text.get(from..end)?,
            column: tree.column(node.entry_start),
        });
    }
    Some(List {
        items,
        range: start..end,
    })
}

/// `edited`'s text, with each entry of `section` for which `is_back` holds as it is in `earlier`.
pub fn reinstate(
    edited: &Tree,
    earlier: &Tree,
    section: Section,
    is_back: impl Fn(&str) -> bool,
) -> Option<String> {
    let (now, then) = (list(edited, section)?, list(earlier, section)?);
    let column = now.items.first()?.column;
    let newline = if edited.text.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let known: HashSet<_> = then.items.iter().map(|item| item.name).collect();
    let (back, stayed): (Vec<_>, Vec<_>) =
        (now.items.iter()).partition(|item| known.contains(item.name) && is_back(item.name));
    let [back_names, stayed_names] = [&back, &stayed]
        .map(|items| HashSet::<&str>::from_iter(items.iter().map(|item| item.name)));

    // Each goes before the next of its former neighbours that is still there, or else last.
    let (mut before, mut last) = (HashMap::new(), Vec::new());
    for item in &then.items {
        if back_names.contains(item.name) {
            last.push(item);
        } else if stayed_names.contains(item.name) {
            before.insert(item.name, std::mem::take(&mut last));
        }
    }

    let mut text = edited.text.get(..now.range.start)?.to_owned();
    let put_back = |text: &mut String, items: &[&Item], mut left_behind: &str| {
        for item in items {
            let fit = |lines| fitted(lines, item.column, column, newline);
            match left_behind.strip_prefix(item.above) {
                Some(rest) if rest.is_empty() || rest.starts_with(['\r', '\n']) => {
                    *text += item.above;
                    left_behind = rest;
                }
                _ if edited.text.contains(item.above.trim()) => {}
                _ => *text += &fit(item.above),
            }
            *text += &fit(item.text);
        }
        *text += left_behind;
    };
    for item in stayed {
        let neighbours = before.get(item.name).map_or(&[][..], Vec::as_slice);
        put_back(&mut text, neighbours, item.above);
        text += item.text;
    }
    let below = back.iter().map(|item| item.above);
    let rest: String = below.chain(edited.text.get(now.range.end..)).collect();
    put_back(&mut text, &last, &rest);
    Some(text)
}

/// Lines that were written for a dash in one column, for a dash in another.
fn fitted(lines: &str, from: usize, to: usize, newline: &str) -> String {
    let fit = |line: &str| {
        let content = line.trim_start_matches(' ');
        let indent = (line.len() - content.len() + to).saturating_sub(from);
        let margin = " ".repeat(if content.is_empty() { 0 } else { indent });
        format!("{newline}{margin}{content}")
    };
    let lines = lines.split('\n').skip(1);
    lines.map(|line| fit(line.trim_end_matches('\r'))).collect()
}
