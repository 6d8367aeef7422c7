//! Reading a plan.

mod change;
pub mod configuration;
mod event;
pub mod lenient;
mod model;
mod read;
mod state;

pub use change::{Action, Change};
pub use event::Symptom;
pub use model::Plan;
pub use read::{SIZE_LIMIT, too_large};
pub use state::Existing;
