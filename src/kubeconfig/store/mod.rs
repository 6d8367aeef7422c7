//! Writing a kubeconfig to disk: the two locks, the replacement of the file, and its history.

pub mod history;
mod in_place;
pub mod locks;
mod queue_lock;
mod replace;
pub mod transaction;
