//! Plans the edits that change no cluster and no user.

use super::scope::{Draft, Scope};
use crate::{
    kubeconfig::model::{Context, EntryChange, Section},
    report::{Code, Result},
    sys::process::paste::operand,
};

pub fn switch(scope: &Scope, name: &str, draft: &mut Draft) -> Result<()> {
    let context = scope.require_context(name)?;
    if scope.seen.server_of(context.entry).is_none()
        && scope.files.server_of(context.entry).is_none()
    {
        return Err(Code::Kubeconfig
            .error(format!(
                "context `{name}` is dangling: it has no server, so kubectl would connect to localhost"
            ))
            .hint("add the cluster again, or remove the context"));
    }
    let is_current = scope.seen.current() == Some(name);
    if scope.access[scope.default].writable || !is_current {
        draft.set_current(scope.default, name);
    }
    Ok(())
}

/// Clears every member, because kubectl would otherwise take the current context of a later one.
pub fn unset_current(scope: &Scope, draft: &mut Draft) {
    for (index, member) in scope.files.members.iter().enumerate() {
        if scope.may_edit(index) && member.config.current().is_some() {
            draft.set_current(index, "");
        }
    }
}

pub fn set_namespace(scope: &Scope, name: &str, namespace: &str, draft: &mut Draft) -> Result<()> {
    let context = scope.require_context(name)?;
    let body = Context(context.entry.body()).in_namespace(Some(namespace));
    draft.put(context.index, Section::Context, name, body);
    Ok(())
}

pub fn rename(scope: &Scope, old: &str, new: &str, draft: &mut Draft) -> Result<()> {
    let context = scope.require_context(old)?;
    if old == new {
        return Ok(());
    }
    if let Some(taken) = scope.files.find(Section::Context, new) {
        return Err(Code::Usage
            .error(format!(
                "context `{new}` already exists, in {}",
                taken.member.path.display()
            ))
            .hint(format!(
                "choose another name, or remove that one first: kubemoor config remove {}",
                operand(new)
            )));
    }
    let change = EntryChange::RenameTo(new.to_owned());
    draft.change(context.index, Section::Context, old, change);
    let current_holder = scope.files.current_holder();
    for (index, member) in scope.files.members.iter().enumerate() {
        // Read on its own, a member with a context of that name means its own.
        let means_its_own = index != context.index && member.config.has(Section::Context, old);
        let sets_the_current = current_holder.is_some_and(|holder| holder.path == member.path);
        let follows = sets_the_current || !means_its_own;
        if scope.may_edit(index) && follows && member.config.current() == Some(old) {
            draft.set_current(index, new);
        }
    }
    Ok(())
}
