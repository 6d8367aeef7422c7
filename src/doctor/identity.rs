//! Step 3: who AWS takes us for.

use super::{
    diagnosis::{Diagnosis, Remedy},
    inquiry::{CALL_DEADLINE, Inquiry},
    step::StepReport,
    user::{CredentialPlan, EksSigner},
};
use crate::{
    aws::{Options, Session, source::CredentialSource, target::IdentityFlags},
    entries::recognise::Program,
    error::{Code, Error, Result},
    text::timestamp,
};

/// AWS rejects a signature from further in the future than this; a token then fails everywhere.
const SKEW_LIMIT: i64 = 5 * 60;
const SKEW_WORTH_MENTION: i64 = 60;

/// The flags that hints name and that `aws eks get-token` does not take.
const OUR_OWN_FLAGS: [&str; 9] = [
    "--cache-process",
    "--duration-seconds",
    "--external-id",
    "--mfa-code",
    "--mfa-serial",
    "--no-cache",
    "--refresh",
    "--role-session-name",
    "--token-endpoint",
];

/// An AWS identity that has credentials.
pub struct Principal<'a> {
    pub signer: &'a EksSigner,
    pub session: Session,
    pub standing: Standing,
}

/// What STS says of the credentials.
pub enum Standing {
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

impl Standing {
    pub fn arn(&self) -> Option<&str> {
        match self {
            Self::Accepted { arn } => Some(arn),
            Self::Skewed { arn } => arn.as_deref(),
            Self::Rejected | Self::Unknown => None,
        }
    }
}

pub fn check<'a>(
    plan: &'a CredentialPlan,
    inquiry: &Inquiry,
) -> (StepReport, Option<Principal<'a>>) {
    let CredentialPlan::Eks(signer) = plan else {
        let step = StepReport::not_reached("no EKS entry that kubemoor can read");
        return (step, None);
    };
    let mut step = StepReport::default();
    let principal = examine(&mut step, signer, inquiry).unwrap_or_else(|error| {
        step.note(for_program(error, signer.program));
        None
    });
    (step, principal)
}

/// A session that asks nobody anything. `region` replaces the entry's own.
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
    let is_skewed = skew.as_ref().is_some_and(Diagnosis::is_failure);
    step.note_all(skew);
    let standing = match caller.arn {
        arn if is_skewed => Standing::Skewed { arn: arn.ok() },
        Ok(arn) => Standing::Accepted { arn },
        Err(error) => {
            let standing = match error.code {
                Code::Unreachable => Standing::Unknown,
                _ => Standing::Rejected,
            };
            step.note(for_program(error, signer.program));
            standing
        }
    };
    if let Some(arn) = standing.arn() {
        step.facts.insert(0, arn.to_owned());
    }
    Ok(Some(Principal {
        signer,
        session,
        standing,
    }))
}

/// `seconds` is how far our clock is ahead.
fn clock_skew(seconds: i64) -> Option<Diagnosis> {
    let direction = if seconds > 0 { "ahead of" } else { "behind" };
    let distance = seconds.abs();
    let headline = format!("clock skew: this machine is {distance} seconds {direction} AWS");
    if distance > SKEW_LIMIT {
        let advice = "synchronise the clock, for example with NTP";
        Some(Diagnosis::failure(Code::Problem, headline).advise(advice))
    } else if distance >= SKEW_WORTH_MENTION {
        let advice = "synchronise the clock before it reaches five minutes";
        Some(Diagnosis::warning(headline).advise(advice))
    } else {
        None
    }
}

/// An AWS error, without the hints that only an entry that runs kubemoor could follow.
pub fn for_program(error: Error, program: Program) -> Diagnosis {
    let mut diagnosis = Diagnosis::from(error);
    if program == Program::Kubemoor {
        return diagnosis;
    }
    let names_our_flag = |remedy: &Remedy| {
        let text = remedy.to_string();
        OUR_OWN_FLAGS.iter().any(|flag| text.contains(flag))
    };
    if !diagnosis.remedies.iter().any(names_our_flag) {
        return diagnosis;
    }
    diagnosis.remedies.retain(|remedy| !names_our_flag(remedy));
    diagnosis.advise(
        "check the role's trust policy; what it asks for goes in the AWS profile, \
         as external_id, mfa_serial or duration_seconds",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skew_is_a_warning_from_one_minute_and_a_failure_past_five() {
        let is_failure = |seconds| clock_skew(seconds).map(|skew| skew.is_failure());
        assert_eq!(
            [59, -60, 300, -301].map(is_failure),
            [None, Some(false), Some(false), Some(true)]
        );
    }

    #[test]
    fn an_entry_of_the_aws_cli_is_never_told_to_take_our_flags() {
        let cure = |program| {
            let error = Code::Denied.error("denied").hint("pass --external-id");
            for_program(error, program).remedies[0].to_string()
        };
        assert_eq!(cure(Program::Kubemoor), "pass --external-id");
        assert!(!cure(Program::AwsCli).contains("--"));
    }
}
