//! Cures that several rules give.

use crate::{
    process::paste::{flag, shell_word},
    terraform::{
        finding::Cure,
        module::Term,
        providers::{IndexedCluster, Provider, Survey},
    },
};

pub const COMPARE_CONTEXT: &str =
    "compare config_context, spaces included, with `kubemoor config list`";

/// For a provider with an unknown argument. The second attempt reaches only the root module's blocks.
pub fn run(survey: &Survey, provider: &Provider) -> Cure {
    if !provider.id.module.is_empty() {
        return run_with_source(survey);
    }
    let command = format!("kubemoor run -- {} plan", survey.plan.command());
    Cure {
        is_plain_run: true,
        ..Cure::shell(
            "let kubemoor give the provider its settings from the state",
            command,
        )
    }
}

/// For a provider that the state cannot help: it needs a kubeconfig to fall back on.
pub fn run_with_source(survey: &Survey) -> Cure {
    const ADVICE: &str = "give the provider a kubeconfig to fall back on";
    match source_flags(survey) {
        Some(flags) => Cure::shell(
            ADVICE,
            format!("kubemoor run {flags} -- {} plan", survey.plan.command()),
        ),
        None => Cure::advice(format!(
            "{ADVICE}: name its cluster to `kubemoor run`, with --cluster-name or --context"
        )),
    }
}

/// The flags that name the EKS cluster in the plan, if there is only one.
fn source_flags(survey: &Survey) -> Option<String> {
    let IndexedCluster { address, name } = survey.only_eks_cluster?;
    let mut flags = vec![flag("--cluster-name", name)];
    for (name, term) in aws_flags(survey, address) {
        flags.extend(term.text().map(|value| flag(name, value)));
    }
    Some(flags.join(" "))
}

/// The settings of a resource's AWS provider that choose the identity and the region, by our flag.
pub fn aws_flags<'a>(survey: &Survey<'a>, address: &str) -> Vec<(&'static str, &'a Term)> {
    let outline = &survey.plan.outline;
    let name = outline
        .declaration(address)
        .map_or("aws", |declaration| &declaration.provider);
    let Some(aws) = outline.aws_providers.get(name) else {
        return Vec::new();
    };
    let role = aws
        .field("assume_role")
        .and_then(|role| role.field("role_arn"));
    let settings = [
        ("--region", aws.field("region")),
        ("--profile", aws.field("profile")),
        ("--role-arn", role),
    ];
    settings
        .into_iter()
        .filter_map(|(flag, term)| Some((flag, term?)))
        .collect()
}

/// Offers to forget resources whose cluster is gone, if there are any.
pub fn forget(survey: &Survey, condition: &str, addresses: &[&str]) -> Option<Cure> {
    let words: Vec<_> = addresses
        .iter()
        .map(|address| shell_word(address))
        .collect();
    let command = format!("{} state rm {}", survey.plan.command(), words.join(" "));
    let advice = format!("{condition}, forget the resources that were on it");
    (!addresses.is_empty()).then(|| Cure::shell(advice, command))
}

pub fn own_error() -> Cure {
    Cure::advice("if Terraform's own error is not about a connection, that error is the cause")
}
