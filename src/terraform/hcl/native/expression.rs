//! Expressions. Nothing is evaluated, so the precedence of operators does not matter, and a chain of
//! them is read in a loop.
//!
//! A function that returns `Option<Shape>` returns `None` for a computed expression, and leaves that
//! expression's references in [`Parser::references`].

use super::{Parsed, Parser, require, tokens::is_name};
use crate::terraform::{
    address::{Address, Step},
    hcl::{
        Expression, Shape,
        budget::{self, ListBuilder},
        quoted,
    },
};
use indexmap::IndexMap;
use std::mem;

impl<'a> Parser<'_, 'a> {
    /// Reads an expression that is kept whole: an argument's value, a list's item or an object's field.
    pub(super) fn value(&mut self) -> Parsed<Expression> {
        self.peek();
        let (start, at) = (self.cursor.offset, self.cursor.place());
        let outer = mem::take(&mut self.references);
        self.outer_references += outer.len();
        let shape = self.expression()?;
        self.outer_references -= outer.len();
        let references = mem::replace(&mut self.references, outer);
        let shape = shape.unwrap_or_else(|| {
            let source = self.cursor.text[start..self.token_end].to_owned();
            Shape::computed(Some(source), references.into_iter().collect())
        });
        self.cursor.pay_for(&shape)?;
        Ok(Expression { shape, at })
    }

    /// Reads a part of a computed expression, and keeps only its references.
    pub(super) fn part(&mut self) -> Parsed<()> {
        let budget = self.cursor.budget;
        let shape = self.expression()?;
        self.cursor.budget = budget;
        self.keep_references(shape)
    }

    fn keep_references(&mut self, shape: Option<Shape>) -> Parsed<()> {
        let Some(shape) = shape else {
            return Ok(());
        };
        let given_up = Expression { shape, at: None };
        let mut references = given_up.references().into_iter();
        references.try_for_each(|reference| self.add_reference(reference.clone()))
    }

    fn add_reference(&mut self, reference: Address) -> Parsed<()> {
        self.references.insert(reference);
        // References are charged to the budget when their value ends, but must not exceed it before
        // then.
        let mut trial = self.cursor.budget;
        trial.spend((self.outer_references + self.references.len()) * budget::REFERENCE)
    }

    fn expression(&mut self) -> Parsed<Option<Shape>> {
        let budget = self.cursor.budget;
        let mut is_alone = true;
        loop {
            while self.eat("!") || self.eat("-") {
                is_alone = false;
            }
            let operand = self.operand()?;
            let is_condition = self.eat("?");
            let goes_on = is_condition || self.eat_binary_operator();
            if is_alone && !goes_on && operand.is_some() {
                return Ok(operand);
            }
            self.cursor.budget = budget;
            self.keep_references(operand)?;
            if is_condition {
                self.nested(self.skips_line_breaks, Self::part)?;
                self.expect(":")?;
            }
            if !goes_on {
                return Ok(None);
            }
            is_alone = false;
        }
    }

    /// Reads a term, with the attributes, indexes and splats after it.
    fn operand(&mut self) -> Parsed<Option<Shape>> {
        let shape = match self.name() {
            None => self.term()?,
            Some(name) if self.peek() == Some(b'(') || self.cursor.rest().starts_with("::") => {
                let start = self.token_end - name.len();
                self.call()?;
                if self.sought == name {
                    self.uses.calls.push(start..self.token_end);
                }
                None
            }
            Some("null") => Some(Shape::Null),
            Some("true") => Some(Shape::Bool(true)),
            Some("false") => Some(Shape::Bool(false)),
            Some(root) => {
                if self.sought == root && !self.bound.contains(&root) {
                    self.uses.roots.insert(self.token_end - root.len());
                }
                let mut reference = Reference::default();
                reference.add_name(root);
                if self.traversal(&mut reference)? && !self.bound.contains(&root) {
                    self.add_reference(reference.into_address())?;
                }
                return Ok(None);
            }
        };
        if self.traversal(&mut Reference::default())? {
            self.keep_references(shape)?;
            return Ok(None);
        }
        Ok(shape)
    }

    fn term(&mut self) -> Parsed<Option<Shape>> {
        if let Some(number) = self.number() {
            require(number.parse::<f64>().is_ok())?;
            Ok(Some(Shape::Number(number.into())))
        } else if self.eat("[") {
            self.nested(true, Self::list)
        } else if self.eat("{") {
            self.nested(true, Self::object)
        } else if self.eat("(") {
            self.nested(true, |parser| {
                parser.part().and_then(|()| parser.expect(")"))
            })?;
            Ok(None)
        } else if self.eat("<<") {
            self.heredoc()?;
            Ok(None)
        } else {
            Ok(self.quoted_template()?.map(|text| Shape::Text(text.into())))
        }
    }

    /// Reads attributes, indexes and splats, and returns whether there were any.
    fn traversal(&mut self, reference: &mut Reference) -> Parsed<bool> {
        let mut has_steps = false;
        loop {
            match self.peek() {
                Some(b'.') if !self.cursor.rest().starts_with("...") => {
                    self.expect(".")?;
                    if let Some(index) = self.number() {
                        reference.add_index(index);
                    } else if !self.eat("*") {
                        reference.add_name(self.expect_name()?);
                    }
                }
                Some(b'[') => {
                    self.expect("[")?;
                    self.nested(true, |parser| parser.index(reference))?;
                }
                _ => return Ok(has_steps),
            }
            has_steps = true;
        }
    }

    fn index(&mut self, reference: &mut Reference) -> Parsed<()> {
        if !self.eat("*") {
            match self.expression()? {
                Some(Shape::Number(index)) => reference.add_index(&index),
                Some(Shape::Text(key)) => reference.add_key(&key),
                other => self.keep_references(other)?,
            }
        }
        self.expect("]")
    }

    /// Reads a function call, from after the first word of the function's name.
    fn call(&mut self) -> Parsed<()> {
        while self.eat("::") {
            self.expect_name()?;
        }
        self.expect("(")?;
        self.nested(true, |parser| {
            while !parser.eat(")") {
                parser.part()?;
                if parser.eat("...") || !parser.eat(",") {
                    return parser.expect(")");
                }
            }
            Ok(())
        })
    }

    fn list(&mut self) -> Parsed<Option<Shape>> {
        if self.eat_keyword("for") {
            return self.for_expression("]");
        }
        let mut list = ListBuilder::new(self.cursor);
        while !self.eat("]") {
            list.push(self.value()?, self.cursor)?;
            if !self.eat(",") {
                self.expect("]")?;
                break;
            }
        }
        Ok(Some(list.finish(self.cursor)))
    }

    fn object(&mut self) -> Parsed<Option<Shape>> {
        if self.eat_keyword("for") {
            return self.for_expression("}");
        }
        self.skips_line_breaks = false;
        let (mut fields, mut is_computed) = (IndexMap::new(), false);
        loop {
            while self.eat("\n") {}
            if self.eat("}") {
                break;
            }
            let key = self.key()?;
            require(self.eat("=") || self.eat(":"))?;
            if let Some(key) = key {
                self.cursor.budget.spend(budget::ARGUMENT + key.len())?;
                // The last of a repeated key wins.
                fields.insert(key, self.value()?);
            } else {
                is_computed = true;
                self.part()?;
            }
            if !self.eat(",") && !self.eat("\n") {
                self.expect("}")?;
                break;
            }
        }
        let shape = Some(Shape::object(fields));
        if is_computed {
            self.keep_references(shape)?;
            return Ok(None);
        }
        Ok(shape)
    }

    /// Reads an object's key, and returns `None` if the key is computed.
    fn key(&mut self) -> Parsed<Option<String>> {
        let start = self.cursor.offset;
        let shape = self.expression()?;
        let source = &self.cursor.text[start..self.token_end];
        let is_integer =
            || (source.parse::<u64>()).is_ok_and(|number| number.to_string() == source);
        match shape {
            Some(Shape::Text(text)) => Ok(Some(text.to_string())),
            // A module call's `providers` has keys such as `kubernetes.eu`. In a value, Terraform
            // refuses such a key as ambiguous.
            _ if source.split('.').all(is_name) || is_integer() => Ok(Some(source.to_owned())),
            other => self.keep_references(other).map(|()| None),
        }
    }

    fn for_expression(&mut self, closing: &str) -> Parsed<Option<Shape>> {
        let outer_names = self.for_clause()?;
        self.expect(":")?;
        self.part()?;
        if closing == "}" {
            self.expect("=>")?;
            self.part()?;
            self.eat("...");
        }
        if self.eat_keyword("if") {
            self.part()?;
        }
        self.bound.truncate(outer_names);
        self.expect(closing)?;
        Ok(None)
    }

    /// Reads `KEY, VALUE in COLLECTION` and binds the names. Returns how many were bound before.
    pub(super) fn for_clause(&mut self) -> Parsed<usize> {
        let first = self.expect_name()?;
        let second = self.eat(",").then(|| self.expect_name()).transpose()?;
        require(self.eat_keyword("in"))?;
        self.part()?;
        let outer_names = self.bound.len();
        self.bound.extend([first].into_iter().chain(second));
        Ok(outer_names)
    }
}

