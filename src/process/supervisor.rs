//! Runs a user's command so that each signal reaches it exactly once, and waits for it.
//!
//! The command stays in our process group, so job control and a group-wide SIGKILL work as
//! without us. A signal sent to the group (Ctrl-C, most CI runners) reaches it directly; one sent
//! to us alone must be passed on. A signal does not say which it was, so an idle *witness* process
//! in the group tells: if the signal ended the witness too, the command has it already.

use super::{cannot_start, exit_code, signals::Deferred};
use crate::error::{Code, Result};
use std::process::{Child, Command};

/// The hidden subcommand that makes this program a witness.
pub const WITNESS: &str = "signal-witness";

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
        let lost =
            |cause| Code::CannotExecute.error(format!("cannot watch over the command: {cause}"));
        let mut relay = Relay::start().map_err(lost)?;
        if let Some(code) = self.interrupted() {
            return Ok(code);
        }
        let mut child = command
            .spawn()
            .map_err(|cause| cannot_start(command, &cause))?;
        let status = relay.wait(&mut child).map_err(lost);
        self.interrupted();
        status.map(exit_code)
    }
}

#[cfg(unix)]
use unix::Relay;

#[cfg(unix)]
mod unix {
    use super::{Child, Command, WITNESS};
    use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process};
    use signal_hook::{consts::SIGCHLD, iterator::Signals};
    use std::{
        collections::BTreeSet,
        io,
        os::unix::process::{CommandExt, ExitStatusExt},
        path::PathBuf,
        process::{ExitStatus, Stdio},
        time::Duration,
    };

    /// Long enough for a sender such as `timeout`, which signals us and then the group.
    const SETTLING: Duration = Duration::from_millis(150);

    struct Witness(Child);

    impl Witness {
        fn start() -> Option<Self> {
            // Under this name, `pkill kubemoor` does not take the witness for one of us.
            let own = Some(PathBuf::from("/proc/self/exe")).filter(|path| path.exists());
            let mut command = Command::new(own.or_else(|| std::env::current_exe().ok())?);
            command.arg0(WITNESS).arg(WITNESS).env_clear();
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .ok()
                .map(Self)
        }

        /// A process that a signal has already doomed reports that signal, however slow it is to die.
        fn saw_signal(mut self) -> bool {
            let _ = self.0.kill();
            self.0.wait().is_ok_and(|status| {
                status
                    .signal()
                    .is_some_and(|signal| signal != libc::SIGKILL)
            })
        }
    }

    impl Drop for Witness {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    pub struct Relay {
        signals: Signals,
        witness: Option<Witness>,
    }

    impl Relay {
        pub fn start() -> io::Result<Self> {
            let signals = Signals::new(crate::process::signals::ending().chain([SIGCHLD]))?;
            Ok(Self {
                signals,
                witness: Witness::start(),
            })
        }

        pub fn wait(&mut self, child: &mut Child) -> io::Result<ExitStatus> {
            let pid = Pid::from_child(child);
            loop {
                if let Some(status) = child.try_wait()? {
                    return Ok(status);
                }
                let mut received: BTreeSet<_> = self
                    .signals
                    .wait()
                    .filter(|signal| *signal != SIGCHLD)
                    .collect();
                if received.is_empty() {
                    continue;
                }
                std::thread::sleep(SETTLING);
                received.extend(self.signals.pending().filter(|signal| *signal != SIGCHLD));
                let sent_to_group = std::mem::replace(&mut self.witness, Witness::start())
                    .is_some_and(Witness::saw_signal);
                if !(sent_to_group && getpgid(Some(pid)) == Ok(getpgrp())) {
                    for signal in received.into_iter().filter_map(Signal::from_named_raw) {
                        let _ = kill_process(pid, signal);
                    }
                }
            }
        }
    }
}

/// A Windows console gives Ctrl-C to every process on it, so there is nothing to pass on.
#[cfg(not(unix))]
struct Relay;

#[cfg(not(unix))]
impl Relay {
    fn start() -> std::io::Result<Self> {
        Ok(Self)
    }

    fn wait(&mut self, child: &mut Child) -> std::io::Result<std::process::ExitStatus> {
        child.wait()
    }
}
