//! Phrases and judgements that several rules share.

use crate::{
    error::Code,
    terraform::{
        finding::Finding,
        plan::Form,
        providers::{Provider, Survey},
    },
    text::name_list,
};

/// A finding about one provider, at its block.
pub fn about(
    provider: &Provider,
    kind: &'static str,
    code: Option<Code>,
    headline: String,
) -> Finding {
    Finding {
        provider: Some(provider.name().to_owned()),
        place: provider.place.clone(),
        ..Finding::new(kind, code, headline)
    }
}

/// A cause is a problem if it broke this plan, and else a warning.
pub fn problem_if_failed(provider: &Provider) -> Option<Code> {
    provider.has_failed().then_some(Code::Problem)
}

/// Ties a cause to the error that the user saw, if the provider failed.
pub fn with_symptom(finding: Finding, survey: &Survey, provider: &Provider) -> Finding {
    if !provider.has_failed() {
        return finding;
    }
    let is_guess =
        survey.plan.hides_outcome && !survey.plan.errored || provider.has_unnamed_failure;
    finding
        .detail(symptom(survey, &provider.failed))
        .affecting(&provider.failed)
        .inferred(is_guess)
}

pub fn symptom(survey: &Survey, failed: &[&str]) -> String {
    const LEAD: &str = "this is why you see localhost";
    if failed.is_empty() {
        LEAD.to_owned()
    } else if survey.plan.form == Form::Document {
        format!("{LEAD}: {} could not be planned", name_list(failed))
    } else {
        format!("{LEAD}: {} dialled localhost", name_list(failed))
    }
}

/// Text as a string in HCL, where `${` and `%{` would start a template.
pub fn hcl_string(text: &str) -> String {
    hcl_edit::expr::Expression::from(text).to_string()
}
