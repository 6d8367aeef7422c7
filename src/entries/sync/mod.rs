//! Keeps a kubeconfig in step with the clusters of many profiles and regions.

mod fleet;
mod reconcile;
mod summary;
mod template;

pub use fleet::{Fleet, choose_profiles};
pub use reconcile::reconcile;
pub use summary::Summary;
pub use template::Template;
