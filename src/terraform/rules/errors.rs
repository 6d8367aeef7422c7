//! `placeholder`, `exec-plugin-failed`, `missing-context`, `unauthorized` and `unexplained`: what
//! the errors in a stream or a log say by themselves.

use super::{
    cures::{self, COMPARE_CONTEXT},
    wording,
};
use crate::{
    error::Code,
    terraform::{
        finding::{Cure, Finding},
        module::Origin,
        plan::{Form, Symptom},
        providers::{Provider, Survey},
    },
    text::name_list,
};
use indexmap::IndexSet;
use std::collections::HashSet;

/// `found` is what the other rules have found.
pub fn findings(survey: &Survey, found: &[Finding]) -> Vec<Finding> {
    let placeholder = from_errors(survey, Symptom::Placeholder, "placeholder", "a provider reached a kubemoor placeholder instead of a cluster")
        .map(|finding| finding.advise("the host in Terraform's error says why: set config_context, or create the cluster first"));
    let plugin = from_errors(
        survey,
        Symptom::PluginFailed,
        "exec-plugin-failed",
        "a provider's exec plugin failed, and Terraform hides its message",
    )
    .map(|finding| {
        finding.cure(Cure::shell(
            "if the plugin is kubemoor, see that message on the same machine",
            "kubemoor doctor".to_owned(),
        ))
    });
    let context = from_errors(
        survey,
        Symptom::MissingContext,
        "missing-context",
        "a provider's config_context is not in its kubeconfig, or it has no kubeconfig",
    )
    .map(|finding| {
        finding
            .advise(COMPARE_CONTEXT)
            .cure(cures::run_with_source(survey))
    });
    let problems = found.iter().filter(|finding| finding.is_problem());
    let explained: HashSet<_> = problems
        .filter_map(|finding| finding.provider.as_deref())
        .collect();
    let is_left_over = |provider: &&Provider| {
        let dialled_localhost = survey.plan.form != Form::Document && !provider.failed.is_empty();
        dialled_localhost && !provider.has_unknown_host() && !explained.contains(provider.name())
    };
    let left_over = survey
        .providers
        .iter()
        .filter(is_left_over)
        .map(|provider| cause_not_shown(survey, provider));
    [placeholder, plugin, context]
        .into_iter()
        .flatten()
        .chain(left_over)
        .collect()
}

fn from_errors(
    survey: &Survey,
    symptom: Symptom,
    kind: &'static str,
    headline: &str,
) -> Option<Finding> {
    let first = survey.plan.failures_with(symptom).next()?;
    let named: IndexSet<_> = survey
        .plan
        .failures_with(symptom)
        .filter_map(|failure| failure.address.as_deref())
        .collect();
    let named: Vec<_> = named.into_iter().collect();
    let finding = Finding::problem(kind, headline)
        .affecting(&named)
        .at(first.place.clone());
    Some(if named.is_empty() {
        finding
    } else {
        finding.detail(format!("{} failed for that reason", name_list(&named)))
    })
}

/// For a failure that no rule accounts for.
pub fn unexplained(survey: &Survey) -> Finding {
    let dialled_localhost = survey
        .providers
        .iter()
        .find(|provider| provider.has_failed() && survey.plan.form != Form::Document);
    if let Some(provider) = dialled_localhost {
        return cause_not_shown(survey, provider);
    }
    let refused = from_errors(
        survey,
        Symptom::Unauthorized,
        "unauthorized",
        "the cluster refused a provider's credentials",
    );
    if let Some(finding) = refused {
        return finding.advise("a token in a saved plan may have expired, or the cluster does not know this identity; `kubemoor doctor` tells which identity a context has");
    }
    Finding::problem("unexplained", "the plan failed, and nothing in it shows a cause that kubemoor knows")
        .advise("read Terraform's own error; if it names an exec plugin's exit code, `kubemoor doctor` shows the hidden message")
}

fn cause_not_shown(survey: &Survey, provider: &Provider) -> Finding {
    let headline = format!("provider `{}` had no host", provider.name());
    let source = provider
        .settings
        .host_origins
        .iter()
        .find_map(Origin::address);
    let (kind, guess) = match source {
        Some(address) => ("host-unknown", format!("it takes its host from `{address}`, which was probably unknown until apply")),
        None if survey.lacks_configuration() => (
            "no-provider-configuration",
            "either it has no provider block and KUBE_CONFIG_PATH names no usable file, or its host was unknown".to_owned(),
        ),
        None => ("host-unknown", "its `host` was probably empty or unknown".to_owned()),
    };
    let first_error = survey.plan.failures_with(Symptom::Localhost).next();
    let mut finding = wording::about(provider, kind, Some(Code::Problem), headline)
        .detail(guess)
        .inferred(true);
    finding.place = finding
        .place
        .or(first_error.and_then(|failure| failure.place.clone()));
    let mut cure = cures::run(survey, provider);
    if cure.is_plain_run {
        cure.advice =
            "plan under kubemoor, which cures an unknown host and names any other cause".to_owned();
    }
    wording::with_symptom(finding, survey, provider).cure(cure)
}
