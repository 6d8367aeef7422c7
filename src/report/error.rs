//! The one error type: an exit code, a cause and the next step.
//!
//! Messages are built from our own words and from names. They never quote a file's line, a
//! reply's body or another program's output, any of which can hold a secret.

use std::{fmt, io, path::Path, sync::Arc};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Terraform shows only a plugin's exit code, so each cause has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Usage = 64,
    Credentials = 65,
    Login = 66,
    Denied = 67,
    NotFound = 68,
    NotUsable = 69,
    Bug = 70,
    Unreachable = 71,
    Kubeconfig = 72,
    Write = 73,
    Locked = 74,
    Destructive = 75,
    Problem = 76,
    CannotExecute = 126,
    CommandNotFound = 127,
}

/// Each code with its meaning, and the next step when a failure has no better one.
const CODES: [(Code, &str, &str); 15] = [
    (
        Code::Usage,
        "wrong usage, a name that is taken, or unreadable input other than a kubeconfig",
        "see `kubemoor --help`; in Terraform, an argument unknown at plan time arrives empty",
    ),
    (
        Code::Credentials,
        "no AWS credentials, credentials that AWS does not know, or broken AWS configuration",
        "check the profile and the AWS_* variables",
    ),
    (
        Code::Login,
        "login or credentials expired, or MFA needed with no terminal",
        "log in again, or run the same `kubemoor token` command once in a terminal",
    ),
    (
        Code::Denied,
        "access denied, or the context is protected",
        "check the identity's permissions and the role's trust policy",
    ),
    (
        Code::NotFound,
        "cluster not found",
        "check the cluster's name, the region and the account",
    ),
    (
        Code::NotUsable,
        "cluster not usable (creating, deleting, failed, no endpoint)",
        "check the cluster in EKS; --wait waits for one that is being created",
    ),
    (
        Code::Bug,
        "a bug in kubemoor",
        "please report it, with the output of the same command under -v",
    ),
    (
        Code::Unreachable,
        "AWS or the API server unreachable, or still throttling after the retries",
        "check the network, HTTPS_PROXY and any AWS_ENDPOINT_URL override",
    ),
    (
        Code::Kubeconfig,
        "kubeconfig invalid, empty or incomplete, no such context, or a failed import command",
        "fix the file, or see `kubemoor config restore --list` for an earlier version",
    ),
    (
        Code::Write,
        "file cannot be written",
        "check the permissions of the file and its directory, and the free space",
    ),
    (
        Code::Locked,
        "lock not released in time",
        "try again, or allow longer with --lock-timeout",
    ),
    (
        Code::Destructive,
        "the plan destroys a cluster or something that one uses, or it cannot be checked",
        "if that is meant, pass --allow-cluster-replacement=ADDRESS",
    ),
    (
        Code::Problem,
        "a problem with no code of its own, as `explain`, `doctor` and `run` find them",
        "read the report: each problem comes with its cure",
    ),
    (
        Code::CannotExecute,
        "the command could not be started",
        "check that it is an executable file",
    ),
    (
        Code::CommandNotFound,
        "the command was not found",
        "check its name and PATH",
    ),
];

impl Code {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error {
            code: self,
            message: message.into(),
            quote: None,
            shared_cause: None,
            hints: Vec::new(),
        }
    }

    /// The meaning of an exit code and the usual next step, if the code is ours.
    pub fn describe(number: u8) -> Option<(&'static str, &'static str)> {
        let (_, meaning, hint) = CODES.iter().find(|(code, ..)| *code as u8 == number)?;
        Some((meaning, hint))
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// AWS's own words, already masked. They are shown, but never recorded.
    pub quote: Option<String>,
    /// Equal in errors that one cure fixes, such as those of many profiles that share an expired login.
    pub shared_cause: Option<Arc<String>>,
    hints: Vec<(Option<Remedy>, String)>,
}

/// What a hint asks the user to run. `doctor` leaves out the hints that its reader cannot follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    Doctor,
    Refresh,
    /// Any other flag of `kubemoor token`, which other exec plugins do not take.
    TokenFlag,
}

impl Error {
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push((None, hint.into()));
        self
    }

    pub fn hint_to_use(mut self, remedy: Remedy, hint: impl Into<String>) -> Self {
        self.hints.push((Some(remedy), hint.into()));
        self
    }

    pub fn sharing_cause(mut self, cause: impl Into<String>) -> Self {
        self.shared_cause = Some(Arc::new(cause.into()));
        self
    }

    pub fn quoting(mut self, quote: Option<String>) -> Self {
        self.quote = quote;
        self
    }

    /// Puts the subject, such as a file's path, before the cause.
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// Never empty: an error without a hint of its own gets the usual one for its exit code.
    pub fn hints(&self) -> Vec<String> {
        self.hints_without(&[])
    }

    pub fn hints_without(&self, useless: &[Remedy]) -> Vec<String> {
        let mut hints = self.hints.clone();
        let is_useful = |(remedy, _): &(Option<Remedy>, _)| {
            remedy.is_none_or(|remedy| !useless.contains(&remedy))
        };
        if !hints.iter().any(is_useful) {
            hints
                .extend(Code::describe(self.code as u8).map(|(_, usual)| (None, usual.to_owned())));
            if self.code == Code::Credentials {
                let hint = "`kubemoor doctor` shows where the credentials come from";
                hints.push((Some(Remedy::Doctor), hint.to_owned()));
            }
        }
        hints
            .into_iter()
            .filter(is_useful)
            .map(|(_, hint)| hint)
            .collect()
    }
}

pub trait IoContext<T> {
    fn writing(self, path: &Path) -> Result<T>;
    fn reading(self, path: &Path, code: Code) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn writing(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Code::Write.error(format!("cannot write {}: {cause}", path.display())))
    }

    fn reading(self, path: &Path, code: Code) -> Result<T> {
        self.map_err(|cause| {
            let hint = match cause.kind() {
                io::ErrorKind::FileTooLarge => "check that this is the right file, or split it",
                _ => "check the path and its permissions",
            };
            code.error(format!("cannot read {}: {cause}", path.display()))
                .hint(hint)
        })
    }
}
