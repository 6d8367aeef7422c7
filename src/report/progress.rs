//! One line on stderr that shows how far a slow command has got. It appears only on a terminal.
//!
//! The line is redrawn only when the caller updates it, and never by a timer, so it cannot overwrite
//! a question that a credential helper is asking. Any other message of ours removes it.

use super::text::one_line;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::{
    io::{self, IsTerminal},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

static IS_ALLOWED: AtomicBool = AtomicBool::new(false);
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Call this if the terminal can redraw a line, which one with `TERM=dumb` cannot.
pub fn allow_progress() {
    IS_ALLOWED.store(true, Relaxed);
}

/// Shows a spinner and the text, for work of unknown length.
pub fn progress(text: impl AsRef<str>) {
    draw("{spinner} {wide_msg}", 0, 0, text.as_ref());
}

/// Shows a bar and the text, for work that has `total` parts.
pub fn progress_of(done: usize, total: usize, text: impl AsRef<str>) {
    draw("[{bar:20}] {wide_msg}", done, total, text.as_ref());
}

pub fn end_progress() {
    if let Some(bar) = shown().take() {
        bar.finish_and_clear();
    }
}

/// Lets `write` print whole lines, and then shows the progress again below them.
pub fn above_progress<T>(write: impl FnOnce() -> T) -> T {
    let bar = shown().clone();
    match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

fn shown() -> MutexGuard<'static, Option<ProgressBar>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn draw(template: &str, done: usize, total: usize, text: &str) {
    if !IS_ALLOWED.load(Relaxed) || !io::stderr().is_terminal() {
        return;
    }
    let Ok(style) = ProgressStyle::with_template(template) else {
        return;
    };
    let mut shown = shown();
    let bar = shown.take().unwrap_or_else(|| {
        // This target has no rate limit. With one, the last update before a long wait could be lost.
        let terminal = Box::new(console::Term::buffered_stderr());
        ProgressBar::with_draw_target(None, ProgressDrawTarget::term_like(terminal))
    });
    let bar = bar
        .with_style(style.progress_chars("=> ").tick_chars(r"-\|/ "))
        .with_message(one_line(text));
    bar.update(|state| {
        state.set_len(total as u64);
        state.set_pos(done as u64);
    });
    *shown = Some(bar);
}
