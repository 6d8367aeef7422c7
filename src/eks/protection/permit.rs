//! The permission that `shell`, `exec` and `run` give their child for the contexts that were named.
//!
//! It is passed in two variables, so it also reaches a client that reads the user's own kubeconfig.
//! One lists the protections' keys. The other names a file that the command keeps locked, so that the
//! permit ends with the command, even if that is killed and its children live on.

use super::Protection;
use crate::sys::{environment::Environment, fs::claim::Claim};
use std::{ffi::OsString, path::Path};

const KEYS_VARIABLE: &str = "KUBEMOOR_PERMIT";
const HOLDER_VARIABLE: &str = "KUBEMOOR_PERMIT_HOLDER";

/// The variables for a child that may use exactly these protected contexts, while the claim at `holder`
/// lasts. `None` unsets a variable, so that the child does not inherit an enclosing command's permit.
pub fn variables(
    protections: impl IntoIterator<Item = Protection>,
    holder: &Path,
) -> [(&'static str, Option<OsString>); 2] {
    let keys: Vec<_> = protections.into_iter().map(|found| found.key()).collect();
    let holder = std::path::absolute(holder).unwrap_or_else(|_| holder.to_owned());
    [
        (KEYS_VARIABLE, keys.join(",").into()),
        (HOLDER_VARIABLE, holder.into()),
    ]
    .map(|(name, value)| (name, (!keys.is_empty()).then_some(value)))
}

pub(super) fn covers(protection: &Protection, environment: &Environment) -> bool {
    let keys = environment.get(KEYS_VARIABLE).unwrap_or_default();
    keys.split(',').any(|key| key == protection.key())
        && environment
            .path(HOLDER_VARIABLE)
            .is_some_and(|holder| Claim::is_held(&holder))
}
