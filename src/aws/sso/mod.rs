//! Logins to IAM Identity Center. They are kept in the AWS CLI's files, so each tool accepts the other's.
//!
//! `login` reads and refreshes a stored login. `new_login` makes one, with `code_flow` or
//! `device_flow`, and `automatic` decides when the exec plugin may do that by itself. `accounts` lists
//! what a login gives access to.

pub mod accounts;
pub(super) mod automatic;
mod callback;
mod code_flow;
mod device_flow;
pub(super) mod login;
pub mod logout;
pub mod new_login;
pub mod new_session;
mod oidc;
pub mod portal;
mod registration;
mod start_url;
