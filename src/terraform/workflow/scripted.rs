//! A [`Terraform`] for the tests, which gives prepared replies and records its calls.

use super::{
    Access, ApplyRequest, ConsoleAnswers, Finished, OrHalt, PlanKind, PlanRequest, Question,
    Terraform,
};
use crate::{
    report::Result,
    terraform::{
        address::Address,
        plan::Plan,
        rescue::{Files, PulledState},
        scene::Scene,
    },
};
use serde_json::Value;
use std::{collections::VecDeque, path::Path, time::Duration};

/// What one plan gives.
#[derive(Clone)]
pub struct Reply {
    pub code: u8,
    pub errors: String,
    /// `None` if it saves no plan.
    pub plan: Option<Scene>,
}

pub fn saves(code: u8, plan: Scene) -> Reply {
    let (errors, plan) = (String::new(), Some(plan));
    Reply { code, errors, plan }
}

pub fn fails(errors: &str, plan: impl Into<Option<Scene>>) -> Reply {
    let (errors, plan) = (errors.to_owned(), plan.into().map(Scene::failed));
    Reply {
        code: 1,
        errors,
        plan,
    }
}

pub struct ScriptedTerraform {
    replies: VecDeque<Reply>,
    /// The answer to every question.
    approves: bool,
    /// What `console` gives for every expression.
    pub console_value: Option<Value>,
    /// The exit codes of the first applies. Later ones succeed.
    pub apply_codes: VecDeque<u8>,
    /// The answers to the first probes. Later ones are admitted.
    pub access: VecDeque<Access>,
    /// What `state pull` gives.
    pub state: Value,
    saved: Option<Scene>,
    calls: Vec<String>,
}

impl ScriptedTerraform {
    pub fn new(replies: Vec<Reply>, approves: bool) -> Self {
        Self {
            replies: replies.into(),
            approves,
            console_value: None,
            apply_codes: VecDeque::new(),
            access: VecDeque::new(),
            state: Value::Null,
            saved: None,
            calls: Vec::new(),
        }
    }

    /// The names of the calls, between spaces. Every reply must have been used.
    pub fn finish(self) -> String {
        assert!(
            self.replies.is_empty(),
            "replies are left after {:?}",
            self.calls
        );
        self.calls.join(" ")
    }

    fn record<T>(&mut self, call: impl Into<String>, answer: T) -> OrHalt<T> {
        self.calls.push(call.into());
        Ok(answer)
    }

    fn next_reply(&mut self) -> Reply {
        let reply = self.replies.pop_front();
        reply.unwrap_or_else(|| panic!("there is no reply after {:?}", self.calls))
    }
}

impl Terraform for ScriptedTerraform {
    fn plan(&mut self, request: &PlanRequest) -> OrHalt<Finished> {
        let files = if request.files.is_some() {
            "+files"
        } else {
            ""
        };
        let name = match request.kind {
            PlanKind::Requested { targets, .. } if !targets.is_empty() => {
                format!("stage({}){files}", targets.len())
            }
            PlanKind::Requested {
                skips_refresh: true,
                ..
            } => "plan-without-refresh".to_owned(),
            PlanKind::Requested {
                already_created, ..
            } if already_created
                .iter()
                .any(|address| address.resource_type() == "terraform_data") =>
            {
                format!("plan-without-replace{files}")
            }
            PlanKind::Requested { .. } => format!("plan{files}"),
            PlanKind::Trial => format!("trial{files}"),
            PlanKind::Targeted(targets) => format!("targeted({})", targets.len()),
            PlanKind::RefreshOnly(_) => "refresh-only".to_owned(),
            PlanKind::ImportOrRefresh => format!("as-typed{files}"),
        };
        let reply = self.next_reply();
        let finished = Finished {
            code: reply.code,
            printed: Plan::of_output(reply.errors.as_bytes()),
            file: reply.plan.is_some().then(|| "plan".into()),
            error: None,
        };
        self.saved = reply.plan;
        self.record(name, finished)
    }

    fn flush_output(&mut self) -> OrHalt<()> {
        Ok(())
    }

    /// A plan that the user saved earlier takes a reply of its own.
    fn show(&mut self, _: &Path) -> OrHalt<Result<Plan>> {
        let plan = self.saved.take().or_else(|| self.next_reply().plan);
        Ok(Ok(plan.unwrap().read()))
    }

    fn console(&mut self, expressions: &[String], _: Option<&Files>) -> OrHalt<ConsoleAnswers> {
        let values = vec![self.console_value.clone(); expressions.len()];
        self.record(
            "console",
            ConsoleAnswers {
                values,
                error: None,
            },
        )
    }

    fn pull_state(&mut self) -> OrHalt<Result<PulledState>> {
        let state = PulledState::parse(self.state.to_string().as_bytes());
        self.record("state", Ok(state))
    }

    fn remove_from_state(&mut self, addresses: &[Address]) -> OrHalt<()> {
        self.record(format!("remove({})", addresses.len()), ())
    }

    fn version(&mut self) -> OrHalt<String> {
        self.record("version", "1.3.9".to_owned())
    }

    fn apply(&mut self, _: &ApplyRequest) -> OrHalt<Finished> {
        let finished = Finished {
            code: self.apply_codes.pop_front().unwrap_or(0),
            printed: Plan::default(),
            file: None,
            error: None,
        };
        self.record("apply", finished)
    }

    fn probe(&mut self, _: &Value) -> OrHalt<Access> {
        let access = self.access.pop_front().unwrap_or(Access::Granted);
        self.record("probe", access)
    }

    fn pass_through(&mut self, _: bool) -> OrHalt<u8> {
        self.record("pass-through", 0)
    }

    fn ask(&mut self, _: Question) -> OrHalt<bool> {
        self.record("ask", self.approves)
    }

    fn sleep(&mut self, _: Duration) -> OrHalt<()> {
        self.record("wait", ())
    }
}
