//! One thing that is wrong, and what to do about it. `explain`, `run` and `doctor` all report these.
//!
//! A diagnostic names addresses, attributes and clusters, and never a value that could be a secret.

use super::{
    error::{Code, Error, Remedy},
    streams::Colour,
};
use indexmap::IndexSet;
use std::fmt;

#[derive(Clone, Default)]
pub struct Diagnostic {
    /// `None` for a warning.
    pub code: Option<Code>,
    /// What is wrong, in one short clause.
    pub headline: String,
    /// Why, and what follows from it, one clause each.
    pub details: Vec<String>,
    pub cures: Vec<Cure>,
    pub place: Option<Place>,
    /// The input suggests this, but does not prove it.
    pub inferred: bool,
    /// Set only for findings about Terraform.
    pub kind: Option<Kind>,
    pub subject: Box<Subject>,
}

/// The parts of a Terraform configuration that a diagnostic is about.
#[derive(Clone, Default)]
pub struct Subject {
    pub providers: Vec<String>,
    pub resource: Option<String>,
    pub attributes: Vec<String>,
    /// The resources that fail, or that would go with their cluster.
    pub affected: Vec<String>,
}

/// Reports spell these in kebab case, and scripts rely on that.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    AccessRemoved,
    ArgumentUnknown,
    AwsAuthDeleted,
    ClusterCreatorReplaced,
    ClusterDamaged,
    ClusterDeleted,
    ClusterGone,
    ClusterNotInState,
    ClusterRenamed,
    ClusterReplaced,
    ClusterUnproven,
    ClusterUnreachable,
    ConfigPath,
    DataSourceDeferred,
    DataSourceDependsOn,
    ExecApiVersion,
    ExecArgumentUnknown,
    ExecPluginFailed,
    ExecWithoutRole,
    ExpiringToken,
    HelmMissing,
    HelmRecreated,
    HostUnknown,
    ImportFailed,
    LogIncomplete,
    MissingContext,
    MissingCrd,
    NeedsCluster,
    NoCredentials,
    NoProviderConfiguration,
    OtherCluster,
    Placeholder,
    ProviderInstanceRemoved,
    ProviderOutOfReach,
    TokenBesideExec,
    Unauthorized,
    Unexplained,
    UnknownAuthority,
}

/// A line of a Terraform file. The path starts at the root module.
#[derive(Clone, PartialEq)]
pub struct Place {
    pub file: std::sync::Arc<str>,
    pub line: usize,
}

#[derive(Clone, PartialEq)]
pub enum Cure {
    /// Prose, which may be wrapped.
    Advice(String),
    /// The hint of an [`Error`]. A command may stand anywhere in it, so it is never wrapped.
    Hint(String),
    /// A command that needs no explanation. JSON reports and hints leave out `purpose`.
    Command { purpose: String, command: String },
    /// Text to paste, whose advice says when or where to paste it.
    Guided {
        advice: String,
        paste: String,
        language: Language,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Shell,
    Hcl,
}

impl Diagnostic {
    pub fn problem(code: Code, headline: impl Into<String>) -> Self {
        Self {
            code: Some(code),
            ..Self::warning(headline)
        }
    }

    pub fn warning(headline: impl Into<String>) -> Self {
        Self {
            headline: headline.into(),
            ..Self::default()
        }
    }

    pub fn of_kind(kind: Kind, code: Option<Code>, headline: impl Into<String>) -> Self {
        Self {
            kind: Some(kind),
            code,
            ..Self::warning(headline)
        }
    }

    /// The error's cause without its hints, for a caller that knows a better cure.
    pub fn cause_of(error: &Error) -> Self {
        Self {
            details: error.quote.iter().cloned().collect(),
            ..Self::problem(error.code, &error.message)
        }
    }

    pub fn is_problem(&self) -> bool {
        self.code.is_some()
    }

    pub fn loses_a_cluster(&self) -> bool {
        matches!(
            self.kind,
            Some(Kind::ClusterReplaced | Kind::ClusterDeleted)
        )
    }

    /// Whether the affected resources would be destroyed with their cluster.
    pub fn loses_affected(&self) -> bool {
        self.loses_a_cluster() && !self.subject.affected.is_empty()
    }

