//! EKS clusters as kubeconfig entries: building them, recognising them, and keeping them in step.

pub mod client;
pub mod failures;
pub mod logins;
pub mod lookup;
pub mod migrate;
#[cfg(test)]
mod model_tests;
pub mod namespaces;
pub mod plugin;
pub mod protection;
pub mod recognise;
pub mod register;
pub mod sync;
pub mod template;
