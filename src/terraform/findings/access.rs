//! `unauthorized`: the cluster does not know a provider's identity, or grants it too little.

use super::{
    cures, eks,
    errors::Errors,
    identity::{Identity, exec_argument},
};
use crate::{
    report::diagnostic::{Cure, Diagnostic, Kind},
    sys::process::paste::flag,
    terraform::{
        analysis::{PlanAnalysis, providers::Provider},
        catalog::grants_access,
        hcl::quoted,
        plan::{Action, ErrorKind, PlanFormat},
    },
};

/// The other reasons for which a cluster refuses a provider.
const OTHER_CAUSES: [Kind; 6] = [
    Kind::ArgumentUnknown,
    Kind::ClusterRenamed,
    Kind::ExecArgumentUnknown,
    Kind::ExecWithoutRole,
    Kind::ExpiringToken,
    Kind::OtherCluster,
];
const NAME_FLAGS: [&str; 3] = ["--cluster-name", "--cluster-id", "-i"];

/// What the plan and the state show of the resources that grant access.
#[derive(Clone, Copy, PartialEq)]
enum Grants {
    /// The plan creates some.
    Pending,
    /// A destroy has deleted them.
    Destroyed,
    /// Some are declared and not in the state, and the input does not show what was planned.
    Missing,
    Unchanged,
}

impl Grants {
    fn of(analysis: &PlanAnalysis) -> Self {
        let plan = &analysis.plan;
        let changes = || {
            plan.changes
                .iter()
                .filter(|change| change.changes_an_object())
        };
        let mut grants = changes().filter(|change| {
            grants_access(change.address.resource_type()) || change.destroys_aws_auth()
        });
        let only_deletes =
            changes().next().is_some() && changes().all(|change| change.action == Action::Delete);
        let are_missing = analysis.configuration.resources().any(|(address, _)| {
            grants_access(address.resource_type()) && analysis.state.named(&address).is_empty()
        });
        if analysis.environment.is_destroy || only_deletes {
            let were_deleted = grants.next().is_some() && !plan.failed_while_planning();
            if were_deleted || are_missing && analysis.environment.is_destroy {
                return Self::Destroyed;
            }
        } else if grants.any(|change| change.creates_an_object()) {
            return Self::Pending;
        }
        match are_missing && plan.form != PlanFormat::Json && !analysis.environment.is_under_run {
            true => Self::Missing,
            false => Self::Unchanged,
        }
    }
}

pub fn diagnostics(analysis: &PlanAnalysis, found: &[Diagnostic]) -> Vec<Diagnostic> {
    let groups = Errors::by_provider(analysis, |failure| {
        matches!(
            failure.symptom,
            ErrorKind::Unauthorized | ErrorKind::Forbidden
        ) && !failure.is_anonymous()
            // The bare word may be from any provider.
            && (failure.symptom == ErrorKind::Forbidden || !analysis.providers.is_empty())
    });
    let diagnostic = |errors: &Errors| {
        let grants = Grants::of(analysis);
        // Only a credential that the cluster accepts can be forbidden something.
        let is_accepted =
            (errors.failures.iter()).all(|failure| failure.symptom == ErrorKind::Forbidden);
        let has_evidence = is_accepted || matches!(grants, Grants::Pending | Grants::Destroyed);
        (has_evidence || !errors.are_explained(found, &OTHER_CAUSES))
            .then(|| refusal(analysis, errors, grants, is_accepted))
    };
    groups.iter().filter_map(diagnostic).collect()
}

