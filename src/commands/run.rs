//! `run`: a command, with a checked kubeconfig that lasts as long as it does.

use crate::{
    args::run::Run,
    environment::Environment,
    error::{Code, IoContext, Result},
    fs::private::{self, Durability},
    process::supervisor::Supervisor,
    report,
    run::{generate, guard::Guard},
    terraform::invocation::{Apply, is_wrapped_apply},
};
use std::{io::IsTerminal, path::Path, process::Command};

pub fn run(args: &Run, environment: &Environment) -> Result<u8> {
    let (program, arguments) = args
        .command
        .split_first()
        .ok_or_else(|| Code::Usage.error("no command follows `--`"))?;
    let apply = Apply::recognize(Path::new(program), arguments, environment)?;
    let entries = generate::gather(&args.source, environment)?;

    let mut supervisor = Supervisor::new();
    let scratch = private::scratch_directory().writing(&std::env::temp_dir())?;
    let for_providers = generate::write(
        &entries,
        scratch.path(),
        "providers",
        Durability::Unsynced,
        environment,
    )?;
    // A provisioner's `kubectl config` or `aws eks update-kubeconfig` can then tear only the copy.
    let for_others = scratch.path().join("kubeconfig.yaml");
    std::fs::copy(&for_providers, &for_others).writing(&for_others)?;

    let overriding = generate::overriding_variables(environment);
    if !overriding.is_empty() {
        report::warn(format!(
            "unsetting {} for the command, as they would override the kubeconfig",
            overriding.join(", ")
        ));
    }
    let command = || {
        let mut command = Command::new(program);
        command
            .env("KUBE_CONFIG_PATH", &for_providers)
            .env("KUBECONFIG", &for_others);
        for name in &overriding {
            command.env_remove(name);
        }
        command
    };
    let is_apply = apply.is_some();
    let Some(apply) = apply.filter(Apply::is_unattended) else {
        report::trace("not an unattended apply, so no guard");
        if is_apply && !std::io::stdin().is_terminal() {
            report::warn(
                "an apply that reads its \"yes\" from stdin is not guarded; use -auto-approve",
            );
        } else if is_wrapped_apply(arguments) {
            report::warn(
                "an apply inside another program is not guarded; put terraform or tofu right after `--`",
            );
        }
        return supervisor.run(command().args(arguments));
    };
    let guard = Guard {
        apply,
        command: &command,
        scratch: scratch.path(),
        allowed: &args.allow_cluster_replacement,
        trusted: &args.allow_fallback,
        fallback: generate::fallback(&entries),
    };
    guard.run(&mut supervisor)
}
