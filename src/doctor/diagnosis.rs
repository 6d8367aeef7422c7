//! One thing that is wrong, and what to do about it.

use crate::error::{Code, Error};
use std::fmt;

#[derive(Clone)]
pub struct Diagnosis {
    /// `None` for a warning.
    pub code: Option<Code>,
    /// What is wrong, in one short clause.
    pub headline: String,
    /// Why, and what follows from it, one clause each.
    pub details: Vec<String>,
    pub remedies: Vec<Remedy>,
}

#[derive(Clone)]
pub enum Remedy {
    /// Prose, which may be wrapped.
    Advice(String),
    /// The hint of an [`Error`]. A command may stand anywhere in it, so it is never wrapped.
    Hint(String),
    /// A command that is the whole cure. Its purpose only says what it does.
    Command { purpose: String, command: String },
    /// Text to paste, which is right only together with its advice, such as a condition.
    Guided { advice: String, paste: String },
}

impl Diagnosis {
    pub fn failure(code: Code, headline: impl Into<String>) -> Self {
        Self {
            code: Some(code),
            ..Self::warning(headline)
        }
    }

    pub fn warning(headline: impl Into<String>) -> Self {
        Self {
            code: None,
            headline: headline.into(),
            details: Vec::new(),
            remedies: Vec::new(),
        }
    }

    /// The error's cause without its hints, for a caller that knows a better cure.
    pub fn cause_of(error: &Error) -> Self {
        Self {
            details: error.quote.iter().cloned().collect(),
            ..Self::failure(error.code, &error.message)
        }
    }

    pub fn is_failure(&self) -> bool {
        self.code.is_some()
    }

    pub fn into_warning(self) -> Self {
        Self { code: None, ..self }
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    pub fn remedy(mut self, remedy: impl Into<Option<Remedy>>) -> Self {
        self.remedies.extend(remedy.into());
        self
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        self.remedy(Remedy::Advice(advice.into()))
    }

    /// The headline and the details as one sentence.
    pub fn message(&self) -> String {
        [std::slice::from_ref(&self.headline), &self.details]
            .concat()
            .join("; ")
    }
}

impl From<Error> for Diagnosis {
    fn from(error: Error) -> Self {
        Self {
            remedies: Remedy::from_hints(&error.hints(), &[]),
            ..Self::cause_of(&error)
        }
    }
}

impl Remedy {
    pub fn command(purpose: impl Into<String>, command: impl Into<String>) -> Self {
        Self::Command {
            purpose: purpose.into(),
            command: command.into(),
        }
    }

    pub fn guided(advice: impl Into<String>, paste: impl Into<String>) -> Self {
        Self::Guided {
            advice: advice.into(),
            paste: paste.into(),
        }
    }

    /// Ends each hint before the first clause that holds one of the `unwanted` words, or that sends the
    /// reader to `doctor`, which they have just run.
    pub fn from_hints(hints: &[String], unwanted: &[&str]) -> Vec<Self> {
        let is_wanted = |clause: &&str| {
            let mut words = unwanted.iter().chain(&["kubemoor doctor"]);
            !words.any(|word| clause.contains(word))
        };
        let sifted = |hint: &String| {
            let clauses: Vec<_> = hint.split("; ").take_while(is_wanted).collect();
            (!clauses.is_empty()).then(|| Self::Hint(clauses.join("; ")))
        };
        hints.iter().filter_map(sifted).collect()
    }
}

/// The form in the JSON report, where a command that is the whole cure stands alone.
impl fmt::Display for Remedy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Advice(text) | Self::Hint(text) => formatter.write_str(text),
            Self::Command { command, .. } => formatter.write_str(command),
            Self::Guided { advice, paste } if paste.contains('\n') => {
                write!(formatter, "{advice}:\n{paste}")
            }
            Self::Guided { advice, paste } => write!(formatter, "{advice}: {paste}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cure_sends_the_reader_back_to_doctor() {
        let diagnosis = Diagnosis::from(Code::Credentials.error("no credentials"));
        assert_eq!(
            diagnosis.remedies[0].to_string(),
            "check the profile and the AWS_* variables"
        );
    }

    #[test]
    fn the_words_of_aws_are_shown() {
        let error = Code::Denied.error("denied");
        let diagnosis = Diagnosis::from(error.quoting(Some("AWS says: no".to_owned())));
        assert_eq!(diagnosis.message(), "denied; AWS says: no");
    }
}
