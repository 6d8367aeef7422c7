//! What `destroy` does first under `--converge`, so that it can finish what a failed destroy has left:
//! a provider that is locked out, or workloads whose cluster is gone.

use super::{
    Access, Halt, OrHalt, Output, PlanKind, Question, Workflow,
    access::{is_on_eks, new_grants},
    note,
    planning::Saved,
    stage::as_many_as_fit,
};
use crate::{
    report::{Code, Result, text::name_list},
    sys::process::paste::shell_word,
    terraform::{
        address::Address,
        analysis::{PlanAnalysis, providers::Provider},
        config::Origin,
        findings,
        plan::{Action, Change, ErrorKind},
    },
};
use std::rc::Rc;

impl Workflow<'_> {
    pub(super) fn recover(&mut self) -> OrHalt<()> {
        let trial = self.attempt(&PlanKind::Trial, Output::Hidden, self.first_inputs()?)?;
        let analysis = &trial.analysis;
        if trial.has_failed
            && matches!(trial.saved, Saved::Nothing)
            && analysis.shows(ErrorKind::NoHost)
        {
            note(
                "cannot tell whether a cluster is gone, because that needs the failed plan, which Terraform saves only from 1.4 on",
            );
        }
        self.forget_what_is_gone(analysis)?;
        self.in_other_mode(|this| this.restore_access(analysis))
    }

    /// Forgetting the workloads instead would leave their load balancers and disks behind.
    fn restore_access(&mut self, trial: &PlanAnalysis) -> OrHalt<()> {
        let is_locked_out = |provider: &&Provider| {
            let objects = &provider.objects;
            let is_refused = trial.failures().any(|failure| {
                matches!(
                    failure.symptom,
                    ErrorKind::Unauthorized | ErrorKind::Forbidden
                ) && (failure.address.as_ref()).is_none_or(|address| {
                    objects.in_state.contains(address)
                        || objects.declared.contains(&address.block())
                })
            });
            // helm takes a release for deleted when it may not read it.
            is_on_eks(provider)
                && !provider.awaits_its_cluster()
                && (is_refused && objects.has_state() || objects.has_lost_every_release())
        };
        let locked_out = trial.providers.iter().filter(is_locked_out);
        let providers: Vec<_> = locked_out
            .map(|provider| provider.id.name.clone())
            .collect();
        let missing = new_grants(trial).filter(|grant| grant.action == Action::Create);
        let grants = as_many_as_fit(missing.map(|grant| grant.address.clone()).collect());
        if providers.is_empty() || grants.is_empty() {
            return Ok(());
        }
        // A release that was uninstalled by hand looks the same as one that helm may not read.
        let mut are_admitted = true;
        for settings in self.connection_settings(&providers)? {
            are_admitted &= self.terraform.probe(&settings)? == Access::Granted;
        }
        if are_admitted {
            return Ok(());
        }
        note(format!(
            "the cluster no longer admits {}, so its access is restored until the workloads are removed",
            name_list(&providers)
        ));
        let attempt = self.attempt(
            &self.plan_of(grants),
            Output::Buffered,
            self.first_inputs()?,
        )?;
        self.show_and_diagnose(&attempt)?;
        let is_too_much = |change: &&Rc<Change>| {
            change.changes_an_object() && (change.is_cluster || change.action != Action::Create)
        };
        if let Some(change) = attempt.analysis.plan.changes.iter().find(is_too_much) {
            return Err(Code::Problem
                .error(format!(
                    "nothing was applied: restoring the access would also change `{}`",
                    change.address
                ))
                .hint("destroy with the configuration and the variables of the last apply")
                .into());
        }
        self.check_and_apply(&attempt, &[])?;
        self.wait_for_access(&providers, true)?;
        Ok(())
    }

    /// Nothing can be deleted from a cluster that is gone, so what was on it is removed from the state.
    /// A time-out or a denial never counts as gone.
    fn forget_what_is_gone(&mut self, trial: &PlanAnalysis) -> OrHalt<()> {
        let gone = objects_on_gone_clusters(trial);
        if gone.is_empty() {
            return Ok(());
        }
        let list: Vec<_> = gone.iter().map(Address::as_ref).collect();
        note(format!(
            "these resources were on a cluster that is gone, so they can only be removed from the state:\n{}",
            list.join("\n")
        ));
        self.check_removal(trial, &gone)?;
        if self.options.command_line.asks_for_approval()
            && !self.terraform.ask(Question::RemoveFromState(&gone))?
        {
            return Err(Halt::Exit(super::applying::CANCELLED));
        }
        self.terraform.remove_from_state(&gone)?;
        Ok(())
    }

    fn check_removal(&self, analysis: &PlanAnalysis, gone: &[Address]) -> Result<()> {
        if self.options.encrypts_state {
            let error = Code::Problem.error(
                "nothing was removed from the state: it is encrypted, and kubemoor's backup of it would not be",
            );
            let by_hand = findings::forget(analysis, "keep a copy as it is stored, and then", gone);
            return Err(by_hand
                .iter()
                .fold(error, |error, cure| error.hint(cure.to_string())));
        }
        // A resource of an unknown type may be only the cluster's DNS record, and a cluster that is not in
        // the state may still exist. A person can tell.
        let is_proven = |change: &Change| {
            change.is_cluster && analysis.plan.deleted_outside.contains(&change.address)
        };
        let allowed = self.permissions.in_plan(analysis);
        let mut deleted =
            (analysis.providers.iter()).flat_map(|provider| gone_clusters(provider, analysis));
        let unproven =
            deleted.find(|change| !is_proven(change) && allowed.allowance_for(change).is_none());
        match unproven.filter(|_| !self.options.command_line.asks_for_approval()) {
            None => Ok(()),
            Some(Change { address, .. }) => Err(Code::Destructive
                .error(format!(
                    "nothing was removed from the state: `{address}` is gone from the state, but nothing shows that the cluster itself is gone"
                ))
                .hint(format!("if it is, pass to kubemoor: {}", shell_word(&format!("--allow-cluster-replacement={address}"))))),
        }
    }
}

