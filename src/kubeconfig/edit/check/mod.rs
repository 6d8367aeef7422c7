//! The one check. It resolves every context before and after an edit, as kubectl would, and refuses
//! the edit unless each is what was asked for or what it was. It knows nothing of how the planner works.

mod effect;
mod promises;
mod secrets;

use super::{request::Edit, scope::Scope};
use crate::{error::Result, kubeconfig::files::Files};
use promises::Promises;
pub use promises::Renewal;
use std::collections::BTreeSet;

/// The contexts that the edit does not name and yet renews.
pub fn check(scope: &Scope, edit: &Edit, after: &Files) -> Result<BTreeSet<(Renewal, String)>> {
    let promises = Promises::of(scope, edit);
    let mut renewals = promises.hold(&scope.files, after)?;
    // A named file is also read without the members before it.
    if let Some(named @ 1..) = scope.named {
        renewals.extend(promises.hold(&scope.seen, &after.starting_at(named))?);
    }
    secrets::refuse_exposure(scope, edit, after)?;
    Ok(renewals)
}
