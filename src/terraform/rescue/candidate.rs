//! Decides whether a provider can be rescued, and checks the settings that Terraform reports for it.

use super::{
    Obstacle, PulledState,
    for_each::ForEach,
    instances::Repetition,
    settings::{self, Setting},
    state::key_within,
};
use crate::terraform::{
    address::Address,
    analysis::{
        PlanAnalysis,
        providers::{ClusterChange, Connection, Provider},
    },
    catalog::EKS_TOKEN,
    config::{Configuration, Declared, Origin},
    hcl::Block,
    plan::{Action, Change, ErrorKind},
};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

const EKS_TOKEN_PREFIX: &str = "k8s-aws-v1.";
/// The flags with which the exec plugins for EKS take a cluster's name.
const NAME_FLAGS: [&str; 3] = ["--cluster-name", "--cluster-id", "-i"];

/// A provider whose current settings are worth reading from the state.
pub struct ProviderToRescue<'a> {
    pub provider: &'a Provider,
    pub(super) declared: Declared<'a>,
    pub(super) settings: Vec<Setting<'a>>,
    /// `None` unless the block's `for_each` may have lost a key.
    pub(super) for_each: Option<ForEach>,
    analysis: &'a PlanAnalysis,
}

/// The Terraform command that evaluated the settings.
#[derive(Clone, Copy, PartialEq)]
pub enum EvaluatedBy {
    /// A refresh-only plan reads data sources again.
    RefreshOnlyPlan,
    /// `terraform console` takes data sources as they are in the state.
    Console,
}

/// A provider's current settings. Does not implement `Debug`, because they hold credentials.
#[derive(Clone)]
pub struct Rescued {
    pub name: String,
    pub has_token: bool,
    /// Keyed by phase, then by the provider's instance, then by the setting's number.
    pub(super) values: Value,
    pub(super) for_each: Option<ForEach>,
}

impl Rescued {
    /// The keys of the provider's instances that have a host.
    pub(super) fn keys(&self) -> Vec<String> {
        let instances = self.values["planning"].as_object().into_iter();
        instances.flat_map(Map::keys).cloned().collect()
    }

    /// Whether there is a value for the setting with this number. An ephemeral setting has none.
    pub(super) fn has_value(&self, number: usize) -> bool {
        let phases = self.values.as_object().into_iter().flat_map(Map::values);
        let mut instances = phases.filter_map(Value::as_object).flat_map(Map::values);
        instances.any(|values| values.get(format!("s{number}")).is_some())
    }
}

/// OpenTofu's error about one provider can hide the same error about another, so each with a `for_each` counts.
pub fn may_have_lost_a_key(provider: &Provider, analysis: &PlanAnalysis) -> bool {
    let declared = || analysis.configuration.provider(provider.name());
    analysis.shows(ErrorKind::NoProviderInstance)
        && declared().is_some_and(|declared| declared.has_instances())
}

impl<'a> ProviderToRescue<'a> {
    pub fn new(
        provider: &'a Provider,
        analysis: &'a PlanAnalysis,
        configuration: &'a Configuration,
    ) -> Result<Self, Obstacle> {
        let unknown = provider.unknown_settings.iter();
        let causes: Vec<_> = unknown.map(|(_, cause)| cause.clone()).collect();
        let cluster_change = match provider.connection {
            Connection::Unknown { cluster_change, .. } => cluster_change,
            Connection::Direct => ClusterChange::of(&causes, &[], analysis),
            _ => return Err(Obstacle::NothingToRestore),
        };
        let declared = configuration
            .provider(provider.name())
            .ok_or(Obstacle::UnreadBlock)?;
        let for_each = may_have_lost_a_key(provider, analysis)
            .then(|| ForEach::of(&declared, configuration).ok_or(Obstacle::RemovedInstance))
            .transpose()?;
        // With `for_each`, some instances of the block may be on new clusters and others on old ones.
        let has_no_old_cluster = cluster_change.is_to_come() && !declared.has_instances();
        let is_constant = provider.settings.sources().is_empty() && provider.causes().is_empty();
        if has_no_old_cluster || is_constant && for_each.is_none() {
            return Err(Obstacle::NothingToRestore);
        }
        let candidate = Self {
            settings: settings::computed(&declared),
            provider,
            declared,
            for_each,
            analysis,
        };
        match candidate.token_for_the_new_name() {
            Some(address) => Err(Obstacle::TokenForNewName(address.clone())),
            None => Ok(candidate),
        }
    }

