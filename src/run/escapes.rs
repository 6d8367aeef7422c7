//! Signs that a command will start Terraform by a path, or by a name that has no stand-in.

use super::stand_in;
use crate::{environment::Environment, fs, process, terraform::invocation::dialect_of};
use std::{
    ffi::{OsStr, OsString},
    path::Path,
};

const TERRAGRUNT_VARIABLES: [&str; 2] = ["TG_TF_PATH", "TERRAGRUNT_TFPATH"];
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const SCRIPT_SIZE_LIMIT: usize = 1 << 20;

/// The first such program that the command line, its script or Terragrunt's variables name.
pub fn find(program: &OsStr, arguments: &[OsString], environment: &Environment) -> Option<String> {
    let mut texts: Vec<_> = (arguments.iter())
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    texts.extend(environment.first_of(&TERRAGRUNT_VARIABLES));
    texts.extend(script(program, arguments, environment));
    let is_separator = |c: char| c.is_whitespace() || "\"'=;&|()@".contains(c);
    let escapes = |word: &&str| {
        !stand_in::NAMES.contains(word)
            && dialect_of(word.as_ref()).is_some()
            && environment.find_program(word).is_some()
    };
    let mut words = texts.iter().flat_map(|text| text.split(is_separator));
    words.find(escapes).map(str::to_owned)
}

fn script(program: &OsStr, arguments: &[OsString], environment: &Environment) -> Option<String> {
    let read = |path: &Path| {
        // Reading a pipe would take its content from the command.
        let bytes = path.is_file().then(|| fs::read(path, SCRIPT_SIZE_LIMIT))?;
        String::from_utf8(bytes.ok()?).ok()
    };
    match process::program_name(program).as_str() {
        "make" => MAKEFILES.iter().find_map(|name| read(Path::new(name))),
        "sh" | "bash" => read(Path::new(arguments.first()?)),
        _ => read(&environment.find_program(program)?),
    }
}
