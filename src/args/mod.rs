//! The command line's definition. Doc comments here are the help text and the man pages.

mod authenticator;
pub mod config;
pub mod doctor;
mod duration;
pub mod eks;
pub mod exec;
pub mod explain;
pub mod format;
pub mod login;
mod mistakes;
mod parse;
pub mod run;
pub mod source;
pub mod target;
pub mod token;
mod tree;

pub use parse::{Parsed, parse, token_target};
pub use tree::{CacheCommand, Cli, Command};
