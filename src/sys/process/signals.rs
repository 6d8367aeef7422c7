//! Holds off the signals that would end us, for as long as there is something to clean up.

use super::platform;
use std::sync::{
    Once,
    atomic::{AtomicBool, AtomicI32, Ordering::SeqCst},
};

// A signal handler may touch nothing but atomics, so it leaves its findings in these.
/// While this is false, a signal ends the process at once.
pub(super) static ARE_DEFERRED: AtomicBool = AtomicBool::new(false);
/// The last signal that asked us to stop, such as SIGTERM or Ctrl-C; zero for none.
pub(super) static STOP_REQUEST: AtomicI32 = AtomicI32::new(0);
/// The last signal that ends a program only if the program has no use for it, such as SIGUSR1.
pub(super) static OTHER_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// Set once a file has been written. From then on, the exit status has to report success.
static IS_TOO_LATE: AtomicBool = AtomicBool::new(false);

/// Ends the process as Ctrl-C does, for a caller that has read that key itself.
pub fn end_as_interrupted() -> ! {
    const SIGINT: i32 = 2;
    platform::die_of(SIGINT)
}

/// While this lives, an ending signal is only noted. It takes effect on drop, unless taken.
pub struct Deferred(());

impl Deferred {
    /// Does the slow part of [`Self::begin`] ahead of time. A signal still ends the process at once.
    pub fn prepare() {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(platform::install_handlers);
    }

    pub fn begin() -> Self {
        Self::prepare();
        ARE_DEFERRED.store(true, SeqCst);
        Self(())
    }

    pub fn is_pending(&self) -> bool {
        let is_noted = STOP_REQUEST.load(SeqCst) != 0 || OTHER_SIGNAL.load(SeqCst) != 0;
        is_noted && !IS_TOO_LATE.load(SeqCst)
    }

    /// Ignores ending signals for the rest of the process. After a write has landed, to die of one
    /// would report a failure that did not happen.
    pub fn finish_regardless(&self) {
        IS_TOO_LATE.store(true, SeqCst);
    }

    pub fn take(&self) -> Option<i32> {
        let noted = [STOP_REQUEST.swap(0, SeqCst), OTHER_SIGNAL.swap(0, SeqCst)];
        noted.into_iter().find(|signal| *signal != 0)
    }

    /// Forgets a signal such as SIGUSR1 that a command has been given. What it means is the
    /// command's affair: Terraform ignores it, and `dd` reports its progress.
    pub(super) fn keep_only_stop_requests(&self) {
        OTHER_SIGNAL.store(0, SeqCst);
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        if IS_TOO_LATE.load(SeqCst) {
            return;
        }
        ARE_DEFERRED.store(false, SeqCst);
        if let Some(signal) = self.take() {
            platform::die_of(signal);
        }
    }
}
