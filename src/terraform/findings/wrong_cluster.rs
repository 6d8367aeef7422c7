//! `other-cluster`, `missing-context`, `helm-recreated` and `helm-missing`: a provider without a host
//! did not fail, but fell back to a server that may not be its cluster. helm treats a cluster that it
//! cannot reach as one without releases, and plans to install them again.

use super::{cures, wording};
use crate::{
    report::{
        diagnostic::{Diagnostic, Kind},
        text::name_list,
    },
    terraform::{
        address::Address,
        analysis::{
            PlanAnalysis,
            providers::{ClusterChange, Connection, FallbackTarget, Mismatch, Provider},
        },
        config::Origin,
        plan::{Action, ErrorKind},
    },
};

pub fn diagnostic(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    let contexts = &analysis.environment.generated_contexts;
    let fallback = provider.fallback();
    let found = if let Some(context) = provider.settings.context_missing_from(contexts) {
        let trouble = format!(
            "asks for the context `{context}`, which is not in the kubeconfig that kubemoor generated"
        );
        wording::about(provider, Kind::MissingContext, true, &trouble)
    } else if let Some(found) = read_too_early(analysis, provider) {
        return Some(found);
    } else if fallback.is_some_and(FallbackTarget::is_generated) {
        in_generated_kubeconfig(analysis, provider)?
    } else if provider.id.kind.name == "helm" {
        return lost_releases(analysis, provider);
    } else {
        return lost_objects(analysis, provider);
    };
    Some(found.advise(format!(
        "pass every cluster to `kubemoor run` with --cluster-name or --context, and set each provider's config_context to its own cluster's context; the contexts are now {}",
        name_list(contexts.iter().map(|context| &context.name))
    )))
}

/// Whatever a data source reads before its cluster exists must come from another cluster.
fn read_too_early(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    let read = &provider.objects.data_read;

    if read.is_empty() || !provider.awaits_its_cluster() || analysis.has_failed() {
        return None;
    }
    let trouble = format!(
        "has no host in this plan, and read {} from the cluster that it fell back to",
        name_list(read)
    );
    // Anything else that a host comes from may stand for a cluster that is there already.
    let mut lineage = provider.host_sources.iter();
    let is_certain = lineage.any(|change| change.action == Action::Create && change.is_cluster);
    let found = wording::about(provider, Kind::OtherCluster, true, &trouble)
        .detail("the provider's own cluster does not exist yet, so that data comes from another cluster")
        .affecting(read)
        .inferred(!is_certain);
    Some(found.cure(cures::converge(analysis, "apply in stages")))
}

fn has_ephemeral_setting(provider: &Provider) -> bool {
    let settings = provider.settings.origins.iter();
    let origins = settings.flat_map(|(_, origins)| origins);
    let mut addresses = origins.filter_map(Origin::address);
    addresses.any(Address::is_ephemeral)
}

fn in_generated_kubeconfig(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    // If the cluster really is gone, so are its releases.
    let recreates = provider.objects.has_lost_every_release()
        && provider.cluster_change() != Some(ClusterChange::DeletedOutside);
    let expects_a_cluster = !provider.is_unconfigured() && !provider.is_on_a_new_cluster(analysis);
    let (context, mismatch) = match provider.fallback()? {
        FallbackTarget::Placeholder { absent: None } if recreates => {
            let trouble = "fell back to a placeholder, because it sets no config_context";
            return Some(recreation(provider, trouble));
        }
        FallbackTarget::Placeholder { absent: Some(name) } if recreates && expects_a_cluster => {
            let trouble =
                format!("fell back to the placeholder for `{name}`, which EKS did not find");
            return Some(recreation(provider, &trouble));
        }
        FallbackTarget::Generated { context, mismatch } => (context, mismatch),
        _ => return None,
    };
    let (sign, inferred) = match mismatch.as_ref()? {
        Mismatch::Proven => ("which points to another server than its cluster's", false),
        Mismatch::Suspected(sign) => (sign.as_str(), true),
    };
    let trouble =
        format!("has no host in this plan, and fell back to the context `{context}`, {sign}");
    let found = wording::about(provider, Kind::OtherCluster, true, &trouble);
    Some(found.affecting(&provider.objects.lost).inferred(inferred))
}

/// Without a host, a refresh gets an answer only from the cluster of a kubeconfig, or of the pod.
fn lost_objects(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    let lost = &provider.objects.lost;
    let first = lost.first()?;
    if provider.cluster_change().is_none() || provider.is_on_a_new_cluster(analysis) {
        return None;
    }
    let trouble = "has no host in this plan, and may have read another cluster";
    let found_nothing = provider.objects.in_state.is_empty();
    let found = wording::about(provider, Kind::OtherCluster, found_nothing, trouble)
        .detail(format!(
            "the provider did not find {} on the cluster that it fell back to",
            name_list(lost)
        ))
        .resource(first)
        .affecting(lost)
        .inferred(true)
        .advise("check the kubeconfig that the plan was given, and the provider's config_context");
    Some(found.cure(cures::run(analysis)))
}

fn lost_releases(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    let releases = &provider.objects.lost_releases;
    if releases.is_empty() || provider.awaits_its_cluster() {
        return None;
    }
    if provider.objects.has_lost_every_release()
        && let Some(found) = why_helm_had_no_cluster(analysis, provider)
    {
        return Some(found);
    }
    let headline = format!(
        "helm reports {} as deleted, which it also does when it cannot reach the cluster",
        name_list(releases)
    );
    let found =
        wording::about_all(&[provider], Kind::HelmMissing, false, headline).affecting(releases);
    Some(found.advise("before you apply, check with `helm list --all-namespaces` whether the release is really gone"))
}

fn why_helm_had_no_cluster(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    let no_host = || recreation(provider, "has no host in this plan");
    Some(match &provider.connection {
        Connection::Unknown { .. } => no_host().cure(cures::run(analysis)),
        // No state has such a value, so a rescue leaves it unknown if the plan defers it.
        Connection::Rescued if has_ephemeral_setting(provider) => {
            let advice = "make sure that the ephemeral resource has no depends_on and no unknown argument, or use an exec block instead";
            recreation(provider, "may lack a setting from an ephemeral resource").advise(advice)
        }
        _ if provider.is_untraced && !analysis.configuration.unread.is_empty() => recreation(
            provider,
            "may take a host that is not known yet from a file that kubemoor cannot read",
        ),
        Connection::Unconfigured {
            fallback: FallbackTarget::Localhost | FallbackTarget::Pod,
        } => no_host().cure(cures::run_with_kubeconfig(analysis, "")),
        _ if analysis.lacks_configuration() && analysis.shows(ErrorKind::NoHost) => {
            no_host().cure(cures::run(analysis))
        }
        _ => return None,
    })
}

/// `trouble` says what happened to the provider.
fn recreation(provider: &Provider, trouble: &str) -> Diagnostic {
    let releases = &provider.objects.lost_releases;
    let headline = format!(
        "{} would be created again, although still installed on the cluster",
        name_list(releases)
    );
    let mut found = wording::about_all(&[provider], Kind::HelmRecreated, true, headline)
        .detail(format!(
            "provider `{}` {trouble}; without a cluster, helm reports every release as deleted",
            provider.name()
        ))
        .affecting(releases)
        .inferred(true);
    found.subject.resource = releases.first().map(ToString::to_string);
    found
}
