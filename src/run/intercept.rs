//! What `run` does in place of one start of Terraform.

use super::{
    console,
    driver::{Driver, PROVIDER_VARIABLE, Program},
    guard::{self, ApplyGuard},
    offer::{self, Answers, Offer},
    planning,
    scratch::Scratch,
    second_attempt::files,
    settings::{RunSettings, SourceKubeconfig},
};
use crate::{
    environment::Environment,
    error::Result,
    fs::links,
    process::supervisor::Supervisor,
    report,
    terraform::{
        self,
        hcl::Configuration,
        invocation::{Invocation, Subcommand},
        plan::Plan,
    },
};
use serde_json::{Value, json};
use std::{ffi::OsString, io::Read, path::Path};

/// Names the directory for which a `run` is taking Terraform's steps. A wrapper called `terraform`
/// that uses `kubemoor run` itself then passes those steps on as they are.
const GUARDED_VARIABLE: &str = "KUBEMOOR_GUARDED";

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// Terraform stands right after the `--`.
    Run,
    AnotherProgram,
}

pub struct Start<'a> {
    pub program: Program,
    pub arguments: &'a [OsString],
    pub invocation: Invocation,
    pub caller: Caller,
}

pub fn handle(
    start: Start,
    settings: &RunSettings,
    scratch: &Scratch,
    supervisor: &mut Supervisor,
    environment: &Environment,
) -> Result<u8> {
    let (mut program, directory) = (start.program, start.invocation.directory());
    let place = links::real_path(&directory).unwrap_or_else(|_| directory.clone());
    if environment.path(GUARDED_VARIABLE).as_ref() == Some(&place) {
        return supervisor.run(program.command().args(start.arguments));
    }
    program.set(GUARDED_VARIABLE, Some(place.into()));
    if start.invocation.saved_plan.is_none() {
        files::await_absence(&directory, supervisor)?;
    }

    // A script may have pointed the variable elsewhere, and then its own choice stands.
    let in_effect = program.environment(environment).path(PROVIDER_VARIABLE);
    let kubeconfig = (settings.kubeconfig.as_ref())
        .filter(|kubeconfig| Some(&kubeconfig.path) == in_effect.as_ref());
    let configuration = Configuration::read(&directory, start.invocation.dialect);
    for unread in &configuration.unread {
        let file = unread.file.display();
        report::warn(format!("kubemoor passes over {file}: {}", unread.reason));
    }
    let interception = Interception {
        driver: Driver {
            program,
            invocation: start.invocation,
            configuration: &configuration,
            scratch,
            supervisor,
            environment,
            typed_variables: Vec::new(),
        },
        arguments: start.arguments,
        caller: start.caller,
        settings,
        kubeconfig,
    };
    interception.run()
}

struct Interception<'a> {
    driver: Driver<'a>,
    arguments: &'a [OsString],
    caller: Caller,
    settings: &'a RunSettings,
    kubeconfig: Option<&'a SourceKubeconfig>,
}

impl<'a> Interception<'a> {
    fn run(mut self) -> Result<u8> {
        if self.driver.invocation.subcommand == Subcommand::Connecting {
            if self.offer(&Answers::new())? == Offer::Never {
                self.withhold_kubeconfig();
            }
            return self.pass_through();
        }
        if self.may_run_remotely() && self.is_safe_unguarded()? {
            report::note(
                "kubemoor: this configuration may run remotely, so it is neither cured nor guarded\n\
                 if its workspace runs on this machine, set TF_FORCE_LOCAL_BACKEND=1",
            );
            return self.pass_through();
        }
        self.driver.keep_piped_variables()?;
        match self.driver.invocation.saved_plan.clone() {
            Some(file) => self.apply_saved(Path::new(&file)),
            None => self.plan_and_apply(),
        }
    }

    fn pass_through(self) -> Result<u8> {
        let mut command = self.driver.program.command();
        self.driver.supervisor.run(command.args(self.arguments))
    }

    fn offer(&self, answers: &Answers) -> Result<Offer> {
        match self.kubeconfig {
            Some(_) => offer::decide(self.driver.configuration, answers),
            None => Ok(Offer::Never),
        }
    }

    fn withhold_kubeconfig(&mut self) {
        if self.kubeconfig.is_some() {
            report::trace("the providers have settings of their own, and get no kubeconfig");
            self.driver.program.set(PROVIDER_VARIABLE, None);
        }
    }

