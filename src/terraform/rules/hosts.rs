//! Why a provider has no host, when its cluster is not being destroyed.

use crate::{
    error::Code,
    terraform::{
        address::{module_path, without_keys},
        finding::{Finding, RUN_CURE, helm_recreation},
        module::providers::{Context, Provider, Unknown},
        plan::{Action, Change, Plan},
    },
    text::{name_list, shell_word},
};

const OWN_ERROR_CURE: &str =
    "if Terraform's own error is not about a connection, that error is the cause";

pub fn findings(plan: &Plan, providers: &[Provider]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for provider in providers {
        let causes = provider
            .unknown_host
            .iter()
            .filter_map(|unknown| unknown_host(plan, provider, unknown));
        let others = [
            helm(provider),
            lost(plan, provider),
            exec_arguments(provider),
            kubeconfig(plan, provider),
        ]
        .into_iter()
        .flatten();
        findings.extend(
            causes
                .chain(others)
                .map(|finding| finding.provider(&provider.name)),
        );
    }
    findings
}

/// A cause is a problem if it broke this plan, and else a warning.
fn verdict(provider: &Provider) -> Option<Code> {
    (!provider.stranded.is_empty()).then_some(Code::Problem)
}

fn unknown_host(plan: &Plan, provider: &Provider, unknown: &Unknown) -> Option<Finding> {
    // With nothing on the cluster yet, nothing is refreshed: a first creation is healthy.
    let change = unknown.change;
    // A guess that the host is a new cluster's is disproved by a refresh that found everything.
    let is_disproved = unknown.inferred
        && change.action == Action::Create
        && !plan.errored
        && provider.lost.is_empty();
    if !provider.has_state() || is_disproved {
        return None;
    }
    let new = |kind, why: &str| {
        let message = format!(
            "provider `{}` takes its host from `{}`, which is unknown until apply: {why}",
            provider.name,
            unknown.value()
        );
        Finding::new(kind, verdict(provider), message)
    };
    let finding = match change.action {
        Action::Read => deferred(plan, change, new).cure(RUN_CURE),
        Action::Create if plan.vanished.contains(&change.address) => {
            new("cluster-gone", "the cluster was deleted outside Terraform")
                .cure_by_forgetting("as the cluster is gone", &provider.resources)
        }
        Action::Create => new(
            "cluster-not-in-state",
            "the cluster is not in the state, though resources on it are",
        )
        .cure("if it exists under another address, add a `moved` block; if only outside the state, import it")
        .cure_by_forgetting("if it is gone", &provider.resources),
        Action::Update => new("host-unknown", "this plan updates it").cure(RUN_CURE),
        Action::Replace | Action::Delete | Action::Nothing => return None,
    };
    Some(Finding {
        attributes: unknown.attribute.iter().cloned().collect(),
        ..finding.resource(&change.address).inferred(unknown.inferred)
    })
}

