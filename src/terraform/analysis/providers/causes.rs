//! The planned changes that leave a provider's settings unknown, and what becomes of its cluster.

use super::settings::Settings;
use crate::terraform::{
    address::Address,
    analysis::PlanAnalysis,
    catalog::{issues_credentials, repeated_argument},
    config::{Configuration, Origin, Resource},
    plan::{Action, Change, PlanFormat, Reason},
};
use std::{collections::HashSet, rc::Rc};

#[derive(Clone)]
pub struct Cause {
    pub change: Rc<Change>,
    pub attribute: Option<String>,
    /// It is a guess, because the setting comes through a local or an output that we have not read.
    pub inferred: bool,
}

impl Cause {
    pub(super) fn new(change: &Rc<Change>, attribute: Option<&str>) -> Self {
        Self {
            change: change.clone(),
            attribute: attribute.map(str::to_owned),
            inferred: false,
        }
    }

    pub fn value(&self) -> String {
        match &self.attribute {
            Some(attribute) => format!("{}.{attribute}", self.change.address),
            None => self.change.address.to_string(),
        }
    }
}

/// What the plan does to the resource that a host comes from. If there are several, the variant that
/// comes first here counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClusterChange {
    /// It was deleted outside Terraform.
    DeletedOutside,
    Created,
    Deleted,
    Replaced,
    Updated,
    /// It is a data source that is not read until apply.
    Deferred,
    /// No saved plan shows it.
    Unknown,
}

impl ClusterChange {
    /// Whether the cluster does not exist yet.
    pub fn is_to_come(self) -> bool {
        matches!(self, Self::DeletedOutside | Self::Created)
    }

    /// Whether the plan creates the cluster. A deferred data source hides which cluster that is, and then
    /// any new cluster counts.
    pub fn is_new(self, analysis: &PlanAnalysis) -> bool {
        self.is_to_come() || self == Self::Deferred && analysis.creates_a_cluster()
    }

    /// A data source counts as changed in the same way as the cluster that it reads.
    pub fn of(causes: &[Cause], lineage: &[Rc<Change>], analysis: &PlanAnalysis) -> Self {
        let cluster_change = |change: &Rc<Change>| match change.action {
            Action::Create if analysis.plan.deleted_outside.contains(&change.address) => {
                Self::DeletedOutside
            }
            Action::Create => Self::Created,
            Action::Delete => Self::Deleted,
            Action::Replace => Self::Replaced,
            Action::Update | Action::Nothing => Self::Updated,
            Action::Read => Self::Deferred,
        };
        let is_direct =
            |cause: &Cause| !matches!(cause.change.action, Action::Read | Action::Update);
        let behind = lineage.iter().filter(|change| {
            let is_made_or_lost = change.is_destructive() || change.action == Action::Create;
            is_made_or_lost && !change.deposed && !causes.iter().any(is_direct)
        });
        let changes = causes.iter().map(|cause| &cause.change).chain(behind);
        changes.map(cluster_change).min().unwrap_or(Self::Unknown)
    }
}

/// Everything that a setting's value passes through.
#[derive(Default)]
pub struct Lineage {
    pub changes: Vec<Rc<Change>>,
    /// The resources that only issue credentials or repeat another's value, and so are no cluster.
    pub relays: Vec<Address>,
    /// The value comes through a local or an output that is in none of the files that we read.
    pub has_gap: bool,
}

/// Follows a setting through data sources, and through resources that only pass a value on, to the
/// first thing that is a cluster or that the plan makes or destroys.
pub fn lineage(origins: &[Origin], analysis: &PlanAnalysis) -> Lineage {
    let (mut lineage, mut seen) = (Lineage::default(), HashSet::new());
    let mut pending = origins.to_vec();
    while let Some(origin) = pending.pop() {
        lineage.has_gap |= origin == Origin::Untraced;
        // Two fields of one relay may come from different resources.
        let Some(address) = origin.address().filter(|_| seen.insert(origin.clone())) else {
            continue;
        };
        let changes = analysis.changes.named(address);
        let is_cluster = changes.iter().any(|change| change.is_cluster);
        let passes_on = |change: &&Rc<Change>| {
            change.action == Action::Update && change.is_unknown(origin.attribute())
        };
        if let Some(relayed) = relayed_origins(&origin, &analysis.configuration) {
            pending.extend(relayed);
            lineage.relays.push(address.clone());
        } else if address.is_data() || !is_cluster && changes.iter().any(passes_on) {
            let mut inputs = analysis.configuration.origins_of_inputs(address);
            // What a cluster's data source reads is known by its name, wherever that comes from.
            let is_named = (analysis.clusters.iter()).any(|known| address.covers(&known.address));
            inputs.retain(|input| *input != Origin::Untraced || !is_named);
            pending.extend(inputs);
            (lineage.changes).extend(clusters_read_by(address, analysis).cloned());
        }
        lineage.changes.extend(changes.into_iter().cloned());
    }
    let mut listed = HashSet::new();
    (lineage.changes).retain(|change| listed.insert(Rc::as_ptr(change)));
    lineage
}

