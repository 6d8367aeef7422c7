//! Plans as the user asked, and plans again for as long as another attempt can do better.

use super::{
    Finished, OrHalt, Output, PlanKind, PlanRequest, Workflow, note, stage::as_many_as_fit,
};
use crate::{
    report::{Error, Result, diagnostic::Diagnostic},
    terraform::{
        address::Address,
        analysis::{
            Ambient, PlanAnalysis, PlanEnvironment, StageKind,
            providers::{
                Connection, Provider,
                kubeconfig_use::{Known, KubeconfigUse},
            },
        },
        command_line::Subcommand,
        config::OUR_VARIABLE,
        plan::{ErrorKind, Plan},
        rescue::{self, Files, Obstacle, Rescued, files::PhaseTest},
    },
};
use std::{collections::HashSet, path::PathBuf, rc::Rc};

/// Each kind of [`Retry`] is needed at most once, and a rescue perhaps twice.
const MOST_ATTEMPTS: usize = 6;
/// With `-detailed-exitcode`, the exit code of a plan that has changes.
const HAS_CHANGES: u8 = 2;

/// What an attempt is given besides the user's own arguments.
#[derive(Clone, Default)]
pub struct Inputs {
    pub rescued: Vec<Rescued>,
    /// The names of the providers for which a rescue was considered.
    pub considered: HashSet<String>,
    /// Why some of those could not be rescued.
    pub obstacles: Vec<Diagnostic>,
    pub with_kubeconfig: bool,
    /// An earlier attempt failed without the generated kubeconfig.
    needed_the_kubeconfig: bool,
    /// This version of Terraform has `terraform.applying`.
    pub has_applying_symbol: bool,
    /// `None` unless the plan is a stage.
    pub stage: Option<StageKind>,
    /// What a saved stage leaves for later. The plan file carries this list.
    pub waiting: Vec<Address>,
}

pub enum Saved {
    Readable(PathBuf),
    Unreadable(PathBuf, Error),
    /// The plan has no changes, or it failed and was not saved, as on Terraform 1.3 and in a destroy.
    Nothing,
}

pub struct Attempt {
    pub code: u8,
    pub has_failed: bool,
    pub saved: Saved,
    pub analysis: PlanAnalysis,
    pub inputs: Inputs,
}

/// What to try after an attempt, and why.
enum Retry {
    /// Another run put its rescue's files in place just as this attempt began.
    AfterAnotherRun,
    /// A provider had no host, and the state has its settings.
    WithRescue,
    /// The rescue's files changed what the plan does to this resource.
    WithoutRescue(Address),
    /// The state cannot help some provider, but the generated kubeconfig may.
    WithKubeconfig,
    /// The rescued plan failed too, perhaps because its token from the state has expired.
    WithKubeconfigInsteadOfRescue,
    /// The attempt succeeded, or nothing is left to try.
    No,
}

impl PlanKind {
    pub(super) fn without_refresh(mut self) -> Self {
        if let Self::Requested { skips_refresh, .. } = &mut self {
            *skips_refresh = true;
        }
        self
    }
}

impl Attempt {
    /// The plan is asked as well, since a wrapper around Terraform may hide the exit code.
    pub fn has_changes(&self) -> bool {
        let mut changes = self.analysis.plan.changes.iter();
        self.code == HAS_CHANGES || changes.any(|change| change.changes_an_object())
    }

    /// Whether some provider may still have missed its cluster. A missing CRD shows that it did not.
    fn may_have_missed_a_cluster(&self) -> bool {
        let analysis = &self.analysis;
        let only_lacks_crds = analysis.shows(ErrorKind::NoCrd)
            && analysis
                .failures()
                .all(|failure| failure.symptom == ErrorKind::NoCrd);
        let lost_releases = |provider: &Provider| {
            matches!(provider.connection, Connection::Rescued)
                && !provider.objects.lost_releases.is_empty()
        };
        self.has_failed && !only_lacks_crds || analysis.providers.iter().any(lost_releases)
    }
}

