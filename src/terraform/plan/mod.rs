//! Reading a plan: its JSON, the stream of `plan -json`, or a text log.

mod change;
mod event;
mod failure;
mod learn;
mod lenient;
mod log;
mod model;
mod read;
mod state;

pub use change::{Action, Change, Reason};
pub use failure::Symptom;
pub use model::{Ambient, Form, Plan};
pub use read::{SIZE_LIMIT, too_large};
pub use state::Existing;
