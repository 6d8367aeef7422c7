//! Kubernetes' side: the exec plugin protocol, and the API server.

pub mod exec;
pub mod probe;
