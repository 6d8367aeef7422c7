//! Everything that reaches the user: errors, exit codes, diagnostics, and how they are printed.

pub mod diagnostic;
mod error;
mod progress;
mod render;
mod streams;
pub mod text;

pub use error::{Code, Error, IoContext, Remedy, Result};
pub use progress::{above_progress, allow_progress, end_progress, progress, progress_of};
pub use render::{Layout, warn_of};
pub use streams::*;
