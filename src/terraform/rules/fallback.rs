//! The dangers of giving providers a kubeconfig to fall back on: a provider whose host is unknown
//! uses the file's context instead, whichever cluster that is.

use crate::{
    terraform::{
        address::is_data,
        catalog::is_cluster,
        finding::{Finding, helm_recreation},
        module::{
            providers::{Context, Provider},
            references::Origin,
            servers::{Host, is_unread},
        },
        plan::{Action, Existing, Plan},
    },
    text::{name_list, server_identity, shell_word},
};
use std::collections::HashSet;

/// The kubeconfig that `run` made.
pub struct Fallback {
    pub contexts: Vec<Destination>,
}

pub struct Destination {
    pub context: String,
    /// `None` if the cluster does not exist.
    pub server: Option<String>,
    pub eks_name: Option<String>,
}

impl Fallback {
    /// `None` for the placeholder, and where the plan does not show it.
    fn context_of(&self, provider: &Provider) -> Option<&Destination> {
        let named = |name: &str| self.contexts.iter().find(|known| known.context == name);
        let only = self.contexts.first().filter(|_| self.contexts.len() == 1);
        match &provider.context {
            Context::Named(name) => named(name),
            Context::Variable(part) => named(part).or(only),
            Context::Current | Context::Hidden => only,
        }
    }

    pub(super) fn dangers(
        &self,
        plan: &Plan,
        providers: &[Provider],
        trusted: &[String],
    ) -> Vec<Finding> {
        let ours: Vec<_> = providers
            .iter()
            .filter(|provider| !provider.has_config_path && !provider.ignores_kubeconfig)
            .collect();
        let mut findings: Vec<_> = self
            .contexts
            .iter()
            .filter_map(|known| self.shared(plan, &known.context, &ours, trusted))
            .collect();
        for provider in ours
            .iter()
            .filter(|provider| !trusted.contains(&provider.name))
        {
            let danger = self
                .missing_context(provider)
                .or_else(|| self.placeholder(plan, provider))
                .or_else(|| self.other_cluster(plan, provider));
            findings.extend(danger.map(|finding| finding.provider(&provider.name)));
        }
        let with_way_out = |finding: Finding| {
            let flag = format!(
                "--allow-fallback={}",
                finding.provider.as_deref().unwrap_or_default()
            );
            finding.cure(format!(
                "if that provider does reach its own cluster, pass {} to kubemoor",
                shell_word(&flag)
            ))
        };
        findings.into_iter().map(with_way_out).collect()
    }

    fn naming_cure(&self) -> String {
        format!(
            "name every cluster to `kubemoor run`, and set each provider's config_context to its own; contexts now: {}",
            name_list(self.contexts.iter().map(|known| &known.context))
        )
    }

    fn shared(
        &self,
        plan: &Plan,
        context: &str,
        providers: &[&Provider],
        trusted: &[String],
    ) -> Option<Finding> {
        let using = providers.iter().filter(|provider| {
            provider.host.is_some()
                && self
                    .context_of(provider)
                    .is_some_and(|known| known.context == context)
        });
        let using: Vec<_> = using.collect();
        let could_be_unknown = |provider: &Provider| {
            provider
                .host_origins
                .iter()
                .any(|origin| !matches!(origin, Origin::Variable(_)))
        };
        let differ =
            |first: &Provider, second: &Provider| have_different_hosts(plan, first, second);
        let (first, second) = using
            .iter()
            .filter(|first| could_be_unknown(first) && !trusted.contains(&first.name))
            .find_map(|first| Some((first, using.iter().find(|second| differ(first, second))?)))?;
        let message = format!(
            "providers `{}` and `{}` have different hosts, and both could fall back to the context `{context}`",
            first.name, second.name
        );
        let certain = matches!(
            (&first.host, &second.host),
            (Some(Host::Server(_)), Some(Host::Server(_)))
        );
        let finding = Finding::problem("shared-context", message)
            .provider(&first.name)
            .inferred(!certain)
            .cure(self.naming_cure());
        Some(if certain {
            finding
        } else {
            finding.cure(format!(
                "if they are one cluster, say so with config_context = {context:?} on both"
            ))
        })
    }

    fn missing_context(&self, provider: &Provider) -> Option<Finding> {
        let Context::Named(name) = &provider.context else {
            return None;
        };
        if self.context_of(provider).is_some() {
            return None;
        }
        let message = format!(
            "provider `{}` asks for the context `{name}`, which kubemoor was not given",
            provider.name
        );
        Some(Finding::problem("missing-context", message).cure(self.naming_cure()))
    }

