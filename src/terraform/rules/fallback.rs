//! The dangers of a SOURCE: a provider whose host is unknown uses the kubeconfig of `run` instead,
//! whichever cluster that names.

use super::{helm, wording};
use crate::{
    error::Code,
    terraform::{
        address::{is_data, kind_of},
        catalog::is_eks_cluster,
        finding::Finding,
        module::ProviderId,
        plan::{Action, Plan},
        providers::{ConfigContext, Provider, Survey},
    },
    text::{name_list, server_identity},
};

/// The kubeconfig that `run` made. Without a SOURCE it has no contexts.
pub struct Fallback {
    pub contexts: Vec<Destination>,
}

/// One context. A cluster that answers to two names has two.
pub struct Destination {
    pub context: String,
    /// `None` if the cluster does not exist.
    pub server: Option<String>,
    pub eks_name: Option<String>,
}

/// The providers that fell back in this plan, and whose own host `terraform console` can tell.
pub fn hosts_wanted(plan: &Plan) -> Vec<ProviderId> {
    let survey = Survey::new(plan);
    let is_wanted = |provider: &&Provider| {
        let has_old_cluster = !provider
            .settings
            .unknown_host
            .iter()
            .any(|unknown| unknown.change.action == Action::Create);
        provider.id.module.is_empty()
            && reads_our_file(provider)
            && fell_back(&survey, provider)
            && has_old_cluster
    };
    survey
        .providers
        .iter()
        .filter(is_wanted)
        .map(|provider| provider.id.clone())
        .collect()
}

fn reads_our_file(provider: &Provider) -> bool {
    !provider.settings.has_config_path && !provider.settings.ignores_kubeconfig
}

fn fell_back(survey: &Survey, provider: &Provider) -> bool {
    provider.has_unknown_host() || has_unread_host(survey, provider)
}

/// A destroy plan shows a deferred data source only by its absence from the state.
fn has_unread_host(survey: &Survey, provider: &Provider) -> bool {
    let mut clusters = provider
        .settings
        .host_origins
        .iter()
        .filter(|origin| origin.is_cluster())
        .filter_map(|origin| origin.address());
    let is_unread =
        clusters.any(|address| is_data(address) && survey.index.clusters.named(address).is_empty());
    is_unread
        && !provider.settings.is_rescued
        && survey
            .plan
            .changes
            .iter()
            .all(|change| change.action == Action::Delete)
}

impl Fallback {
    pub(super) fn dangers(&self, survey: &Survey) -> Vec<Finding> {
        let danger = |provider| {
            self.missing_context(provider)
                .or_else(|| self.placeholder(survey, provider))
                .or_else(|| self.other_cluster(survey, provider))
        };
        let contexts = name_list(self.contexts.iter().map(|known| &known.context));
        let cure = format!(
            "name every cluster to `kubemoor run`, and set each provider's config_context to its own; contexts now: {contexts}"
        );
        let providers = survey
            .providers
            .iter()
            .filter(|provider| reads_our_file(provider));
        providers
            .filter_map(danger)
            .map(|finding| finding.advise(&cure))
            .collect()
    }

    /// With several clusters, the current context is a placeholder.
    fn only_cluster(&self) -> Option<&Destination> {
        let first = self.contexts.first()?;
        let is_same =
            |other: &Destination| other.server == first.server && other.eks_name == first.eks_name;
        self.contexts.iter().all(is_same).then_some(first)
    }

    /// `None` for the placeholder, and where the plan does not show the context.
    fn context_of(&self, provider: &Provider) -> Option<&Destination> {
        let named = |name: &str| self.contexts.iter().find(|known| known.context == name);
        match &provider.settings.context {
            ConfigContext::Named(name) => named(name),
            ConfigContext::Variable(part) => named(part).or(self.only_cluster()),
            ConfigContext::Current | ConfigContext::Hidden => self.only_cluster(),
        }
    }

