//! `--converge`: applies one [`Stage`] after another, until the whole plan can be applied.

use super::{
    OrHalt, Output, Workflow,
    access::{new_grants, unproven_providers},
    note,
    planning::{Attempt, Saved},
    stage::Stage,
};
use crate::{
    report::{
        self, Code, Error,
        text::{count, name_list},
    },
    terraform::{
        address::Address,
        analysis::{PlanAnalysis, losses::Loss, providers::Provider},
        catalog::grants_access,
        command_line::Subcommand,
        config::OUR_VARIABLE,
        guard::{self, NOTHING_APPLIED, Verdict},
        plan::{Action, ErrorKind, Plan},
    },
};
use indexmap::IndexSet;
use std::{path::Path, time::Duration};

const MOST_STAGES: usize = 10;
/// A new CRD may take some seconds to be served. These are the seconds to wait before each new plan.
const PAUSES: [u64; 5] = [1, 2, 4, 8, 15];

/// How far the stages have come.
#[derive(Default)]
struct Progress {
    applied: usize,
    /// What the last stage changed. If the next would change the same, the stages make no progress.
    last_changes: Vec<(Address, Action)>,
    waiting: Vec<Address>,
    /// How many of the [`PAUSES`] have passed since the last stage.
    pauses: usize,
    has_waited_for_access: bool,
    has_emptied_old_clusters: bool,
}

