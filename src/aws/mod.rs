//! AWS: who we are, the token that says so, and what EKS knows of a cluster.

pub mod arn;
pub mod cache;
pub mod cluster;
mod endpoint;
mod exchange;
mod failure;
mod ini;
mod login;
mod mfa;
pub mod presign;
mod providers;
mod sdk;
mod session;
pub mod settings;
pub mod source;
pub mod target;

pub use session::{Options, Session};
