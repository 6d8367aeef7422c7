//! Adds and removes the protection of contexts, and keeps every other edit from doing either.
//!
//! Each protected context has its own id, so its user differs from every other. The planner then gives
//! it a user of its own, as it does for any context whose credentials would change another's.

use super::{
    Protection, Viewer,
    entry::{self, is_protected, user_of},
};
use crate::{
    eks::{
        plugin::is_kubemoor,
        recognise::{ArgumentParser, EksEntry, Recognition, TokenProgram, recognise},
        register::arn_of,
    },
    kubeconfig::{
        edit::{Candidate, Edit, EditPlan, EntryRequest, NameClaim, Scope, Wanted},
        files::Files,
        locate::command_on,
        model::{Cluster, Section, User},
    },
    report::{Code, Error, Result, text::server_identity},
    sys::{digest::digest, process::paste::operand},
};
use indexmap::IndexMap;
use serde_json::Value;
use std::collections::{HashMap, HashSet};

const ID_LENGTH: usize = 12;

/// A context as it is now, for [`protect`] or [`unprotect`] to change.
pub fn as_it_is(scope: &Scope, name: &str) -> Result<Wanted> {
    let bodies = scope.seen.resolve(name)?;
    let request = |body: &Value, own: &str, claim| EntryRequest {
        body: body.clone(),
        candidates: vec![
            Candidate::new(own, claim),
            Candidate::new(name, NameClaim::Share),
        ],
        numbered: format!("{name}@"),
    };
    let context = bodies.context();
    let cluster = context.cluster().unwrap_or_default();
    Ok(Wanted {
        name: name.to_owned(),
        settings: Value::Null,
        cluster: request(&bodies.cluster, cluster, NameClaim::Keep),
        user: (context.user()).map(|user| request(&bodies.user, user, NameClaim::Replace)),
        described_arn: None,
    })
}

/// Fails unless kubemoor gives the context its tokens.
pub fn protect(
    scope: &Scope,
    wanted: &mut Wanted,
    viewer: Option<&Viewer>,
    parse: ArgumentParser,
) -> Result<()> {
    let entry = kubemoor_entry(scope, wanted, parse)?;
    if viewer.is_some_and(|viewer| is_own_identity(viewer, &entry)) {
        return Err(Code::Usage
            .error(format!(
                "context `{}` signs as that viewer already, so nothing would be protected",
                wanted.name
            ))
            .hint("name an identity that the cluster only allows to read, or name no viewer"));
    }
    let id = entry
        .protection
        .map_or_else(|| new_id(wanted), |old| old.id);
    if let Some(user) = &mut wanted.user {
        entry::write(&mut user.body, &id, viewer);
    }
    Ok(())
}

pub fn unprotect(wanted: &mut Wanted) -> Result<()> {
    match &mut wanted.user {
        Some(user) if Protection::of_user(User(&user.body)).is_some() => {
            entry::remove_protection(&mut user.body);
            Ok(())
        }
        _ => Err(Code::Kubeconfig
            .error(format!(
                "this version of kubemoor cannot read the protection of context `{}`",
                wanted.name
            ))
            .hint("upgrade kubemoor, or remove the user's exec arguments up to `--` in an editor")),
    }
}

/// The EKS entry of a wanted context, if it has one that kubemoor understands.
pub fn eks_entry(wanted: &Wanted, parse: ArgumentParser) -> Option<EksEntry> {
    recognise(User(&wanted.user.as_ref()?.body).exec()?, parse).entry()
}

fn kubemoor_entry(scope: &Scope, wanted: &Wanted, parse: ArgumentParser) -> Result<EksEntry> {
    let user = User(wanted.user.as_ref().map_or(&Value::Null, |user| &user.body));
    let reason = match user.exec().map(|exec| recognise(exec, parse)) {
        _ if user.has_static_credentials() => "its user has static credentials".to_owned(),
        Some(Recognition::Eks(entry)) if entry.program == TokenProgram::Kubemoor => {
            return Ok(*entry);
        }
        Some(Recognition::Unclear(reason)) => reason,
        _ => "its user does not run kubemoor".to_owned(),
    };
    Err(Code::Usage
        .error(format!("cannot protect context `{}`: {reason}", wanted.name))
        .hint("only an EKS context that gets its tokens from kubemoor can be protected; nothing was changed")
        .hint(format!("if it runs `aws` or `aws-iam-authenticator`, first run: {}", command(scope, "migrate"))))
}

fn is_own_identity(viewer: &Viewer, entry: &EksEntry) -> bool {
    let role = entry.target.identity.role_arn.as_ref();
    match viewer {
        Viewer::Role(arn) => role == Some(arn),
        Viewer::Profile(name) => {
            role.is_none()
                && entry.target.identity.sso.is_none()
                && entry.profile_or_default() == name
        }
    }
}

