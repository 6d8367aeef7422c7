//! Builds the edits with which `sync` adds a context or refreshes an existing one.

use super::known::{self, Known};
use crate::{
    eks::{
        client, plugin,
        recognise::TokenProgram,
        register::{Registrar, Registration},
    },
    kubeconfig::{
        edit::{Candidate, NameClaim, Wanted},
        files::Files,
        model::{Cluster, Section, User},
    },
    kubernetes::exec::V1_BETA,
    report::Result,
};
use serde_json::Value;

/// The user did not ask for this cluster by name, so adding it never replaces an existing user entry.
pub fn addition(registrar: &Registrar, new: &Registration, name: &str) -> Wanted {
    let mut wanted = registrar.wanted_as(new, name);
    for candidate in wanted.user.iter_mut().flat_map(|user| &mut user.candidates) {
        candidate.claim = NameClaim::Keep;
    }
    if let Some(alias) = &new.options.alias {
        wanted.settings = known::recording(&Value::Null, alias);
    }
    wanted
}

/// A cluster entry that was pointed at a tunnel by hand.
pub struct Tunnel<'a> {
    name: &'a str,
    body: Value,
}

pub fn tunnel_of<'a>(
    known: &Known<'a>,
    files: &Files,
    endpoint: &str,
) -> Result<Option<Tunnel<'a>>> {
    let context = known.context.entry;
    let cluster = files
        .referenced(context, Section::Cluster)
        .filter(|found| client::is_tunnelled(Cluster(found.entry.body()), endpoint));
    let Some((name, cluster)) = context.reference(Section::Cluster).zip(cluster) else {
        return Ok(None);
    };
    let body = cluster.anchored()?;
    Ok(Some(Tunnel { name, body }))
}

/// With a tunnel, the context gets that cluster entry as it is, in place of the endpoint that EKS gives.
pub fn through(tunnel: Option<&Tunnel>, mut wanted: Wanted) -> Wanted {
    if let Some(Tunnel { name, body }) = tunnel {
        wanted.cluster.body = body.clone();
        wanted.cluster.candidates = vec![Candidate::new(name, NameClaim::Keep)];
        wanted.described_arn = None;
    }
    wanted
}

/// The context keeps its name and its user, and gets the cluster's present address and authority.
pub fn refresh(registrar: &Registrar, new: &Registration, known: &Known) -> Result<Wanted> {
    let mut wanted = registrar.wanted_as(new, known.name);
    if new.options.alias.as_deref() == Some(known.name) {
        wanted.settings = known::recording(known.context.entry.body(), known.name);
    }
    if let Some(request) = &mut wanted.user {
        request.body = known.user.anchored()?;
        let own = known
            .context
            .entry
            .reference(Section::User)
            .unwrap_or_default();
        request
            .candidates
            .insert(0, Candidate::new(own, NameClaim::Replace));
    }
    Ok(wanted)
}

/// Makes an existing user entry sign with the AWS files that were synced, and with `profile` even if
/// the environment has access keys.
pub fn update_plugin(user: &mut Value, new: &Registration, known: &Known, profile: Option<&str>) {
    let (entry, mut exec) = (&known.entry, User::exec_mut(user));
    // An entry that names no profile is meant to sign as whoever runs kubectl.
    let is_tied = entry.profile().is_some() || new.options.alias.as_deref() == Some(known.name);
    let missing = profile.filter(|_| is_tied && entry.target.identity.profile.is_none());
    let mut arguments = entry.arguments.clone();
    arguments.extend(missing.map(|profile| format!("--profile={profile}")));
    let takes_over = match entry.program {
        TokenProgram::Kubemoor => new.plugin.command.is_chosen,
        // It has no flag for a profile.
        TokenProgram::Authenticator => missing.is_some(),
        TokenProgram::AwsCli => false,
    };
    if takes_over {
        plugin::take_over(&mut exec, &new.plugin.command, &arguments, V1_BETA);
    } else if missing.is_some() {
        let command = exec.view().command().unwrap_or_default().to_owned();
        exec.set_command(&command, &arguments);
    }
    if is_tied && (entry.program == TokenProgram::Kubemoor || missing.is_some()) {
        for (name, value) in &new.plugin.file_variables {
            exec.set_variable(name, value);
        }
    }
}
