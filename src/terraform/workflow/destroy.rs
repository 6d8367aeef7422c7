//! `destroy`. The user approves the whole plan once. If that plan needs an order that Terraform does not
//! know, it is carried out in stages, each of which may delete only what the user has approved.

use super::{
    Halt, OrHalt, Output, Summary, Workflow, note,
    planning::{Attempt, Saved},
    removal::{Removal, in_batches, is_workload},
};
use crate::{
    report::{self, Code, text::count},
    terraform::{
        address::Address,
        analysis::{PlanAnalysis, losses},
        catalog::{grants_access, reads_while_planning, runs_workloads},
        plan::{Action, ErrorKind, Failure},
    },
};
use indexmap::IndexSet;

/// How far the stages have come.
struct Progress {
    /// What the user has approved or the refresh did not find, and no stage has taken out of the state yet.
    remaining: IndexSet<Address>,
    destroyed: usize,
    stages: usize,
}

impl Progress {
    fn announce(&mut self, stage: &str) {
        self.stages += 1;
        note(format!("stage {}: {stage}", self.stages));
    }
}

impl Workflow<'_> {
    pub(super) fn destroy(&mut self) -> OrHalt<()> {
        if self.environment.is_under_converge && !self.options.command_line.is_targeted() {
            self.recover()?;
        }
        let mut whole =
            self.plan_with_rescue(self.whole_plan(), Output::Buffered, self.first_inputs()?)?;
        let skips_refresh = self.fails_only_for_what_does_not_exist(&whole)?;
        if skips_refresh {
            note(
                "planning the destroy again without a refresh, because only resources that do not exist have failed",
            );
            let kind = self.whole_plan().without_refresh();
            whole = self.attempt(&kind, Output::Buffered, self.first_inputs()?)?;
        }
        self.show_and_diagnose(&whole)?;
        let has_stages = matches!(whole.saved, Saved::Readable(_))
            && !whole.has_failed
            && (skips_refresh || needs_an_order(&whole.analysis));
        let gone = match has_stages {
            true => self.gone_already(&whole.analysis)?,
            false => IndexSet::new(),
        };
        let plan = self.check_and_ask(&whole, &[])?;
        if !has_stages {
            return self.apply_attempt(&plan, &whole, Summary::OWN);
        }
        let mut progress = Progress {
            remaining: deletions(&whole.analysis).chain(&gone).cloned().collect(),
            destroyed: 0,
            stages: 0,
        };
        self.remove_workloads(&whole, &gone, &mut progress)?;
        self.destroy_the_rest(&whole, &mut progress)
    }

    /// After a destroy has stopped halfway, the ordinary plan with which the next one begins tries to plan
    /// the removed workloads again. That fails without their CRD, their cluster or access to it. So does a
    /// data source that reads what they had made, such as a load balancer.
    fn fails_only_for_what_does_not_exist(&mut self, whole: &Attempt) -> OrHalt<bool> {
        let failures: Vec<_> = whole.analysis.failures().collect();
        let mut providers = whole.analysis.providers.iter();
        let declares_workloads = providers.any(|provider| !provider.objects.declared.is_empty());
        let is_about_a_cluster = |failure: &&Failure| {
            !matches!(failure.symptom, ErrorKind::Other | ErrorKind::OurFiles)
                || declares_workloads && is_of_a_data_source(failure)
        };
        if !whole.has_failed || failures.is_empty() || !failures.iter().all(is_about_a_cluster) {
            return Ok(false);
        }
        let Ok(state) = self.terraform.pull_state()? else {
            return Ok(false);
        };
        let has_workloads = state.addresses().any(is_workload);
        Ok(failures.iter().all(|failure| match &failure.address {
            Some(address) if failure.symptom == ErrorKind::NoCrd => !state.has(address),
            _ => !has_workloads,
        }))
    }

    /// A destroy's plan leaves out what its refresh did not find, and does not list that as drift.
    fn gone_already(&mut self, whole: &PlanAnalysis) -> OrHalt<IndexSet<Address>> {
        let state = self.terraform.pull_state()?.unwrap_or_default();
        let is_gone = |address: &&Address| !address.is_data() && !whole.state.has(address);
        Ok(state.addresses().filter(is_gone).cloned().collect())
    }

    fn remove_workloads(
        &mut self,
        whole: &Attempt,
        gone: &IndexSet<Address>,
        progress: &mut Progress,
    ) -> OrHalt<()> {
        let mut workloads = progress.remaining.clone();
        workloads.retain(is_workload);
        let removal = Removal::of(&workloads, gone, &whole.analysis);
        removal.warn_of_what_is_left();
        for targets in &removal.stages {
            let workloads = count(targets.len(), "workload");
            progress.announce(&format!(
                "removing {workloads} while the cluster still works"
            ));
            let Some(attempt) = self.plan_removal(&removal, targets)? else {
                break;
            };
            let outcome = self.apply_approved(&attempt, progress, false);
            self.warn_if_removal_failed(targets, outcome)?;
            progress
                .remaining
                .retain(|address| !targets.contains(address));
        }
        Ok(())
    }

    /// A destroy begins with an ordinary plan of all that is declared, and that fails for a manifest
    /// whose CRD is gone. In that case what is left is destroyed with `-target`, which still refreshes
    /// it. A last plan with `-refresh=false`, which skips the ordinary plan, removes the outputs.
    fn destroy_the_rest(&mut self, whole: &Attempt, progress: &mut Progress) -> OrHalt<()> {
        progress.announce("destroying the rest");
        let plan = |this: &mut Self, kind, progress: &Progress| match progress
            .remaining
            .iter()
            .any(is_workload)
        {
            true => this.plan_with_rescue(kind, Output::AlwaysBuffered, this.first_inputs()?),
            false => this.attempt(&kind, Output::AlwaysBuffered, whole.inputs.clone()),
        };
        let mut declared =
            (whole.analysis.providers.iter()).flat_map(|provider| &provider.objects.declared);
        if !declared.any(reads_while_planning) {
            let rest = plan(self, self.whole_plan(), progress)?;
            if !rest.has_failed {
                return self.apply_approved(&rest, progress, true);
            }
        }
        for targets in in_batches(progress.remaining.iter().cloned().collect()) {
            let part = plan(self, self.plan_of(targets), progress)?;
            let has_workloads = progress.remaining.iter().any(is_workload);
            let mut failures = part.analysis.failures().peekable();
            let only_lacks_data = failures.peek().is_some() && failures.all(is_of_a_data_source);
            if part.has_failed && (!has_workloads || only_lacks_data) {
                break;
            }
            self.apply_approved(&part, progress, false)?;
        }
        let kind = self.whole_plan().without_refresh();
        let rest = self.attempt(&kind, Output::AlwaysBuffered, whole.inputs.clone())?;
        self.apply_approved(&rest, progress, true)
    }

    /// The user has seen these deletions in the whole plan, so a stage's own plan is shown only if it fails.
    fn apply_approved(
        &mut self,
        stage: &Attempt,
        progress: &mut Progress,
        is_last: bool,
    ) -> OrHalt<()> {
        let file = match &stage.saved {
            Saved::Readable(file) if !stage.has_failed => file,
            Saved::Unreadable(_, error) if !stage.has_failed => return Err(error.clone().into()),
            _ => {
                self.show_and_diagnose(stage)?;
                return Err(Halt::Exit(stage.code));
            }
        };
        let changes = stage.analysis.plan.changes.iter();
        let mut changed =
            changes.filter(|change| change.changes_an_object() && !change.address.is_data());
        let unapproved = changed.find(|change| {
            change.action != Action::Delete || !progress.remaining.contains(&change.address)
        });
        if let Some(change) = unapproved {
            return Err(Code::Problem
                .error(format!(
                    "the destroy has stopped, because `{}` was not in its plan, and the state must have changed since",
                    change.address
                ))
                .hint("run the same command again")
                .into());
        }
        let plan = self.check(&stage.analysis, file)?.into_checked_plan()?;
        let summary = match is_last {
            true => Summary::Shown {
                destroyed_before: progress.destroyed,
            },
            false => Summary::Omitted,
        };
        self.apply_attempt(&plan, stage, summary)?;
        let deleted: IndexSet<_> = deletions(&stage.analysis).collect();
        progress.destroyed += deletions(&stage.analysis).count();
        progress
            .remaining
            .retain(|address| !deleted.contains(address));
        Ok(())
    }

    pub(super) fn warn_if_saved_destroy_needs_an_order(&self, attempt: &Attempt) {
        let command_line = &self.options.command_line;
        if command_line.is_destroy()
            && command_line.value_of("out").is_some()
            && !attempt.has_failed
            && needs_an_order(&attempt.analysis)
        {
            report::warn(
                "a saved destroy plan cannot be reordered, so its apply may delete the access, the nodes or the network while workloads still need them\n\
                 to have the workloads removed first, run `destroy` under `kubemoor run`, without a saved plan",
            );
        }
    }
}

