//! AWS: credentials, the EKS token that is signed with them, and EKS's descriptions of clusters.
//!
//! `settings` reads the configuration, `source` chooses where credentials come from, and
//! `credentials` fetches them. `api` makes every call. A `Session` joins these for one identity,
//! and `fleet` opens many sessions at once.

mod api;
pub mod arn;
pub mod cache;
mod credentials;
pub mod eks;
pub mod file_variables;
pub mod fleet;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod login_file;
pub mod logins;
mod options;
mod paging;
mod region;
mod session;
pub mod settings;
pub mod source;
pub mod sso;
mod sts;
pub mod target;
pub mod token;

pub use api::Pools;
pub use options::Options;
pub use session::Session;