fn deferred(plan: &Plan, change: &Change, new: impl Fn(&'static str, &str) -> Finding) -> Finding {
    const KIND: &str = "data-source-deferred";
    if change.reason.ends_with("config_unknown") {
        return new(KIND, "an argument of the data source is unknown").cure(
            "give the data source a cluster name that is known at plan time, such as a variable",
        );
    }
    let finding = new(
        KIND,
        "the data source is deferred because something that it depends on has a pending change",
    );
    let path = module_path(&change.address);
    let own = plan
        .declarations()
        .get(&without_keys(&change.address))
        .map(|declared| (without_keys(&change.address), &declared.depends_on));
    let calls = plan
        .calls(&path)
        .into_iter()
        .zip(&path)
        .map(|(call, name)| (format!("module.{}", without_keys(name)), &call.depends_on));
    match own.into_iter().chain(calls).find(|(_, depends_on)| !depends_on.is_empty()) {
        Some((block, depends_on)) => {
            finding.cure(format!("drop `depends_on = [{}]` from `{block}`", depends_on.join(", ")))
        }
        None => finding.cure(
            "name the cluster by a variable instead of a resource's attribute, which acts as a depends_on",
        ),
    }
}

fn helm(provider: &Provider) -> Option<Finding> {
    provider.lost_releases.first()?;
    let cluster_is_new = provider
        .unknown_host
        .iter()
        .any(|unknown| unknown.change.action == Action::Create);
    let unconfigured = !provider.has_host && !provider.has_config_path;
    if !cluster_is_new
        && provider.resources.is_empty()
        && (unconfigured || !provider.unknown_host.is_empty())
    {
        let why = format!(
            "provider `{}` has no host in this plan, and helm then reports every release as deleted",
            provider.name
        );
        return Some(helm_recreation(&provider.lost_releases, &why).cure(RUN_CURE));
    }
    let message = format!(
        "helm reports {} as deleted, which it also does when it cannot reach the cluster",
        name_list(&provider.lost_releases)
    );
    (!cluster_is_new).then(|| {
        Finding::new("helm-missing", None, message)
            .cure("check with `helm list --all-namespaces` before you apply")
    })
}

/// Without a host, a refresh gets an answer only from the cluster of a kubeconfig, or of the pod.
fn lost(plan: &Plan, provider: &Provider) -> Option<Finding> {
    let first = provider
        .lost
        .first()
        .filter(|_| provider.lost_releases.is_empty())?;
    if provider.unknown_host.is_empty() || provider.is_on_a_new_cluster(plan) {
        return None;
    }
    let message = format!(
        "provider `{}` has no host in this plan, and did not find {} where it fell back to, which may be another cluster",
        provider.name,
        name_list(&provider.lost)
    );
    let finding = Finding::new(
        "other-cluster",
        provider.resources.is_empty().then_some(Code::Problem),
        message,
    );
    Some(
        finding.resource(first).inferred(true).cure(
            "check the cluster that `kubemoor run` or `path` was given, and the provider's config_context",
        ),
    )
}

/// For a failed plan with no other explanation: what needs a cluster before it is in the state.
pub fn last_resort(providers: &[Provider]) -> Option<Finding> {
    let provider = providers
        .iter()
        .find(|provider| provider.is_hostless() && !provider.readers.is_empty())?;
    let (why, cure) = match provider.unknown_host.first() {
        Some(unknown) if unknown.change.action == Action::Create => (
            format!("`{}` does not exist yet", unknown.change.address),
            format!(
                "create it first: terraform apply {}",
                shell_word(&format!("-target={}", unknown.change.address))
            ),
        ),
        Some(unknown) => (
            format!("`{}` is unknown until apply", unknown.value()),
            RUN_CURE.to_owned(),
        ),
        None => (
            "its configuration gives none".to_owned(),
            RUN_CURE.to_owned(),
        ),
    };
    let message = format!(
        "{} must reach a cluster while planning, but provider `{}` has no host: {why}",
        name_list(&provider.readers),
        provider.name
    );
    let finding = Finding::problem("needs-cluster", message)
        .provider(&provider.name)
        .resource(&provider.readers[0]);
    Some(finding.inferred(true).cure(cure).cure(OWN_ERROR_CURE))
}

fn exec_arguments(provider: &Provider) -> Option<Finding> {
    let unknown = provider.unknown_arguments.first()?;
    let message = format!(
        "the exec arguments of provider `{}` use `{}`, which is unknown at plan time and so arrives empty; no kubeconfig cures that",
        provider.name,
        unknown.value()
    );
    let finding = Finding::new("exec-argument-unknown", verdict(provider), message)
        .resource(&unknown.change.address)
        .inferred(unknown.inferred);
    Some(finding.cure("pass a cluster name that is known at plan time: args = [\"token\", \"--cluster-name\", var.cluster_name]"))
}

fn kubeconfig(plan: &Plan, provider: &Provider) -> Option<Finding> {
    let name = &provider.name;
    if provider.has_config_path {
        let failed =
            verdict(provider).filter(|_| provider.unknown_host.is_empty() && !provider.has_host);
        let suffix = if failed.is_some() {
            "; that file was probably missing, empty or half-written"
        } else {
            ""
        };
        let message = format!(
            "provider `{name}` sets config_path or config_paths, which overrides kubemoor's KUBE_CONFIG_PATH{suffix}"
        );
        return Some(
            Finding::new("config-path", failed, message)
                .inferred(failed.is_some())
                .cure("remove that argument")
                .cure(RUN_CURE),
        );
    }
    if let (Context::Named(context), Some(first), false) = (
        &provider.context,
        provider.stranded.first(),
        provider.has_host,
    ) {
        let message = format!(
            "provider `{name}` has no host, and its kubeconfig was missing or had no context `{context}`"
        );
        return Some(
            Finding::problem("missing-context", message)
                .resource(first)
                .inferred(true)
                .cure("compare config_context, spaces included, with `kubemoor config list`")
                .cure(RUN_CURE),
        );
    }
    let declarations = plan.declarations();
    let orphans: Vec<_> = provider
        .stranded
        .iter()
        .copied()
        .filter(|address| !declarations.contains_key(&without_keys(address)))
        .collect();
    let first = provider.stranded.first().filter(|_| !provider.has_host)?;
    let message = format!(
        "provider `{name}` has no provider block with a host, and could not plan {}: KUBE_CONFIG_PATH was unset, or named a missing, empty or half-written file. KUBECONFIG is not read",
        name_list(&provider.stranded)
    );
    let finding = Finding::problem("no-provider-configuration", message)
        .resource(first)
        .inferred(true)
        .cure(RUN_CURE)
        .cure(OWN_ERROR_CURE);
    Some(if orphans.is_empty() {
        finding
    } else {
        finding
            .cure("keep the provider block until its resources are destroyed")
            .cure_by_forgetting("if their cluster is gone", &orphans)
    })
}
