//! From a failed call to one of our errors.
//!
//! The exit code and the hints follow from AWS's error code alone. AWS's message is quoted beside
//! them, masked, because only it says which policy or parameter was at fault.

use super::{secrets::Secrets, transport::Attempt};
use crate::{
    report::{Code, Error, Remedy},
    sys::time::duration,
};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use std::{fmt::Display, time::Duration};

/// From here on, AWS may refuse a signature for its time.
const SUSPECT_SKEW_SECONDS: u32 = 4 * 60;

/// What was asked of AWS and by whom, for messages.
pub struct Operation {
    name: String,
    caller: String,
}

impl Operation {
    pub fn new(name: impl Display, caller: impl Display) -> Self {
        Self {
            name: name.to_string(),
            caller: caller.to_string(),
        }
    }

    pub fn timed_out(&self, limit: Duration) -> Error {
        let (name, limit) = (&self.name, duration(limit));
        Code::Unreachable.error(format!(
            "cannot reach AWS for {name}: no complete answer within {limit}"
        ))
    }

    pub(super) fn unexpected_reply(&self, attempt: &Attempt) -> Error {
        Code::Unreachable.error(format!(
            "{}: {} answered HTTP {}, but the reply is not a valid AWS response",
            self.name,
            attempt.host,
            attempt.status.unwrap_or_default()
        ))
    }
}

/// An error, with what a caller needs to know to replace it with a better one.
pub struct CallError {
    pub error: Error,
    /// AWS's error code without `Exception` at its end; empty if there was none.
    pub aws_code: Box<str>,
    pub status: Option<u16>,
    /// Whether the last request got no answer at all.
    pub is_unanswered: bool,
    pub clock_skew: Option<i32>,
}

impl From<CallError> for Error {
    fn from(failed: CallError) -> Self {
        failed.error
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self {
            error,
            aws_code: Box::default(),
            status: None,
            is_unanswered: false,
            clock_skew: None,
        }
    }
}

pub struct FailedAttempt {
    attempt: Attempt,
    code: Option<String>,
    /// Already masked.
    message: Option<String>,
}

impl FailedAttempt {
    pub fn new(error: &impl ProvideErrorMetadata, attempt: Attempt, secrets: &Secrets) -> Self {
        // The code goes into the failure record, so it has to be a plain name.
        let is_name = |code: &&str| {
            code.len() <= 64
                && code.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && secrets.mask(code) == *code
        };
        let code = error.code().filter(is_name);
        // Without a code, the reply is not AWS's, and nothing is known about what it holds.
        let message = code.and(error.message()).map(|text| secrets.mask(text));
        Self {
            attempt,
            code: code.map(str::to_owned),
            message: message.filter(|text| !text.is_empty()),
        }
    }

    fn short_code(&self) -> &str {
        let code = self.code.as_deref().unwrap_or_default();
        code.trim_end_matches("Exception")
    }

    pub fn is_throttled(&self) -> bool {
        let codes = [
            "Throttling",
            "TooManyRequests",
            "RequestLimitExceeded",
            "RequestThrottled",
        ];
        self.attempt.status == Some(429) || codes.contains(&self.short_code())
    }

    pub fn is_transient(&self) -> bool {
        if let Some(error) = &self.attempt.no_answer {
            return !error.is_untrusted_certificate;
        }
        self.is_throttled()
            || matches!(self.attempt.status, Some(500..))
            || matches!(
                self.short_code(),
                "IDPCommunicationError" | "RequestTimeout"
            )
    }

    pub fn may_be_clock_skew(&self) -> bool {
        let is_about_signature = matches!(
            self.short_code(),
            "SignatureDoesNotMatch" | "InvalidSignature" | "RequestExpired" | "AccessDenied"
        );
        let skew = self.attempt.clock_skew.unwrap_or_default();
        is_about_signature && skew.unsigned_abs() > SUSPECT_SKEW_SECONDS
    }

