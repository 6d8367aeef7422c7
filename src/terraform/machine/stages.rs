//! `--converge`: applies in stages what cannot be planned at once.
//!
//! A failed plan still holds every change that could be planned, so no knowledge of dependencies is
//! needed: those changes are the stage, and then everything is planned again.

use super::{
    Output, Session, Step,
    applying::NOTHING_APPLIED,
    planning::{Attempt, Saved},
};
use crate::{
    error::{Code, Error, Result},
    terraform::{
        address::{Address, Step as AddressStep},
        config::OUR_VARIABLE,
        connection::{Fate, Provider},
        evidence::Evidence,
        guard::Verdict,
        invocation::Subcommand,
        losses,
        plan::{Action, Change, Failure, Plan, Symptom},
    },
    text::{count, name_list},
};
use indexmap::IndexSet;
use std::{collections::HashSet, rc::Rc, time::Duration};

const MOST_STAGES: usize = 10;
/// A new CRD may take some seconds to be served.
const PAUSES: [u64; 5] = [1, 2, 4, 8, 15];
/// The bytes of all `-target` flags, well within the system's limit. The rest waits for another stage.
const ROOM_FOR_TARGETS: usize = if cfg!(windows) { 24_000 } else { 200_000 };

struct Stage {
    changes: Vec<Rc<Change>>,
    waiting: Vec<Address>,
    /// Such as "the kind `Widget`".
    awaited: String,
}

impl Stage {
    /// `None` if the whole plan is to be applied, or has failed for a cause that no stage cures.
    fn first_of(evidence: &Evidence) -> Option<Self> {
        let mut failures = evidence.failures().peekable();
        let is_only_early = failures.peek().is_some()
            && failures.all(|failure| is_not_there_yet(failure, evidence));
        if evidence.has_failed() && !is_only_early {
            return None;
        }
        Self::of_clusters(evidence).or_else(|| {
            evidence
                .has_failed()
                .then(|| Self::of_what_was_planned(evidence))
        })
    }

    /// What was on a cluster that is made anew can be planned only once the new one stands.
    fn of_clusters(evidence: &Evidence) -> Option<Self> {
        let (mut changes, mut waiting) = (Vec::new(), IndexSet::new());
        for loss in losses::find(evidence)
            .into_iter()
            .filter(|loss| loss.replaces_a_cluster())
        {
            changes.extend((!loss.objects.is_empty()).then_some(loss.change));
            waiting.extend(loss.objects);
        }
        // Where it fell back to another cluster, such a provider did not even fail.
        let is_adrift = |provider: &&Provider| {
            !evidence.has_failed()
                && !provider.objects.in_state.is_empty()
                && is_cluster_to_come(provider)
        };
        for provider in evidence.providers.iter().filter(is_adrift) {
            changes.extend(
                provider
                    .lineage
                    .iter()
                    .filter(|change| change.action == Action::Create)
                    .cloned(),
            );
            waiting.extend(provider.objects.in_state.iter().cloned());
        }
        (!changes.is_empty()).then(|| Self {
            changes,
            waiting: waiting.into_iter().collect(),
            awaited: "the new cluster".to_owned(),
        })
    }

    fn of_what_was_planned(evidence: &Evidence) -> Self {
        let changes = evidence
            .plan
            .changes
            .iter()
            .filter(|change| change.changes_an_object());
        let named = evidence
            .failures()
            .filter_map(|failure| failure.address.clone());
        let is_unplanned = |address: &&Address| {
            evidence.changes.named(address).is_empty() && evidence.state.named(address).is_empty()
        };
        let of_providers = evidence.providers.iter().flat_map(|provider| {
            let objects = &provider.objects;
            let is_silent = objects.had_no_host && objects.failed.is_empty();
            objects.failed.iter().chain(
                objects
                    .declared
                    .iter()
                    .filter(move |_| is_silent)
                    .filter(is_unplanned),
            )
        });
        let kinds: IndexSet<_> = evidence
            .failures()
            .filter_map(|failure| failure.missing_kind.as_ref())
            .collect();
        Self {
            changes: changes.cloned().collect(),
            waiting: Vec::from_iter(named.chain(of_providers.cloned()).collect::<IndexSet<_>>()),
            awaited: match kinds.len() {
                _ if !evidence
                    .failures()
                    .all(|failure| failure.symptom == Symptom::NoCrd) =>
                {
                    "the cluster".to_owned()
                }
                0 => "a CRD".to_owned(),
                1 => format!("the kind {}", name_list(kinds)),
                _ => format!("the kinds {}", name_list(kinds)),
            },
        }
    }

