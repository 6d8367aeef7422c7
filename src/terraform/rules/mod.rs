//! The rules that turn a plan into findings: one file a kind of finding, and all of them pure.
//!
//! `explain`, the guard of `run` and `doctor` share them, and differ only in what they are told.

mod cluster_deleted;
mod cluster_replaced;
mod config_path;
mod consent;
mod credentials_unknown;
mod cures;
mod deferred;
mod doomed;
mod errors;
mod exec_block;
mod exec_role;
mod fallback;
mod helm;
mod host_unknown;
mod hostless;
mod needs_cluster;
mod other_cluster;
#[cfg(test)]
mod tests;
mod token;
mod unconfigured;
mod verdict;
mod wording;

pub use consent::Consent;
pub use doomed::{Loss, losses};
pub use fallback::{Destination, Fallback, hosts_wanted};
pub use hostless::{DeferredRead, Fate, Hostless, hostless};
pub use verdict::{explain, guard};
