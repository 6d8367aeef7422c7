//! Edits a large document quickly, through an *excerpt* that omits the list items far from the edit.
//!
//! In a file without aliases, an item of a block sequence that starts on its own line has the same value
//! whichever items come before it. Each omission lies between two items that the edit does not touch.
//! So if the edited excerpt passes the check in [`Tree::edited`], the whole text would pass it too.
//! Whenever that is not certain, no excerpt is used, and the caller edits the whole document.

use super::{
    render::Style,
    splice::{Splice, apply},
    tree::{NodeId, Tree, VALUE_LIMIT},
};
use serde_json::Value;
use std::ops::Range;

/// A list, and for each of its items whether the edit may change it.
pub struct EditedList {
    pub list: NodeId,
    pub is_touched: Vec<bool>,
}

impl Tree {
    /// What [`Tree::edited`] would return, or `None` if an excerpt cannot show that. `change` is given
    /// the document's value without the omitted items.
    pub fn edited_in_excerpt(
        &self,
        lists: &[EditedList],
        change: impl FnOnce(&mut Value),
    ) -> Option<Option<String>> {
        if self.nodes.iter().any(|node| node.aliased) {
            return None;
        }
        let mut omitted = Vec::from_iter(lists.iter().flat_map(|list| omissions(self, list)));
        if omitted.is_empty() {
            return None;
        }
        omitted.sort_by_key(|range| range.start);
        let cuts = omitted.iter().map(|range| Splice {
            range: range.clone(),
            text: String::new(),
        });
        let excerpt = Tree::parse(apply(&self.text, &Vec::from_iter(cuts))?).ok()?;
        let Some(mut edited) = excerpt.edited_in_style(change, Style::of(self)).ok()? else {
            return Some(None);
        };
        if self.nodes.len() + edited.tree.nodes.len() > VALUE_LIMIT {
            return None;
        }
        shift_past(&omitted, &mut edited.splices)?;
        apply(&self.text, &edited.splices).map(Some)
    }
}

/// Turns the offsets in the excerpt into offsets in the whole text. Returns `None` if a splice touches
/// the place of an omission.
fn shift_past(omitted: &[Range<usize>], splices: &mut [Splice]) -> Option<()> {
    let mut omitted = omitted.iter().peekable();
    let mut shift = 0;
    for Splice { range, .. } in splices {
        while let Some(passed) = omitted.next_if(|next| next.start < range.start + shift) {
            shift += passed.len();
        }
        *range = range.start + shift..range.end + shift;
        if omitted.peek().is_some_and(|next| next.start <= range.end) {
            return None;
        }
    }
    Some(())
}

/// The ranges to omit from one list. Each runs from the line of one item's dash to the line of a later
/// item's dash. The first item, the last item, the touched items and their neighbours are kept.
fn omissions(tree: &Tree, edited: &EditedList) -> Vec<Range<usize>> {
    let items = tree.items(edited.list);
    let dash = |index: usize| tree.nodes[items[index]].entry_start;
    let is_block_list = tree.is_sequence(edited.list) && !tree.nodes[edited.list].flow;
    let has_own_line =
        |index| tree.text[dash(index)..].starts_with('-') && tree.starts_line(dash(index));
    if !is_block_list || !(0..items.len()).all(has_own_line) {
        return Vec::new();
    }
    let is_touched = |index: usize| edited.is_touched.get(index) != Some(&false);
    let is_kept = |index: &usize| *index == 0 || (index - 1..=index + 1).any(is_touched);
    let kept: Vec<_> = (0..items.len()).filter(is_kept).collect();
    kept.windows(2)
        .filter(|pair| pair[0] + 1 < pair[1])
        .map(|pair| tree.line_start(dash(pair[0] + 1))..tree.line_start(dash(pair[1])))
        .collect()
}