impl Workflow<'_> {
    /// Gives the last attempt, whose output is still buffered.
    pub(super) fn plan_with_rescue(
        &mut self,
        kind: PlanKind,
        mut output: Output,
        mut inputs: Inputs,
    ) -> OrHalt<Attempt> {
        let may_be_repeated =
            self.has_computed_settings() || !self.options.generated_contexts.is_empty();
        if output == Output::Buffered && !may_be_repeated {
            output = Output::Shown;
        }
        let mut unrescued: Option<PlanAnalysis> = None;
        let mut number = 0;
        loop {
            number += 1;
            let mut attempt = self.attempt(&kind, output, inputs)?;
            let was_rescued = !attempt.inputs.rescued.is_empty();
            let side_effect = (unrescued.as_ref().filter(|_| was_rescued))
                .and_then(|unrescued| rescue::side_effect(unrescued, &attempt.analysis));
            let retry = match side_effect {
                Some(address) => Retry::WithoutRescue(address.clone()),
                None if number >= MOST_ATTEMPTS => Retry::No,
                None => self.next_attempt(&mut attempt, &kind)?,
            };
            match retry {
                Retry::No => return Ok(attempt),
                Retry::AfterAnotherRun | Retry::WithRescue => {}
                Retry::WithoutRescue(address) => {
                    withdraw_rescue(&mut attempt.inputs, address, unrescued.as_ref())
                }
                Retry::WithKubeconfig => add_kubeconfig(&mut attempt),
                Retry::WithKubeconfigInsteadOfRescue => {
                    attempt.inputs.rescued.clear();
                    add_kubeconfig(&mut attempt);
                }
            }
            if !was_rescued && matches!(attempt.saved, Saved::Readable(_)) {
                unrescued = Some(attempt.analysis);
            }
            inputs = attempt.inputs;
        }
    }

    /// Adds to the attempt's inputs the rescues that it turns out to need.
    fn next_attempt(&mut self, attempt: &mut Attempt, kind: &PlanKind) -> OrHalt<Retry> {
        let analysis = &attempt.analysis;
        let saw_rescue_files = analysis.shows(ErrorKind::OurFiles)
            || analysis.plan.variables.contains_key(OUR_VARIABLE);
        if saw_rescue_files && self.rescue_files(&attempt.inputs).is_none() {
            return Ok(Retry::AfterAnotherRun);
        }
        let has_new_rescue = self.rescue_providers_without_host(attempt, kind)?;
        let is_stuck = !has_new_rescue && attempt.may_have_missed_a_cluster();
        let inputs = &attempt.inputs;
        Ok(match self.kubeconfig_use(&attempt.analysis.plan)? {
            KubeconfigUse::Always | KubeconfigUse::AsFallback
                if is_stuck && inputs.rescued.iter().any(|rescued| rescued.has_token) =>
            {
                Retry::WithKubeconfigInsteadOfRescue
            }
            KubeconfigUse::Always if !inputs.with_kubeconfig => Retry::WithKubeconfig,
            KubeconfigUse::AsFallback
                if !inputs.with_kubeconfig
                    && (!inputs.obstacles.is_empty() || is_stuck && inputs.rescued.is_empty()) =>
            {
                Retry::WithKubeconfig
            }
            _ if has_new_rescue => Retry::WithRescue,
            _ => Retry::No,
        })
    }

    /// Gives whether any provider was rescued that was not before.
    fn rescue_providers_without_host(
        &mut self,
        attempt: &mut Attempt,
        kind: &PlanKind,
    ) -> OrHalt<bool> {
        let trial = match self.destroy_may_hide_a_missing_host(attempt, kind) {
            true => Some(self.attempt(&PlanKind::Trial, Output::Hidden, attempt.inputs.clone())?),
            false => None,
        };
        // A plan that skips the refresh, and succeeds, had no use for a host.
        if !attempt.has_failed && self.options.command_line.switch("refresh") == Some(false) {
            return Ok(false);
        }
        let analysis = trial
            .as_ref()
            .map_or(&attempt.analysis, |trial| &trial.analysis);
        let inputs = &mut attempt.inputs;
        let mut providers: Vec<_> = analysis.providers.iter().collect();
        providers.retain(|provider| {
            (provider.missing_host.needs_rescue()
                || rescue::may_have_lost_a_key(provider, analysis))
                && !inputs.considered.contains(provider.name())
        });
        let before = inputs.rescued.len();
        self.rescue(&providers, analysis, inputs)?;
        Ok(inputs.rescued.len() > before)
    }

    /// A destroy begins with an ordinary plan, and tells nothing of what went wrong in that one.
    fn destroy_may_hide_a_missing_host(&self, attempt: &Attempt, kind: &PlanKind) -> bool {
        let is_first =
            matches!(kind, PlanKind::Requested { .. }) && attempt.inputs.considered.is_empty();
        let is_release = |address: &Address| address.resource_type() == "helm_release";
        let mut deleted = attempt.analysis.plan.changes.iter();
        let may_have_lost_releases = (self.options.files.resources())
            .any(|(address, _)| is_release(&address))
            && !deleted.any(|change| is_release(&change.address));
        self.environment.is_destroy
            && is_first
            && self.has_computed_settings()
            && (attempt.has_failed
                || may_have_lost_releases
                || self.has_a_fallback(&attempt.inputs))
    }

    /// Plans once, and reads the result.
    pub(super) fn attempt(
        &mut self,
        kind: &PlanKind,
        output: Output,
        inputs: Inputs,
    ) -> OrHalt<Attempt> {
        let files = self.rescue_files(&inputs);
        let finished = self.call_plan(kind, output, files.as_ref(), inputs.with_kubeconfig)?;
        let is_detailed = matches!(
            kind,
            PlanKind::Requested {
                detailed_exit_code: true,
                ..
            }
        );
        let has_failed = finished.code != 0 && !(is_detailed && finished.code == HAS_CHANGES);
        // A plan without changes has nothing unknown in it, and nothing for the guard.
        let command_line = &self.options.command_line;
        let is_empty = command_line.subcommand == Subcommand::Plan
            && !command_line.is_destroy()
            && is_detailed
            && finished.code == 0
            && finished.printed.changes.is_empty();
        let mut environment = self.environment_with(&inputs);
        environment.failed = Some(has_failed);
        let (saved, plan) = match finished.file.filter(|_| !is_empty) {
            None => (Saved::Nothing, finished.printed),
            Some(file) => match self.terraform.show(&file)? {
                Ok(plan) => {
                    environment.failures = finished.printed.failures;
                    (Saved::Readable(file), plan)
                }
                Err(error) => (Saved::Unreadable(file, error), finished.printed),
            },
        };
        Ok(Attempt {
            code: finished.code,
            has_failed,
            saved,
            analysis: PlanAnalysis::new(Rc::new(plan), &self.options.files, environment),
            inputs,
        })
    }

    /// Terraform refuses targets that leave out a pending move, and names those that it misses. A
    /// hidden plan is then repeated with them.
    pub(super) fn call_plan(
        &mut self,
        kind: &PlanKind,
        output: Output,
        files: Option<&Files>,
        with_kubeconfig: bool,
    ) -> OrHalt<Finished> {
        let request = PlanRequest {
            kind,
            output,
            files,
            with_kubeconfig,
            variables: &self.variables,
        };
        let finished = self.terraform.plan(&request)?;
        let (mut kind, missing) = (kind.clone(), &finished.printed.missing_targets);
        match &mut kind {
            PlanKind::Targeted(targets) | PlanKind::RefreshOnly(targets) if !missing.is_empty() => {
                *targets = as_many_as_fit(targets.iter().chain(missing).cloned().collect());
                self.terraform.plan(&PlanRequest {
                    kind: &kind,
                    ..request
                })
            }
            _ => Ok(finished),
        }
    }

    fn rescue_files(&self, inputs: &Inputs) -> Option<Files> {
        if inputs.rescued.is_empty() && inputs.waiting.is_empty() {
            return None;
        }
        let test = match inputs.has_applying_symbol {
            true => PhaseTest::Builtin,
            false => PhaseTest::Marker(&self.options.planning_marker),
        };
        let mut files =
            rescue::files::for_rescued_plan(&self.options.files, &inputs.rescued, &test);
        files.variable["waiting"] = inputs.waiting.iter().map(Address::to_string).collect();
        files.variable["grants_access"] = (inputs.stage == Some(StageKind::Access)).into();
        Some(files)
    }

    pub(super) fn whole_plan(&self) -> PlanKind {
        self.plan_of(Vec::new())
    }

    pub(super) fn plan_of(&self, targets: Vec<Address>) -> PlanKind {
        let command_line = &self.options.command_line;
        PlanKind::Requested {
            targets,
            already_created: self.created.clone(),
            is_destroy: self.environment.is_destroy,
            detailed_exit_code: command_line.subcommand == Subcommand::Plan
                || command_line.asks_for_approval(),
            skips_refresh: false,
        }
    }

    /// Carries out stages that destroy within an apply, or that create within a destroy.
    pub(super) fn in_other_mode<T>(&mut self, stages: impl FnOnce(&mut Self) -> T) -> T {
        self.environment.is_destroy ^= true;
        let result = stages(self);
        self.environment.is_destroy ^= true;
        result
    }

    pub(super) fn first_inputs(&self) -> Result<Inputs> {
        Ok(Inputs {
            with_kubeconfig: self.kubeconfig_use(&Plan::default())? == KubeconfigUse::Always,
            ..Inputs::default()
        })
    }

    /// A plan's variables may settle what the files leave open.
    pub(super) fn kubeconfig_use(&self, plan: &Plan) -> Result<KubeconfigUse> {
        if self.options.generated_contexts.is_empty() {
            return Ok(KubeconfigUse::Never);
        }
        let known = Known {
            configuration: &self.options.files,
            variables: &plan.variables,
            values: &self.environment.values,
        };
        known.kubeconfig_use()
    }

    pub(super) fn has_computed_settings(&self) -> bool {
        let mut providers = self.options.files.providers();
        providers.any(|declared| !declared.provider.block.body.references().is_empty())
    }

    /// Whether a provider without a host would reach some cluster, and so would not fail.
    pub(super) fn has_a_fallback(&self, inputs: &Inputs) -> bool {
        inputs.with_kubeconfig
            || self.environment.ambient != Ambient::Nothing
            || Known::written(&self.options.files).has_fallback_kubeconfig()
    }

    pub(super) fn environment_with(&self, inputs: &Inputs) -> PlanEnvironment {
        let mut environment = self.environment.clone();
        environment.stage = inputs.stage;
        if inputs.with_kubeconfig {
            environment
                .generated_contexts
                .clone_from(&self.options.generated_contexts);
            environment.ambient = Ambient::Variables;
            environment.needed_the_kubeconfig = inputs.needed_the_kubeconfig;
        }
        environment
    }
}

fn add_kubeconfig(attempt: &mut Attempt) {
    attempt.inputs.with_kubeconfig = true;
    attempt.inputs.needed_the_kubeconfig = attempt.has_failed;
    note("planning again with a kubeconfig for the clusters that you named");
}

fn withdraw_rescue(inputs: &mut Inputs, changed: Address, unrescued: Option<&PlanAnalysis>) {
    let (rescued, obstacle) = (
        std::mem::take(&mut inputs.rescued),
        Obstacle::SideEffect(changed),
    );
    let Some(unrescued) = unrescued else {
        return;
    };
    for provider in &unrescued.providers {
        if rescued
            .iter()
            .any(|rescued| rescued.name == provider.name())
        {
            inputs
                .obstacles
                .push(obstacle.diagnostic(unrescued, provider));
        }
    }
}