    fn missing_context(&self, provider: &Provider) -> Option<Finding> {
        let ConfigContext::Named(name) = &provider.settings.context else {
            return None;
        };
        let headline = format!(
            "provider `{}` asks for the context `{name}`, which kubemoor was not given",
            provider.name()
        );
        self.context_of(provider)
            .is_none()
            .then(|| wording::about(provider, "missing-context", Some(Code::Problem), headline))
    }

    fn placeholder(&self, survey: &Survey, provider: &Provider) -> Option<Finding> {
        // If the cluster really is gone, so are its releases. If one was found, the cluster was reached.
        let is_cluster_gone = provider
            .settings
            .unknown_host
            .iter()
            .any(|unknown| survey.plan.vanished.contains(&unknown.change.address));
        let lost_every_release =
            provider.resources.is_empty() && !provider.lost_releases.is_empty();
        if !provider.is_hostless() || !lost_every_release || is_cluster_gone {
            return None;
        }
        let expects_a_cluster = provider.settings.has_host && !survey.is_on_a_new_cluster(provider);
        let names_no_context = matches!(
            provider.settings.context,
            ConfigContext::Current | ConfigContext::Hidden
        );
        let trouble = match self.context_of(provider) {
            Some(Destination {
                server: None,
                context,
                ..
            }) if expects_a_cluster => {
                format!("fell back to the placeholder for `{context}`, which EKS did not find")
            }
            None if names_no_context => {
                "fell back to the \"set config_context\" placeholder".to_owned()
            }
            _ => return None,
        };
        Some(helm::recreation(provider, &trouble))
    }

    fn other_cluster(&self, survey: &Survey, provider: &Provider) -> Option<Finding> {
        let destination = self
            .context_of(provider)
            .filter(|_| fell_back(survey, provider))?;
        let server = server_identity(destination.server.as_ref()?);
        let is_own = is_own_cluster(provider, destination, &server);
        let evidence = match is_own {
            Some(true) => return None,
            Some(false) => "which is another server than its cluster's".to_owned(),
            None => doubt(survey, provider, &server)?,
        };
        let headline = format!(
            "provider `{}` has no host in this plan, and fell back to the context `{}`, {evidence}",
            provider.name(),
            destination.context
        );
        Some(
            wording::about(provider, "other-cluster", Some(Code::Problem), headline)
                .affecting(&provider.lost)
                .inferred(is_own.is_none()),
        )
    }
}

/// `None` if neither the provider's host nor its cluster's name is known.
fn is_own_cluster(provider: &Provider, destination: &Destination, server: &str) -> Option<bool> {
    if let Some(own) = &provider.settings.server {
        return Some(own == server);
    }
    let [only] = &provider.settings.unknown_host[..] else {
        return None;
    };
    let reads_eks = only.change.action == Action::Read
        && !only.inferred
        && is_eks_cluster(kind_of(&only.change.address));
    let name = only.change.cluster_name.as_deref().filter(|_| reads_eks)?;
    Some(name == destination.eks_name.as_deref()?)
}

/// For a host that `terraform console` cannot give, as inside a module: a sign of the wrong cluster.
fn doubt(survey: &Survey, provider: &Provider, server: &str) -> Option<String> {
    let names_its_context = matches!(
        provider.settings.context,
        ConfigContext::Named(_) | ConfigContext::Variable(_)
    );
    if names_its_context || survey.is_on_a_new_cluster(provider) {
        return None;
    }
    // A destroy plan does not list what its refresh lost.
    if has_unread_host(survey, provider) {
        let owner = survey
            .providers
            .iter()
            .find(|other| other.settings.server.as_deref() == Some(server))?;
        return Some(format!(
            "which is the cluster of provider `{}`",
            owner.name()
        ));
    }
    let clusters: Vec<_> = survey
        .index
        .clusters
        .all()
        .filter(|cluster| cluster.server.is_some())
        .collect();
    let is_the_only_cluster = !survey.creates_a_cluster
        && clusters
            .iter()
            .all(|cluster| cluster.server.as_deref() == Some(server))
        && clusters.iter().any(|cluster| !is_data(&cluster.address));
    (!provider.lost.is_empty() && !is_the_only_cluster)
        .then(|| format!("where it did not find {}", name_list(&provider.lost)))
}
