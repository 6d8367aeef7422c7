//! Identities, logins and the messages about them.

mod authenticator;
mod caching;
mod contexts;
mod fleet;
mod limits;
mod login;
mod messages;
mod prompts;
mod usage;
