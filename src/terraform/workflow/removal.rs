//! Removes the workloads from a cluster before the cluster is destroyed or replaced. A *workload* is any
//! resource of a Kubernetes provider.
//!
//! Terraform sees no dependency between a workload and the access entry, the nodes or the network, so it
//! would delete them side by side. The provider would be locked out halfway, or a controller would stop
//! before it has deleted its load balancer.

use super::{
    Halt, OrHalt, Output, Summary, Workflow, note,
    planning::Attempt,
    stage::{as_many_as_fit, nodes_and_add_ons_of},
};
use crate::{
    report::{
        self,
        text::{count, name_list, server_identity},
    },
    terraform::{
        address::Address,
        analysis::{
            PlanAnalysis,
            losses::{self, Loss},
        },
        catalog::{grants_access, is_eks_cluster, provider_of, runs_workloads},
        plan::{Change, StateResource, Values},
    },
};
use indexmap::IndexSet;
use std::collections::{BTreeMap, HashMap, HashSet};

/// When a workload is removed. A targeted destroy also takes whatever depends on its targets, so that
/// decides the turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    First,
    /// Nodes or add-ons depend on it, as they may on a CNI chart.
    WithTheNodes,
    /// It is `aws-auth`, or `aws-auth` depends on it.
    Last,
    /// It is to stay, or the cluster, access to it or something that is to stay depends on it.
    NotBeforeTheCluster,
}

/// The order in which workloads are removed.
pub struct Removal {
    /// The targets of each stage.
    pub stages: Vec<Vec<Address>>,
    /// The workloads that cannot go before the cluster.
    left: Vec<Address>,
    /// What the stages may delete.
    deletable: HashSet<Address>,
}

impl Removal {
    /// `whole` is the plan that destroys or replaces the cluster, and `gone` is what its refresh did not find.
    pub fn of(
        workloads: &IndexSet<Address>,
        gone: &IndexSet<Address>,
        whole: &PlanAnalysis,
    ) -> Self {
        let losses = losses::find(whole);
        let is_needed = |change: &Change| {
            let kind = change.address.resource_type();
            grants_access(kind)
                || change.creates_first && !runs_workloads(kind)
                || losses
                    .iter()
                    .any(|loss| loss.change.address == change.address)
        };
        let destroyed = whole.destroyed().filter(|change| !is_needed(change));
        let mut deletable: HashSet<_> = destroyed.map(|change| change.address.clone()).collect();
        // A stage refreshes only its targets, so it may plan to delete what is gone already.
        deletable.extend(workloads.iter().chain(gone).cloned());

        for forgotten in whole.plan.changes.iter().filter(|change| change.forgets) {
            deletable.remove(&forgotten.address);
        }

        let turn_of = |resource: &StateResource| match &resource.address {
            address if !deletable.contains(address) => Turn::NotBeforeTheCluster,
            _ if resource.is_aws_auth => Turn::Last,
            address if runs_workloads(address.resource_type()) => Turn::WithTheNodes,
            _ => Turn::First,
        };
        let mut turns = HashMap::new();
        let state = whole.plan.state.iter();
        for resource in state.filter(|resource| !resource.address.is_data()) {
            let own = workloads
                .contains(&resource.address)
                .then_some(&resource.address);
            for address in own.into_iter().chain(&*resource.depends_on) {
                let turn = turns.entry(address.block()).or_insert(Turn::First);
                *turn = turn_of(resource).max(*turn);
            }
        }
        let mut by_turn: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for address in workloads {
            let turn = turns.get(&address.block()).unwrap_or(&Turn::First);
            by_turn.entry(*turn).or_default().push(address.clone());
        }
        Self {
            left: by_turn
                .remove(&Turn::NotBeforeTheCluster)
                .unwrap_or_default(),
            stages: by_turn.into_values().flat_map(in_batches).collect(),
            deletable,
        }
    }

