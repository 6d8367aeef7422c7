//! The credential that kubectl would send.

use super::evidence::Evidence;
use crate::{
    diagnostic::{Cure, Diagnostic},
    doctor::{identity::Principal, inquiry::CALL_DEADLINE, subject::Subject, user::CredentialPlan},
    entries::client,
    error::Code,
    failures,
    kubeconfig::model::{Cluster, Exec},
    kubernetes::exec::{self, Credential},
    process,
    process::paste::flag,
    text::to_base64,
};
use serde_json::json;
use std::process::Stdio;

/// `None` if there is none, or if an earlier step has said why none can be had.
pub fn obtain(cluster: Cluster, evidence: &Evidence) -> Result<Option<Credential>, Diagnostic> {
    match (evidence.plan, evidence.principal, evidence.subject) {
        (_, Some(principal), _) if principal.signer.signs_in_process => {
            sign(principal, evidence).map(Some)
        }
        (CredentialPlan::Eks(_), Some(_), Some(subject))
        | (CredentialPlan::AsWritten, _, Some(subject)) => as_written(subject, cluster),
        _ => Ok(None),
    }
}

fn bearer(token: String) -> Credential {
    Credential {
        token: Some(token),
        ..Credential::default()
    }
}

fn sign(principal: &Principal, evidence: &Evidence) -> Result<Credential, Diagnostic> {
    let target = &principal.signer.target;
    // Without a context, only the description says that an Outposts cluster's tokens name its id.
    let described_id = match (evidence.subject, &evidence.eks.cluster) {
        (None, Some(cluster)) => cluster.token_id.as_ref(),
        _ => None,
    };
    let name = described_id.unwrap_or(&target.name);
    let token = principal.session.token(name)?;
    failures::note_success(evidence.environment, target);
    Ok(bearer(token.secret))
}

fn as_written(subject: &Subject, cluster: Cluster) -> Result<Option<Credential>, Diagnostic> {
    let user = subject.bodies.user();
    if let Some(credential) = client::static_credential(user)? {
        return Ok(Some(credential));
    }
    if let Some(exec) = user.exec() {
        return run_plugin(subject, exec, cluster).map(Some);
    }
    let id_token = user.auth_provider_setting("id-token");
    Ok(id_token.map(|token| bearer(token.to_owned())))
}

fn run_plugin(subject: &Subject, entry: Exec, cluster: Cluster) -> Result<Credential, Diagnostic> {
    let program = entry.command().unwrap_or_default();
    let version = entry.api_version().unwrap_or_default();
    let authority = cluster.read_authority()?.map(|pem| to_base64(&pem));
    let cluster_info = entry
        .provides_cluster_info()
        .then(|| json!({"server": cluster.server(), "certificate-authority-data": authority}));
    let mut command = process::command(program);
    command
        .args(entry.arguments())
        .envs(entry.variables())
        .env(
            exec::INFO_VARIABLE,
            exec::unattended_request(version, cluster_info),
        )
        .stdin(Stdio::null());

    let failed = |problem: String| {
        let whoami = format!("kubectl auth whoami {}", flag("--context", &subject.name));
        Diagnostic::problem(Code::Problem, format!("the plugin `{program}` {problem}")).cure(
            Cure::guided(
                "see its own message, or log in if it asks you to",
                subject.command(&whoami),
            ),
        )
    };
    let (status, output) = process::capture(&mut command, CALL_DEADLINE * 2)
        .map_err(|cause| failed(format!("could not be run: {cause}")))?;
    if !status.success() {
        let code = process::exit_code(status);
        return Err(failed(format!("failed with exit code {code}")));
    }
    exec::parse_answer(&output, version)
        .ok_or_else(|| failed(format!("did not print an ExecCredential of {version}")))
}
