//! Steps through the outer objects and arrays of a large JSON text, and gives serde_json each inner value
//! as a slice. serde_json can read a stream itself, but does so byte by byte, at a third of the speed.

use serde::de::{DeserializeOwned, IgnoredAny};
use std::io::{self, Read};

const BUFFER_SIZE: usize = 128 << 10;
const NESTING_LIMIT: usize = 128;
/// For one value that is read whole, such as a resource.
pub const VALUE_LIMIT: usize = 256 << 20;
/// What is large in a plan is a list near the top, so a skipped value is read whole only below this depth.
const SKIPPED_IN_PIECES: usize = 6;

/// serde's own message is not kept, because it can quote a secret value.
#[derive(Debug)]
pub enum JsonError {
    Io(io::Error),
    TooLarge,
    CutOff { line: usize },
    Invalid { line: usize, column: usize },
}

pub type JsonResult<T> = Result<T, JsonError>;

pub struct JsonReader<'a> {
    source: &'a mut dyn Read,
    buffer: Vec<u8>,
    /// The part of the buffer that is still to be parsed. It never ends in the middle of a number.
    start: usize,
    end: usize,
    /// The lines, and the columns of the last line, that have been dropped from the buffer.
    dropped: (usize, usize),
    depth: usize,
}

impl<'a> JsonReader<'a> {
    pub fn new(source: &'a mut dyn Read) -> Self {
        Self {
            source,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            dropped: (0, 0),
            depth: 0,
        }
    }

    pub fn is_at_end(&mut self) -> JsonResult<bool> {
        Ok(self.peek()?.is_none())
    }

    /// Reads the next value, which is held in memory whole.
    pub fn value<T: DeserializeOwned>(&mut self) -> JsonResult<T> {
        loop {
            let unread = &self.buffer[self.start..self.end];
            let mut values = serde_json::Deserializer::from_slice(unread).into_iter();
            match values.next() {
                Some(Ok(value)) => {
                    self.start += values.byte_offset();
                    return Ok(value);
                }
                Some(Err(error)) if !error.is_eof() => {
                    return Err(self.invalid(error.line(), error.column()));
                }
                _ if self.read_more()? => {}
                _ => return Err(self.cut_off()),
            }
        }
    }

    pub fn skip(&mut self) -> JsonResult<()> {
        match self.peek()?.filter(|_| self.depth < SKIPPED_IN_PIECES) {
            Some(b'{') => self.object(|json, _| json.skip()).map(drop),
            Some(b'[') => self.array(Self::skip).map(drop),
            _ => self.value().map(|IgnoredAny| ()),
        }
    }

    /// Calls `field` with each key, to read that key's value. Returns false for a `null`.
    pub fn object(
        &mut self,
        mut field: impl FnMut(&mut Self, &str) -> JsonResult<()>,
    ) -> JsonResult<bool> {
        self.collection(*b"{}", |json| {
            let key: String = json.value()?;
            json.expect(b':')?;
            field(json, &key)
        })
    }

    /// Calls `item` to read each item. Returns false for a `null`.
    pub fn array(&mut self, item: impl FnMut(&mut Self) -> JsonResult<()>) -> JsonResult<bool> {
        self.collection(*b"[]", item)
    }

    fn collection(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> JsonResult<()>,
    ) -> JsonResult<bool> {
        if self.peek()? == Some(b'n') {
            return self.value().map(|()| false);
        } else if self.depth == NESTING_LIMIT {
            return Err(self.invalid_here());
        }
        self.expect(open)?;
        self.depth += 1;
        if self.peek()? != Some(close) {
            item(self)?;
            while self.peek()? == Some(b',') {
                self.start += 1;
                item(self)?;
            }
        }
        self.depth -= 1;
        self.expect(close).map(|()| true)
    }

    fn expect(&mut self, wanted: u8) -> JsonResult<()> {
        match self.peek()? {
            None => return Err(self.cut_off()),
            Some(byte) if byte != wanted => return Err(self.invalid_here()),
            Some(_) => self.start += 1,
        }
        Ok(())
    }

    /// Skips white space, and returns the next byte.
    fn peek(&mut self) -> JsonResult<Option<u8>> {
        loop {
            match self.buffer[..self.end].get(self.start).copied() {
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.start += 1,
                None if self.read_more()? => {}
                next => return Ok(next),
            }
        }
    }

    /// Returns false at the end of the source. The buffer doubles for a value that does not fit.
    fn read_more(&mut self) -> JsonResult<bool> {
        let unread = self.end - self.start;
        self.dropped = self.position_of(self.start);
        self.buffer.drain(..self.start);
        let held = self.buffer.len();
        if held >= VALUE_LIMIT {
            return Err(JsonError::TooLarge);
        }
        let wanted = held.max(BUFFER_SIZE).min(VALUE_LIMIT - held);
        if held >= BUFFER_SIZE {
            self.buffer.reserve_exact(wanted);
        }
        let mut more = self.source.take(wanted as u64);
        let added = more.read_to_end(&mut self.buffer).map_err(JsonError::Io)?;
        let may_go_on = |byte: &&u8| added > 0 && b"0123456789+-.eE".contains(byte);
        let held_back = self.buffer.iter().rev().take_while(may_go_on).count();
        (self.start, self.end) = (0, self.buffer.len() - held_back);
        Ok(added > 0 || self.end > unread)
    }

