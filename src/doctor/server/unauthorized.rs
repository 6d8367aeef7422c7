//! Why the API server answered 401, which it never says itself.

use super::{earlier_steps::EarlierSteps, sts_override};
use crate::{
    aws::arn::Arn,
    doctor::identity::{Principal, StsAnswer},
    kubernetes::exec::Credential,
    report::{
        Code,
        diagnostic::{Cure, Diagnostic},
        text::server_identity,
    },
    sys::process::paste::{flag, shell_word},
};

pub fn refused(cause: &str) -> Diagnostic {
    Diagnostic::problem(Code::Denied, format!("401 Unauthorized: {cause}"))
}

pub fn diagnose(credential: &Credential, earlier: &EarlierSteps) -> Diagnostic {
    if earlier.eks.mismatch.is_none()
        && let Some(diagnostic) = sts_override::in_token(credential, earlier)
    {
        return diagnostic;
    }
    let Some(principal) = earlier.principal else {
        return refused("the server does not accept this credential")
            .detail("the credential has probably expired or been revoked")
            .advise("get a new kubeconfig entry from the cluster's provider or administrator");
    };
    let eks = earlier.eks;
    if let Some(known) = &eks.mismatch {
        return Diagnostic {
            headline: refused(&known.headline).headline,
            ..known.clone()
        };
    }
    let arn = match &principal.sts_answer {
        StsAnswer::Accepted { arn } => arn,
        StsAnswer::Skewed { .. } => {
            return refused("the token's time is wrong, because this machine's clock is off")
                .advise("synchronise the clock");
        }
        StsAnswer::Rejected => {
            return refused("the credentials are revoked or wrong")
                .detail("STS rejects them too")
                .advise("replace the credentials, and remove cached sessions with `kubemoor cache clear`");
        }
        StsAnswer::Unknown => {
            return refused("the cause is unknown, because STS could not be reached")
                .advise("fix the problem of the identity step first");
        }
    };

    let target = &principal.signer.target;
    if let (Some(subject), Some(cluster)) = (earlier.subject, &eks.cluster)
        && cluster.token_id.is_some()
        && !target.is_id
    {
        return refused("the token names the cluster, but an Outposts local cluster wants its id")
            .cure(subject.rewrite(&cluster.arn, target, earlier.environment));
    }
    // An access entry would be made in whichever cluster EKS has under this name, and not in this server.
    let is_another_server = eks.cluster.as_ref().is_none_or(|cluster| {
        let written = earlier.subject.map(|subject| subject.bodies.server());
        written.is_some_and(|server| server_identity(server) != server_identity(&cluster.endpoint))
    });
    if eks.has_problem && is_another_server {
        return refused("the server is not a cluster that EKS knows under these credentials")
            .advise("fix the problem of the cluster step first");
    }
    if eks.reads_only_aws_auth {
        return not_in_aws_auth(arn);
    }
    sts_override::unconfirmed_identity(principal, earlier)
        .unwrap_or_else(|| no_access_entry(arn, principal, earlier))
}

/// `aws-auth` wants a role's ARN without its path, which is just what a session's ARN tells.
fn not_in_aws_auth(caller: &str) -> Diagnostic {
    let role = Arn::parse(caller).and_then(|arn| {
        let name = arn.assumed_role()?;
        Some(format!(
            "arn:{}:iam::{}:role/{name}",
            arn.partition, arn.account
        ))
    });
    let (list, item) = match role {
        Some(role) => ("mapRoles", format!("rolearn: {role}")),
        None => ("mapUsers", format!("userarn: {caller}")),
    };
    refused("the cluster's aws-auth ConfigMap does not have this identity")
        .detail(format!("AWS accepts {caller}"))
        .detail("the cluster's authenticationMode is CONFIG_MAP, so only aws-auth counts")
        .advise(format!(
            "have a cluster administrator add `{item}`, with a username and groups, to `{list}` of aws-auth in kube-system"
        ))
}

fn no_access_entry(caller: &str, principal: &Principal, earlier: &EarlierSteps) -> Diagnostic {
    let target = &principal.signer.target;
    let described = earlier.eks.cluster.as_ref();
    let name = described.map_or(&target.name, |cluster| &cluster.name);
    let cluster_arn = described
        .map(|cluster| cluster.arn.as_str())
        .or_else(|| earlier.subject?.cluster_arn());
    let region = match cluster_arn.and_then(Arn::parse) {
        Some(arn) => Some(arn.region),
        None => principal.session.region().ok(),
    };

    let mut flags = vec![flag("--cluster-name", name)];
    flags.extend(region.map(|region| flag("--region", region)));
    flags.push(principal_flag(caller, target.identity.role_arn.as_deref()));
    let flags = flags.join(" ");
    let partition = Arn::parse(caller).map_or("aws", |arn| arn.partition);
    let policy = format!("arn:{partition}:eks::aws:cluster-access-policy/AmazonEKSViewPolicy");
    refused("the cluster has no access entry for this identity")
        .detail(format!("AWS accepts {caller}"))
        .cure(Cure::guided(
            "have a cluster administrator create the access entry",
            format!("aws eks create-access-entry {flags}"),
        ))
        .cure(Cure::guided(
            "then grant the identity a policy, such as this read-only one",
            format!(
                "aws eks associate-access-policy {flags} {} --access-scope type=cluster",
                flag("--policy-arn", &policy)
            ),
        ))
}

/// A session's ARN lacks the role's path, which an access entry needs and only IAM can give.
fn principal_flag(caller: &str, known_role: Option<&str>) -> String {
    let assumed = Arn::parse(caller).and_then(|arn| arn.assumed_role());
    match (assumed, known_role) {
        (None, _) => flag("--principal-arn", caller),
        (Some(_), Some(role)) => flag("--principal-arn", role),
        (Some(name), None) => format!(
            "--principal-arn \"$(aws iam get-role --role-name {} --query Role.Arn --output text)\"",
            shell_word(name)
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_entry_is_for_the_role_and_never_for_its_session() {
        let session = "arn:aws:sts::111122223333:assumed-role/ops/me";
        let role = "arn:aws:iam::111122223333:role/team/ops";
        assert!(principal_flag(session, Some(role)).contains(role));
        assert!(principal_flag(session, None).contains("get-role --role-name ops "));
    }
}
