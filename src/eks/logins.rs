//! Checks the SSO logins of many contexts before their clients start, so that each login is made,
//! or reported as ended, only once.

use super::recognise::{ArgumentParser, TokenProgram, recognise};
use crate::{
    aws::{Options, Session},
    kubeconfig::files::Files,
    report::{Code, Error},
    sys::environment::Environment,
};
use std::{
    collections::HashMap,
    io::{self, IsTerminal},
};

/// The error of each context whose login has ended. On a terminal, a new login is made first.
/// Any other trouble is left for the context's own plugin to report.
pub fn ended<'a>(
    files: &Files,
    contexts: &[&'a str],
    environment: &Environment,
    parse: ArgumentParser,
) -> HashMap<&'a str, Error> {
    let mut by_login = HashMap::new();
    let mut error_of = |context: &str| {
        let session = open_session(files, context, environment, parse)?;
        let outcome = by_login.entry(session.sso_login_name()?);
        let outcome = outcome.or_insert_with(|| session.require_sso_login());
        let error = outcome.clone().err()?;
        matches!(error.code, Code::Login | Code::Denied).then_some(error)
    };
    let with_error = |context: &&'a str| Some((*context, error_of(context)?));
    contexts.iter().filter_map(with_error).collect()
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
