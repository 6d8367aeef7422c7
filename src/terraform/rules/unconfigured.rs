//! `no-provider-configuration`, `provider-out-of-reach` and `missing-context`: resources whose
//! provider names neither a host nor a kubeconfig.

use super::{cures, wording};
use crate::{
    diagnostic::{Diagnostic, Kind},
    terraform::{
        address::Address,
        connection::{Connection, ContextSetting, Landing, Provider},
        evidence::Evidence,
        plan::Form,
    },
    text::name_list,
};

pub fn diagnostic(evidence: &Evidence, provider: &Provider) -> Option<Diagnostic> {
    let Connection::Unconfigured { landed } = &provider.connection else {
        return None;
    };
    let (users, has_failed) = (users(evidence, provider), provider.objects.has_failed());
    let finds_settings_elsewhere =
        !matches!(landed, Landing::Localhost | Landing::Pod) || provider.id.kind.needs_no_settings;
    let block_may_be_unread =
        evidence.plan.form != Form::Document && evidence.configuration.is_partial;
    let is_harmless = users.is_empty() || finds_settings_elsewhere || block_may_be_unread;
    if landed.is_in_source() || is_harmless && !has_failed {
        return None;
    }
    let apply_needs = match landed {
        Landing::Pod => {
            "the apply needs KUBE_CONFIG_PATH, or it acts on this pod's own cluster; KUBECONFIG is not read"
        }
        _ => "the apply needs KUBE_CONFIG_PATH, or it dials localhost; KUBECONFIG is not read",
    };
    let name = provider.name();
    let no_block = || {
        let headline = format!("provider `{name}` has no provider block with a host");
        wording::about(
            &[provider],
            Kind::NoProviderConfiguration,
            has_failed,
            headline,
        )
    };
    let mut found = match (stray_block(evidence, provider), &provider.settings.context) {
        (Some(stray), _) if has_failed => out_of_reach(provider, stray, users),
        (Some(stray), _) => out_of_reach(provider, stray, users).detail(apply_needs),
        (None, ContextSetting::Named(context)) if has_failed => {
            let headline = format!(
                "provider `{name}` has no host, and its kubeconfig was missing or had no context `{context}`"
            );
            wording::about(&[provider], Kind::MissingContext, true, headline)
                .inferred(true)
                .advise(cures::COMPARE_CONTEXT)
        }
        (None, _) if has_failed => failed(no_block(), evidence, provider),
        (None, _) => no_block()
            .detail(format!("it serves {}", name_list(users)))
            .detail(apply_needs)
            .advise(format!(
                "give the root module a `provider \"{}\"` block with a host",
                provider.id.kind.name
            )),
    };
    if let Some(first) = users.first() {
        found.place = found.place.or(evidence.configuration.place_of(first));
        found = found.resource(first);
    }
    let takes_a_source = provider.id.kind.reads_kube_config_path;
    let found = found
        .affecting(users)
        .cure(takes_a_source.then(|| cures::run_with_source(evidence, "")));
    Some(
        wording::with_symptom(found, evidence, &[provider])
            .cure(cures::own_error(evidence).filter(|_| has_failed)),
    )
}

fn users<'a>(evidence: &Evidence, provider: &'a Provider) -> &'a [Address] {
    let objects = &provider.objects;
    let lists = [&objects.failed, &objects.pending, &objects.in_state];
    match lists.into_iter().find(|list| !list.is_empty()) {
        Some(used) => used,
        None if evidence.plan.form == Form::Sources => &objects.declared,
        None => &[],
    }
}

/// A block that was probably meant for this provider, in a module that cannot pass it on.
fn stray_block<'a>(evidence: &'a Evidence, provider: &Provider) -> Option<&'a Provider> {
    evidence.providers.iter().find(|other| {
        other.id.kind == provider.id.kind
            && !other.id.module.is_root()
            && other.id.is_default()
            && !other.is_unconfigured()
    })
}

fn out_of_reach(provider: &Provider, stray: &Provider, users: &[Address]) -> Diagnostic {
    // A refresh that worked shows that the plan had a kubeconfig, which the apply may have as well.
    let has_worked = !provider.objects.in_state.is_empty() && !provider.objects.has_failed()
        || matches!(provider.landing(), Some(Landing::Pod));
    let module = &stray.id.module;
    let headline = format!(
        "the provider block in `{module}` does not reach {}",
        name_list(users)
    );
    wording::about(&[provider], Kind::ProviderOutOfReach, !has_worked, headline)
        .at(stray.place.clone())
        .detail("a provider block serves only its own module and the modules that it calls")
        .advise(format!(
            "move the `provider \"{}\"` block from `{module}` to the root module",
            stray.id.kind.name
        ))
}

fn failed(found: Diagnostic, evidence: &Evidence, provider: &Provider) -> Diagnostic {
    let mut found = found.inferred(true);
    if provider.id.kind.reads_kube_config_path {
        found = found.detail("KUBE_CONFIG_PATH was unset, or named a missing, empty or half-written file; KUBECONFIG is not read");
    }
    let is_undeclared = |address: &&Address| evidence.configuration.resource(address).is_none();
    let orphans = provider.objects.failed.iter().filter(is_undeclared);
    match cures::forget(evidence, "if their cluster is gone", orphans) {
        Some(forget) => found
            .advise("keep the provider block until its resources are destroyed")
            .cure(forget),
        None => found.advise(format!(
            "set `{}` in the provider's block",
            provider.id.kind.host
        )),
    }
}
