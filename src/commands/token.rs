//! `token`: the exec plugin, and the standalone fetch.

use crate::{
    args::token::{Token, TokenFormat},
    aws::{Options, Session, source::go_sdk, target::Target},
    environment::Environment,
    error::Result,
    failures,
    kubernetes::exec::{Credential, Request},
    report,
    text::timestamp,
};
use serde_json::Value;

pub fn run(args: &Token, environment: &Environment) -> Result<()> {
    let mut target = args.target.required(&args.identity.identity());
    if args.as_authenticator {
        target = target.and_then(|target| {
            go_sdk::require_agreement(environment, &target.identity)?;
            Ok(target)
        });
    }
    let (answer, _) = issue(target, |_| (), environment)?;
    report::output(match args.output {
        TokenFormat::Json => format!("{answer}\n"),
        TokenFormat::Token => format!(
            "{}\n",
            answer["status"]["token"].as_str().unwrap_or_default()
        ),
    })
}

/// The `ExecCredential`. Any failure, that of `target` too, is recorded for `doctor`.
pub fn issue(
    target: Result<Target>,
    adjust: impl FnOnce(&mut Options),
    environment: &Environment,
) -> Result<(Value, Session)> {
    let cluster = target.as_ref().ok().map(|target| target.name.clone());
    let mut source = None;
    let issued = target.and_then(|target| {
        let request = Request::read(environment)?;
        let mut options = Options {
            client_keeps_stdin: request.keeps_stdin,
            signs_for: Some(target.name.clone()),
            ..target.identity.options(environment)?
        };
        adjust(&mut options);
        let session = Session::open(environment, options)?;
        source = Some(session.source.to_string());
        let token = session.token(&target.name)?;
        let credential = Credential {
            expiration_timestamp: Some(timestamp(token.expiry)),
            token: Some(token.secret),
            ..Credential::default()
        };
        Ok((request.answer(&credential), session))
    });
    issued.inspect_err(|error| {
        failures::record(environment, cluster.as_deref(), source.as_deref(), error)
    })
}
