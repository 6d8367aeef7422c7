//! The edit that brings back what a member has lost since an earlier version, and keeps all else.

use super::{
    request::{Candidate, EntryRequest, NameClaim, Upsert, Wanted},
    scope::Scope,
};
use crate::kubeconfig::{
    files::{Files, Located},
    model::{Config, Resolved, Section},
};
use serde_json::Value;

pub struct Recovery {
    pub request: Upsert,
    /// Lost contexts that had no server or no user in the earlier version either.
    pub incomplete: Vec<String>,
    /// Contexts whose names are in use for another server than in the earlier version.
    pub displaced: Vec<String>,
}

/// Each lost context comes back exactly as it was. Where a newer entry has taken the name of its
/// cluster or user, it gets one of its own.
pub fn recovery(scope: &Scope, member: usize, earlier: &Config) -> Recovery {
    let mut then = scope.files.clone();
    then.members[member].config = earlier.clone();
    then.members[member].exists = true;
    let mut request = Upsert {
        destination: Some(member),
        earlier: earlier.source(),
        ..Upsert::default()
    };
    let (mut incomplete, mut displaced) = (Vec::new(), Vec::new());
    for (name, context) in then.entries(Section::Context) {
        let present = scope.files.find(Section::Context, name);
        if let Some(present) = present
            && !has_lost_a_part(&scope.files, present, context)
        {
            let earlier_server = then.server_of(context.entry);
            if earlier_server.is_some() && earlier_server != scope.files.server_of(present.entry) {
                displaced.push(name.to_owned());
            }
            continue;
        }
        match then.resolve(name) {
            Ok(resolved) => request
                .contexts
                .push(wanted(name, resolved, present.is_some())),
            Err(_) if present.is_none() => incomplete.push(name.to_owned()),
            Err(_) => {}
        }
    }
    for section in Section::REFERENCED {
        let is_lost = |(name, _): &(&str, _)| scope.files.find(section, name).is_none();
        let lost = earlier.entries(section).filter(is_lost);
        let lost = lost.map(|(name, entry)| (section, name.to_owned(), entry.body().clone()));
        request.unreferenced.extend(lost);
    }
    let is_back = |name: &&str| request.contexts.iter().any(|wanted| wanted.name == *name);
    if scope.files.current().is_none() {
        request.current = earlier.current().filter(is_back).map(str::to_owned);
    }
    Recovery {
        request,
        incomplete,
        displaced,
    }
}

/// Whether a context still refers to what it did, and some of that is gone.
fn has_lost_a_part(files: &Files, present: Located, earlier: Located) -> bool {
    let is_same = |section| present.entry.reference(section) == earlier.entry.reference(section);
    let is_gone = |section| {
        present.entry.reference(section).is_some()
            && files.referenced(present.entry, section).is_none()
    };
    Section::REFERENCED.into_iter().all(is_same) && Section::REFERENCED.into_iter().any(is_gone)
}

fn wanted(name: &str, resolved: Resolved, keeps_settings: bool) -> Wanted {
    let entry = |entry_name: &str, body: &Value| {
        let wanted = Candidate::new(entry_name, NameClaim::Keep);
        EntryRequest::qualified(body.clone(), wanted, name, NameClaim::Keep)
    };
    let context = resolved.context();
    Wanted {
        name: name.to_owned(),
        cluster: entry(context.cluster().unwrap_or_default(), &resolved.cluster),
        user: context.user().map(|user| entry(user, &resolved.user)),
        settings: if keeps_settings {
            Value::Null
        } else {
            resolved.context.clone()
        },
        described_arn: None,
    }
}
