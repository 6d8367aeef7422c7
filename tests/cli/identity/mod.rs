//! AWS identities, logins and calls, and their errors.

mod authenticator;
mod automatic_login;
mod aws_errors;
mod browser_login;
mod caching;
mod connections;
mod fleet;
mod limits;
mod login;
mod logout;
mod mfa;
mod status;
mod token_context;
mod usage;
mod without_profile;
