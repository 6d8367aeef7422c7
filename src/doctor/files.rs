//! Step 1: the files that kubectl would load.

use super::{Subject, step::Step};
use crate::{
    args::doctor::Doctor,
    entries::client,
    environment::Environment,
    error::{Code, Result},
    fs::{links, owner},
    kubeconfig::{
        files::{self, Files, Member},
        locate::{self, TILDE_CURE},
        model::{Entry, Section},
        problems,
        store::{locks, loss::Inspection},
    },
    text::{name_list, shell_word},
};
use std::{collections::HashSet, path::Path};

const FLAWS_SHOWN: usize = 20;

pub fn check(args: &Doctor, environment: &Environment) -> (Step, Option<Subject>) {
    let mut step = Step::default();
    let subject = examine(&mut step, args, environment);
    let subject = step.attempt(subject);
    (step, subject)
}

/// A TARGET needs no kubeconfig, but one that is named beside it is checked.
pub fn check_for_target(args: &Doctor, environment: &Environment) -> Step {
    let mut step = Step::ok("no kubeconfig is needed for --cluster-name");
    if args.kubeconfig.is_some() {
        let loaded = load(&mut step, args, environment);
        step.attempt(loaded);
    }
    step
}

fn load(step: &mut Step, args: &Doctor, environment: &Environment) -> Result<Files> {
    let flag = args.kubeconfig.as_deref();
    let files = match locate::tilde_problem(flag, environment) {
        Some(problem) => {
            let cure = TILDE_CURE;
            let mut files = environment.paths("KUBECONFIG");
            files.retain(|path| environment.expand_home(path) == *path);
            if !files.iter().any(|path| path.exists()) {
                return Err(Code::Kubeconfig.error(problem).hint(cure));
            }
            step.warn(problem, cure);
            files
        }
        None => locate::locate(flag, environment)?,
    };
    step.fact(format!(
        "kubectl loads {}",
        name_list(files.iter().map(|path| path.to_string_lossy()))
    ));
    let mut view = Files::default();
    for path in &files {
        leftover_lock(step, path);
        view.members.push(match files::read_bytes(path)? {
            Some(bytes) => member(step, path, bytes, environment)?,
            None => Member::new(path, None),
        });
    }
    view.require_entries()?;
    for path in view.missing() {
        step.warn(
            format!("{} is in KUBECONFIG but does not exist", path.display()),
            "remove it from KUBECONFIG, or create it",
        );
    }
    for member in view
        .existing()
        .filter(|member| member.config.is_empty() && member.config.current().is_none())
    {
        step.warn(
            format!("{} is empty", member.path.display()),
            "if it was not always, see `kubemoor config restore --list`",
        );
    }
    shadowed(step, &view);
    Ok(view)
}

fn examine(step: &mut Step, args: &Doctor, environment: &Environment) -> Result<Subject> {
    let view = load(step, args, environment)?;
    let name = args.context.as_deref().or(view.current()).ok_or_else(|| {
        Code::Kubeconfig
            .error("no current context is set, so kubectl would dial localhost")
            .hint(format!(
                "choose one with `kubemoor config use NAME`; contexts there: {}",
                name_list(view.names(Section::Context))
            ))
    })?;
    dangling(step, &view, name);
    let bodies = view.resolve(name)?;
    client::server(bodies.cluster(), None, environment)?;
    bodies.check_consistent()?;
    step.fact(format!("context `{name}`"));
    Ok(Subject {
        name: name.to_owned(),
        bodies,
        named_file: args.kubeconfig.clone(),
    })
}

fn member(
    step: &mut Step,
    path: &Path,
    bytes: Vec<u8>,
    environment: &Environment,
) -> Result<Member> {
    let inspection = Inspection::of(path, bytes, environment);
    let Inspection {
        document,
        config,
        loss,
        ..
    } = inspection.map_err(|error| error.about("torn or invalid"))?;
    if let Some(loss) = loss.filter(|loss| loss.is_most()) {
        step.warn(loss.describe(path), loss.cure(path));
    }
    for flaw in document.problems().iter().take(FLAWS_SHOWN) {
        let error = flaw
            .located(document.tree())
            .in_file(path)
            .hint("mend or remove that entry in an editor");
        match flaw.severity {
            problems::Severity::Useless => {
                step.warn(error.message.clone(), error.hints().join("; "))
            }
            _ => step.fail(error),
        }
    }
    if owner::is_open_to_others(path) {
        step.warn(
            format!(
                "{} has loose permissions: other users have access",
                path.display()
            ),
            format!("chmod 600 {}", shell_word(&path.to_string_lossy())),
        );
    }
    Ok(Member::new(path, Some(config)))
}

fn leftover_lock(step: &mut Step, path: &Path) {
    let names = [links::real_directory(path), links::resolve(path)];
    let markers: HashSet<_> = names
        .iter()
        .flatten()
        .map(|name| locks::marker_path(name))
        .collect();
    for marker in markers
        .iter()
        .filter(|marker| marker.symlink_metadata().is_ok())
    {
        let foreign = locks::foreign_marker(marker);
        if locks::is_abandoned(marker) {
            let message = format!(
                "a killed kubemoor left the lock {}, which blocks `kubectl config` writes",
                marker.display()
            );
            step.warn(
                message,
                format!(
                    "kubemoor's next write removes it; or: rm -f {}",
                    shell_word(&marker.to_string_lossy())
                ),
            );
        } else {
            step.warn(foreign.message.clone(), foreign.hints().join("; "));
        }
    }
}

fn shadowed(step: &mut Step, view: &Files) {
    for section in Section::ALL {
        for member in &view.members {
            let is_hidden = |(name, entry): &(&str, &Entry)| {
                view.find(section, name).is_some_and(|winner| {
                    winner.member.path != member.path && winner.entry.body() != entry.body()
                })
            };
            let hidden: Vec<_> = member
                .config
                .entries(section)
                .filter(is_hidden)
                .map(|(name, _)| name)
                .collect();
            if !hidden.is_empty() {
                let message = format!(
                    "in {}, the {} {} is shadowed by an earlier file of KUBECONFIG",
                    member.path.display(),
                    section.singular(),
                    name_list(hidden)
                );
                step.warn(
                    message,
                    "rename or remove one of the two; the earlier one wins",
                );
            }
        }
    }
}

fn dangling(step: &mut Step, view: &Files, subject: &str) {
    let contexts = view
        .entries(Section::Context)
        .filter(|(name, _)| *name != subject);
    let dangling = contexts.filter(|(_, context)| {
        Section::REFERENCED.into_iter().any(|section| {
            context.entry.reference(section).is_some()
                && view.referenced(context.entry, section).is_none()
        })
    });
    let names: Vec<_> = dangling.map(|(name, _)| name).collect();
    if let Some(first) = names.first() {
        step.warn(
            format!(
                "dangling contexts, whose cluster or user does not exist: {}",
                name_list(&names)
            ),
            format!("kubemoor config remove {}", crate::text::operand(first)),
        );
    }
}
