//! Step 1: the files that kubectl would load.

use super::{
    misplaced,
    step::StepReport,
    subject::{Inquiry, command_on},
};
use crate::{
    kubeconfig::{
        files::{self, Files, Member},
        locate::{self, TILDE_CURE},
        model::{Entry, Section},
        problems::Severity,
        store::{
            locks,
            reading::{Inspection, LostEntries},
        },
    },
    report::{
        Code, Result,
        diagnostic::{Cure, Diagnostic},
        text::name_list,
    },
    sys::{
        environment::Environment,
        fs::{links, owner},
        process::paste,
    },
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

const PROBLEMS_SHOWN: usize = 20;

/// What kubectl does when it finds no server in its files.
pub fn fallback(environment: &Environment) -> &'static str {
    if environment.raw("KUBERNETES_SERVICE_HOST").is_some() {
        "without a server, kubectl in a pod uses the pod's own cluster"
    } else {
        "this is why you see localhost: without a server, kubectl connects to localhost:8080"
    }
}

/// Whether nothing names a kubeconfig or a context, and the default file does not exist. Terraform
/// needs no such file, so beside its files that is only a fact.
pub fn needs_no_kubeconfig(step: &mut StepReport, inquiry: &Inquiry) -> bool {
    let environment = &inquiry.environment;
    let is_asked_for = inquiry.kubeconfig.is_some()
        || inquiry.context.is_some()
        || !environment.paths("KUBECONFIG").is_empty();
    let default = locate::locate(None, environment).unwrap_or_default();
    if is_asked_for || default.iter().any(|path| path.symlink_metadata().is_ok()) {
        return false;
    }
    step.fact("there is no ~/.kube/config, and Terraform needs none");
    for path in &default {
        step.note_all(loss_of_missing(path, environment).map(|loss| lost_entries(path, loss)));
    }
    true
}

/// `None` if kubectl would reject the files, or find nothing in them.
pub fn load(step: &mut StepReport, inquiry: &Inquiry) -> Option<Files> {
    let paths = locate_as_kubectl(step, inquiry)?;
    let mut files = Files::default();
    let mut losses = Vec::new();
    for path in &paths {
        step.note_all(leftover_locks(path));
        let read = read_member(step, path, &inquiry.environment);
        if let Some((member, loss)) = step.attempt(read) {
            files.members.push(member);
            losses.extend(loss.map(|loss| lost_entries(path, loss)));
        }
    }
    if step.code().is_some() {
        step.note_all(losses);
        return None;
    }
    let existing: Vec<_> = files
        .existing()
        .map(|member| member.path.to_string_lossy())
        .collect();
    if !existing.is_empty() {
        step.fact(format!("kubectl loads {}", name_list(existing)));
    }
    if let Some(error) = files::has_ended(files.current()) {
        step.note(error);
        return None;
    }
    if let Err(error) = files.require_entries() {
        let nothing = Diagnostic::cause_of(&error).detail(fallback(&inquiry.environment));
        step.note(with_recovery(nothing, losses, inquiry));
        return None;
    }
    if losses.is_empty() {
        step.note_all(unused_members(&files));
    }
    step.note_all(losses);
    step.note_all(shadowed_entries(&files));
    Some(files)
}

/// kubemoor expands a `~` in `KUBECONFIG`, and kubectl does not.
fn locate_as_kubectl(step: &mut StepReport, inquiry: &Inquiry) -> Option<Vec<PathBuf>> {
    let (flag, environment) = (inquiry.kubeconfig.as_deref(), &inquiry.environment);
    let Some(problem) = locate::tilde_problem(flag, environment) else {
        return step.attempt(locate::locate(flag, environment));
    };
    let mut paths = environment.paths("KUBECONFIG");
    paths.retain(|path| environment.expand_home(path) == *path);
    if paths.iter().any(|path| path.exists()) {
        step.warn(problem, TILDE_CURE);
        return Some(paths);
    }
    step.note(
        Diagnostic::problem(Code::Kubeconfig, problem)
            .detail(fallback(environment))
            .advise(TILDE_CURE),
    );
    None
}

