//! Step 4: what EKS says of the cluster, and whether the context agrees.
//!
//! Clusters in two accounts or regions often share a name. So accounts are compared before anything
//! else, and a context is only ever rewritten for the cluster that it is known to be for.

use super::{
    identity::{self, Principal, open_session},
    step::StepReport,
    subject::{Inquiry, Subject},
};
use crate::{
    aws::{
        Session,
        arn::Arn,
        eks::{Description, EksCluster},
        target::Target,
    },
    eks::{client, lookup},
    report::{
        Code, Error,
        diagnostic::{Cure, Diagnostic},
        text::{safe_url, server_identity},
    },
    sys::environment::Environment,
};
use std::collections::BTreeSet;

/// What this step has found, for the API server step.
#[derive(Default)]
pub struct EksFacts {
    pub cluster: Option<EksCluster>,
    /// Set if the credentials are for another account, or the token for another cluster, than the context.
    pub mismatch: Option<Diagnostic>,
    /// The cluster is gone, not ready, or not as the file says, which explains a server out of reach.
    pub has_problem: bool,
    pub reads_only_aws_auth: bool,
}

pub fn check(
    principal: Option<&Principal>,
    subject: Option<&Subject>,
    inquiry: &Inquiry,
) -> (StepReport, EksFacts) {
    let mut facts = EksFacts::default();
    if inquiry.offline {
        return (StepReport::not_reached("--offline"), facts);
    }
    let caller = principal.and_then(|principal| principal.sts_answer.arn());
    let (Some(principal), Some(caller)) = (principal, caller) else {
        let step = StepReport::not_reached(
            "this step needs an EKS context whose AWS identity was checked",
        );
        return (step, facts);
    };

    let mut step = StepReport::default();
    let account = Arn::parse(caller).map_or("", |arn| arn.account);
    facts.mismatch = subject.and_then(|subject| other_account(subject, account));
    if let Some(diagnostic) = &facts.mismatch {
        // A cluster may admit another account's principal, so only the API server can make it a failure.
        step.note(diagnostic.clone().into_warning());
        return (step, facts);
    }

    // A token is valid whichever region signs it, so the entry's region need not be the cluster's.
    let other_region = subject
        .and_then(|subject| Some(Arn::parse(subject.cluster_arn()?)?.region))
        .filter(|region| principal.session.region().ok() != Some(region));
    let reopened = other_region.map(|region| open_session(principal.signer, Some(region), inquiry));
    let Some(reopened) = step.attempt(reopened.transpose()) else {
        return (step, facts);
    };
    let search = ClusterSearch {
        principal,
        session: reopened.as_ref().unwrap_or(&principal.session),
        account,
        subject,
        inquiry,
    };
    search.run(&mut step, &mut facts);
    (step, facts)
}

fn other_account(subject: &Subject, account: &str) -> Option<Diagnostic> {
    let wanted = Arn::parse(subject.cluster_arn()?)?.account;
    let headline = format!(
        "the credentials are for account {account}, and context `{}` is for account {wanted}",
        subject.name
    );
    (wanted != account).then(|| {
        Diagnostic::problem(Code::Denied, headline)
            .detail("so the context was not compared with EKS")
            .advise(format!(
                "unless the cluster admits this identity on purpose, use the credentials of account {wanted}"
            ))
    })
}

struct ClusterSearch<'a> {
    principal: &'a Principal<'a>,
    /// In the cluster's region.
    session: &'a Session,
    account: &'a str,
    subject: Option<&'a Subject>,
    inquiry: &'a Inquiry,
}