fn refusal(
    analysis: &PlanAnalysis,
    errors: &Errors,
    grants: Grants,
    is_accepted: bool,
) -> Diagnostic {
    let provider = errors.readable_provider(analysis);
    let user = errors
        .failures
        .iter()
        .find_map(|failure| failure.user.as_ref());
    let identity = match user.filter(|user| user.starts_with("arn:")) {
        Some(arn) => Some(Identity::Arn(arn.clone())),
        None => provider.and_then(|provider| Identity::of(analysis, provider)),
    };
    let name = cluster_name(analysis, provider);
    let may_be_eks = provider.is_none_or(|provider| !provider.settings.has_host) && name.is_some();
    let identity =
        identity.or((may_be_eks || grants != Grants::Unchanged).then_some(Identity::Unknown));
    let who = match (&identity, user) {
        (Some(Identity::Arn(name) | Identity::Expression(name)), _) | (_, Some(name)) => {
            format!("`{name}`, the identity of {}", errors.subject())
        }
        _ => format!("the identity of {}", errors.subject()),
    };
    let cluster = name
        .filter(|_| identity.is_some())
        .map_or(String::new(), |name| format!(" `{name}`"));
    let headline = match is_accepted {
        true => format!("the cluster{cluster} grants too little to {who}"),
        false => format!("the cluster{cluster} does not admit {who}"),
    };
    let found = errors.finding(Kind::Unauthorized, headline);
    let Some(identity) = identity else {
        return match is_accepted {
            true => found.advise("have an administrator of the cluster bind that user to a role that allows what Terraform's error names"),
            false => found
                .detail("the credential may have expired or be for another cluster, or the cluster may not know this identity")
                .advise("for EKS, run `kubemoor doctor --cluster-name NAME` with the profile or the role that the provider uses; otherwise renew the credential"),
        };
    };
    // The subcommand is not always the user's: a grant is applied even on the way to a destroy.
    let converge = |subcommand, advice| {
        let cure = || cures::under_run(analysis, advice, &["--converge".to_owned()], subcommand);
        (!analysis.environment.is_under_converge).then(cure)
    };
    let mut found = match grants {
        Grants::Destroyed => found
            .detail("a destroy or an unfinished replacement has removed the access to the cluster before the resources on it, because Terraform sees no dependency between them")
            .cure(converge("destroy", "finish the destroy")),
        Grants::Pending => found
            .detail("this plan creates access entries or their policies; Terraform does not wait for them, and EKS takes some seconds to honour them")
            .cure(converge("apply", "apply in stages, which waits until the cluster admits the provider")),
        _ if is_accepted => found.detail("the identity has no access policy that allows what Terraform's error names"),
        _ => found.detail("the identity probably has no access entry"),
    }
    .inferred(!is_accepted);
    if grants == Grants::Missing {
        found = found.cure(converge(
            "destroy",
            "if a destroy has stopped halfway, finish it",
        ));
    }
    if matches!(identity, Identity::Unknown) {
        found = found.cure(name.map(|name| ask_doctor(analysis, provider, name)));
    }
    let cluster = provider.and_then(|provider| name_as_hcl(analysis, provider));
    let cluster = cluster.unwrap_or_else(|| quoted(name.unwrap_or("<CLUSTER NAME>")));
    let condition = match grants {
        Grants::Pending | Grants::Destroyed => {
            "if the configuration grants this identity no access, make"
        }
        _ => "make",
    };
    let existing = if is_accepted {
        "; if it already has an access entry, leave out that block and the depends_on"
    } else {
        ""
    };
    let advice = format!(
        "{condition} the identity an administrator of the cluster by adding this beside the provider's block{existing}"
    );
    let found = found.cure(Cure::hcl(advice, grant(&identity, &cluster)));
    match grants {
        Grants::Pending | Grants::Destroyed => found,
        _ => found.cure(converge(
            "apply",
            "then apply that before the resources on the cluster",
        )),
    }
}

fn cluster_name<'a>(analysis: &'a PlanAnalysis, provider: Option<&'a Provider>) -> Option<&'a str> {
    let of_host = provider.and_then(|provider| eks::name_of(analysis, eks::cluster_of(provider)?));
    let of_plugin = || exec_argument(analysis, provider?, &NAME_FLAGS)?.text();
    let only = || Some(analysis.only_eks_cluster()?.1);
    of_host.or_else(of_plugin).or_else(only)
}

/// A reference is better than the name itself, as it makes Terraform create the cluster first.
fn name_as_hcl(analysis: &PlanAnalysis, provider: &Provider) -> Option<String> {
    eks::beside_host(analysis, provider, "name", "cluster_name")
        .or_else(|| exec_argument(analysis, provider, &NAME_FLAGS)?.source())
}

/// Without flags, `doctor` would check the current context, which may be another identity's.
fn ask_doctor(analysis: &PlanAnalysis, provider: Option<&Provider>, cluster: &str) -> Cure {
    let mut words = vec![flag("--cluster-name", cluster)];
    for name in [
        "--region",
        "--profile",
        "--sso-session",
        "--sso-account",
        "--sso-role",
    ] {
        let value =
            provider.and_then(|provider| exec_argument(analysis, provider, &[name])?.text());
        words.extend(value.map(|value| flag(name, value)));
    }
    Cure::guided(
        "to see the identity's ARN, run this with the AWS credentials that the provider has",
        format!("kubemoor doctor {}", words.join(" ")),
    )
}

/// `cluster` is HCL for the cluster's name.
fn grant(identity: &Identity, cluster: &str) -> String {
    let policy = eks::admin_policy(identity.arn());
    let arn = match identity {
        Identity::Arn(arn) => quoted(arn),
        Identity::Expression(role) => role.clone(),
        Identity::Unknown => quoted("<ARN OF THE IDENTITY>"),
    };
    // An access entry needs the role's own ARN with its path, which a session's ARN leaves out. The data
    // source looks that up, and returns any other ARN as it is.
    let may_be_a_session = matches!(identity, Identity::Unknown) || arn.contains(":assumed-role/");
    let (lookup, principal) = match may_be_a_session {
        true => (
            format!("data \"aws_iam_session_context\" \"terraform\" {{\n  arn = {arn}\n}}\n"),
            "data.aws_iam_session_context.terraform.issuer_arn".to_owned(),
        ),
        false => (String::new(), arn),
    };
    format!(
        r#"{lookup}resource "aws_eks_access_entry" "terraform" {{
  cluster_name  = {cluster}
  principal_arn = {principal}
}}
resource "aws_eks_access_policy_association" "terraform" {{
  cluster_name  = {cluster}
  principal_arn = {principal}
  policy_arn    = {policy}
  access_scope {{ type = "cluster" }}
  depends_on = [aws_eks_access_entry.terraform]
}}"#
    )
}
