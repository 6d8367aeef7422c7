//! The namespaces of a context's cluster.

use super::{client, protection::Gate};
use crate::{
    kubeconfig::files::Files,
    report::{
        self, Code, Result,
        text::{name_list, nearest_names},
    },
    sys::environment::Environment,
};
use std::{
    io::{self, IsTerminal},
    time::{Duration, Instant},
};

/// The deadline when the user has asked for the list.
pub const DEADLINE: Duration = Duration::from_secs(20);
/// The deadline for checking a name or for tab completion, which nobody wants to wait for.
pub const SHORT_DEADLINE: Duration = Duration::from_secs(2);

/// Kubernetes takes only a DNS label, so any other name would fail every later call.
pub fn check_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if name.len() <= 63 && name.chars().all(is_allowed) && name.trim_matches('-') == name {
        return Ok(());
    }
    Err(Code::Usage
        .error(format!("`{name}` cannot be the name of a namespace"))
        .hint("a namespace name has up to 63 lower-case letters, digits and hyphens, and no hyphen at either end"))
}

/// Sorted. `limit` covers the exec plugin and the API server together.
pub fn list(
    files: &Files,
    context: &str,
    limit: Duration,
    environment: &Environment,
) -> Result<Vec<String>> {
    let deadline = Instant::now() + limit;
    let bodies = files.resolve(context)?;
    // The plugin would refuse too, but its message would be hidden, and each Tab would record a failure.
    if let Some(gate) = Gate::of_context(files, context) {
        gate.require_access(environment)?;
    }
    let ask = || {
        let credential = client::credential(bodies.user(), bodies.cluster(), limit)?;
        let mut server = client::server(bodies.cluster(), credential.as_ref(), environment)?;
        server.headers = client::headers(&credential.unwrap_or_default(), bodies.user())?;
        server.namespaces(deadline)
    };
    let mut names = ask().map_err(|error| {
        error
            .about(format!("cannot list the namespaces of context `{context}`"))
            .hint("`kubemoor doctor` checks the context; a namespace can be set by name without a list")
    })?;
    // The names come from the server, and end up on a terminal or in a shell's command line.
    names.retain(|name| !name.is_empty() && check_name(name).is_ok());
    names.sort();
    Ok(names)
}

/// A name is checked against the cluster only on a terminal, so that a script never waits for the network.
pub fn is_check_wanted(is_forced: bool) -> bool {
    !is_forced
        && io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && io::stderr().is_terminal()
}

/// Refuses a namespace that the context's cluster does not have. The name is accepted if the cluster does
/// not answer in time, or does not let this user list its namespaces.
pub fn refuse_if_absent(
    files: &Files,
    context: &str,
    namespace: &str,
    environment: &Environment,
) -> Result<()> {
    let names = match list(files, context, SHORT_DEADLINE, environment) {
        Ok(names) => names,
        Err(error) => {
            report::trace(error.message);
            return Ok(());
        }
    };
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    if names.contains(&namespace) {
        return Ok(());
    }
    Err(Code::Usage
        .error(format!(
            "the cluster of context `{context}` has no namespace `{namespace}`"
        ))
        .hint(format!(
            "the nearest names: {}",
            name_list(nearest_names(namespace, &names))
        ))
        .hint("to set it anyway, add --force"))
}
