//! The JSON syntax. Without a provider's schema a nested block looks like an object, and is read
//! as one; [`Body::nested`] finds either.
//!
//! serde_json cannot read it for us, because line numbers, repeated keys and the exact digits of numbers
//! all matter.

use super::{
    Block, Body, Expression, Shape,
    budget::{self, ListBuilder},
    cursor::{Cursor, Parsed, Problem},
    native, quoted,
};
use indexmap::{IndexMap, IndexSet};
use serde::de::IgnoredAny;
use std::{mem, rc::Rc};

/// In a block's body, this key holds a comment.
const COMMENT: &str = "//";

/// What Terraform makes of the strings in a value.
#[derive(Clone, Copy, PartialEq)]
enum Strings {
    Templates,
    Literal,
}

pub(super) fn parse(cursor: &mut Cursor) -> Parsed<Body> {
    let (mut parser, mut body) = (Parser { cursor }, Body::default());
    parser.members_of_all(&mut |parser, name| {
        let label_count = match name.as_str() {
            COMMENT => return parser.value(Strings::Literal).map(drop),
            "resource" | "data" | "ephemeral" | "action" => 2,
            "provider" | "module" | "variable" | "output" | "check" => 1,
            _ => 0,
        };
        parser.blocks(&name, &[], label_count, &mut body.blocks)
    })?;
    parser.end()?;
    Ok(body)
}

/// A `.tfvars.json` file: one object of constants.
pub(super) fn parse_variables(cursor: &mut Cursor) -> Parsed<Body> {
    let mut parser = Parser { cursor };
    let body = parser.body("tfvars")?;
    parser.end()?;
    Ok(body)
}

/// Is given each key of an object, and reads its value.
type ReadMember<'r, P> = dyn FnMut(&mut P, String) -> Parsed<()> + 'r;

struct Parser<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
}

impl Parser<'_, '_> {
    fn blocks(
        &mut self,
        name: &str,
        labels: &[&str],
        label_count: usize,
        into: &mut Vec<Block>,
    ) -> Parsed<()> {
        if labels.len() < label_count {
            return self.members_of_all(&mut |parser, label| {
                parser.blocks(name, &[labels, &[&label]].concat(), label_count, into)
            });
        }
        let mut block = |parser: &mut Self| {
            let sizes = labels.iter().map(|label| budget::LABEL + label.len());
            let size = budget::BLOCK + name.len() + sizes.sum::<usize>();
            parser.cursor.budget.spend(size)?;
            parser.peek();
            into.push(Block {
                name: name.to_owned(),
                labels: labels.iter().map(|label| (*label).to_owned()).collect(),
                at: parser.cursor.place(),
                body: parser.body(name)?,
            });
            Ok(())
        };
        match self.peek() {
            Some(b'[') => self.sequence("[", "]", &mut block),
            _ if self.cursor.eat("null") => Ok(()),
            _ => block(self),
        }
    }

    fn body(&mut self, block: &str) -> Parsed<Body> {
        let (mut arguments, mut blocks) = (Fields::default(), Vec::new());
        self.members_of_all(&mut |parser, name| {
            let strings = match (block, name.as_str()) {
                (_, COMMENT) => return parser.value(Strings::Literal).map(drop),
                ("provider" | "resource" | "data" | "ephemeral" | "content", "dynamic") => {
                    return parser.blocks(&name, &[], 1, &mut blocks);
                }
                ("dynamic", "content") => return parser.blocks(&name, &[], 0, &mut blocks),
                ("terraform" | "tfvars", _)
                | ("variable" | "output", "default" | "description" | "deprecated") => {
                    Strings::Literal
                }
                _ => Strings::Templates,
            };
            let value = parser.value(strings)?;
            arguments.add(name, value, parser.cursor)
        })?;
        blocks.shrink_to_fit();
        let arguments = Body::of(arguments.0).arguments;
        Ok(Body { arguments, blocks })
    }

    fn value(&mut self, strings: Strings) -> Parsed<Expression> {
        let first = self.peek();
        let at = self.cursor.place();
        let shape = match first {
            Some(b'{') => self.object(strings)?,
            Some(b'[') => {
                let mut list = ListBuilder::new(self.cursor);
                self.sequence("[", "]", &mut |parser| {
                    list.push(parser.value(strings)?, parser.cursor)
                })?;
                list.finish(self.cursor)
            }
            Some(b'"') => {
                let text = self.string()?;
                self.template(&text, strings)?
            }
            _ => self.scalar()?,
        };
        self.cursor.pay_for(&shape)?;
        Ok(Expression { shape, at })
    }

    fn scalar(&mut self) -> Parsed<Shape> {
        let is_in_word = |next: char| next.is_ascii_alphanumeric() || "+-.".contains(next);
        Ok(match self.cursor.take_while(is_in_word) {
            "null" => Shape::Null,
            "true" => Shape::Bool(true),
            "false" => Shape::Bool(false),
            word if serde_json::from_str::<IgnoredAny>(word).is_ok() => Shape::Number(word.into()),
            _ => return Err(Problem::NotJson),
        })
    }

    fn template(&mut self, text: &str, strings: Strings) -> Parsed<Shape> {
        if strings == Strings::Literal || !text.contains('{') {
            return Ok(Shape::Text(text.into()));
        }
        let shape = native::json_template(&mut self.cursor.inside(text));
        shape.map_err(|problem| match problem {
            Problem::NotHcl => Problem::NotTemplate,
            limit => limit,
        })
    }

