//! The providers that went without their settings in a plan, for the second attempt of `run`.

use super::{
    config_path, credentials_unknown, deferred, helm, host_unknown, needs_cluster, unconfigured,
};
use crate::terraform::{
    address::module_of,
    catalog::is_cluster,
    finding::Finding,
    module::{Origin, ProviderId},
    plan::{Action, Ambient, Change, Plan, Reason},
    providers::{Provider, Survey},
};
use indexmap::IndexMap;
use serde_json::{Map, Value};

pub struct Hostless {
    pub provider: ProviderId,
    /// A few lines for people.
    pub why: Vec<String>,
    /// For when a second attempt cannot help.
    pub cures: Vec<String>,
    /// Top-level names, such as `host` and `exec`. Only `kubernetes` if helm 3's object cannot be split.
    pub unknown_arguments: Vec<String>,
    pub fate: Fate,
    /// Every deferred data source that one of its arguments uses.
    pub deferred: Vec<DeferredRead>,
}

/// What becomes of the thing that a provider's settings come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// It was deleted outside Terraform.
    Gone,
    NotInState,
    Deleted,
    Replaced,
    Updated,
    /// It is a data source that is not read until apply.
    Deferred,
    /// The provider names neither a host nor a kubeconfig.
    Unconfigured,
    /// The provider names a kubeconfig, which gave it no host.
    KubeconfigUnusable,
}

pub struct DeferredRead {
    pub address: String,
    pub kind: String,
    /// An argument is unknown, and not only because its cluster is replaced or deleted.
    pub may_name_another: bool,
    /// As planned. A plan drops the values that they have in the state.
    pub known_arguments: Map<String, Value>,
}

/// Empty for a healthy plan, and for one that failed for another reason.
pub fn hostless(plan: &Plan) -> Vec<Hostless> {
    let survey = Survey::new(plan);
    survey
        .providers
        .iter()
        .filter_map(|provider| describe(&survey, provider))
        .collect()
}

fn describe(survey: &Survey, provider: &Provider) -> Option<Hostless> {
    let arguments = &provider.settings.unknown_arguments;
    let causes = arguments.iter().flat_map(|argument| &argument.causes);
    let changes: IndexMap<_, _> = causes
        .map(|unknown| (&unknown.change.address, unknown.change))
        .collect();
    let reads: Vec<_> = changes
        .values()
        .copied()
        .filter(|change| change.action == Action::Read)
        .collect();
    let fate = fate(survey, provider, changes.values().copied())?;

    let needs_cluster = needs_cluster::finding(survey, provider).filter(|_| survey.plan.errored);
    let may_have_read_nothing = match fate {
        Fate::Unconfigured => provider.resources.is_empty() && !provider.lost_releases.is_empty(),
        // The resources of a cluster that is really gone are rightly lost.
        Fate::Gone | Fate::KubeconfigUnusable => false,
        _ => !provider.lost.is_empty(),
    };
    if !provider.has_failed() && needs_cluster.is_none() && !may_have_read_nothing {
        return None;
    }
    let finding = match needs_cluster {
        Some(finding) if !provider.has_state() => finding,
        _ => cause(survey, provider)?,
    };
    Some(Hostless {
        provider: provider.id.clone(),
        why: finding.statement().lines().map(str::to_owned).collect(),
        cures: finding
            .cures
            .into_iter()
            .filter(|cure| !cure.is_plain_run)
            .map(String::from)
            .collect(),
        unknown_arguments: arguments
            .iter()
            .map(|argument| argument.name.to_owned())
            .collect(),
        fate,
        deferred: reads
            .into_iter()
            .map(|read| deferred_read(survey, read))
            .collect(),
    })
}

fn fate<'a>(
    survey: &Survey<'a>,
    provider: &Provider,
    changes: impl Iterator<Item = &'a Change>,
) -> Option<Fate> {
    let of_change = |change: &Change| match change.action {
        Action::Create if survey.plan.vanished.contains(&change.address) => Fate::Gone,
        Action::Create => Fate::NotInState,
        Action::Delete => Fate::Deleted,
        Action::Replace => Fate::Replaced,
        Action::Update | Action::Nothing => Fate::Updated,
        Action::Read => Fate::Deferred,
    };
    // A data source shares the fate of the cluster that it is named after.
    let with_causes = changes.flat_map(|change| {
        unknown_inputs(survey, change)
            .into_iter()
            .filter(|input| input.is_destructive())
            .chain([change])
    });
    // The variants stand in the order of how much they rule out.
    if let Some(worst) = with_causes.map(of_change).min_by_key(|fate| *fate as u8) {
        return Some(worst);
    }
    if provider.is_unconfigured() {
        (survey.plan.ambient != Ambient::Variables).then_some(Fate::Unconfigured)
    } else {
        let is_missing = survey.plan.missing_kubeconfigs.contains(provider.name());
        (is_missing || !provider.settings.has_host).then_some(Fate::KubeconfigUnusable)
    }
}

fn cause(survey: &Survey, provider: &Provider) -> Option<Finding> {
    let Some(unknown) = provider.settings.unknown_host.first() else {
        let rules = [
            credentials_unknown::finding,
            config_path::finding,
            helm::finding,
            unconfigured::finding,
        ];
        return rules.into_iter().find_map(|rule| rule(survey, provider));
    };
    let finding = match unknown.change.action {
        Action::Read => deferred::finding(survey, provider, unknown),
        _ => host_unknown::finding(survey, provider, unknown)?,
    };
    Some(match helm::finding(survey, provider) {
        Some(recreation) if recreation.is_problem() => finding.detail(recreation.headline),
        _ => finding,
    })
}

/// The changes that leave an argument of a deferred data source unknown.
fn unknown_inputs<'a>(survey: &Survey<'a>, read: &Change) -> Vec<&'a Change> {
    let outline = &survey.plan.outline;
    let Some(declaration) = outline
        .declaration(&read.address)
        .filter(|_| read.reason == Reason::ArgumentUnknown)
    else {
        return Vec::new();
    };
    let mut inputs = Vec::new();
    for origin in outline.origins(&module_of(&read.address), &declaration.body, |_| true) {
        if let Origin::Resource { address, attribute } = origin {
            let changes = survey.index.changes.named(&address).into_iter();
            inputs.extend(changes.filter(|change| {
                change.action == Action::Delete || change.is_unknown(attribute.as_deref())
            }));
        }
    }
    inputs
}

fn deferred_read(survey: &Survey, read: &Change) -> DeferredRead {
    let inputs = unknown_inputs(survey, read);
    // `name = module.eks.cluster_id` is unknown in a replacement, but stays with that cluster.
    let is_own_cluster = |input: &&Change| input.is_destructive() && is_cluster(&input.kind);
    let follows_its_cluster = !inputs.is_empty() && inputs.iter().all(is_own_cluster);
    DeferredRead {
        address: read.address.to_string(),
        kind: read.kind.to_string(),
        may_name_another: read.reason == Reason::ArgumentUnknown && !follows_its_cluster,
        known_arguments: read.known_arguments.as_deref().cloned().unwrap_or_default(),
    }
}
