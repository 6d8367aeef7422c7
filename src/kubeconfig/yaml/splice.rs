//! Finds the smallest replacements in the text, called *splices*, that give a document a new value.

use super::{
    children::{self, Child, ChildEdit},
    render::{Style, inline, to_text},
    tree::{Kind, Node, NodeId, SyntaxError, Tree},
};
use serde_json::Value;
use std::{ops::Range, sync::Arc};

const CHANGES_SHARED_VALUE: &str =
    "the edit would change a value that an alias or merge key shares with another place";
const CHANGES_SOMETHING_ELSE: &str = "this layout cannot be edited without changing something else";

/// The position of a node within its parents.
#[derive(Clone, Copy, Default)]
struct Position {
    /// The offset of the node's key or dash.
    start: usize,
    under_dash: bool,
    in_flow: bool,
    depth: usize,
}

impl Position {
    fn inside(self, parent: &Node, child: Child) -> Self {
        Self {
            start: child.start,
            under_dash: !parent.flow && matches!(parent.kind, Kind::Sequence(_)),
            in_flow: parent.flow,
            depth: self.depth + 1,
        }
    }

    /// Whether this is a list of clusters, users or contexts. The comments inside such an entry are
    /// removed with it. The comments inside any other removed node stay in the file.
    fn is_entry_list(self, node: &Node) -> bool {
        self.depth == 1 && matches!(node.kind, Kind::Sequence(_))
    }
}

struct Splicer<'a> {
    tree: &'a Tree,
    style: Style,
    splices: Vec<Splice>,
    /// The first touched node that an alias or a merge key shares. If the result is wrong, the error names it.
    shared: Option<NodeId>,
}

/// New text in place of a range of the old.
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

pub struct Edited {
    pub tree: Tree,
    pub splices: Vec<Splice>,
}

/// Returns `None` if the splices overlap or are out of order.
pub fn apply(old: &str, splices: &[Splice]) -> Option<String> {
    let added: usize = splices.iter().map(|splice| splice.text.len()).sum();
    let removed: usize = splices.iter().map(|splice| splice.range.len()).sum();
    let mut text = String::with_capacity((old.len() + added).saturating_sub(removed));
    let mut done = 0;
    for splice in splices {
        text.push_str(old.get(done..splice.range.start)?);
        text.push_str(&splice.text);
        done = splice.range.end;
    }
    Some(text + old.get(done..)?)
}

impl Tree {
    /// The text whose value is this document's value after `change`, which must leave a mapping.
    /// Returns `None` if the value has not changed.
    pub fn edited(&self, change: impl FnOnce(&mut Value)) -> Result<Option<String>, SyntaxError> {
        let edited = self.edited_in_style(change, Style::of(self))?;
        Ok(edited.map(|edited| Arc::unwrap_or_clone(edited.tree.text)))
    }

    pub(super) fn edited_in_style(
        &self,
        change: impl FnOnce(&mut Value),
        style: Style,
    ) -> Result<Option<Edited>, SyntaxError> {
        let mut wanted = self.to_value();
        change(&mut wanted);
        let is_wanted = |tree: &Tree| tree.root().is_some_and(|root| tree.equals(root, &wanted));
        let mut splicer = Splicer {
            tree: self,
            style,
            splices: Vec::new(),
            shared: None,
        };
        match self.root().filter(|root| self.scalar(*root).is_none()) {
            Some(root) => splicer.change(root, &wanted, Position::default()),
            None => splicer.fill_empty_document(&wanted),
        }
        if splicer.splices.is_empty() && is_wanted(self) {
            return Ok(None);
        }
        splicer.protect_final_scalar();
        let mut splices = splicer.splices;
        // The sort is stable, so at one offset an inner collection's new entries come before an outer one's.
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        let edited = apply(&self.text, &splices).and_then(|text| Tree::parse(text).ok());
        match (edited.filter(is_wanted), splicer.shared) {
            (Some(tree), _) => Ok(Some(Edited { tree, splices })),
            (None, Some(id)) => Err(self.error_at(id, CHANGES_SHARED_VALUE)),
            (None, None) => Err(SyntaxError::new(1, CHANGES_SOMETHING_ELSE)),
        }
    }
}

impl<'a> Splicer<'a> {
    fn push(&mut self, range: Range<usize>, text: String) {
        self.splices.push(Splice { range, text });
    }

    fn insert(&mut self, at: usize, text: String) {
        self.push(at..at, text);
    }

