//! One snapshot for each test, with the whole output of the commands whose wording matters.
//!
//! A test starts a [`Transcript`], and marks those commands with `refused` or `recorded`.

use crate::support::*;
use std::cell::RefCell;

thread_local!(static OUTPUTS: RefCell<Option<Vec<String>>> = const { RefCell::new(None) });

/// Compares what was recorded with the test's snapshot when it is dropped.
pub struct Transcript;

impl Transcript {
    pub fn start() -> Self {
        OUTPUTS.set(Some(Vec::new()));
        Self
    }
}

impl Drop for Transcript {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let name = std::thread::current().name().unwrap().replace("::", "-");
        let text = OUTPUTS.take().unwrap().join("\n");
        insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false, snapshot_path => "transcripts"}, {
            insta::assert_snapshot!(name, text);
        });
    }
}

pub trait Recorded {
    fn recorded(self) -> Self;

    /// Leaves out stdout, which is a long diff or a generated file.
    fn stderr_recorded(self) -> Self;

    /// Records only stderr, from the first line with this start. What comes before it may vary, as
    /// a trace, the progress of a wait or another program's output does.
    fn recorded_from(self, start: &str) -> Self;

    /// Records only the problems in a JSON report of `doctor`, with their cures.
    fn problems_recorded(self) -> Self;
}

impl Recorded for Outcome {
    fn recorded(self) -> Self {
        record(self.code, &format!("{}{}", self.stdout, self.stderr));
        self
    }

    fn stderr_recorded(self) -> Self {
        record(self.code, &self.stderr);
        self
    }

    #[track_caller]
    fn recorded_from(self, start: &str) -> Self {
        let lines = self.stderr.split_inclusive('\n');
        let rest: String = lines.skip_while(|line| !line.starts_with(start)).collect();
        assert!(!rest.is_empty(), "no line starts with {start:?}\n{self}");
        record(self.code, &rest);
        self
    }

    #[track_caller]
    fn problems_recorded(self) -> Self {
        let report = self.json();
        let steps = report["steps"].as_array().unwrap().iter();
        let problems = steps.flat_map(|step| step["problems"].as_array().unwrap());
        let string = |value: &Value| value.as_str().unwrap().to_owned();
        let mut text = String::new();
        for problem in problems {
            text += &format!(
                "{}: {}\n",
                string(&problem["severity"]),
                string(&problem["message"])
            );
            for cure in problem["cures"].as_array().unwrap() {
                text += &format!("  cure: {}\n", string(cure));
            }
        }
        assert!(!text.is_empty(), "no problem\n{self}");
        record(self.code, &text);
        self
    }
}

fn record(code: i32, output: &str) {
    let output = steady(&format!("[exit {code}]\n{output}"));
    OUTPUTS.with_borrow_mut(|all| all.as_mut().expect("start a Transcript").push(output));
}

pub trait Refused {
    /// Fails with this exit code and one well-formed error, which is recorded.
    fn refused(self, code: i32) -> Outcome;
}

impl Refused for Run {
    #[track_caller]
    fn refused(self, code: i32) -> Outcome {
        self.fails_with(code).recorded()
    }
}

/// Masks what differs between runs and between machines.
fn steady(text: &str) -> String {
    let temporary = std::env::temp_dir().canonicalize().unwrap();
    let text = mask(text, &format!("{}/", temporary.display()), '/', "");
    // What is left of a path in the sandbox's own TMPDIR, unless the machine's is /tmp too.
    let text = mask(&text, "/tmp/", '/', "");
    // The system words its own errors, and numbers them, differently on each platform.
    let refused = std::io::Error::from(rustix::io::Errno::CONNREFUSED).to_string();
    let text = mask(
        &text.replace(&refused, "REFUSED"),
        " (os error ",
        ')',
        " (os error N",
    );
    // A server that hangs up is seen as a close or as a reset, whichever comes first.
    let text = mask(
        &text,
        "HTTP request failed: connection",
        '\n',
        "HTTP request failed: HUNG UP",
    );
    let text = mask_digits(&text, "//127.0.0.1:", "PORT");
    // The difference between two clocks is rounded to seconds.
    let text = mask_digits(&text, "machine is ", "N");
    text.split_inclusive([' ', '\n']).map(steady_word).collect()
}

fn steady_word(word: &str) -> String {
    let bare = word.trim_end();
    let replacement = if bare.starts_with("127.0.0.1:") {
        "127.0.0.1:PORT"
    } else if humantime::parse_rfc3339(bare).is_ok() {
        "TIME"
    } else {
        return mask_digests(word);
    };
    replacement.to_owned() + &word[bare.len()..]
}

/// The names of stored files hold digests of paths, which differ from sandbox to sandbox.
fn mask_digests(word: &str) -> String {
    let is_end = |found: char| !found.is_ascii_hexdigit();
    let masked =
        word.split_inclusive(is_end)
            .map(|piece| match piece.trim_end_matches(is_end).len() {
                32 => format!("DIGEST{}", &piece[32..]),
                _ => piece.to_owned(),
            });
    masked.collect()
}

/// Replaces the number after each `start`.
fn mask_digits(text: &str, start: &str, replacement: &str) -> String {
    let mut pieces = text.split(start);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        let rest = piece.trim_start_matches(|found: char| found.is_ascii_digit());
        let number = if rest.len() < piece.len() {
            replacement
        } else {
            ""
        };
        done + start + number + rest
    })
}

/// Replaces each `start`, and what follows up to the next `end`.
fn mask(text: &str, start: &str, end: char, replacement: &str) -> String {
    let mut pieces = text.split(start);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        done + replacement + piece.trim_start_matches(|found| found != end)
    })
}