    /// Only HCP Terraform knows where a workspace runs, but a saved plan that is an archive was
    /// made here.
    fn may_run_remotely(&self) -> bool {
        let backend = self.driver.configuration.root().backend.as_deref();
        let is_archive = |file: &OsString| {
            let mut start = [0; 2];
            let opened = crate::fs::open(&self.driver.invocation.directory().join(file));
            opened.is_ok_and(|mut file| file.read_exact(&mut start).is_ok() && start == *b"PK")
        };
        let saved_plan = self.driver.invocation.saved_plan.as_ref();
        matches!(backend, Some("cloud" | "remote"))
            && self
                .driver
                .environment
                .raw("TF_FORCE_LOCAL_BACKEND")
                .is_none()
            && !saved_plan.is_some_and(is_archive)
    }

    /// The SOURCE's kubeconfig hides the error that would stop a replacement, so an apply goes
    /// unguarded only without it. A provider that depends on it cannot be running remotely.
    fn is_safe_unguarded(&mut self) -> Result<bool> {
        let is_plan = self.driver.invocation.subcommand == Subcommand::Plan;
        let offer = self.offer(&Answers::new())?;
        let is_needed = offer == Offer::AtOnce && offer::uses_a_cluster(self.driver.configuration);
        let keeps_kubeconfig = is_needed || is_plan && offer != Offer::Never;
        if !keeps_kubeconfig {
            self.withhold_kubeconfig();
        }
        Ok(is_plan || !keeps_kubeconfig)
    }

    fn guard(&self, offer: Offer) -> ApplyGuard<'a> {
        ApplyGuard {
            settings: self.settings,
            kubeconfig: self.kubeconfig.filter(|_| offer != Offer::Never),
        }
    }

    fn plan_and_apply(mut self) -> Result<u8> {
        let questions = match self.kubeconfig {
            Some(_) => offer::questions(self.driver.configuration),
            None => Vec::new(),
        };
        let values = console::evaluate(&mut self.driver, &questions)?;
        let is_set = |value: Value| ![json!(null), json!(""), json!([])].contains(&value);
        let answers = (questions.iter().zip(values))
            .filter_map(|(source, value)| Some((source.to_string(), is_set(value?))));
        let offer = self.offer(&answers.collect())?;
        if offer != Offer::AtOnce {
            self.withhold_kubeconfig();
        }
        let reserve = self.kubeconfig.filter(|_| offer == Offer::InReserve);
        let planned = planning::plan(&mut self.driver, reserve.map(|file| file.path.as_path()))?;
        let guard = self.guard(offer);
        if self.driver.invocation.subcommand == Subcommand::Plan {
            guard.comment_on(&mut self.driver, planned)
        } else {
            guard.apply_own(&mut self.driver, planned)
        }
    }

    fn apply_saved(mut self, file: &Path) -> Result<u8> {
        let read = self.driver.read_plan(file, false);
        if let Some(code) = self.driver.supervisor.interrupted() {
            return Ok(code);
        }
        let answers = read.as_ref().map(|plan| self.answers_in(plan));
        let offer = self.offer(&answers.unwrap_or_default())?;
        // While a cluster is deleted its outputs are empty, so its providers need the file then.
        let deletes_a_cluster = read.as_ref().is_ok_and(|plan| {
            let losses = terraform::losses(plan);
            losses.iter().any(|loss| !loss.is_replacement)
        });
        let is_given = offer == Offer::AtOnce || offer == Offer::InReserve && deletes_a_cluster;
        if !is_given {
            self.withhold_kubeconfig();
        }
        // The recipe `explain PLAN && run SOURCE -- ./deploy.sh PLAN` passes no consent to `run`.
        let strictness = if self.caller == Caller::AnotherProgram && self.kubeconfig.is_some() {
            guard::Strictness::Warn
        } else {
            guard::Strictness::Stop
        };
        self.guard(offer)
            .apply_saved(&mut self.driver, file, read, strictness)
    }

    /// A saved plan has its own variables, which `console` would not see.
    fn answers_in(&self, plan: &Plan) -> Answers {
        let answer = |source: &str| {
            let name = source.strip_prefix("var.")?;
            let is_unset = plan.is_variable_null(name) || plan.variable(name) == Some("");
            Some((source.to_owned(), !is_unset))
        };
        let questions = offer::questions(self.driver.configuration);
        questions.into_iter().filter_map(answer).collect()
    }
}