impl ClusterSearch<'_> {
    fn target(&self) -> &Target {
        &self.principal.signer.target
    }

    fn diagnose(&self, error: &Error) -> Diagnostic {
        let program = self.principal.signer.program;
        identity::diagnose(error, program, self.inquiry.flags.refresh)
    }

    fn run(&self, step: &mut StepReport, facts: &mut EksFacts) {
        let described = lookup::describe(self.session, self.target());
        let description = described.as_ref().ok().and_then(Option::as_ref);
        if let Some(description) = description {
            step.fact(format!("{} is {}", description.arn, description.status));
            facts.reads_only_aws_auth = description.reads_only_aws_auth;
        }
        facts.mismatch = self
            .subject
            .and_then(|subject| self.other_cluster(subject, description));
        if let Some(diagnostic) = &facts.mismatch {
            return step.note(diagnostic.clone());
        }
        match described {
            Err(error) => return step.note(self.not_described(error)),
            Ok(None) => step.note(self.not_found()),
            Ok(Some(description)) => facts.cluster = step.attempt(self.usable(&description)),
        }
        if let (Some(subject), Some(cluster)) = (self.subject, &facts.cluster) {
            let environment = &self.inquiry.environment;
            step.note_all(compare(subject, cluster, self.target(), environment));
        }
        facts.has_problem = !step.diagnostics().is_empty();
    }

    fn not_described(&self, error: Error) -> Diagnostic {
        // A role that is only for Kubernetes often may not describe the cluster, and need not.
        let is_optional =
            self.subject.is_some() && [Code::Denied, Code::Credentials].contains(&error.code);
        if !is_optional {
            return self.diagnose(&error);
        }
        Diagnostic::cause_of(&error.about("not checked"))
            .into_warning()
            .advise(
                "the exec plugin does not need this check; to enable it, allow eks:DescribeCluster and set a region",
            )
    }

    fn not_found(&self) -> Diagnostic {
        let error = self.session.not_found(&self.target().name);
        let searched = format!("account {} was searched", self.account);
        let Some(subject) = self.subject else {
            return Diagnostic::from(error).detail(searched);
        };
        let mut diagnostic = Diagnostic::cause_of(&error).detail(searched);
        if subject.cluster_arn().is_none() {
            diagnostic = diagnostic
                .detail("the context does not say which account it is for")
                .advise("check that the credentials and the region are those of the cluster");
        }
        diagnostic.cure(subject.remove_if_deleted())
    }

    fn usable(&self, description: &Description) -> Result<EksCluster, Diagnostic> {
        description.usable().map_err(|error| {
            let cause = Diagnostic::cause_of(&error);
            match (description.status.as_str(), self.subject) {
                ("CREATING" | "PENDING", _) => cause
                    .advise("wait until the cluster is active, which takes EKS about ten minutes"),
                ("DELETING", Some(subject)) => cause.cure(subject.remove_if_deleted()),
                _ => self.diagnose(&error),
            }
        })
    }

    /// `signed` is the cluster that the token names, if EKS has described it.
    fn other_cluster(&self, subject: &Subject, signed: Option<&Description>) -> Option<Diagnostic> {
        let server = server_identity(subject.bodies.server());
        let is_the_server = |cluster: &Description| {
            cluster.endpoint.as_deref().map(server_identity).as_ref() == Some(&server)
        };
        if signed.is_some_and(is_the_server) {
            return None;
        }
        let target = self.target();
        let by_name = subject.cluster_arn().filter(|_| !target.is_id);
        let by_endpoint = || {
            let names = self.session.cluster_names().ok()?;
            let clusters = self.session.describe_each(&names, |_| ()).ok()?;
            Some(clusters.into_iter().find(is_the_server)?.arn)
        };
        let arn = by_name.map(str::to_owned).or_else(by_endpoint)?;
        let name = Arn::parse(&arn)?.cluster_name()?;
        (name != target.name).then(|| {
            Diagnostic::problem(Code::Problem, "the token is for another cluster")
                .detail(format!(
                    "the token is signed for `{}`, but the server belongs to `{name}`",
                    target.name
                ))
                .cure(subject.rewrite(&arn, target, &self.inquiry.environment))
        })
    }
}

