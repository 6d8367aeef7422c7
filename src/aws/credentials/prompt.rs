//! Lets one thread at a time use the terminal, when several profiles are resolved together.

use crate::report;
use std::sync::{Mutex, MutexGuard, PoisonError};

static TERMINAL: Mutex<()> = Mutex::new(());

/// Waits until nobody else is asking anything. The terminal is ours until the guard is dropped.
pub fn take_turn() -> MutexGuard<'static, ()> {
    let turn = TERMINAL.lock().unwrap_or_else(PoisonError::into_inner);
    report::end_progress();
    turn
}

/// Runs `draw` unless a question is on the screen, which a line of progress would overwrite.
pub fn unless_asking(draw: impl FnOnce()) {
    if let Ok(_turn) = TERMINAL.try_lock() {
        draw();
    }
}
