//! Runs the rules over a plan.

use super::{
    cluster_deleted, cluster_replaced, config_path,
    consent::Consent,
    credentials_unknown, deferred,
    doomed::{self, Doomed},
    errors, exec_role,
    fallback::Fallback,
    helm,
    host_unknown::{self, Reported},
    needs_cluster, other_cluster, token, unconfigured,
};
use crate::{
    process::paste::shell_word,
    terraform::{
        finding::{Cure, Finding},
        plan::{Action, Plan},
        providers::Survey,
    },
};

/// Everything that is wrong with a plan, a log or a configuration, the worst first.
pub fn explain(plan: &Plan, consent: &Consent) -> Vec<Finding> {
    let mut survey = Survey::new(plan);
    if plan.hides_outcome {
        survey.guess_at_failures();
    }
    let mut findings = destroyed_clusters(&survey, consent);
    let of_providers = provider_findings(&survey, &Reported::new(&findings));
    findings.extend(of_providers);
    let of_errors = errors::findings(&survey, &findings);
    findings.extend(of_errors);
    if plan.errored && !findings.iter().any(Finding::is_problem) {
        let cause = survey
            .providers
            .iter()
            .find_map(|provider| needs_cluster::finding(&survey, provider));
        findings.push(cause.unwrap_or_else(|| errors::unexplained(&survey)));
    }
    if plan.ran_under_kubemoor {
        findings = findings.into_iter().map(without_plain_run).collect();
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
        provider_findings(&survey, &Reported::default())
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
        let finding = cluster.describe(survey, finding);
        if allowed.contains(address) || deletions.are_requested && consent.requested_destroy {
            return Finding {
                code: None,
                cures: Vec::new(),
                ..finding.detail("you have allowed this")
            };
        }
        let finding = if deletions.are_requested {
            finding
        } else {
            cluster.describe_providers(survey, finding)
        };
        let flag = shell_word(&format!("--allow-cluster-replacement={address}")).into_owned();
        finding.cure(Cure::shell("if it is meant, pass to kubemoor", flag))
    };
    doomed::find(survey).iter().map(judge).collect()
}

/// Never prescribes what the user has just run.
fn without_plain_run(mut finding: Finding) -> Finding {
    let had_cures = !finding.cures.is_empty();
    finding.cures.retain(|cure| !cure.is_plain_run);
    if had_cures && finding.cures.is_empty() {
        finding.advise("this ran under `kubemoor run`: its own lines in the log say what it did, or why it could not help")
    } else {
        finding
    }
}

fn provider_findings(survey: &Survey, reported: &Reported) -> Vec<Finding> {
    let mut findings = Vec::new();
    for provider in &survey.providers {
        findings.extend(host_unknown::findings(survey, provider, reported));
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
