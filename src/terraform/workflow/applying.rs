//! From a plan to its apply: the guard, the questions, and the apply of the very file that was checked.

use super::{
    ApplyRequest, Halt, OrHalt, Output, PlanKind, Question, Summary, Workflow, exit_unless_zero,
    planning::{Attempt, Inputs, Saved},
    stage::as_many_as_fit,
};
use crate::{
    report::{self, Error, diagnostic, text::count},
    terraform::{
        analysis::{
            PlanAnalysis,
            losses::{self, Harm, Loss},
            permissions::AllowedReplacement,
            providers::{FallbackTarget, Provider, kubeconfig_use::KubeconfigUse},
        },
        config::Origin,
        findings,
        guard::{self, CheckedPlan, NOTHING_APPLIED, Verdict},
        plan::{Action, Plan},
    },
};
use std::{path::Path, rc::Rc};

/// Terraform's exit code when the user does not approve.
pub const CANCELLED: u8 = 1;

impl Workflow<'_> {
    /// Applies a plan that `run` has just made. `later_losses` are those of later stages, which the user
    /// must confirm before anything is applied.
    pub(super) fn check_and_apply(
        &mut self,
        attempt: &Attempt,
        later_losses: &[Loss],
    ) -> OrHalt<()> {
        let plan = self.check_and_ask(attempt, later_losses)?;
        self.apply_attempt(&plan, attempt, Summary::OWN)
    }

    /// Has the guard check a plan, and asks for approval if Terraform would.
    pub(super) fn check_and_ask(
        &mut self,
        attempt: &Attempt,
        later_losses: &[Loss],
    ) -> OrHalt<CheckedPlan> {
        let (file, mut verdict) = match &attempt.saved {
            Saved::Readable(file) => (file, self.check(&attempt.analysis, file)?),
            Saved::Unreadable(file, error) if !attempt.has_failed => (
                file,
                guard::refuse_unless_overridden(error.clone(), &self.permissions, file),
            ),
            _ => {
                return match self.objection_to_unsaved_plan(attempt)? {
                    Some(error) => Err(error.about(NOTHING_APPLIED).into()),
                    None => Err(Halt::Exit(attempt.code)),
                };
            }
        };
        let mut to_confirm = later_losses.to_vec();
        match verdict {
            Verdict::Confirm(ref losses, _) if self.can_confirm() && !attempt.has_failed => {
                let known: Vec<_> = later_losses.iter().map(allowance_for).collect();
                let is_new = |loss: &&Loss| !known.contains(&allowance_for(loss));
                to_confirm.extend(losses.iter().filter(is_new).cloned());
            }
            Verdict::Allow(_) if attempt.has_failed => return Err(Halt::Exit(attempt.code)),
            Verdict::Allow(_) => {}
            Verdict::Confirm(_, error) | Verdict::Refuse(error) => {
                return Err(error.about(NOTHING_APPLIED).into());
            }
        }
        if self.options.command_line.asks_for_approval() && attempt.has_changes() {
            let confirmations = to_confirm.iter().map(Question::ConfirmLoss);
            let is_destroy = self.environment.is_destroy && self.options.command_line.is_destroy();
            let approval = Question::Approve { is_destroy };
            for question in [approval].into_iter().chain(confirmations) {
                if !self.terraform.ask(question)? {
                    return Err(Halt::Exit(CANCELLED));
                }
            }
        }
        if !to_confirm.is_empty() {
            self.permissions
                .allowances
                .extend(to_confirm.iter().map(allowance_for));
            verdict = self.check(&attempt.analysis, file)?;
        }
        Ok(verdict.into_checked_plan()?)
    }

    pub(super) fn apply_attempt(
        &mut self,
        plan: &CheckedPlan,
        attempt: &Attempt,
        summary: Summary,
    ) -> OrHalt<()> {
        let with_kubeconfig = attempt.inputs.with_kubeconfig;
        self.apply(plan, &attempt.analysis, with_kubeconfig, summary)
    }

    /// `apply PLAN`.
    pub(super) fn apply_saved_plan(&mut self, file: &Path) -> OrHalt<()> {
        let (plan, unreadable) = match self.terraform.show(file)? {
            Ok(plan) => (plan, None),
            Err(error) => (Plan::default(), Some(error)),
        };
        // The plan may have been made with the generated kubeconfig, even if the apply does without it.
        let kubeconfig_use = self.kubeconfig_use(&plan)?;
        let mut inputs = Inputs::default();
        inputs.with_kubeconfig = kubeconfig_use != KubeconfigUse::Never;
        let mut environment = self.environment_with(&inputs);
        environment.failed = Some(false);
        let files = self.options.files_in_saved_plan.as_ref();
        let analysis = PlanAnalysis::new(
            Rc::new(plan),
            files.unwrap_or(&self.options.files),
            environment,
        );
        let verdict = match unreadable {
            Some(_) if self.options.may_run_remotely => {
                guard::refuse_unless_overridden(guard::remote_apply(), &self.permissions, file)
            }
            Some(error) => guard::refuse_unless_overridden(error, &self.permissions, file),
            None => self.check(&analysis, file)?,
        };
        let checked = verdict.into_checked_plan()?;
        findings::warnings(&analysis)
            .iter()
            .for_each(report::warn_of);

        // While a cluster is being deleted its outputs are empty, so its providers need the kubeconfig.
        let deletes_a_cluster = (losses::find(&analysis).iter())
            .any(|loss| loss.harm == Harm::Cluster && loss.change.action == Action::Delete);
        let with_kubeconfig = kubeconfig_use == KubeconfigUse::Always
            || kubeconfig_use == KubeconfigUse::AsFallback && deletes_a_cluster;
        self.apply(&checked, &analysis, with_kubeconfig, Summary::OWN)?;
        self.continue_after_saved_stage(&analysis.plan)
    }

    fn apply(
        &mut self,
        plan: &CheckedPlan,
        analysis: &PlanAnalysis,
        with_kubeconfig: bool,
        summary: Summary,
    ) -> OrHalt<()> {
        if let Some(Error { message, .. }) = &plan.overridden {
            report::warn(format!(
                "applying because of --no-guard; the guard would have stopped this: {message}"
            ));
        }
        // From now on, an allowance without a mark covers only the cluster that it was used for.
        for (given, used) in &plan.allowed_by_address {
            let allowances = &mut self.permissions.allowances;
            allowances.retain(|allowance| allowance != given);
            allowances.extend(used.mark.is_some().then(|| used.clone()));
        }
        let finished = self.terraform.apply(&ApplyRequest {
            plan,
            with_kubeconfig,
            with_variables: analysis.plan.is_applied_with_variables(),
            summary,
        })?;
        let code = finished.code;
        if code != 0 {
            self.diagnose_apply(analysis, finished.printed.failures);
        }
        if !self.environment.is_under_converge {
            self.warn_of_empty_clusters(plan, code == 0);
        }
        exit_unless_zero(code)
    }

    fn warn_of_empty_clusters(&mut self, plan: &CheckedPlan, has_succeeded: bool) {
        let mut emptied: Vec<_> = plan.losses.iter().collect();
        emptied.retain(|loss| loss.replaces_a_cluster() && !loss.objects.is_empty());
        // After an interruption the state is not read, and the warning stands.
        if !has_succeeded
            && !emptied.is_empty()
            && let Ok(Ok(state)) = self.terraform.pull_state()
        {
            emptied.retain(|loss| !state.is_untouched_by(&loss.change));
        }
        for loss in emptied {
            let (cluster, objects) = (&loss.change.address, count(loss.objects.len(), "resource"));
            let state = if has_succeeded { "is" } else { "may be" };
            report::warn(format!(
                "the new cluster `{cluster}` {state} empty: apply again to restore the {objects} of the old one\n\
                 with `kubemoor run --converge`, one apply restores custom resources too"
            ));
        }
    }

    pub(super) fn can_confirm(&self) -> bool {
        self.options.command_line.asks_for_approval() && self.options.has_terminal
    }

    pub(super) fn check(&mut self, analysis: &PlanAnalysis, file: &Path) -> OrHalt<Verdict> {
        let better = self.with_current_hosts(analysis)?;
        Ok(guard::check(
            better.as_ref().unwrap_or(analysis),
            &self.permissions,
            file,
        ))
    }

    /// For each provider that fell back to the generated kubeconfig, asks `console` which host it has in
    /// the current state. That shows whether it fell back to its own cluster. Gives `None` if nothing was learnt.
    pub(super) fn with_current_hosts(
        &mut self,
        analysis: &PlanAnalysis,
    ) -> OrHalt<Option<PlanAnalysis>> {
        // For a saved plan, `console` would not have the variables that the plan was made with.
        let is_saved = self.options.command_line.saved_plan().is_some();
        let is_wanted = |provider: &&Provider| {
            let mut origins = provider.settings.host_origins.iter();
            let is_from_variable = origins.any(|origin| matches!(origin, Origin::Variable(_)));
            matches!(provider.fallback(), Some(FallbackTarget::Generated { .. }))
                && provider.cluster_change().is_some()
                && !provider.awaits_its_cluster()
                && !(is_saved && is_from_variable)
        };
        let wanted = analysis.providers.iter().filter(is_wanted);
        let expressions: Vec<_> = wanted
            .filter_map(|provider| provider.settings.host_source.clone())
            .collect();
        let hosts = self.console(&expressions, None)?.values;
        let mut environment = analysis.environment.clone();
        for (expression, host) in expressions.into_iter().zip(hosts) {
            let host = host.filter(|host| host.as_str().is_some_and(|host| !host.is_empty()));
            environment
                .values
                .extend(host.map(|host| (expression, host)));
        }
        let knows_more = environment.values.len() > analysis.environment.values.len();
        Ok(knows_more.then(|| {
            PlanAnalysis::new(analysis.plan.clone(), &analysis.configuration, environment)
        }))
    }

    /// For `plan`, which the guard never stops. Gives whether there was a warning.
    pub(super) fn warn_if_guard_would_stop(&mut self, attempt: &Attempt) -> OrHalt<bool> {
        let objection = match &attempt.saved {
            Saved::Readable(file) => self.check(&attempt.analysis, file)?.objection(),
            Saved::Unreadable(_, error) if !attempt.has_failed => {
                let lines = [&error.message].into_iter().chain(&error.quote);
                let cause = lines.cloned().collect::<Vec<_>>().join("\n");
                report::warn(format!("this plan was not checked: {cause}"));
                None
            }
            _ => self.objection_to_unsaved_plan(attempt)?,
        };
        let Some(error) = objection else {
            return Ok(false);
        };
        let error = error.about("the guard would stop an apply of this plan");
        report::warn(
            [vec![error.message.clone()], error.hints()]
                .concat()
                .join("\n"),
        );
        Ok(true)
    }

    /// Terraform 1.3 saves no failed plan. If a plan fails even with a rescue, as with the `Cycle` error
    /// of an upgraded EKS module, the user would learn nothing of the replacement behind it. A plan of
    /// only what the hosts come from succeeds, and shows it.
    ///
    /// The error names no cure, as the right one depends on what else the whole plan destroys.
    fn objection_to_unsaved_plan(&mut self, whole: &Attempt) -> OrHalt<Option<Error>> {
        let command_line = &self.options.command_line;
        let is_unsaved = whole.has_failed && matches!(whole.saved, Saved::Nothing);
        let was_rescued = |provider: &&Provider| {
            (whole.inputs.rescued.iter()).any(|rescued| rescued.name == provider.name())
        };
        let rescued = whole.analysis.providers.iter().filter(was_rescued);
        let origins = rescued.flat_map(|provider| &provider.settings.all_host_origins);
        let targets = as_many_as_fit(origins.filter_map(Origin::address).cloned().collect());
        if !is_unsaved
            || targets.is_empty()
            || command_line.is_targeted()
            || command_line.is_destroy()
        {
            return Ok(None);
        }
        let targeted = self.attempt(
            &PlanKind::Targeted(targets),
            Output::Hidden,
            whole.inputs.clone(),
        )?;
        let Saved::Readable(file) = &targeted.saved else {
            return Ok(None);
        };
        let Verdict::Confirm(losses, _) = self.check(&targeted.analysis, file)? else {
            return Ok(None);
        };
        let mut found = findings::of_losses(&targeted.analysis, &losses);
        found.iter_mut().for_each(|loss| loss.cures.clear());
        let hint = "to learn how to keep it, plan with Terraform 1.4 or later, which saves a plan that failed";
        Ok(diagnostic::into_error(&found).map(|error| error.hint(hint)))
    }
}

fn allowance_for(loss: &Loss) -> AllowedReplacement {
    AllowedReplacement::of(&loss.change)
}
