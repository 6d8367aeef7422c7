//! The guard decides whether an apply may start. The localhost error was often all that kept an apply
//! from replacing a cluster, so whatever removes that error has to check the plan in its place.
//!
//! An apply starts only if the guard has understood the command, the plan and where every provider's
//! host comes from, or if the user has given explicit permission. Only this file can make a
//! [`CheckedPlan`], and nothing else can be applied.

#[cfg(test)]
mod tests;

use super::{
    analysis::{
        PlanAnalysis,
        losses::{self, Loss},
        permissions::{AllowedReplacement, Permissions},
    },
    config::Configuration,
    findings,
};
use crate::{
    report::{
        Code, Error, Result,
        diagnostic::{self, Cure, Diagnostic},
    },
    sys::{environment::Environment, process::paste::shell_word},
};
use std::path::{Path, PathBuf};

pub const NOTHING_APPLIED: &str = "nothing was applied";

pub struct CheckedPlan {
    file: PathBuf,
    /// What the plan destroys with the user's permission.
    pub losses: Vec<Loss>,
    /// Each allowance without a mark that the plan uses, and the one with a mark that would do instead.
    pub allowed_by_address: Vec<(AllowedReplacement, AllowedReplacement)>,
    /// What would have stopped it without `--no-guard`.
    pub overridden: Option<Error>,
}

impl CheckedPlan {
    pub fn file(&self) -> &Path {
        &self.file
    }
}

pub enum Verdict {
    Allow(CheckedPlan),
    /// The plan may be applied if a person at a terminal confirms these losses.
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

    pub fn into_checked_plan(self) -> Result<CheckedPlan> {
        match self {
            Self::Allow(plan) => Ok(plan),
            Self::Confirm(_, error) | Self::Refuse(error) => Err(error.about(NOTHING_APPLIED)),
        }
    }
}

/// `file` is the saved plan that the analysis was read from.
pub fn check(analysis: &PlanAnalysis, permissions: &Permissions, file: &Path) -> Verdict {
    let allowed = permissions.in_plan(analysis);
    let (losses, unallowed): (Vec<_>, Vec<_>) =
        (losses::find(analysis).into_iter()).partition(|loss| allowed.includes(&loss.change));
    let dangers = dangers(analysis, permissions);
    let is_only_losses = dangers.is_empty();
    let problems = [findings::of_losses(analysis, &unallowed), dangers].concat();
    let Some(mut error) = diagnostic::into_error(&problems) else {
        let by_address = |loss: &Loss| {
            let given = allowed.allowance_for(&loss.change)?;
            (given.mark.is_none()).then(|| (given.clone(), AllowedReplacement::of(&loss.change)))
        };
        return Verdict::Allow(CheckedPlan {
            file: file.to_owned(),
            allowed_by_address: losses.iter().filter_map(by_address).collect(),
            losses,
            overridden: None,
        });
    };
    for hint in (permissions.allowances.iter()).filter_map(|given| why_unused(given, analysis)) {
        error = error.hint(hint);
    }
    if is_only_losses && !permissions.overrides_the_guard {
        Verdict::Confirm(unallowed, error)
    } else {
        refuse_unless_overridden(error, permissions, file)
    }
}

/// As [`check`], for the whole plan of which a stage is about to be applied. What a provider has read
/// before its cluster exists does no harm here, since a later stage reads it again.
pub fn check_before_stages(
    analysis: &PlanAnalysis,
    permissions: &Permissions,
    file: &Path,
) -> Verdict {
    let mut permissions = permissions.clone();
    let early = (analysis.providers.iter())
        .filter(|provider| provider.awaits_its_cluster() && !provider.objects.data_read.is_empty());
    let names = early.map(|provider| provider.name().to_owned());
    permissions.allowed_fallbacks.extend(names);
    check(analysis, &permissions, file)
}

