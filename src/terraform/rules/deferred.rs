//! `data-source-deferred` and `data-source-depends-on`: a provider's settings come from a data
//! source that is not read until apply, or that any pending change would put off so.

use super::{cures, host_unknown, wording};
use crate::terraform::{
    address::{is_data, kind_of, module_address, module_path, without_keys},
    catalog::{EKS_TOKEN, is_cluster},
    finding::Finding,
    module::{DependsOn, Origin, is_named_like_host},
    plan::{Action, Change, Form, Reason},
    providers::{Provider, Survey, Unknown},
};

pub fn findings(survey: &Survey, provider: &Provider) -> Vec<Finding> {
    let unknowns = &provider.settings.unknown_host;
    if let Some(unknown) = unknowns
        .iter()
        .find(|unknown| unknown.change.action == Action::Read)
    {
        let matters = provider.has_state() || provider.has_failed();
        return matters
            .then(|| finding(survey, provider, unknown))
            .into_iter()
            .collect();
    }
    // A log that is cut down to its errors does not show the data source.
    let may_be_the_cause =
        provider.has_failed() && survey.plan.form == Form::Log && unknowns.is_empty();
    if survey.plan.form == Form::Sources || may_be_the_cause {
        at_risk(survey, provider)
    } else {
        Vec::new()
    }
}

pub fn finding(survey: &Survey, provider: &Provider, unknown: &Unknown) -> Finding {
    let finding = with_cause(
        host_unknown::begin(provider, "data-source-deferred", unknown),
        survey,
        unknown.change,
    );
    wording::with_symptom(finding, survey, provider).cure(cures::run(survey, provider))
}

/// Says why a data source is deferred, and how to have it read while planning.
pub fn with_cause(finding: Finding, survey: &Survey, read: &Change) -> Finding {
    let finding = finding.at(survey.plan.outline.place_of(&read.address));
    if read.reason == Reason::ArgumentUnknown {
        return finding
            .detail("an argument of the data source is unknown")
            .advise("give the data source a cluster name that is known at plan time, such as a variable");
    }
    let finding = finding.detail(
        "the data source is deferred because something that it depends on has a pending change",
    );
    match dependency(survey, &read.address) {
        Some(dependency) => dependency.advise(finding),
        None if survey.lacks_configuration() => finding.advise("drop its depends_on, and give it a name that is known at plan time"),
        None => finding.advise("name the cluster by a variable instead of a resource's attribute, which acts as a depends_on"),
    }
}

fn at_risk(survey: &Survey, provider: &Provider) -> Vec<Finding> {
    let Some(connection) = provider.settings.connection else {
        return Vec::new();
    };
    let origins = survey
        .plan
        .outline
        .origins(&provider.id.module, connection, is_named_like_host);
    let gives_host = |address: &str| {
        provider
            .settings
            .host_origins
            .iter()
            .any(|origin| origin.address() == Some(address))
    };
    let is_clusters = |address: &str| {
        is_cluster(kind_of(address)) || kind_of(address) == EKS_TOKEN || gives_host(address)
    };
    let addresses = origins.iter().filter_map(Origin::address);
    let data_sources: indexmap::IndexSet<_> = addresses
        .filter(|address| is_data(address) && is_clusters(address))
        .collect();
    let finding = |address: &str| {
        let dependency = dependency(survey, address)?;
        let headline = format!(
            "provider `{}` takes its settings from `{address}`, which waits for a depends_on",
            provider.name()
        );
        let finding = wording::about(provider, "data-source-depends-on", wording::problem_if_failed(provider), headline)
            .resource(address)
            .inferred(provider.has_failed())
            .detail("after any change to what it depends on, even a tag, the provider has no settings while planning");
        Some(
            dependency
                .advise(wording::with_symptom(finding, survey, provider))
                .cure(cures::run(survey, provider)),
        )
    };
    data_sources.into_iter().filter_map(finding).collect()
}

/// A `depends_on` that holds a data source back: its own, or that of a module around it.
struct Dependency<'a> {
    block: String,
    depends_on: &'a DependsOn,
}

fn dependency<'a>(survey: &Survey<'a>, data_source: &str) -> Option<Dependency<'a>> {
    let outline = &survey.plan.outline;
    let address = without_keys(data_source);
    let own = outline
        .declarations
        .get(&address)
        .map(|declaration| Dependency {
            block: address.clone(),
            depends_on: &declaration.depends_on,
        });
    let path = module_path(&address);
    let calls = (1..=path.len()).filter_map(|depth| {
        let block = module_address(&path[..depth]);
        Some(Dependency {
            depends_on: &outline.modules.get(&block)?.depends_on,
            block,
        })
    });
    own.into_iter()
        .chain(calls)
        .find(|dependency| !dependency.depends_on.addresses.is_empty())
}

impl Dependency<'_> {
    fn advise(&self, finding: Finding) -> Finding {
        let advice = format!(
            "drop `depends_on = [{}]` from `{}`",
            self.depends_on.addresses.join(", "),
            self.block
        );
        finding.at(self.depends_on.place.clone()).advise(advice)
    }
}
