//! Where credentials come from. Choosing a source reads settings only; nothing here fetches.

mod choice;
pub mod go_sdk;
mod kinds;

pub use choice::{Choice, choose, session_portal, sso_portal};
pub use kinds::{CredentialSource, Role, SsoIdentity, SsoPortal, SsoRole};
