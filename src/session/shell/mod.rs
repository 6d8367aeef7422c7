//! `kubemoor shell`: a shell with its own current context and namespaces.
//!
//! Its `KUBECONFIG` names one private file, which holds a copy of every entry in the user's own
//! ("real") files. No tool in the shell sees the real files, so none can change them or fall back on
//! their current context. Each kubemoor edit refreshes the copies. A refresh works only from what the
//! files hold, so the order of edits in different terminals does not matter.

mod content;
mod file;
mod local_changes;
pub mod membership;

use super::{
    credentials::protection_of,
    directory::{SHELL, SHELL_FILE, SessionDirectory},
    hooks::{Hooks, Selection},
    variables::{KUBE_CONFIG_PATH, SHELL_FILE_VARIABLE, warn_of_unset_variables},
};
use crate::{
    kubeconfig::{
        files::{Files, Member},
        locate::{command_on, locate},
        model::Config,
        store::previous::Recent,
    },
    report::{self, IoContext, Result},
    sys::{
        environment::Environment,
        process::{paste::operand, supervisor::Supervisor},
    },
};
use file::ShellFile;
pub use file::refresh_others;
pub use local_changes::LocalChanges;
use membership::Membership;
use std::path::{Path, PathBuf};

/// Runs the user's shell on `context`, or on the current context, and returns its exit code.
pub fn run(
    context: Option<&str>,
    namespace: Option<&str>,
    kubeconfig: Option<&Path>,
    environment: &Environment,
) -> Result<u8> {
    let (files, real_paths, initial) = match (Membership::of(environment)?, kubeconfig) {
        // A nested shell starts with all that the outer one has, and is independent from then on.
        (Membership::Inside(outer), None) => {
            let initial = outer.preview(environment)?;
            let members = vec![Member::new(outer.path(), Some(initial.clone()))];
            (Files { members }, outer.real_paths, initial)
        }
        _ => {
            let paths = locate(kubeconfig, environment)?;
            let absolute = paths
                .iter()
                .map(|path| std::path::absolute(path).writing(path));
            (
                Files::load(&paths)?,
                absolute.collect::<Result<_>>()?,
                Config::default(),
            )
        }
    };
    let is_chosen = context.is_some();
    let context = context.map_or_else(|| files.require_current(), Ok)?;
    files.resolve(context)?;

    // The shell is registered before its file has any content, so that it misses no edit.
    let file_in = |directory: &Path| {
        ShellFile::new(directory.join(SHELL_FILE), real_paths.clone(), environment)
    };
    let marker = |directory: &Path| Ok(serde_json::to_vec(&file_in(directory))?);
    let directory = SessionDirectory::create(&SHELL, marker, environment)?;
    let file = file_in(&directory.path);
    let start = LocalChanges::switching_to(context, namespace);
    file.refresh_from(Some(&initial), &start, environment)?;
    // The context may have been renamed or removed since it was looked up.
    let written = Files::load(&[file.path().to_owned()])?;
    written.resolve(written.require_current()?)?;

    // If the providers' variable names any other file, a project has chosen that, and it stays.
    let outer_file = environment.path(SHELL_FILE_VARIABLE);
    let is_shared = |path: PathBuf| real_paths.contains(&path) || outer_file == Some(path);
    let mut command = Hooks::install(environment)?.users_shell(&Selection {
        kubeconfig: file.path(),
        context,
        namespace,
        real_paths: &real_paths,
        includes_providers: environment.path(KUBE_CONFIG_PATH).is_some_and(is_shared),
    })?;
    // The current context may have been set long ago, or in another terminal.
    let protection = protection_of(&files, context);
    if protection.is_some() && !is_chosen {
        report::warn(format!(
            "context `{context}` is protected, and stays so in this shell; to work in it: {} {}",
            command_on(kubeconfig, "kubemoor shell"),
            operand(context)
        ));
    }
    directory.permit(&mut command, protection.filter(|_| is_chosen));
    Recent::of(environment).remember(&[context]);
    warn_of_unset_variables(environment);
    report::note(format!(
        "this shell is on context `{context}`; `exit` leaves it"
    ));
    let mut supervisor = Supervisor::new();
    let code = supervisor.run(&mut command);
    drop(directory);
    code
}
