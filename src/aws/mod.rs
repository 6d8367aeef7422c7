//! AWS: who we are, the token that says so, and what EKS knows of a cluster.

mod api;
pub mod arn;
pub mod cache;
mod credentials;
pub mod eks;
mod region;
mod session;
pub mod settings;
pub mod source;
pub mod target;
pub mod token;

pub use eks as cluster;
pub use session::{Options, Session};
