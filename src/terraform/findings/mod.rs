//! The rules that turn the analysis of a plan into findings: diagnostics with a `Kind`, a cause and cures.
//!
//! `explain`, `run` and `doctor` share the rules. To add one, add its `Kind` in `report/diagnostic.rs`,
//! write a pure function here, call it from `explain` or `of_providers`, and give it a snapshot and a row
//! in docs/findings.md. To stop an apply it must also be in `dangers`, and to show after a successful
//! plan, in `warnings`.

mod access;
mod anonymous;
mod authority;
mod cluster_creator;
mod cluster_deleted;
mod cluster_replaced;
mod config_path;
mod credentials;
mod cures;
mod deferred;
mod eks;
#[cfg(test)]
mod error_tests;
mod errors;
mod exec_plugin;
mod host_unknown;
mod identity;
mod inputs;
#[cfg(test)]
mod log_tests;
mod lost;
mod needs_cluster;
mod renames;
#[cfg(test)]
mod tests;
mod token;
mod unconfigured;
mod wording;
mod wrong_cluster;

pub(super) use cures::{forget, run_with_kubeconfig};
pub(super) use errors::lost_instance;
pub(super) use lost::of_losses;

use super::analysis::{PlanAnalysis, losses, permissions::Permissions, providers::Provider};
use crate::report::{
    Code, Result,
    diagnostic::{Diagnostic, Kind},
};

/// Everything that is wrong with a plan, a log or a configuration, the worst first.
pub fn explain(analysis: &PlanAnalysis, permissions: &Permissions) -> Vec<Diagnostic> {
    let allowed = permissions.in_plan(analysis);
    let (allowed, unallowed): (Vec<_>, Vec<_>) =
        (losses::find(analysis).into_iter()).partition(|loss| allowed.includes(&loss.change));
    let mut found = of_losses(analysis, &unallowed);
    for mut loss in of_losses(analysis, &allowed) {
        loss.cures.clear();
        let reason = "you have allowed this with --allow-cluster-replacement";
        found.push(loss.into_warning().detail(reason));
    }
    found.extend(warnings(analysis));
    found.extend(analysis.plan.gap.iter().map(|gap| {
        let headline = "part of this log could not be read, so there may be more problems";
        Diagnostic::of_kind(Kind::LogIncomplete, None, headline).detail(gap)
    }));
    found.extend(host_unknown::diagnostics(analysis, &unallowed));
    found.extend(of_providers(analysis));
    found.extend(errors::diagnostics(analysis, &found));
    if analysis.has_failed() && !found.iter().any(Diagnostic::is_problem) {
        let mut providers = analysis.providers.iter();
        let cause = providers.find_map(|provider| needs_cluster::diagnostic(analysis, provider));
        found.push(cause.unwrap_or_else(|| errors::unexplained(analysis)));
    }
    for problem in found.iter_mut().filter(|found| found.is_problem()) {
        if problem.cures.is_empty() && analysis.plan.ran_under_kubemoor {
            *problem = problem.clone().advise("Terraform already ran under `kubemoor run`; read kubemoor's lines in the log to see what it tried, or why it could not help");
        }
    }
    found.sort_by_key(Diagnostic::rank);
    found
}

/// A log whose changes do not add up to its `Plan:` line may hide the loss of a cluster. Such a log
/// is refused, unless the part that was read already shows a loss.
pub fn require_whole(units: &[PlanAnalysis], found: &[Diagnostic]) -> Result<()> {
    let is_a_loss = |found: &Diagnostic| found.code == Some(Code::Destructive);
    match units.iter().find_map(|unit| unit.plan.gap.as_ref()) {
        Some(gap) if !found.iter().any(is_a_loss) => Err(Code::Usage
            .error(format!("cannot judge the log: {gap}"))
            .hint(
                "some lines may be wrapped or missing; pass the raw log or the saved plan instead",
            )),
        _ => Ok(()),
    }
}

fn of_providers(analysis: &PlanAnalysis) -> Vec<Diagnostic> {
    let rules = [
        wrong_cluster::diagnostic,
        credentials::unknown,
        config_path::diagnostic,
        unconfigured::diagnostic,
        token::for_the_new_name,
        token::expiring,
        token::beside_exec,
        credentials::exec_without_role,
        exec_plugin::removed_version,
    ];
    let mut found = Vec::new();
    for provider in &analysis.providers {
        found.extend(deferred::at_risk(analysis, provider));
        found.extend(rules.iter().filter_map(|rule| rule(analysis, provider)));
    }
    found
}

/// The problems that do not stop Terraform from applying a plan, but make the apply harmful.
pub(super) fn dangers(analysis: &PlanAnalysis) -> Vec<Diagnostic> {
    // Terraform itself refuses to apply a plan that failed, and says why. But only kubemoor knows
    // what the generated kubeconfig did.
    if analysis.has_failed() && analysis.environment.generated_contexts.is_empty() {
        return Vec::new();
    }
    let is_danger = |found: &Diagnostic| match found.kind {
        Some(Kind::OtherCluster | Kind::HelmRecreated | Kind::MissingContext) => true,
        Some(Kind::ProviderOutOfReach) => !analysis.has_failed(),
        _ => false,
    };
    let mut found = of_providers(analysis);
    found.retain(|found| found.is_problem() && is_danger(found));
    found
}

/// Why a provider went without its settings.
pub(super) fn cause(analysis: &PlanAnalysis, provider: &Provider) -> Diagnostic {
    if let Some(found) = lost_instance(analysis, provider) {
        return found;
    }
    let first_use = needs_cluster::diagnostic(analysis, provider);
    if let Some(first_use) = first_use.filter(|_| !provider.objects.has_state()) {
        return first_use;
    }
    let recreation = wrong_cluster::diagnostic(analysis, provider)
        .filter(|found| found.kind == Some(Kind::HelmRecreated));
    let of_host = (provider.causes().first())
        .and_then(|cause| host_unknown::diagnostic(analysis, &[provider], cause));
    match (of_host, recreation) {
        (Some(of_host), Some(recreation)) => of_host.detail(recreation.headline),
        (of_host, recreation) => of_host
            .or_else(|| credentials::unknown(analysis, provider))
            .or_else(|| config_path::diagnostic(analysis, provider))
            .or(recreation)
            .or_else(|| unconfigured::diagnostic(analysis, provider))
            .unwrap_or_else(|| errors::cause_not_shown(analysis, provider)),
    }
}

/// The note that `run` prints before it rescues a provider: what went wrong, why, and what happens next.
pub fn rescue_notice(analysis: &PlanAnalysis, provider: &Provider) -> String {
    let cause = cause(analysis, provider).statement();
    format!("{cause}\nplanning again with the provider's current settings, taken from the state")
}

/// What `run` says of a plan that succeeded, besides the guard's verdict.
pub(super) fn warnings(analysis: &PlanAnalysis) -> Vec<Diagnostic> {
    let aws_auth = lost::aws_auth(analysis).into_iter();
    aws_auth
        .chain(cluster_creator::diagnostics(analysis))
        .collect()
}
