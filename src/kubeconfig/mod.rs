//! Kubeconfig files: reading them as kubectl does, and editing them without loss.

pub mod config;
pub mod diff;
pub mod document;
pub mod merge;
pub mod pairing;
pub mod paths;
pub mod problems;
pub mod store;
pub mod union;
pub mod view;
pub mod yaml;
