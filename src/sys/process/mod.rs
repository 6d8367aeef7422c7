//! Other programs, and signals.
//!
//! `unix.rs` and `windows.rs` offer the same functions, and the other files call them as `platform`.

pub mod batch;
pub mod login_links;
pub mod paste;
pub mod signals;
pub mod supervisor;

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

pub use platform::{program_name, split_command, unbuffered_stdin};
// On Windows, the AWS CLI, kubectl and kubemoor each have their own rule for the home directory.
pub use platform::{account_home, aws_home, is_same_variable, kubectl_home, user_home};

use crate::{
    report::{Code, Error, Result},
    sys::fs::read_limited,
};
use std::{
    ffi::OsStr,
    fs::File,
    io,
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

/// The hidden subcommand that runs this program as the sentinel that `supervisor.rs` describes.
pub const SENTINEL_COMMAND: &str = "signal-sentinel";
/// How often a child with a deadline is looked at.
const POLLING: Duration = Duration::from_millis(4);

/// Starts building a command for a program that the user named. On Windows it finds `az.cmd` for
/// `az`. On Unix the command can be waited for, whatever our parent did to SIGCHLD.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    platform::prepare_for_children();
    Command::new(platform::startable_name(program.as_ref()))
}

/// Lets a command take our place, with our streams and signals, and gives its exit code.
pub fn hand_over(command: &mut Command) -> Result<u8> {
    let status = platform::hand_over(command).map_err(|cause| cannot_start(command, &cause))?;
    Ok(exit_code(status))
}

/// Runs a credential helper for its stdout. Its stderr is dropped, as it may hold secrets.
pub fn capture(command: &mut Command, limit: Duration) -> io::Result<(ExitStatus, Vec<u8>)> {
    capture_stdout(command.stderr(Stdio::null()), limit)
}

/// Runs a credential helper for its stdout. Its stderr goes where `command` says, by default to ours.
pub fn capture_stdout(command: &mut Command, limit: Duration) -> io::Result<(ExitStatus, Vec<u8>)> {
    platform::prepare_for_children();
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let finished = read_and_wait(&mut child, limit);
    if finished.is_err() {
        let _ = child.kill().and_then(|()| child.wait());
    }
    finished
}

fn read_and_wait(child: &mut Child, limit: Duration) -> io::Result<(ExitStatus, Vec<u8>)> {
    let started = Instant::now();
    let late = || {
        let limit = crate::sys::time::duration(limit);
        io::Error::other(format!("it did not finish within {limit}"))
    };
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(read_limited(stdout, 1 << 20, 0)))?;
    let output = receiver.recv_timeout(limit).map_err(|_| late())??;
    // A program that has closed its stdout is nearly always about to end, so the pauses start short.
    let mut pause = Duration::from_micros(50);
    while started.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok((status, output));
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(20));
    }
    Err(late())
}

/// As a shell reports it: 128 and the signal's number if a signal ended the program. A Windows
/// status above 255 becomes 1, so that no failure can pass for a success.
pub fn exit_code(status: ExitStatus) -> u8 {
    let for_signal = platform::ending_signal(status).map(|signal| 128 + signal);
    let code = for_signal.or(status.code());
    code.and_then(|code| code.try_into().ok()).unwrap_or(1)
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

/// For a prompt, when stdin and stdout belong to something else.
pub struct ControllingTerminal {
    pub input: File,
    pub output: File,
}

impl ControllingTerminal {
    /// `None` without a terminal, and in a background job, which reading from it would stop.
    pub fn in_foreground() -> Option<Self> {
        let input = File::open(platform::TERMINAL_INPUT).ok()?;
        let output = File::options()
            .write(true)
            .open(platform::TERMINAL_OUTPUT)
            .ok()?;
        platform::is_in_foreground(&input).then_some(Self { input, output })
    }

    /// Whether what we write to stderr appears on the controlling terminal.
    pub fn is_stderr() -> bool {
        platform::stderr_is_controlling_terminal()
    }

    /// Whether a program such as k9s has turned off line input, to read each key itself.
    pub fn is_raw(&self) -> bool {
        platform::is_raw(&self.input)
    }
}
