//! Reading a plan: its JSON, the stream of `plan -json`, or a text log. What is read never changes.

mod change;
mod event;
mod failure;
mod log;
mod model;
mod read;
mod state;
mod values;

pub use change::{Action, Change, Reason, top_level};
pub use failure::{Failure, Symptom};
pub use model::{Form, Plan};
pub use read::{SIZE_LIMIT, too_large};
pub use state::Existing;
pub use values::Values;
