//! Fetches credentials: one file for each source that has to be asked for them.

pub mod aws_login;
mod container;
pub mod instance;
mod issued;

mod process;
pub mod prompt;
mod role;
mod sso;

use super::{api::Api, source::CredentialSource};
use crate::report::{Code, Result};
use aws_credential_types::Credentials;

/// Several times the largest session token that AWS issues. Percent-encoded, a key and a token of
/// this size together still fit in a URL.
const SIZE_LIMIT: usize = 16 << 10;

pub fn fetch(api: &Api, source: &CredentialSource) -> Result<Credentials> {
    let credentials = match source {
        CredentialSource::Keys { keys, .. } => keys.clone(),
        CredentialSource::Role { role, source } => {
            let caller = fetch(api, source)?;
            role::assume(api, role, &caller, source)?
        }
        CredentialSource::WebIdentity { role, token_file } => {
            role::assume_with_web_identity(api, role, token_file)?
        }
        CredentialSource::Sso(role) => sso::fetch(api, role)?,
        CredentialSource::ConsoleLogin { profile, session } => {
            aws_login::fetch(api, profile, session)?
        }
        CredentialSource::Process { profile, command } => process::fetch(api, profile, command)?,
        CredentialSource::Container => container::fetch(api)?,
        CredentialSource::Instance => instance::fetch(&api.settings)?,
    };
    check_size(&credentials, source)?;
    api.secrets.add_credentials(&credentials);
    Ok(credentials)
}

fn check_size(credentials: &Credentials, source: &CredentialSource) -> Result<()> {
    let size = credentials.access_key_id().len()
        + credentials.secret_access_key().len()
        + credentials.session_token().unwrap_or_default().len();
    if size <= SIZE_LIMIT {
        return Ok(());
    }
    Err(Code::Credentials
        .error(format!(
            "the credentials ({source}) are larger than the limit of {} KiB",
            SIZE_LIMIT >> 10
        ))
        .hint("check that the key, the secret and the session token hold nothing else"))
}
