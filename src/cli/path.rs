//! `path`: one stable, checked kubeconfig for each cluster and identity.

use super::clusters::ClusterArgs;
use crate::{
    report::{self, IoContext, Result},
    session::{
        generate::{self, Purpose},
        path_files, variables,
    },
    sys::{environment::Environment, fs::private},
    terraform::config::{Configuration, Dialect, Location},
};
use std::path::PathBuf;

pub fn run(args: &ClusterArgs, environment: &Environment) -> Result<()> {
    let entries = generate::gather(&args.selection(), environment)?;
    let write_in = |directory: PathBuf| {
        let directory = std::path::absolute(&directory).writing(&directory)?;
        private::trusted_directory(&directory).writing(&directory).map_err(|error| {
            error.hint("make it a directory of yours with mode 0700, or point XDG_STATE_HOME elsewhere")
        })?;
        generate::write(
            &entries,
            &directory,
            &generate::stable_name(&entries),
            Purpose::Path,
            environment,
        )
    };
    let (usual, fallback) = path_files::directories(environment);
    let at_home = usual.map(write_in);
    if let Some(Err(error)) = &at_home {
        report::trace(&error.message);
    }
    let path = match at_home.and_then(Result::ok) {
        Some(path) => path,
        None => write_in(fallback)?,
    };
    for entry in entries.iter().filter(|entry| entry.protection().is_some()) {
        report::note(format!(
            "context `{}` is protected in this file too; `kubemoor run --context` opens it for one command",
            entry.name
        ));
    }
    let overriding = variables::overriding_variables(environment);
    if !overriding.is_empty() {
        report::warn(format!(
            "{} would override this file; use `kubemoor run`, or run: unset {}",
            overriding.join(", "),
            overriding.join(" ")
        ));
    }
    if let Some(other) = environment.raw("KUBECONFIG")
        && uses_kubectl_provider(environment)
    {
        report::warn(format!(
            "the kubectl provider reads KUBECONFIG ({}) before this file; unset it, or use `kubemoor run`",
            other.display()
        ));
    }
    report::output([path.as_os_str().as_encoded_bytes(), b"\n"].concat())
}

/// That provider, unlike the others, reads `KUBECONFIG`.
fn uses_kubectl_provider(environment: &Environment) -> bool {
    let here = Configuration::read(&Location::new(".".as_ref(), environment), Dialect::OpenTofu);
    let mut resources = here.resources();
    resources.any(|(address, _)| address.resource_type().starts_with("kubectl_"))
}