    /// If the file ends in a block scalar with no final line break, any text after it would add a line
    /// feed to its value. The strip indicator, `-`, prevents that.
    fn protect_final_scalar(&mut self) {
        let (text, end) = (&self.tree.text, self.tree.text.len());
        let Some(last) = self.tree.nodes.last().filter(|last| last.end == end) else {
            return;
        };
        let Some(header) = text[last.start..].strip_prefix(['|', '>']) else {
            return;
        };
        let is_near = |splice: &&Splice| splice.range.end > last.start;
        let mut near = self.splices.iter().filter(is_near).peekable();
        if near.peek().is_some() && near.all(|splice| splice.range.start == end) {
            let after = header.trim_start_matches(|c| matches!(c, '+' | '-' | '1'..='9'));
            let header = &header[..header.len() - after.len()];
            let indicators = last.start + 1..last.start + 1 + header.len();
            self.push(indicators, header.replace(['+', '-'], "") + "-");
        }
    }

    fn fill_empty_document(&mut self, wanted: &Value) {
        let (tree, newline) = (self.tree, self.style.newline);
        let body = to_text(wanted).replace('\n', newline);
        let root = tree.nodes.first();
        if let Some(null) = root {
            self.push(null.entry_start..null.end, String::new());
        }
        let at = root.map_or(tree.text.len(), |root| tree.skip_trivia(root.end));
        let line_break = if tree.column(at) == 0 { "" } else { newline };
        self.insert(at, format!("{line_break}{body}"));
    }

    fn change(&mut self, id: NodeId, wanted: &'a Value, position: Position) {
        let node = &self.tree.nodes[id];
        if node.aliased {
            self.shared.get_or_insert(id);
        }
        let edits = match (&node.kind, wanted) {
            (Kind::Mapping(_), Value::Object(fields)) => {
                let (edits, merge_key) = children::of_mapping(self.tree, id, fields);
                self.shared = self.shared.or(merge_key);
                edits
            }
            (Kind::Sequence(_), Value::Array(items)) => children::of_sequence(self.tree, id, items),
            _ => return self.replace(id, wanted, position),
        };
        let keeps_none = edits.iter().all(|edit| kept_child(edit).is_none());
        let inserts_before_dash = matches!(edits.first(), Some(ChildEdit::Insert(..)))
            && !self.tree.starts_line(node.start);
        if node.flow && (!keeps_none || inline(wanted).is_some()) {
            self.edit_flow(node, &edits, position);
        } else if node.flow || position.in_flow || inserts_before_dash {
            self.replace(id, wanted, position);
        } else {
            if inline(wanted).is_some() {
                self.insert(node.replace_from, format!(" {wanted}"));
            }
            self.edit_block(node, &edits, position);
        }
    }

