//! `needs-cluster`: something must reach a cluster while planning, before it is in the state.

use super::{cures, wording};
use crate::{
    report::{
        diagnostic::{Diagnostic, Kind},
        text::name_list,
    },
    sys::process::paste::shell_word,
    terraform::{
        analysis::{
            PlanAnalysis,
            providers::{Connection, Provider},
        },
        catalog::reads_while_planning,
        config::Origin,
        plan::{Action, ErrorKind},
    },
};

/// Used only for a failed plan that has no other explanation.
pub fn diagnostic(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    let objects = &provider.objects;
    // A saved plan does not name what failed.
    let candidates = match analysis.failures().next() {
        Some(_) if !objects.had_no_host => return None,
        Some(_) if !objects.failed.is_empty() => &objects.failed,
        _ => &objects.declared,
    };
    let mut readers: Vec<_> = candidates.iter().collect();
    readers.retain(|address| reads_while_planning(address));
    let (why, cures) = match (&provider.connection, provider.causes().first()) {
        (Connection::Unknown { .. }, cause) if provider.is_on_a_new_cluster(analysis) => {
            let sources = provider.host_sources.iter();
            let mut changes = sources.chain(&analysis.cluster_changes);
            let cluster = changes.find(|change| change.action == Action::Create);
            let cluster = &cluster.or(cause.map(|cause| &cause.change))?.address;
            let target = shell_word(&format!("-target={cluster}")).into_owned();
            let apply = format!("apply {target}");
            let first = cures::under_run(analysis, "or create the cluster first", &[], &apply);
            let in_stages = cures::converge(analysis, "apply in stages");
            let why = format!("`{cluster}` does not exist yet");
            (why, in_stages.into_iter().chain([first]).collect())
        }
        (_, Some(cause)) => (
            format!("`{}` is unknown until apply", cause.value()),
            Vec::from_iter(cures::run(analysis)),
        ),
        (Connection::Unconfigured { .. }, _) => (
            "its configuration does not set one".to_owned(),
            vec![cures::run_with_kubeconfig(analysis, "")],
        ),
        _ => return None,
    };
    let found = match readers.first() {
        Some(first) => {
            let names = name_list(&readers);
            let headline = format!("{names} must reach a cluster while planning");
            wording::about_all(&[provider], Kind::NeedsCluster, true, headline)
                .resource(first)
                .affecting(&readers)
                .at(analysis.configuration.place_of(first))
        }
        None => fails_at_once(analysis, provider)?,
    };
    let name = provider.name();
    let mut found = found.detail(format!("provider `{name}` has no host, because {why}"));
    found.cures.extend(cures);
    Some(found.inferred(true).cure(cures::own_error(analysis)))
}

/// The kubernetes provider waits for its cluster only if none of its connection settings is known.
fn fails_at_once(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    if !analysis.shows(ErrorKind::NoHost) || !provider.is_on_a_new_cluster(analysis) {
        return None;
    }
    let trouble = "must reach a cluster while planning";
    let found = wording::about(provider, Kind::NeedsCluster, true, trouble);
    let settings = &provider.settings;
    let mut origins = settings.origins_of("cluster_ca_certificate").iter();
    let knows_authority = settings.body.has("cluster_ca_certificate")
        && origins.all(|origin| matches!(origin, Origin::Variable(_)));
    if !knows_authority {
        return Some(found);
    }
    Some(found
        .detail("cluster_ca_certificate is already known, so the provider connects at once instead of waiting for its host")
        .advise("take cluster_ca_certificate from the cluster's resource, as you do the host"))
}
