//! The clusters that a plan replaces or deletes, and what lives on them.

use super::{cures, wording};
use crate::{
    terraform::{
        address::{is_data, module_of},
        catalog::is_cluster,
        finding::Finding,
        module::Origin,
        plan::{Action, Change, Plan},
        providers::{Provider, Survey, Unknown},
    },
    text::name_list,
};
use indexmap::{IndexMap, IndexSet};
use std::collections::HashMap;

/// What goes with a cluster that a plan replaces or deletes.
pub struct Loss {
    pub address: String,
    /// Its name in its cloud, or its address if the plan does not show a name.
    pub name: String,
    pub is_replacement: bool,
    pub resources: Vec<String>,
}

pub fn losses(plan: &Plan) -> Vec<Loss> {
    let survey = Survey::new(plan);
    let loss = |cluster: &Doomed| {
        let change = cluster.change;
        Loss {
            address: change.address.to_string(),
            name: change
                .cluster_name
                .as_deref()
                .unwrap_or(&change.address)
                .to_owned(),
            is_replacement: change.action == Action::Replace,
            resources: cluster.resources().into_iter().map(str::to_owned).collect(),
        }
    };
    find(&survey).iter().map(loss).collect()
}

pub struct Doomed<'a> {
    pub change: &'a Change,
    /// The providers that take their host from it, or from what succeeds it.
    pub dependents: Vec<Dependent<'a>>,
    /// Other providers that reach it, through a data source or by its address.
    visitors: Vec<&'a Provider<'a>>,
}

#[derive(Clone, Copy)]
pub struct Dependent<'a> {
    pub provider: &'a Provider<'a>,
    /// Why the provider has no host in this plan, if it has none.
    pub unknown: Option<&'a Unknown<'a>>,
    /// After a rename, the state has nothing under the address that the provider now uses.
    is_host_in_state: bool,
    inferred: bool,
}

/// Whatever a provider's host comes from is taken for a cluster, of any type.
pub fn find<'a>(survey: &'a Survey<'a>) -> Vec<Doomed<'a>> {
    let mut links = Links::default();
    for provider in &survey.providers {
        links.add_dependent(survey, provider);
        links.add_visitor(survey, provider);
    }
    let cluster_count = survey
        .index
        .cluster_changes
        .iter()
        .filter(|change| !is_data(&change.address))
        .count();
    let mut doomed = Vec::new();
    for change in survey
        .plan
        .changes
        .iter()
        .filter(|change| change.is_destructive())
    {
        let mut dependents = links
            .dependents
            .get(&*change.address)
            .cloned()
            .unwrap_or_default();
        if change.action == Action::Delete {
            for (name, dependent) in links.on_successor.get(&*change.kind).into_iter().flatten() {
                dependents.entry(name).or_insert(*dependent);
            }
        }
        if !is_cluster(&change.kind) && dependents.is_empty() {
            continue;
        }
        let server = survey
            .index
            .clusters
            .only(&change.address)
            .and_then(|cluster| cluster.server.as_deref());
        let marks = [
            Some(&*change.address),
            change.cluster_name.as_deref(),
            server,
        ];
        let mut visitors: Vec<_> = marks
            .into_iter()
            .filter_map(|mark| links.visitors.get(mark?))
            .flatten()
            .copied()
            .collect();
        if cluster_count == 1 && is_cluster(&change.kind) {
            visitors.extend(
                survey
                    .providers
                    .iter()
                    .filter(|provider| provider.is_unconfigured()),
            );
        }
        doomed.push(Doomed {
            change,
            dependents: dependents.into_values().collect(),
            visitors,
        });
    }
    doomed
}

type Dependents<'a> = IndexMap<&'a str, Dependent<'a>>;

#[derive(Default)]
struct Links<'a> {
    /// By the address that the host comes from.
    dependents: HashMap<&'a str, Dependents<'a>>,
    /// By type: providers with resources in the state, whose host comes from a resource that is new.
    on_successor: HashMap<&'a str, Dependents<'a>>,
    /// By a cluster's address, name or server.
    visitors: HashMap<&'a str, Vec<&'a Provider<'a>>>,
}

