//! Cures that several rules give.

use crate::{
    report::diagnostic::Cure,
    sys::process::paste::{flag, shell_word},
    terraform::{
        address::Address,
        analysis::{PlanAnalysis, providers::Provider},
        hcl::Expression,
    },
};

/// Every current provider accepts this version, and every current plugin can answer in it.
pub const EXEC_API_VERSION: &str = "client.authentication.k8s.io/v1beta1";
pub const COMPARE_CONTEXT: &str = "check that config_context matches a name in `kubemoor config list` exactly, including any spaces";

/// The command `kubemoor run FLAGS -- terraform ARGUMENTS`, with the user's variables.
pub fn under_run(analysis: &PlanAnalysis, advice: &str, flags: &[String], arguments: &str) -> Cure {
    let environment = &analysis.environment;
    let terraform = format!("-- {} {arguments}", environment.command);
    let words = [flags, &[terraform], &environment.variable_flags.words].concat();
    let advice = match environment.variable_flags.has_placeholder {
        true => format!("{advice}, with your own values in place of the angle brackets"),
        false => advice.to_owned(),
    };
    Cure::guided(advice, format!("kubemoor run {}", words.join(" ")))
}

/// For a provider with an unknown setting. `None` for someone who has just run it.
pub fn run(analysis: &PlanAnalysis) -> Option<Cure> {
    let advice =
        "plan through kubemoor, which gives the provider its current settings from the state";
    let has_run = analysis.environment.is_under_run || analysis.plan.ran_under_kubemoor;
    (!has_run).then(|| under_run(analysis, advice, &[], "plan"))
}

/// For what cannot be planned until something else is applied. `None` for someone who has just run it.
pub fn converge(analysis: &PlanAnalysis, advice: &str) -> Option<Cure> {
    let is_destroy = analysis.environment.is_destroy;
    let subcommand = if is_destroy { "destroy" } else { "apply" };
    let cure = || under_run(analysis, advice, &["--converge".to_owned()], subcommand);
    (!analysis.environment.is_under_converge).then(cure)
}

/// For a provider that the state cannot help: it needs a kubeconfig to fall back on.
pub fn run_with_kubeconfig(analysis: &PlanAnalysis, preamble: &str) -> Cure {
    let advice = format!("{preamble}give the provider a kubeconfig to fall back on");
    let Some((address, name)) = analysis.only_eks_cluster() else {
        return Cure::Advice(format!(
            "{advice}: put --cluster-name NAME or --context NAME before the `--` of `kubemoor run`"
        ));
    };
    let mut flags = vec![flag("--cluster-name", name)];
    for (name, value) in aws_flags(analysis, &address) {
        flags.extend(value.text().map(|value| flag(name, value)));
    }
    under_run(analysis, &advice, &flags, "plan")
}

/// The settings of a resource's AWS provider that choose the identity and the region, by our flag.
pub fn aws_flags<'a>(
    analysis: &'a PlanAnalysis,
    address: &Address,
) -> Vec<(&'static str, &'a Expression)> {
    let configuration = &analysis.configuration;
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

/// The role that a resource's AWS provider assumes.
pub fn aws_role<'a>(analysis: &'a PlanAnalysis, address: &Address) -> Option<&'a Expression> {
    let mut flags = aws_flags(analysis, address).into_iter();
    Some(flags.find(|(flag, _)| *flag == "--role-arn")?.1)
}

/// HCL that means the same in `provider`'s block as the expression does in `module`.
pub fn spelled(value: &Expression, module: &Address, provider: &Provider) -> Option<String> {
    let is_portable = module.block() == provider.id.module || value.text().is_some();
    value.source().filter(|_| is_portable)
}

/// Offers `terraform state rm` for the resources of a cluster that is gone, if there are any.
pub fn forget<'a>(
    analysis: &PlanAnalysis,
    condition: &str,
    addresses: impl IntoIterator<Item = &'a Address>,
) -> Option<Cure> {
    let word = |address: &'a Address| shell_word(address.as_ref());
    let words = Vec::from_iter(addresses.into_iter().map(word)).join(" ");
    let command = format!("{} state rm {words}", analysis.environment.command);
    let advice = format!("{condition}, remove the cluster's resources from the state");
    (!words.is_empty()).then(|| Cure::guided(advice, command))
}

/// A saved plan does not hold Terraform's errors, so it may have failed for an unrelated reason.
pub fn own_error(analysis: &PlanAnalysis) -> Option<Cure> {
    let advice = "if Terraform's own error is not about a connection, ignore this finding and fix that error";
    (analysis.failures().next().is_none()).then(|| Cure::Advice(advice.to_owned()))
}

/// An exec block in the syntax of this provider. `arguments` are HCL.
pub fn exec_block(provider: &Provider, command: &str, arguments: &[String]) -> String {
    let opening = if provider.settings.is_object {
        "exec = {"
    } else {
        "exec {"
    };
    format!(
        "{opening}\n  api_version = \"{EXEC_API_VERSION}\"\n  command     = \"{command}\"\n  args        = [{}]\n}}",
        arguments.join(", ")
    )
}
