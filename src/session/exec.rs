//! `kubemoor exec`: one command, run once for each of several contexts.

use super::{
    copies::stamped,
    credentials::{UserCopier, protection_of},
    directory::SessionDirectory,
    hooks::{Hooks, Selection},
    variables::{KUBE_CONFIG_PATH, REAL_FILES_VARIABLE},
};
use crate::{
    eks::{logins, recognise::ArgumentParser},
    kubeconfig::{
        files::{Files, unknown_context},
        kuberc::Kuberc,
        model::{Config, Section},
        yaml,
    },
    report::{
        self, Code, Error, Result,
        text::{count, name_list, one_line},
    },
    sys::{
        environment::Environment,
        process::{
            batch::{self, Job},
            signals::Deferred,
            supervisor::Supervisor,
        },
    },
};
use indexmap::{IndexMap, IndexSet};
use std::{
    ffi::{OsStr, OsString},
    path::PathBuf,
    process::Command,
};
use wildmatch::WildMatch;

const HEADER: &str = "# One context for `kubemoor exec` (format 2). It goes when that ends.\n";

pub struct Request<'a> {
    pub patterns: &'a [String],
    pub includes_protected: bool,
    pub namespace: Option<&'a str>,
    pub at_once: usize,
    pub program: &'a OsStr,
    pub arguments: &'a [OsString],
    pub parse: ArgumentParser,
}

/// The exit code is that of the first context, in the kubeconfig's order, for which the command failed.
pub fn run(request: &Request, files: &Files, environment: &Environment) -> Result<u8> {
    let contexts = matching(request.patterns, files)?;
    refuse_protected_matches(&contexts, request, files)?;
    let kuberc = Kuberc::of(environment);
    let users = UserCopier::new(files, &kuberc, environment);
    let hooks = Hooks::install(environment)?;
    let real_paths = real_paths(files, environment);
    let command_for = |context: &str, directory: &mut SessionDirectory| -> Result<Command> {
        let selection = Selection {
            kubeconfig: &directory.add_kubeconfig(kubeconfig(
                context,
                request.namespace,
                &users,
            )?)?,
            context,
            namespace: request.namespace,
            real_paths: &real_paths,
            // If the variable were unset instead, a provider that relies on it would use localhost.
            includes_providers: environment.raw(KUBE_CONFIG_PATH).is_some(),
        };
        let mut command = hooks.command(request.program, &selection)?;
        command.args(request.arguments);
        directory.permit(&mut command, protection_of(files, context));
        Ok(command)
    };
    if let [only] = contexts[..] {
        let mut supervisor = Supervisor::new();
        let mut directory = SessionDirectory::for_exec(environment)?;
        return supervisor.run(&mut command_for(only, &mut directory)?);
    }

    let mut ended_logins = logins::ended(files, &contexts, environment, request.parse);
    let signals = Deferred::begin();
    let mut directory = SessionDirectory::for_exec(environment)?;
    let (mut jobs, mut refusals) = (Vec::new(), Vec::new());
    for context in &contexts {
        let command = match ended_logins.remove(context) {
            Some(error) => Err(error),
            None => command_for(context, &mut directory),
        };
        let label = format!("{}: ", one_line(context));
        refusals.push(
            command
                .map(|command| jobs.push(Job { label, command }))
                .err(),
        );
    }
    let mut results = batch::run_all(jobs, request.at_once, &signals).into_iter();
    let outcomes = refusals.into_iter().map(|refusal| match refusal {
        Some(error) => Some(Err(error)),
        None => results.next().flatten(),
    });
    let code = summarise(&contexts, outcomes);
    Ok(signals.take().map_or(code, |signal| (128 + signal) as u8))
}

/// The matching contexts, in the kubeconfig's order. A pattern that matches nothing is a mistake, even if another matches.
fn matching<'a>(patterns: &[String], files: &'a Files) -> Result<Vec<&'a str>> {
    files.require_entries()?;
    let names: Vec<_> = files.names(Section::Context).collect();
    let globs: Vec<_> = patterns.iter().map(|text| WildMatch::new(text)).collect();
    for (pattern, glob) in patterns.iter().zip(&globs) {
        if !names.iter().any(|name| glob.matches(name)) {
            let mut error = unknown_context(pattern, names);
            error.message = format!("no context matches `{pattern}`");
            return Err(error);
        }
    }
    let is_chosen = |name: &&str| globs.iter().any(|glob| glob.matches(name));
    Ok(names.into_iter().filter(is_chosen).collect())
}

