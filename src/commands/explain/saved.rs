//! A saved plan is in a private format, which only the program that made it can read.

use crate::{
    environment::Environment,
    error::{Code, Error, IoContext, Result},
    fs::{self, private},
    process::{self, supervisor::Supervisor},
    report,
    terraform::{
        invocation::ARGUMENT_VARIABLES,
        plan::{self, Plan},
    },
};
use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    process::Stdio,
};

const LONGEST_REASON: usize = 8;

/// An archive, a plan that OpenTofu has encrypted, or the bookmark of a plan in HCP Terraform.
pub fn is_saved_plan(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let has_key = |key: &str| text.starts_with('{') && text.contains(&format!("\"{key}\":"));
    let is_shown = has_key("format_version") || has_key("@level");
    head.starts_with(b"PK")
        || !is_shown && (has_key("encrypted_data") || has_key("remote_plan_format"))
}

pub struct SavedPlan<'a> {
    /// Initialised, as `show` needs the providers.
    pub directory: &'a Path,
    pub program: Option<&'a Path>,
    pub environment: &'a Environment,
}

enum Shown {
    Output(File),
    Refused { reason: String },
}

impl SavedPlan<'_> {
    /// Tries each program that may have made it.
    pub fn show(&self, content: impl Read) -> Result<Plan> {
        let mut supervisor = Supervisor::new();
        let scratch = private::scratch_directory().writing(&std::env::temp_dir())?;
        let copy = scratch.path().join("plan");
        private::create(&copy, b"")
            .and_then(|mut file| io::copy(&mut content.take(plan::SIZE_LIMIT), &mut file))
            .writing(&copy)?;

        let names = self
            .program
            .map_or(vec![Path::new("terraform"), Path::new("tofu")], |program| {
                vec![program]
            });
        let mut reasons = Vec::new();
        for name in names {
            let Some(program) = self.environment.find_program(name) else {
                continue;
            };
            report::trace(format!(
                "reading the saved plan with {} in {}",
                program.display(),
                self.directory.display()
            ));
            let mut show = |form| self.run_show(&program, form, &copy, &mut supervisor);
            match show("-json")? {
                Shown::Refused { reason } => reasons.push(format!("{}: {reason}", name.display())),
                Shown::Output(json) => {
                    let mut plan = Plan::read(json)?;
                    plan.learn_command(name.to_string_lossy());
                    // Terraform 1.5 says that a plan failed only in the form for people.
                    if plan.hides_outcome
                        && let Shown::Output(text) = show("-no-color")?
                    {
                        plan.learn_outcome(Plan::read_any(text).is_ok_and(|text| text.errored));
                    }
                    return Ok(plan);
                }
            }
        }
        Err(self.unreadable(&reasons))
    }

    fn run_show(
        &self,
        program: &Path,
        form: &str,
        plan: &Path,
        supervisor: &mut Supervisor,
    ) -> Result<Shown> {
        let scratch_file = |extension: &str| -> Result<(PathBuf, File)> {
            let path = plan.with_extension(extension);
            fs::optional(std::fs::remove_file(&path)).writing(&path)?;
            let file = private::create(&path, b"").writing(&path)?;
            Ok((path, file))
        };
        let (output, stdout) = scratch_file("out")?;
        let (errors, stderr) = scratch_file("err")?;
        let mut command = process::command(program);
        command
            .current_dir(self.directory)
            .args(["show", "-no-color", form])
            .arg(plan);
        command.stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        for name in ARGUMENT_VARIABLES {
            command.env_remove(name);
        }
        Ok(match supervisor.run(&mut command)? {
            0 => Shown::Output(File::open(&output).reading(&output, Code::Usage)?),
            code => {
                let said = fs::read_small(&errors).unwrap_or_default();
                let reason = reason(
                    &String::from_utf8_lossy(&said).replace(&*plan.to_string_lossy(), "PLAN"),
                );
                Shown::Refused {
                    reason: reason.unwrap_or_else(|| format!("exit code {code}")),
                }
            }
        })
    }

    fn unreadable(&self, reasons: &[String]) -> Error {
        let problem = match self.program {
            _ if !reasons.is_empty() => {
                format!("`show -json` failed in {}", self.directory.display())
            }
            Some(program) => format!("{} was not found", program.display()),
            None => "no terraform or tofu was found".to_owned(),
        };
        Code::Usage
            .error(format!("cannot read the saved plan: {problem}"))
            .quoting((!reasons.is_empty()).then(|| reasons.join("\n")))
            .hint("name the program that made it with --terraform, and its initialised directory with --chdir")
            .hint("or: terraform show -json PLAN | kubemoor explain -")
    }
}

/// Terraform's words, without the indented lines that quote a file and may hold a secret.
fn reason(errors: &str) -> Option<String> {
    let own_words = errors
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with(char::is_whitespace));
    let lines: Vec<_> = own_words.take(LONGEST_REASON).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
