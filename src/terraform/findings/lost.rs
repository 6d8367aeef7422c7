//! The diagnostics of what a plan destroys: `cluster-replaced`, `cluster-deleted`, `cluster-damaged`,
//! `cluster-unproven`, `access-removed` and `aws-auth-deleted`.

use super::{
    cluster_creator::principal, cluster_deleted, cluster_replaced, cures, renames::Renames, wording,
};
use crate::{
    report::{
        Code,
        diagnostic::{Cure, Diagnostic, Kind},
    },
    terraform::{
        analysis::{
            PlanAnalysis,
            losses::{self, Harm, Loss},
            permissions::{AllowedReplacement, looks_like_a_destroy},
            providers::Provider,
        },
        plan::{Action, Change},
    },
};

pub fn of_losses(analysis: &PlanAnalysis, losses: &[Loss]) -> Vec<Diagnostic> {
    let (renames, is_destroy) = (Renames::new(analysis), looks_like_a_destroy(analysis));
    let diagnostic = |loss: &Loss| {
        let (change, address) = (&*loss.change, &loss.change.address);
        let is_on_it = |provider: &&Provider| loss.providers.contains(&provider.id.name);
        let providers: Vec<_> = analysis.providers.iter().filter(is_on_it).collect();
        let mut found = match &loss.harm {
            Harm::Held { cluster, attribute } => destroys(Kind::ClusterDamaged, change)
                .detail(format!("the cluster `{cluster}` stays, and still uses it in `{attribute}`"))
                .advise("to keep this resource, undo that change; ignore_changes on the cluster would not stop Terraform from destroying it"),
            Harm::Encloses { cluster } => destroys(Kind::ClusterDamaged, change)
                .detail(format!("the cluster `{cluster}` is inside it, and would be deleted with it"))
                .advise("to keep the cluster, undo that change"),
            Harm::Unproven => unproven(analysis, change, &providers),
            Harm::Access => access_removed(change),
            Harm::Cluster if is_destroy => cluster_deleted::begin(change, "as part of a destroy")
                .detail("a destroy may delete a cluster without a flag only if its targets name the cluster, and a saved plan does not show its targets")
                .inferred(true),
            Harm::Cluster => {
                let found = match change.action {
                    Action::Replace => cluster_replaced::diagnostic(analysis, change, &renames),
                    _ => cluster_deleted::diagnostic(analysis, change, &providers, &renames),
                };
                let found = found.affecting(&loss.objects);
                with_providers(found, analysis, change, &providers)
                    .inferred(!change.is_cluster)
            }
        };
        found.subject.providers = loss.providers.clone();
        let advice = "to allow this plan anyway, pass this flag to kubemoor";
        (found.resource(address).affecting(&loss.objects))
            .at(analysis.configuration.place_of(address))
            .cure(Cure::guided(advice, AllowedReplacement::of(change).flag()))
    };
    losses.iter().map(diagnostic).collect()
}

fn destroys(kind: Kind, change: &Change) -> Diagnostic {
    let headline = format!("the plan {} `{}`", change.verb(), change.address);
    Diagnostic::of_kind(kind, Some(Code::Destructive), headline)
}

fn unproven(analysis: &PlanAnalysis, change: &Change, providers: &[&Provider]) -> Diagnostic {
    let mut found = destroys(Kind::ClusterUnproven, change).detail(format!(
        "{} from a value that kubemoor cannot trace, so this may be its cluster",
        wording::take_their_host(providers)
    ));
    if !providers.iter().any(|provider| provider.is_untraced) {
        return found;
    }
    for unread in &analysis.configuration.unread {
        found = found.detail(format!("kubemoor could not read {unread}"));
    }
    if analysis.configuration.unread.is_empty() {
        found = found.detail(format!(
            "the host comes through a local or an output that kubemoor did not find in the Terraform files in {}",
            analysis.environment.directory.display()
        ));
    }
    found
}

fn access_removed(change: &Change) -> Diagnostic {
    let effect = match (principal(change.before()), principal(change.after())) {
        (Some(old), Some(new)) if old != new => {
            format!("that would take access to the cluster away from {old}, and give it to {new}")
        }
        (Some(old), _) => format!("that would take access to the cluster away from {old}"),
        (None, _) => "that may take someone's access to the cluster away".to_owned(),
    };
    let (verb, address) = (change.verb(), &change.address);
    let headline = format!("a stage of --converge {verb} `{address}`");
    Diagnostic::of_kind(Kind::AccessRemoved, Some(Code::Destructive), headline)
        .detail(effect)
        .advise("run Terraform as an identity that the cluster admits, or have such an identity add an access entry for yours")
}

/// Adds what becomes of the providers that take their host from this cluster.
fn with_providers(
    found: Diagnostic,
    analysis: &PlanAnalysis,
    cluster: &Change,
    providers: &[&Provider],
) -> Diagnostic {
    let Some(first) = providers.first() else {
        return found;
    };
    let subject = wording::take_their_host(providers);
    let mut causes = first.causes().iter();
    let own = causes.find(|cause| cause.change.address == cluster.address);
    let Some(cause) = own.or(first.causes().first()) else {
        return found.detail(format!("{subject} from this cluster"));
    };
    let verb = if providers.len() == 1 { "has" } else { "have" };
    let is_renamed = first.awaits_its_cluster();
    let found = found.inferred(cause.inferred || is_renamed).detail(format!(
        "{subject} from `{}`, and so {verb} no host while planning",
        cause.value()
    ));
    let state_can_help = wording::have_failed(providers) && !is_renamed;
    wording::with_symptom(found, analysis, providers)
        .cure(cures::run(analysis).filter(|_| state_can_help))
}

/// The aws-auth ConfigMap is what lets nodes and people into an EKS cluster.
pub fn aws_auth(analysis: &PlanAnalysis) -> Option<Diagnostic> {
    let deleted = (analysis.destroyed())
        .find(|change| change.action == Action::Delete && change.destroys_aws_auth())?;
    let address = &deleted.address;
    let goes_too = |loss: &Loss| loss.harm == Harm::Cluster && loss.objects.contains(address);
    let headline =
        format!("the plan deletes `{address}`, the aws-auth ConfigMap of a cluster that stays");
    let found = Diagnostic::of_kind(Kind::AwsAuthDeleted, None, headline)
        .detail("nodes and roles that have access only through this ConfigMap would be locked out")
        .resource(address)
        .advise("unless they all have EKS access entries, keep the ConfigMap, or remove it from the state without deleting it");
    (!losses::find(analysis).iter().any(goes_too)).then_some(found)
}
