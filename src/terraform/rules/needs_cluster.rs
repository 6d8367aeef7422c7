//! `needs-cluster`: something must reach a cluster while planning, before it is in the state.

use super::{cures, wording};
use crate::{
    error::Code,
    process::paste::shell_word,
    terraform::{
        address::{is_data, kind_of},
        finding::{Cure, Finding},
        plan::{Action, Form},
        providers::{Provider, Survey},
    },
    text::name_list,
};

/// Only for a failed plan with no other explanation.
pub fn finding(survey: &Survey, provider: &Provider) -> Option<Finding> {
    // A stream or a log names what failed.
    let candidates = if survey.plan.form == Form::Document {
        &provider.declared
    } else {
        &provider.failed
    };
    let reads_while_planning =
        |address: &&str| is_data(address) || kind_of(address) == "kubernetes_manifest";
    let readers: Vec<_> = candidates
        .iter()
        .copied()
        .filter(reads_while_planning)
        .collect();
    let first = readers.first().filter(|_| provider.is_hostless())?;
    let (why, cure) = match provider.settings.unknown_host.first() {
        Some(unknown) if unknown.change.action == Action::Create => {
            let cluster = &unknown.change.address;
            let command = format!(
                "{} apply {}",
                survey.plan.command(),
                shell_word(&format!("-target={cluster}"))
            );
            (
                format!("`{cluster}` does not exist yet"),
                Cure::shell("create it first", command),
            )
        }
        Some(unknown) => (
            format!("`{}` is unknown until apply", unknown.value()),
            cures::run(survey, provider),
        ),
        None => (
            "its configuration gives none".to_owned(),
            cures::run_with_source(survey),
        ),
    };
    let headline = format!(
        "{} must reach a cluster while planning",
        name_list(&readers)
    );
    let finding = wording::about(provider, "needs-cluster", Some(Code::Problem), headline)
        .detail(format!("provider `{}` has no host: {why}", provider.name()))
        .resource(first)
        .affecting(&readers)
        .at(survey.plan.outline.place_of(first))
        .inferred(true)
        .cure(cure);
    Some(finding.cure((survey.plan.form == Form::Document).then(cures::own_error)))
}
