//! A saved plan is an archive in a private format, which only the program that made it can read.

use crate::{
    error::{Code, IoContext, Result},
    fs::private,
    process::supervisor::Supervisor,
    terraform::plan::Plan,
};
use std::{
    fs::File,
    path::Path,
    process::{Command, Stdio},
};

/// Runs a `show -json` command. Gives the plan, or the exit code with which the command failed.
pub fn show(
    mut command: Command,
    scratch: &Path,
    supervisor: &mut Supervisor,
) -> Result<Result<Plan, u8>> {
    // Removed on return: it holds every sensitive value, and an apply may take an hour.
    let json = tempfile::TempPath::try_from_path(scratch.join("plan.json")).writing(scratch)?;
    match supervisor.run(
        command
            .stdin(Stdio::null())
            .stdout(private::create(&json, b"").writing(&json)?),
    )? {
        0 => Plan::read(File::open(&json).reading(&json, Code::Usage)?).map(Ok),
        code => Ok(Err(code)),
    }
}
