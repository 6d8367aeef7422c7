//! Other programs, and signals.

pub mod account;
pub mod signals;
pub mod supervisor;
pub mod terminal;

use crate::{
    error::{Code, Error},
    fs::read_limited,
};
use std::{
    io,
    process::{Command, ExitStatus, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};
use wait_timeout::ChildExt;

/// Runs a credential helper for its stdout. Its stderr is dropped, as it may hold secrets.
pub fn capture(command: &mut Command, limit: Duration) -> io::Result<(ExitStatus, Vec<u8>)> {
    capture_stdout(command.stderr(Stdio::null()), limit)
}

/// Runs a credential helper for its stdout. Its stderr goes where `command` says, by default to ours.
pub fn capture_stdout(command: &mut Command, limit: Duration) -> io::Result<(ExitStatus, Vec<u8>)> {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(read_limited(stdout, 1 << 20, 0)))?;
    let late = || {
        io::Error::other(format!(
            "it did not finish within {}",
            crate::text::duration(limit)
        ))
    };
    let finished = receiver
        .recv_timeout(limit)
        .map_err(|_| late())
        .flatten()
        .and_then(|output| {
            Ok((
                child
                    .wait_timeout(limit.saturating_sub(started.elapsed()))?
                    .ok_or_else(late)?,
                output,
            ))
        });
    if finished.is_err() {
        let _ = child.kill().and_then(|()| child.wait());
    }
    finished
}

/// As a shell reports it: 128 and the signal's number if a signal ended the program.
pub fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return (128 + signal) as u8;
    }
    status
        .code()
        .and_then(|code| code.try_into().ok())
        .unwrap_or(1)
}

pub fn cannot_start(command: &Command, cause: &io::Error) -> Error {
    let code = if cause.kind() == io::ErrorKind::NotFound {
        Code::CommandNotFound
    } else {
        Code::CannotExecute
    };
    code.error(format!(
        "cannot start `{}`: {cause}",
        command.get_program().display()
    ))
}
