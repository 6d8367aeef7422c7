//! A guard in front of Terraform, an exec plugin for EKS, and a kubeconfig writer that fails hard rather
//! than return an empty config.
//!
//! The command line is the interface; the library exposes nothing else.

mod aws;
mod cli;
mod doctor;
mod eks;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod kubeconfig;
mod kubernetes;
mod report;
mod run;
mod session;
mod sys;
mod terraform;

/// Only for the test that generates the command reference.
#[doc(hidden)]
pub use cli::definition as command_line;
pub use cli::main;
/// Only for the end-to-end tests.
#[doc(hidden)]
pub use terraform::hcl::outline as hcl_outline;
