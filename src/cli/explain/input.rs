//! Finds the plan or the log, and the Terraform files that belong to it.

use super::{Explain, saved};
use crate::{
    eks::failures,
    report::{self, Code, IoContext, Result, text::count},
    sys::{environment::Environment, process::paste::shell_word},
    terraform::{
        analysis::{self, PlanAnalysis, PlanEnvironment},
        command_line::dialect_of,
        config::{Configuration, Dialect, Location},
        plan::{self, Plan},
    },
};
use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
};

/// How much of a file is read to decide whether it is a saved plan.
const HEAD_LENGTH: u64 = 1 << 16;

impl Explain {
    /// A Terragrunt log has a plan for each unit.
    pub(super) fn read(&self, environment: &Environment) -> Result<Vec<PlanAnalysis>> {
        let path = self.locate();
        let mut source = open(&path)?;
        let mut head = Vec::new();
        let read = source.by_ref().take(HEAD_LENGTH).read_to_end(&mut head);
        read.reading(&path, Code::Usage)?;
        let is_saved = saved::is_saved_plan(&head);
        let source = head.chain(source);

        let (here, chdir) = (Path::new("."), self.chdir.as_deref());
        let beside = path.parent().filter(|parent| *parent != "").unwrap_or(here);
        let chosen = self.terraform.as_deref();
        if !is_saved {
            let mut candidates = chdir.map_or(vec![beside, here], |directory| vec![directory]);
            candidates.dedup();
            let analysis = |plan| self.analysis(plan, chosen, &candidates, environment);
            return Ok(Plan::read_any(source)?.into_iter().map(analysis).collect());
        }
        let is_initialised =
            |root: &&Path| Location::new(root, environment).data_directory.is_dir();
        let initialised = [here, beside].into_iter().find(is_initialised);
        let directory = chdir.or(initialised).unwrap_or(here);
        let (plan, program) = saved::show(source, directory, chosen, environment)?;
        let analysis = self.analysis(plan, Some(program), &[directory], environment);
        Ok(vec![analysis])
    }

    /// Uses the Terraform files of the first directory in `candidates` that the plan belongs to.
    fn analysis(
        &self,
        plan: Plan,
        program: Option<&Path>,
        candidates: &[&Path],
        environment: &Environment,
    ) -> PlanAnalysis {
        let usual = if plan.is_opentofus {
            "tofu"
        } else {
            "terraform"
        };
        let program = program.unwrap_or(usual.as_ref());
        let dialect = dialect_of(program.as_os_str()).unwrap_or(Dialect::Terraform);
        let of_unit = candidates.iter().filter(|_| !plan.unit.is_empty());
        let of_unit = of_unit.map(|outer| outer.join(&plan.unit));
        let mut places = of_unit.chain(candidates.iter().map(PathBuf::from));
        let own = places.find_map(|directory| {
            let written = Configuration::read(&Location::new(&directory, environment), dialect);
            for unread in &written.unread {
                report::warn(format!("skipped {unread}"));
            }
            analysis::belongs_to(&written, &plan).then_some((directory, written))
        });
        report::trace(format!(
            "read {} ({:?}), {} its Terraform files",
            count(plan.changes.len(), "change"),
            plan.form,
            if own.is_some() { "with" } else { "without" }
        ));
        let named = self.chdir.clone().unwrap_or(".".into());
        let (directory, written) = own.unwrap_or((named, Configuration::default()));
        let mut command = shell_word(&program.to_string_lossy()).into_owned();
        if directory != Path::new(".") {
            let chdir = format!("-chdir={}", directory.display());
            command.extend([" ", &shell_word(&chdir)]);
        }
        let plan_environment = PlanEnvironment {
            plugin_records: Some(failures::for_terraform(environment, None)),
            ..PlanEnvironment::new(command, directory, environment)
        };
        PlanAnalysis::new(plan.into(), &written, plan_environment)
    }

    /// `terraform -chdir=DIR plan -out=FILE` puts the file in that directory.
    fn locate(&self) -> PathBuf {
        let is_here = self.plan == Path::new("-") || self.plan.exists();
        match &self.chdir {
            Some(directory) if !is_here && directory.join(&self.plan).exists() => {
                directory.join(&self.plan)
            }
            _ => self.plan.clone(),
        }
    }
}

fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == "-" {
        if io::stdin().is_terminal() {
            return Err(Code::Usage
                .error("no plan was given")
                .hint("terraform plan -out=tfplan; kubemoor explain tfplan"));
        }
        return Ok(Box::new(io::stdin()));
    }
    if path.try_exists().is_ok_and(|exists| !exists) {
        return Err(Code::Usage
            .error(format!("there is no file {}", path.display()))
            .hint("Terraform does not save a failed plan in version 1.3 and older, or for a destroy; pass Terraform's log to `kubemoor explain` instead"));
    }
    let file = File::open(path).reading(path, Code::Usage)?;
    if file.metadata().map_or(0, |metadata| metadata.len()) > plan::SIZE_LIMIT {
        return Err(plan::too_large());
    }
    Ok(Box::new(file))
}
