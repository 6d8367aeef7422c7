//! Step 3: the AWS identity that signs the token.

use super::{
    step::StepReport,
    subject::{CALL_DEADLINE, Inquiry},
    user::{CredentialOrigin, EksSigner},
};
use crate::{
    aws::{Options, Session, source::CredentialSource, target::IdentityFlags},
    eks::recognise::TokenProgram,
    report::{Code, Error, Remedy, Result, diagnostic::Diagnostic},
    sys::time::timestamp,
};

/// AWS rejects a signature from further in the future than this; a token then fails everywhere.
const SKEW_LIMIT: i64 = 5 * 60;
const SKEW_WORTH_MENTION: i64 = 60;

/// An AWS identity that has credentials.
pub struct Principal<'a> {
    pub signer: &'a EksSigner,
    pub session: Session,
    pub sts_answer: StsAnswer,
}

/// What STS says of the credentials.
pub enum StsAnswer {
    Accepted {
        arn: String,
    },
    /// The clock is so far off that no token can be valid. STS may still have named the caller.
    Skewed {
        arn: Option<String>,
    },
    Rejected,
    Unknown,
}

impl StsAnswer {
    pub fn arn(&self) -> Option<&str> {
        match self {
            Self::Accepted { arn } => Some(arn),
            Self::Skewed { arn } => arn.as_deref(),
            Self::Rejected | Self::Unknown => None,
        }
    }
}

pub fn check<'a>(
    plan: &'a CredentialOrigin,
    inquiry: &Inquiry,
) -> (StepReport, Option<Principal<'a>>) {
    let CredentialOrigin::Eks(signer) = plan else {
        let step = StepReport::not_reached(match plan {
            CredentialOrigin::Locked => "the context is protected",
            _ => "no EKS entry that kubemoor can read",
        });
        return (step, None);
    };
    let mut step = StepReport::default();
    let principal = examine(&mut step, signer, inquiry).unwrap_or_else(|error| {
        step.note(diagnose(&error, signer.program, inquiry.flags.refresh));
        None
    });
    (step, principal)
}

/// A session that never prompts. `region` replaces the entry's own.
pub fn open_session(
    signer: &EksSigner,
    region: Option<&str>,
    inquiry: &Inquiry,
) -> Result<Session> {
    let written = &signer.target.identity;
    let flags = IdentityFlags {
        region: region.map(str::to_owned).or(written.region.clone()),
        refresh: inquiry.flags.refresh,
        no_cache: written.no_cache || inquiry.flags.no_cache,
        mfa_code: inquiry.flags.mfa_code.clone(),
        ..written.clone()
    };
    let options = Options {
        unattended: true,
        deadline: Some(CALL_DEADLINE),
        ..flags.options(&signer.environment)?
    };
    let no_metadata = ("AWS_EC2_METADATA_DISABLED".to_owned(), "true".to_owned());
    let overrides = inquiry.offline.then_some(no_metadata);
    Session::open(&signer.environment.clone().with(overrides), options)
}

fn examine<'a>(
    step: &mut StepReport,
    signer: &'a EksSigner,
    inquiry: &Inquiry,
) -> Result<Option<Principal<'a>>> {
    let session = open_session(signer, None, inquiry)?;
    step.fact(format!("source: {}", session.source));
    if !session.shadowed.is_empty() {
        step.fact(format!("it shadows {}", session.shadowed.join(", ")));
    }
    if let Some(profile) = session.settings.profile_beaten_by_keys() {
        step.warn(
            format!(
                "keys in the environment shadow the profile `{profile}` that AWS_PROFILE names"
            ),
            "if you mean the profile, unset AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        );
    }
    let needs_network = !matches!(session.source, CredentialSource::Keys { .. });
    if inquiry.offline && needs_network {
        step.fact("not tried, with --offline");
        return Ok(None);
    }
    step.fact(match session.credentials()?.expiry() {
        Some(expiry) => format!("expires {}", timestamp(expiry)),
        None => "no expiry".to_owned(),
    });
    if inquiry.offline {
        return Ok(None);
    }

    let caller = session.caller()?;
    let skew = caller.clock_skew.and_then(clock_skew);
    let is_skewed = skew.as_ref().is_some_and(Diagnostic::is_problem);
    step.note_all(skew);
    let sts_answer = match caller.arn {
        arn if is_skewed => StsAnswer::Skewed { arn: arn.ok() },
        Ok(arn) => StsAnswer::Accepted { arn },
        Err(error) => {
            let sts_answer = match error.code {
                Code::Unreachable => StsAnswer::Unknown,
                _ => StsAnswer::Rejected,
            };
            step.note(diagnose(&error, signer.program, inquiry.flags.refresh));
            sts_answer
        }
    };
    if let Some(arn) = sts_answer.arn() {
        step.facts.insert(0, arn.to_owned());
    }
    Ok(Some(Principal {
        signer,
        session,
        sts_answer,
    }))
}

/// `seconds` is how far our clock is ahead.
fn clock_skew(seconds: i64) -> Option<Diagnostic> {
    let direction = if seconds > 0 { "ahead of" } else { "behind" };
    let distance = seconds.abs();
    let headline = format!("clock skew: this machine is {distance} seconds {direction} AWS");
    if distance > SKEW_LIMIT {
        let advice = "synchronise the clock, for example with NTP";
        Some(Diagnostic::problem(Code::Problem, headline).advise(advice))
    } else if distance >= SKEW_WORTH_MENTION {
        let advice = "synchronise the clock before it reaches five minutes";
        Some(Diagnostic::warning(headline).advise(advice))
    } else {
        None
    }
}

/// An AWS error, without the hints that the entry's program cannot follow or the user has just followed.
pub fn diagnose(error: &Error, program: TokenProgram, has_refreshed: bool) -> Diagnostic {
    let useless: &[_] = match program {
        TokenProgram::Kubemoor if has_refreshed => &[Remedy::Refresh],
        TokenProgram::Kubemoor => &[],
        _ => &[Remedy::Refresh, Remedy::TokenFlag],
    };
    Diagnostic::from_error(error, useless)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skew_is_a_warning_from_one_minute_and_a_failure_past_five() {
        let is_problem = |seconds| clock_skew(seconds).map(|skew| skew.is_problem());
        assert_eq!(
            [59, -60, 300, -301].map(is_problem),
            [None, Some(false), Some(false), Some(true)]
        );
    }

    #[test]
    fn an_entry_of_the_aws_cli_is_never_told_to_take_our_flags() {
        let cure = |program| {
            let error = Code::Denied
                .error("denied")
                .hint_to_use(Remedy::TokenFlag, "pass --external-id");
            diagnose(&error, program, false).cures[0].to_string()
        };
        assert_eq!(cure(TokenProgram::Kubemoor), "pass --external-id");
        assert!(!cure(TokenProgram::AwsCli).contains("--"));
    }

    #[test]
    fn a_refresh_is_not_prescribed_after_a_refresh() {
        let error = Code::Credentials.error("revoked");
        let error = error
            .hint("replace them")
            .hint_to_use(Remedy::Refresh, "pass --refresh");
        let diagnostic = diagnose(&error, TokenProgram::Kubemoor, true);
        assert_eq!(diagnostic.cures.len(), 1);
        assert_eq!(diagnostic.cures[0].to_string(), "replace them");
    }
}
