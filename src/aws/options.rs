//! What a command asks of a session, beyond what the AWS configuration says.

use super::{
    cache,
    source::{Role, SsoIdentity},
};
use std::{path::PathBuf, time::Duration};

/// Has no `Debug`: it holds an MFA code.
#[derive(Clone, Default)]
pub struct Options {
    pub region: Option<String>,
    /// STS is asked in this region if it cannot be reached in `region`, or is not activated there.
    pub spare_region: Option<String>,
    pub profile: Option<String>,
    /// Replaces the profile, and every other source of credentials.
    pub sso: Option<SsoIdentity>,
    /// Assumed on top of whatever the profile gives.
    pub role: Option<Role>,
    pub mfa_code: Option<String>,
    /// Never prompt.
    pub unattended: bool,
    /// The Kubernetes client has not given us its stdin. It may still show our stderr to a person.
    pub client_keeps_stdin: bool,
    /// The Kubernetes client says that it is interactive, so a login that has ended may be made anew.
    pub client_is_interactive: bool,
    /// Set if only a token for this cluster is wanted. Static keys then stay off the network, even
    /// if no region is set.
    pub signs_for: Option<String>,
    pub cache: cache::CacheMode,
    /// Whether the expiring output of a `credential_process` is cached too.
    pub cache_process: bool,
    pub ca_bundle: Option<PathBuf>,
    pub eks_endpoint: Option<String>,
    /// The address of an emulator, which tokens are then signed for.
    pub emulator: Option<String>,
    pub connect_timeout: Option<Duration>,
    pub read_timeout: Option<Duration>,
    /// For one call with its retries, in place of the usual 30 seconds.
    pub deadline: Option<Duration>,
}
