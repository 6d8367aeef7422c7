//! From a source to credentials.

mod mfa;
mod process;
pub mod role;
mod sso;