    /// One for all the instances of a resource, unless some of them wait.
    fn targets(&self) -> Vec<Address> {
        let resource = |address: &Address| {
            let (module, own) = (address.module(), address.in_module());
            Address::from_steps(
                module
                    .steps()
                    .chain(own.steps().map(|step| AddressStep::named(step.name))),
            )
        };
        let held_back: HashSet<_> = self.waiting.iter().map(resource).collect();
        let target = |change: &Rc<Change>| match resource(&change.address) {
            whole if change.action == Action::Replace || held_back.contains(&whole) => {
                change.address.clone()
            }
            whole => whole,
        };
        as_many_as_fit(self.changes.iter().map(target).collect())
    }

    fn summary(&self, number: usize) -> String {
        let verb = if self.waiting.len() == 1 {
            "waits"
        } else {
            "wait"
        };
        let (resources, waiting) = (count(self.changes.len(), "resource"), self.waiting.len());
        format!(
            "stage {number}: {resources}; {waiting} {verb} for {}",
            self.awaited
        )
    }

    fn outline(&self) -> Vec<(Address, Action)> {
        self.changes
            .iter()
            .map(|change| (change.address.clone(), change.action))
            .collect()
    }
}

pub(super) fn as_many_as_fit(targets: IndexSet<Address>) -> Vec<Address> {
    let mut room = Some(ROOM_FOR_TARGETS);
    let fits = |target: &Address| {
        room = room.and_then(|room| room.checked_sub(target.as_ref().len() + "-target= ".len()));
        room.is_some()
    };
    targets.into_iter().take_while(fits).collect()
}

pub(super) fn is_cluster_to_come(provider: &Provider) -> bool {
    matches!(provider.fate(), Some(Fate::Gone | Fate::NotInState))
}

fn is_not_there_yet(failure: &Failure, evidence: &Evidence) -> bool {
    let awaits_its_cluster = |provider: &Provider| match provider.fate() {
        Some(Fate::Deferred) if !provider.objects.has_state() => true,
        fate => is_cluster_to_come(provider) || fate == Some(Fate::Replaced),
    };
    let is_about = |provider: &&Provider| match &failure.address {
        Some(address) => {
            (provider.objects.failed.contains(address)) || failure.symptom == Symptom::Placeholder
        }
        None => true,
    };
    match failure.symptom {
        Symptom::NoCrd => true,
        Symptom::NoHost | Symptom::Placeholder => evidence
            .providers
            .iter()
            .filter(is_about)
            .any(awaits_its_cluster),
        _ => false,
    }
}

/// A partial result is never a silent success.
fn unfinished(why: &str, applied: usize, waiting: &[impl AsRef<str>]) -> Error {
    let (done, waiting) = (count(applied, "stage"), name_list(waiting));
    Code::Problem.error(format!(
        "{why}\napplied so far: {done}\nstill waiting: {waiting}"
    ))
}