/// The id is not random, so that a dry run shows what the write will be.
fn new_id(wanted: &Wanted) -> String {
    let server = Cluster(&wanted.cluster.body).address().unwrap_or_default();
    let exec = wanted
        .user
        .as_ref()
        .and_then(|user| User(&user.body).exec());
    let variables = exec.into_iter().flat_map(|exec| exec.variables());
    // The entry's AWS_PROFILE is part of its identity, but its other variables may hold secrets.
    let profiles = variables.filter_map(|(name, value)| (name == "AWS_PROFILE").then_some(value));
    shortened(digest(
        [wanted.name.clone(), server].into_iter().chain(profiles),
    ))
}

fn shortened(digest: String) -> String {
    digest.chars().take(ID_LENGTH).collect()
}

/// Gives `user` the protection that the context of this name has now, if any, and returns that.
pub fn carry_over(
    scope: &Scope,
    name: &str,
    user: Option<&mut Value>,
) -> Result<Option<Protection>> {
    let Some(old) = Protection::of_context(&scope.seen, name) else {
        return Ok(None);
    };
    let runs_kubemoor = |body: &&mut Value| {
        User(body).exec().is_some_and(is_kubemoor) && !User(body).has_static_credentials()
    };
    let user = user.filter(runs_kubemoor).ok_or_else(|| {
        would_lose(scope, name)
            .hint("its new user does not run kubemoor; to keep both, pass --alias NAME")
    })?;
    entry::write(user, &old.id, old.viewer.as_ref());
    Ok(Some(old))
}

/// Whether an edit is one of `config protect` or `config unprotect`.
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    KeepProtection,
    ChangeProtection,
}

/// Keeps the protection of each context that the edit writes, and keeps a new protection's id unique.
pub fn prepare(scope: &Scope, edit: &mut Edit, intent: Intent) -> Result<()> {
    let Edit::Upsert(request) = edit else {
        return Ok(());
    };
    let mut holders = None;
    for wanted in &mut request.contexts {
        let user = wanted.user.as_mut().map(|user| &mut user.body);
        let is_carried_over =
            intent == Intent::KeepProtection && carry_over(scope, &wanted.name, user)?.is_some();
        if is_carried_over && stays_on_its_cluster(&scope.seen, wanted) {
            continue;
        }
        let protection =
            (wanted.user.as_ref()).and_then(|user| Protection::of_user(User(&user.body)));
        let Some(protection) = protection else {
            continue;
        };
        // A shell or an unlock for the old cluster must not reach the new one.
        let mut id = match is_carried_over {
            true => new_id(wanted),
            false => protection.id,
        };
        let holders = holders.get_or_insert_with(|| contexts_by_id(&scope.files));
        while (holders.get(&id)).is_some_and(|names| names.iter().any(|name| *name != wanted.name))
        {
            id = shortened(digest([id]));
        }
        if let Some(user) = &mut wanted.user {
            entry::write(&mut user.body, &id, protection.viewer.as_ref());
        }
        holders.entry(id).or_default().push(wanted.name.clone());
    }
    Ok(())
}

/// An EKS cluster that was recreated under its ARN is the same one.
fn stays_on_its_cluster(files: &Files, wanted: &Wanted) -> bool {
    files
        .find(Section::Context, &wanted.name)
        .is_some_and(|old| {
            let arn = old.entry.reference(Section::Cluster).map(arn_of);
            files.server_of(old.entry).map(server_identity)
                == Cluster(&wanted.cluster.body).address()
                || arn.is_some() && arn == wanted.described_arn.as_deref()
        })
}

fn contexts_by_id(files: &Files) -> HashMap<String, Vec<String>> {
    let mut contexts: HashMap<_, Vec<_>> = HashMap::new();
    for name in files.names(Section::Context) {
        if let Some(protection) = Protection::of_context(files, name) {
            contexts
                .entry(protection.id)
                .or_default()
                .push(name.to_owned());
        }
    }
    contexts
}

