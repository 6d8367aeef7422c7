//! EKS clusters as kubeconfig entries.

pub mod lookup;
pub mod plugin;
pub mod register;
