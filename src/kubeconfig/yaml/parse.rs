//! Parses text into a [`Tree`], with the fast parser if it can, and otherwise with the full one.

use super::{
    builder::{Builder, too_deep},
    simple,
    tree::{SyntaxError, Tree},
};
use crate::sys::encoding::line_at;
use granit_parser::{ErrorKind, Event, Parser};
use std::sync::Arc;

impl Tree {
    pub fn parse(text: String) -> Result<Tree, SyntaxError> {
        let text = Arc::new(text);
        simple::read(&text).map_or_else(|| parse_in_full(&text), Ok)
    }

    /// Whether [`simple`] accepts this text. Panics if its tree differs from the full parser's.
    #[cfg(any(test, fuzzing))]
    pub fn assert_readers_agree(text: &str) -> bool {
        let text = Arc::new(text.to_owned());
        let Some(tree) = simple::read(&text) else {
            return false;
        };
        assert!(parse_in_full(&text).ok() == Some(tree), "{text:?}");
        true
    }
}

fn parse_in_full(text: &Arc<String>) -> Result<Tree, SyntaxError> {
    // A crash can leave a NUL in a file, and the parser would treat that as the end of the input.
    if let Some(at) = text.find('\0') {
        let line = line_at(text.as_bytes(), at);
        return Err(SyntaxError::new(line, "a NUL character"));
    }
    let mut builder = Builder::new(Arc::clone(text));
    // With this option, a block scalar at the very end of the file is read as kubectl reads it.
    let options = granit_parser::options! { block_scalar_eof_without_line_feed: true };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| SyntaxError {
            line: error.marker().line(),
            cause: match error.kind() {
                ErrorKind::RecursionLimitExceeded => too_deep(),
                _ => format!("not valid YAML ({})", error.info()),
            },
        })?;
        if matches!(event, Event::DocumentEnd { .. }) {
            break;
        }
        let added = builder.add_event(event, span);
        added.map_err(|cause| SyntaxError::new(span.start.line(), cause))?;
    }
    Ok(builder.finish())
}
