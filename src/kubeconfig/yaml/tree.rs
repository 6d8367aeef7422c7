//! A parsed document. It has the position of each node in the text, and can work out the node's value.

use super::scalar;
use crate::{
    report::{Code, Error},
    sys::encoding::line_at,
};
use serde_json::{Map, Value};
use std::{borrow::Cow, collections::HashSet, ops::Range, path::Path, sync::Arc};

pub type NodeId = usize;

#[derive(PartialEq)]
pub enum Kind {
    /// A scalar whose text is this range of the source.
    Verbatim {
        text: Range<usize>,
        plain: bool,
    },
    /// A scalar with escapes or folded lines.
    Decoded {
        text: Box<str>,
        plain: bool,
    },
    Alias(NodeId),
    Sequence(Vec<NodeId>),
    /// The keys and the values alternate.
    Mapping(Vec<NodeId>),
}

#[derive(PartialEq)]
pub struct Node {
    pub kind: Kind,
    /// The offset of the node's dash in a block sequence. Elsewhere, that of its anchor, tag or content.
    pub entry_start: usize,
    /// The offset at which a new value is written: after the `:` or `-`, and after an anchor that can stay.
    pub replace_from: usize,
    pub start: usize,
    pub end: usize,
    /// Whether this is a collection in brackets or braces.
    pub flow: bool,
    pub tagged: bool,
    /// Whether an alias refers to this node.
    pub aliased: bool,
}

#[derive(PartialEq)]
pub struct Tree {
    /// The text is shared with the parser while that runs.
    pub text: Arc<String>,
    /// The root comes first. There are no nodes if the text holds no document.
    pub nodes: Vec<Node>,
    /// The comments in order, up to the root's last line.
    pub comments: Vec<Range<usize>>,
}

impl Tree {
    pub fn root(&self) -> Option<NodeId> {
        (!self.nodes.is_empty()).then_some(0)
    }

    /// The value of the whole document, which is null if there is none.
    pub fn to_value(&self) -> Value {
        self.root().map_or(Value::Null, |root| self.value(root))
    }

    pub fn line(&self, id: NodeId) -> usize {
        line_at(self.text.as_bytes(), self.nodes[id].start)
    }

