//! What every form of the report says.

use crate::{
    error::Code,
    terraform::{
        finding::Finding,
        plan::{Form, Plan},
    },
    text::count,
};
use std::path::Path;

pub struct Explanation {
    pub exit_code: u8,
    /// The one line to read if no other.
    pub verdict: String,
    /// The worst first. Their files are named from the current directory.
    pub findings: Vec<Finding>,
    /// What limits the findings that are inferred.
    pub caveat: Option<&'static str>,
}

impl Explanation {
    pub fn new(plan: &Plan, mut findings: Vec<Finding>, directory: &Path) -> Self {
        if directory != "." {
            for place in findings
                .iter_mut()
                .filter_map(|finding| finding.place.as_mut())
            {
                place.file = directory.join(&place.file).to_string_lossy().into_owned();
            }
        }
        let worst = findings.first().and_then(|finding| finding.code);
        let has_inference = findings.iter().any(|finding| finding.inferred);
        Self {
            exit_code: worst.map_or(0, |code| code as u8),
            verdict: verdict(plan, &findings),
            caveat: caveat(plan).filter(|_| has_inference),
            findings,
        }
    }
}

pub fn severity(finding: &Finding) -> &'static str {
    if finding.is_problem() {
        "problem"
    } else {
        "warning"
    }
}

fn verdict(plan: &Plan, findings: &[Finding]) -> String {
    let destroyed = findings
        .iter()
        .filter(|finding| finding.code == Some(Code::Destructive));
    match findings.first() {
        None => "nothing in this plan dials localhost or destroys a cluster unasked".to_owned(),
        Some(worst) => match worst.code {
            Some(Code::Destructive) => {
                format!("this plan destroys {}", count(destroyed.count(), "cluster"))
            }
            Some(_) if plan.errored && plan.form == Form::Document => "this plan failed".to_owned(),
            Some(_) if plan.errored => "this run failed".to_owned(),
            Some(_) => "this plan is not safe to apply as it is".to_owned(),
            None => format!("read {} before you apply", count(findings.len(), "warning")),
        },
    }
}

fn caveat(plan: &Plan) -> Option<&'static str> {
    match plan.form {
        Form::Document | Form::Sources => None,
        Form::Stream | Form::Log if plan.outline.modules.is_empty() => Some(
            "(inferred) marks a guess: Terraform's output has no provider blocks. Name their directory with --chdir.",
        ),
        Form::Stream | Form::Log => Some(
            "(inferred) marks what the output and the Terraform files suggest, but do not prove.",
        ),
    }
}
