//! Puts a plan, the Terraform files and the caller's knowledge together, and works out where each
//! provider connects (`providers/`) and what the plan destroys (`losses.rs`).

mod index;
pub mod losses;
pub mod permissions;
pub mod providers;
mod variable_flags;

pub use variable_flags::VariableFlags;

use super::{
    address::Address,
    catalog::is_eks_cluster,
    config::Configuration,
    plan::{Action, Change, ErrorKind, Failure, Plan, PlanFormat, StateResource},
};
use crate::sys::environment::Environment;
use index::Index;
use providers::{GeneratedContext, Provider};
use serde_json::Value;
use std::{collections::BTreeMap, path::PathBuf, rc::Rc};

/// What a provider with no settings of its own finds around it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ambient {
    #[default]
    Nothing,
    /// `KUBE_CONFIG_PATH`, or another variable that configures the providers.
    Variables,
    /// The service account of the pod that Terraform runs in.
    Pod,
}

impl Ambient {
    pub fn of(environment: &Environment) -> Self {
        let variables = ["KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS", "KUBE_HOST"];
        if environment.first_of(&variables).is_some() {
            Self::Variables
        } else if environment.raw("KUBERNETES_SERVICE_HOST").is_some() {
            Self::Pod
        } else {
            Self::Nothing
        }
    }
}

/// A failure of `kubemoor token`, whose message Terraform hides.
pub struct PluginRecord {
    pub time: String,
    pub exit_code: u8,
    pub message: String,
    pub hints: Vec<String>,
}

/// Returns the newest first.
pub type PluginRecords = Rc<dyn Fn() -> Vec<PluginRecord>>;

