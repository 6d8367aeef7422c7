//! `other-cluster`, as far as a plan alone shows it. With a SOURCE, the guard knows more: see `fallback`.

use super::{cures, wording};
use crate::{
    error::Code,
    terraform::{
        finding::Finding,
        providers::{Provider, Survey},
    },
    text::name_list,
};

/// Without a host, a refresh gets an answer only from the cluster of a kubeconfig, or of the pod.
pub fn by_lost_resources(survey: &Survey, provider: &Provider) -> Option<Finding> {
    let first = provider.lost.first()?;
    let fell_back = provider.has_unknown_host() && provider.id.kind != "helm";
    if !fell_back || survey.is_on_a_new_cluster(provider) {
        return None;
    }
    let found_nothing = provider.resources.is_empty();
    let headline = format!(
        "provider `{}` has no host in this plan, and may have read another cluster",
        provider.name()
    );
    let finding = wording::about(
        provider,
        "other-cluster",
        found_nothing.then_some(Code::Problem),
        headline,
    )
    .detail(format!(
        "it did not find {} on the cluster that it fell back to",
        name_list(&provider.lost)
    ))
    .resource(first)
    .affecting(&provider.lost)
    .inferred(true)
    .advise("check the kubeconfig that the plan was given, and the provider's config_context");
    Some(
        finding.cure(
            provider
                .id
                .module
                .is_empty()
                .then(|| cures::run(survey, provider)),
        ),
    )
}
