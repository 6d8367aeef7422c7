//! Identities, logins and the messages about them.

mod authenticator;
mod caching;
mod limits;
mod login;
mod messages;
mod prompts;
mod usage;