/// The circumstances of a plan, which neither the plan nor the files show.
#[derive(Clone, Default)]
pub struct PlanEnvironment {
    /// How a cure spells the start of a Terraform command, such as `tofu -chdir=infra`.
    pub command: String,
    /// The user's `-var` and `-var-file` flags. Without them a cure is for another environment.
    pub variable_flags: VariableFlags,
    /// Reads the failures that kubemoor has recorded as an exec plugin, once Terraform has failed.
    pub plugin_records: Option<PluginRecords>,
    /// The root module's directory.
    pub directory: PathBuf,
    pub home: PathBuf,
    pub ambient: Ambient,
    /// A cure must not prescribe what the user has just run.
    pub is_under_run: bool,
    pub is_under_converge: bool,
    pub is_destroy: bool,
    /// The contexts of the kubeconfig that `run` generated, if the providers had it.
    pub generated_contexts: Vec<GeneratedContext>,
    /// What `console` gave for expressions of the root module, by their text.
    pub values: BTreeMap<String, Value>,
    /// The plan failed until the providers had the generated kubeconfig.
    pub needed_the_kubeconfig: bool,
    /// `None` unless the caller saw Terraform's exit code.
    pub failed: Option<bool>,
    /// The errors that Terraform printed, which a saved plan does not hold.
    pub failures: Vec<Failure>,
    /// The plan succeeded, and those errors are from its apply.
    pub failed_while_applying: bool,
    /// `None` unless the plan is a stage of `--converge`.
    pub stage: Option<StageKind>,
    /// The clusters that earlier stages have created.
    pub new_clusters: Vec<Address>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StageKind {
    /// It applies what could be planned, or a cluster.
    Ordinary,
    /// It is to let in a provider that the cluster has refused.
    Access,
}

impl PlanEnvironment {
    pub fn new(command: String, directory: PathBuf, environment: &Environment) -> Self {
        Self {
            command,
            directory,
            home: environment.expand_home("~".as_ref()),
            ambient: Ambient::of(environment),
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Succeeded,
    Failed,
    /// Terraform 1.5's JSON does not say.
    Untold,
}

pub struct PlanAnalysis {
    pub plan: Rc<Plan>,
    pub configuration: Configuration,
    pub environment: PlanEnvironment,
    pub outcome: Outcome,
    pub changes: Index<Change>,
    pub state: Index<StateResource>,
    /// The changes to resources and data sources of the clusters' types.
    pub cluster_changes: Vec<Rc<Change>>,
    /// The same in the state.
    pub clusters: Vec<Rc<StateResource>>,
    pub providers: Vec<Provider>,
}

/// Whether these files can be those of the plan.
pub fn belongs_to(written: &Configuration, plan: &Plan) -> bool {
    if written.resources().next().is_none()
        && written.root().is_none_or(|root| root.calls.is_empty())
    {
        return false;
    }
    if plan.form == PlanFormat::Json {
        return written.fits(&plan.configuration);
    }
    let changed = plan.changes.iter().map(|change| &change.address);
    let refreshed = plan.state.iter().map(|existing| &existing.address);
    let failed = (plan.failures.iter()).filter_map(|failure| failure.address.as_ref());
    let mut mentioned = changed.chain(refreshed).chain(failed).peekable();
    let is_declared = |address: &Address| {
        let outermost = Address::from_steps(address.steps().take(2));
        written.resource(address).is_some() || written.call(&outermost).is_some()
    };
    mentioned.peek().is_none() || mentioned.any(is_declared)
}

impl PlanAnalysis {
    /// The files are ignored if they cannot be those of the plan.
    pub fn new(plan: Rc<Plan>, written: &Configuration, environment: PlanEnvironment) -> Self {
        let is_own = plan.form == PlanFormat::NoPlan || belongs_to(written, &plan);
        let mut configuration = match plan.configuration.root() {
            Some(_) if is_own => written.merged_into(&plan.configuration),
            None if is_own || plan.form == PlanFormat::Json => written.clone(),
            _ => plan.configuration.clone(),
        };
        configuration.unread.clone_from(&written.unread);
        let outcome = match environment.failed {
            _ if plan.errored => Outcome::Failed,
            Some(true) => Outcome::Failed,
            None if plan.hides_outcome => Outcome::Untold,
            _ => Outcome::Succeeded,
        };
        let cluster_changes = plan.changes.iter().filter(|change| change.is_cluster);
        let clusters = plan.state.iter().filter(|existing| existing.is_cluster());
        let mut analysis = Self {
            configuration,
            environment,
            outcome,
            changes: Index::new(&plan.changes, |change| &change.address),
            state: Index::new(&plan.state, |existing| &existing.address),
            cluster_changes: cluster_changes.cloned().collect(),
            clusters: clusters.cloned().collect(),
            providers: Vec::new(),
            plan,
        };
        providers::add_to(&mut analysis);
        analysis
    }

    pub fn has_failed(&self) -> bool {
        self.outcome == Outcome::Failed
    }

    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.plan.failures.iter().chain(&self.environment.failures)
    }

    pub fn failures_with(&self, symptom: ErrorKind) -> impl Iterator<Item = &Failure> {
        self.failures()
            .filter(move |failure| failure.symptom == symptom)
    }

    pub fn shows(&self, symptom: ErrorKind) -> bool {
        self.failures_with(symptom).next().is_some()
    }

    /// The provider of the resource that an error names. For an error that names none, the only provider.
    pub fn provider_of(&self, failure: &Failure) -> Option<&Provider> {
        let Some(address) = &failure.address else {
            return self.providers.first().filter(|_| self.providers.len() == 1);
        };
        let block = address.block();
        self.providers.iter().find(|provider| {
            let objects = &provider.objects;
            let lists = [&objects.in_state, &objects.pending, &objects.refused];
            objects.declared.contains(&block) || lists.iter().any(|list| list.contains(address))
        })
    }

    /// A stream or a log without its HCL, so that nothing is known of the providers' blocks.
    pub fn lacks_configuration(&self) -> bool {
        matches!(self.plan.form, PlanFormat::Stream | PlanFormat::Log)
            && self.configuration.root().is_none()
    }

    pub fn creates_a_cluster(&self) -> bool {
        let mut changes = self.cluster_changes.iter();
        changes.any(|change| change.action == Action::Create)
    }

    /// What the plan creates or replaces that is a cluster, or that a provider's host comes from.
    pub fn clusters_made(&self) -> impl Iterator<Item = &Rc<Change>> {
        let hosts = self.providers.iter().flat_map(|provider| {
            (provider.host_sources.iter()).filter(|change| !provider.is_relay(change))
        });
        (self.cluster_changes.iter().chain(hosts)).filter(|change| change.creates_an_object())
    }

    /// A saved stage says what it is through our variable.
    pub fn stage(&self) -> Option<StageKind> {
        let ours = self.plan.our_variable();
        let saved = match ours["waiting"].as_array() {
            _ if ours["grants_access"] == true => Some(StageKind::Access),
            Some(waiting) if !waiting.is_empty() => Some(StageKind::Ordinary),
            _ => None,
        };
        self.environment.stage.or(saved)
    }

    /// What the plan replaces or deletes.
    pub fn destroyed(&self) -> impl Iterator<Item = &Rc<Change>> {
        let changes = self.plan.changes.iter();
        changes.filter(|change| change.is_destructive())
    }

    /// The address and the name of the EKS cluster, if the plan and the files mention only one name.
    pub fn only_eks_cluster(&self) -> Option<(Address, &str)> {
        let existing = (self.clusters.iter())
            .filter_map(|cluster| Some((cluster.address.clone(), cluster.cluster_name()?)));
        let planned = (self.cluster_changes.iter())
            .filter_map(|change| Some((change.address.clone(), change.cluster_name()?)));
        let written = (self.configuration.resources()).filter_map(|(address, resource)| {
            Some((address, resource.block.body.get("name")?.text()?))
        });
        let mut clusters = (existing.chain(planned).chain(written))
            .filter(|(address, _)| is_eks_cluster(address.resource_type()));
        let first = clusters.next()?;
        clusters.all(|(_, name)| name == first.1).then_some(first)
    }
}
