//! Terraform and OpenTofu: what a configuration and a plan say, and what a command line means.

mod address;
mod catalog;
pub mod finding;
pub mod hcl;
pub mod invocation;
mod module;
pub mod plan;
mod providers;
mod rules;
#[cfg(test)]
pub mod scene;

pub use finding::refusal;
pub use rules::{
    Consent, DeferredRead, Destination, Fallback, Fate, Hostless, Loss, explain, guard, hostless,
    hosts_wanted, losses,
};
