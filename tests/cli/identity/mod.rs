//! Identities, logins and the messages about them.
