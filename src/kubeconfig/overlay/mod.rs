//! The *overlay* of `kubemoor shell`: a scratch file that comes first in that shell's `KUBECONFIG`.
//!
//! It has the current context and a copy of every context, so any tool that switches context or
//! namespace writes there. Clusters and users, and so all credentials, stay in the real files. A copy
//! refers to them by name, so every edit of the real files brings the copies of all shells into step.

mod content;
mod held_back;
mod shells;

pub use held_back::HeldBack;
pub use shells::{OVERLAY_VARIABLE, Overlay};
