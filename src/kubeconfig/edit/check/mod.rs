//! The one check. It resolves every context before and after an edit, as kubectl would, and refuses
//! the edit unless each is what was asked for or what it was. It knows nothing of how the planner works.

mod effect;
mod promises;
mod secrets;

use super::{request::Edit, scope::Scope};
use crate::{
    kubeconfig::{files::Files, model::Section},
    report::{Code, Result},
};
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
    refuse_unasked_switch(edit, &scope.files, after)?;
    secrets::refuse_exposure(scope, edit, after)?;
    Ok(renewals)
}

/// Only an edit that switches, or that removes the current context, may leave kubectl on another one.
fn refuse_unasked_switch(edit: &Edit, before: &Files, after: &Files) -> Result<()> {
    let (Some(was), Some(now)) = (before.current(), after.current()) else {
        return Ok(());
    };
    let is_asked_for = match edit {
        Edit::Use { .. } | Edit::UnsetCurrent => true,
        Edit::Upsert(request) => {
            request.current.is_some() || request.remove.iter().any(|name| name == was)
        }
        Edit::Remove(names) => names.iter().any(|name| name == was),
        Edit::Rename { .. } | Edit::SetNamespace { .. } | Edit::ReplaceUsers(_) => false,
    };
    // A context is the same one, under whatever name, if the same member holds it.
    let holder = |files: &Files, name: &str| files.index_of(Section::Context, name);
    let stays = match (holder(before, was), holder(after, now)) {
        (Some(one), Some(other)) => one == other,
        _ => true,
    };
    if is_asked_for || stays || matches!(edit, Edit::Upsert(_)) && was == now {
        return Ok(());
    }
    Err(Code::Usage
        .error(format!("another file in KUBECONFIG has a context `{was}` too, and kubectl would go from one to the other"))
        .hint("switch to another context first, with `kubemoor config use`"))
}
