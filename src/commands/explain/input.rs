//! Finds the plan or the log, and the Terraform files that belong to it.

use super::saved::{self, SavedPlan};
use crate::{
    environment::Environment,
    error::{Code, IoContext, Result},
    process::paste::shell_word,
    report,
    terraform::{
        hcl::{Configuration, Dialect},
        plan::{self, Plan},
    },
    text::count,
};
use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
};

/// Enough of a file's start to tell a saved plan by.
const HEAD_LENGTH: u64 = 1 << 16;

pub struct PlanInput<'a> {
    /// `-` for stdin.
    pub path: &'a Path,
    pub chdir: Option<&'a Path>,
    pub program: Option<&'a Path>,
}

pub struct Input {
    pub plan: Plan,
    /// The root module, as far as that can be told.
    pub directory: PathBuf,
}

impl PlanInput<'_> {
    pub fn read(&self, environment: &Environment) -> Result<Input> {
        let path = self.locate();
        let mut source = open(&path)?;
        let mut head = Vec::new();
        source
            .by_ref()
            .take(HEAD_LENGTH)
            .read_to_end(&mut head)
            .reading(&path, Code::Usage)?;
        let is_saved = saved::is_saved_plan(&head);
        let source = head.chain(source);

        let here = Path::new(".");
        let beside = path
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty())
            .unwrap_or(here);
        let (mut plan, mut candidates) = if is_saved {
            let initialised = [here, beside]
                .into_iter()
                .find(|directory| directory.join(".terraform").is_dir());
            let directory = self.chdir.or(initialised).unwrap_or(here);
            let saved = SavedPlan {
                directory,
                program: self.program,
                environment,
            };
            (saved.show(source)?, vec![directory])
        } else {
            (
                Plan::read_any(source)?,
                self.chdir
                    .map_or(vec![beside, here], |directory| vec![directory]),
            )
        };
        candidates.dedup();
        if let Some(program) = self.program {
            plan.learn_command(shell_word(&program.to_string_lossy()));
        }
        let own = candidates
            .into_iter()
            .find(|directory| add_sources(&mut plan, directory));
        let directory = self.chdir.or(own).unwrap_or(here);
        if directory != here {
            let chdir = shell_word(&format!("-chdir={}", directory.display())).into_owned();
            plan.learn_command(format!("{} {chdir}", plan.command()));
        }
        plan.learn_environment(environment);
        plan.learn_files(directory, environment);
        report::trace(format!(
            "read {} ({:?}, {}), {} its Terraform files",
            count(plan.changes.len(), "change"),
            plan.form,
            if plan.errored { "failed" } else { "succeeded" },
            if own.is_some() { "with" } else { "without" }
        ));
        Ok(Input {
            plan,
            directory: directory.to_owned(),
        })
    }

    /// `terraform -chdir=DIR plan -out=FILE` puts the file in that directory.
    fn locate(&self) -> PathBuf {
        let is_here = self.path == "-" || self.path.exists();
        let under_chdir = self.chdir.map(|directory| directory.join(self.path));
        under_chdir
            .filter(|path| !is_here && path.exists())
            .unwrap_or_else(|| self.path.to_owned())
    }
}

/// Gives `false` if the directory does not hold the plan's configuration.
fn add_sources(plan: &mut Plan, directory: &Path) -> bool {
    let dialect = if plan.command().contains("tofu") {
        Dialect::OpenTofu
    } else {
        Dialect::Terraform
    };
    let configuration = Configuration::read(directory, dialect);
    for unread in &configuration.unread {
        report::warn(format!(
            "{} is passed over: {}",
            unread.file.display(),
            unread.reason
        ));
    }
    plan.learn_sources(&configuration)
}

fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == "-" {
        if io::stdin().is_terminal() {
            return Err(Code::Usage
                .error("no plan is given")
                .hint("terraform plan -out=tfplan; kubemoor explain tfplan"));
        }
        return Ok(Box::new(io::stdin()));
    }
    let file = File::open(path).reading(path, Code::Usage)?;
    if file
        .metadata()
        .is_ok_and(|metadata| metadata.len() > plan::SIZE_LIMIT)
    {
        return Err(plan::too_large());
    }
    Ok(Box::new(file))
}