    pub fn error_at(&self, id: NodeId, cause: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.line(id), cause)
    }

    pub fn is_mapping(&self, id: NodeId) -> bool {
        matches!(self.nodes[self.resolve(id)].kind, Kind::Mapping(_))
    }

    pub fn is_sequence(&self, id: NodeId) -> bool {
        matches!(self.nodes[self.resolve(id)].kind, Kind::Sequence(_))
    }

    pub fn resolve(&self, id: NodeId) -> NodeId {
        match self.nodes[id].kind {
            Kind::Alias(target) => target,
            _ => id,
        }
    }

    /// A scalar's text, and whether YAML may read it as something other than a string.
    #[inline(always)]
    pub fn scalar(&self, id: NodeId) -> Option<(&str, bool)> {
        match &self.nodes[self.resolve(id)].kind {
            Kind::Verbatim { text, plain } => Some((&self.text[text.clone()], *plain)),
            Kind::Decoded { text, plain } => Some((text, *plain)),
            _ => None,
        }
    }

    /// A scalar's text, or the empty string for a collection.
    pub fn text_of(&self, id: NodeId) -> &str {
        self.scalar(id).map_or("", |(text, _)| text)
    }

    pub fn is_merge_key(&self, id: NodeId) -> bool {
        matches!(&self.nodes[id].kind, Kind::Verbatim { text, plain: true } if text.len() == 2 && self.text_of(id) == "<<")
    }

    pub fn items(&self, id: NodeId) -> &[NodeId] {
        match &self.nodes[self.resolve(id)].kind {
            Kind::Sequence(items) => items,
            _ => &[],
        }
    }

    /// The keys and values of a mapping as they are written, with any merge keys.
    pub fn pairs(&self, id: NodeId) -> &[[NodeId; 2]] {
        match &self.nodes[self.resolve(id)].kind {
            Kind::Mapping(children) => children.as_chunks().0,
            _ => &[],
        }
    }

    /// The pairs of a mapping with its merge keys expanded. A later pair overrides an earlier one.
    pub fn fields(&self, id: NodeId) -> Cow<'_, [[NodeId; 2]]> {
        let pairs = self.pairs(id);
        if !pairs.iter().any(|[key, _]| self.is_merge_key(*key)) {
            return pairs.into();
        }
        let mut fields = Vec::new();
        for &[key, value] in pairs {
            if self.is_merge_key(key) {
                for &source in self.items(value).iter().rev().chain([&value]) {
                    fields.extend(&*self.fields(source));
                }
            } else {
                fields.push([key, value]);
            }
        }
        fields.into()
    }

    pub fn get(&self, id: NodeId, name: &str) -> Option<NodeId> {
        self.pairs(id).iter().rev().find_map(|&[key, value]| {
            if self.is_merge_key(key) {
                let mut sources = self.items(value).iter().chain([&value]);
                return sources.find_map(|source| self.get(*source, name));
            }
            (self.text_of(key) == name).then_some(value)
        })
    }

    /// The value of a mapping's key, if that value is a string.
    pub fn get_string(&self, id: NodeId, name: &str) -> Option<&str> {
        let value = self.get(id, name)?;
        self.is_string(value).then(|| self.text_of(value))
    }

    pub fn value(&self, id: NodeId) -> Value {
        match &self.nodes[self.resolve(id)].kind {
            Kind::Sequence(items) => items.iter().map(|item| self.value(*item)).collect(),
            Kind::Mapping(_) => {
                let field = |&[key, value]: &[NodeId; 2]| (self.text_of(key), self.value(value));
                self.fields(id).iter().map(field).collect()
            }
            _ => self
                .non_string(id)
                .unwrap_or_else(|| self.text_of(id).into()),
        }
    }

    pub fn is_string(&self, id: NodeId) -> bool {
        self.scalar(id).is_some() && self.non_string(id).is_none()
    }

    fn non_string(&self, id: NodeId) -> Option<Value> {
        let (text, is_plain) = self.scalar(id)?;
        is_plain.then(|| scalar::non_string(text))?
    }

    /// The same as `self.value(id) == *wanted`, without building the value.
    pub fn equals(&self, id: NodeId, wanted: &Value) -> bool {
        match (&self.nodes[self.resolve(id)].kind, wanted) {
            (Kind::Sequence(items), Value::Array(wanted)) => {
                let mut both = items.iter().zip(wanted);
                items.len() == wanted.len() && both.all(|(item, wanted)| self.equals(*item, wanted))
            }
            (Kind::Mapping(_), Value::Object(wanted)) => self.equals_mapping(id, wanted),
            (Kind::Sequence(_) | Kind::Mapping(_), _) => false,
            _ => match self.non_string(id) {
                Some(value) => value == *wanted,
                None => wanted.as_str() == Some(self.text_of(id)),
            },
        }
    }

    fn equals_mapping(&self, id: NodeId, wanted: &Map<String, Value>) -> bool {
        let pairs = self.pairs(id);
        let same_keys =
            |([key, _], name): (&[NodeId; 2], &String)| self.text_of(*key) == name && name != "<<";
        // The keys are nearly always in the same order, and then nothing has to be hashed.
        if pairs.len() == wanted.len() && pairs.iter().zip(wanted.keys()).all(same_keys) {
            let mut both = pairs.iter().zip(wanted.values());
            return both.all(|([_, value], wanted)| self.equals(*value, wanted));
        }
        let mut seen = HashSet::new();
        let agrees = self.fields(id).iter().rev().all(|&[key, value]| {
            let name = self.text_of(key);
            !seen.insert(name) || wanted.get(name).is_some_and(|new| self.equals(value, new))
        });
        agrees && seen.len() == wanted.len()
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.text[..offset]
            .rfind(['\n', '\r'])
            .map_or(0, |at| at + 1)
    }

    /// The offset of the line's break, or of the text's end.
    pub fn line_end(&self, offset: usize) -> usize {
        self.text[offset..]
            .find(['\n', '\r'])
            .map_or(self.text.len(), |length| offset + length)
    }

    /// The offset of the line break before the line that has this offset, or zero on the first line.
    pub fn previous_line_end(&self, offset: usize) -> usize {
        let before = &self.text[..self.line_start(offset)];
        let before = before.strip_suffix('\n').unwrap_or(before);
        before.strip_suffix('\r').unwrap_or(before).len()
    }

    /// The white space before this offset, if its line has nothing else before it.
    pub fn indentation(&self, offset: usize) -> Option<&str> {
        let before = || &self.text[self.line_start(offset)..offset];
        self.starts_line(offset).then(before)
    }

    pub fn column(&self, offset: usize) -> usize {
        offset - self.line_start(offset)
    }

    pub fn starts_line(&self, offset: usize) -> bool {
        let before = self.text[..offset].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with(['\n', '\r'])
    }

    /// The next offset that is neither white space nor a comment.
    pub fn skip_trivia(&self, mut offset: usize) -> usize {
        loop {
            match self.text.as_bytes().get(offset) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => offset += 1,
                Some(b'#') => offset = self.line_end(offset),
                _ => return offset,
            }
        }
    }
}

pub const SIZE_LIMIT: usize = 64 << 20;
pub const NESTING_LIMIT: usize = 128;
/// This is twice the number of values in a real kubeconfig of the largest size. It bounds our memory.
pub const VALUE_LIMIT: usize = 4_000_000;

/// Why a text cannot be read or edited. The cause never quotes the text, which may hold secrets.
#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub line: usize,
    pub cause: String,
}

impl SyntaxError {
    pub fn new(line: usize, cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self { line, cause }
    }

    pub fn in_file(self, path: &Path) -> Error {
        let Self { line, cause } = self;
        Code::Kubeconfig.error(format!("{}, line {line}: {cause}", path.display()))
    }
}
