//! The findings that start from Terraform's errors. Those that need nothing else are here: `placeholder`,
//! `missing-context`, `cluster-unreachable`, `missing-crd`, `import-failed`, `provider-instance-removed` and
//! `unexplained`.

use super::{
    access, anonymous, authority,
    cures::{self, COMPARE_CONTEXT},
    exec_plugin, wording,
};
use crate::{
    report::{
        Code,
        diagnostic::{Diagnostic, Kind},
        text::name_list,
    },
    terraform::{
        analysis::{
            PlanAnalysis,
            providers::{ClusterChange, Provider},
        },
        plan::{ErrorKind, Failure, PlanFormat},
    },
};
use indexmap::{IndexMap, IndexSet};
use std::collections::HashSet;

/// `found` is what the other rules have found.
pub fn diagnostics(analysis: &PlanAnalysis, found: &[Diagnostic]) -> Vec<Diagnostic> {
    let mut all = Vec::new();
    let from = |error, kind, headline: &str| from_errors(analysis, error, kind, headline);

    let headline = "a provider connected to one of kubemoor's placeholders instead of a cluster";
    if let Some(found) = from(ErrorKind::Placeholder, Kind::Placeholder, headline) {
        all.push(found.advise("set config_context in the provider block, or create the cluster first; the host name in Terraform's error says which is needed"));
    }
    all.extend(exec_plugin::failures(analysis));
    for rule in [
        exec_plugin::refused_version,
        authority::diagnostics,
        anonymous::diagnostics,
        access::diagnostics,
    ] {
        all.extend(rule(analysis, found));
    }
    let headline = "a provider's config_context is not in its kubeconfig, or it has no kubeconfig";
    if let Some(found) = from(ErrorKind::MissingContext, Kind::MissingContext, headline) {
        let with_kubeconfig = cures::run_with_kubeconfig(analysis, "");
        all.push(found.advise(COMPARE_CONTEXT).cure(with_kubeconfig));
    }
    let headline = "the cluster is unreachable: the provider got no answer from its API server";
    if let Some(found) = from(ErrorKind::Unreachable, Kind::ClusterUnreachable, headline) {
        all.push(found.advise("check the provider's host, and the network, VPN or proxy between this machine and the cluster"));
    }
    let kinds = analysis.failures().flat_map(|error| &error.missing_kind);
    let kinds = match kinds.collect::<IndexSet<_>>() {
        kinds if kinds.is_empty() => "of a manifest".to_owned(),
        kinds => name_list(kinds),
    };
    let headline = format!("the cluster does not serve the kind {kinds}");
    if let Some(found) = from(ErrorKind::NoCrd, Kind::MissingCrd, &headline) {
        let advice = "if this configuration installs the CRD, apply in stages";
        let found = found
            .detail("Terraform can neither plan nor read an object before its CRD is installed")
            .cure(cures::converge(analysis, advice));
        all.push(found.advise("otherwise install the CRD first, or correct apiVersion and kind"));
    }
    let headline = "an import did not find its object, or its provider's settings were unknown";
    if let Some(found) = from(ErrorKind::ImportFailed, Kind::ImportFailed, headline) {
        all.push(found.advise("check the import's id; an object can be imported only after its cluster is in the state"));
    }
    let removed = |errors| instance_removed(analysis, errors);
    all.extend(without_instance(analysis).iter().map(removed));

    let problems = found.iter().filter(|found| found.is_problem());
    let explained: HashSet<_> = problems
        .flat_map(|found| &found.subject.providers)
        .collect();
    let is_left_over = |provider: &&Provider| {
        provider.cluster_change() == Some(ClusterChange::Unknown)
            && !provider.objects.failed.is_empty()
            && !explained.contains(&provider.id.name)
    };
    let left_over = analysis.providers.iter().filter(is_left_over);
    all.extend(left_over.map(|provider| cause_not_shown(analysis, provider)));
    all
}

/// The finding for this provider, if its `for_each` has lost a key that the state still needs.
pub fn lost_instance(analysis: &PlanAnalysis, provider: &Provider) -> Option<Diagnostic> {
    let is_its_own = |errors: &Errors| errors.provider.map(Provider::name) == Some(provider.name());
    let errors = without_instance(analysis).into_iter().find(is_its_own)?;
    Some(instance_removed(analysis, &errors))
}

fn without_instance(analysis: &PlanAnalysis) -> Vec<Errors<'_>> {
    Errors::by_provider(analysis, |failure| {
        failure.symptom == ErrorKind::NoProviderInstance
    })
}

fn instance_removed(analysis: &PlanAnalysis, errors: &Errors) -> Diagnostic {
    let headline = format!(
        "the `for_each` of {} has lost a key, and OpenTofu needs that instance to destroy its objects",
        errors.subject()
    );
    errors.finding(Kind::ProviderInstanceRemoved, headline).cure(cures::run(analysis)).advise(
        "to do it in two steps, keep the key in the provider's `for_each`, remove it from that of the cluster and its objects, and apply with `kubemoor run`; then remove it from the provider too",
    )
}

