//! Every call of the real Terraform: its environment, its streams, and the deadlines of hidden calls.

use super::{
    output::{Passing, Stream, Target},
    rewrite::Rewrite,
};
pub use crate::session::variables::{KUBE_CONFIG_PATH, Program};
use crate::{
    report::{self, Code, Error, Result},
    session::scratch::Scratch,
    sys::process::supervisor::Supervisor,
    terraform::{
        command_line::{ARGUMENT_VARIABLES, CommandLine, VARIABLES},
        plan::Plan,
    },
};
use std::{
    ffi::OsString,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

/// For a call that only reads the state or a plan.
pub const READING_DEADLINE: Duration = Duration::from_secs(10 * 60);
/// For a hidden plan, which refreshes everything.
pub const PLANNING_DEADLINE: Duration = Duration::from_secs(2 * 60 * 60);
const LONGEST_REASON: usize = 8;

/// Starts the real Terraform.
pub struct Caller<'a> {
    pub program: Program,
    pub command_line: CommandLine,
    pub scratch: &'a Scratch,
    pub supervisor: &'a mut Supervisor,
    /// Where Terraform starts, if not where we did.
    pub directory: Option<&'a Path>,
    /// A call has shown that reading a plan or the state needs the user's `-var` flags, as for a passphrase.
    pub reads_with_variables: bool,
}

/// A call that has ended. A stream that went straight to the user is `None`.
pub struct Ended {
    pub code: u8,
    pub stdout: Option<Stream>,
    pub stderr: Option<Stream>,
}

impl Ended {
    pub fn flush(self) -> Result<()> {
        let written = self.stdout.map_or(Ok(()), Stream::flush);
        self.stderr.map_or(Ok(()), Stream::flush).and(written)
    }

    pub fn into_stdout(self) -> Vec<u8> {
        self.stdout.map(Stream::into_bytes).unwrap_or_default()
    }

    /// Terraform's words, without the indented lines that quote a file and may hold a secret.
    pub fn reason(&self) -> String {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let errors = (self.stderr.as_ref()).map_or(String::new(), |stream| stream.read(text));
        let is_own = |line: &&str| {
            line.starts_with(|first: char| !first.is_whitespace() && !first.is_ascii_digit())
        };
        let lines: Vec<_> = errors.lines().filter(is_own).take(LONGEST_REASON).collect();
        match lines[..] {
            [] => format!("exit code {}", self.code),
            _ => lines.join("\n"),
        }
    }
}

impl<'a> Caller<'a> {
    pub fn new(
        program: Program,
        command_line: CommandLine,
        scratch: &'a Scratch,
        supervisor: &'a mut Supervisor,
    ) -> Self {
        Self {
            program,
            command_line,
            scratch,
            supervisor,
            directory: None,
            reads_with_variables: false,
        }
    }

    pub fn command(&self, arguments: &[OsString]) -> Command {
        let mut command = self.program.command();
        command.args(arguments);
        for name in ARGUMENT_VARIABLES {
            command.env_remove(name);
        }
        if let Some(directory) = self.directory {
            command.current_dir(directory);
        }
        command
    }

    /// A stream with no `Passing` goes straight to the user. `rewrite` is for stdout.
    pub fn run(
        &mut self,
        mut command: Command,
        [stdout, stderr]: [Option<Passing>; 2],
        rewrite: Rewrite,
        deadline: Option<Duration>,
    ) -> Result<Ended> {
        let mut open = |target, passing| Stream::open(&mut command, target, passing);
        let stdout = stdout.map(|passing| open(Target::Stdout(rewrite), passing));
        let stderr = stderr.map(|passing| open(Target::Stderr, passing));
        let (stdout, stderr) = (stdout.transpose()?, stderr.transpose()?);
        let code = self.supervisor.run_within(&mut command, deadline)?;
        drop(command);
        stdout.iter().chain(&stderr).for_each(Stream::await_end);
        Ok(Ended {
            code,
            stdout,
            stderr,
        })
    }

    /// Makes a call that the user does not see. Its output holds the secrets of the state, and some wrappers
    /// copy all output into the file that `GITHUB_OUTPUT` names, so that variable is pointed elsewhere.
    pub fn run_hidden(
        &mut self,
        mut command: Command,
        input: Stdio,
        deadline: Duration,
    ) -> Result<Ended> {
        let outputs = self.scratch.file("outputs");
        self.scratch.write("outputs", b"")?;
        command.stdin(input).env("GITHUB_OUTPUT", &outputs);
        let streams = [Some(Passing::Nothing); 2];
        let ended = self.run(command, streams, Rewrite::default(), Some(deadline));
        let _ = std::fs::remove_file(outputs);
        ended
    }

    /// Gives the stdout of a hidden call. Whether such a call accepts or needs the user's variables depends
    /// on the version and the configuration, so it is repeated with them if it fails without.
    pub fn read(
        &mut self,
        subcommand: &[&str],
        kept: &[&str],
        operands: &[OsString],
    ) -> Result<Vec<u8>> {
        let plain = self.command_line.helper(subcommand, &[kept]);
        let with_variables = self.command_line.helper(subcommand, &[kept, &VARIABLES]);
        let (name, mut first_reason) = (subcommand.join(" "), None);
        let mut ways = vec![plain, with_variables.clone()];
        ways.dedup();
        if self.reads_with_variables {
            ways.reverse();
        }
        for arguments in ways {
            let command = self.command(&[&arguments, operands].concat());
            let ended = self.run_hidden(command, Stdio::null(), READING_DEADLINE)?;
            report::trace(format!("`{name}` exited with {}", ended.code));
            if ended.code == 0 {
                self.reads_with_variables |= first_reason.is_some() && arguments == with_variables;
                return Ok(ended.into_stdout());
            }
            first_reason.get_or_insert(ended.reason());
        }
        let error = Code::Usage.error(format!("`{name}` failed"));
        Err(error.quoting(first_reason))
    }

    /// A saved plan is in a private format, which only the program that made it can read.
    pub fn show(&mut self, file: &Path) -> Result<Plan> {
        let operands = ["-no-color".into(), "-json".into(), file.into()];
        let json = self.read(&["show"], &[], &operands);
        let hint = |error: Error| error.hint("check that `terraform show` can read the plan");
        Plan::read(&json.map_err(|error| hint(error.about("cannot read the plan")))?[..])
    }
}
