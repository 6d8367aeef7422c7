//! Names, numbers and punctuation, and the spaces and comments between them.

use super::{Parsed, Parser, Problem};

pub(super) fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || matches!(character, '_' | '-')
        || !character.is_ascii() && !character.is_whitespace()
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit() && first != '-')
        && text.chars().all(is_in_name)
}

pub(super) fn require(is_valid: bool) -> Parsed<()> {
    is_valid.then_some(()).ok_or(Problem::NotHcl)
}

impl<'a> Parser<'_, 'a> {
    /// Moves to the next token, and gives its first byte.
    pub(super) fn peek(&mut self) -> Option<u8> {
        let cursor = &mut *self.cursor;
        loop {
            let first = cursor.byte(0)?;
            cursor.offset += match first {
                b' ' | b'\t' => 1,
                b'\n' if self.skips_line_breaks => 1,
                b'\r' if cursor.byte(1) == Some(b'\n') => 1,
                b'#' | b'/' if first == b'#' || cursor.byte(1) == Some(b'/') => {
                    cursor.rest().find('\n').unwrap_or(cursor.rest().len())
                }
                b'/' if cursor.byte(1) == Some(b'*') => match cursor.rest()[2..].find("*/") {
                    Some(length) => length + "/**/".len(),
                    None => return Some(first),
                },
                _ => return Some(first),
            };
        }
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let is_there = self.peek() == token.bytes().next() && self.cursor.eat(token);
        if is_there {
            self.token_end = self.cursor.offset;
        }
        is_there
    }

    pub(super) fn expect(&mut self, token: &str) -> Parsed<()> {
        require(self.eat(token))
    }

    pub(super) fn name(&mut self) -> Option<&'a str> {
        if matches!(self.peek()?, b'0'..=b'9' | b'-') {
            return None;
        }
        let name = self.cursor.take_while(is_in_name);
        if name.is_empty() {
            return None;
        }
        self.token_end = self.cursor.offset;
        Some(name)
    }

    pub(super) fn expect_name(&mut self) -> Parsed<&'a str> {
        self.name().ok_or(Problem::NotHcl)
    }

    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek();
        let after = self.cursor.rest().strip_prefix(keyword);
        after.is_some_and(|after| !after.starts_with(is_in_name)) && self.eat(keyword)
    }

    /// Digits, dots and exponents. A dot at the end belongs to what follows, as in `a.0.b`.
    pub(super) fn number(&mut self) -> Option<&'a str> {
        self.peek().filter(u8::is_ascii_digit)?;
        let rest = self.cursor.rest();
        let (mut scanned, mut length) = (0, 0);
        loop {
            match rest.as_bytes()[scanned..] {
                [b'0'..=b'9', ..] => {
                    scanned += 1;
                    length = scanned;
                }
                [b'.', ..] | [b'e' | b'E', b'0'..=b'9', ..] => scanned += 1,
                [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => scanned += 2,
                _ => break,
            }
        }
        self.cursor.offset += length;
        self.token_end = self.cursor.offset;
        Some(&rest[..length])
    }

    pub(super) fn eat_binary_operator(&mut self) -> bool {
        let operators: &[&str] = match self.peek() {
            Some(b'=' | b'!' | b'<' | b'>') => &["==", "!=", "<=", ">=", "<", ">"],
            Some(b'&' | b'|') => &["&&", "||"],
            Some(b'+' | b'-' | b'*' | b'/' | b'%') => &["+", "-", "*", "/", "%"],
            _ => &[],
        };
        operators.iter().any(|operator| self.eat(operator))
    }
}
