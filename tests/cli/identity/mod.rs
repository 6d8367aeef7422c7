//! AWS identities, logins and calls, and their errors.

mod authenticator;
mod aws_errors;
mod caching;
mod connections;
mod fleet;
mod limits;
mod login;
mod mfa;
mod token_context;
mod usage;
mod without_profile;
