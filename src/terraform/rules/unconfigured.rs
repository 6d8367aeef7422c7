//! `no-provider-configuration`, `provider-out-of-reach` and `missing-context`: resources whose
//! provider names neither a host nor a kubeconfig.

use super::{cures, wording};
use crate::{
    error::Code,
    terraform::{
        finding::Finding,
        plan::{Ambient, Form},
        providers::{ConfigContext, Provider, Survey},
    },
    text::name_list,
};

pub fn finding(survey: &Survey, provider: &Provider) -> Option<Finding> {
    let plan = survey.plan;
    let users = users(survey, provider);
    if !provider.is_unconfigured() || users.is_empty() && !provider.has_unnamed_failure {
        return None;
    }
    // The kubectl provider reads ~/.kube/config by itself.
    let finds_settings_elsewhere =
        plan.ambient == Ambient::Variables || provider.id.kind == "kubectl";
    let block_may_be_unread = plan.form != Form::Document && plan.outline.is_partial;
    if !provider.has_failed() && (finds_settings_elsewhere || block_may_be_unread) {
        return None;
    }
    let finding = match (stray_block(survey, provider), &provider.settings.context) {
        (Some(stray), _) => out_of_reach(survey, provider, stray, &users),
        (None, ConfigContext::Named(context)) if provider.has_failed() => {
            missing_context(provider, context)
        }
        (None, _) if provider.has_failed() => failed(survey, provider),
        (None, _) => will_need_kubeconfig(survey, provider, &users),
    };
    let mut finding = finding
        .affecting(&users)
        .cure(cures::run_with_source(survey));
    if let Some(first) = users.first() {
        finding.place = finding.place.or(plan.outline.place_of(first));
        finding = finding.resource(first);
    }
    let is_unproven = provider.has_failed() && plan.form == Form::Document;
    Some(wording::with_symptom(finding, survey, provider).cure(is_unproven.then(cures::own_error)))
}

fn users<'a>(survey: &Survey, provider: &Provider<'a>) -> Vec<&'a str> {
    let lists = [&provider.failed, &provider.pending, &provider.resources];
    match lists.into_iter().find(|list| !list.is_empty()) {
        Some(used) => used.clone(),
        None if survey.plan.form == Form::Sources => provider.declared.clone(),
        None => Vec::new(),
    }
}

/// A block that was probably meant for this provider, in a module that cannot pass it on.
fn stray_block<'a>(survey: &'a Survey, provider: &Provider) -> Option<&'a Provider<'a>> {
    let is_stray = |other: &&Provider| {
        other.id.kind == provider.id.kind
            && !other.id.module.is_empty()
            && other.id.alias.is_none()
            && !other.is_unconfigured()
    };
    survey.providers.iter().find(is_stray)
}

fn out_of_reach(survey: &Survey, provider: &Provider, stray: &Provider, users: &[&str]) -> Finding {
    // A refresh that worked shows that the plan had a kubeconfig, which the apply may have as well.
    let has_worked = !provider.resources.is_empty() && !provider.has_failed()
        || survey.plan.ambient == Ambient::Pod;
    let module = &stray.id.module;
    let headline = format!(
        "the provider block in `{module}` does not reach {}",
        name_list(users)
    );
    let finding = wording::about(
        provider,
        "provider-out-of-reach",
        (!has_worked).then_some(Code::Problem),
        headline,
    )
    .at(stray.place.clone())
    .detail("a provider block serves only its own module and the modules that it calls")
    .advise(format!(
        "move the `provider \"{}\"` block from `{module}` to the root module",
        stray.id.local_name
    ));
    if provider.has_failed() {
        finding
    } else {
        finding.detail(what_the_apply_needs(survey))
    }
}

fn missing_context(provider: &Provider, context: &str) -> Finding {
    let headline = format!(
        "provider `{}` has no host, and its kubeconfig was missing or had no context `{context}`",
        provider.name()
    );
    wording::about(provider, "missing-context", Some(Code::Problem), headline)
        .inferred(true)
        .advise(cures::COMPARE_CONTEXT)
}

fn failed(survey: &Survey, provider: &Provider) -> Finding {
    let finding = wording::about(provider, "no-provider-configuration", Some(Code::Problem), no_block(provider))
        .detail("KUBE_CONFIG_PATH was unset, or named a missing, empty or half-written file; KUBECONFIG is not read")
        .inferred(true);
    let is_undeclared = |address: &&str| survey.plan.outline.declaration(address).is_none();
    let orphans: Vec<_> = provider
        .failed
        .iter()
        .copied()
        .filter(is_undeclared)
        .collect();
    if orphans.is_empty() {
        return finding;
    }
    finding
        .advise("keep the provider block until its resources are destroyed")
        .cure(cures::forget(survey, "if their cluster is gone", &orphans))
}

fn will_need_kubeconfig(survey: &Survey, provider: &Provider, users: &[&str]) -> Finding {
    wording::about(
        provider,
        "no-provider-configuration",
        None,
        no_block(provider),
    )
    .detail(format!("it serves {}", name_list(users)))
    .detail(what_the_apply_needs(survey))
    .advise(format!(
        "give the root module a `provider \"{}\"` block with a host",
        provider.id.local_name
    ))
}

fn no_block(provider: &Provider) -> String {
    format!(
        "provider `{}` has no provider block with a host",
        provider.name()
    )
}

fn what_the_apply_needs(survey: &Survey) -> &'static str {
    match survey.plan.ambient {
        Ambient::Pod => {
            "the apply needs KUBE_CONFIG_PATH, or it acts on this pod's own cluster; KUBECONFIG is not read"
        }
        _ => "the apply needs KUBE_CONFIG_PATH, or it dials localhost; KUBECONFIG is not read",
    }
}
