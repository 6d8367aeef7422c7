//! From the SDK's errors to ours. Only AWS's error code is shown, never its message: that of a
//! signature mismatch repeats the request, session token included.

use super::Transport;
use crate::error::{Code, Error};
use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use std::fmt::Display;

/// If the latest request got no answer, or only "not now".
pub fn unreachable(action: &str, transport: &Transport) -> Option<Error> {
    let latest = transport.latest();
    let cause = match (&latest.failure, latest.status) {
        (Some(failure), _) => failure.to_string(),
        (_, Some(status @ (429 | 500..))) => format!("it kept answering HTTP {status}"),
        _ => return None,
    };
    let error = Code::Unreachable.error(format!(
        "cannot reach AWS at {} for {action}: {cause}",
        latest.host
    ));
    Some(if cause.contains("certificate") {
        error.hint("if a proxy inspects TLS, name its CA in AWS_CA_BUNDLE")
    } else {
        error
    })
}

pub fn of_call<E: ProvideErrorMetadata>(
    action: &str,
    caller: impl Display,
    error: &SdkError<E, HttpResponse>,
    transport: &Transport,
) -> Error {
    let status = error
        .raw_response()
        .map(|response| response.status().as_u16());
    let name = error
        .code()
        .filter(|code| code.len() <= 64 && code.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    let shown = name.map_or_else(
        || format!("HTTP {}", status.unwrap_or_default()),
        str::to_owned,
    );
    let refused = |code: Code, what: &str| {
        code.error(format!(
            "{action}: {what} ({shown}); the caller is {caller}"
        ))
    };
    match (name.unwrap_or_default().trim_end_matches("Exception"), status) {
        ("Throttling" | "TooManyRequests" | "RequestLimitExceeded" | "IDPCommunicationError", _) | (_, Some(429 | 500..)) => {
            Code::Unreachable.error(format!("{action}: AWS kept answering {shown}")).hint("try again in a while")
        }
        (_, None) => unreachable(action, transport).unwrap_or_else(|| match error {
            SdkError::TimeoutError(_) => Code::Unreachable.error(format!("cannot reach AWS for {action}: no answer in time")),
            _ => Code::Credentials.error(format!("cannot make the request for {action}")).hint(
                "check that the keys hold no stray characters, and that an endpoint override is not combined with FIPS or dual-stack",
            ),
        }),
        ("ExpiredToken", _) => refused(Code::Login, "the credentials have expired").hint("renew them, or log in again"),
        ("InvalidIdentityToken", _) => refused(Code::Credentials, "AWS does not accept the web identity token").hint("get a new one from the identity provider, and check that IAM knows its issuer and audience"),
("RegionDisabled", _) => refused(Code::Denied, "STS is not activated in this region").hint("activate it in the account's IAM settings, or choose another --region"),
("InvalidClientTokenId" | "UnrecognizedClient" | "IncompleteSignature", _) => {
            refused(Code::Credentials, "AWS does not know these credentials; they are wrong or revoked")
                .hint("replace them; if they came from kubemoor's cache, run again with --refresh")
        }
        ("SignatureDoesNotMatch" | "InvalidSignature" | "RequestExpired", _) => {
            refused(Code::Credentials, "AWS rejected the signature").hint("check the secret key, and this machine's clock")
        }
        ("ResourceNotFound", _) => refused(Code::NotFound, "not found"),
        ("ValidationError" | "InvalidParameter" | "InvalidRequest", _) => {
            refused(Code::Usage, "AWS rejected a parameter").hint("check the names, the role's ARN and its maximum session duration")
        }
        // EKS's `ClientException` is, by its model, mostly a missing permission.
("AccessDenied" | "IDPRejectedClaim" | "Client", _) | (_, Some(401 | 403)) => refused(Code::Denied, "access denied"),
        ("", _) => unexpected(action, transport),
 _ => refused(Code::Unreachable, "AWS gave an error that kubemoor does not know"),
    }
}

pub fn unexpected(action: &str, transport: &Transport) -> Error {
    let latest = transport.latest();
    Code::Unreachable.error(format!(
        "{action}: {} answered HTTP {}, but not as AWS does",
        latest.host,
        latest.status.unwrap_or_default()
    ))
}
