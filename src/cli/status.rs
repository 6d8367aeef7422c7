//! `status`: the current context, the identity that it signs as, and the logins.

use super::flags::{Format, TokenTarget};
use crate::{
    aws::{
        Options, Session,
        logins::{self, LoginKind, LoginState, LoginStatus},
        target::Target,
    },
    eks::{
        protection::Gate,
        recognise::{Recognition, recognise},
    },
    kubeconfig::{model::User, store::reading::load_sound},
    report::{self, Error, Result, text::one_line},
    sys::{environment::Environment, time::timestamp},
};
use clap::Args;
use serde::Serialize;
use serde_json::json;
use std::{path::PathBuf, time::Duration};

pub const EXAMPLES: &str = "\
Examples:
  kubemoor status
  kubemoor status -o json";

const JSON_VERSION: u32 = 1;
const CALL_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Status {
    /// The file with the current context [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// How to print the report
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
}

#[derive(Serialize)]
struct Context {
    name: String,
    namespace: String,
    protected: bool,
    locked: bool,
}

/// As much as is known of the AWS identity.
#[derive(Default, Serialize)]
struct Identity {
    arn: Option<String>,
    source: Option<String>,
    expires_at: Option<String>,
    /// Why there is no ARN.
    problem: Option<String>,
    hints: Vec<String>,
    #[serde(skip)]
    shared_cause: Option<String>,
}

/// A login that has ended is part of the report, and no failure of the command.
pub fn run(args: &Status, environment: &Environment, token_target: TokenTarget) -> Result<()> {
    let files = load_sound(args.kubeconfig.as_deref(), environment)?;
    let (mut context, mut identity, mut in_entry) = (None, None, environment.clone());
    if let Some(name) = files.current() {
        let bodies = files.resolve(name)?;
        let gate = Gate::of_context(&files, name);
        context = Some(Context {
            name: name.to_owned(),
            namespace: bodies.context().namespace().unwrap_or("default").to_owned(),
            protected: gate.is_some(),
            locked: gate.as_ref().is_some_and(|gate| !gate.is_open(environment)),
        });
        // The entry may name other AWS files than this terminal does.
        in_entry = in_entry.with(
            bodies
                .user()
                .exec()
                .into_iter()
                .flat_map(|exec| exec.variables()),
        );
        identity = Identity::of(bodies.user(), gate, &in_entry, token_target);
    }
    let mut logins = logins::list(&in_entry)?;
    if let Some(identity) = &mut identity {
        identity.blame_ended_login(&mut logins);
    }
    match args.output {
        Format::Text => report::output(text(context.as_ref(), identity.as_ref(), &logins)),
        Format::Json => report::output_json(&json!({
            "version": JSON_VERSION,
            "context": context,
            "identity": identity,
            "logins": logins,
        })),
    }
}

impl Identity {
    /// `None` if the user does not fetch an EKS token.
    fn of(
        user: User,
        gate: Option<Gate>,
        environment: &Environment,
        token_target: TokenTarget,
    ) -> Option<Self> {
        let unclear = |reason| Self {
            problem: Some(reason),
            ..Self::default()
        };
        let exec = user.exec().filter(|_| !user.bypasses_exec())?;
        let entry = match recognise(exec, token_target) {
            Recognition::Eks(entry) => entry,
            Recognition::Unclear(reason) => return Some(unclear(reason)),
            Recognition::NotEks => return None,
        };
        if let Some(reason) = entry.read_differently(environment) {
            return Some(unclear(reason));
        }
        let target = match gate {
            Some(gate) => gate
                .admit(entry.target, environment)
                .map(|(target, _)| target),
            None => Ok(entry.target),
        };
        let mut identity = Self::default();
        if let Err(error) = target.and_then(|target| identity.ask_aws(&target, environment)) {
            identity.record(error);
        }
        Some(identity)
    }

    fn ask_aws(&mut self, target: &Target, environment: &Environment) -> Result<()> {
        let options = Options {
            unattended: true,
            deadline: Some(CALL_DEADLINE),
            signs_for: Some(target.name.clone()),
            ..target.identity.options(environment)?
        };
        let session = Session::open(environment, options)?;
        self.source = Some(session.source.to_string());
        self.expires_at = session.credentials()?.expiry().map(timestamp);
        self.arn = Some(session.caller()?.arn?);
        Ok(())
    }

    fn record(&mut self, error: Error) {
        self.hints = error.hints();
        self.shared_cause = error.shared_cause.as_deref().cloned();
        self.problem = Some(error.message);
    }

    /// If a login is why the identity is unknown, only that login's line gives the command. A login
    /// that AWS has revoked looks valid in its file, so it is marked as ended here.
    fn blame_ended_login(&mut self, logins: &mut [LoginStatus]) {
        let is_cause = |login: &&mut LoginStatus| self.shared_cause.as_ref() == Some(&login.cause);
        if let Some(login) = logins.iter_mut().find(is_cause) {
            (login.state, login.renews) = (LoginState::Ended, false);
            self.problem = Some("its login has ended".to_owned());
            self.hints.clear();
        }
    }
}

fn text(context: Option<&Context>, identity: Option<&Identity>, logins: &[LoginStatus]) -> String {
    let mut rows = vec![(
        "context",
        context.map_or("none".to_owned(), describe_context),
    )];
    if let Some(identity) = identity {
        rows.extend(identity.arn.clone().map(|arn| ("identity", arn)));
        let unknown = |problem| ("identity", format!("unknown: {problem}"));
        rows.extend(identity.problem.as_ref().map(unknown));
        rows.extend(identity.hints.iter().map(|hint| ("", hint.clone())));
        rows.extend(identity.source.clone().map(|source| ("source", source)));
    } else if context.is_some() {
        rows.push(("identity", "not from AWS".to_owned()));
    }
    rows.extend(logins.iter().map(|login| ("login", describe_login(login))));
    let line = |(label, text): &(&str, String)| format!("{label:10}{}\n", one_line(text));
    rows.iter().map(line).collect()
}

fn describe_context(context: &Context) -> String {
    let protection = match (context.protected, context.locked) {
        (true, true) => "; protected and locked",
        (true, false) => "; protected, but open here",
        (false, _) => "",
    };
    format!(
        "{} (namespace {}){protection}",
        context.name, context.namespace
    )
}

fn describe_login(login: &LoginStatus) -> String {
    let name = &login.name;
    let subject = match login.kind {
        LoginKind::SsoSession => format!("sso-session `{name}`"),
        LoginKind::StartUrl => name.clone(),
        LoginKind::Console => format!("`aws login` as {name}"),
    };
    let time = login.expires_at.as_deref().unwrap_or("an unknown time");
    let state = match login.state {
        LoginState::Active if login.renews => {
            format!("valid until {time} and renews itself until AWS ends the session")
        }
        LoginState::Active => format!("ends at {time}"),
        LoginState::Unknown => format!("expired at {time} but may still renew itself"),
        LoginState::Ended => format!("not logged in; run: {}", login.command),
    };
    format!("{subject}: {state}")
}
