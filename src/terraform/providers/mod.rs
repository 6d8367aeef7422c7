//! Joins a plan with its configuration: each provider's resources, and what its settings depend on.

mod index;
mod provider;
mod settings;
mod survey;

pub use index::NamedCluster;
pub use provider::{Context, Provider, Unknown};
pub use survey::Survey;
