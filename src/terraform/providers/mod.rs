//! Joins a plan with its configuration: each provider's resources, and what its settings depend on.

mod index;
mod provider;
mod settings;
mod survey;

pub use index::IndexedCluster;
pub use provider::{ConfigContext, Provider, Unknown};
pub use survey::Survey;