/// The constant steps of a traversal. An address has room for one key after each name.
#[derive(Default)]
struct Reference {
    steps: Vec<(String, Option<String>)>,
    /// A step could not be recorded. The reference then stands for all of the value before it.
    is_cut_short: bool,
}

impl Reference {
    const MOST_STEPS: usize = 64;

    fn add_name(&mut self, name: &str) {
        self.is_cut_short |= self.steps.len() == Self::MOST_STEPS;
        if !self.is_cut_short {
            self.steps.push((name.to_owned(), None));
        }
    }

    fn free_key(&mut self) -> Option<&mut Option<String>> {
        let (_, key) = self.steps.last_mut()?;
        (key.is_none() && !self.is_cut_short).then_some(key)
    }

    fn add_index(&mut self, number: &str) {
        if let Some(key) = self.free_key() {
            *key = number.parse::<u64>().ok().map(|index| index.to_string());
        }
    }

    fn add_key(&mut self, text: &str) {
        match self.free_key() {
            Some(key) => *key = Some(quoted(text)),
            None if is_name(text) => self.add_name(text),
            None => self.is_cut_short = true,
        }
    }

    fn into_address(self) -> Address {
        Address::from_steps(self.steps.iter().map(|(name, key)| Step {
            name,
            key: key.as_deref(),
        }))
    }
}
