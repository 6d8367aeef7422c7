//! Protected contexts, which get a token only when the user has chosen them on purpose.

mod entry;

pub use entry::{Protection, is_protected};