    pub fn into_warning(self) -> Self {
        Self { code: None, ..self }
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    pub fn cure(mut self, cure: impl Into<Option<Cure>>) -> Self {
        self.cures.extend(cure.into());
        self
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        self.cure(Cure::Advice(advice.into()))
    }

    /// Sets the place. `None` keeps the earlier one.
    pub fn at(mut self, place: Option<Place>) -> Self {
        self.place = place.or(self.place);
        self
    }

    pub fn inferred(mut self, inferred: bool) -> Self {
        self.inferred |= inferred;
        self
    }

    pub fn resource(mut self, address: impl fmt::Display) -> Self {
        self.subject.resource = Some(address.to_string());
        self
    }

    pub fn affecting(mut self, addresses: &[impl fmt::Display]) -> Self {
        self.subject.affected = addresses.iter().map(ToString::to_string).collect();
        self
    }

    /// The headline and the details as one sentence.
    pub fn message(&self) -> String {
        [std::slice::from_ref(&self.headline), &self.details]
            .concat()
            .join("; ")
    }

    /// The headline and the details, a line each.
    pub fn statement(&self) -> String {
        [&[self.marked_headline()], &self.details[..]]
            .concat()
            .join("\n")
    }

    pub fn marked_headline(&self) -> String {
        let mark = if self.inferred { " (inferred)" } else { "" };
        format!("{}{mark}", self.headline)
    }

    pub fn severity(&self) -> &'static str {
        self.code.map_or("warning", |_| "problem")
    }

    pub fn colour(&self) -> Colour {
        self.code.map_or(Colour::Yellow, |_| Colour::Red)
    }

    /// Sorts the problems by their exit code, and the warnings last.
    pub fn rank(&self) -> u8 {
        self.code.map_or(u8::MAX, |code| code as u8)
    }

    /// An error for `doctor`'s report, without the hints whose remedy is of no use there.
    pub fn from_error(error: &Error, useless: &[Remedy]) -> Self {
        let hints = error.hints_without(&[useless, &[Remedy::Doctor]].concat());
        Self {
            cures: hints.into_iter().map(Cure::Hint).collect(),
            ..Self::cause_of(error)
        }
    }
}

/// Several problems as one error, with the code of the first. `None` if there is none.
pub fn into_error(problems: &[Diagnostic]) -> Option<Error> {
    let statements: Vec<_> = problems.iter().map(Diagnostic::statement).collect();
    let error = problems.first()?.code?.error(statements.join("\nand "));
    let cures = problems.iter().flat_map(|problem| &problem.cures);
    let hints: IndexSet<_> = cures.map(Cure::to_string).collect();
    Some(hints.into_iter().fold(error, Error::hint))
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Self::from_error(&error, &[])
    }
}

impl Cure {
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
            language: Language::Shell,
        }
    }

    pub fn hcl(advice: impl Into<String>, paste: impl Into<String>) -> Self {
        Self::Guided {
            advice: advice.into(),
            paste: paste.into(),
            language: Language::Hcl,
        }
    }

    /// The advice, and the text to paste if there is any.
    pub fn parts(&self) -> (&str, Option<&str>) {
        match self {
            Self::Advice(text) | Self::Hint(text) => (text, None),
            Self::Command { purpose, command } => (purpose, Some(command)),
            Self::Guided { advice, paste, .. } => (advice, Some(paste)),
        }
    }
}

/// The form in the JSON reports, where a command that is the whole cure stands alone.
impl fmt::Display for Cure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Advice(text) | Self::Hint(text) => formatter.write_str(text),
            Self::Command { command, .. } => formatter.write_str(command),
            Self::Guided { advice, paste, .. } if paste.contains('\n') => {
                write!(formatter, "{advice}:\n{paste}")
            }
            Self::Guided { advice, paste, .. } => write!(formatter, "{advice}: {paste}"),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        serde::Serialize::serialize(self, formatter)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cure_sends_the_reader_back_to_doctor() {
        let diagnostic = Diagnostic::from(Code::Credentials.error("no credentials"));
        assert_eq!(
            diagnostic.cures[0].to_string(),
            "check the profile and the AWS_* variables"
        );
    }

    #[test]
    fn the_words_of_aws_are_shown() {
        let error = Code::Denied.error("denied");
        let diagnostic = Diagnostic::from(error.quoting(Some("AWS says: no".to_owned())));
        assert_eq!(diagnostic.message(), "denied; AWS says: no");
    }
}
