//! What a provider without a host reaches in place of its cluster.

use super::{Cause, ClusterChange, ContextSetting, Provider, Settings};
use crate::{
    report::text::{name_list, server_identity},
    terraform::{
        analysis::{Ambient, PlanAnalysis},
        catalog::is_eks_cluster,
        plan::Action,
    },
};
use serde::{Deserialize, Serialize};

/// One context of the kubeconfig that `run` has generated. An EKS cluster has one for its name, and one
/// for its ARN.
#[derive(Clone, Serialize, Deserialize)]
pub struct GeneratedContext {
    pub name: String,
    /// `None` if the cluster does not exist.
    pub server: Option<String>,
    pub eks_name: Option<String>,
}

pub enum FallbackTarget {
    Localhost,
    /// The cluster of the pod that Terraform runs in.
    Pod,
    /// The cluster of a kubeconfig that the environment or the provider's own block names.
    Kubeconfig,
    /// The generated kubeconfig lacks the context that the provider asks for.
    MissingContext,
    /// A host that does not exist. It stands for a cluster that EKS did not find, or for no cluster in
    /// particular if several were named.
    Placeholder {
        absent: Option<String>,
    },
    /// A context of the generated kubeconfig, and any sign that it is not the provider's own cluster.
    Generated {
        context: String,
        mismatch: Option<Mismatch>,
    },
}

pub enum Mismatch {
    /// The server or the name is not that of the provider's cluster.
    Proven,
    /// The provider's own host cannot be learnt, but this sign points to another cluster.
    Suspected(String),
}

impl FallbackTarget {
    pub fn is_generated(&self) -> bool {
        !matches!(self, Self::Localhost | Self::Pod | Self::Kubeconfig)
    }
}

impl Settings {
    /// The context that the provider names, if it reads the generated kubeconfig and that has no such context.
    pub fn context_missing_from(&self, contexts: &[GeneratedContext]) -> Option<&str> {
        let ContextSetting::Named(name) = &self.context else {
            return None;
        };
        let is_missing = contexts.iter().all(|known| known.name != *name);
        (self.reads_kube_config_path && !contexts.is_empty() && is_missing).then_some(name)
    }
}

pub(super) fn find(
    provider: &Provider,
    causes: &[Cause],
    cluster_change: Option<ClusterChange>,

    analysis: &PlanAnalysis,
) -> FallbackTarget {
    let settings = &provider.settings;
    let contexts = &analysis.environment.generated_contexts[..];
    if contexts.is_empty() || !settings.reads_kube_config_path {
        let reads_default = settings.reads_default_kubeconfig && settings.has_host;
        return match analysis.environment.ambient {
            _ if settings.names_kubeconfig || reads_default => FallbackTarget::Kubeconfig,
            Ambient::Variables => FallbackTarget::Kubeconfig,
            Ambient::Pod => FallbackTarget::Pod,
            Ambient::Nothing => FallbackTarget::Localhost,
        };
    }
    if settings.context_missing_from(contexts).is_some() {
        return FallbackTarget::MissingContext;
    }
    let Some(context) = context_of(settings, contexts) else {
        return FallbackTarget::Placeholder { absent: None };
    };
    let Some(server) = context.server.as_deref().map(server_identity) else {
        let absent = Some(context.name.clone());
        return FallbackTarget::Placeholder { absent };
    };
    let is_own = match (&provider.server, cluster_change) {
        // For a provider without settings, only the user's flags say which cluster is meant.
        (_, None) => Some(true),
        (Some(own), _) => Some(*own == server),
        (None, _) => reads_by_name(causes, context),
    };
    let is_new = cluster_change.is_some_and(|change| change.is_new(analysis));
    let mismatch = match is_own {
        Some(is_own) => (!is_own).then_some(Mismatch::Proven),
        None if is_new => None,
        None => doubt(provider, causes, &server, analysis).map(Mismatch::Suspected),
    };
    let context = context.name.clone();
    FallbackTarget::Generated { context, mismatch }
}

/// `None` for the placeholder, which with several clusters is the current context.
fn context_of<'a>(
    settings: &Settings,
    contexts: &'a [GeneratedContext],
) -> Option<&'a GeneratedContext> {
    let first = contexts.first()?;
    let is_same =
        |other: &GeneratedContext| other.server == first.server && other.eks_name == first.eks_name;
    let only_cluster = contexts.iter().all(is_same).then_some(first);
    match &settings.context {
        ContextSetting::Named(name) | ContextSetting::Variable(name) => {
            (contexts.iter().find(|known| known.name == *name)).or(only_cluster)
        }
        ContextSetting::NotShown => only_cluster,
    }
}

/// An answer of `console` is certain. Without one, the state may hold the cluster's address.
pub(super) fn own_server(settings: &Settings, analysis: &PlanAnalysis) -> Option<String> {
    let asked = (settings.host_source.as_ref())
        .and_then(|source| analysis.environment.values.get(source)?.as_str());
    if let Some(host) = asked.or_else(|| settings.body.get("host")?.text()) {
        return Some(server_identity(host));
    }
    let mut origins = settings.host_origins.iter();
    let origin = origins.find(|origin| origin.address().is_some())?;
    // Only a cluster's main address is read from the state.
    let is_another =
        |name: &str| name.starts_with("private_") || name.starts_with("control_plane_");
    let server = analysis.state.only(origin.address()?)?.server();
    server.filter(|_| !origin.attribute().is_some_and(is_another))
}

/// Whether a deferred data source will read the context's EKS cluster. `None` if no names show that.
fn reads_by_name(causes: &[Cause], context: &GeneratedContext) -> Option<bool> {
    let [only] = causes else {
        return None;
    };
    let change = &only.change;
    let reads_eks = change.action == Action::Read
        && !only.inferred
        && is_eks_cluster(change.address.resource_type());
    reads_eks.then_some(change.cluster_name()? == context.eks_name.as_ref()?)
}

/// A sign that a provider whose own host cannot be learnt fell back to the wrong cluster.
fn doubt(
    provider: &Provider,
    causes: &[Cause],
    server: &str,
    analysis: &PlanAnalysis,
) -> Option<String> {
    if provider.settings.context != ContextSetting::NotShown {
        return None;
    }
    let lost = &provider.objects.lost;
    // A destroy plan does not list what its refresh lost.
    if causes.is_empty() && lost.is_empty() {
        let is_owner = |other: &&Provider| other.server.as_deref() == Some(server);
        let name = analysis.providers.iter().find(is_owner)?.name();
        return Some(format!("which is the cluster of provider `{name}`"));
    }
    let clusters = analysis.clusters.iter();
    let servers: Vec<_> = clusters
        .filter_map(|cluster| Some((cluster.server()?, cluster.address.is_data())))
        .collect();
    let is_the_only_cluster = !analysis.creates_a_cluster()
        && servers.iter().all(|(known, _)| known == server)
        && servers.iter().any(|(_, is_data)| !is_data);
    (!lost.is_empty() && !is_the_only_cluster)
        .then(|| format!("where it did not find {}", name_list(lost)))
}
