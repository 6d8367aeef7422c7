//! Edits YAML text without losing its comments or its layout.
//!
//! A caller changes the document's value, and gets back the text that has the new value. Only the
//! places where the two values differ are rewritten. The result is then parsed again, and must equal
//! the new value exactly.
//!
//! The dialect is kubectl's. Scalars follow YAML 1.1, only the first document is read, and the last of
//! two equal keys takes effect, whether it is written out or comes from a merge key (`<<`).

mod builder;
mod children;
mod excerpt;
mod parse;
mod render;
mod scalar;
mod simple;
#[cfg(test)]
mod simple_tests;
mod splice;
mod tree;

pub use excerpt::EditedList;
pub use render::to_text;
pub use tree::{Kind, NodeId, SIZE_LIMIT, SyntaxError, Tree};
