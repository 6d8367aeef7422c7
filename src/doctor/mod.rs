//! `doctor`: walks the chain from the kubeconfig to the API server, and changes nothing on it.
//!
//! The chain has five *steps*, with a file each. A step gives facts, and a *diagnostic* for each thing
//! that is wrong. A diagnostic with an exit code is a failure, and one without is a warning.

mod aws_cli;
mod cluster;
mod context;
mod files;
mod identity;
mod misplaced;
pub mod render;
mod server;
mod step;
mod subject;
mod terraform;
mod user;
mod walk;

pub use subject::Inquiry;
pub use walk::{check_every_context, check_one};
