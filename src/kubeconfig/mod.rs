//! Kubeconfig files: reading them as kubectl does, and editing them without loss.

pub mod config;
pub mod diff;
pub mod document;
mod guard;
pub mod history;
mod in_place;
pub mod locks;
pub mod merge;
pub mod pairing;
pub mod paths;
mod store;
pub mod transaction;
pub mod union;
pub mod validate;
pub mod view;
pub mod yaml;