fn is_of_a_data_source(failure: &Failure) -> bool {
    failure.address.as_ref().is_some_and(Address::is_data)
}

fn deletions(analysis: &PlanAnalysis) -> impl Iterator<Item = &Address> {
    analysis.destroyed().map(|change| &change.address)
}

/// Whether a destroy deletes workloads, and also something that they need without Terraform knowing.
fn needs_an_order(whole: &PlanAnalysis) -> bool {
    let deletes_a_cluster = !losses::find(whole).is_empty();
    // Terraform deletes what a provider's host comes from only after that provider's resources.
    let is_ordered_already = |address: &Address| {
        let mut providers = whole
            .providers
            .iter()
            .filter(|provider| provider.objects.has_state());
        providers.all(|provider| {
            provider
                .host_sources
                .iter()
                .any(|source| source.address == *address)
        })
    };
    let (workloads, others): (Vec<_>, Vec<_>) = whole
        .destroyed()
        .partition(|change| is_workload(&change.address));
    let is_needed = |address: &Address| {
        let kind = address.resource_type();
        grants_access(kind)
            || runs_workloads(kind)
            || deletes_a_cluster && !is_ordered_already(address)
    };
    !workloads.is_empty() && others.iter().any(|change| is_needed(&change.address))
        || workloads.len() > 1 && workloads.iter().any(|change| change.destroys_aws_auth())
}
