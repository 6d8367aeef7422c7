//! Terraform and OpenTofu: what a configuration and a plan say, and what a command line means.

mod address;
mod catalog;
pub mod finding;
pub mod hcl;
pub mod invocation;
mod module;
pub mod plan;
mod rules;

pub use rules::{Consent, Destination, Fallback, explain, guard};
