//! What can be told from `plan -json`, which has the errors but not the configuration.

use crate::{
    terraform::{
        address::segments,
        catalog::{cluster_provider, is_cluster},
        finding::{Finding, RUN_CURE, helm_recreation},
        plan::{Action, Plan, Symptom},
    },
    text::name_list,
};

fn showing(plan: &Plan, wanted: Symptom) -> Vec<&str> {
    plan.symptoms
        .iter()
        .filter(|(address, symptom)| *symptom == wanted && !address.is_empty())
        .map(|(address, _)| address.as_str())
        .collect()
}

pub fn dialled_localhost(plan: &Plan) -> Vec<&str> {
    showing(plan, Symptom::Localhost)
}

pub fn findings(plan: &Plan) -> Vec<Finding> {
    let shows = |wanted| plan.symptoms.iter().any(|(_, symptom)| *symptom == wanted);
    let cluster = |actions: &[Action]| {
        plan.changes
            .iter()
            .find(|change| is_cluster(&change.kind) && actions.contains(&change.action))
    };
    let mut findings = Vec::new();
    if shows(Symptom::Localhost) {
        let victims = dialled_localhost(plan);
        let new = |kind, cause: String| {
            Finding::problem(
                kind,
                format!("{} dialled localhost, because {cause}", name_list(&victims)),
            )
            .inferred(true)
        };
        let finding = if let Some(change) = cluster(&[Action::Replace, Action::Delete]) {
            new(
                "host-unknown",
                format!(
                    "the plan destroys `{}`, which leaves its address unknown",
                    change.address
                ),
            )
            .resource(&change.address)
            .cure(RUN_CURE)
        } else if let Some(change) = cluster(&[Action::Create]) {
            let finding = if plan.vanished.contains(&change.address) {
                new(
                    "cluster-gone",
                    format!("`{}` was deleted outside Terraform", change.address),
                )
            } else {
                new(
                    "cluster-not-in-state",
                    format!("`{}` does not exist yet", change.address),
                )
                .cure("a kubernetes_manifest needs its cluster applied first")
            };
            let in_state: Vec<_> = victims
                .iter()
                .copied()
                .filter(|victim| {
                    plan.state
                        .iter()
                        .any(|existing| &*existing.address == *victim)
                })
                .collect();
            finding
                .resource(&change.address)
                .cure_by_forgetting("if the cluster is gone", &in_state)
        } else if let Some(change) = cluster(&[Action::Read]) {
            let finding = new(
                "data-source-deferred",
                format!("`{}` is not read until apply", change.address),
            );
            finding
                .resource(&change.address)
                .cure("drop its depends_on, and give it a name known at plan time")
                .cure(RUN_CURE)
        } else {
            new(
                "no-provider-configuration",
                "their provider has no host, and KUBE_CONFIG_PATH names no usable file".to_owned(),
            )
            .cure(RUN_CURE)
        };
        let provider = victims
            .iter()
            .find_map(|victim| cluster_provider(segments(victim).iter().rev().nth(1)?));
        findings.push(Finding {
            provider: provider.map(str::to_owned),
            ..finding
        });
    }
    if shows(Symptom::Placeholder) {
        let message = format!(
            "{} reached a kubemoor placeholder instead of a cluster",
            name_list(showing(plan, Symptom::Placeholder))
        );
        findings.push(
            Finding::problem("placeholder", message).cure(
                "the host in Terraform's error says why: set config_context, or create the cluster first",
            ),
        );
    }
    if shows(Symptom::Plugin) {
        findings.push(
            Finding::problem(
                "exec-plugin-failed",
                "a provider's exec plugin failed, and Terraform hides its message".to_owned(),
            )
            .cure("see it with: kubemoor doctor"),
        );
    }
    let releases: Vec<_> = plan.lost_releases().collect();
    let hostless = shows(Symptom::Localhost)
        || cluster(&[Action::Replace, Action::Delete, Action::Read]).is_some();
    if !releases.is_empty() && cluster(&[Action::Create]).is_none() {
        let finding = helm_recreation(
            &releases,
            "helm reports every release as deleted when its provider has no host",
        )
        .provider("helm")
        .cure(RUN_CURE);
        findings.push(Finding {
            code: finding.code.filter(|_| hostless),
            ..finding
        });
    }
    findings
}