/// How much of the certificate authority that EKS gives the file has. Either may be a bundle.
#[derive(Clone, Copy, PartialEq)]
enum AuthorityMatch {
    /// Also if the file has more, or names none and so trusts the system's roots.
    Whole,
    Part,
    Nothing,
}

fn match_authority(in_file: Option<&[u8]>, from_eks: &[u8]) -> AuthorityMatch {
    let certificates = |pem: &[u8]| -> BTreeSet<String> {
        let compact: String = String::from_utf8_lossy(pem).split_whitespace().collect();
        let starts = compact.split("-----BEGINCERTIFICATE-----").skip(1);
        let bodies = starts.filter_map(|rest| rest.split('-').next());
        bodies.map(str::to_owned).collect()
    };
    let Some(in_file) = in_file.map(certificates) else {
        return AuthorityMatch::Whole;
    };
    let from_eks = certificates(from_eks);
    if from_eks.is_subset(&in_file) {
        AuthorityMatch::Whole
    } else if from_eks.is_disjoint(&in_file) {
        AuthorityMatch::Nothing
    } else {
        AuthorityMatch::Part
    }
}

fn compare(
    subject: &Subject,
    cluster: &EksCluster,
    target: &Target,
    environment: &Environment,
) -> Option<Diagnostic> {
    let entry = subject.bodies.cluster();
    let in_file = entry.read_authority().ok().flatten();
    let authority = match_authority(in_file.as_deref(), &cluster.authority_pem);
    if client::is_tunnelled(entry, &cluster.endpoint) {
        return compare_tunnel(subject, cluster, authority);
    }
    let rewrite = subject.rewrite(&cluster.arn, target, environment);

    if entry.address() == Some(server_identity(&cluster.endpoint)) {
        let diagnostic = match authority {
            AuthorityMatch::Whole => return None,
            AuthorityMatch::Part => Diagnostic::warning("the cluster's CA is in rotation")
                .detail("EKS gives a certificate that the kubeconfig lacks")
                .detail("the context stops working when the server changes over to it"),
            AuthorityMatch::Nothing => {
                Diagnostic::problem(Code::Problem, "the kubeconfig's CA is stale")
                    .detail("the endpoint is the same, so the cluster's CA was rotated")
            }
        };
        return Some(diagnostic.cure(rewrite));
    }

    let (ours, theirs) = (safe_url(subject.bodies.server()), &cluster.endpoint);
    let shares_authority = in_file.is_some() && authority != AuthorityMatch::Nothing;
    let is_known_to_be_meant = shares_authority || subject.cluster_arn() == Some(&cluster.arn);
    if !is_known_to_be_meant {
        let headline = format!(
            "the kubeconfig's endpoint {ours} is not that of {}",
            cluster.arn
        );
        return Some(
            Diagnostic::problem(Code::Problem, headline)
                .detail("the context does not say which account and region it is for")
                .detail(
                    "either its cluster was recreated, or this is another cluster of the same name",
                )
                .advise("check that the credentials and the region are those of the cluster")
                .cure(Cure::guided(
                    "if they are, add this cluster as a new context, and switch to it",
                    subject.add_command(&cluster.arn, target, environment),
                )),
        );
    }
    let headline = match authority {
        AuthorityMatch::Nothing => {
            format!(
                "the kubeconfig's endpoint {ours} and CA are stale, as when a cluster is recreated"
            )
        }
        _ => format!("the kubeconfig's endpoint {ours} is stale"),
    };
    Some(
        Diagnostic::problem(Code::Problem, headline)
            .detail(format!("EKS now gives {theirs}"))
            .cure(rewrite),
    )
}