impl Session {
    /// `applied` counts the stages so far.
    pub(super) async fn converge(&mut self, mut applied: usize) -> Result<u8> {
        if self.context.invocation.is_targeted() {
            self.note("there are no stages, as the command has targets of its own")
                .await;
            return self.in_one_go().await;
        }
        if self.context.invocation.is_destroy() {
            return self.destroy_what_is_left().await;
        }
        let (mut previous, mut pauses) = (Vec::new(), PAUSES.iter());
        let mut waiting = Vec::new();
        let ending = loop {
            let whole = self
                .plan(self.whole_plan(), Output::Withheld, self.first_help()?)
                .await?;
            let is_early = [Symptom::NoHost, Symptom::NoCrd].map(|sign| whole.evidence.shows(sign));
            if matches!(whole.saved, Saved::Nothing) && is_early.contains(&true) {
                self.note("there are no stages, as they need the failed plan, which Terraform saves only from 1.4 on").await;
            }
            let (Some(stage), Saved::Read(file)) = (Stage::first_of(&whole.evidence), &whole.saved)
            else {
                if applied > 0 && !whole.has_failed {
                    let rest = whole
                        .evidence
                        .plan
                        .changes
                        .iter()
                        .filter(|change| change.changes_an_object());
                    self.note(format!(
                        "stage {}: {}; nothing waits",
                        applied + 1,
                        count(rest.count(), "resource")
                    ))
                    .await;
                }
                break self.finish(&whole).await;
            };
            // `-target` can hide a replacement, so the whole plan is guarded before any stage.
            let only_plans = self.context.invocation.subcommand == Subcommand::Plan;
            let later = match self.judge(&whole.evidence, file).await {
                Verdict::Confirm(losses, _) if self.may_confirm() => losses,
                Verdict::Confirm(_, error) | Verdict::Refuse(error) if !only_plans => {
                    break Err(error.about(NOTHING_APPLIED));
                }
                _ => Vec::new(),
            };
            if stage.changes.is_empty() || stage.outline() == previous || applied == MOST_STAGES {
                let may_come =
                    applied > 0 && applied < MOST_STAGES && whole.evidence.shows(Symptom::NoCrd);
                if let Some(seconds) = pauses.next().filter(|_| may_come) {
                    self.take(Step::Wait(Duration::from_secs(*seconds))).await;
                    continue;
                }
                self.report(super::Report::HeldOutput).await;
                let why = match applied {
                    MOST_STAGES => "the limit on stages is reached".to_owned(),
                    _ => format!("no further stage would bring {}", stage.awaited),
                };
                let hint = "see Terraform's errors above; what this configuration does not make must exist first";
                return Err(unfinished(&why, applied, &stage.waiting).hint(hint));
            }
            waiting = stage.waiting.clone();
            if only_plans {
                return self.show_first_stage(&whole, &stage).await;
            }
            self.note(stage.summary(applied + 1)).await;
            let attempt = self
                .plan(
                    self.plan_of(stage.targets()),
                    Output::Held,
                    self.first_help()?,
                )
                .await?;
            self.present(&attempt).await;
            match self.apply_own(&attempt, &later).await {
                Ok(0) => self.spend_replacements(&attempt.evidence.plan),
                other => break other,
            }
            (applied, previous, pauses) = (applied + 1, stage.outline(), PAUSES.iter());
        };
        if applied > 0 && !matches!(ending, Ok(0)) {
            let why = "the stages have stopped; the same command goes on from here";
            self.warn(unfinished(why, applied, &waiting).message).await;
        }
        ending
    }

    fn spend_replacements(&mut self, applied: &Plan) {
        let is_made =
            |change: &&Rc<Change>| matches!(change.action, Action::Create | Action::Replace);
        let made = applied.changes.iter().filter(is_made);
        self.replaced
            .extend(made.map(|change| change.address.clone()));
    }

    async fn show_first_stage(&self, whole: &Attempt, stage: &Stage) -> Result<u8> {
        self.comment_on(whole).await;
        self.note(stage.summary(1)).await;
        let mut help = self.first_help()?;
        if self.context.invocation.value_of("out").is_some() {
            help.waiting = stage.waiting.clone();
        }
        let attempt = self
            .plan(self.plan_of(stage.targets()), Output::Held, help)
            .await?;
        self.present(&attempt).await;
        self.note(format!(
            "this is only the first stage; waiting: {}",
            name_list(&stage.waiting)
        ))
        .await;
        Ok(self.exit_code_of_plan(&attempt))
    }

    /// A saved plan says through our variable that it is a stage.
    pub(super) async fn after_saved_stage(&mut self, applied: &Plan) -> Result<u8> {
        let waiting = applied.our_variable()["waiting"]
            .as_array()
            .into_iter()
            .flatten();
        let waiting: Vec<_> = waiting.filter_map(|address| address.as_str()).collect();
        if waiting.is_empty() {
            return Ok(0);
        }
        if !self.context.converges || !self.context.invocation.is_on("auto-approve") {
            let hint = "plan and apply again with `kubemoor run --converge`; with -auto-approve, it goes on by itself";
            return Err(unfinished("this plan was only a stage", 1, &waiting).hint(hint));
        }
        let variables = applied
            .variables
            .iter()
            .filter(|(name, _)| *name != OUR_VARIABLE);
        self.variables = variables
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        self.converge(1).await
    }
}
