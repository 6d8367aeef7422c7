//! One thing that a plan or a configuration shows.
//!
//! It names addresses, attributes and clusters, and never a value that could be a secret.

use super::module::Place;
use crate::error::{Code, Error};
use std::fmt;

#[derive(Default)]
pub struct Finding {
    /// A stable word for scripts.
    pub kind: &'static str,
    /// `None` for a warning.
    pub code: Option<Code>,
    /// What is wrong, in one short clause.
    pub headline: String,
    /// Why, and what follows from it, one clause each.
    pub details: Vec<String>,
    pub provider: Option<String>,
    pub resource: Option<String>,
    pub attributes: Vec<String>,
    /// The resources that suffer from it.
    pub affected: Vec<String>,
    /// The affected resources would go with their cluster.
    pub loses_affected: bool,
    pub place: Option<Place>,
    /// The input suggests this, but does not prove it.
    pub inferred: bool,
    pub cures: Vec<Cure>,
}

#[derive(Clone, PartialEq)]
pub struct Cure {
    pub advice: String,
    pub paste: Option<Paste>,
    /// It says to put `kubemoor run --` in front, which is no news to someone who just did.
    pub is_plain_run: bool,
}

/// Text that works as it is printed.
#[derive(Clone, PartialEq)]
pub enum Paste {
    Shell(String),
    Hcl(String),
}

impl Finding {
    pub fn new(kind: &'static str, code: Option<Code>, headline: impl Into<String>) -> Self {
        Self {
            kind,
            code,
            headline: headline.into(),
            ..Self::default()
        }
    }

    pub fn problem(kind: &'static str, headline: impl Into<String>) -> Self {
        Self::new(kind, Some(Code::Problem), headline)
    }

    pub fn is_problem(&self) -> bool {
        self.code.is_some()
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    pub fn resource(self, address: &str) -> Self {
        Self {
            resource: Some(address.to_owned()),
            ..self
        }
    }

    pub fn affecting(self, addresses: &[&str]) -> Self {
        Self {
            affected: addresses
                .iter()
                .map(|address| (*address).to_owned())
                .collect(),
            ..self
        }
    }

    /// `None` keeps the place that it has.
    pub fn at(mut self, place: Option<Place>) -> Self {
        self.place = place.or(self.place);
        self
    }

    pub fn inferred(mut self, inferred: bool) -> Self {
        self.inferred |= inferred;
        self
    }

    pub fn cure(mut self, cure: impl Into<Option<Cure>>) -> Self {
        self.cures.extend(cure.into());
        self
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        self.cure(Cure::advice(advice))
    }

    /// The headline and the details as one sentence.
    pub fn message(&self) -> String {
        self.clauses().join("; ")
    }

    /// The headline and the details, a line each.
    pub fn statement(&self) -> String {
        self.clauses().join("\n") + self.inference_mark()
    }

    pub fn inference_mark(&self) -> &'static str {
        if self.inferred { " (inferred)" } else { "" }
    }

    fn clauses(&self) -> Vec<&str> {
        std::iter::once(&self.headline)
            .chain(&self.details)
            .map(String::as_str)
            .collect()
    }
}

impl Cure {
    pub fn advice(advice: impl Into<String>) -> Self {
        Self {
            advice: advice.into(),
            paste: None,
            is_plain_run: false,
        }
    }

    pub fn shell(advice: impl Into<String>, command: String) -> Self {
        Self {
            paste: Some(Paste::Shell(command)),
            ..Self::advice(advice)
        }
    }

    pub fn hcl(advice: impl Into<String>, hcl: String) -> Self {
        Self {
            paste: Some(Paste::Hcl(hcl)),
            ..Self::advice(advice)
        }
    }
}

impl Paste {
    pub fn text(&self) -> &str {
        let (Self::Shell(text) | Self::Hcl(text)) = self;
        text
    }
}

impl fmt::Display for Cure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.paste.as_ref().map(Paste::text) {
            None => formatter.write_str(&self.advice),
            Some(text) if text.contains('\n') => write!(formatter, "{}:\n{text}", self.advice),
            Some(text) => write!(formatter, "{}: {text}", self.advice),
        }
    }
}

impl From<Cure> for String {
    fn from(cure: Cure) -> Self {
        cure.to_string()
    }
}

/// The guard's findings as one error, with the code of the worst. `None` if none is a problem.
pub fn refusal(mut findings: Vec<Finding>) -> Option<Error> {
    findings.retain(Finding::is_problem);
    let statements: Vec<_> = findings.iter().map(Finding::statement).collect();
    let error = findings.first()?.code?.error(statements.join("\nand "));
    let cures = findings
        .into_iter()
        .flat_map(|finding| finding.cures)
        .filter(|cure| !cure.is_plain_run);
    let hints: indexmap::IndexSet<_> = cures.map(String::from).collect();
    Some(hints.into_iter().fold(error, Error::hint))
}