    pub fn explain(self, operation: &Operation) -> CallError {
        let error = match self.attempt.status {
            Some(status) => self.reply_error(operation, status),
            None => self.no_reply_error(operation),
        };
        CallError {
            aws_code: self.short_code().into(),
            error: error.quoting(self.message.map(|text| format!("AWS says: {text}"))),
            status: self.attempt.status,
            is_unanswered: self.attempt.no_answer.is_some(),
            clock_skew: self.attempt.clock_skew,
        }
    }

    fn no_reply_error(&self, operation: &Operation) -> Error {
        let name = &operation.name;
        let Some(cause) = &self.attempt.no_answer else {
            return Code::Credentials
                .error(format!("cannot make the request for {name}"))
                .hint("check that the keys hold no stray characters, and that an endpoint override is not combined with FIPS or dual-stack");
        };
        let host = &self.attempt.host;
        let error =
            Code::Unreachable.error(format!("cannot reach AWS at {host} for {name}: {cause}"));
        if cause.is_untrusted_certificate {
            return error.hint("if a proxy inspects TLS, name its CA in AWS_CA_BUNDLE");
        }
        error
    }

    fn reply_error(&self, operation: &Operation, status: u16) -> Error {
        let Operation { name, caller } = operation;
        let shown = self.code.clone().unwrap_or(format!("HTTP {status}"));
        if self.is_transient() {
            return Code::Unreachable
                .error(format!("{name}: AWS kept answering {shown}"))
                .hint("try again in a while");
        }
        let fail = |code: Code, meaning: &str| {
            code.error(format!(
                "{name}: {meaning} ({shown}); the credentials came from {caller}"
            ))
        };
        // These are about the caller's credentials, whatever was called with them.
        let bad_credentials =
            |code, meaning| fail(code, meaning).sharing_cause(format!("{shown} for {caller}"));
        let if_aws_explains = |error: Error, hint: &str| match self.message {
            Some(_) => error.hint(hint),
            None => error,
        };
        match (self.short_code(), status) {
            ("ExpiredToken", _) => bad_credentials(Code::Login, "the credentials have expired")
                .hint("renew them, or log in again"),
            ("InvalidIdentityToken", _) => bad_credentials(Code::Credentials, "AWS does not accept the web identity token")
                .hint("get a new one from the identity provider, and check that IAM knows its issuer and audience"),
            ("RegionDisabled", _) => fail(Code::Denied, "STS is not activated in this region")
                .hint("activate it in the account's IAM settings, or choose another --region"),
            ("InvalidClientTokenId" | "UnrecognizedClient" | "IncompleteSignature", _) =>
                bad_credentials(Code::Credentials, "AWS does not know these credentials; they are wrong or revoked")
                    .hint("replace them, or check that the account has this region enabled")
                    .hint_to_use(Remedy::Refresh, "if they came from kubemoor's cache, run again with --refresh"),
            ("SignatureDoesNotMatch" | "InvalidSignature" | "RequestExpired", _) =>
                bad_credentials(Code::Credentials, "AWS rejected the signature")
                    .hint("check the secret key, and this machine's clock"),
            ("ResourceNotFound", _) => fail(Code::NotFound, "not found"),
            ("ValidationError" | "InvalidParameter" | "InvalidRequest", _) => if_aws_explains(
                fail(Code::Usage, "AWS rejected a parameter"),
                "change the value that AWS's message names",
            ),
            // By EKS's own model, its `ClientException` mostly means a missing permission.
            ("AccessDenied" | "IDPRejectedClaim" | "Client", _) | (_, 401 | 403) => if_aws_explains(
                fail(Code::Denied, "access denied"),
                "change the permission or policy that AWS's message names, or use another identity",
            ),
            ("", _) => operation.unexpected_reply(&self.attempt),
            _ => fail(Code::Unreachable, "AWS gave an error that kubemoor does not know"),
        }
    }
}
