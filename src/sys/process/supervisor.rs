//! Runs a user's command so that each signal reaches it exactly once, and waits for it.
//!
//! The command stays in our process group, so job control and a group-wide SIGKILL work as
//! without us. A signal sent to the group (Ctrl-C, most CI runners) reaches it directly; one sent
//! to us alone must be passed on. A signal does not say which it was, so an idle sentinel process
//! in the group tells: if the signal ended the sentinel too, the command has it already.

use super::{
    cannot_start, exit_code,
    platform::{self, Relay},
    signals::Deferred,
};
use crate::report::{Code, Error, Result};
use std::{
    process::Command,
    time::{Duration, Instant},
};

pub(super) fn cannot_supervise(cause: impl std::fmt::Display) -> Error {
    Code::CannotExecute.error(format!("cannot supervise the command: {cause}"))
}

/// Create it before any file that must be removed, so that it is dropped after them.
pub struct Supervisor {
    deferred: Deferred,
    interruption: Option<i32>,
}

impl Supervisor {
    pub fn new() -> Self {
        Self {
            deferred: Deferred::begin(),
            interruption: None,
        }
    }

    /// The exit code for the signal that asked us to stop, if one has.
    pub fn interrupted(&mut self) -> Option<u8> {
        self.interruption = self.deferred.take().or(self.interruption);
        self.interruption.map(|signal| (128 + signal) as u8)
    }

    /// The command's exit code. After an interruption, no further command is started.
    pub fn run(&mut self, command: &mut Command) -> Result<u8> {
        self.run_within(command, None)
    }

    /// A command that passes its `limit` is killed, and that is an error.
    pub fn run_within(&mut self, command: &mut Command, limit: Option<Duration>) -> Result<u8> {
        platform::prepare_for_children();
        let mut relay = Relay::start().map_err(cannot_supervise)?;
        if let Some(code) = self.interrupted() {
            return Ok(code);
        }
        let started = command.spawn();
        let mut child = started.map_err(|cause| cannot_start(command, &cause))?;
        let deadline = limit.map(|limit| Instant::now() + limit);
        let status = relay.wait(&mut child, deadline).map_err(cannot_supervise);
        self.deferred.keep_only_stop_requests();
        self.interrupted();
        status?.map(exit_code).ok_or_else(|| {
            let _ = child.kill().and_then(|()| child.wait());
            let program = command.get_program().display();
            let limit = crate::sys::time::duration(limit.unwrap_or_default());
            Code::CannotExecute
                .error(format!("a call of `{program}` did not end within {limit}"))
                .hint("if it is a wrapper, name the real program")
        })
    }
}
