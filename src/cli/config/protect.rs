//! `config protect` and `config unprotect`, and the `--protect` of `config sync`.

use super::editor::{Editor, Writing};
use crate::{
    aws::{settings::Settings, target::IdentityFlags},
    cli::flags::TokenTarget,
    eks::protection::{
        Protection, Viewer,
        edits::{self, Intent},
        is_protected, unlocks,
    },
    kubeconfig::{
        edit::{Edit, Scope, Upsert, Wanted},
        files::Files,
        model::Section,
        patterns,
    },
    report::{
        self, Code, Result,
        text::{count, name_list},
    },
    sys::{
        environment::Environment,
        process::paste::{flag, shell_word},
    },
};
use clap::Args;
use std::path::Path;
use wildmatch::WildMatch;

pub const EXAMPLES: &str = "\
Examples:
  kubemoor config protect prod '*-prod'
  kubemoor config protect prod --viewer-role arn:aws:iam::111122223333:role/viewer

A protected context gets a token only inside `kubemoor shell NAME`, `kubemoor exec NAME` or
`kubemoor run --context NAME`, or after `kubemoor unlock NAME`.";

#[derive(Args)]
pub struct Protect {
    /// A context, or a pattern such as '*-prod'
    #[arg(required = true, value_name = "GLOB")]
    patterns: Vec<String>,
    /// Instead of refusing, sign as this role, which is assumed in place of the context's own
    #[arg(long, value_name = "ARN")]
    viewer_role: Option<String>,
    /// Instead of refusing, sign with this AWS profile
    #[arg(long, value_name = "NAME", conflicts_with = "viewer_role")]
    viewer_profile: Option<String>,
    #[command(flatten)]
    writing: Writing,
}

pub fn protect(args: &Protect, environment: &Environment, token_target: TokenTarget) -> Result<()> {
    let viewer = viewer(args, environment)?;
    let request = |scope: &Scope| {
        let mut contexts = Vec::new();
        for name in matching(&args.patterns, scope)? {
            let mut wanted = edits::as_it_is(scope, name)?;
            edits::protect(scope, &mut wanted, viewer.as_ref(), token_target)?;
            contexts.push(wanted);
        }
        Ok(contexts)
    };
    let describe = |names: &[String]| {
        let done = format!("protected {}", name_list(names));
        match &viewer {
            None => format!("{done}, so clients get no token"),
            Some(Viewer::Role(arn)) => format!("{done}, with the viewer role {arn}"),
            Some(Viewer::Profile(name)) => format!("{done}, with the viewer profile `{name}`"),
        }
    };
    apply(&args.writing, request, describe, environment)
}

/// A mistake in the viewer is reported now, and not at kubectl's next call.
fn viewer(args: &Protect, environment: &Environment) -> Result<Option<Viewer>> {
    if let Some(name) = &args.viewer_profile {
        // The entry may name AWS files of its own, which have the profile.
        if let Err(error) = Settings::load(environment, Some(name)) {
            report::warn(error.message);
        }
        return Ok(Some(Viewer::Profile(name.clone())));
    }
    let identity = IdentityFlags {
        role_arn: args.viewer_role.clone(),
        ..IdentityFlags::default()
    };
    identity.options(environment)?;
    Ok(identity.role_arn.map(Viewer::Role))
}

#[derive(Args)]
pub struct Unprotect {
    /// A context, or a pattern such as '*-prod'
    #[arg(required = true, value_name = "GLOB")]
    patterns: Vec<String>,
    #[command(flatten)]
    writing: Writing,
}

