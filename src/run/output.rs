//! Reads what Terraform prints, and passes on as much of it as the user is to see so far. The rest is
//! buffered in memory, so that a full disk cannot cut it.

use super::rewrite::Rewrite;
use crate::report::{self, Code, Error, Result};
use std::{
    io::{self, PipeReader, Read, Write},
    process::Command,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    time::Duration,
};

/// Terraform's request for a value ends with this and a few colour codes.
const PROMPT: &str = "Enter a value:";
const PROMPT_TAIL: usize = 32;
/// A line with one of these is the same in every attempt, and is no part of the plan.
const PROGRESS: [&str; 9] = [
    ": Refreshing state...",
    ": Reading...",
    ": Still reading...",
    ": Read complete after",
    ": Preparing import...",
    ": Opening",
    ": Closing",
    "Acquiring state lock",
    "Releasing state lock",
];
/// A `TF_LOG` can be endless, so only about this much of what has been passed on is kept.
const KEPT: usize = 32 << 20;
/// How long a silent stream is waited for after the program has ended. A daemon may have inherited it.
const GRACE: Duration = Duration::from_secs(2);

/// How much is passed on as it comes.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Everything,
    /// The same, but only whole lines, so that they can be rewritten.
    Lines,
    /// The progress lines before the plan, and any question.
    Progress,
    Nothing,
}

#[derive(Clone, Copy)]
pub enum Target {
    Stdout(Rewrite),
    Stderr,
}

struct Buffer {
    bytes: Vec<u8>,
    passed: usize,
    /// Counts the reads, by which a stream is seen to be alive.
    reads: usize,
    target: Target,
    /// The first failure to write to stdout. Reading goes on, so that Terraform is not stopped half-way.
    failure: Option<Error>,
}

/// One of a child's two streams. Dropping it discards what is buffered.
pub struct Stream {
    buffer: Arc<Mutex<Buffer>>,
    ended: Receiver<()>,
}

impl Stream {
    /// Has `command` write to the new stream.
    pub fn open(command: &mut Command, target: Target, mut passing: Passing) -> Result<Self> {
        let rewrites = matches!(target, Target::Stdout(rewrite) if rewrite != Rewrite::default());
        if passing == Passing::Everything && rewrites {
            passing = Passing::Lines;
        }
        let cannot =
            |cause| Code::CannotExecute.error(format!("cannot read the command's output: {cause}"));
        let (reader, writer) = io::pipe().map_err(cannot)?;
        let buffer = Arc::new(Mutex::new(Buffer {
            bytes: Vec::new(),
            passed: 0,
            reads: 0,
            target,
            failure: None,
        }));
        let (shared, (running, ended)) = (buffer.clone(), mpsc::channel());
        let pump = move || {
            pump(reader, &shared, passing);
            drop(running);
        };
        std::thread::Builder::new().spawn(pump).map_err(cannot)?;
        match target {
            Target::Stdout(_) => command.stdout(writer),
            Target::Stderr => command.stderr(writer),
        };
        Ok(Self { buffer, ended })
    }

    /// Call it once the child has ended, and its `Command` is dropped.
    pub fn await_end(&self) {
        let mut reads = lock(&self.buffer).reads;
        while self.ended.recv_timeout(GRACE) == Err(RecvTimeoutError::Timeout) {
            let before = std::mem::replace(&mut reads, lock(&self.buffer).reads);
            if before == reads {
                return;
            }
        }
    }

    pub fn read<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        read(&lock(&self.buffer).bytes)
    }

    pub fn into_bytes(self) -> Vec<u8> {
        std::mem::take(&mut lock(&self.buffer).bytes)
    }

    /// Passes on the rest.
    pub fn flush(self) -> Result<()> {
        let mut buffer = lock(&self.buffer);
        let end = buffer.bytes.len();
        buffer.pass(end);
        buffer.failure.take().map_or(Ok(()), Err)
    }
}

fn lock(buffer: &Mutex<Buffer>) -> MutexGuard<'_, Buffer> {
    buffer.lock().unwrap_or_else(PoisonError::into_inner)
}

fn pump(mut reader: PipeReader, buffer: &Mutex<Buffer>, mut passing: Passing) {
    let mut chunk = vec![0; 1 << 16];
    loop {
        let length = match reader.read(&mut chunk) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(length) => length,
        };
        let mut buffer = lock(buffer);
        buffer.bytes.extend(&chunk[..length]);
        buffer.reads += 1;
        let end = buffer.passed + passable(&buffer.bytes[buffer.passed..], passing);
        buffer.pass(end);
        if buffer.passed > 2 * KEPT {
            buffer.bytes.drain(..KEPT);
            buffer.passed -= KEPT;
        }
        // No question or progress line comes after that much of a plan.
        if passing == Passing::Progress && buffer.bytes.len() - buffer.passed > chunk.len() {
            passing = Passing::Nothing;
        }
    }
}

fn passable(buffered: &[u8], passing: Passing) -> usize {
    let lines = buffered.split_inclusive(|byte| *byte == b'\n');
    let whole_lines = lines.take_while(|line| line.ends_with(b"\n"));
    let says = |text: &[u8], phrases: &[&str]| {
        let text = String::from_utf8_lossy(text);
        !text.starts_with('{') && phrases.iter().any(|phrase| text.contains(phrase))
    };
    let tail = &buffered[buffered.len().saturating_sub(PROMPT_TAIL)..];
    match passing {
        Passing::Everything => buffered.len(),
        Passing::Lines => whole_lines.map(<[u8]>::len).sum(),
        Passing::Progress if says(tail, &[PROMPT]) => buffered.len(),
        Passing::Progress => whole_lines
            .take_while(|line| says(line, &PROGRESS))
            .map(<[u8]>::len)
            .sum(),
        Passing::Nothing => 0,
    }
}

impl Buffer {
    fn pass(&mut self, end: usize) {
        let text = &self.bytes[std::mem::replace(&mut self.passed, end)..end];
        let written = match self.target {
            Target::Stdout(rewrite) if rewrite == Rewrite::default() => report::output(text),
            Target::Stdout(rewrite) => {
                let lines = text.split_inclusive(|byte| *byte == b'\n');
                report::output(Vec::from_iter(lines.flat_map(|line| rewrite.line(line))))
            }
            Target::Stderr => {
                report::end_progress();
                let _ = io::stderr().write_all(text);
                return;
            }
        };
        self.failure = self.failure.take().or(written.err());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_progress_and_a_question_pass_before_the_plan_is_known_to_be_final() {
        let progress = "a.b: Refreshing state... [id=1]\ndata.c.d: Reading...\n";
        for rest in [
            "",
            "data.c.d: Read comp",
            "\nPlan:\ne.f: Reading...\n",
            "{\"m\":\"a: Reading...\"}\n",
        ] {
            let text = format!("{progress}{rest}");
            assert_eq!(passable(text.as_bytes(), Passing::Progress), progress.len());
        }
        let question = b"var.a\n  Enter a value: \x1b[0m";
        assert_eq!(passable(question, Passing::Progress), question.len());
    }
}
