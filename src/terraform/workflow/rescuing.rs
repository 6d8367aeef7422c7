//! Asks Terraform which settings the providers without a host have in the current state. A refresh-only
//! plan is asked first, since it reads tokens afresh, and `console` only if that gives no host.

use super::{ConsoleAnswers, Halt, OrHalt, Output, PlanKind, Workflow, note, planning::Inputs};
use crate::terraform::{
    address::Address,
    analysis::{PlanAnalysis, providers::Provider},
    findings,
    plan::Plan,
    rescue::{
        EvaluatedBy, Files, Obstacle, ProviderToRescue, PulledState, Rescued, TokenSources, files,
    },
};
use serde_json::Value;

type Outcome = Result<Rescued, Obstacle>;

impl Workflow<'_> {
    /// Adds to `inputs` the settings of each provider, or why there are none.
    pub(super) fn rescue(
        &mut self,
        providers: &[&Provider],
        analysis: &PlanAnalysis,
        inputs: &mut Inputs,
    ) -> OrHalt<()> {
        let configuration = &self.options.files;
        let mut candidates = Vec::new();
        for provider in providers {
            match ProviderToRescue::new(provider, analysis, configuration) {
                Ok(candidate) => candidates.push(candidate),
                Err(obstacle) => record(provider, Err(obstacle), analysis, inputs),
            }
        }
        let mut state = PulledState::default();
        if candidates
            .iter()
            .any(|candidate| candidate.needs_the_state(configuration))
        {
            let pulled = self.terraform.pull_state()?;
            candidates.retain(|candidate| {
                let checked = match &pulled {
                    Ok(state) => candidate.check_against(state),
                    Err(error) => Err(Obstacle::NoHostInState(error.quote.clone())),
                };
                checked
                    .map_err(|obstacle| record(candidate.provider, Err(obstacle), analysis, inputs))
                    .is_ok()
            });
            state = pulled.unwrap_or_default();
        }
        if candidates.is_empty() {
            return Ok(());
        }
        let files = files::for_refresh_only_plan(configuration, &candidates, &state);
        match self.ask_for_settings(&candidates, &files, analysis, inputs) {
            Err(Halt::Unwritable(cause)) => {
                let outcome = Err(Obstacle::Unwritable(cause));
                for candidate in &candidates {
                    record(candidate.provider, outcome.clone(), analysis, inputs);
                }
                Ok(())
            }
            asked => asked,
        }
    }

    fn ask_for_settings(
        &mut self,
        candidates: &[ProviderToRescue],
        files: &Files,
        analysis: &PlanAnalysis,
        inputs: &mut Inputs,
    ) -> OrHalt<()> {
        let (plan, plan_error) = self.refresh_only_plan(Vec::new(), files, inputs)?;
        // Both Terraform and OpenTofu have `terraform.applying` from 1.11 on.
        inputs.has_applying_symbol = [&plan, &analysis.plan]
            .iter()
            .any(|plan| plan.is_at_least(1, 11) == Some(true));
        let mut unanswered = Vec::new();
        for candidate in candidates {
            match candidate.check_settings(
                candidate.settings_in(&plan.rescue_output),
                EvaluatedBy::RefreshOnlyPlan,
            ) {
                Some(outcome) => record(candidate.provider, outcome, analysis, inputs),
                None => unanswered.push(candidate),
            }
        }
        let questions: Vec<_> = unanswered
            .iter()
            .map(|candidate| candidate.console_expression())
            .collect();
        let answers = self.console(&questions, Some(files))?;
        let error = plan_error.or(answers.error);
        for (candidate, answer) in unanswered.into_iter().zip(answers.values) {
            let outcome = match answer {
                Some(answer) => self.with_fresh_tokens(candidate, &answer, inputs)?,
                None => None,
            };
            let outcome = outcome.unwrap_or_else(|| Err(Obstacle::NoHostInState(error.clone())));
            record(candidate.provider, outcome, analysis, inputs);
        }
        Ok(())
    }

    /// Gives the plan, which is empty if none was saved, and the error if a call failed.
    fn refresh_only_plan(
        &mut self,
        targets: Vec<Address>,
        files: &Files,
        inputs: &Inputs,
    ) -> OrHalt<(Plan, Option<String>)> {
        let kind = PlanKind::RefreshOnly(targets);
        let finished =
            self.call_plan(&kind, Output::Hidden, Some(files), inputs.with_kubeconfig)?;
        let Some(file) = finished.file else {
            return Ok((Plan::default(), finished.error));
        };
        Ok(match self.terraform.show(&file)? {
            Ok(plan) => (plan, finished.error),
            Err(error) => (Plan::default(), error.quote.or(Some(error.message))),
        })
    }

    /// `console` gives each token as it is in the state, so its data source is read again by itself.
    /// Gives `None` if the answer holds no host.
    fn with_fresh_tokens(
        &mut self,
        candidate: &ProviderToRescue,
        answer: &Value,
        inputs: &Inputs,
    ) -> OrHalt<Option<Outcome>> {
        let as_stored = candidate.check_settings(answer, EvaluatedBy::Console);
        let uses_a_data_source = candidate
            .provider
            .settings
            .sources()
            .into_iter()
            .any(Address::is_data);
        if as_stored.is_none() || !uses_a_data_source {
            return Ok(as_stored);
        }
        let (configuration, state) = (
            &self.options.files,
            self.terraform.pull_state()?.unwrap_or_default(),
        );
        let Some(copies) = TokenSources::of(candidate, answer, configuration, &state) else {
            return Ok(as_stored);
        };
        let (plan, error) =
            self.refresh_only_plan(copies.targets(), &copies.files(configuration), inputs)?;
        Ok(match copies.renew(answer, &plan.rescue_output) {
            Some(renewed) => candidate.check_settings(&renewed, EvaluatedBy::RefreshOnlyPlan),
            // Another cloud's token may still be valid.
            None => as_stored.map(|outcome| outcome.map_err(|_| Obstacle::ExpiredToken(error))),
        })
    }

    /// `console` takes the state's lock whatever it is told, so it is not asked under `-lock=false`.
    pub(super) fn console(
        &mut self,
        expressions: &[String],
        files: Option<&Files>,
    ) -> OrHalt<ConsoleAnswers> {
        if expressions.is_empty() || self.options.command_line.switch("lock") == Some(false) {
            let values = vec![None; expressions.len()];
            return Ok(ConsoleAnswers {
                values,
                error: None,
            });
        }
        self.terraform.console(expressions, files)
    }
}

/// The user is told only of a provider that is known to have lacked its settings.
fn record(provider: &Provider, outcome: Outcome, analysis: &PlanAnalysis, inputs: &mut Inputs) {
    inputs.considered.insert(provider.name().to_owned());
    let is_certain =
        provider.missing_host.is_certain() || findings::lost_instance(analysis, provider).is_some();
    match outcome {
        Ok(rescued) => {
            if is_certain {
                note(findings::rescue_notice(analysis, provider));
            }
            if is_certain && !provider.id.module.is_root() {
                note(
                    "Terraform may warn of a \"Redundant empty provider block\" in kubemoor's override file, which is harmless",
                );
            }
            inputs.rescued.push(rescued);
        }
        Err(obstacle) if is_certain => inputs
            .obstacles
            .push(obstacle.diagnostic(analysis, provider)),
        Err(_) => {}
    }
}
