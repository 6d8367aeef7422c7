//! The diagnostics of what a plan destroys: `cluster-replaced`, `cluster-deleted`, `cluster-damaged`,
//! `cluster-unproven` and `aws-auth-deleted`.

use super::{cluster_deleted, cluster_replaced, cures, renames::Renames, wording};
use crate::{
    diagnostic::{Cure, Diagnostic, Kind},
    error::Code,
    process::paste::shell_word,
    terraform::{
        catalog::is_cluster,
        connection::{Fate, Provider},
        consent::{Allowance, looks_like_a_destroy},
        evidence::Evidence,
        losses::{self, Harm, Loss},
        plan::{Action, Change},
    },
};

pub fn of_losses(evidence: &Evidence, losses: &[Loss]) -> Vec<Diagnostic> {
    let (renames, is_destroy) = (Renames::new(evidence), looks_like_a_destroy(evidence));
    let diagnostic = |loss: &Loss| {
        let (change, address) = (&*loss.change, &loss.change.address);
        let is_on_it = |provider: &&Provider| loss.providers.contains(&provider.id.name);
        let providers: Vec<_> = evidence.providers.iter().filter(is_on_it).collect();
        let mut found = match &loss.harm {
            Harm::Held { cluster, attribute } => destroys(Kind::ClusterDamaged, change)
                .detail(format!("the cluster `{cluster}` stays, and still uses it in `{attribute}`"))
                .advise("to keep it, undo that change; an ignore_changes on the cluster does not keep what the cluster uses"),
            Harm::Unproven => destroys(Kind::ClusterUnproven, change)
                .detail(format!(
                    "{} from something that kubemoor cannot follow to its end, so this may be its cluster",
                    wording::take_their_host(&providers)
                ))
                .detail("without kubemoor's help this plan would have failed"),
            Harm::Cluster if is_destroy => cluster_deleted::begin(change, "as part of a destroy")
                .detail("a destroy is consent only for what its targets name, and a saved plan does not show them")
                .inferred(true),
            Harm::Cluster => {
                let found = match change.action {
                    Action::Replace => cluster_replaced::diagnostic(evidence, change, &renames),
                    _ => cluster_deleted::diagnostic(evidence, change, &providers, &renames),
                };
                let found = found.affecting(&loss.objects);
                with_providers(found, evidence, change, &providers)
                    .inferred(!is_cluster(address.kind()))
            }
        };
        found.subject.providers = loss.providers.clone();
        let flag = format!("--allow-cluster-replacement={}", Allowance::of(change));
        (found.resource(address).affecting(&loss.objects))
            .at(evidence.configuration.place_of(address))
            .cure(Cure::guided(
                "if it is meant, pass to kubemoor",
                shell_word(&flag),
            ))
    };
    losses.iter().map(diagnostic).collect()
}

pub fn verb(change: &Change) -> &'static str {
    match change.action {
        Action::Replace => "replaces",
        _ => "deletes",
    }
}

fn destroys(kind: Kind, change: &Change) -> Diagnostic {
    let headline = format!("the plan {} `{}`", verb(change), change.address);
    Diagnostic::of_kind(kind, Some(Code::Destructive), headline)
}

/// Adds what becomes of the providers that take their host from this cluster.
fn with_providers(
    found: Diagnostic,
    evidence: &Evidence,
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
        return found.detail(format!("{subject} from it"));
    };
    let verb = if providers.len() == 1 { "has" } else { "have" };
    let is_renamed = matches!(first.fate(), Some(Fate::Gone | Fate::NotInState));
    let found = found.inferred(cause.inferred || is_renamed).detail(format!(
        "{subject} from `{}`, and so {verb} none in this plan",
        cause.value()
    ));
    let state_can_help = wording::have_failed(providers) && !is_renamed;
    wording::with_symptom(found, evidence, providers)
        .cure(cures::run(evidence).filter(|_| state_can_help))
}

/// That config map is what lets nodes and people into an EKS cluster.
pub fn aws_auth(evidence: &Evidence) -> Option<Diagnostic> {
    let is_aws_auth =
        |id: &str| id == "kube-system/aws-auth" || id.ends_with("/kube-system/configmaps/aws-auth");
    let deleted = evidence.destroyed().find(|change| {
        let is_object = change.address.kind().starts_with("kube");
        let mut ids = change
            .before()
            .into_iter()
            .flat_map(|before| before.identifiers());
        change.action == Action::Delete && is_object && ids.any(is_aws_auth)
    })?;
    let address = &deleted.address;
    let goes_too = |loss: &Loss| loss.harm == Harm::Cluster && loss.objects.contains(address);
    let headline = format!("the plan deletes `{address}`, the aws-auth of a cluster that stays");
    let found = Diagnostic::of_kind(Kind::AwsAuthDeleted, None, headline)
        .detail("nodes and roles that only this config map admits are then locked out")
        .resource(address)
        .advise("unless access entries admit them all, keep it, or take it out of the state without deleting it");
    (!losses::find(evidence).iter().any(goes_too)).then_some(found)
}