impl Workflow<'_> {
    /// `applied` is the number of stages that have been applied already.
    pub(super) fn converge(&mut self, applied: usize) -> OrHalt<()> {
        if self.options.command_line.is_targeted() {
            note("--converge applies no stages here, because the command has targets of its own");
            return self.plan_and_apply();
        }
        let mut progress = Progress {
            applied,
            ..Progress::default()
        };
        let result = self.apply_stages(&mut progress);
        if progress.applied > 0 && !progress.waiting.is_empty() && result.is_err() {
            let mut done = self.requested_replacements();
            done.retain(|address| self.created.contains(address));
            let mut advice =
                "the stages have stopped; run the same command to go on from here".to_owned();
            if !done.is_empty() {
                advice += &format!(", without the -replace of {}", name_list(&done));
            }
            report::warn(unfinished(&advice, progress.applied, &progress.waiting).message);
        }
        result
    }

    fn apply_stages(&mut self, progress: &mut Progress) -> OrHalt<()> {
        loop {
            let whole = self.plan_with_rescue(
                self.whole_plan(),
                Output::AlwaysBuffered,
                self.first_inputs()?,
            )?;
            if self.wait_for_earlier_grants(&whole, progress)? {
                continue;
            }
            let (Some(stage), Saved::Readable(file)) =
                (Stage::first_of(&whole.analysis), &whole.saved)
            else {
                return self.finish_last_stage(&whole, progress.applied);
            };
            if self.options.command_line.switch("refresh") == Some(false) {
                let error = Code::Usage.error(
                    "this plan needs stages, and only a refresh shows what a stage has left to do",
                );
                return Err(error.hint("drop -refresh=false").into());
            }
            let later_losses = self.check_whole_plan(&whole.analysis, file)?;
            let makes_progress =
                !stage.changes.is_empty() && stage.outline() != progress.last_changes;
            if !makes_progress || progress.applied == MOST_STAGES {
                self.wait_or_give_up(&whole, &stage, progress)?;
                continue;
            }
            progress.waiting.clone_from(&stage.waiting);
            if self.options.command_line.subcommand == Subcommand::Plan {
                return self.show_first_stage(&whole, &stage);
            }
            if !std::mem::replace(&mut progress.has_emptied_old_clusters, true)
                && self.empty_old_clusters(&whole, &later_losses, &mut progress.applied)?
            {
                continue;
            }
            note(stage.summary(progress.applied + 1));
            let attempt = self.plan_stage(&whole, &stage, Vec::new())?;
            self.check_and_apply(&attempt, &later_losses)?;
            self.record_created(&attempt.analysis);
            progress.applied += 1;
            (progress.last_changes, progress.pauses) = (stage.outline(), 0);
            if new_grants(&attempt.analysis).next().is_some() {
                let refused = (whole.analysis.providers.iter())
                    .filter(|provider| !provider.objects.refused.is_empty());
                let providers = names_of(unproven_providers(&whole.analysis).chain(refused));
                self.wait_for_access(&providers, true)?;
                progress.has_waited_for_access = true;
            }
        }
    }

    /// An interrupted command, or a saved stage, may have granted access that is not yet in effect.
    /// Gives whether to plan again.
    fn wait_for_earlier_grants(
        &mut self,
        whole: &Attempt,
        progress: &mut Progress,
    ) -> OrHalt<bool> {
        let analysis = &whole.analysis;
        let mut in_state = analysis.plan.state.iter();
        let is_due = !progress.has_waited_for_access
            && self.options.command_line.subcommand == Subcommand::Apply
            && in_state.any(|resource| grants_access(resource.address.resource_type()))
            && new_grants(analysis).next().is_none()
            && analysis.clusters_made().next().is_none();
        let has_work = |provider: &&Provider| {
            is_due && (whole.has_failed || !provider.objects.pending.is_empty())
        };
        let providers = names_of(unproven_providers(analysis).filter(has_work));
        if providers.is_empty() {
            return Ok(false);
        }
        progress.has_waited_for_access = true;
        let has_waited = self.wait_for_access(&providers, progress.applied > 0)?;
        let was_refused =
            analysis.shows(ErrorKind::Unauthorized) || analysis.shows(ErrorKind::Forbidden);
        Ok(has_waited || was_refused)
    }

    fn finish_last_stage(&mut self, whole: &Attempt, applied: usize) -> OrHalt<()> {
        let analysis = &whole.analysis;
        let would_need_stages =
            analysis.shows(ErrorKind::NoHost) || analysis.shows(ErrorKind::NoCrd);
        if matches!(whole.saved, Saved::Nothing) && would_need_stages {
            note(
                "--converge applies no stages here, because it needs the failed plan, which Terraform saves only from 1.4 on",
            );
        }
        if applied > 0 && !whole.has_failed {
            let changes = analysis.plan.changes.iter();
            match changes.filter(|change| change.changes_an_object()).count() {
                0 => note("the stages have left no resource to change"),
                rest => note(format!(
                    "stage {}: {}; this is the last stage",
                    applied + 1,
                    count(rest, "resource")
                )),
            }
        }
        self.finish(whole)
    }

    /// `-target` can hide a replacement, so the guard checks the whole plan before any stage. Gives the
    /// losses that the user still has to confirm.
    fn check_whole_plan(&mut self, whole: &PlanAnalysis, file: &Path) -> OrHalt<Vec<Loss>> {
        let better = self.with_current_hosts(whole)?;
        let only_plans = self.options.command_line.subcommand == Subcommand::Plan;
        match guard::check_before_stages(better.as_ref().unwrap_or(whole), &self.permissions, file)
        {
            Verdict::Confirm(losses, _) if self.can_confirm() => Ok(losses),
            Verdict::Confirm(_, error) | Verdict::Refuse(error) if !only_plans => {
                Err(error.about(NOTHING_APPLIED).into())
            }
            _ => Ok(Vec::new()),
        }
    }

    fn wait_or_give_up(
        &mut self,
        whole: &Attempt,
        stage: &Stage,
        progress: &mut Progress,
    ) -> OrHalt<()> {
        let may_appear =
            (1..MOST_STAGES).contains(&progress.applied) && whole.analysis.shows(ErrorKind::NoCrd);
        if let Some(seconds) = PAUSES.get(progress.pauses).filter(|_| may_appear) {
            progress.pauses += 1;
            return self.terraform.sleep(Duration::from_secs(*seconds));
        }
        self.terraform.flush_output()?;
        // The error says all that the warning of unfinished stages would.
        progress.waiting.clear();
        let why = match progress.applied {
            MOST_STAGES => format!("--converge stops after {MOST_STAGES} stages"),
            _ => format!("no further stage would bring {}", stage.awaited),
        };
        let hint = "see Terraform's errors above; what this configuration does not create must exist first";
        Err(unfinished(&why, progress.applied, &stage.waiting)
            .hint(hint)
            .into())
    }

    /// Plans a stage and shows it. `waiting` is stored in a stage that the user saves.
    fn plan_stage(
        &mut self,
        whole: &Attempt,
        stage: &Stage,
        waiting: Vec<Address>,
    ) -> OrHalt<Attempt> {
        let mut inputs = self.first_inputs()?;
        (inputs.stage, inputs.waiting) = (Some(stage.kind), waiting);
        let attempt = self.plan_with_rescue(
            self.plan_of(stage.targets(&whole.analysis)),
            Output::Buffered,
            inputs,
        )?;
        self.show_and_diagnose(&attempt)?;
        Ok(attempt)
    }

    fn requested_replacements(&self) -> Vec<Address> {
        let values = self.options.command_line.values_of("replace");
        values
            .iter()
            .filter_map(|text| Address::parse(text))
            .collect()
    }

    fn record_created(&mut self, applied: &PlanAnalysis) {
        let clusters = applied.clusters_made().map(|change| change.address.clone());
        self.environment.new_clusters.extend(clusters);
        let changes = applied.plan.changes.iter();
        let created = changes.filter(|change| change.creates_an_object());
        self.created
            .extend(created.map(|change| change.address.clone()));
    }

    /// `plan` can show only the first stage, since each later one depends on its apply.
    fn show_first_stage(&mut self, whole: &Attempt, stage: &Stage) -> OrHalt<()> {
        let has_warned = self.warn_if_guard_would_stop(whole)?;
        note(stage.summary(1));
        let mut waiting = Vec::new();
        if self.options.command_line.value_of("out").is_some() {
            let mut left_out = self.requested_replacements();
            left_out.retain(|asked| stage.changes.iter().all(|change| change.address != *asked));
            if !left_out.is_empty() {
                let error = Code::Usage.error(format!(
                    "a saved first stage would lose the -replace of {}",
                    name_list(&left_out)
                ));
                return Err(error
                    .hint("leave that flag for a later plan, or apply without saving a plan")
                    .into());
            }
            waiting.clone_from(&stage.waiting);
        }
        let attempt = self.plan_stage(whole, stage, waiting)?;
        if !has_warned {
            self.warn_if_guard_would_stop(&attempt)?;
        }
        note(format!(
            "this is only the first stage; later stages will apply {}",
            name_list(&stage.waiting)
        ));
        self.end_plan(&attempt)
    }

    /// A saved plan that is a stage lists, in our variable, what it leaves for later.
    pub(super) fn continue_after_saved_stage(&mut self, applied: &Plan) -> OrHalt<()> {
        let waiting = applied.our_variable()["waiting"]
            .as_array()
            .into_iter()
            .flatten();
        let waiting: Vec<_> = waiting.filter_map(|address| address.as_str()).collect();
        if waiting.is_empty() {
            return Ok(());
        }
        if !self.environment.is_under_converge || !self.options.command_line.is_on("auto-approve") {
            let hint = "plan and apply again with `kubemoor run --converge`; with -auto-approve, it goes on by itself";
            return Err(unfinished(
                "this plan was only the first of several stages",
                1,
                &waiting,
            )
            .hint(hint)
            .into());
        }
        self.variables = applied.variables.clone().into_iter().collect();
        self.variables.shift_remove(OUR_VARIABLE);
        self.converge(1)
    }
}

fn names_of<'a>(providers: impl Iterator<Item = &'a Provider>) -> Vec<String> {
    let names: IndexSet<_> = providers.map(Provider::name).collect();
    names.into_iter().map(str::to_owned).collect()
}

/// A partial result must never pass for a success.
fn unfinished(why: &str, applied: usize, waiting: &[impl AsRef<str>]) -> Error {
    let (done, waiting) = (count(applied, "stage"), name_list(waiting));
    Code::Problem.error(format!(
        "{why}\napplied so far: {done}\nstill waiting: {waiting}"
    ))
}
