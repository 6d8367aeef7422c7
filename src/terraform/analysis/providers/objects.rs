//! Assigns each Kubernetes resource in a plan to its provider.

use super::{Provider, Settings, causes, unconnected};
use crate::terraform::{
    address::Address,
    analysis::{Outcome, PlanAnalysis},
    catalog::{KUBERNETES, ProviderKind, provider_of},
    config::{Origin, ProviderId},
    plan::{Action, ErrorKind, PlanFormat},
};
use indexmap::IndexSet;
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Objects {
    /// The blocks in the configuration that use the provider and need a cluster.
    pub declared: Vec<Address>,
    pub in_state: Vec<Address>,
    /// The data sources that were read while planning.
    pub data_read: Vec<Address>,
    /// Those that the plan creates, changes or deletes.
    pub pending: Vec<Address>,
    /// Those that could not be planned, or that Terraform names in the error of an empty configuration.
    pub failed: Vec<Address>,
    /// Terraform printed that error for this provider, or for no resource while this one may be meant.
    pub had_no_host: bool,
    /// Those that the cluster refused.
    pub refused: Vec<Address>,
    /// Those that the refresh did not find, and so dropped from the state.
    pub lost: Vec<Address>,
    /// The helm releases among those, if the plan creates them again.
    pub lost_releases: Vec<Address>,
}

impl Objects {
    pub fn has_state(&self) -> bool {
        !self.in_state.is_empty() || !self.lost.is_empty()
    }

    pub fn has_failed(&self) -> bool {
        !self.failed.is_empty() || self.had_no_host
    }

    /// If helm found even one release, it has reached a cluster.
    pub fn has_lost_every_release(&self) -> bool {
        self.in_state.is_empty() && !self.lost_releases.is_empty()
    }

    /// Whether the plan shows that the provider was put to use.
    pub fn are_used(&self) -> bool {
        self.has_state() || self.has_failed() || !self.pending.is_empty()
    }

    /// Whether the plan looked for any of them on a cluster. `-target` may leave them all out.
    pub fn were_read(&self, analysis: &PlanAnalysis) -> bool {
        let is_planned = |address| analysis.changes.has(address);
        self.has_failed() || !self.lost.is_empty() || self.in_state.iter().any(is_planned)
    }
}

pub(super) fn assign_to_providers(analysis: &PlanAnalysis, providers: &mut Vec<Provider>) {
    let plan = &analysis.plan;
    let mut owners = Owners {
        analysis,
        providers,
        by_block: HashMap::new(),
    };
    for (address, _) in analysis.configuration.resources() {
        owners.assign(&address, |objects| &mut objects.declared);
    }
    let existing = plan.state.iter().map(|existing| &existing.address);
    let (data_sources, mut managed): (Vec<_>, Vec<_>) = existing.partition(|one| one.is_data());
    managed.retain(|address| !plan.deleted_outside.contains(*address));
    for address in IndexSet::<_>::from_iter(managed) {
        owners.assign(address, |objects| &mut objects.in_state);
    }
    let used = data_sources_in_use(analysis);
    for address in data_sources {
        let is_used = (used.as_ref()).is_none_or(|used| used.contains(&address.block()));
        if is_used && !analysis.changes.has(address) {
            owners.assign(address, |objects| &mut objects.data_read);
        }
    }
    for change in (plan.changes.iter()).filter(|change| change.action != Action::Nothing) {
        let address = &change.address;
        owners.assign(address, |objects| &mut objects.pending);
        let is_recreated =
            change.action == Action::Create && plan.deleted_outside.contains(address);
        if is_recreated && address.resource_type() == "helm_release" {
            owners.assign(address, |objects| &mut objects.lost_releases);
        }
    }
    for address in &plan.deleted_outside {
        owners.assign(address, |objects| &mut objects.lost);
    }
    owners.assign_failures();
}

/// The state of a targeted plan still holds the data sources that the plan did not read. Gives the blocks
/// of those that its resources take values from, or `None` if any data source may have been read.
fn data_sources_in_use(analysis: &PlanAnalysis) -> Option<HashSet<Address>> {
    if analysis.stage().is_none() && !analysis.plan.is_targeted {
        return None;
    }
    let changes = analysis.plan.changes.iter();
    let mut pending: Vec<_> = changes.map(|change| change.address.block()).collect();
    let mut used = HashSet::new();
    while let Some(address) = pending.pop() {
        if !used.insert(address.clone()) {
            continue;
        }
        for origin in analysis.configuration.origins_of_inputs(&address) {
            if origin == Origin::Untraced {
                return None;
            }
            pending.extend(origin.address().map(Address::block));
        }
    }
    Some(used)
}

