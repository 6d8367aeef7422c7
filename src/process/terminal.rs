//! The controlling terminal, for a prompt when stdin and stdout belong to something else.

use std::{
    fs::File,
    io::{self, IsTerminal},
};

pub struct ControllingTerminal {
    pub input: File,
    pub output: File,
}

#[cfg(unix)]
impl ControllingTerminal {
    /// `None` without a terminal, and in a background job, which reading from it would stop.
    pub fn in_foreground() -> Option<Self> {
        let input = File::open("/dev/tty").ok()?;
        let output = File::options().write(true).open("/dev/tty").ok()?;
        let foreground = rustix::termios::tcgetpgrp(&input).ok()?;
        (foreground == rustix::process::getpgrp()).then_some(Self { input, output })
    }

    /// Whether what we write to stderr appears on this terminal.
    pub fn shows_stderr(&self) -> bool {
        // The call fails for every terminal but the controlling one.
        io::stderr().is_terminal() && rustix::termios::tcgetpgrp(io::stderr()).is_ok()
    }
}

#[cfg(windows)]
impl ControllingTerminal {
    /// `None` without a console. Windows has no background jobs.
    pub fn in_foreground() -> Option<Self> {
        Some(Self {
            input: File::open("CONIN$").ok()?,
            output: File::options().write(true).open("CONOUT$").ok()?,
        })
    }

    /// Whether what we write to stderr appears on this console.
    pub fn shows_stderr(&self) -> bool {
        io::stderr().is_terminal()
    }
}
