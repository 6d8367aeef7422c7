//! `exec-argument-unknown` and `argument-unknown`: a provider's credentials are unknown until apply.

use super::{cures, deferred, wording};
use crate::terraform::{
    finding::Finding,
    plan::Action,
    providers::{Provider, Survey},
};

pub fn finding(survey: &Survey, provider: &Provider) -> Option<Finding> {
    // With nothing on the cluster yet, the provider is not used until its arguments are known.
    if !provider.has_state() && !provider.has_failed() {
        return None;
    }
    let arguments = &provider.settings.unknown_arguments;
    let exec = arguments.iter().find(|argument| argument.name == "exec");
    // A certificate or a token that goes with an unknown host is not worth a finding of its own.
    let is_covered = provider.has_unknown_host() || provider.settings.has_config_path;
    let argument = exec.or(arguments.first().filter(|_| !is_covered))?;
    let unknown = argument.causes.first()?;
    let (kind, subject) = match exec {
        Some(_) => ("exec-argument-unknown", "the exec arguments".to_owned()),
        None => (
            "argument-unknown",
            format!("the settings in `{}`", argument.name),
        ),
    };
    let headline = format!(
        "{subject} of provider `{}` use `{}`, which is unknown until apply",
        provider.name(),
        unknown.value()
    );
    let finding = wording::about(
        provider,
        kind,
        wording::problem_if_failed(provider),
        headline,
    )
    .detail(
        "while planning, the provider gets an empty value instead, and no kubeconfig cures that",
    )
    .at(provider
        .argument(argument.name)
        .and_then(|term| term.place.clone()))
    .resource(&unknown.change.address)
    .affecting(&provider.failed)
    .inferred(unknown.inferred);
    let finding = if exec.is_some() {
        let name = unknown
            .change
            .cluster_name
            .as_deref()
            .map(wording::hcl_string);
        let known = name.map_or("a variable".to_owned(), |name| {
            format!("{name} or a variable")
        });
        finding.advise(format!(
            "in `args`, name the cluster by something that is known at plan time, such as {known}"
        ))
    } else if unknown.change.action == Action::Read {
        deferred::with_cause(finding, survey, unknown.change)
    } else {
        finding
    };
    let state_can_help = provider.id.module.is_empty() && unknown.change.action != Action::Create;
    Some(finding.cure(state_can_help.then(|| cures::run(survey, provider))))
}
