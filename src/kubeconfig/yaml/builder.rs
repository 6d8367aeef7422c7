//! Builds a [`Tree`] from a parser's events, and enforces the limits on size and nesting.
//!
//! The parser reports the kind of each node, and where each scalar ends. The builder's cursor follows
//! through the text between the nodes, to find the dashes, colons and comments that an edit needs.

use super::tree::{Kind, NESTING_LIMIT, Node, NodeId, SIZE_LIMIT, Tree, VALUE_LIMIT};
use granit_parser::{Event, ScalarStyle, Span, StructureStyle};
use std::{collections::HashMap, sync::Arc};

/// The size that a node would have with its aliases expanded. It is only counted, so that a small file
/// whose aliases expand to gigabytes is refused before any memory is used for them.
#[derive(Clone, Copy, Default)]
struct Size {
    bytes: usize,
    values: usize,
    depth: usize,
}

impl Size {
    fn of_node(bytes: usize, depth: usize) -> Self {
        Self {
            bytes,
            values: 1,
            depth,
        }
    }
}

/// A collection whose end has not been reached yet.
struct OpenCollection {
    id: NodeId,
    anchor: Option<usize>,
    /// The size of the document before this collection.
    before: Size,
    depth: usize,
    in_flow: bool,
}

pub struct Builder {
    tree: Tree,
    cursor: usize,
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, (NodeId, Size)>,
    total: Size,
}

pub fn too_deep() -> String {
    format!("nested deeper than the limit of {NESTING_LIMIT}")
}

impl Builder {
    pub fn new(text: Arc<String>) -> Self {
        Self {
            tree: Tree {
                nodes: Vec::with_capacity(text.len() / 32),
                comments: Vec::new(),
                text,
            },
            cursor: 0,
            open: Vec::new(),
            anchors: HashMap::new(),
            total: Size::default(),
        }
    }

    pub fn finish(mut self) -> Tree {
        self.next_token();
        self.tree
    }

    /// Adds a scalar of `length` bytes, with no anchor, tag, escape or line break.
    pub fn verbatim(&mut self, length: usize, plain: bool) -> Result<(), String> {
        let mut node = self.start_node(false, false, false);
        node.end = node.start + length;
        self.cursor = node.end;
        let quote = usize::from(!plain);
        let text = node.start + quote..node.end - quote;
        let size = Size::of_node(text.len(), 0);
        node.kind = Kind::Verbatim { text, plain };
        self.add_node(node, size).map(drop)
    }

