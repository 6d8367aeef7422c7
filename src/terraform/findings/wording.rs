//! The phrases that several rules share.

use crate::{
    report::{
        Code,
        diagnostic::{Diagnostic, Kind},
        text::name_list,
    },
    terraform::{
        analysis::{Outcome, PlanAnalysis, providers::Provider},
        plan::ErrorKind,
    },
};

/// A finding whose headline is "provider `NAME`" followed by `predicate`.
pub fn about(provider: &Provider, kind: Kind, is_problem: bool, predicate: &str) -> Diagnostic {
    let headline = format!("provider `{}` {predicate}", provider.name());
    about_all(&[provider], kind, is_problem, headline)
}

/// A finding about these providers, located at the block of the first.
pub fn about_all(
    providers: &[&Provider],
    kind: Kind,
    is_problem: bool,
    headline: String,
) -> Diagnostic {
    let code = is_problem.then_some(Code::Problem);
    let place = providers.first().and_then(|first| first.place.clone());
    let mut diagnostic = Diagnostic::of_kind(kind, code, headline).at(place);
    let names = providers.iter().map(|provider| provider.name().to_owned());
    diagnostic.subject.providers = names.collect();
    diagnostic
}

pub fn have_failed(providers: &[&Provider]) -> bool {
    providers.iter().any(|one| one.objects.has_failed())
}

/// "provider `a` " and `singular`, or "the providers `a`, `b` " and `plural`.
pub fn subject(providers: &[&Provider], singular: &str, plural: &str) -> String {
    let names = name_list(providers.iter().map(|provider| provider.name()));
    match providers {
        [_] => format!("provider {names} {singular}"),
        _ => format!("the providers {names} {plural}"),
    }
}

pub fn take_their_host(providers: &[&Provider]) -> String {
    subject(providers, "takes its host", "take their host")
}

/// Ties a cause to the error that the user saw, if the providers failed.
pub fn with_symptom(
    found: Diagnostic,
    analysis: &PlanAnalysis,
    providers: &[&Provider],
) -> Diagnostic {
    let failed = Vec::from_iter(providers.iter().flat_map(|one| &one.objects.failed));
    if !have_failed(providers) {
        return found;
    }
    let says_localhost =
        (analysis.failures_with(ErrorKind::NoHost)).any(|failure| failure.names_localhost);
    let names = name_list(&failed);
    let symptom = match (says_localhost, failed.is_empty()) {
        (true, true) => "this is why Terraform tried to connect to localhost".to_owned(),
        (true, false) => format!("this is why Terraform tried to reach {names} on localhost"),
        (false, true) => "this is why the plan failed".to_owned(),
        (false, false) => format!("this is why {names} could not be planned"),
    };
    let is_guess = analysis.outcome == Outcome::Untold || failed.is_empty();
    let found = found.detail(symptom).inferred(is_guess);
    if found.subject.affected.is_empty() {
        found.affecting(&failed)
    } else {
        found
    }
}