/// For `import` and `refresh`, which destroy nothing, but would store what another cluster answers.
pub fn check_connections(analysis: &PlanAnalysis, permissions: &Permissions) -> Result<()> {
    match diagnostic::into_error(&dangers(analysis, permissions)) {
        Some(error) if !permissions.overrides_the_guard => {
            Err(error.about("the state was left as it is"))
        }
        _ => Ok(()),
    }
}

/// The verdict on a plan that cannot be read, or that no confirmation can excuse.
pub fn refuse_unless_overridden(error: Error, permissions: &Permissions, file: &Path) -> Verdict {
    if !permissions.overrides_the_guard {
        return Verdict::Refuse(error);
    }
    Verdict::Allow(CheckedPlan {
        file: file.to_owned(),
        losses: Vec::new(),
        allowed_by_address: Vec::new(),
        overridden: Some(error),
    })
}

/// Only HCP Terraform or Terraform Enterprise knows whether a workspace runs there or on this machine.
pub fn may_run_remotely(files: &Configuration, environment: &Environment) -> bool {
    let backend = files.root().and_then(|root| root.backend.as_deref());
    matches!(backend, Some("cloud" | "remote"))
        && environment.raw("TF_FORCE_LOCAL_BACKEND").is_none()
}

pub fn permit_remote_apply(permissions: &Permissions) -> Result<()> {
    match permissions.overrides_the_guard {
        true => Ok(()),
        false => Err(remote_apply().about(NOTHING_APPLIED)),
    }
}

/// For an apply that may run in HCP Terraform or Terraform Enterprise, where we cannot see its plan.
pub fn remote_apply() -> Error {
    Code::Destructive
        .error("this configuration has a `cloud` block or the `remote` backend, so its plan may be made remotely, where kubemoor cannot check that it keeps every cluster")
        .hint("if the workspace's execution mode is local, set TF_FORCE_LOCAL_BACKEND=1")
        .hint("to apply without the check, pass to kubemoor: --no-guard")
}

/// For an allowance without a mark that has already served another cluster in this run.
pub fn second_use(given: &AllowedReplacement, needed: &AllowedReplacement) -> Error {
    let error = Code::Destructive.error(format!(
        "{NOTHING_APPLIED}: --allow-cluster-replacement={given} covers one cluster, and this plan destroys a second one at that address"
    ));
    if needed.mark.is_none() {
        return error
            .hint("if that is meant too, apply this configuration in a `kubemoor run` of its own");
    }
    let flag = needed.flag();
    error.hint(format!("if that is meant too, pass to kubemoor: {flag}"))
}

/// The signs that a provider did not reach its own cluster, or will not. They stop every command that
/// writes the state.
pub fn dangers(analysis: &PlanAnalysis, permissions: &Permissions) -> Vec<Diagnostic> {
    let with_flag = |danger: Diagnostic| {
        let mut providers = danger.subject.providers.iter();
        let provider = providers.find(|name| !permissions.allowed_fallbacks.contains(name))?;
        let flag = shell_word(&format!("--allow-fallback={provider}")).into_owned();
        let advice = "if that provider does reach its own cluster, pass to kubemoor";
        Some(danger.cure(Cure::guided(advice, flag)))
    };
    let found = findings::dangers(analysis).into_iter();
    found.filter_map(with_flag).collect()
}

/// Says why an allowance that the user gave does not cover anything in this plan.
fn why_unused(given: &AllowedReplacement, analysis: &PlanAnalysis) -> Option<String> {
    let address = &given.address;
    let mut changes = analysis.changes.named(address);
    if changes.is_empty() {
        return Some(format!(
            "the allowed address `{address}` is not in this plan"
        ));
    }
    changes.retain(|change| change.is_destructive());
    let mut marks = changes
        .iter()
        .map(|change| AllowedReplacement::of(change).mark);
    (given.mark.is_some() && !changes.is_empty() && marks.all(|mark| mark != given.mark))
        .then(|| format!("`{given}` was for another cluster at that address"))
}