impl<'a> Links<'a> {
    fn add_dependent(&mut self, survey: &Survey<'a>, provider: &'a Provider<'a>) {
        let unknowns = &provider.settings.unknown_host;
        let is_host_in_state = unknowns
            .iter()
            .all(|unknown| unknown.change.action != Action::Create);
        let plain = Dependent {
            provider,
            unknown: None,
            is_host_in_state,
            inferred: false,
        };
        for address in provider
            .settings
            .host_origins
            .iter()
            .filter_map(Origin::address)
        {
            for change in survey.index.changes.named(address) {
                self.dependents
                    .entry(&change.address)
                    .or_default()
                    .insert(provider.name(), plain);
            }
        }
        for unknown in unknowns {
            let change = unknown.change;
            let dependent = Dependent {
                unknown: Some(unknown),
                inferred: unknown.inferred,
                ..plain
            };
            self.dependents
                .entry(&change.address)
                .or_default()
                .insert(provider.name(), dependent);
            if change.action == Action::Create && provider.has_state() {
                let dependent = Dependent {
                    inferred: true,
                    ..dependent
                };
                self.on_successor
                    .entry(&change.kind)
                    .or_default()
                    .insert(provider.name(), dependent);
            }
        }
    }

    fn add_visitor(&mut self, survey: &Survey<'a>, provider: &'a Provider<'a>) {
        let outline = &survey.plan.outline;
        let mut marks: Vec<&str> = provider.settings.server.as_deref().into_iter().collect();
        let origins = provider
            .settings
            .host_origins
            .iter()
            .filter_map(Origin::address);
        for data_source in origins.filter(|address| is_data(address)) {
            let reads = survey.index.changes.named(data_source).into_iter();
            marks.extend(reads.filter_map(|read| read.cluster_name.as_deref()));
            let Some(declaration) = outline.declaration(data_source) else {
                continue;
            };
            let named = outline.origins(&module_of(data_source), &declaration.body, |_| false);
            for cluster in named
                .iter()
                .filter(|origin| origin.is_cluster())
                .filter_map(Origin::address)
            {
                marks.extend(
                    survey
                        .index
                        .changes
                        .named(cluster)
                        .into_iter()
                        .map(|change| &*change.address),
                );
            }
        }
        for mark in marks {
            self.visitors.entry(mark).or_default().push(provider);
        }
    }
}

impl<'a> Doomed<'a> {
    fn resources(&self) -> Vec<&'a str> {
        let providers = self
            .dependents
            .iter()
            .map(|dependent| dependent.provider)
            .chain(self.visitors.iter().copied());
        let resources =
            providers.flat_map(|provider| provider.resources.iter().chain(&provider.lost_releases));
        let unique: IndexSet<_> = resources
            .copied()
            .filter(|_| !self.change.deposed)
            .collect();
        unique.into_iter().collect()
    }

    /// The resources that failed for want of this cluster's host.
    pub fn failed(&self) -> Vec<&'a str> {
        self.dependents
            .iter()
            .flat_map(|dependent| &dependent.provider.failed)
            .copied()
            .collect()
    }

    /// Adds to a finding where this cluster is declared, and what is lost with it.
    pub fn describe(&self, survey: &Survey, finding: Finding) -> Finding {
        let address = &self.change.address;
        let first = self.dependents.first();
        let provider = first.map(|dependent| dependent.provider.name().to_owned());
        Finding {
            loses_affected: true,
            provider,
            ..finding
        }
        .resource(address)
        .affecting(&self.resources())
        .at(survey.plan.outline.place_of(address))
        .inferred(!is_cluster(&self.change.kind))
    }

    /// Adds to a finding what becomes of the providers that take their host from this cluster.
    pub fn describe_providers(&self, survey: &Survey, finding: Finding) -> Finding {
        let Some(first) = self.dependents.first() else {
            return finding;
        };
        let names = name_list(
            self.dependents
                .iter()
                .map(|dependent| dependent.provider.name()),
        );
        let finding = finding
            .inferred(first.inferred)
            .detail(match first.unknown {
                Some(unknown) => format!(
                    "provider {names} takes its host from `{}`, and so has none in this plan",
                    unknown.value()
                ),
                None => format!("provider {names} takes its host from it"),
            });
        let has_failed =
            |dependent: &&Dependent| dependent.provider.has_failed() && dependent.unknown.is_some();
        let Some(failed) = self.dependents.iter().find(has_failed) else {
            return finding;
        };
        let cure = failed
            .is_host_in_state
            .then(|| cures::run(survey, failed.provider));
        finding
            .detail(wording::symptom(survey, &self.failed()))
            .cure(cure)
    }
}