    /// The number of whole lines before this offset in the buffer, and of bytes after the last of them.
    fn position_of(&self, offset: usize) -> (usize, usize) {
        let before = &self.buffer[..offset];
        let (lines, columns) = self.dropped;
        match memchr::memrchr(b'\n', before) {
            Some(last) => (
                lines + memchr::memchr_iter(b'\n', before).count(),
                offset - last - 1,
            ),
            None => (lines, columns + offset),
        }
    }

    pub fn invalid_here(&self) -> JsonError {
        self.invalid(1, 1)
    }

    /// `line` and `column` count from the first unread byte.
    fn invalid(&self, line: usize, column: usize) -> JsonError {
        let (lines, columns) = self.position_of(self.start);
        JsonError::Invalid {
            line: lines + line,
            column: column + if line == 1 { columns } else { 0 },
        }
    }

    fn cut_off(&self) -> JsonError {
        let line = self.position_of(self.end).0 + 1;
        JsonError::CutOff { line }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Map, Value};

    const SAMPLE: &str =
        "{\"a\": [-1.5e+10, true, null, \"\\u00e9\u{e9}\"],\n \"b\": {\"c\": [{}, []], \"d\": 12}}";

    fn walk(json: &mut JsonReader) -> JsonResult<Value> {
        match json.peek()? {
            Some(b'{') => {
                let mut fields = Map::new();
                json.object(|json, key| walk(json).map(|it| drop(fields.insert(key.into(), it))))?;
                Ok(fields.into())
            }
            Some(b'[') => {
                let mut items = Vec::new();
                json.array(|json| walk(json).map(|item| items.push(item)))?;
                Ok(items.into())
            }
            _ => json.value(),
        }
    }

    /// Reads the text both piece by piece and as one value, with the buffer's end at `offset` in it.
    fn read_split_at(text: &[u8], offset: usize) -> [JsonResult<Value>; 2] {
        let padded = [&vec![b' '; BUFFER_SIZE - offset], text].concat();
        [walk, |json: &mut JsonReader| json.value()].map(|read| {
            let mut source = &padded[..];
            let mut json = JsonReader::new(&mut source);
            let value = read(&mut json)?;
            assert!(json.is_at_end()?);
            Ok(value)
        })
    }

    #[test]
    fn the_end_of_the_buffer_may_fall_anywhere() {
        for text in [SAMPLE, "-120.5"] {
            let expected: Value = serde_json::from_str(text).unwrap();
            for offset in 0..=text.len() {
                for read in read_split_at(text.as_bytes(), offset) {
                    assert_eq!(read.unwrap(), expected, "{offset}");
                }
            }
        }
    }

    #[test]
    fn a_text_that_is_cut_off_or_damaged_is_refused_on_the_line_that_serde_json_names() {
        for at in 0..SAMPLE.len() {
            let (before, after) = SAMPLE.as_bytes().split_at(at);
            for text in [before, &[before, b"\x01", after].concat()] {
                let expected = serde_json::from_slice::<Value>(text).unwrap_err();
                for read in read_split_at(text, at) {
                    let (is_eof, line) = match read.unwrap_err() {
                        JsonError::CutOff { line } => (true, line),
                        JsonError::Invalid { line, .. } => (false, line),
                        other => panic!("{other:?}"),
                    };
                    assert_eq!((is_eof, line), (expected.is_eof(), expected.line()), "{at}");
                }
            }
        }
    }

    #[test]
    fn a_long_list_is_skipped_without_growing_the_buffer() {
        let text = format!("{{\"a\": [{}0]}} 7", format!("{SAMPLE},").repeat(20_000));
        let mut source = text.as_bytes();
        let mut json = JsonReader::new(&mut source);
        json.skip().unwrap();
        assert_eq!(json.value::<u8>().unwrap(), 7);
        assert!(json.buffer.capacity() <= 4 * BUFFER_SIZE);
    }

    #[test]
    fn a_value_over_the_limit_is_refused() {
        let mut source = io::repeat(b'1');
        let mut json = JsonReader::new(&mut source);
        json.buffer = vec![0; VALUE_LIMIT];
        assert!(matches!(json.read_more(), Err(JsonError::TooLarge)));
    }

    #[test]
    fn a_value_may_be_larger_than_the_buffer_but_nesting_has_a_limit() {
        let long = "1".repeat(5 * BUFFER_SIZE);
        let [read, _] = read_split_at(format!("[\"{long}\"]").as_bytes(), 1);
        assert_eq!(read.unwrap()[0], long);
        let [read, _] = read_split_at("[".repeat(1000).as_bytes(), 1);
        assert!(matches!(read, Err(JsonError::Invalid { line: 1, .. })));
    }
}
