//! The result of one of `doctor`'s steps.

use crate::error::{Code, Error};

pub const NAMES: [&str; 5] = ["files", "user", "identity", "cluster", "API server"];

pub struct Problem {
    /// `None` for a warning.
    pub code: Option<Code>,
    pub message: String,
    pub cures: Vec<String>,
}

#[derive(Default)]
pub struct Step {
    skipped: bool,
    pub facts: Vec<String>,
    pub problems: Vec<Problem>,
}

impl Step {
    pub fn ok(fact: impl Into<String>) -> Self {
        Self {
            facts: vec![fact.into()],
            ..Self::default()
        }
    }

    pub fn not_reached(why: &str) -> Self {
        Self {
            skipped: true,
            ..Self::ok(why)
        }
    }

    pub fn failed(error: Error) -> Self {
        let mut step = Self::default();
        step.fail(error);
        step
    }

    pub fn fact(&mut self, fact: impl Into<String>) {
        self.facts.push(fact.into());
    }

    pub fn fail(&mut self, error: Error) {
        self.problems.push(Problem {
            code: Some(error.code),
            cures: error.hints(),
            message: error.message,
        });
    }

    pub fn warn(&mut self, message: impl Into<String>, cure: impl Into<String>) {
        self.problems.push(Problem {
            code: None,
            message: message.into(),
            cures: vec![cure.into()],
        });
    }

    /// The value, or `None` with the error noted as a failure.
    pub fn attempt<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.fail(error)).ok()
    }

    pub fn code(&self) -> Option<Code> {
        self.problems.iter().find_map(|problem| problem.code)
    }

    pub fn status(&self) -> &'static str {
        match (self.code(), self.problems.is_empty(), self.skipped) {
            (Some(_), ..) => "failed",
            (_, false, _) => "warning",
            (_, _, true) => "not reached",
            _ => "ok",
        }
    }
}
