//! The results of `doctor`: for one step, one context, all contexts, and `--exit-code`.

use crate::{
    eks::failures::FailureRecord,
    report::{Code, diagnostic::Diagnostic},
};

pub const STEP_NAMES: [&str; 5] = ["files", "user", "identity", "cluster", "API server"];

#[derive(Clone, Copy, PartialEq)]
pub enum StepStatus {
    Ok,
    Warning,
    Failed,
    NotReached,
}

impl StepStatus {
    pub fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Failed => "failed",
            Self::NotReached => "not reached",
        }
    }
}

#[derive(Default)]
pub struct StepReport {
    is_skipped: bool,
    /// The step's problem restates that of the cluster step, which the text report then leaves out.
    pub repeats_cluster_step: bool,
    /// The API server answered, but nothing shows that it would admit the user.
    pub tried_no_credential: bool,
    pub facts: Vec<String>,
    /// The failures, and then the warnings, each in the order in which they were found.
    diagnostics: Vec<Diagnostic>,
}

impl StepReport {
    pub fn ok(fact: impl Into<String>) -> Self {
        Self {
            facts: vec![fact.into()],
            ..Self::default()
        }
    }

    pub fn not_reached(why: &str) -> Self {
        Self {
            is_skipped: true,
            ..Self::ok(why)
        }
    }

    pub fn late() -> Self {
        let headline = "this step did not finish within doctor's deadline";
        let advice =
            "look for a server, a plugin or a file system that hangs; -v shows what was running";
        Self {
            diagnostics: vec![Diagnostic::problem(Code::Unreachable, headline).advise(advice)],
            ..Self::default()
        }
    }

    pub fn fact(&mut self, fact: impl Into<String>) {
        self.facts.push(fact.into());
    }

    pub fn note(&mut self, diagnostic: impl Into<Diagnostic>) {
        self.diagnostics.push(diagnostic.into());
        self.diagnostics.sort_by_key(|found| !found.is_problem());
    }

    pub fn note_all(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            self.note(diagnostic);
        }
    }

    pub fn warn(&mut self, headline: impl Into<String>, advice: impl Into<String>) {
        self.note(Diagnostic::warning(headline).advise(advice));
    }

    /// The value, or `None` with the error noted as a failure.
    pub fn attempt<T>(&mut self, result: Result<T, impl Into<Diagnostic>>) -> Option<T> {
        result.map_err(|error| self.note(error)).ok()
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub fn code(&self) -> Option<Code> {
        self.diagnostics.first()?.code
    }

    pub fn status(&self) -> StepStatus {
        match self.diagnostics.first() {
            Some(worst) if worst.is_problem() => StepStatus::Failed,
            Some(_) => StepStatus::Warning,
            None if self.is_skipped => StepStatus::NotReached,
            None => StepStatus::Ok,
        }
    }
}

/// The steps for one context or cluster, in the order of [`STEP_NAMES`].
#[derive(Default)]
pub struct Checkup {
    /// The context's name, if one was found.
    pub context: Option<String>,
    pub steps: Vec<StepReport>,
}

impl Checkup {
    pub fn named_steps(&self) -> impl Iterator<Item = (&'static str, &StepReport)> {
        STEP_NAMES.into_iter().zip(&self.steps)
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.steps.iter().flat_map(StepReport::diagnostics)
    }

    /// The first failure, or else the first warning.
    pub fn worst(&self) -> Option<&Diagnostic> {
        self.diagnostics().min_by_key(|found| !found.is_problem())
    }

    pub fn status(&self) -> StepStatus {
        match self.worst() {
            Some(worst) if worst.is_problem() => StepStatus::Failed,
            Some(_) => StepStatus::Warning,
            None => StepStatus::Ok,
        }
    }

    /// The exit code of the first failure.
    pub fn exit_code(&self) -> u8 {
        let code = self.steps.iter().find_map(StepReport::code);
        code.map_or(0, |code| code as u8)
    }

    /// Fails the step that is still running, if one is, and gives up on those after it.
    pub fn end_at_deadline(&mut self) {
        if self.steps.len() < STEP_NAMES.len() {
            self.steps.push(StepReport::late());
        }
        self.steps.resize_with(STEP_NAMES.len(), || {
            StepReport::not_reached("an earlier step did not finish")
        });
    }
}

/// The result of `doctor --all`.
pub struct AllContexts {
    pub files: StepReport,
    /// In the order of the files.
    pub contexts: Vec<Checkup>,
}

impl AllContexts {
    /// The exit code of the first failure.
    pub fn exit_code(&self) -> u8 {
        let mut steps = self.contexts.iter().flat_map(|checkup| &checkup.steps);
        let code = self.files.code().or(steps.find_map(StepReport::code));
        code.map_or(0, |code| code as u8)
    }
}

/// What an exit code means, for someone to whom Terraform has shown nothing else.
pub struct ExitCodeHelp {
    pub code: u8,
    pub meaning: &'static str,
    pub cure: &'static str,
    /// The recent failures that had this code.
    pub failures: Vec<FailureRecord>,
}

impl ExitCodeHelp {
    pub fn new(code: u8, mut failures: Vec<FailureRecord>) -> Self {
        let (meaning, cure) = Code::describe(code).unwrap_or(match code {
            0 => ("success", "none is needed"),
            129..=159 => (
                "a signal ended the program",
                "look for a time-out, a cancelled job or a lack of memory",
            ),
            _ => (
                "not one of kubemoor's own codes",
                "`kubemoor run` passes on the exit code of its command; otherwise, check which plugin the exec entry names",
            ),
        });
        failures.retain(|failure| failure.exit_code == code);
        Self {
            code,
            meaning,
            cure,
            failures,
        }
    }
}