/// Refuses a plan in which a context loses its protection without `config unprotect`, or in which the
/// protection of a context that the edit does not name changes at all.
pub fn check(scope: &Scope, edit: &Edit, plan: &EditPlan, intent: Intent) -> Result<()> {
    let (named, removed): (HashSet<&str>, &[String]) = match edit {
        Edit::Upsert(request) => {
            let names = request.contexts.iter().map(|wanted| wanted.name.as_str());
            (names.collect(), &request.remove)
        }
        Edit::ReplaceUsers(_) => Default::default(),
        // The other edits write no user, and point no context at another one.
        _ => return Ok(()),
    };
    let changes = plan.changes().values();
    let written_users: HashSet<_> = changes
        .flat_map(|changes| changes.bodies(Section::User).map(|(name, _)| name))
        .collect();
    let named_member_on = plan.after.starting_at(scope.named.unwrap_or(0));
    for (before, after) in [(&scope.files, &plan.after), (&scope.seen, &named_member_on)] {
        for (name, context) in before.entries(Section::Context) {
            let user = context.entry.reference(Section::User).unwrap_or_default();
            if named.contains(name) {
                let loses_it = is_protected(before, name) && !is_protected(after, name);
                if loses_it && intent == Intent::KeepProtection {
                    return Err(would_lose(scope, name));
                }
            } else if written_users.contains(user)
                && !removed.iter().any(|gone| gone == name)
                && settings(before, name) != settings(after, name)
            {
                return Err(Code::Usage
                    .error(format!(
                        "the edit would change the protection of context `{name}`, which has the user `{user}`"
                    ))
                    .hint("a protected context needs a user of its own: leave out --user-alias, or give it a new name"));
            }
        }
    }
    Ok(())
}

fn settings(files: &Files, context: &str) -> (bool, Option<(String, Option<Viewer>)>) {
    let protection = Protection::of_context(files, context);
    let settings = protection.map(|protection| (protection.id, protection.viewer));
    (is_protected(files, context), settings)
}

/// The contexts of `after` that have gained or lost a protection or a viewer.
pub fn with_changed_protection<'a>(before: &Files, after: &'a Files) -> Vec<&'a str> {
    let names = after.names(Section::Context);
    names
        .filter(|name| settings(before, name) != settings(after, name))
        .collect()
}

fn would_lose(scope: &Scope, name: &str) -> Error {
    let unprotect = command(scope, "unprotect");
    Code::Usage
        .error(format!("context `{name}` would lose its protection"))
        .hint(format!(
            "if that is meant, first run: {unprotect} {}",
            operand(name)
        ))
}

/// A `config` command for the same files as this edit.
fn command(scope: &Scope, subcommand: &str) -> String {
    let file = scope.named.map(|named| &*scope.files.members[named].path);
    command_on(file, &format!("kubemoor config {subcommand}"))
}

/// Protection never passes to another context. So that a second way to a protected cluster does not go
/// unnoticed, an unprotected context on it gets one warning: when it is added, or when the other is protected.
pub fn warn_of_open_twins(scope: &Scope, edit: &Edit, plan: &mut EditPlan) {
    let Edit::Upsert(request) = edit else {
        return;
    };
    let (before, after) = (&scope.files, &plan.after);
    let is_new = |name: &str| before.find(Section::Context, name).is_none();
    let is_newly_protected = |name: &str| is_protected(after, name) && !is_protected(before, name);
    let written = request.contexts.iter().map(|wanted| wanted.name.as_str());
    let mut by_server: IndexMap<_, Vec<_>> = written
        .filter(|name| is_new(name) || is_newly_protected(name))
        .filter_map(|name| Some((server(after, name)?, Vec::new())))
        .collect();
    if by_server.is_empty() {
        return;
    }
    for name in after.names(Section::Context) {
        if let Some(names) = server(after, name).and_then(|server| by_server.get_mut(&server)) {
            names.push(name);
        }
    }
    for names in by_server.into_values() {
        let (protected, open): (Vec<_>, Vec<_>) =
            (names.into_iter()).partition(|name| is_protected(after, name));
        for name in open {
            let mut others = protected.iter();
            if let Some(other) = others.find(|other| is_new(name) || is_newly_protected(other)) {
                let new = if is_new(name) { "the new " } else { "" };
                plan.messages.warnings.push(format!(
                    "{new}context `{name}` is not protected, although `{other}` on the same cluster is; to protect it: {} {}",
                    command(scope, "protect"),
                    operand(name)
                ));
            }
        }
    }
}

pub fn server(files: &Files, context: &str) -> Option<String> {
    let context = files.find(Section::Context, context)?;
    files.server_of(context.entry).map(server_identity)
}

/// The protected contexts of `before` that are unprotected in `after`, which may have them under an
/// earlier name. This is for a whole file that replaces another.
pub fn lost<'a>(before: &'a Files, after: &Files) -> Vec<&'a str> {
    let is_exposed = |name: &str| user_of(after, name).is_some() && !is_protected(after, name);
    let new_and_exposed: HashSet<_> = after
        .names(Section::Context)
        .filter(|name| before.find(Section::Context, name).is_none() && is_exposed(name))
        .filter_map(|name| server(after, name))
        .collect();
    let loses_it = |name: &&str| match after.find(Section::Context, name) {
        Some(_) => is_exposed(name),
        None => server(before, name).is_some_and(|server| new_and_exposed.contains(&server)),
    };
    let names = before.names(Section::Context);
    names
        .filter(|name| is_protected(before, name))
        .filter(loses_it)
        .collect()
}
