//! Step 5: DNS, TCP and TLS to the API server, and which user it authenticates.

mod earlier_steps;
mod sts_override;
mod unauthorized;
mod unreachable;

pub use earlier_steps::EarlierSteps;

use super::step::StepReport;
use crate::{
    eks::{client, lookup},
    kubeconfig::model::Cluster,
    kubernetes::probe::Admission,
    report::{
        Code,
        diagnostic::Diagnostic,
        text::{name_list, safe_url},
    },
};

pub fn check(earlier: &EarlierSteps) -> StepReport {
    let described = earlier.eks.cluster.as_ref().map(lookup::cluster_entry);
    let written = earlier.subject.map(|subject| subject.bodies.cluster());
    let Some(cluster) = written.or(described.as_ref().map(Cluster)) else {
        return StepReport::not_reached("no server is known");
    };
    let mut step = StepReport::default();
    let outcome = probe(&mut step, cluster, earlier);
    step.attempt(outcome);
    step
}

fn probe(
    step: &mut StepReport,
    cluster: Cluster,
    earlier: &EarlierSteps,
) -> Result<(), Diagnostic> {
    let url = safe_url(cluster.server().unwrap_or_default());
    let out_of_reach = |error| unreachable::diagnose(cluster, &error, earlier);
    // The handshake may need the credential, but a server out of reach is the more basic problem.
    let credential = earlier_steps::credential(cluster, earlier);
    let for_handshake = credential.as_ref().ok().and_then(Option::as_ref);
    let mut server = client::server(cluster, for_handshake, earlier.environment)?;

    let mut answers = format!("{url} answers");
    if let Some(proxy) = cluster.proxy_url() {
        answers += &format!(" through {}", safe_url(proxy));
    }
    if let Some(version) = server.reach()?.map_err(out_of_reach)? {
        answers += &format!(" ({version:.40})");
    }
    step.fact(answers);
    if cluster.skips_verification() || !server.is_secure() {
        step.warn(
            "the server's identity is not verified",
            "use https, and give the cluster entry its certificate authority",
        );
    }

    let Some(credential) = credential? else {
        step.fact("no credential to try");
        step.tried_no_credential = true;
        return Ok(());
    };
    let user = earlier.user();
    server.headers = client::headers(&credential, user)?;
    match server.who_am_i()?.map_err(out_of_reach)? {
        Admission::User { name, groups } => step.fact(format!(
            "authenticated as `{name}`, in groups {}",
            name_list(groups)
        )),
        Admission::Forbidden if user.acts_as().is_some() => {
            let headline = "the server does not let this user impersonate the user that the entry names in `as`";
            return Err(Diagnostic::problem(Code::Denied, headline)
                .advise("grant this user the `impersonate` verb, or remove `as` from the entry"));
        }
        Admission::Unnamed | Admission::Forbidden => {
            step.fact("the server accepts the credential, but does not report a user name")
        }
        Admission::Unauthorized => {
            step.repeats_cluster_step = earlier.eks.mismatch.is_some();
            return Err(unauthorized::diagnose(&credential, earlier));
        }
        Admission::Unexpected(status) => {
            let headline = format!("{url} answered HTTP {status}, and not as an API server does");
            return Err(Diagnostic::problem(Code::Unreachable, headline)
                .advise("check the cluster's `server`, and any proxy on the way"));
        }
    }
    Ok(())
}
