//! Holds back a plan's output until it is known to be the final attempt's.

use super::scratch::Scratch;
use crate::{
    error::{Code, IoContext, Result},
    process::supervisor::Supervisor,
    report,
};
use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    process::Command,
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

/// Terraform's request for a variable ends with this and a few colour codes.
const PROMPT: &str = "Enter a value:";
const PROMPT_TAIL: i64 = 32;
const POLLING: Duration = Duration::from_millis(100);
/// CI systems end a job that prints nothing for some minutes.
const SIGN_OF_LIFE: Duration = Duration::from_secs(60);

/// Dropping it discards the output.
pub struct HeldOutput {
    stdout: File,
    stderr: File,
}

impl HeldOutput {
    pub fn attach(command: &mut Command, scratch: &Scratch, holds_stderr: bool) -> Result<Self> {
        let reader = |name| {
            let path = scratch.file(name);
            File::open(&path).reading(&path, Code::Write)
        };
        command.stdout(scratch.write("held.out", b"")?);
        let errors = scratch.write("held.err", b"")?;
        if holds_stderr {
            command.stderr(errors);
        }
        Ok(Self {
            stdout: reader("held.out")?,
            stderr: reader("held.err")?,
        })
    }

    /// Runs the command that this is attached to. A question of Terraform's is let through.
    pub fn run(&mut self, command: &mut Command, supervisor: &mut Supervisor) -> Result<u8> {
        let (running, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let watch = move || {
                let mut last_sign = Instant::now();
                while ended.recv_timeout(POLLING) == Err(RecvTimeoutError::Timeout) {
                    if self.ends_with_a_prompt().unwrap_or(false) {
                        let _ = self.release_stdout();
                    } else if last_sign.elapsed() > SIGN_OF_LIFE {
                        report::note("kubemoor: still planning; the output follows at the end");
                        last_sign = Instant::now();
                    }
                }
            };
            let _ = std::thread::Builder::new().spawn_scoped(scope, watch);
            let code = supervisor.run(command);
            drop(running);
            code
        })
    }

    fn ends_with_a_prompt(&mut self) -> io::Result<bool> {
        let released = self.stdout.stream_position()?;
        let length = self.stdout.metadata()?.len();
        let start = length.saturating_add_signed(-PROMPT_TAIL).max(released);
        let mut tail = Vec::new();
        self.stdout.seek(SeekFrom::Start(start))?;
        let read = self.stdout.read_to_end(&mut tail);
        self.stdout.seek(SeekFrom::Start(released))?;
        Ok(read.is_ok() && String::from_utf8_lossy(&tail).contains(PROMPT))
    }

    fn release_stdout(&mut self) -> io::Result<()> {
        io::copy(&mut self.stdout, &mut io::stdout())?;
        io::stdout().flush()
    }

    pub fn release(mut self) -> Result<()> {
        let written = self.release_stdout();
        let _ = io::copy(&mut self.stderr, &mut io::stderr());
        match written {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Code::Write.error(format!("cannot write to stdout: {cause}")))
            }
            _ => Ok(()),
        }
    }
}
