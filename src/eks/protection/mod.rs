//! Protected contexts, which get a token only when the user has chosen them on purpose.
//!
//! | Job | Module |
//! |---|---|
//! | Record the protection in a kubeconfig | `entry` |
//! | Add it, remove it, and keep it through every other edit | `edits` |
//! | Let a command's children use a context | `permit` |
//! | Let every program use a context for a while | `unlocks` |
//! | Decide whether the plugin signs, and as whom | `gate` |

pub mod edits;
mod entry;
mod gate;
pub mod permit;
pub mod unlocks;

pub use entry::{COMMAND, Protection, Viewer, is_protected, remove_protection};
pub use gate::Gate;
