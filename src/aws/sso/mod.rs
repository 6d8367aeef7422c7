//! Logins to IAM Identity Center. They are kept in the AWS CLI's files, so each tool accepts the other's.

pub mod accounts;
pub mod device_flow;
pub(super) mod login;
pub mod portal;