pub fn unprotect(args: &Unprotect, environment: &Environment) -> Result<()> {
    let mut ended = Vec::new();
    let request = |scope: &Scope| {
        let mut contexts = Vec::new();
        ended.clear();
        for name in matching(&args.patterns, scope)? {
            if is_protected(&scope.seen, name) {
                let mut wanted = edits::as_it_is(scope, name)?;
                edits::unprotect(&mut wanted)?;
                contexts.push(wanted);
                let protection = Protection::of_context(&scope.seen, name);
                ended.extend(protection.map(|protection| (name.to_owned(), protection)));
            }
        }
        Ok(contexts)
    };
    let describe = |names: &[String]| match names {
        [] => "no matching context is protected".to_owned(),
        _ => format!("removed the protection of {}", name_list(names)),
    };
    apply(&args.writing, request, describe, environment)?;
    // Protecting the context again gives it the same id, and it must then be locked.
    for (name, protection) in ended.iter().filter(|_| !args.writing.dry_run) {
        if let Err(error) = unlocks::lock(name, protection, environment) {
            report::warn(error.message);
        }
    }
    Ok(())
}

fn apply(
    writing: &Writing,
    mut request: impl FnMut(&Scope) -> Result<Vec<Wanted>>,
    describe: impl Fn(&[String]) -> String,
    environment: &Environment,
) -> Result<()> {
    let mut editor = Editor::new(writing, environment)?;
    editor.intent = Intent::ChangeProtection;
    let mut names = Vec::new();
    let request = |scope: &Scope| {
        let contexts = request(scope)?;
        names = contexts.iter().map(|wanted| wanted.name.clone()).collect();
        Ok(Edit::Upsert(Upsert {
            contexts,
            ..Upsert::default()
        }))
    };
    let outcome = editor.apply(request, |_, _| Ok(()))?;
    editor.announce(&outcome, &describe(&names));
    Ok(())
}

fn matching<'a>(patterns: &[String], scope: &'a Scope) -> Result<Vec<&'a str>> {
    scope.require_a_file()?;
    let contexts = scope.seen.entries(Section::Context);
    let editable = contexts.filter(|(_, found)| scope.may_edit(found.index));
    patterns::matching(patterns, editable.map(|(name, _)| name).collect())
}

/// Protects the contexts of a sync whose own name or cluster name matches a pattern. Returns the
/// patterns that match nothing.
pub fn protect_synced<'a>(
    scope: &Scope,
    contexts: &mut [Wanted],
    patterns: &'a [String],
    token_target: TokenTarget,
) -> Result<Vec<&'a str>> {
    let mut unused: Vec<_> = patterns.iter().map(String::as_str).collect();
    for wanted in contexts.iter_mut().filter(|_| !patterns.is_empty()) {
        let cluster = edits::eks_entry(wanted, token_target).map(|entry| entry.target.name);
        let matches = |pattern: &str| {
            let glob = WildMatch::new(pattern);
            glob.matches(&wanted.name) || cluster.as_ref().is_some_and(|name| glob.matches(name))
        };
        unused.retain(|pattern| !matches(pattern));
        if patterns.iter().any(|pattern| matches(pattern)) {
            // A context that is protected already gets its viewer back before the edit is planned.
            edits::protect(scope, wanted, None, token_target)?;
        }
    }
    Ok(unused)
}

/// Refuses to restore a version of `file` in which a protected context is unprotected.
pub fn refuse_unprotected_version(
    before: &Files,
    after: &Files,
    file: &Path,
    number: u64,
) -> Result<()> {
    let lost = edits::lost(before, after);
    if lost.is_empty() {
        return Ok(());
    }
    let file = flag("--kubeconfig", &file.to_string_lossy());
    let names: Vec<_> = lost.iter().map(|name| shell_word(name)).collect();
    Err(Code::Usage
        .error(format!(
            "version {number} lacks the protection of {}: {}",
            count(lost.len(), "context"),
            name_list(&lost)
        ))
        .hint(format!("to bring back only what is gone: kubemoor config restore {file} --missing {number}"))
        .hint(format!(
            "to give up the protection: kubemoor config unprotect {file} -- {}; kubemoor config restore {file} {number}",
            names.join(" ")
        )))
}
