//! Templates: quoted strings, heredocs, and the strings of the JSON syntax.

use super::{Cursor, Parsed, Parser, Problem, require, tokens::is_in_name};
use crate::terraform::hcl::Shape;

/// A directive whose end is still to come.
enum Open {
    If,
    Else,
    For { outer_names: usize },
}

impl Parser<'_, '_> {
    /// Reads a quoted string, and returns its text if it has no interpolation and no directive.
    pub(super) fn quoted_template(&mut self) -> Parsed<Option<String>> {
        self.expect("\"")?;
        let (mut text, mut is_constant, mut open) = (String::new(), true, Vec::new());
        loop {
            let is_plain = |next| !matches!(next, '"' | '\\' | '$' | '%' | '\n' | '\r');
            text += self.cursor.take_while(is_plain);
            if self.cursor.eat("\"") {
                self.end_template(&open)?;
                return Ok(is_constant.then_some(text));
            } else if self.cursor.eat("\\") {
                text.push(self.escape().ok_or(Problem::NotHcl)?);
            } else if let Some(literal) = self.literal_marker() {
                text += literal;
            } else {
                self.sequence(&mut open)?;
                is_constant = false;
            }
        }
    }

    /// Reads an escape sequence, from after the backslash.
    fn escape(&mut self) -> Option<char> {
        let letter = self.cursor.byte(0).filter(u8::is_ascii)?;
        self.cursor.offset += 1;
        match letter {
            b'n' => Some('\n'),
            b'r' => Some('\r'),
            b't' => Some('\t'),
            b'"' | b'\\' => Some(letter.into()),
            b'u' => char::from_u32(self.cursor.hexadecimal(4)?),
            b'U' => char::from_u32(self.cursor.hexadecimal(8)?),
            _ => None,
        }
    }

    /// Reads a heredoc, from after `<<`. A heredoc ends at the first line that holds only its marker,
    /// however that line is indented, and with or without the dash.
    pub(super) fn heredoc(&mut self) -> Parsed<()> {
        self.cursor.eat("-");
        let marker = self.cursor.take_while(is_in_name);
        let is_opened = self.cursor.eat("\n") || self.cursor.eat("\r\n");
        require(is_opened && !marker.is_empty())?;
        let is_plain = |next| !matches!(next, '$' | '%' | '\n');
        let mut open = Vec::new();
        loop {
            let start = self.cursor.offset;
            let line = self.cursor.take_while(is_plain);
            if self.cursor.byte(0) == Some(b'\n') && line.trim() == marker {
                self.end_template(&open)?;
                self.token_end = start + line.trim_end().len();
                return Ok(());
            }
            while !self.cursor.eat("\n") {
                if self.literal_marker().is_none() {
                    self.sequence(&mut open)?;
                }
                self.cursor.take_while(is_plain);
            }
        }
    }

    /// Reads a `$` or `%` that starts no sequence, and gives the text that it stands for.
    fn literal_marker(&mut self) -> Option<&'static str> {
        let (length, text) = match self.cursor.rest().as_bytes() {
            [b'$', b'$', b'{', ..] => (3, "${"),
            [b'%', b'%', b'{', ..] => (3, "%{"),
            [_, b'{', ..] => return None,
            [b'$', ..] => (1, "$"),
            [b'%', ..] => (1, "%"),
            _ => return None,
        };
        self.cursor.offset += length;
        Some(text)
    }

    /// An interpolation or a directive, with its braces and strip markers.
    fn sequence(&mut self, open: &mut Vec<Open>) -> Parsed<()> {
        let is_directive = self.cursor.eat("%{");
        require(is_directive || self.cursor.eat("${"))?;
        self.cursor.eat("~");
        let depth_before = open.len();
        self.nested(true, |parser| {
            if is_directive {
                parser.directive(open)?;
            } else {
                parser.part()?;
            }
            require(parser.eat("~}") || parser.eat("}"))
        })?;
        if open.len() > depth_before {
            self.cursor.descend()?;
        } else if open.len() < depth_before {
            self.cursor.ascend();
        }
        Ok(())
    }

    fn directive(&mut self, open: &mut Vec<Open>) -> Parsed<()> {
        match self.expect_name()? {
            "if" => {
                self.part()?;
                open.push(Open::If);
            }
            "for" => {
                let outer_names = self.for_clause()?;
                open.push(Open::For { outer_names });
            }
            keyword => match (keyword, open.pop()) {
                ("else", Some(Open::If)) => open.push(Open::Else),
                ("endif", Some(Open::If | Open::Else)) => {}
                ("endfor", Some(Open::For { outer_names })) => self.bound.truncate(outer_names),
                _ => return Err(Problem::NotHcl),
            },
        }
        Ok(())
    }

    fn end_template(&mut self, open: &[Open]) -> Parsed<()> {
        self.token_end = self.cursor.offset;
        require(open.is_empty())
    }
}

/// Reads all of the cursor's text as a template. Its source is a quoted string of the same meaning.
pub(in crate::terraform::hcl) fn json_template(cursor: &mut Cursor) -> Parsed<Shape> {
    let whole = cursor.text;
    let has_strip_markers = whole.contains("{~") || whole.contains("~}");
    let mut parser = Parser::new(cursor);
    let (mut text, mut source) = (String::new(), String::from('"'));
    let (mut is_constant, mut open) = (true, Vec::new());
    loop {
        let plain = parser.cursor.take_while(|next| !matches!(next, '$' | '%'));
        text += plain;
        for (index, line) in plain.split_inclusive('\n').enumerate() {
            // A strip marker reaches over one line in JSON, but up to the next sequence in a quoted
            // string. So an empty interpolation goes between the lines to stop it.
            if has_strip_markers && index > 0 {
                source += "${\"\"}";
            }
            for character in line.chars() {
                match character {
                    '"' | '\\' | '\n' | '\r' => source.extend(character.escape_default()),
                    _ => source.push(character),
                }
            }
        }
        let start = parser.cursor.offset;
        if start == whole.len() {
            break;
        }
        if let Some(literal) = parser.literal_marker() {
            text += literal;
        } else {
            parser.sequence(&mut open)?;
            is_constant = false;
        }
        source += &whole[start..parser.cursor.offset];
    }
    parser.end_template(&open)?;
    if is_constant {
        return Ok(Shape::Text(text.into()));
    }
    source.push('"');
    source.shrink_to_fit();
    let references = parser.references.into_iter().collect();
    Ok(Shape::computed(Some(source), references))
}