    /// Returns `None` unless the plan replaces the cluster by one with another name.
    fn old_and_new_name(&self) -> Option<(&'a str, &'a str)> {
        let mut lineage = self.provider.host_sources.iter();
        lineage.find_map(|change| change.cluster_name().zip(change.new_name()))
    }

    /// Such a data source gets its new arguments even in a refresh-only plan, where only the attributes
    /// of resources keep their old values.
    fn depends_only_on_variables(&self, data_source: &Address) -> bool {
        let origins = self.analysis.configuration.origins_of_inputs(data_source);
        origins
            .iter()
            .all(|origin| matches!(origin, Origin::Variable(_)))
    }

    /// Finds a data source that makes its token for the cluster's new name, which the old cluster refuses.
    fn token_for_the_new_name(&self) -> Option<&'a Address> {
        let (analysis, (_, new_name)) = (self.analysis, self.old_and_new_name()?);
        let name_of = |address: &Address| {
            let stored = || analysis.state.only(address)?.cluster_name();
            stored().or_else(|| analysis.changes.only(address)?.after()?.name())
        };
        let mut sources = self.provider.settings.sources().into_iter();
        sources.find(|address| {
            address.resource_type() == EKS_TOKEN
                && name_of(address) == Some(new_name)
                && self.depends_only_on_variables(address)
        })
    }

    fn deferred_by_variables(&self) -> impl Iterator<Item = &Change> {
        let sources = self.provider.settings.sources().into_iter();
        let changes = sources.flat_map(|address| self.analysis.changes.named(address));
        let reads = changes.filter(|change| change.action == Action::Read);
        reads
            .filter(|read| self.depends_only_on_variables(&read.address))
            .map(|read| &**read)
    }

    /// Returns the data sources and modules that the provider's settings depend on, and that may have
    /// lost an instance through their `count`, `for_each` or `enabled`.
    pub(super) fn repeated_blocks<'c>(
        &self,
        configuration: &'c Configuration,
    ) -> IndexMap<Address, &'c Block> {
        let mut sources = IndexSet::<Address>::new();
        sources.extend(self.provider.settings.sources().into_iter().cloned());
        let mut next = 0;
        while let Some(source) = sources.get_index(next) {
            if source.is_data() {
                let inputs = configuration.origins_of_inputs(source);
                sources.extend(inputs.iter().filter_map(Origin::address).cloned());
            }
            next += 1;
        }
        let may_be_off = self.for_each.is_some()
            || matches!(
                self.provider.cluster_change(),
                Some(ClusterChange::Deleted | ClusterChange::Unknown)
            );
        let blocks = sources
            .iter()
            .flat_map(|source| configuration.blocks_around(source));
        let repeated = blocks.filter(|(_, block)| {
            may_be_off && block.name != "resource" && Repetition::of(block).is_some()
        });
        repeated.collect()
    }

    /// Returns the keys of a module's instances whose resources the plan moves to another key or module.
    pub(super) fn keys_moved_from(&self, module: &Address) -> IndexSet<&'a str> {
        let left_key = |change: &'a Change| {
            let old = key_within(module, change.moved_from.as_ref()?)?;
            old.filter(|_| key_within(module, &change.address) != Some(old))
        };
        let changes = self.analysis.plan.changes.iter();
        changes.filter_map(|change| left_key(change)).collect()
    }

    pub fn needs_the_state(&self, configuration: &Configuration) -> bool {
        self.for_each.is_some()
            || self.deferred_by_variables().next().is_some()
            || !self.repeated_blocks(configuration).is_empty()
    }

    /// Fails if a deferred data source has other arguments than it has in the state.
    pub fn check_against(&self, state: &PulledState) -> Result<(), Obstacle> {
        let mut reads = self.deferred_by_variables();
        match reads.find(|read| state.has_other_arguments(read)) {
            Some(read) => Err(Obstacle::MayNameAnotherCluster(read.address.clone())),
            None => Ok(()),
        }
    }

    /// Checks what Terraform reported: each value as JSON text, keyed by the provider's instance and
    /// then by the setting's number. Returns `None` if no instance has a host.
    pub fn check_settings(
        &self,
        answer: &Value,
        by: EvaluatedBy,
    ) -> Option<Result<Rescued, Obstacle>> {
        let mut instances = Map::new();
        let mut has_expired_token = false;
        for (key, texts) in answer.as_object()? {
            let mut values = Map::new();
            let mut has_host = true;
            for (number, setting) in self.settings.iter().enumerate() {
                let name = format!("s{number}");
                // An ephemeral setting is reported as null, and keeps its own expression.
                let text = texts[&name].as_str();
                let value = text.and_then(|text| serde_json::from_str(text).ok());
                has_host &= !self.lacks_host(setting, value.as_ref());
                has_expired_token |= text.is_some_and(|text| text.contains(EKS_TOKEN_PREFIX))
                    && (by == EvaluatedBy::Console || !self.is_fresh(setting));
                values.extend(value.map(|value| (name, self.with_old_name(value))));
            }
            if has_host {
                instances.insert(key.clone(), values.into());
            }
        }
        if has_expired_token && !instances.is_empty() {
            return Some(Err(Obstacle::ExpiredToken(None)));
        }
        let phases = self.phases().iter();
        let values = phases.map(|phase| (*phase, json!(instances)));
        let rescued = Rescued {
            name: self.provider.name().to_owned(),
            has_token: self.provider.settings.body.has("token"),
            values: values.collect(),
            for_each: self.for_each.clone(),
        };
        (!instances.is_empty()).then_some(Ok(rescued))
    }

    fn lacks_host(&self, setting: &Setting, value: Option<&Value>) -> bool {
        let kind = self.declared.id.kind;
        let is_empty = |host: &Value| {
            host.as_str()
                .is_none_or(|host| ["", "https://"].contains(&host))
        };
        match value {
            _ if setting.name == kind.host => value.is_none_or(is_empty),
            None => Some(setting.name) == kind.settings_in || setting.name == "for_each",
            Some(whole) => {
                Some(setting.name) == kind.settings_in && whole.get(kind.host).is_some_and(is_empty)
            }
        }
    }

    /// A token that comes only from managed resources was made by an earlier apply, and has expired.
    fn is_fresh(&self, setting: &Setting) -> bool {
        let origins = self.declared.scope.origins([setting.value]);
        let sources: Vec<_> = origins.iter().filter_map(Origin::address).collect();
        sources.is_empty() || sources.into_iter().any(Address::is_data)
    }

    /// Puts the cluster's old name into the arguments of an exec block. A name that comes from a
    /// variable is already the new one, even in a refresh-only plan.
    fn with_old_name(&self, mut value: Value) -> Value {
        let Some((old, new)) = self.old_and_new_name() else {
            return value;
        };
        let arguments = match value.pointer_mut("/exec/args") {
            Some(arguments) => arguments.as_array_mut(),
            None => value.as_array_mut(),
        };
        let mut follows_a_flag = false;
        for argument in arguments.into_iter().flatten() {
            let joined = NAME_FLAGS
                .iter()
                .find(|flag| *argument == format!("{flag}={new}"));
            match joined {
                Some(flag) => *argument = format!("{flag}={old}").into(),
                None if follows_a_flag && *argument == new => *argument = old.into(),
                None => {}
            }
            follows_a_flag = NAME_FLAGS.iter().any(|flag| argument == flag);
        }
        value
    }

    /// Returns the phases in which the provider must use the old cluster. `empty` stands for any time at
    /// which the block's own host is empty.
    fn phases(&self) -> &'static [&'static str] {
        let causes = self.provider.causes();
        let is_deleted = !causes.is_empty()
            && causes
                .iter()
                .all(|cause| cause.change.action == Action::Delete);
        let has_instances = self.declared.has_instances();
        if self.analysis.environment.is_destroy {
            // A destroy makes no new cluster.
            &["planning", "applying"]
        } else if is_deleted
            && !has_instances
            && settings::host_expression(&self.declared).is_some()
        {
            // If the host now names another cluster, the user means the provider to go there.
            &["empty"]
        } else {
            &["planning", "empty"]
        }
    }
}
