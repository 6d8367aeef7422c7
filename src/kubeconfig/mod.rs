//! Kubeconfig files: reading them as kubectl does, and editing them without loss.

pub mod diff;
pub mod document;
pub mod edit;
#[cfg(test)]
mod excerpt_tests;
pub mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod import;
pub mod kuberc;
pub mod locate;
pub mod model;
pub mod patterns;
pub mod problems;
mod reinstate;
pub mod store;
pub mod yaml;