struct Owners<'a> {
    analysis: &'a PlanAnalysis,
    providers: &'a mut Vec<Provider>,
    by_block: HashMap<Address, usize>,
}

impl Owners<'_> {
    fn assign(&mut self, address: &Address, list: fn(&mut Objects) -> &mut Vec<Address>) {
        let Some(kind) = provider_of(address.resource_type()) else {
            return;
        };
        let block = address.block();
        let number = match self.by_block.get(&block) {
            Some(number) => *number,
            None => self.owner(self.analysis.configuration.provider_of(&block), kind),
        };
        self.by_block.insert(block, number);
        list(&mut self.providers[number].objects).push(address.clone());
    }

    fn owner(&mut self, declared: Option<String>, kind: &'static ProviderKind) -> usize {
        let name = declared.unwrap_or_else(|| self.likeliest_owner(kind));
        if let Some(number) = self.providers.iter().position(|known| known.name() == name) {
            return number;
        }
        let id = ProviderId::new(&name, kind);
        let settings = Settings::of_no_block(kind, self.analysis);
        (self.providers).push(unconnected(id, None, settings, self.analysis));
        self.providers.len() - 1
    }

    /// The plan does not say which configuration an object had that is no longer declared. The
    /// likeliest to matter is one whose host is unknown, and then the default one.
    fn likeliest_owner(&self, kind: &ProviderKind) -> String {
        let is_candidate = |provider: &&Provider| {
            let settings = &provider.settings;
            provider.id.kind == kind && (settings.has_host || settings.names_kubeconfig)
        };
        let rank = |provider: &&Provider| {
            let has_host = causes::of_host(&provider.settings, self.analysis).is_empty();
            let id = &provider.id;
            (has_host, !id.is_default(), !id.module.is_root())
        };
        let likeliest_owner = self.providers.iter().filter(is_candidate).min_by_key(rank);
        likeliest_owner.map_or(kind.name, Provider::name).to_owned()
    }

    fn assign_failures(&mut self) {
        let analysis = self.analysis;
        let named = |symptom| {
            let failures = analysis.failures_with(symptom);
            IndexSet::<_>::from_iter(failures.flat_map(|failure| &failure.address))
        };
        for address in named(ErrorKind::Unauthorized) {
            self.assign(address, |objects| &mut objects.refused);
        }
        for address in named(ErrorKind::NoHost) {
            self.assign(address, |objects| &mut objects.failed);
        }
        let is_unnamed = analysis.shows(ErrorKind::NoHost) && named(ErrorKind::NoHost).is_empty();
        if is_unnamed && self.providers.is_empty() {
            self.owner(None, KUBERNETES);
        }
        for provider in self.providers.iter_mut() {
            let has_unknown_setting = !provider.unknown_settings.is_empty()
                || !causes::of_host(&provider.settings, analysis).is_empty();
            let host = provider.settings.body.get("host");
            let has_fixed_host = host.is_some_and(|host| host.text().is_some());
            let objects = &mut provider.objects;
            // A saved plan shows which providers such an error can be about.
            let may_be_meant = has_unknown_setting
                || !provider.settings.has_host
                || analysis.plan.form != PlanFormat::Json && !has_fixed_host;
            objects.had_no_host = !objects.failed.is_empty() || is_unnamed && may_be_meant;
            // A plan has no change for an object whose refresh failed. `-target` leaves objects
            // unplanned too, so this is only a guess for a plan that does not say whether it failed.
            let may_have_failed = match analysis.outcome {
                Outcome::Failed => analysis.plan.form == PlanFormat::Json,
                Outcome::Untold => has_unknown_setting && objects.pending.is_empty(),
                Outcome::Succeeded => false,
            };
            if may_have_failed && objects.failed.is_empty() {
                objects.failed.clone_from(&objects.in_state);
                (objects.failed).retain(|address| !analysis.changes.has(address));
            }
        }
    }
}