/// Also gives the file's loss, if most of its entries have vanished.
fn read_member(
    step: &mut StepReport,
    path: &Path,
    environment: &Environment,
) -> Result<(Member, Option<LostEntries>)> {
    let Some(bytes) = files::read_bytes(path)? else {
        return Ok((Member::new(path, None), loss_of_missing(path, environment)));
    };
    let inspection = Inspection::of(path, bytes, environment)
        .map_err(|error| error.about("half-written or invalid"))?;

    // A file that kubectl rejects must fail, however many lesser problems stand before the cause.
    let (harmless, fatal): (Vec<_>, Vec<_>) = (inspection.document.problems().iter())
        .partition(|problem| problem.severity == Severity::Useless);
    for problem in fatal.iter().chain(&harmless).take(PROBLEMS_SHOWN) {
        let error = problem.located(inspection.document.tree()).in_file(path);
        let diagnostic =
            Diagnostic::cause_of(&error).advise("fix or remove that entry in an editor");
        step.note(match problem.severity {
            Severity::Useless => diagnostic.into_warning(),
            Severity::Fatal | Severity::Ambiguous => diagnostic,
        });
    }
    let misplaced = misplaced::namespaces(inspection.document.tree(), path);
    step.note_all(misplaced.into_iter().take(PROBLEMS_SHOWN));
    if owner::is_open_to_others(path) {
        step.note(
            Diagnostic::warning(format!("{} has loose permissions", path.display()))
                .detail("other users can access the credentials in it")
                .cure(Cure::command("make it private", paste::make_private(path))),
        );
    }
    let loss = inspection.loss.filter(|loss| loss.is_most());
    Ok((Member::new(path, Some(inspection.config)), loss))
}

fn loss_of_missing(path: &Path, environment: &Environment) -> Option<LostEntries> {
    Inspection::of(path, Vec::new(), environment).ok()?.loss
}

fn lost_entries(path: &Path, loss: LostEntries) -> Diagnostic {
    Diagnostic::warning(loss.describe(path)).cure(Cure::command(
        "bring back the lost entries, and keep the newer ones",
        loss.cure(path),
    ))
}

/// Adds the cure for files without any entry: their history if they have one, and else a first context.
fn with_recovery(
    mut nothing: Diagnostic,
    losses: Vec<Diagnostic>,
    inquiry: &Inquiry,
) -> Diagnostic {
    if losses.is_empty() {
        let command = |command| command_on(inquiry.kubeconfig.as_deref(), command);
        return nothing
            .cure(Cure::guided(
                "for EKS, add the clusters of your profile and region",
                command("kubemoor config sync"),
            ))
            .advise("for another cluster, add its kubeconfig with `kubemoor config import`");
    }
    for loss in losses {
        nothing.details.push(loss.headline);
        nothing.cures.extend(loss.cures);
    }
    nothing
}

fn unused_members(files: &Files) -> Vec<Diagnostic> {
    let missing = files.missing().map(|path| {
        let path = path.display();
        Diagnostic::warning(format!("{path} is in KUBECONFIG but does not exist"))
            .advise("remove it from KUBECONFIG, or create it")
    });
    let is_blank = |member: &&Member| member.config.is_empty() && member.config.current().is_none();
    let empty = files.existing().filter(is_blank).map(|member| {
        Diagnostic::warning(format!("{} is empty", member.path.display()))
            .advise("remove it from KUBECONFIG, unless a tool is yet to write it")
    });
    missing.chain(empty).collect()
}

fn leftover_locks(path: &Path) -> Vec<Diagnostic> {
    let names = [links::real_directory(path), links::resolve(path)];
    let names = names.iter().flatten();
    let markers: BTreeSet<_> = names.map(|name| locks::marker_path(name)).collect();
    let diagnose = |marker: &PathBuf| {
        let (headline, advice) = if locks::is_abandoned(marker) {
            (
                format!("a killed kubemoor left the lock {}", marker.display()),
                "kubemoor's next write removes it; to do so now",
            )
        } else {
            (
                locks::foreign_marker(marker).message,
                "if no kubectl or other writer is running, remove it",
            )
        };
        Diagnostic::warning(headline)
            .detail("`kubectl config` cannot write to the kubeconfig while the lock exists")
            .cure(Cure::guided(advice, paste::remove_file(marker)))
    };
    let present = markers
        .iter()
        .filter(|marker| marker.symlink_metadata().is_ok());
    present.map(diagnose).collect()
}

fn shadowed_entries(files: &Files) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for section in Section::ALL {
        for member in files.members.iter().skip(1) {
            let is_hidden = |(name, entry): &(&str, &Entry)| {
                let winner = files.find(section, name);
                winner.is_some_and(|winner| winner.entry.body() != entry.body())
            };
            let hidden = member.config.entries(section).filter(is_hidden);
            let names: Vec<_> = hidden.map(|(name, _)| name).collect();
            if names.is_empty() {
                continue;
            }
            let headline = format!(
                "in {}, the {} {} is shadowed by an earlier file of KUBECONFIG",
                member.path.display(),
                section.singular(),
                name_list(names)
            );
            diagnostics.push(
                Diagnostic::warning(headline)
                    .advise("rename or remove one of the two; the earlier one wins"),
            );
        }
    }
    diagnostics
}