/// A pattern may match more than the user has in mind, so it does not choose a protected context.
fn refuse_protected_matches(contexts: &[&str], request: &Request, files: &Files) -> Result<()> {
    let is_named = |name: &str| request.patterns.iter().any(|pattern| pattern == name);
    let mut unchosen = contexts.to_vec();
    unchosen.retain(|name| {
        !request.includes_protected && !is_named(name) && protection_of(files, name).is_some()
    });
    if unchosen.is_empty() {
        return Ok(());
    }
    Err(Code::Denied
        .error(format!(
            "nothing was run, because a pattern matches {}: {}",
            count(unchosen.len(), "protected context"),
            name_list(unchosen)
        ))
        .hint("narrow the pattern, give each protected context by its full name, or pass --include-protected"))
}

/// The files that the command must not fall back on, including those of an enclosing shell.
fn real_paths(files: &Files, environment: &Environment) -> Vec<PathBuf> {
    let members = files.members.iter();
    members
        .filter_map(|member| std::path::absolute(&member.path).ok())
        // `KUBECONFIG` cannot name a path that contains its separator.
        .filter(|path| std::env::join_paths([path]).is_ok())
        .chain(environment.paths(REAL_FILES_VARIABLE))
        .collect()
}

/// A kubeconfig with only this context, so that the command can neither reach nor change another.
fn kubeconfig(name: &str, namespace: Option<&str>, users: &UserCopier) -> Result<String> {
    let bodies = users.files.resolve(name)?;
    let context = bodies.context();
    let mut config = Config::default();
    let mut put =
        |section, name: &str, body: &_| config.put(section, name, stamped(section, name, body));
    put(
        Section::Context,
        name,
        &context.in_namespace(namespace.or(context.namespace())),
    );
    put(
        Section::Cluster,
        context.cluster().unwrap_or_default(),
        &bodies.cluster,
    );
    if let Some(user) = context.user() {
        put(Section::User, user, &users.copy(user, bodies.user.clone())?);
    }
    config.set_current(name);
    Ok(HEADER.to_owned() + &yaml::to_text(&config.to_value()))
}

fn summarise(contexts: &[&str], outcomes: impl Iterator<Item = Option<Result<u8>>>) -> u8 {
    let (mut first_code, mut lines, mut not_started) = (None, Vec::new(), Vec::new());
    let mut by_cause: IndexMap<String, Vec<&str>> = IndexMap::new();
    let mut hints = IndexSet::new();
    for (context, outcome) in contexts.iter().zip(outcomes) {
        let (code, cause) = match outcome {
            Some(Ok(0)) => continue,
            Some(Ok(code)) => (code, format!("exit code {code}")),
            Some(Err(error)) if error.shared_cause.is_some() => {
                first_code.get_or_insert(error.code as u8);
                hints.extend(error.hints());
                by_cause.entry(error.message).or_default().push(context);
                continue;
            }
            Some(Err(error)) => (error.code as u8, error.message),
            None => {
                first_code.get_or_insert(1);
                not_started.push(context);
                continue;
            }
        };
        first_code.get_or_insert(code);
        lines.push(format!("`{context}`: {cause}"));
    }
    if !lines.is_empty() || hints.is_empty() {
        hints.insert("each line of its output starts with the context's name".to_owned());
    }
    let failed = lines.len() + not_started.len() + by_cause.values().map(Vec::len).sum::<usize>();
    for (cause, contexts) in by_cause {
        lines.push(format!("{}: {cause}", name_list(contexts)));
    }
    if !not_started.is_empty() {
        let reason = if batch::stdout_is_closed() {
            ", because stdout was closed"
        } else {
            ""
        };
        lines.push(format!("{}: not started{reason}", name_list(not_started)));
    }
    if failed > 0 {
        let all = count(contexts.len(), "context");
        let message = format!(
            "the command failed for {failed} of {all}\n{}",
            lines.join("\n")
        );
        report::print_error(
            &hints
                .into_iter()
                .fold(Code::Problem.error(message), Error::hint),
        );
    }
    first_code.unwrap_or(0)
}
