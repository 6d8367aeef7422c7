//! Step 1, continued: what Terraform's providers would load. They never read `KUBECONFIG`.

use super::{Subject, step::Step};
use crate::{
    environment::Environment,
    error::Code,
    fs::private,
    kubeconfig::view::View,
    run::generate::overriding_variables,
    text::{name_list, safe_url, server_identity},
};
use std::path::Path;

const CURE: &str = "run Terraform as: kubemoor run --cluster-name NAME -- terraform plan";

pub fn check(step: &mut Step, subject: Option<&Subject>, environment: &Environment) {
    let (single, several) = (
        environment.path("KUBE_CONFIG_PATH"),
        environment.paths("KUBE_CONFIG_PATHS"),
    );
    let overriding: Vec<_> = overriding_variables(environment)
        .into_iter()
        .filter(|name| *name != "KUBE_CONFIG_PATHS")
        .collect();
    if !overriding.is_empty() {
        step.warn(
            format!(
                "{} would override any kubeconfig in Terraform or helm",
                overriding.join(", ")
            ),
            "unset them; `kubemoor run` does",
        );
    }
    if single.is_some() && !several.is_empty() {
        step.warn(
            "both KUBE_CONFIG_PATH and KUBE_CONFIG_PATHS are set, and the providers disagree on which wins",
            "unset KUBE_CONFIG_PATHS",
        );
    }
    let in_pod = environment.raw("KUBERNETES_SERVICE_HOST").is_some();
    let fallback = if in_pod {
        "this pod's own cluster"
    } else {
        "localhost"
    };
    let files: Vec<_> = single
        .map_or(several, |path| vec![path])
        .iter()
        .map(|path| environment.expand_home(path))
        .collect();
    if files.is_empty() {
        let finding = format!(
            "Terraform loads none (KUBE_CONFIG_PATH is unset), so a provider with no known host would fall back to {fallback}"
        );
        // To someone who only uses kubectl this is no problem.
        let is_terraform = |path: &Path| {
            path.extension()
                .is_some_and(|extension| extension == "tf" || extension == "tofu")
        };
        return if in_pod
            || private::list(Path::new("."))
                .iter()
                .any(|path| is_terraform(path))
        {
            step.warn(finding, CURE)
        } else {
            step.fact(finding)
        };
    }
    step.fact(format!(
        "Terraform loads {}",
        name_list(files.iter().map(|path| path.to_string_lossy()))
    ));
    let current = View::load(&files).and_then(|view| {
        view.require_entries()?;
        for path in &view.missing {
            step.warn(
                format!(
                    "{} is in KUBE_CONFIG_PATHS but does not exist",
                    path.display()
                ),
                "remove it from the list",
            );
        }
        let named = environment.get("KUBE_CTX");
        view.resolve(
            named
                .as_deref()
                .or(view.current())
                .ok_or_else(|| Code::Kubeconfig.error("its kubeconfig has no current context"))?,
        )
    });
    match (current, subject) {
        (Err(error), _) => step.fail(
            Code::Kubeconfig
                .error(format!(
                    "Terraform would fall back to {fallback}: {}",
                    error.message
                ))
                .hint(CURE),
        ),
        (Ok(theirs), Some(ours))
            if server_identity(theirs.server()) != server_identity(ours.bodies.server())
                && !theirs.server().ends_with(".kubemoor.invalid") =>
        {
            step.warn(
                format!(
                    "Terraform would use {}, but context `{}` is {}",
                    safe_url(theirs.server()),
                    ours.name,
                    safe_url(ours.bodies.server())
                ),
                CURE,
            );
        }
        _ => {}
    }
}