/// Where a relay has the value from. `None` if the resource may be a cluster itself.
fn relayed_origins(origin: &Origin, configuration: &Configuration) -> Option<Vec<Origin>> {
    let (address, field) = match origin {
        Origin::Resource { address, field, .. } if !address.is_data() => {
            (address, field.as_deref())
        }
        _ => return None,
    };
    let is_issuer = issues_credentials(address.resource_type());
    let Some(Resource { block, .. }) = configuration.resource(address) else {
        return is_issuer.then(Vec::new);
    };
    let scope = configuration.scope(&address.module(), &block.body);
    if is_issuer {
        // Its other arguments, such as a timer that renews the credentials, say nothing of the cluster.
        let names = block.body.names().filter(|name| name.contains("cluster"));
        return Some(scope.origins(names.flat_map(|name| block.body.values_of(name))));
    }
    let argument = repeated_argument(address.resource_type(), origin.attribute()?)?;
    let origins = scope.origins_of_part(block.body.get(argument), field, |_| true);
    // A provisioner may make a cluster, and only the files show whether there is one.
    let has_no_provisioner = block.at.is_some() && !block.body.has("provisioner");
    let has_a_source = origins.iter().any(|origin| origin.address().is_some());
    (has_no_provisioner && has_a_source).then_some(origins)
}

/// The managed clusters that a data source reads by their name.
fn clusters_read_by<'a>(
    read: &'a Address,
    analysis: &'a PlanAnalysis,
) -> impl Iterator<Item = &'a Rc<Change>> {
    let planned = || analysis.changes.only(read)?.cluster_name();
    let name = planned().or_else(|| analysis.state.only(read)?.cluster_name());
    analysis.cluster_changes.iter().filter(move |change| {
        let is_alike =
            change.address.resource_type() == read.resource_type() && !change.address.is_data();
        is_alike && name.is_some() && [change.cluster_name(), change.new_name()].contains(&name)
    })
}

pub(super) fn of_host(settings: &Settings, analysis: &PlanAnalysis) -> Vec<Cause> {
    let mut causes = of_origins(&settings.host_origins, analysis);
    if settings.host_origins.contains(&Origin::Untraced) {
        let mut guesses: Vec<_> = analysis.cluster_changes.iter().collect();
        guesses.retain(|guess| guess.action != Action::Update);
        // A data source is deferred whenever its cluster changes, so it is the weaker guess.
        if analysis.lacks_configuration() && guesses.iter().any(|guess| guess.changes_an_object()) {
            guesses.retain(|guess| guess.changes_an_object());
        }
        causes.extend(guesses.into_iter().map(|guess| Cause {
            inferred: true,
            ..Cause::new(guess, None)
        }));
    }
    // A stream does not list unknown attributes, and a log hides the sensitive ones.
    let is_made_anew = |cause: &Cause| {
        (cause.change.creates_an_object() || cause.change.action == Action::Read)
            && analysis.plan.form != PlanFormat::Json
    };
    let mut seen = HashSet::new();
    causes.retain(|cause| {
        (is_made_anew(cause) || leaves_unknown(cause, analysis))
            && seen.insert(cause.change.address.clone())
    });
    causes
}

pub(super) fn of_other_settings(
    settings: &Settings,
    analysis: &PlanAnalysis,
) -> Vec<(String, Cause)> {
    let first_cause = |(name, origins): &(String, Vec<Origin>)| {
        let mut causes = of_origins(origins, analysis).into_iter();
        let cause = causes.find(|cause| leaves_unknown(cause, analysis))?;
        Some((name.clone(), cause))
    };
    let others = settings.origins.iter().filter(|_| !settings.is_rescued);
    others.filter_map(first_cause).collect()
}

fn of_origins(origins: &[Origin], analysis: &PlanAnalysis) -> Vec<Cause> {
    let causes_of = |origin: &Origin| {
        let changes = analysis.changes.named(origin.address()?).into_iter();
        Some(Vec::from_iter(
            changes.map(|change| Cause::new(change, origin.attribute())),
        ))
    };
    origins.iter().filter_map(causes_of).flatten().collect()
}

fn leaves_unknown(cause: &Cause, analysis: &PlanAnalysis) -> bool {
    let change = &cause.change;
    match change.action {
        // In a destroy that was asked for, which gives no reason, values stay known.
        Action::Delete => {
            !change.deposed && (change.reason != Reason::NotGiven || !analysis.plan.gives_reasons())
        }
        _ => change.is_unknown(cause.attribute.as_deref()),
    }
}
