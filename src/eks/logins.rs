//! Checks the SSO logins of many contexts before their clients start, so that each login is made,
//! or reported as ended, only once.

use super::recognise::{ArgumentParser, TokenProgram, recognise};
use crate::{
    aws::{Options, Session},
    kubeconfig::files::Files,
    report::{self, Code, Error, text::name_list},
    sys::environment::Environment,
};
use indexmap::IndexMap;
use std::{
    collections::HashMap,
    io::{self, IsTerminal},
};

/// For each context whose login has ended, the error that its plugin will give. On a terminal, a new
/// login is made first. Any other trouble is left for the plugin to report.
pub fn ended<'a>(
    files: &Files,
    contexts: &[&'a str],
    environment: &Environment,
    parse: ArgumentParser,
) -> IndexMap<&'a str, Error> {
    let mut failure_by_login = HashMap::new();
    let mut error_of = |context: &str| {
        let session = open_session(files, context, environment, parse)?;
        let ended = session.ended_login_error()?;
        let check = || {
            let failure = session.require_sso_login().err()?;
            if failure.message != ended.message {
                report::warn(&failure.message);
            }
            matches!(failure.code, Code::Login | Code::Denied).then_some(failure)
        };
        let failure = failure_by_login.entry(ended.shared_cause.clone());
        let quote = failure.or_insert_with(check).as_ref()?.quote.clone();
        Some(ended.quoting(quote))
    };
    let with_error = |context: &&'a str| Some((*context, error_of(context)?));
    contexts.iter().filter_map(with_error).collect()
}

/// Names each login with its contexts, and with one command that makes it anew.
pub fn warn_once_of_each(ended: &IndexMap<&str, Error>) {
    let mut by_login = IndexMap::new();
    for (context, error) in ended {
        let login = by_login.entry(&error.shared_cause);
        login.or_insert((error, Vec::new())).1.push(context);
    }
    for (error, contexts) in by_login.into_values() {
        let mut lines = vec![format!("{}: {}", name_list(contexts), error.message)];
        lines.extend(error.quote.clone());
        lines.extend(error.hints());
        report::warn(lines.join("\n"));
    }
}

/// Only for an entry that runs kubemoor. The AWS CLI goes on with a cached role session after its login has ended.
fn open_session(
    files: &Files,
    context: &str,
    environment: &Environment,
    parse: ArgumentParser,
) -> Option<Session> {
    let bodies = files.resolve(context).ok()?;
    let user = bodies.user();
    let exec = user.exec().filter(|_| !user.bypasses_exec())?;
    let entry = recognise(exec, parse).entry();
    let entry = entry.filter(|entry| entry.program == TokenProgram::Kubemoor)?;
    let environment = environment.clone().with(exec.variables());
    let options = Options {
        // A login has its own region. With none here, instance metadata would be asked for one.
        region: Some("us-east-1".to_owned()),
        client_is_interactive: io::stdin().is_terminal()
            && exec.interactive_mode() != Some("Never"),
        ..entry.target.identity.options(&environment).ok()?
    };
    Session::open(&environment, options).ok()
}