fn from_errors(
    analysis: &PlanAnalysis,
    symptom: ErrorKind,
    kind: Kind,
    headline: &str,
) -> Option<Diagnostic> {
    let errors = Errors {
        provider: None,
        failures: analysis.failures_with(symptom).collect(),
    };
    (!errors.failures.is_empty()).then(|| errors.finding(kind, headline.to_owned()))
}

/// Errors of one kind that came from one provider.
pub struct Errors<'a> {
    /// `None` if the input does not show which provider it was.
    pub provider: Option<&'a Provider>,
    pub failures: Vec<&'a Failure>,
}

impl<'a> Errors<'a> {
    pub fn by_provider(
        analysis: &'a PlanAnalysis,
        is_wanted: impl Fn(&Failure) -> bool,
    ) -> Vec<Self> {
        let mut groups = IndexMap::new();
        for failure in analysis.failures().filter(|failure| is_wanted(failure)) {
            let provider = analysis.provider_of(failure);
            let group = groups.entry(provider.map(Provider::name)).or_insert(Self {
                provider,
                failures: Vec::new(),
            });
            group.failures.push(failure);
        }
        groups.into_values().collect()
    }

    /// "provider `NAME`", or "a provider".
    pub fn subject(&self) -> String {
        let named = |provider: &Provider| format!("provider `{}`", provider.name());
        self.provider.map_or("a provider".to_owned(), named)
    }

    /// The provider, if its settings can be read one by one.
    pub fn readable_provider(&self, analysis: &PlanAnalysis) -> Option<&'a Provider> {
        (self.provider)
            .filter(|provider| !analysis.lacks_configuration() && !provider.settings.is_opaque)
    }

    /// Whether a problem of one of these kinds was found with the provider.
    pub fn are_explained(&self, found: &[Diagnostic], kinds: &[Kind]) -> bool {
        found.iter().any(|found| {
            let is_about_it =
                |provider: &Provider| found.subject.providers.contains(&provider.id.name);
            found.is_problem()
                && found.kind.is_some_and(|kind| kinds.contains(&kind))
                && self.provider.is_none_or(is_about_it)
        })
    }

    pub fn finding(&self, kind: Kind, headline: String) -> Diagnostic {
        let named = self
            .failures
            .iter()
            .filter_map(|failure| failure.address.as_ref());
        let named = Vec::from_iter(named.collect::<IndexSet<_>>());
        let found =
            wording::about_all(self.provider.as_slice(), kind, true, headline).affecting(&named);
        let first_error = self.failures.first().and_then(|first| first.place.clone());
        let place = found.place.clone().or(first_error);
        if named.is_empty() {
            found.at(place)
        } else {
            found
                .at(place)
                .detail(format!("{} failed with this error", name_list(&named)))
        }
    }
}

/// For a failure that no rule accounts for.
pub fn unexplained(analysis: &PlanAnalysis) -> Diagnostic {
    let mut providers = analysis.providers.iter();
    if let Some(provider) = providers.find(|provider| provider.objects.had_no_host) {
        return cause_not_shown(analysis, provider);
    }
    let headline = "Terraform failed, and nothing here shows a cause that kubemoor knows";
    let found = Diagnostic::of_kind(Kind::Unexplained, Some(Code::Problem), headline)
        .advise("read Terraform's own error");
    match analysis.plan.form {
        PlanFormat::Json if analysis.plan.failures.is_empty() => found.advise(
            "or pass the plan's log to `kubemoor explain`, as a saved plan holds no errors",
        ),
        _ => found,
    }
}

pub fn cause_not_shown(analysis: &PlanAnalysis, provider: &Provider) -> Diagnostic {
    let source = provider.settings.sources_of_host().next();
    let (kind, guess) = match source {
        Some(address) => (Kind::HostUnknown, format!("the provider takes its host from `{address}`, which was probably empty, or unknown until apply")),
        None if analysis.lacks_configuration() => (
            Kind::NoProviderConfiguration,
            "either its host was unknown until apply, or there is no provider block and KUBE_CONFIG_PATH names no usable file".to_owned(),
        ),
        None => (Kind::HostUnknown, "its `host` was probably empty, or unknown until apply".to_owned()),
    };
    let first_error = analysis.failures_with(ErrorKind::NoHost).next();
    let found = wording::about(provider, kind, true, "had no host")
        .at(first_error.and_then(|failure| failure.place.clone()))
        .at(provider.place.clone())
        .detail(guess)
        .inferred(true);
    wording::with_symptom(found, analysis, &[provider]).cure(cures::run(analysis))
}