    pub fn warn_of_what_is_left(&self) {
        if !self.left.is_empty() {
            report::warn(format!(
                "kubemoor cannot remove {} first, because the plan keeps it, or because the cluster, access to it or a resource that stays depends on it",
                name_list(&self.left)
            ));
        }
    }

    /// A resource that a stage would delete or change, although it may not.
    fn stray_change<'a>(&self, stage: &'a PlanAnalysis) -> Option<&'a Address> {
        let changes = stage.plan.changes.iter();
        let changed = changes.filter(|change| change.changes_an_object());
        let mut addresses = changed.map(|change| &change.address);
        addresses.find(|address| !address.is_data() && !self.deletable.contains(address))
    }
}

/// Splits targets into lists that each fit on a command line.
pub fn in_batches(mut targets: Vec<Address>) -> Vec<Vec<Address>> {
    let mut batches = Vec::new();
    while !targets.is_empty() {
        let fitting = as_many_as_fit(targets.iter().cloned().collect()).len();
        batches.push(targets.drain(..fitting.max(1)).collect());
    }
    batches
}

pub fn is_workload(address: &Address) -> bool {
    !address.is_data() && provider_of(address.resource_type()).is_some()
}

impl Workflow<'_> {
    /// Plans one stage of a removal, and buffers its output. Gives `None`, with a warning, if Terraform
    /// cannot remove these workloads by themselves.
    pub(super) fn plan_removal(
        &mut self,
        removal: &Removal,
        targets: &[Address],
    ) -> OrHalt<Option<Attempt>> {
        let kind = self.plan_of(targets.to_vec());
        let attempt = self.plan_with_rescue(kind, Output::AlwaysBuffered, self.first_inputs()?)?;
        let reason = match removal.stray_change(&attempt.analysis) {
            _ if !attempt.analysis.plan.missing_targets.is_empty() => {
                "a `moved` block has not been applied yet".to_owned()
            }
            Some(address) if !attempt.has_failed => format!("`{address}` would go with them"),
            _ => return Ok(Some(attempt)),
        };
        report::warn(format!(
            "kubemoor cannot remove the workloads first, because {reason}"
        ));
        Ok(None)
    }

    /// Says which workloads of a stage are still in the state, if Terraform has failed in that stage.
    pub(super) fn warn_if_removal_failed(
        &mut self,
        targets: &[Address],
        outcome: OrHalt<()>,
    ) -> OrHalt<()> {
        let Err(Halt::Exit(_)) = outcome else {
            return outcome;
        };
        let state = self.terraform.pull_state()?.ok();
        let is_left = |address: &&Address| state.as_ref().is_none_or(|state| state.has(address));
        let left: Vec<_> = targets.iter().filter(is_left).collect();
        let named = match &left[..] {
            [] => "a resource that depends on the workloads".to_owned(),
            _ => name_list(left),
        };
        report::warn(format!(
            "kubemoor has stopped with the cluster intact, because Terraform could not remove {named}\n\
             fix the cause of the error above, and run the same command again"
        ));
        outcome
    }

    /// The guard counts a provider whose host *may* come from a cluster, as either side of a blue/green
    /// pair does. Deleting needs proof, so the provider's current host must be the cluster's endpoint.
    /// Gives `None`, with a warning, if some host cannot be evaluated.
    fn workloads_on(
        &mut self,
        cluster: &Loss,
        whole: &PlanAnalysis,
    ) -> OrHalt<Option<Vec<Address>>> {
        let mut providers: Vec<_> = whole.providers.iter().collect();
        providers.retain(|provider| {
            provider.objects.has_state() && cluster.providers.contains(&provider.id.name)
        });
        let names: Vec<_> = providers
            .iter()
            .map(|provider| provider.id.name.clone())
            .collect();
        let endpoint = cluster.change.before().and_then(Values::server);
        let mut workloads = Vec::new();
        for (provider, settings) in providers.iter().zip(self.connection_settings(&names)?) {
            let Some(host) = settings["host"].as_str().filter(|host| !host.is_empty()) else {
                report::warn(format!(
                    "kubemoor cannot remove the workloads first, because it cannot tell which cluster provider `{}` is on",
                    provider.name()
                ));
                return Ok(None);
            };
            if endpoint == Some(server_identity(host)) {
                // Those that the refresh did not find are targets too, so that they leave the state.
                let objects = &provider.objects;
                workloads.extend(objects.in_state.iter().chain(&objects.lost).cloned());
            }
        }
        Ok(Some(workloads))
    }

    /// Under `--converge`, removes the workloads and then the nodes of each EKS cluster that `whole` replaces, and counts
    /// those stages in `applied`. Gives whether there were any.
    pub(super) fn empty_old_clusters(
        &mut self,
        whole: &Attempt,
        later_losses: &[Loss],
        applied: &mut usize,
    ) -> OrHalt<bool> {
        let analysis = &whole.analysis;
        let (mut clusters, mut workloads) = (Vec::new(), IndexSet::new());
        for cluster in clusters_to_empty(analysis) {
            if let Some(found) = self.workloads_on(&cluster, analysis)? {
                workloads.extend(found);
                clusters.push(cluster);
            }
        }
        let mut removal = Removal::of(&workloads, &analysis.plan.deleted_outside, analysis);
        // EKS does not delete a cluster that has nodes, and replacing them in the cluster's stage would
        // wait for the new ones.
        let nodes = (clusters.iter()).flat_map(|loss| nodes_and_add_ons_of(&loss.change, analysis));
        let nodes = nodes.filter(|change| !change.forgets);
        let nodes = in_batches(nodes.map(|change| change.address.clone()).collect());
        removal.stages.extend(nodes);
        removal.warn_of_what_is_left();
        let (mut to_confirm, before) = (later_losses, *applied);
        self.in_other_mode(|this| {
            for targets in &removal.stages {
                let Some(attempt) = this.plan_removal(&removal, targets)? else {
                    break;
                };
                note(format!(
                    "stage {}: removing {} from the old cluster",
                    *applied + 1,
                    count(attempt.analysis.destroyed().count(), "resource")
                ));
                if attempt.has_failed {
                    this.show_and_diagnose(&attempt)?;
                    this.warn_if_removal_failed(targets, Err(Halt::Exit(attempt.code)))?;
                }
                this.terraform.flush_output()?;
                let plan = this.check_and_ask(&attempt, std::mem::take(&mut to_confirm))?;
                let outcome = this.apply_attempt(&plan, &attempt, Summary::OWN);
                this.warn_if_removal_failed(targets, outcome)?;
                *applied += 1;
            }
            Ok(*applied > before)
        })
    }
}

fn clusters_to_empty(whole: &PlanAnalysis) -> Vec<Loss> {
    let is_emptied = |loss: &Loss| {
        let change = &loss.change;
        // EKS refuses a second cluster of the same name, so such a replacement fails, and the old one
        // stays. A cluster that only inherits `create_before_destroy` loses it in a stage of its own.
        let block = whole.configuration.resource(&change.address);
        let lifecycle = block.and_then(|resource| resource.block.body.nested("lifecycle"));
        let is_doomed = change.creates_first
            && lifecycle.is_some_and(|lifecycle| lifecycle.has("create_before_destroy"))
            && change.after().and_then(|after| after.name()).is_some()
            && change.new_name().is_none();
        let mut providers = whole.providers.iter();
        let was_not_reached = providers.any(|provider| {
            loss.providers.contains(&provider.id.name)
                && provider
                    .objects
                    .in_state
                    .iter()
                    .any(|address| !whole.changes.has(address))
        });
        loss.replaces_a_cluster()
            && is_eks_cluster(change.address.resource_type())
            && !(change.forgets || is_doomed || was_not_reached)
    };
    losses::find(whole).into_iter().filter(is_emptied).collect()
}
