//! Keeps the files of `kubemoor path` from outliving a change of their context's protection.
//!
//! Such a file has a copy of the context's user, so it would still get a token after `config protect`.
//! It does not record which context that was, and `--alias` may have renamed it. So the copy is not
//! rewritten, which could give it another identity. It is made to fail until `path` is run again.
//! Removing the file would not do, because clients take a missing kubeconfig to mean localhost.

use super::{credentials, generate, state};
use crate::{
    eks::protection::edits::{server, with_changed_protection},
    kubeconfig::{files::Files, model::Section},
    report::{self, Result, text::name_list},
    sys::{
        environment::Environment,
        fs::private::{self, Durability},
    },
};
use std::path::{Path, PathBuf};

/// Where `path` writes: the state directory and, for a container without a writable HOME, a fallback.
pub fn directories(environment: &Environment) -> (Option<PathBuf>, PathBuf) {
    let state = environment.state_directory();
    let usual = state.map(|state| private::own_directory(&state, "kubeconfigs"));
    (usual, state::fallback())
}

/// Call this after an edit has been written. The edit has succeeded, so a failure here is only a warning.
pub fn revoke_outdated(before: &Files, after: &Files, environment: &Environment) {
    let (usual, fallback) = directories(environment);
    let directories = usual.into_iter().chain([fallback]);
    let mut paths: Vec<_> = directories.flat_map(|path| private::list(&path)).collect();
    paths.retain(|path| path.extension() == Some("yaml".as_ref()));
    if paths.is_empty() {
        return;
    }
    let changed = with_changed_protection(before, after);
    for path in paths.iter().filter(|_| !changed.is_empty()) {
        if let Err(error) = revoke_copies(path, &changed, after, environment) {
            report::warn(format!(
                "{} may lack the change of protection until you run its `kubemoor path` command again: {}",
                path.display(),
                error.message
            ));
        }
    }
}

fn revoke_copies(
    path: &Path,
    changed: &[&str],
    real: &Files,
    environment: &Environment,
) -> Result<()> {
    if !private::read_trusted(path).is_ok_and(|bytes| generate::is_generated(&bytes)) {
        return Ok(());
    }
    let generated = Files::load(&[path.to_owned()])?;
    let mut config = generated.members[0].config.clone();
    let mut revoked = Vec::new();
    for (index, (name, user)) in generated.entries(Section::User).enumerate() {
        if may_be_copy(&generated, name, changed, real) {
            let mut body = user.entry.body().clone();
            let snapshot = generate::snapshot_path(path, index);
            credentials::revoke(&mut body, name, &snapshot, environment)?;
            config.put(Section::User, name, body);
            revoked.push(name);
        }
    }
    if !revoked.is_empty() {
        generate::save(path, config, Durability::Synced)?;
        report::note(format!(
            "{}: {} gets no token until you run its `kubemoor path` command again",
            path.display(),
            name_list(revoked)
        ));
    }
    Ok(())
}

/// Whether the entry of this name may have been copied from one of the `changed` contexts.
fn may_be_copy(generated: &Files, name: &str, changed: &[&str], real: &Files) -> bool {
    // An entry of `--cluster-name` is no copy. Only it has a second context, named by the cluster's ARN.
    let mut contexts = generated.entries(Section::Context);
    let has_second_context = contexts.any(|(other, context)| {
        other != name && context.entry.reference(Section::User) == Some(name)
    });
    let Some(address) = server(generated, name).filter(|_| !has_second_context) else {
        return false;
    };
    let is_on_that_server = |context: &str| server(real, context).as_ref() == Some(&address);
    if is_on_that_server(name) {
        changed.contains(&name)
    } else {
        changed.iter().any(|context| is_on_that_server(context))
    }
}
