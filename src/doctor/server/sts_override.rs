//! The causes of a 401 that come from an override of the STS endpoint, such as `AWS_ENDPOINT_URL_STS`.
//!
//! An EKS token is a signed URL, and a cluster calls that URL only if it is one of AWS's own for STS.

use super::{earlier_steps::EarlierSteps, unauthorized::refused};
use crate::{
    doctor::identity::Principal,
    eks::recognise::TokenProgram,
    kubernetes::exec::Credential,
    report::{
        diagnostic::{Cure, Diagnostic},
        text::safe_url,
    },
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

const OVERRIDES: &str = "AWS_ENDPOINT_URL_STS, AWS_ENDPOINT_URL or the profile's `endpoint_url`";
/// A part of the domain of each AWS partition.
const AWS_DOMAINS: [&str; 6] = [
    ".amazonaws.",
    ".api.aws",
    ".amazonwebservices.",
    ".ic.gov",
    ".sgov.gov",
    ".adc-e.uk",
];

/// Looks at the token that was sent, so it also finds an override behind a wrapper such as aws-vault.
pub fn in_token(credential: &Credential, earlier: &EarlierSteps) -> Option<Diagnostic> {
    let signer = earlier.principal.map(|principal| principal.signer);
    // kubemoor signs for another address only if `--token-endpoint` asks for it.
    if signer.is_some_and(|signer| signer.signs_in_process) {
        return None;
    }
    let host = signed_host(credential.token.as_deref()?).filter(|host| !is_aws_sts(host))?;
    let mut diagnostic = refused(&format!(
        "the token is signed for {host}, which is not AWS's STS"
    ))
    .detail(format!(
        "the plugin has put an endpoint override into the token: {OVERRIDES}"
    ))
    .advise("remove the override wherever kubectl runs");
    if let Some(subject) = earlier.subject
        && signer.is_some_and(|signer| signer.program == TokenProgram::AwsCli)
    {
        diagnostic = diagnostic.cure(Cure::guided(
            "or make every EKS user run kubemoor, which uses an override for API calls only",
            subject.command("kubemoor config migrate"),
        ));
    }
    Some(diagnostic)
}

/// If only an override of STS has accepted the credentials, AWS itself may not know them.
pub fn unconfirmed_identity(principal: &Principal, earlier: &EarlierSteps) -> Option<Diagnostic> {
    let endpoint = |service| principal.session.settings.endpoint(service).ok().flatten();
    let sts = endpoint("sts").filter(|sts| endpoint("eks").as_ref() != Some(sts))?;
    earlier.eks.cluster.is_none().then(|| {
        refused("the cause is unknown, because AWS has not confirmed the credentials")
            .detail(format!(
                "{} has accepted them, but the cluster asks AWS's own STS",
                safe_url(&sts)
            ))
            .advise(format!(
                "run `kubemoor doctor` again without the override, which is {OVERRIDES}"
            ))
    })
}

fn signed_host(token: &str) -> Option<String> {
    let encoded = token.strip_prefix("k8s-aws-v1.")?.trim_end_matches('=');
    let url = http::Uri::try_from(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()?;
    Some(safe_url(url.authority()?.as_str()))
}

fn is_aws_sts(host: &str) -> bool {
    (host.starts_with("sts.") || host.starts_with("sts-fips."))
        && AWS_DOMAINS.iter().any(|domain| host.contains(domain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_public_hosts_of_sts_are_ones_that_a_cluster_calls() {
        for (host, expected) in [
            ("sts.amazonaws.com", true),
            ("sts-fips.us-east-1.amazonaws.com", true),
            ("sts.cn-north-1.amazonaws.com.cn", true),
            ("sts.eu-west-1.api.aws", true),
            ("vpce-0a1b.sts.us-east-1.vpce.amazonaws.com", false),
            ("sts.corp.example", false),
            ("localhost:4566", false),
        ] {
            assert_eq!(is_aws_sts(host), expected, "{host}");
        }
    }
}
