//! Programs that start Terraform by a path from a variable, and so would bypass the shims on PATH.
//!
//! The wrappers of the `setup-terraform` and `setup-opentofu` actions start `NAME-bin` from a directory
//! that a variable names, and copy its output and exit code into the step's outputs. With that variable
//! pointed at the shims, the wrapper sees only the user's own command, and kubemoor's steps go to the
//! real program. Terragrunt has a variable for the program itself.

use super::shim;
use crate::{
    report::Result,
    session::{scratch::Scratch, variables::Program},
    sys::{environment::Environment, process},
    terraform::{command_line::dialect_of, config::Dialect},
};
use std::{
    ffi::OsStr,
    fs::File,
    io::{Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

const DIRECTORY_VARIABLES: [(&str, &str); 2] = [
    ("terraform-bin", "TERRAFORM_CLI_PATH"),
    ("tofu-bin", "TOFU_CLI_PATH"),
];

/// Each of those variables that is set, with the program that its wrapper starts.
fn wrapped_programs(environment: &Environment) -> impl Iterator<Item = (&str, PathBuf)> {
    DIRECTORY_VARIABLES.iter().filter_map(|(name, variable)| {
        environment.raw(variable)?;
        Some((*variable, shim::find_real(name.as_ref(), environment)?))
    })
}

/// The program that `word` would start without the shims, if that is such a wrapper.
pub fn find(word: &OsStr, environment: &Environment) -> Option<PathBuf> {
    let found = shim::find_real(word, environment)?;
    let name = process::program_name(found.as_os_str()) + "-bin";
    let is_beside_it = |real: PathBuf| {
        process::program_name(real.as_os_str()) == name && real.parent() == found.parent()
    };
    let is_wrapper = wrapped_programs(environment).any(|(_, real)| is_beside_it(real));
    is_wrapper.then_some(found)
}

pub fn redirect_action_wrappers(program: &mut Program, shims: &Path, environment: &Environment) {
    for (variable, _) in wrapped_programs(environment) {
        program.set(variable, Some(shims.into()));
    }
}

/// For the real program, whose provisioners may start the wrapper.
pub fn restore(program: &mut Program, environment: &Environment) {
    for (variable, real) in wrapped_programs(environment) {
        program.set(variable, real.parent().map(Into::into));
    }
}

/// Any other wrapper, such as tenv's, sets `exitcode` after each of our steps. The last value counts.
pub struct StepOutputs(File);

impl StepOutputs {
    pub fn watch(environment: &Environment) -> Option<Self> {
        let path = environment.path("GITHUB_OUTPUT")?;
        let mut file = File::options().read(true).append(true).open(path).ok()?;
        file.seek(SeekFrom::End(0)).ok()?;
        Some(Self(file))
    }

    pub fn correct(mut self, code: u8) {
        let mut added = String::new();
        let _ = self.0.read_to_string(&mut added);
        if added.lines().any(|line| line.starts_with("exitcode")) {
            let _ = writeln!(self.0, "exitcode={code}");
        }
    }
}

/// The current name, and the one that older versions of Terragrunt read.
const TERRAGRUNT_VARIABLES: [&str; 2] = ["TG_TF_PATH", "TERRAGRUNT_TFPATH"];
/// The shims that start the program which those variables named.
pub const TERRAGRUNT_SHIMS: [&str; 2] = ["terraform-for-terragrunt", "tofu-for-terragrunt"];

/// Points the variables at a shim, and gives the program that they named.
pub fn redirect_terragrunt(
    command: &mut Program,
    scratch: &Scratch,
    environment: &Environment,
) -> Result<Option<PathBuf>> {
    let mut variables = TERRAGRUNT_VARIABLES.to_vec();
    variables.retain(|name| environment.raw(name).is_some());
    let named = variables.first().and_then(|name| environment.raw(name));
    let by_path = named.filter(|named| !shim::NAMES.iter().any(|name| *named == *name));
    let Some(real) = by_path.and_then(|named| shim::find_real(named, environment)) else {
        return Ok(None);
    };
    // OpenTofu is Terragrunt's default.
    let name = match dialect_of(real.as_os_str()) {
        Some(Dialect::Terraform) => TERRAGRUNT_SHIMS[0],
        Some(Dialect::OpenTofu) | None => TERRAGRUNT_SHIMS[1],
    };
    let shim = shim::add(scratch, name, environment)?;
    for variable in variables {
        command.set(variable, Some(shim.clone().into()));
    }
    Ok(Some(real))
}