/// The resources that a provider's host may come from, if the refresh found none of them. It is empty
/// if any still exists.
pub(super) fn gone_clusters<'a>(
    provider: &'a Provider,
    analysis: &PlanAnalysis,
) -> Vec<&'a Change> {
    let is_in_lineage = |source: &Address| {
        let mut lineage = provider.host_sources.iter();
        lineage.any(|change| source.covers(&change.address))
    };
    // An earlier command may have taken the cluster out of the state, unless the cluster was only renamed.
    let is_renaming = analysis.destroyed().any(|change| change.is_cluster);
    let has_vanished = |change: &Change| {
        analysis.plan.deleted_outside.contains(&change.address)
            || change.is_cluster && change.action == Action::Create && !is_renaming
    };
    let only_passes_on = |change: &Change| {
        let inputs = analysis.configuration.origins_of_inputs(&change.address);
        let has_source = inputs.iter().filter_map(Origin::address).any(is_in_lineage);
        change.address.is_data() || has_source && !change.is_cluster && !has_vanished(change)
    };
    let lineage = provider.host_sources.iter().map(Rc::as_ref);
    let mut clusters: Vec<_> = lineage.filter(|change| !only_passes_on(change)).collect();
    // A local map that holds the host may also hold the attributes of a network or a role. One of those
    // is the provider's real cluster only if the refresh has found a workload.
    let mut workloads = provider.objects.in_state.iter();
    let has_found_one = workloads.any(|address| analysis.changes.has(address));
    if !has_found_one && clusters.iter().any(|change| change.is_cluster) {
        clusters.retain(|change| change.is_cluster);
    }
    if provider.awaits_its_cluster()
        && provider.objects.has_state()
        && clusters.iter().copied().all(has_vanished)
    {
        clusters
    } else {
        Vec::new()
    }
}

fn objects_on_gone_clusters(analysis: &PlanAnalysis) -> Vec<Address> {
    let is_gone = |provider: &&Provider| !gone_clusters(provider, analysis).is_empty();
    let mut gone = Vec::new();
    for provider in analysis.providers.iter().filter(is_gone) {
        // The plan does not say which provider an object had that is no longer declared.
        let mut of_its_kind = analysis
            .providers
            .iter()
            .filter(|other| other.id.kind == provider.id.kind);
        let are_all_gone = of_its_kind.all(|other| is_gone(&other));
        let is_its_own =
            |address: &&Address| are_all_gone || analysis.configuration.resource(address).is_some();
        let objects = provider
            .objects
            .in_state
            .iter()
            .chain(&provider.objects.lost);
        gone.extend(objects.filter(is_its_own).cloned());
    }
    gone
}
