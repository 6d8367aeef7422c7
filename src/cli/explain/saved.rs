//! A saved plan is in a private format, which only the program that made it can read.

use crate::{
    report::{self, Code, IoContext, Result},
    run::calls::{Caller, Program},
    session::scratch::Scratch,
    sys::{environment::Environment, process::supervisor::Supervisor},
    terraform::{
        command_line::CommandLine,
        plan::{self, Plan},
    },
};
use std::{
    io::{self, Read},
    path::Path,
};

/// An archive, a plan that OpenTofu has encrypted, or the bookmark of a plan in HCP Terraform.
pub fn is_saved_plan(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let has_key = |key: &str| text.starts_with('{') && text.contains(&format!("\"{key}\":"));
    let is_shown = has_key("format_version") || has_key("@level");
    head.starts_with(b"PK")
        || !is_shown && (has_key("encrypted_data") || has_key("remote_plan_format"))
}

/// Runs `show` with `chosen`, or else with each program that may have made the plan. `directory` must
/// be initialised, because `show` needs the providers. Returns also the program that could read it.
pub fn show<'a>(
    content: impl Read,
    directory: &Path,
    chosen: Option<&'a Path>,
    environment: &Environment,
) -> Result<(Plan, &'a Path)> {
    let mut supervisor = Supervisor::new();
    let scratch = Scratch::new()?;
    let (copy, mut content) = (scratch.file("plan"), content.take(plan::SIZE_LIMIT));
    io::copy(&mut content, &mut scratch.write("plan", b"")?).writing(&copy)?;

    let usual = vec![Path::new("terraform"), Path::new("tofu")];
    let mut reasons = Vec::new();
    for name in chosen.map_or(usual, |program| vec![program]) {
        let Some(program) = environment.find_program(name) else {
            continue;
        };
        report::trace(format!(
            "reading the saved plan with {} in {}",
            program.display(),
            directory.display()
        ));
        let program = Program::new(program.as_os_str());
        let mut cli = Caller::new(program, CommandLine::default(), &scratch, &mut supervisor);
        cli.directory = Some(directory);
        let mut plan = match cli.show(&copy) {
            Ok(plan) => plan,
            Err(error) => {
                let reason = error.quote.clone().ok_or(error)?;
                let reason = reason.replace(&*copy.to_string_lossy(), "PLAN");
                reasons.push(format!("{}: {reason}", name.display()));
                continue;
            }
        };
        // Terraform 1.5 says that a plan failed only in the text output of `show`.
        if plan.hides_outcome
            && let Ok(text) = cli.read(&["show", "-no-color"], &[], &[copy.into()])
        {
            (plan.errored, plan.hides_outcome) = (Plan::of_output(&text).errored, false);
        }
        return Ok((plan, name));
    }
    let problem = match chosen {
        _ if !reasons.is_empty() => format!(
            "`show -json` failed in the directory `{}`",
            directory.display()
        ),
        Some(program) => format!("{} was not found", program.display()),
        None => "no terraform or tofu was found".to_owned(),
    };
    Err(Code::Usage
            .error(format!("cannot read the saved plan: {problem}"))
            .quoting((!reasons.is_empty()).then(|| reasons.join("\n")))
            .hint("name the program that made it with --terraform, and its initialised directory with --chdir")
            .hint("or: terraform show -json PLAN | kubemoor explain -"))
}