    pub fn add_event(&mut self, event: Event, span: Span) -> Result<(), String> {
        let is_boundary = |end: &usize| self.tree.text.is_char_boundary(*end);
        let end = span.end.byte_offset().filter(is_boundary);
        let end = end.unwrap_or(self.cursor);
        let (anchor, tag) = (event.anchor_id(), event.tag());
        let tagged = tag.is_some();
        let allows_other_types =
            tag.is_none_or(|tag| tag.core_suffix().is_some_and(|suffix| suffix != "str"));
        match event {
            Event::DocumentStart { explicit: true, .. } => {
                self.next_token();
                self.cursor = end;
            }
            Event::Scalar { value, style, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. });
                let absent = plain
                    && (value.is_empty()
                        || value == "~" && span.slice(&self.tree.text) != Some("~"));
                let mut node = self.start_node(anchor.is_some(), tagged, absent);
                if !absent {
                    node.end = self.scalar_end(node.start, end.max(node.start), style);
                    self.cursor = node.end;
                }
                let quote = usize::from(!plain);
                let text = node.start + quote..node.end.saturating_sub(quote);
                let plain = plain && allows_other_types;
                let size = Size::of_node(value.len(), 0);
                // The value is usually this very slice, which saves comparing a long certificate.
                let is_value = |source: &str| std::ptr::eq(source, &*value) || source == value;
                node.kind = if self.tree.text.get(text.clone()).is_some_and(is_value) {
                    Kind::Verbatim { text, plain }
                } else {
                    let text = value.into();
                    Kind::Decoded { text, plain }
                };
                let id = self.add_node(node, size)?;
                self.define_anchor(anchor, id, size);
            }
            Event::Alias { anchor_id, .. } => {
                let anchored = self.anchors.get(&anchor_id);
                let &(target, size) = anchored.ok_or("an anchor contains itself")?;
                let mut node = self.start_node(false, false, false);
                (node.kind, node.end) = (Kind::Alias(target), end.max(node.start));
                self.cursor = node.end;
                self.tree.nodes[target].aliased = true;
                self.add_node(node, size)?;
            }
            Event::SequenceStart { style, .. } => {
                self.open(Kind::Sequence(Vec::new()), style, anchor, tagged)?;
            }
            Event::MappingStart { style, .. } => {
                self.open(Kind::Mapping(Vec::new()), style, anchor, tagged)?;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close(),
            _ => {}
        }
        Ok(())
    }

    /// The parser's span of a block scalar includes the blank lines after it. They belong to the scalar
    /// only if its header has the keep indicator, `+`.
    fn scalar_end(&self, start: usize, end: usize, style: ScalarStyle) -> usize {
        let (ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }) = style else {
            return end;
        };
        let source = &self.tree.text[start..end];
        if source.bytes().take(3).any(|byte| byte == b'+') {
            let source = source.trim_end_matches(' ');
            let source = source.strip_suffix('\n').unwrap_or(source);
            return start + source.strip_suffix('\r').unwrap_or(source).len();
        }
        let content = source.trim_end_matches([' ', '\t', '\r', '\n']);
        self.tree.line_end(start + content.len()).min(end)
    }

    /// Returns the offset of the next token, and records the comments before it. The cursor does not move.
    #[inline]
    fn next_token(&mut self) -> usize {
        let mut offset = self.cursor;
        loop {
            match self.tree.text.as_bytes().get(offset) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => offset += 1,
                Some(b'#') => {
                    let comment = offset..self.tree.line_end(offset);
                    offset = comment.end;
                    let last = self.tree.comments.last();
                    if last.is_none_or(|last| last.start < comment.start) {
                        self.tree.comments.push(comment);
                    }
                }
                _ => return offset,
            }
        }
    }

    /// If the next token is this indicator, moves the cursor past it and returns its offset.
    #[inline(always)]
    fn consume(&mut self, indicator: u8) -> Option<usize> {
        let at = self.next_token();
        let bytes = self.tree.text.as_bytes();
        let is_in_word = |next: &u8| !next.is_ascii_whitespace();
        let starts_word = indicator == b'?' && bytes.get(at + 1).is_some_and(is_in_word);
        if bytes.get(at) != Some(&indicator) || starts_word {
            return None;
        }
        self.cursor = at + 1;
        Some(at)
    }

    /// Moves the cursor past the indicator, anchor and tag before a node's content. The caller sets the
    /// node's kind and end. An `absent` node is a null that has no text, as in `key:`.
    #[inline(always)]
    fn start_node(&mut self, anchored: bool, tagged: bool, absent: bool) -> Node {
        let parent = self.open.last().map(|open| &self.tree.nodes[open.id]);
        let indicator = match parent.map(|parent| (&parent.kind, parent.flow)) {
            Some((Kind::Mapping(children), _)) if children.len() % 2 == 1 => {
                self.consume(b':').and(None)
            }
            Some((Kind::Mapping(_), flow)) => {
                if flow {
                    self.consume(b',');
                }
                self.consume(b'?')
            }
            Some((_, true)) => self.consume(b',').and(None),
            Some((_, false)) => self.consume(b'-'),
            None => None,
        };
        let after_indicator = self.cursor;
        let entry_start = if absent && !anchored && !tagged {
            self.cursor
        } else {
            self.next_token()
        };
        for _ in 0..usize::from(anchored) + usize::from(tagged) {
            let at = self.next_token();
            let rest = &self.tree.text[at..];
            let length = match rest.strip_prefix("!<") {
                Some(_) => rest.find('>').map(|length| length + 1),
                None => rest.find(|c: char| c.is_ascii_whitespace() || ",[]{}".contains(c)),
            };
            self.cursor = at + length.unwrap_or(rest.len());
        }
        let replace_from = if tagged { after_indicator } else { self.cursor };
        let start = if absent {
            self.cursor
        } else {
            self.next_token()
        };
        let entry_start = indicator.unwrap_or(entry_start);
        Node {
            kind: Kind::Alias(0),
            entry_start,
            replace_from,
            start,
            end: start,
            flow: false,
            tagged,
            aliased: false,
        }
    }

    #[inline(always)]
    fn add_node(&mut self, node: Node, size: Size) -> Result<NodeId, String> {
        self.total.bytes += size.bytes;
        self.total.values += size.values;
        if self.total.bytes > SIZE_LIMIT || self.total.values > VALUE_LIMIT {
            return Err(format!(
                "expands past the limit of {} MiB or {VALUE_LIMIT} values",
                SIZE_LIMIT >> 20
            ));
        }
        if self.open.len() + size.depth > NESTING_LIMIT {
            return Err(too_deep());
        }
        let id = self.tree.nodes.len();
        self.tree.nodes.push(node);
        let is_scalar = !self.tree.is_mapping(id) && !self.tree.is_sequence(id);
        if let Some(parent) = self.open.last_mut() {
            parent.depth = parent.depth.max(size.depth);
            match &mut self.tree.nodes[parent.id].kind {
                Kind::Mapping(children) if children.len() % 2 == 0 && !is_scalar => {
                    return Err("a key is a list or a mapping".to_owned());
                }
                Kind::Mapping(children) | Kind::Sequence(children) => children.push(id),
                _ => {}
            }
        }
        Ok(id)
    }

    fn define_anchor(&mut self, anchor: Option<usize>, id: NodeId, size: Size) {
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (id, size));
        }
    }

    pub fn open(
        &mut self,
        kind: Kind,
        style: StructureStyle,
        anchor: Option<usize>,
        tagged: bool,
    ) -> Result<(), String> {
        let mut node = self.start_node(anchor.is_some(), tagged, false);
        let bracket = match kind {
            Kind::Sequence(_) => b'[',
            _ => b'{',
        };
        let in_flow =
            style == StructureStyle::Flow || self.open.last().is_some_and(|parent| parent.in_flow);
        // `[a: b]` holds a flow mapping without braces.
        (node.kind, node.flow) = (kind, in_flow && self.consume(bracket).is_some());
        let before = self.total;
        let id = self.add_node(node, Size::of_node(0, 1))?;
        self.open.push(OpenCollection {
            id,
            anchor,
            before,
            depth: 0,
            in_flow,
        });
        Ok(())
    }

    pub fn close(&mut self) {
        let Some(open) = self.open.pop() else { return };
        if self.tree.nodes[open.id].flow {
            self.consume(b',');
            self.consume(b']').or_else(|| self.consume(b'}'));
        }
        let node = &mut self.tree.nodes[open.id];
        node.end = self.cursor.max(node.start);
        let size = Size {
            bytes: self.total.bytes - open.before.bytes,
            values: self.total.values - open.before.values,
            depth: open.depth + 1,
        };
        if let Some(parent) = self.open.last_mut() {
            parent.depth = parent.depth.max(size.depth);
        }
        self.define_anchor(open.anchor, open.id, size);
    }
}
