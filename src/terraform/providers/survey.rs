//! Every provider in a plan, with the resources that belong to it.

use super::{
    index::{Index, IndexedCluster},
    provider::{ConnectionFacts, Provider, Unknown},
    settings::BlockReader,
};
use crate::terraform::{
    address::{is_data, kind_of},
    catalog::{ProviderKind, cluster_provider, needs_no_cluster},
    module::{Origin, ProviderId},
    plan::{Action, Form, Plan, Symptom},
};
use indexmap::{IndexMap, IndexSet};
use std::collections::{HashMap, HashSet};

/// What the rules work on.
pub struct Survey<'a> {
    pub plan: &'a Plan,
    pub index: Index<'a>,
    pub providers: Vec<Provider<'a>>,
    pub creates_a_cluster: bool,
    pub only_eks_cluster: Option<IndexedCluster<'a>>,
}

impl<'a> Survey<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let index = Index::new(plan);
        let mut sorter = Sorter {
            plan,
            index: &index,
            providers: IndexMap::new(),
            heirs: HashMap::new(),
        };
        sorter.add_blocks();
        sorter.add_resources();
        sorter.add_failures();
        Self {
            plan,
            providers: sorter.providers.into_values().collect(),
            only_eks_cluster: index.only_eks_cluster(plan),
            creates_a_cluster: index
                .cluster_changes
                .iter()
                .any(|change| change.action == Action::Create),
            index,
        }
    }

    /// For a plan that does not say whether it failed. This is only a guess, and no ground to stop
    /// an apply: `-target` leaves resources unplanned too.
    pub fn guess_at_failures(&mut self) {
        for provider in &mut self.providers {
            let has_unknown_argument = !provider.settings.unknown_arguments.is_empty();
            if has_unknown_argument && provider.pending.is_empty() {
                provider.failed = unplanned(provider, &self.index);
            }
        }
    }

    /// The plan creates the provider's cluster, or, if a data source hides which that is, creates any.
    pub fn is_on_a_new_cluster(&self, provider: &Provider) -> bool {
        provider
            .settings
            .unknown_host
            .iter()
            .any(|unknown| match unknown.change.action {
                Action::Create => true,
                Action::Read => self.creates_a_cluster,
                _ => false,
            })
    }

    /// A stream or a log without its HCL, so that nothing is known of the providers' blocks.
    pub fn lacks_configuration(&self) -> bool {
        lacks_configuration(self.plan)
    }
}

fn lacks_configuration(plan: &Plan) -> bool {
    matches!(plan.form, Form::Stream | Form::Log) && plan.outline.modules.is_empty()
}

/// A plan has no change for a resource whose refresh failed.
fn unplanned<'a>(provider: &Provider<'a>, index: &Index) -> Vec<&'a str> {
    let resources = provider.resources.iter().copied();
    resources
        .filter(|address| !index.changes.has(address))
        .collect()
}

/// Gives each resource to its provider.
struct Sorter<'a, 'b> {
    plan: &'a Plan,
    index: &'b Index<'a>,
    providers: IndexMap<String, Provider<'a>>,
    /// For each kind, the provider that is taken to own the resources that are no longer declared.
    heirs: HashMap<ProviderKind, String>,
}

