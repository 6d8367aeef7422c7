//! What the workflow needs of Terraform. `run/real.rs` implements it with the real program, and
//! `scripted.rs` with prepared replies for the tests.

use crate::{
    report::{Error, Result},
    terraform::{
        address::Address,
        analysis::losses::Loss,
        guard::CheckedPlan,
        plan::Plan,
        rescue::{Files, PulledState},
    },
};
use serde_json::{Map, Value};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

pub trait Terraform {
    fn plan(&mut self, request: &PlanRequest) -> OrHalt<Finished>;
    /// Prints what the last visible plan has buffered. The next one would discard it.
    fn flush_output(&mut self) -> OrHalt<()>;
    /// `show -json`. The inner error says that the plan cannot be read.
    fn show(&mut self, file: &Path) -> OrHalt<Result<Plan>>;
    /// Evaluates expressions of the root module in the current state, with these files in place.
    fn console(&mut self, expressions: &[String], files: Option<&Files>) -> OrHalt<ConsoleAnswers>;
    fn pull_state(&mut self) -> OrHalt<Result<PulledState>>;
    /// Saves a copy of the state, and then removes these resources from it.
    fn remove_from_state(&mut self, addresses: &[Address]) -> OrHalt<()>;
    /// Empty if Terraform does not tell.
    fn version(&mut self) -> OrHalt<String>;
    /// Discards whatever the last plan has buffered, and applies.
    fn apply(&mut self, request: &ApplyRequest) -> OrHalt<Finished>;
    /// Runs the user's command line exactly as it was typed.
    fn pass_through(&mut self, with_kubeconfig: bool) -> OrHalt<u8>;
    /// Asks the user, as Terraform would. A refusal is answered with "Apply cancelled." or its like.
    fn ask(&mut self, question: Question) -> OrHalt<bool>;
    /// Calls the API server with a provider's settings, which are named as in its block.
    fn probe(&mut self, settings: &Value) -> OrHalt<Access>;
    fn sleep(&mut self, duration: Duration) -> OrHalt<()>;
}

/// The result of a step, unless the whole command has to stop.
pub type OrHalt<T> = Result<T, Halt>;

pub enum Halt {
    Failed(Error),
    /// Terraform has failed, the user has not approved, or a plan has changes. All has been said, and the
    /// command ends with this exit code.
    Exit(u8),
    /// A signal has arrived. The command ends with this exit code, and with no message of ours.
    Interrupted(u8),
    /// The rescue's files cannot be written, for this cause.
    Unwritable(String),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub struct PlanRequest<'a> {
    pub kind: &'a PlanKind,
    pub output: Output,
    /// The rescue's files, which are in place for the length of this call.
    pub files: Option<&'a Files>,
    /// Whether the providers get the generated kubeconfig.
    pub with_kubeconfig: bool,
    /// Values for the root module's variables, besides the user's own flags.
    pub variables: &'a Map<String, Value>,
}

#[derive(Clone, PartialEq)]
pub enum PlanKind {
    /// The plan that the user asked for, or one stage of it.
    Requested {
        targets: Vec<Address>,
        /// Earlier stages have created these, so the user's `-replace` no longer applies to them.
        already_created: Vec<Address>,
        is_destroy: bool,
        detailed_exit_code: bool,
        skips_refresh: bool,
    },
    /// An ordinary plan that is only examined. A destroy, an import and a refresh save no plan that
    /// would show where their providers connect.
    Trial,
    /// An ordinary plan of these targets, in place of a whole one that failed and was not saved.
    Targeted(Vec<Address>),
    /// A refresh-only plan, of these targets if there are any.
    RefreshOnly(Vec<Address>),
    /// The user's `import` or `refresh`, which is repeated with a rescue just as a plan is.
    ImportOrRefresh,
}

pub struct ApplyRequest<'a> {
    pub plan: &'a CheckedPlan,
    pub with_kubeconfig: bool,
    /// Repeats the user's `-var` and `-var-file`, which only some versions accept.
    pub with_variables: bool,
    pub summary: Summary,
}

/// What becomes of the line with which Terraform ends an apply. The stages of a destroy have one between
/// them, since scripts read it.
#[derive(Clone, Copy, PartialEq)]
pub enum Summary {
    Omitted,
    /// It also counts the resources that earlier stages have destroyed.
    Shown {
        destroyed_before: usize,
    },
}

impl Summary {
    pub const OWN: Self = Self::Shown {
        destroyed_before: 0,
    };
}

/// What an API server makes of a provider's identity.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Granted,
    /// It knows the identity, which may not read the config maps of the namespace `default`.
    Forbidden,
    Unauthorized,
    Unreachable,
    /// kubemoor cannot call the server with these settings.
    Unknown,
}

/// What the user sees of a plan.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Shown,
    /// A terminal shows everything. A pipe gets the progress lines at once, and the rest when it is
    /// flushed, so that it holds only the final attempt.
    Buffered,
    /// The output is buffered on a terminal too.
    AlwaysBuffered,
    Hidden,
}

/// A plan or an apply that has ended.
pub struct Finished {
    pub code: u8,
    /// What could be read from its output.
    pub printed: Plan,
    /// The plan that it saved, as Terraform's own arguments would name it.
    pub file: Option<PathBuf>,
    /// The errors of a hidden call, without the lines of HCL that they quote.
    pub error: Option<String>,
}

pub struct ConsoleAnswers {
    /// One for each expression. It is `None` where the value is unknown, ephemeral or an error.
    pub values: Vec<Option<Value>>,
    pub error: Option<String>,
}

pub enum Question<'a> {
    Approve { is_destroy: bool },
    ConfirmLoss(&'a Loss),
    RemoveFromState(&'a [Address]),
}
