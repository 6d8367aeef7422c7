//! The guard. The localhost error was all that kept an apply from replacing a cluster, so whatever
//! removes that error has to check the plan in its place. Only this file can make a [`CheckedPlan`],
//! and nothing else can be applied.

use super::{
    consent::{Allowance, Consent},
    evidence::Evidence,
    losses::{self, Loss},
    rules,
};
use crate::{
    diagnostic::{self, Cure, Diagnostic},
    error::Error,
    process::paste::shell_word,
};
use std::path::{Path, PathBuf};

pub struct CheckedPlan {
    file: PathBuf,
    /// What it destroys with consent.
    pub losses: Vec<Loss>,
    /// The objects among those that an allowance without a mark lets go.
    pub allowed_by_address: Vec<(Allowance, Allowance)>,
}

impl CheckedPlan {
    pub fn file(&self) -> &Path {
        &self.file
    }
}

pub enum Verdict {
    Allow(CheckedPlan),
    /// Nothing stands against it but these losses, to which a person may still consent.
    Confirm(Vec<Loss>, Error),
    Refuse(Error),
}

impl Verdict {
    pub fn objection(self) -> Option<Error> {
        match self {
            Self::Allow(_) => None,
            Self::Confirm(_, error) | Self::Refuse(error) => Some(error),
        }
    }
}

/// `file` is the saved plan that the evidence was read from.
pub fn judge(evidence: &Evidence, consent: &Consent, file: &Path) -> Verdict {
    let allowed = consent.in_plan(evidence);
    let (losses, unallowed): (Vec<_>, Vec<_>) =
        (losses::find(evidence).into_iter()).partition(|loss| allowed.includes(&loss.change));
    let dangers = dangers(evidence, consent);
    let is_only_losses = dangers.is_empty();
    let problems = [rules::of_losses(evidence, &unallowed), dangers].concat();
    let Some(mut error) = diagnostic::into_error(&problems) else {
        let by_address = |loss: &Loss| {
            let given = allowed.allowance_for(&loss.change)?;
            (given.mark.is_none()).then(|| (given.clone(), Allowance::of(&loss.change)))
        };
        return Verdict::Allow(CheckedPlan {
            file: file.to_owned(),
            allowed_by_address: losses.iter().filter_map(by_address).collect(),
            losses,
        });
    };
    for hint in (consent.allowances.iter()).filter_map(|given| misfit(given, evidence)) {
        error = error.hint(hint);
    }
    if is_only_losses {
        Verdict::Confirm(unallowed, error)
    } else {
        Verdict::Refuse(error)
    }
}

/// The signs that a provider did not reach its own cluster, or will not. They stop whatever writes
/// the state.
pub fn dangers(evidence: &Evidence, consent: &Consent) -> Vec<Diagnostic> {
    let with_flag = |danger: Diagnostic| {
        let mut providers = danger.subject.providers.iter();
        let provider = providers.find(|name| !consent.fallbacks.contains(name))?;
        let flag = shell_word(&format!("--allow-fallback={provider}")).into_owned();
        let advice = "if that provider does reach its own cluster, pass to kubemoor";
        Some(danger.cure(Cure::guided(advice, flag)))
    };
    let found = rules::dangers(evidence).into_iter();
    found.filter_map(with_flag).collect()
}

/// For the one case in which the guard only warns: another program applies, with a SOURCE, a plan
/// that was made outside this `run`. The recipe `explain PLAN && run SOURCE -- ./deploy.sh PLAN`
/// passes no consent to `run`.
pub(super) fn waive(file: &Path) -> CheckedPlan {
    CheckedPlan {
        file: file.to_owned(),
        losses: Vec::new(),
        allowed_by_address: Vec::new(),
    }
}

fn misfit(given: &Allowance, evidence: &Evidence) -> Option<String> {
    let changes = evidence.changes.named(&given.address);
    if changes.is_empty() {
        return Some(format!(
            "the allowed address `{}` is not in this plan",
            given.address
        ));
    }
    let is_another = |change: &&_| given.mark.is_some() && Allowance::of(change).mark != given.mark;
    let mut destroyed = changes
        .iter()
        .map(|change| &***change)
        .filter(|change| change.is_destructive())
        .peekable();
    (destroyed.peek().is_some() && destroyed.all(|change| is_another(&change)))
        .then(|| format!("`{given}` was for another cluster at that address"))
}
