//! Cures that several rules give.

use crate::{
    diagnostic::Cure,
    process::paste::{flag, shell_word},
    terraform::{address::Address, connection::Provider, evidence::Evidence, hcl::Expression},
};

pub const COMPARE_CONTEXT: &str =
    "compare config_context, spaces included, with `kubemoor config list`";

/// Terraform with these arguments and the user's variables, under `run` with these flags.
pub fn under_run(evidence: &Evidence, advice: &str, flags: &[String], arguments: &str) -> Cure {
    let surroundings = &evidence.surroundings;
    let terraform = format!("-- {} {arguments}", surroundings.command);
    let words = [flags, &[terraform], &surroundings.variable_files].concat();
    let advice = match surroundings.has_other_variables {
        true => format!("{advice}, adding your other variable flags"),
        false => advice.to_owned(),
    };
    Cure::guided(advice, format!("kubemoor run {}", words.join(" ")))
}

/// For a provider with an unknown setting. `None` for someone who has just run it.
pub fn run(evidence: &Evidence) -> Option<Cure> {
    let advice = "let kubemoor give the provider its settings from the state";
    let has_run = evidence.surroundings.is_under_run || evidence.plan.ran_under_kubemoor;
    (!has_run).then(|| under_run(evidence, advice, &[], "plan"))
}

/// For what cannot be planned until something else is applied. `None` for someone who has just run it.
pub fn converge(evidence: &Evidence, advice: &str) -> Option<Cure> {
    let subcommand = if evidence.surroundings.is_destroy {
        "destroy"
    } else {
        "apply"
    };
    let cure = || under_run(evidence, advice, &["--converge".to_owned()], subcommand);
    (!evidence.surroundings.is_under_converge).then(cure)
}

/// For a provider that the state cannot help: it needs a kubeconfig to fall back on.
pub fn run_with_source(evidence: &Evidence, preamble: &str) -> Cure {
    let advice = format!("{preamble}give the provider a kubeconfig to fall back on");
    let Some((address, name)) = evidence.only_eks_cluster() else {
        return Cure::Advice(format!(
            "{advice}: put --cluster-name NAME or --context NAME before the `--` of `kubemoor run`"
        ));
    };
    let mut flags = vec![flag("--cluster-name", name)];
    for (name, value) in aws_flags(evidence, &address) {
        flags.extend(value.text().map(|value| flag(name, value)));
    }
    under_run(evidence, &advice, &flags, "plan")
}

/// The settings of a resource's AWS provider that choose the identity and the region, by our flag.
pub fn aws_flags<'a>(
    evidence: &'a Evidence,
    address: &Address,
) -> Vec<(&'static str, &'a Expression)> {
    let configuration = &evidence.configuration;
    let name = configuration.provider_of(address);
    let Some(aws) = configuration.provider_body(name.as_deref().unwrap_or("aws")) else {
        return Vec::new();
    };
    let role = aws
        .nested("assume_role")
        .and_then(|role| role.get("role_arn"));
    let settings = [
        ("--region", aws.get("region")),
        ("--profile", aws.get("profile")),
        ("--role-arn", role),
    ];
    settings
        .into_iter()
        .filter_map(|(flag, value)| Some((flag, value.filter(|value| !value.is_empty())?)))
        .collect()
}

/// HCL that means the same in `provider`'s block as the expression does in `module`.
pub fn spelled(value: &Expression, module: &Address, provider: &Provider) -> Option<String> {
    let is_portable = module.block() == provider.id.module || value.text().is_some();
    value.source().filter(|_| is_portable)
}

/// Offers to forget objects whose cluster is gone, if there are any.
pub fn forget<'a>(
    evidence: &Evidence,
    condition: &str,
    addresses: impl IntoIterator<Item = &'a Address>,
) -> Option<Cure> {
    let words = addresses
        .into_iter()
        .map(|address| shell_word(address.as_ref()));
    let words: Vec<_> = words.collect();
    let command = format!(
        "{} state rm {}",
        evidence.surroundings.command,
        words.join(" ")
    );
    let advice = format!("{condition}, forget the resources that were on it");
    (!words.is_empty()).then(|| Cure::guided(advice, command))
}

/// Only a saved plan leaves that open.
pub fn own_error(evidence: &Evidence) -> Option<Cure> {
    let advice = "if Terraform's own error is not about a connection, that error is the cause";
    (evidence.failures().next().is_none()).then(|| Cure::Advice(advice.to_owned()))
}
