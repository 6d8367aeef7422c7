//! Writes data to stdout, and everything else to stderr.

use super::{
    error::{Code, Error, Result},
    progress::end_progress,
    text::indent_later_lines,
};
use std::{
    io::{self, IsTerminal, Write},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

static VERBOSE: AtomicBool = AtomicBool::new(false);
static COLOUR_ALLOWED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub enum Colour {
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

pub fn allow_colour() {
    COLOUR_ALLOWED.store(true, Relaxed);
}

pub fn be_verbose() {
    VERBOSE.store(true, Relaxed);
}

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    COLOUR_ALLOWED.load(Relaxed) && stream.is_terminal()
}

pub fn paint(text: &str, colour: Colour, stream: &impl IsTerminal) -> String {
    if has_colour(stream) {
        format!("\x1b[{}m{text}\x1b[0m", colour as u8)
    } else {
        text.to_owned()
    }
}

/// Writes the text in one call, so that parallel processes do not interleave. A closed stderr is ignored.
pub(super) fn line(text: &str) {
    end_progress();
    if cfg!(test) {
        // The test harness captures only what the macros print.
        return eprintln!("{text}");
    }
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

fn labelled(label: &str, colour: Colour, text: &str) {
    let label = paint(label, colour, &io::stderr());
    line(&format!("{label} {}", indent_later_lines(text)));
}

/// The width of the terminal on stdout, if there is one.
pub fn terminal_width() -> Option<usize> {
    let (terminal_size::Width(width), _) = terminal_size::terminal_size_of(io::stdout())?;
    Some(width.into())
}

pub fn note(text: impl AsRef<str>) {
    line(&indent_later_lines(text.as_ref()));
}

pub fn warn(text: impl AsRef<str>) {
    labelled("warning:", Colour::Yellow, text.as_ref());
}

/// Shows a decision under `-v`. Like an error, a trace never holds a secret.
pub fn trace(text: impl AsRef<str>) {
    if VERBOSE.load(Relaxed) {
        labelled("trace:", Colour::Dim, text.as_ref());
    }
}

pub fn print_error(error: &Error) {
    labelled("error:", Colour::Red, &error.message);
    if let Some(quote) = &error.quote {
        labelled("cause:", Colour::Red, quote);
    }
    for hint in error.hints() {
        labelled("hint:", Colour::Cyan, &hint);
    }
}

/// Writes data to stdout. It is not an error if the reader, such as `head`, closes the pipe early.
pub fn output(data: impl AsRef<[u8]>) -> Result<()> {
    end_progress();
    let mut stdout = io::stdout().lock();
    match stdout
        .write_all(data.as_ref())
        .and_then(|()| stdout.flush())
    {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Code::Write.error(format!("cannot write to stdout: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Also escapes DEL and the C1 control characters, which JSON allows but a terminal obeys.
pub fn output_json(value: &serde_json::Value) -> Result<()> {
    let mut escaped = String::new();
    for character in format!("{value:#}\n").chars() {
        match character {
            '\u{7f}'..='\u{9f}' => escaped += &format!("\\u{:04x}", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    output(escaped)
}
