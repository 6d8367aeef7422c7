//! The native syntax, read by recursive descent straight into a [`Body`].
//!
//! It accepts all that Terraform's parser does, and a little more: any character outside ASCII that
//! is not a space may be part of a name. This file reads blocks and arguments.

mod expression;
mod template;
mod tokens;

pub(super) use template::json_template;

use super::{
    Argument, Block, Body, Budget, Expression, budget,
    cursor::{Cursor, Parsed, Problem},
};
use crate::terraform::address::Address;
use indexmap::IndexSet;
use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
};
use tokens::require;

pub(super) fn parse(cursor: &mut Cursor) -> Parsed<Body> {
    let mut parser = Parser::new(cursor);
    let body = parser.body()?;
    require(parser.cursor.rest().is_empty())?;
    Ok(body)
}

/// Reads the value with which a text begins, and gives the offset at which it ends.
pub fn leading_value(text: &str) -> Option<(Expression, usize)> {
    let mut cursor = Cursor::new("", text, Budget::default());
    let mut parser = Parser::new(&mut cursor);
    Some((parser.value().ok()?, parser.token_end))
}

/// Where a name is used in an expression.
#[derive(Default)]
struct Uses {
    /// The calls of the function of that name, in the order in which they end.
    calls: Vec<Range<usize>>,
    /// Where the references start whose first name is that one.
    roots: BTreeSet<usize>,
}

fn uses_of<'a>(name: &'a str, source: &'a str) -> Uses {
    let mut cursor = Cursor::new("", source, Budget::default());
    let mut parser = Parser::new(&mut cursor);
    parser.sought = name;
    let _ = parser.value();
    parser.uses
}

/// Finds the calls of a function in an expression, each from the name to the closing parenthesis.
pub fn calls_of(function: &str, source: &str) -> Vec<Range<usize>> {
    uses_of(function, source).calls
}

/// Finds where an expression's references begin with `prefix`, such as `module.eks`, in order.
pub fn references_to(prefix: &str, source: &str) -> Vec<Range<usize>> {
    let is_whole = |start: &usize| {
        let rest = source
            .get(*start..)
            .unwrap_or_default()
            .strip_prefix(prefix);
        rest.is_some_and(|rest| !rest.starts_with(tokens::is_in_name))
    };
    let root = prefix.split('.').next().unwrap_or(prefix);
    let starts = uses_of(root, source).roots.into_iter().filter(is_whole);
    starts.map(|start| start..start + prefix.len()).collect()
}

struct Parser<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    /// Where the last token ended. The cursor may have gone on over spaces and comments.
    token_end: usize,
    /// A line break ends an argument or an object's field, and is a space inside other brackets.
    skips_line_breaks: bool,
    /// The references of the value that is being read.
    references: IndexSet<Address>,
    /// How many references the values around that one have so far.
    outer_references: usize,
    /// The names that the enclosing `for` expressions and directives declare.
    bound: Vec<&'a str>,
    /// The name whose uses are noted. Empty if there is none.
    sought: &'a str,
    uses: Uses,
}

impl<'c, 'a> Parser<'c, 'a> {
    fn new(cursor: &'c mut Cursor<'a>) -> Self {
        Self {
            cursor,
            token_end: 0,
            skips_line_breaks: false,
            references: IndexSet::new(),
            outer_references: 0,
            bound: Vec::new(),
            sought: "",
            uses: Uses::default(),
        }
    }

    /// Reads one level further down, where line breaks may count differently.
    fn nested<T>(
        &mut self,
        skips_line_breaks: bool,
        read: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.cursor.descend()?;
        let outer = std::mem::replace(&mut self.skips_line_breaks, skips_line_breaks);
        let result = read(self)?;
        self.skips_line_breaks = outer;
        self.cursor.ascend();
        Ok(result)
    }

    /// Reads arguments and blocks, up to the first line that does not start with a name.
    fn body(&mut self) -> Parsed<Body> {
        let (mut body, mut names) = (Body::default(), HashSet::new());
        loop {
            while self.eat("\n") {}
            let Some(name) = self.name() else {
                body.arguments.shrink_to_fit();
                body.blocks.shrink_to_fit();
                return Ok(body);
            };
            if !self.eat("=") {
                body.blocks.push(self.block(name)?);
            } else if names.insert(name) {
                body.arguments.push(self.argument(name)?);
            } else {
                return Err(Problem::RepeatedArgument);
            }
            require(self.eat("\n") || self.peek().is_none())?;
        }
    }

    fn argument(&mut self, name: &str) -> Parsed<Argument> {
        self.cursor.budget.spend(budget::ARGUMENT + name.len())?;
        Ok(Argument {
            name: name.to_owned(),
            value: self.value()?,
        })
    }

    fn block(&mut self, name: &str) -> Parsed<Block> {
        self.cursor.budget.spend(budget::BLOCK + name.len())?;
        let (at, mut labels) = (self.cursor.place(), Vec::new());
        while !self.eat("{") {
            let label = match self.name() {
                Some(label) => label.to_owned(),
                None => self.quoted_template()?.ok_or(Problem::NotHcl)?,
            };
            self.cursor.budget.spend(budget::LABEL + label.len())?;
            labels.push(label);
        }
        labels.shrink_to_fit();
        let body = self.nested(false, |parser| {
            let Some(name) = parser.name() else {
                return parser.body();
            };
            // A block on one line holds one argument.
            parser.expect("=")?;
            Ok(Body {
                arguments: vec![parser.argument(name)?],
                blocks: Vec::new(),
            })
        })?;
        self.expect("}")?;
        Ok(Block {
            name: name.to_owned(),
            labels,
            body,
            at,
        })
    }
}