    fn other_cluster(&self, plan: &Plan, provider: &Provider) -> Option<Finding> {
        let destination = self
            .context_of(provider)
            .filter(|_| !provider.unknown_host.is_empty())?;
        let server = server_identity(destination.server.as_ref()?);
        let named = match &provider.unknown_host[..] {
            [only] if only.change.action == Action::Read && !only.inferred => {
                only.change.eks_name.as_deref()
            }
            _ => None,
        };
        let is_own = match &provider.host {
            Some(Host::Server(own)) => Some(*own == server),
            _ => named
                .zip(destination.eks_name.as_deref())
                .map(|(own, name)| own == name),
        };
        let is_managed_here = |existing: &Existing| {
            existing.server.as_deref() == Some(&server) && !is_data(&existing.address)
        };
        // With nothing to compare, resources that the refresh did not find are the sign.
        let is_vouched_for = matches!(provider.context, Context::Named(_) | Context::Variable(_))
            || count_clusters(plan) == 1 && plan.state.iter().any(is_managed_here);
        let evidence = match is_own {
            Some(false) => "which is another server than its cluster's".to_owned(),
            None if !provider.lost.is_empty()
                && !is_vouched_for
                && !provider.is_on_a_new_cluster(plan) =>
            {
                format!("where it did not find {}", name_list(&provider.lost))
            }
            _ => return None,
        };
        let message = format!(
            "provider `{}` has no host in this plan, and fell back to the context `{}`, {evidence}",
            provider.name, destination.context
        );
        Some(
            Finding::problem("other-cluster", message)
                .inferred(is_own.is_none())
                .cure(self.naming_cure()),
        )
    }

    fn placeholder(&self, plan: &Plan, provider: &Provider) -> Option<Finding> {
        let placeholder = match self.context_of(provider) {
            Some(Destination {
                server: None,
                context,
                ..
            }) if !provider.is_on_a_new_cluster(plan) && provider.has_host => {
                format!("the placeholder for `{context}`, which EKS did not find")
            }
            None if self.contexts.len() > 1
                && matches!(provider.context, Context::Current | Context::Hidden) =>
            {
                "the \"set config_context\" placeholder".to_owned()
            }
            _ => return None,
        };
        // If the cluster really is gone, so are its releases. If one was found, the cluster was reached.
        let gone = provider.unknown_host.iter().any(|unknown| {
            unknown.change.action == Action::Create
                && plan.vanished.contains(&unknown.change.address)
        });
        let why = format!(
            "provider `{}` fell back to {placeholder}, and helm then reports every release as deleted",
            provider.name
        );
        (provider.is_hostless()
            && !gone
            && provider.resources.is_empty()
            && !provider.lost_releases.is_empty())
        .then(|| helm_recreation(&provider.lost_releases, &why).cure(self.naming_cure()))
    }
}

fn have_different_hosts(plan: &Plan, first: &Provider, second: &Provider) -> bool {
    if let (Some(Host::Server(first)), Some(Host::Server(second))) = (&first.host, &second.host) {
        return first != second;
    }
    let both = [first, second];
    let [one, other] = both.map(|provider| match provider.host_origins.first() {
        Some(origin @ Origin::Resource { address, .. }) if !is_data(address) => {
            Some((address, origin.is_cluster()))
        }
        _ => None,
    });
    // A local, a data source or a resource in between may stand for the other's cluster. Naming one
    // context on both says so.
    let is_said = both
        .iter()
        .all(|provider| provider.context != Context::Current);
    if let Some(((one, is_cluster), (other, is_too))) = one.zip(other) {
        return one != other && (is_cluster && is_too || !is_said);
    }
    let refreshes_blindly = |provider: &&Provider| {
        match &provider.unknown_host[..] {
            // A destroy plan shows a deferred data source only by its absence.
            [] => {
                plan.changes
                    .iter()
                    .all(|change| change.action == Action::Delete)
                    && provider
                        .host_origins
                        .iter()
                        .any(|origin| is_unread(plan, origin))
            }
            unknown => {
                provider.has_state()
                    && unknown
                        .iter()
                        .any(|unknown| unknown.change.action == Action::Read)
            }
        }
    };
    first.host != second.host
        && !is_said
        && (count_clusters(plan) > 1 || both.iter().any(refreshes_blindly))
}

fn count_clusters(plan: &Plan) -> usize {
    let existing: HashSet<_> = plan
        .state
        .iter()
        .filter_map(|resource| resource.server.as_ref())
        .collect();
    existing.len()
        + plan
            .changes
            .iter()
            .filter(|change| is_cluster(&change.kind) && change.action == Action::Create)
            .count()
}
