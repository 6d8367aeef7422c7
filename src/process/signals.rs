//! Holds off the signals that would end us, for as long as there is something to clean up.

use signal_hook::{consts, flag, low_level};
use std::{
    ffi::c_int,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

#[cfg(unix)]
const ENDING: [c_int; 4] = [
    consts::SIGINT,
    consts::SIGTERM,
    consts::SIGHUP,
    consts::SIGQUIT,
];
#[cfg(not(unix))]
const ENDING: [c_int; 2] = [consts::SIGINT, consts::SIGTERM];

struct State {
    ends_at_once: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

/// Set once a change has been made that the exit status must own up to.
static IS_TOO_LATE: AtomicBool = AtomicBool::new(false);

static STATE: LazyLock<State> = LazyLock::new(|| {
    let state = State {
        ends_at_once: Arc::new(true.into()),
        received: Arc::default(),
    };
    for signal in ending() {
        let _ = flag::register_conditional_default(signal, state.ends_at_once.clone());
        let _ = flag::register_usize(signal, state.received.clone(), signal as usize);
    }
    // With a handler, a write past `ulimit -f` fails like any other, and does not end us half-way.
    #[cfg(unix)]
    let _ = flag::register(consts::SIGXFSZ, Arc::default());
    state
});

/// Leaves out those that our parent had us ignore, as `nohup` does.
pub fn ending() -> impl Iterator<Item = c_int> {
    ENDING.into_iter().filter(|signal| !is_ignored(*signal))
}

#[cfg(unix)]
#[allow(
    unsafe_code,
    reason = "no safe crate that we use reads a signal's disposition"
)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn is_ignored(_: c_int) -> bool {
    false
}

/// While this lives, an ending signal is only noted. It takes effect on drop, unless taken.
pub struct Deferred(());

impl Deferred {
    pub fn begin() -> Self {
        STATE.ends_at_once.store(false, SeqCst);
        Self(())
    }

    pub fn is_pending(&self) -> bool {
        STATE.received.load(SeqCst) != 0
    }

    /// Ignores ending signals for the rest of the process. After a write has landed, to die of one
    /// would report a failure that did not happen.
    pub fn finish_regardless(&self) {
        IS_TOO_LATE.store(true, SeqCst);
    }

    pub fn take(&self) -> Option<c_int> {
        Some(STATE.received.swap(0, SeqCst) as c_int).filter(|signal| *signal != 0)
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        if IS_TOO_LATE.load(SeqCst) {
            return;
        }
        STATE.ends_at_once.store(true, SeqCst);
        if let Some(signal) = self.take() {
            let _ = low_level::emulate_default_handler(signal);
        }
    }
}
