//! Why a data source is not read until apply. Also `data-source-depends-on`, the warning that any
//! pending change would defer the data source that a provider's settings come from.

use super::{cures, wording};
use crate::{
    report::diagnostic::{Diagnostic, Kind},
    terraform::{
        address::Address,
        analysis::{PlanAnalysis, providers::Provider},
        catalog::{EKS_TOKEN, is_cluster},
        config::depends_on,
        plan::{Change, PlanFormat, Reason},
    },
};

/// Says why a data source is deferred, and how to have it read while planning.
pub fn with_cause(found: Diagnostic, analysis: &PlanAnalysis, read: &Change) -> Diagnostic {
    let found = found.at(analysis.configuration.place_of(&read.address));
    if read.reason == Reason::ArgumentUnknown {
        return found.detail(
            "the data source is deferred because one of its arguments is unknown until apply",
        );
    }
    let found = found.detail(
        "the data source is deferred because something that it depends on has a pending change",
    );
    drop_dependency(&found, analysis, &read.address).unwrap_or_else(|| {
        found.advise(if analysis.lacks_configuration() {
            "remove the data source's depends_on, and give it a name that is known at plan time"
        } else {
            "in the data source, name the cluster with a variable, because a reference to a resource acts like a depends_on"
        })
    })
}

pub fn at_risk(analysis: &PlanAnalysis, provider: &Provider) -> Vec<Diagnostic> {
    let has_failed = provider.objects.has_failed();
    // A log that is cut down to its errors does not show the data source.
    let may_be_the_cause =
        has_failed && analysis.plan.form == PlanFormat::Log && provider.causes().is_empty();
    if analysis.plan.form != PlanFormat::NoPlan && !may_be_the_cause {
        return Vec::new();
    }
    let hosts: Vec<_> = provider.settings.sources_of_host().collect();
    let is_clusters = |address: &&Address| {
        let kind = address.resource_type();
        address.is_data() && (is_cluster(kind) || kind == EKS_TOKEN || hosts.contains(address))
    };
    let diagnostic = |address: &Address| {
        let trouble = format!("takes its settings from `{address}`, which waits for a depends_on");
        let found = wording::about(provider, Kind::DataSourceDependsOn, has_failed, &trouble)
            .resource(address)
            .inferred(has_failed)
            .detail("any change to those dependencies, even to a tag, defers the data source until apply and leaves the provider without settings while planning");
        let found = wording::with_symptom(found, analysis, &[provider]);
        Some(drop_dependency(&found, analysis, address)?.cure(cures::run(analysis)))
    };
    let sources = provider.settings.sources().into_iter();
    sources.filter(is_clusters).filter_map(diagnostic).collect()
}

/// Names the `depends_on` that defers a data source: its own, or that of a module around it.
pub fn drop_dependency(
    found: &Diagnostic,
    analysis: &PlanAnalysis,
    data_source: &Address,
) -> Option<Diagnostic> {
    let blocks = analysis.configuration.blocks_around(data_source);
    let (address, block) = blocks.iter().find(|(_, one)| !depends_on(one).is_empty())?;
    let names = Vec::from_iter(depends_on(block).iter().map(Address::to_string)).join(", ");
    let found = found.clone().at(block.body.place_of("depends_on"));
    Some(found.advise(format!("remove `depends_on = [{names}]` from `{address}`")))
}
