//! A fast parser for the YAML that programs write. It is several times as fast as the full parser.
//!
//! It accepts block mappings, block sequences and comments in printable ASCII. A value may also be `{}`,
//! `[]`, or a scalar on one line without escapes. For any other text it returns `None`, and the full
//! parser starts from the beginning. So it never reports an error. A property test and the fuzzer check
//! that every tree it returns equals the full parser's.

use super::{
    builder::Builder,
    tree::{Kind, Tree},
};
use granit_parser::StructureStyle::{Block, Flow};
use std::sync::Arc;

/// YAML allows a key 1,024 characters up to its colon.
const LONGEST_KEY: usize = 1000;

pub fn read(text: &Arc<String>) -> Option<Tree> {
    // The loop has no early exit, so that the compiler can vectorise it.
    let is_allowed = |byte: u8| (b' '..=b'~').contains(&byte) | (byte == b'\n');
    if !text.bytes().fold(true, |all, byte| all & is_allowed(byte)) {
        return None;
    }
    let mut reader = Reader {
        builder: Builder::new(Arc::clone(text)),
        later_lines: text,
        rest: "",
        column: 0,
    };
    reader.next_line();
    reader.mapping()?;
    // A line whose indentation matches no open collection ends them all, and is left unread.
    reader.rest.is_empty().then(|| reader.builder.finish())
}

struct Reader<'a> {
    builder: Builder,
    later_lines: &'a str,
    /// The unread part of the line, which starts at `column`.
    rest: &'a str,
    column: usize,
}

impl Reader<'_> {
    /// Moves on by `length` bytes, and over any spaces and comment after them.
    fn advance(&mut self, length: usize) {
        let after = &self.rest.as_bytes()[length..];
        let length = length + after.iter().take_while(|byte| **byte == b' ').count();
        self.column += length;
        self.rest = &self.rest[length..];
        if self.rest.starts_with('#') {
            self.rest = "";
        }
    }

    /// Moves to the next line with content, once this one is used up. At the end, `rest` stays empty.
    fn next_line(&mut self) {
        while self.rest.is_empty() && !self.later_lines.is_empty() {
            let text = self.later_lines;
            let length = memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len());
            self.later_lines = text.get(length + 1..).unwrap_or_default();
            (self.rest, self.column) = (&text[..length], 0);
            self.advance(0);
        }
    }

    fn is_at(&self, column: usize) -> bool {
        self.column == column && !self.rest.is_empty()
    }

    fn is_at_dash(&self) -> bool {
        self.rest.starts_with("- ")
    }

    fn mapping(&mut self) -> Option<()> {
        let column = self.column;
        let kind = Kind::Mapping(Vec::new());
        self.builder.open(kind, Block, None, false).ok()?;
        loop {
            let length = key_length(self.rest)?;
            self.builder.verbatim(length, true).ok()?;
            self.advance(length + 1);
            if self.rest.is_empty() {
                self.collection_below(column)?;
            } else {
                self.inline_value()?;
            }
            if !self.is_at(column) {
                self.builder.close();
                return Some(());
            }
        }
    }

    /// Reads the value of a key that is alone on its line. A sequence need not be indented.
    fn collection_below(&mut self, key_column: usize) -> Option<()> {
        self.next_line();
        match self.is_at_dash() {
            true if self.column >= key_column => self.sequence(),
            false if self.column > key_column => self.mapping(),
            _ => None,
        }
    }

    fn sequence(&mut self) -> Option<()> {
        let column = self.column;
        let kind = Kind::Sequence(Vec::new());
        self.builder.open(kind, Block, None, false).ok()?;
        while self.is_at(column) && self.is_at_dash() {
            self.advance(1);
            match key_length(self.rest) {
                Some(_) => self.mapping()?,
                None => self.inline_value()?,
            }
        }
        self.builder.close();
        Some(())
    }

    /// Reads a value that is followed on its line by nothing, or by a comment.
    fn inline_value(&mut self) -> Option<()> {
        let length = match self.rest.as_bytes() {
            [b'{', b'}', ..] => self.empty_collection(Kind::Mapping(Vec::new()))?,
            [b'[', b']', ..] => self.empty_collection(Kind::Sequence(Vec::new()))?,
            [quote @ (b'"' | b'\''), ..] => {
                let (inner, _) = self.rest[1..].split_once(char::from(*quote))?;
                let length = (!inner.contains('\\')).then_some(inner.len() + 2)?;
                self.builder.verbatim(length, false).ok()?;
                length
            }
            _ => {
                let length = plain_length(self.rest)?;
                self.builder.verbatim(length, true).ok()?;
                length
            }
        };
        let is_separated = matches!(self.rest.as_bytes().get(length), None | Some(b' '));
        self.advance(length);
        (is_separated && self.rest.is_empty()).then(|| self.next_line())
    }

    fn empty_collection(&mut self, kind: Kind) -> Option<usize> {
        self.builder.open(kind, Flow, None, false).ok()?;
        self.builder.close();
        Some(2)
    }
}

/// The length of the key that the text starts with. A key is one word that a colon follows directly.
fn key_length(text: &str) -> Option<usize> {
    let is_in_word = |byte: &u8| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'.' | b'/' | b'_');
    let length = text.bytes().take_while(is_in_word).count();
    let is_key = text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && matches!(text.as_bytes()[length..], [b':'] | [b':', b' ', ..]);
    (is_key && length <= LONGEST_KEY).then_some(length)
}

/// The length of a plain scalar that ends at a comment or at the end of the line. Returns `None` if YAML
/// could read the text as anything else.
fn plain_length(text: &str) -> Option<usize> {
    let is_safe_start = |first: char| first.is_ascii_alphanumeric() || "/._".contains(first);
    if !text.trim_start_matches('-').starts_with(is_safe_start) {
        return None;
    }
    let mut value = text;
    // Certificates are most of a file, and a search for one byte is the quickest way to skip them.
    if memchr::memchr(b' ', text.as_bytes()).is_some() {
        let before_comment = text.split_once(" #").map_or(text, |(before, _)| before);
        value = before_comment.trim_end();
        if value.contains(": ") {
            return None;
        }
    }
    (!value.ends_with(':')).then_some(value.len())
}