    fn edit_block(&mut self, node: &Node, edits: &[ChildEdit<'a>], position: Position) {
        let (tree, column) = (self.tree, self.tree.column(node.start));
        let mut after = tree.previous_line_end(node.start);
        for edit in edits {
            match *edit {
                ChildEdit::Keep(_) => {}
                ChildEdit::Change(child, wanted) => {
                    self.change(child.value, wanted, position.inside(node, child));
                }
                ChildEdit::Remove(child) => {
                    let from = if tree.starts_line(child.start) {
                        tree.previous_line_end(child.start)
                    } else {
                        child.start
                    };
                    let range = from..tree.line_end(tree.nodes[child.value].end);
                    let comments = if position.is_entry_list(node) {
                        String::new()
                    } else {
                        self.comments(&range, column)
                    };
                    self.cut(range, comments);
                }
                ChildEdit::Insert(key, value) => {
                    let text = self.style.entry(key, value, column);
                    self.insert(self.past_inner_comments(after, column), text);
                }
            }
            if let ChildEdit::Keep(child) | ChildEdit::Change(child, _) | ChildEdit::Remove(child) =
                edit
            {
                after = tree.nodes[child.value].end;
            }
        }
    }

    fn edit_flow(&mut self, node: &Node, edits: &[ChildEdit<'a>], position: Position) {
        let tree = self.tree;
        let end = |child: &Child| tree.nodes[child.value].end;
        let comma = |child: &Child| {
            Some(tree.skip_trivia(end(child))).filter(|at| tree.text[*at..].starts_with(','))
        };
        let first = edits.iter().find_map(kept_child);
        let first = first.map_or(0, |child| child.start);
        let indentation = tree.indentation(first);
        let gap = indentation.map_or(" ".to_owned(), |indentation| {
            format!("{}{indentation}", self.style.newline)
        });
        let mut last = None;
        for edit in edits {
            match *edit {
                ChildEdit::Keep(_) => {}
                ChildEdit::Change(child, wanted) => {
                    self.change(child.value, wanted, position.inside(node, child));
                }
                ChildEdit::Remove(child) => {
                    let from = tree.text[..child.start].trim_end().len();
                    let after_comment =
                        !self.comments_in(&(tree.line_start(from)..from)).is_empty();
                    let range = if after_comment { child.start } else { from }..end(&child);
                    if position.is_entry_list(node) {
                        self.cut(range, String::new())
                    } else {
                        self.cut_in_flow(range, String::new())
                    }
                    // If the removed entry is the last and has no comma, the comma before it is removed.
                    if let Some(at) = comma(&child).or_else(|| comma(last.as_ref()?)) {
                        self.cut(at..at + 1, String::new());
                    }
                }
                ChildEdit::Insert(key, value) => {
                    let text = self.style.json(key, value, indentation);
                    match &last {
                        Some(child) => self.insert(end(child), format!(",{gap}{text}")),
                        None => self.insert(first, format!("{text},{gap}")),
                    }
                }
            }
            last = kept_child(edit).or(last);
        }
    }

    fn replace(&mut self, id: NodeId, wanted: &Value, position: Position) {
        let (tree, node) = (self.tree, &self.tree.nodes[id]);
        let from = if node.tagged {
            node.entry_start.max(node.replace_from)
        } else {
            node.start
        };
        let is_inline_scalar = !matches!(node.kind, Kind::Sequence(_) | Kind::Mapping(_))
            && !node.tagged
            && node.start < node.end;
        if position.in_flow || position.depth == 0 {
            let follows = |offset: usize, text| tree.text[..offset].ends_with(text);
            let before = match node.start == node.end {
                true if follows(node.replace_from, ":") || node.replace_from > node.entry_start => {
                    " "
                }
                true => ": ",
                false if follows(from, ":") && !follows(from, "\":") => " ",
                false => "",
            };
            let indentation = tree.indentation(position.start);
            let json = self.style.json(None, wanted, indentation);
            self.cut_in_flow(from..node.end, format!("{before}{json}"));
        } else if let Some(text) = inline(wanted).filter(|_| is_inline_scalar) {
            let text = if tree.text[node.start..].starts_with('"') {
                self.style.json(None, wanted, None)
            } else {
                text.into_owned()
            };
            self.cut(node.start..node.end, text);
        } else {
            let range = node.replace_from..tree.line_end(node.end);
            let column = tree.column(position.start);
            let comments = self.comments(&range, column);
            let text = match inline(wanted) {
                Some(text) => format!(" {text}{comments}"),
                None => comments + &self.style.below(wanted, column, position.under_dash),
            };
            self.cut(range, text);
        }
    }

    /// Replaces a range, and notes whether an alias refers to a node inside it.
    fn cut(&mut self, range: Range<usize>, text: String) {
        let nodes = &self.tree.nodes;
        let first = nodes.partition_point(|node| node.start < range.start);
        let mut inside = (first..nodes.len()).take_while(|id| nodes[*id].start < range.end);
        self.shared = self.shared.or_else(|| inside.find(|id| nodes[*id].aliased));
        self.push(range, text);
    }

    /// Replaces part of a flow collection. Its comments stay, and a line break has to follow them.
    fn cut_in_flow(&mut self, range: Range<usize>, mut text: String) {
        if !self.comments_in(&range).is_empty() {
            let column = self.tree.column(range.start) + 1;
            text += &(self.comments(&range, column) + &self.style.line(column));
        }
        self.cut(range, text);
    }

    fn comments_in(&self, range: &Range<usize>) -> &'a [Range<usize>] {
        let comments = &self.tree.comments;
        let before = |offset: usize| comments.partition_point(|comment| comment.start < offset);
        comments
            .get(before(range.start)..before(range.end))
            .unwrap_or_default()
    }

    /// The text that keeps the comments of a replaced range. A comment on the first line stays on that
    /// line, and each of the others gets a line of its own.
    fn comments(&self, range: &Range<usize>, column: usize) -> String {
        let text = &self.tree.text;
        let kept = self.comments_in(range).iter().map(|comment| {
            if self.tree.line_end(range.start) == comment.end {
                text[text[..comment.start].trim_end().len()..comment.end].to_owned()
            } else {
                self.style.line(column) + &text[comment.clone()]
            }
        });
        kept.collect()
    }

    /// The end of the line at `offset` or, if comment lines that are indented past `column` follow, of those.
    fn past_inner_comments(&self, offset: usize, column: usize) -> usize {
        let mut end = self.tree.line_end(offset);
        loop {
            let next = self.tree.text[end..]
                .strip_prefix(self.style.newline)
                .unwrap_or_default();
            let comment = next.trim_start_matches(' ');
            if !comment.starts_with('#') || next.len() - comment.len() <= column {
                return end;
            }
            end = self.tree.line_end(end + self.style.newline.len());
        }
    }
}

/// The child that this edit leaves in its collection, whether changed or not.
fn kept_child(edit: &ChildEdit) -> Option<Child> {
    match edit {
        ChildEdit::Keep(child) | ChildEdit::Change(child, _) => Some(*child),
        _ => None,
    }
}
