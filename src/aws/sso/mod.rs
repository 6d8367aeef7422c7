//! Logins to IAM Identity Center. They are kept in the AWS CLI's files, so each tool accepts the other's.

#[allow(dead_code, reason = "`login` is about to call it")]
pub mod device_flow;
pub(super) mod login;
