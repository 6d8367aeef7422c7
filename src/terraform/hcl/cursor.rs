//! A position in a text, and the limits that hold in both syntaxes.

use super::{Budget, Shape, budget};
use crate::report::diagnostic::Place;
use std::sync::Arc;

/// The parsers, and all that walks their result, recurse once for each level.
pub(super) const DEPTH_LIMIT: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum Problem {
    #[error("is not HCL that kubemoor understands")]
    NotHcl,
    #[error("is not JSON")]
    NotJson,
    #[error("has a JSON value where an object must stand")]
    NotBlocks,
    #[error("has a string that is not a valid template")]
    NotTemplate,
    #[error("sets an argument for the second time")]
    RepeatedArgument,
    #[error("passes the limit of {} nested levels", DEPTH_LIMIT)]
    TooDeep,
    #[error("takes the configuration past the limit of {} MiB of memory", budget::LIMIT >> 20)]
    OverBudget,
}

pub(super) type Parsed<T> = Result<T, Problem>;

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    pub text: &'a str,
    /// Always at the start of a character.
    pub offset: usize,
    pub budget: Budget,
    depth: usize,
    file: Arc<str>,
    /// The last offset whose line was asked for, and that line.
    counted: (usize, usize),
}

impl<'a> Cursor<'a> {
    pub fn new(file: &str, text: &'a str, budget: Budget) -> Self {
        Self {
            text: text.strip_prefix('\u{feff}').unwrap_or(text),
            offset: 0,
            budget,
            depth: 0,
            file: file.into(),
            counted: (0, 1),
        }
    }

    /// Returns a cursor for the template in a JSON string, which shares the limits of the file around
    /// it.
    pub fn inside<'b>(&self, text: &'b str) -> Cursor<'b> {
        Cursor {
            text,
            offset: 0,
            counted: (0, 1),
            ..self.clone()
        }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    pub fn byte(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.offset + ahead).copied()
    }

    pub fn eat(&mut self, expected: &str) -> bool {
        let is_there = self.text.as_bytes()[self.offset..].starts_with(expected.as_bytes());
        if is_there {
            self.offset += expected.len();
        }
        is_there
    }

    pub fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|next| !is_wanted(next)).unwrap_or(rest.len());
        self.offset += length;
        &rest[..length]
    }

    pub fn hexadecimal(&mut self, length: usize) -> Option<u32> {
        let digits = self.rest().get(..length)?;
        self.offset += length;
        let add = |number: u32, digit: char| Some(number << 4 | digit.to_digit(16)?);
        digits.chars().try_fold(0, add)
    }

    pub fn line(&mut self) -> usize {
        let (start, line) = self.counted;
        let passed = self.text.get(start..self.offset).unwrap_or_default();
        let line = line + passed.bytes().filter(|byte| *byte == b'\n').count();
        self.counted = (self.offset.max(start), line);
        line
    }

    pub fn place(&mut self) -> Option<Place> {
        Some(Place {
            file: self.file.clone(),
            line: self.line(),
        })
    }

    pub fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > DEPTH_LIMIT {
            return Err(Problem::TooDeep);
        }
        Ok(())
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// Charges a value to the budget. Its items and fields were charged when they were read.
    pub fn pay_for(&mut self, shape: &Shape) -> Parsed<()> {
        self.budget.spend(match shape {
            Shape::Null | Shape::Bool(_) => budget::VALUE,
            Shape::Number(text) | Shape::Text(text) => budget::VALUE + text.len(),
            Shape::List(_) | Shape::Object(_) => budget::COMPOUND_VALUE,
            Shape::Computed(computed) => {
                let references = computed.references.iter();
                let sizes = references.map(|address| budget::REFERENCE + address.as_ref().len());
                let source = computed.source.as_ref().map_or(0, String::len);
                budget::COMPOUND_VALUE + source + sizes.sum::<usize>()
            }
        })
    }
}