/// A tunnel's address is not the endpoint on purpose. No cure writes the entry again, as that would undo it.
fn compare_tunnel(
    subject: &Subject,
    cluster: &EksCluster,
    authority: AuthorityMatch,
) -> Option<Diagnostic> {
    let endpoint = cluster.endpoint.to_lowercase();
    let names_another = (subject.bodies.cluster().tls_server_name()).is_some_and(|name| {
        name.ends_with(".amazonaws.com") && !endpoint.contains(&name.to_lowercase())
    });
    let diagnostic = match authority {
        AuthorityMatch::Nothing => {
            Diagnostic::problem(Code::Problem, "the kubeconfig's CA is not the cluster's")
        }
        _ if names_another => Diagnostic::problem(
            Code::Problem,
            "the kubeconfig's tls-server-name is not the cluster's",
        ),
        AuthorityMatch::Part => Diagnostic::warning("the cluster's CA is in rotation"),
        AuthorityMatch::Whole => return None,
    };
    Some(
        diagnostic
            .detail(format!(
                "the context goes through a tunnel at {}",
                safe_url(subject.bodies.server())
            ))
            .advise(format!(
                "check that the tunnel leads to {}, and copy that cluster's CA and host name into the entry by hand",
                cluster.endpoint
            )),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{aws::target::IdentityFlags, kubeconfig::model::Cluster};
    use serde_json::json;

    const ARN: &str = "arn:aws:eks:us-east-1:111122223333:cluster/prod";

    fn bundle(bodies: &[&str]) -> Vec<u8> {
        let pem = |body: &&str| {
            format!("-----BEGIN CERTIFICATE-----\r\n{body}\n-----END CERTIFICATE-----\n")
        };
        bodies.iter().map(pem).collect::<String>().into_bytes()
    }

    /// EKS gives the endpoint `https://new`.
    fn compared(name: &str, server: &str, ours: &[&str], theirs: &[&str]) -> Option<Diagnostic> {
        let subject = Subject::example(name, Cluster::body(server, &bundle(ours), None), json!({}));
        let cluster = EksCluster {
            name: "prod".to_owned(),
            arn: ARN.to_owned(),
            endpoint: "https://new".to_owned(),
            authority_pem: bundle(theirs),
            token_id: None,
        };
        let target = Target::new("prod", false, &IdentityFlags::default()).unwrap();
        compare(&subject, &cluster, &target, &Environment::empty())
    }

    fn overwrites(diagnostic: &Diagnostic) -> bool {
        let mut cures = diagnostic.cures.iter().map(Cure::to_string);
        cures.any(|cure| cure.contains("--overwrite"))
    }

    #[test]
    fn a_ca_in_rotation_is_a_warning_and_never_called_recreated() {
        assert!(compared(ARN, "https://new", &["B", "A"], &["A"]).is_none());
        let rotating = compared(ARN, "https://new", &["A"], &["A", "B"]).unwrap();
        let rotated = compared(ARN, "https://new", &["A"], &["B"]).unwrap();
        assert!(!rotating.is_problem() && rotated.is_problem());
        assert!(!(rotating.message() + &rotated.message()).contains("recreated"));
    }

    #[test]
    fn a_context_is_overwritten_only_for_the_cluster_that_it_is_known_to_be_for() {
        let stale = |name, ours| compared(name, "https://old", ours, &["B"]).unwrap();
        assert!(overwrites(&stale(ARN, &["A"])));
        assert!(overwrites(&stale("prod", &["B"])));
        assert!(!overwrites(&stale("prod", &["A"])));
        assert!(!overwrites(&stale("prod", &[])));
        let elsewhere = ARN.replace("us-east-1", "eu-west-1");
        assert!(!overwrites(&stale(&elsewhere, &["A"])));
    }

    #[test]
    fn another_accounts_credentials_are_named_and_get_no_command() {
        let subject = Subject::example(ARN, json!({}), json!({}));
        assert!(other_account(&subject, "111122223333").is_none());
        let diagnostic = other_account(&subject, "444455556666").unwrap();
        assert_eq!(
            diagnostic.headline,
            "the credentials are for account 444455556666, and context `work` is for account 111122223333"
        );
        assert!(matches!(diagnostic.cures[..], [Cure::Advice(_)]));
    }
}
