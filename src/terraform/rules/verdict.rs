//! Runs the rules over a plan.

use super::{
    cluster_deleted, cluster_replaced, config_path,
    consent::Consent,
    credentials_unknown, deferred,
    doomed::{self, Doomed},
    errors, exec_role,
    fallback::Fallback,
    helm, host_unknown, needs_cluster, other_cluster, token, unconfigured,
};
use crate::{
    terraform::{
        finding::{Cure, Finding},
        plan::{Action, Plan},
        providers::Survey,
    },
    text::shell_word,
};
use std::collections::HashSet;

/// Everything that is wrong with a plan, a log or a configuration, the worst first.
pub fn explain(plan: &Plan, consent: &Consent) -> Vec<Finding> {
    let survey = Survey::new(plan);
    let mut findings = destroyed_clusters(&survey, consent);
    let refused = findings.iter().filter(|finding| finding.is_problem());
    let refused = refused
        .filter_map(|finding| finding.resource.as_deref())
        .collect();
    let of_providers = provider_findings(&survey, &refused);
    findings.extend(of_providers);
    findings.extend(errors::findings(&survey));
    if plan.errored && !findings.iter().any(Finding::is_problem) {
        let cause = survey
            .providers
            .iter()
            .find_map(|provider| needs_cluster::finding(&survey, provider));
        findings.push(cause.unwrap_or_else(|| errors::unexplained(&survey)));
    }
    findings.sort_by_key(|finding| finding.code.map_or(u8::MAX, |code| code as u8));
    findings
}

/// What must stop an apply: the problems that `explain` sees, judged with what `run` knows besides.
pub fn guard(plan: &Plan, consent: &Consent, fallback: &Fallback) -> Vec<Finding> {
    let survey = Survey::new(plan);
    let mut findings = destroyed_clusters(&survey, consent);
    findings.retain(|finding| finding.is_problem() && !consent.everything);
    let dangers = if !fallback.contexts.is_empty() {
        fallback.dangers(&survey)
    } else if plan.errored {
        // Terraform itself refuses to apply a plan that failed.
        Vec::new()
    } else {
        provider_findings(&survey, &HashSet::new())
    };
    for danger in dangers.into_iter().filter(Finding::is_problem) {
        let provider = danger.provider.clone().unwrap_or_default();
        if !consent.fallbacks.contains(&provider) {
            let flag = shell_word(&format!("--allow-fallback={provider}")).into_owned();
            findings.push(danger.cure(Cure::shell(
                "if that provider does reach its own cluster, pass to kubemoor",
                flag,
            )));
        }
    }
    findings
}

fn destroyed_clusters(survey: &Survey, consent: &Consent) -> Vec<Finding> {
    let deletions = cluster_deleted::Deletions::new(survey);
    let allowed = consent.allowed_clusters(survey);
    let judge = |cluster: &Doomed| {
        let address = &*cluster.change.address;
        let finding = match cluster.change.action {
            Action::Replace => cluster_replaced::finding(survey, cluster),
            _ => deletions.finding(survey, cluster),
        };
        let finding = cluster.describe(survey, finding, deletions.are_requested);
        if allowed.contains(address) || deletions.are_requested && consent.requested_destroy {
            Finding {
                code: None,
                cures: Vec::new(),
                ..finding.detail("you have allowed this")
            }
        } else {
            let flag = shell_word(&format!("--allow-cluster-replacement={address}")).into_owned();
            finding.cure(Cure::shell("if it is meant, pass to kubemoor", flag))
        }
    };
    doomed::find(survey).iter().map(judge).collect()
}

/// The finding about a `refused` cluster already says what that does to its providers.
fn provider_findings(survey: &Survey, refused: &HashSet<&str>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for provider in &survey.providers {
        findings.extend(host_unknown::findings(survey, provider, refused));
        findings.extend(deferred::findings(survey, provider));
        let rules = [
            helm::finding,
            other_cluster::by_lost_resources,
            credentials_unknown::finding,
            config_path::finding,
            unconfigured::finding,
            token::expiring,
            token::beside_exec,
            exec_role::finding,
        ];
        findings.extend(rules.into_iter().filter_map(|rule| rule(survey, provider)));
    }
    findings
}
