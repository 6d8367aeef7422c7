//! Asks for an MFA code on the terminal itself: stdout belongs to the exec protocol.

use crate::{
    error::{Code, Error, Result},
    text::printable,
};
use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    sync::mpsc,
    time::Duration,
};

pub const PROMPT_DEADLINE: Duration = Duration::from_secs(120);
const DEVICES: (&str, &str) = if cfg!(windows) {
    ("CONIN$", "CONOUT$")
} else {
    ("/dev/tty", "/dev/tty")
};

pub fn needed(serial: &str, why_not: &str) -> Error {
    Code::Login
        .error(format!("an MFA code for {serial} is needed, and {why_not}"))
        .hint("run `kubemoor token` for this cluster once in a terminal, or with --mfa-code; later calls use the cached session, as long as the source keys stay the same")
}

pub struct Terminal {
    input: File,
    output: File,
}

impl Terminal {
    pub fn open() -> Option<Self> {
        Some(Self {
            input: File::open(DEVICES.0).ok()?,
            output: File::options().write(true).open(DEVICES.1).ok()?,
        })
    }

    pub fn ask(mut self, serial: &str) -> Result<String> {
        crate::report::end_progress();
        let _ = write!(self.output, "MFA code for {}: ", printable(serial));
        let (sender, receiver) = mpsc::channel();
        let _ = std::thread::Builder::new()
            .spawn(move || sender.send(BufReader::new(self.input).lines().next()));
        match receiver.recv_timeout(PROMPT_DEADLINE) {
            Ok(Some(Ok(code))) if !code.trim().is_empty() => Ok(code),
            _ => Err(needed(serial, "none was entered")),
        }
    }
}

/// Authenticator apps show the six digits with a space in the middle.
pub fn check(code: &str) -> Result<String> {
    let digits: String = code.split_whitespace().collect();
    if digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(digits);
    }
    Err(Code::Usage
        .error("an MFA code is six digits")
        .hint("enter the code that the device shows now"))
}
