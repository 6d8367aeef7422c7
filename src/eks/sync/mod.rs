//! Keeps a kubeconfig in step with the clusters of many profiles or SSO roles, in many regions.

mod concurrent;
mod fleet;
mod known;
mod options;
mod reconcile;
mod records;
mod requests;
mod roles;

pub use fleet::{Choices, Fleet, choose_profiles};
pub use known::{fingerprints, synced_without_record};
pub use options::{RoleChoices, SyncOptions, SyncRequest};
pub use reconcile::{Summary, reconcile};
pub use records::SyncRecords;
pub use roles::{Assignment, Assignments, no_role_chosen};