    /// Reads an object, whose keys are templates too.
    fn object(&mut self, strings: Strings) -> Parsed<Shape> {
        let (mut fields, mut computed) = (Fields::default(), Vec::new());
        self.members(&mut |parser, key| {
            let before = parser.cursor.clone();
            let value = match parser.value(strings) {
                // If this object is a nested block, this key is a comment, which may hold anything.
                Err(Problem::NotTemplate) if key == COMMENT => {
                    *parser.cursor = before;
                    parser.value(Strings::Literal)?
                }
                value => value?,
            };
            match parser.template(&key, strings)? {
                Shape::Text(name) => fields.add(name.to_string(), value, parser.cursor),
                shape => {
                    parser.cursor.pay_for(&shape)?;
                    computed.push((Expression { shape, at: None }, value));
                    Ok(())
                }
            }
        })?;

        Ok(if computed.is_empty() {
            Shape::object(fields.0)
        } else {
            object_with_computed_keys(&fields, &computed)
        })
    }

    /// At every level of a block, a list of objects or `null` may stand in place of one object.
    fn members_of_all(&mut self, member: &mut ReadMember<Self>) -> Parsed<()> {
        match self.peek() {
            Some(b'[') => self.sequence("[", "]", &mut |parser| parser.members(member)),
            _ if self.cursor.eat("null") => Ok(()),
            _ => self.members(member),
        }
    }

    fn members(&mut self, member: &mut ReadMember<Self>) -> Parsed<()> {
        if self.peek() != Some(b'{') {
            self.value(Strings::Literal)?;
            return Err(Problem::NotBlocks);
        }
        self.sequence("{", "}", &mut |parser| {
            let key = parser.string()?;
            parser.expect(":")?;
            member(parser, key)
        })
    }

    fn sequence(
        &mut self,
        opening: &str,
        closing: &str,
        item: &mut dyn FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        self.expect(opening)?;
        self.cursor.descend()?;
        if !self.eat(closing) {
            item(self)?;
            while self.eat(",") {
                item(self)?;
            }
            self.expect(closing)?;
        }
        self.cursor.ascend();
        Ok(())
    }

    fn string(&mut self) -> Parsed<String> {
        self.expect("\"")?;
        let mut text = String::new();
        loop {
            text += (self.cursor).take_while(|next| next >= ' ' && next != '"' && next != '\\');
            if self.cursor.eat("\"") {
                return Ok(text);
            }
            // Terraform replaces half a surrogate pair, where most JSON readers refuse it.
            let mut units = vec![self.escape().ok_or(Problem::NotJson)?];
            while self.cursor.byte(0) == Some(b'\\') {
                units.push(self.escape().ok_or(Problem::NotJson)?);
            }
            text += &String::from_utf16_lossy(&units);
        }
    }

    fn escape(&mut self) -> Option<u16> {
        if self.cursor.eat("\\u") {
            return self.cursor.hexadecimal(4)?.try_into().ok();
        }
        self.cursor.eat("\\").then_some(())?;
        let byte = match self.cursor.byte(0)? {
            b'b' => 0x08,
            b'f' => 0x0c,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            itself @ (b'"' | b'\\' | b'/') => itself,
            _ => return None,
        };
        self.cursor.offset += 1;
        Some(byte.into())
    }

    /// Moves to the next token, and returns its first byte.
    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\r' | b'\n') = self.cursor.byte(0) {
            self.cursor.offset += 1;
        }
        self.cursor.byte(0)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek();
        self.cursor.eat(token)
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        self.eat(token).then_some(()).ok_or(Problem::NotJson)
    }

    fn end(&mut self) -> Parsed<()> {
        self.peek().map_or(Ok(()), |_| Err(Problem::NotJson))
    }
}

/// Terraform allows a key to be repeated only where it names nested blocks, and reads them all. So
/// the values of a repeated key become one list.
#[derive(Default)]
struct Fields(IndexMap<String, Expression>);

impl Fields {
    fn add(&mut self, name: String, value: Expression, cursor: &mut Cursor) -> Parsed<()> {
        cursor.budget.spend(budget::ARGUMENT + name.len())?;
        let Some(known) = self.0.get_mut(&name) else {
            self.0.insert(name, value);
            return Ok(());
        };
        let shape = mem::replace(&mut known.shape, Shape::Null);
        let at = known.at.clone();
        let mut blocks = into_blocks(Expression { shape, at });
        blocks.extend(into_blocks(value));
        known.shape = Shape::List(Rc::new(blocks));
        Ok(())
    }
}

fn into_blocks(value: Expression) -> Vec<Expression> {
    match value.shape {
        Shape::Null => Vec::new(),
        Shape::List(items) => Rc::unwrap_or_clone(items),
        _ => vec![value],
    }
}

fn object_with_computed_keys(fields: &Fields, computed: &[(Expression, Expression)]) -> Shape {
    let (mut source, mut references) = (String::from("{ "), IndexSet::new());
    for (name, value) in &fields.0 {
        source += &format!("{} = {}, ", quoted(name), value.to_hcl());
        references.extend(value.references());
    }
    for (key, value) in computed {
        source += &format!("{} = {}, ", key.to_hcl(), value.to_hcl());
        references.extend(key.references().into_iter().chain(value.references()));
    }
    source.push('}');
    source.shrink_to_fit();
    Shape::computed(Some(source), references.into_iter().cloned().collect())
}