impl<'a> Sorter<'a, '_> {
    fn add_blocks(&mut self) {
        for (name, block) in &self.plan.outline.providers {
            let mut provider = Provider::new(block.id.clone());
            provider.place = block.body.place.clone();
            provider.settings = BlockReader {
                plan: self.plan,
                index: self.index,
                block,
            }
            .read();
            self.providers.insert(name.clone(), provider);
        }
        // The plan does not say which configuration such a resource had. The likeliest to matter is
        // one whose host is unknown, and then the default one.
        let mut candidates: Vec<_> = self
            .providers
            .values()
            .filter(|provider| !provider.is_unconfigured())
            .collect();
        candidates.sort_by_key(|provider| {
            (
                !provider.has_unknown_host(),
                provider.id.alias.is_some(),
                !provider.id.module.is_empty(),
            )
        });
        for provider in candidates {
            self.heirs
                .entry(provider.id.kind)
                .or_insert_with(|| provider.id.name.clone());
        }
    }

    fn add_resources(&mut self) {
        let plan = self.plan;
        for address in plan.outline.declarations.keys() {
            if let Some(provider) = self.owner_by_type(address) {
                provider.declared.push(address);
            }
        }
        let mut seen = HashSet::new();
        for existing in &plan.state {
            let is_new =
                seen.insert(&existing.address) && !plan.vanished.contains(&existing.address);
            if let Some(kind) = existing.provider.filter(|_| is_new) {
                self.owner(&existing.address, kind)
                    .resources
                    .push(&existing.address);
            }
        }
        for change in plan
            .changes
            .iter()
            .filter(|change| change.action != Action::Nothing)
        {
            let is_recreated_release = &*change.kind == "helm_release"
                && change.action == Action::Create
                && plan.vanished.contains(&change.address);
            if let Some(provider) = self.owner_by_type(&change.address) {
                provider.pending.push(&change.address);
                if is_recreated_release {
                    provider.lost_releases.push(&change.address);
                }
            }
        }
        for address in &plan.vanished {
            if let Some(provider) = self.owner_by_type(address) {
                provider.lost.push(address);
            }
        }
    }

    fn add_failures(&mut self) {
        let plan = self.plan;
        if plan.form == Form::Document {
            for provider in self.providers.values_mut().filter(|_| plan.errored) {
                provider.failed = unplanned(provider, self.index);
            }
            return;
        }
        let named = plan
            .failures_with(Symptom::Localhost)
            .filter_map(|failure| failure.address.as_deref());
        let named: IndexSet<_> = named.collect();
        for address in &named {
            if let Some(provider) = self.owner_by_type(address) {
                provider.failed.push(address);
            }
        }
        if named.is_empty() && plan.failures_with(Symptom::Localhost).next().is_some() {
            if self.providers.is_empty() {
                self.owner("", "kubernetes");
            }
            for provider in self.providers.values_mut() {
                provider.has_unnamed_failure = true;
            }
        }
    }

    fn owner_by_type(&mut self, address: &str) -> Option<&mut Provider<'a>> {
        let resource_type = kind_of(address);
        let kind = cluster_provider(resource_type).filter(|_| !needs_no_cluster(resource_type))?;
        Some(self.owner(address, kind))
    }

    fn owner(&mut self, address: &str, kind: ProviderKind) -> &mut Provider<'a> {
        let declared = self
            .plan
            .outline
            .declaration(address)
            .map(|declaration| &declaration.provider);
        let name = declared
            .or(self.heirs.get(kind))
            .map_or(kind, String::as_str);
        self.providers.entry(name.to_owned()).or_insert_with(|| {
            let mut provider = Provider::new(ProviderId::from_name(name, kind));
            if lacks_configuration(self.plan) {
                provider.settings = guessed_settings(self.index);
            }
            provider
        })
    }
}

/// With no configuration to read, any cluster that the plan touches may be the provider's.
fn guessed_settings<'a>(index: &Index<'a>) -> ConnectionFacts<'a> {
    let changes = index
        .cluster_changes
        .iter()
        .filter(|change| !matches!(change.action, Action::Update | Action::Nothing));
    let mut unknown_host: Vec<_> = changes
        .map(|change| Unknown {
            change,
            attribute: None,
            inferred: true,
        })
        .collect();
    // A data source is deferred whenever its cluster changes, so it is the weaker guess.
    if unknown_host
        .iter()
        .any(|unknown| !is_data(&unknown.change.address))
    {
        unknown_host.retain(|unknown| !is_data(&unknown.change.address));
    }
    ConnectionFacts {
        has_host: true,
        host_origins: vec![Origin::Hidden],
        unknown_host,
        ..ConnectionFacts::default()
    }
}
