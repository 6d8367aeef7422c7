//! `helm-recreated` and `helm-missing`: helm takes a cluster that it cannot reach for one without
//! releases, and plans to install them again.

use super::{cures, wording};
use crate::{
    error::Code,
    terraform::{
        finding::Finding,
        plan::{Action, Ambient, Symptom},
        providers::{Provider, Survey},
    },
    text::name_list,
};

pub fn finding(survey: &Survey, provider: &Provider) -> Option<Finding> {
    let is_new_cluster = provider
        .settings
        .unknown_host
        .iter()
        .any(|unknown| unknown.change.action == Action::Create);
    if provider.lost_releases.is_empty() || is_new_cluster {
        return None;
    }
    let has_no_settings = provider.is_unconfigured() && survey.plan.ambient != Ambient::Variables;
    let others_failed = survey.lacks_configuration()
        && survey
            .plan
            .failures_with(Symptom::Localhost)
            .next()
            .is_some();
    let had_no_host = has_no_settings || provider.has_unknown_host() || others_failed;
    // A release that was found shows that the cluster was reached.
    if had_no_host && provider.resources.is_empty() {
        let cure = if provider.is_unconfigured() {
            cures::run_with_source(survey)
        } else {
            cures::run(survey, provider)
        };
        return Some(recreation(provider, "has no host in this plan").cure(cure));
    }
    let headline = format!(
        "helm reports {} as deleted, which it also does when it cannot reach the cluster",
        name_list(&provider.lost_releases)
    );
    let finding =
        wording::about(provider, "helm-missing", None, headline).affecting(&provider.lost_releases);
    Some(finding.advise("check with `helm list --all-namespaces` before you apply"))
}

/// `trouble` says what happened to the provider.
pub fn recreation(provider: &Provider, trouble: &str) -> Finding {
    let releases = &provider.lost_releases;
    let headline = format!(
        "{} would be created again, though still installed",
        name_list(releases)
    );
    wording::about(provider, "helm-recreated", Some(Code::Problem), headline)
        .detail(format!(
            "provider `{}` {trouble}, and helm then reports every release as deleted",
            provider.name()
        ))
        .resource(releases.first().unwrap_or(&""))
        .affecting(releases)
        .inferred(true)
}
