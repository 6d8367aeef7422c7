//! Step 2: the context's user entry.

use super::{Subject, step::Step};
use crate::{
    args,
    aws::target::Target,
    entries::{
        client,
        recognise::{self, Program, Recognition, recognise},
    },
    environment::Environment,
    error::Code,
    kubernetes::exec::{INTERACTIVE_MODES, V1, V1_BETA},
    text::name_list,
};

/// Where the later steps get a credential.
pub enum Plan {
    Nothing,
    /// From the entry itself, or from another cloud's plugin.
    AsWritten,
    Eks {
        target: Box<Target>,
        /// With the entry's own variables.
        environment: Environment,
        /// The plugin is kubemoor, so there is no need to run it.
        in_process: bool,
    },
}

pub fn check(subject: &Subject, environment: &Environment) -> (Step, Plan) {
    let user = subject.bodies.user();
    let name = subject.bodies.context().user().unwrap_or_default();
    let statics = user.static_credential_keys();
    let Some(exec) = user.exec() else {
        let mut step = Step::ok(format!(
            "user `{name}` has static credentials: {}",
            name_list(&statics)
        ));
        if statics.is_empty() {
            step.warn(
                "the context has no credentials at all",
                "fetch its entry again",
            );
        }
        if let Some(provider @ ("gcp" | "azure")) = user.auth_provider_name() {
            let cure = if provider == "gcp" {
                "install gke-gcloud-auth-plugin, and fetch the entry again"
            } else {
                "kubelogin convert-kubeconfig"
            };
            step.fail(
                Code::Kubeconfig
                    .error(format!(
                        "kubectl 1.26 removed the auth-provider `{provider}`"
                    ))
                    .hint(cure),
            );
        }
        if user.has_password() {
            step.warn(
                "the user has a password, which API servers have not taken since 1.19",
                "unless a proxy checks it, fetch the entry again",
            );
        }
        let plan = step
            .attempt(client::static_credential(user))
            .map_or(Plan::Nothing, |_| Plan::AsWritten);
        return (step, plan);
    };
    let command = exec.command().unwrap_or_default();
    let found = environment.find_program(command);
    // A whole command line in `command` is a common slip, and its arguments may be secret.
    let command = if found.is_some() {
        command
    } else {
        command.split_whitespace().next().unwrap_or_default()
    };
    let mut step = Step::ok(format!("user `{name}` runs `{command}`"));
    let cure = |fix: &str| match recognise::program(exec) {
        Some(Program::Kubemoor) => "write the entry again with `kubemoor config add`".to_owned(),
        Some(_) => "kubemoor config migrate".to_owned(),
        None => fix.to_owned(),
    };
    if !matches!(exec.api_version(), Some(V1 | V1_BETA)) {
        let version = exec
            .api_version()
            .and_then(|version| version.strip_prefix("client.authentication.k8s.io/"))
            .unwrap_or("given");
        step.fail(
            Code::Kubeconfig
                .error(format!(
                    "the exec API version {version} is removed or unknown"
                ))
                .hint(cure(&format!("set apiVersion to {V1_BETA}"))),
        );
    } else if exec.api_version() == Some(V1) && exec.interactive_mode().is_none() {
        let problem = "the exec entry is v1 and has no interactiveMode: kubectl rejects it, and Terraform dials localhost";
        step.fail(
            Code::Kubeconfig
                .error(problem)
                .hint(cure("add `interactiveMode: IfAvailable`")),
        );
    }
    if exec
        .interactive_mode()
        .is_some_and(|mode| !INTERACTIVE_MODES.contains(&mode))
    {
        step.fail(
            Code::Kubeconfig
                .error("the exec entry's interactiveMode is not one that kubectl knows")
                .hint("set it to IfAvailable"),
        );
    }
    if user.has_auth_provider() {
        step.fail(
            Code::Kubeconfig
                .error("the user has both exec and auth-provider, which kubectl rejects")
                .hint("remove auth-provider"),
        );
    }
    if found.is_none() {
        step.fail(
            Code::Problem
                .error(format!(
                    "the command `{command}` was not found; kubectl expands no `~` or variable in it, and arguments belong in `args`"
                ))
                .hint(cure("install it, or mend PATH")),
        );
    }
    if let Some(problem) = super::kuberc::refusal(command, found.as_deref(), environment) {
        step.fail(Code::Problem.error(problem).hint(format!("set credentialPluginPolicy to Allowlist, and add `- name: {command}` to credentialPluginAllowlist")));
    }
    let runnable = step.code().is_none();
    if user.bypasses_exec() {
        step.fail(
            Code::Problem
                .error(format!(
                    "a static credential ({}) hides the plugin: kubectl never runs it",
                    statics.join(", ")
                ))
                .hint("remove that field from the user; `kubemoor config add` does"),
        );
        return (step, Plan::AsWritten);
    }
    let plan = match recognise(exec, args::token_target) {
        Recognition::Eks(entry) => Plan::Eks {
            in_process: entry.program == Program::Kubemoor || !runnable,
            target: Box::new(entry.target),
            environment: environment.clone().with(exec.variables()),
        },
        Recognition::Unclear(reason) if recognise::program(exec) == Some(Program::Kubemoor) => {
            step.fail(
                Code::Usage
                    .error(format!(
                        "kubemoor would reject the entry's arguments: {reason}"
                    ))
                    .hint(cure("")),
            );
            Plan::Nothing
        }
        _ if runnable => Plan::AsWritten,
        _ => Plan::Nothing,
    };
    (step, plan)
}
