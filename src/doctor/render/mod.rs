//! `doctor`'s reports, as text and as JSON.

mod exit_code;
pub mod json;
mod layout;
pub mod text;

pub use exit_code::ExitCodeHelp;
