//! Keeps the values of variables that can be read only once, from a pipe or a prompt, since `run` calls
//! Terraform several times.

use super::{calls::Caller, prompt};
use crate::{
    report::{self, Code, IoContext, Result},
    session::scratch::Scratch,
    sys::{
        environment::Environment,
        fs::{self, private},
    },
    terraform::{
        command_line::CommandLine,
        config::{Configuration, names_in_variable_file},
    },
};
use std::fs::File;

/// A pipe, as from `-var-file=<(sops -d ...)`, can be read only once.
pub fn keep_piped(command_line: &mut CommandLine, scratch: &Scratch) -> Result<()> {
    let (directory, mut count) = (command_line.directory(), 0);
    command_line.replace_variable_files(|path| {
        let path = directory.join(path);
        if !path.exists() || path.is_file() || path.is_dir() {
            return Ok(None);
        }
        count += 1;
        let name = format!("{count}-{}", path.file_name().unwrap_or_default().display());
        let pipe = File::open(&path).reading(&path, Code::Usage)?;
        let content = fs::read_limited(pipe, 16 << 20, 0).reading(&path, Code::Usage)?;
        scratch.write(&name, &content)?;
        report::trace(format!("keeping a copy of {}", path.display()));
        Ok(Some(scratch.file(&name)))
    })
}

/// Asks as Terraform would, in its words and its order, for the required variables that have no value.
/// Each answer goes into a variable such as `TF_VAR_region`, which every other way to give a value beats.
/// Returns those variables, except the ephemeral ones, which a saved plan does not hold.
pub fn ask_for_missing(
    files: &Configuration,
    caller: &mut Caller,
    environment: &Environment,
) -> Result<Vec<String>> {
    let command_line = &caller.command_line;
    let may_ask = command_line.switch("input") != Some(false)
        && command_line.saved_plan().is_none()
        && !command_line.is_on("json")
        && (environment.raw("TF_INPUT").is_none() || environment.is_on("TF_INPUT"));
    let mut missing = Vec::from_iter(files.root().into_iter().flat_map(|root| &root.variables));
    missing.retain(|(name, variable)| {
        let in_environment = environment.even_if_empty(&format!("TF_VAR_{name}"));
        may_ask && variable.get("default").is_none() && in_environment.is_none()
    });
    if !missing.is_empty() {
        // If a file cannot be read, the asking is left to Terraform.
        let given = given_names(command_line);
        missing.retain(|(name, _)| given.as_ref().is_some_and(|given| !given.contains(name)));
    }
    missing.sort_by_key(|(name, _)| *name);
    let mut typed = Vec::new();
    for (name, variable) in missing {
        let is_on = |mark| variable.get(mark).is_some_and(|on| on.as_name() == "true");
        let description = variable.get("description").and_then(|text| text.text());
        let description = description.map_or(String::new(), |text| format!("  {text}\n\n"));
        let question = format!("var.{name}\n{description}");
        let Some(value) = prompt::ask(&question, is_on("sensitive"), caller.supervisor)? else {
            break;
        };
        let name = format!("TF_VAR_{name}");
        caller.program.set(&name, Some(value.into()));
        typed.extend((!is_on("ephemeral")).then_some(name));
    }
    Ok(typed)
}

fn given_names(command_line: &CommandLine) -> Option<Vec<String>> {
    let directory = command_line.directory();
    let mut files = private::list(&directory);
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(".json");
        name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
    });
    let mut names = Vec::new();
    for (flag, value) in command_line.variables() {
        match flag {
            "var" => names.extend(value.split_once('=').map(|(name, _)| name.to_owned())),
            _ => files.push(directory.join(value)),
        }
    }
    for file in files {
        names.extend(names_in_variable_file(&file)?);
    }
    Some(names)
}
