//! Plans as the user asked, and plans again if a provider had no host.

use super::{
    driver::{Driver, PROVIDER_VARIABLE},
    first_apply,
    held::HeldOutput,
    offer,
    second_attempt::{self, Preparation, files, shown::ShownPlan},
};
use crate::{
    error::Result,
    report,
    terraform::{
        self, Hostless,
        invocation::{Subcommand, with_path},
        plan::{Action, Plan},
    },
};
use std::{
    ffi::OsString,
    io::IsTerminal,
    path::{Path, PathBuf},
    process::Stdio,
};

/// With `-detailed-exitcode`, a plan that has changes.
const HAS_CHANGES: u8 = 2;

pub struct Planned {
    pub code: u8,
    pub failed: bool,
    /// As Terraform's own arguments would name it.
    pub file: PathBuf,
    /// `None` if no plan was saved.
    pub plan: Option<Result<Plan>>,
    output: Option<HeldOutput>,
}

impl Planned {
    fn readable(&self) -> Option<&Plan> {
        self.plan.as_ref()?.as_ref().ok()
    }

    fn shown(mut self) -> Result<Self> {
        self.output.take().map(HeldOutput::release).transpose()?;
        Ok(self)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Finality {
    Final,
    MayBeRepeated,
}

/// `reserve` is a kubeconfig for the providers that the state cannot help.
pub fn plan(driver: &mut Driver, reserve: Option<&Path>) -> Result<Planned> {
    let may_be_repeated = reserve.is_some() || offer::has_computed_settings(driver.configuration);
    let finality = if may_be_repeated {
        Finality::MayBeRepeated
    } else {
        Finality::Final
    };
    let mut first = attempt(driver, &[], finality)?;
    if first.failed && ShownPlan::read(driver.scratch).has_files_of_another_run() {
        files::await_absence(&driver.invocation.directory(), driver.supervisor)?;
        first = attempt(driver, &[], finality)?;
    }
    let prepared = find_hostless(driver, &first, may_be_repeated)
        .and_then(|hostless| second_attempt::prepare(driver, hostless));
    let preparation = match prepared {
        Ok(preparation) if driver.supervisor.interrupted().is_none() => preparation,
        Ok(_) => return first.shown(),
        Err(error) => return first.shown().and(Err(error)),
    };
    // In a pod, a provider without a host does not fail: it reads the runner's own cluster.
    let is_in_pod = driver.environment.raw("KUBERNETES_SERVICE_HOST").is_some();
    let may_need_the_reserve =
        |plan: &Plan| first.failed || is_in_pod && !terraform::hosts_wanted(plan).is_empty();
    let is_in_doubt = first.readable().is_some_and(may_need_the_reserve);
    let reserve_is_needed = reserve.is_some() && (is_in_doubt || !preparation.refused.is_empty());
    if preparation.rescued.is_empty() && !reserve_is_needed {
        let first = first.shown()?;
        preparation.explain_refusals();
        if let Some(plan) = first.readable().filter(|_| first.failed) {
            first_apply::explain_failure(driver.configuration, plan);
        }
        return Ok(first);
    }
    discard(driver, first);
    plan_again(driver, preparation, reserve)
}

fn plan_again(
    driver: &mut Driver,
    mut preparation: Preparation,
    mut reserve: Option<&Path>,
) -> Result<Planned> {
    preparation.announce_rescues();
    let is_beyond_the_state = preparation.rescued.is_empty() || !preparation.refused.is_empty();
    if let Some(file) = reserve.take_if(|_| is_beyond_the_state) {
        preparation.announce_fallbacks();
        driver.program.set(PROVIDER_VARIABLE, Some(file.into()));
    }
    // A token in the state may have expired, and the SOURCE has credentials that have not.
    let last_resort = reserve.filter(|_| preparation.uses_a_stored_token());
    let finality = match last_resort {
        Some(_) => Finality::MayBeRepeated,
        None => Finality::Final,
    };
    let second = attempt(driver, &preparation.arguments(), finality)?;
    preparation.remove_files();
    let is_cured = !second.failed && !second.readable().is_some_and(recreates_releases);
    if is_cured || driver.supervisor.interrupted().is_some() {
        return second.shown();
    }
    if let Some(file) = last_resort {
        report::note("kubemoor: planning once more, with the SOURCE's kubeconfig");
        driver.program.set(PROVIDER_VARIABLE, Some(file.into()));
        discard(driver, second);
        return attempt(driver, &[], Finality::Final);
    }
    preparation.explain_refusals();
    preparation.explain_stored_tokens(&driver.invocation.spelling());
    Ok(second)
}

/// helm does not fail where it is refused: it takes its releases for deleted.
fn recreates_releases(plan: &Plan) -> bool {
    plan.changes.iter().any(|change| {
        &*change.kind == "helm_release"
            && change.action == Action::Create
            && plan.vanished.contains(&change.address)
    })
}

/// The saved file goes too, lest it be applied after a later attempt has failed to replace it.
fn discard(driver: &Driver, planned: Planned) {
    let path = driver.invocation.directory().join(planned.file);
    if planned.plan.is_some() && path.is_file() {
        let _ = std::fs::remove_file(path);
    }
}

fn attempt(driver: &mut Driver, extra: &[OsString], finality: Finality) -> Result<Planned> {
    let invocation = &driver.invocation;
    let is_plan = invocation.subcommand == Subcommand::Plan;
    let users_file = invocation
        .value_of("out")
        .filter(|_| is_plan)
        .map(PathBuf::from);
    let file = (users_file.clone()).unwrap_or_else(|| driver.scratch.file("checked.tfplan"));
    let mut command = driver.step(&invocation.plan_arguments());
    command.args(extra);
    if invocation.asks_for_approval() {
        // Terraform asks nothing about a plan without changes.
        command.arg("-detailed-exitcode");
    }
    if users_file.is_none() {
        // The variable keeps Terraform from suggesting that this file be applied.
        command
            .arg(with_path("-out", &file))
            .env("TF_IN_AUTOMATION", "1");
    }
    let is_detailed = invocation.asks_for_approval() || invocation.is_on("detailed-exitcode");
    let on_disk = invocation.directory().join(&file);
    let version_on_disk = || {
        let metadata = on_disk.metadata().ok().filter(|found| found.is_file())?;
        Some((metadata.modified().ok(), metadata.len()))
    };
    let earlier_version = version_on_disk();

    let is_held = finality == Finality::MayBeRepeated && !std::io::stdout().is_terminal();
    let holds_stderr = driver.environment.raw("TF_LOG").is_none();
    let mut output = is_held
        .then(|| HeldOutput::attach(&mut command, driver.scratch, holds_stderr))
        .transpose()?;
    let code = match &mut output {
        Some(output) => output.run(&mut command, driver.supervisor)?,
        None => driver.supervisor.run(&mut command)?,
    };
    let failed = code != 0 && !(is_detailed && code == HAS_CHANGES);
    let is_saved = match version_on_disk() {
        None => !failed && !is_plan,
        version => !failed || version != earlier_version,
    };
    Ok(Planned {
        code,
        failed,
        plan: is_saved.then(|| driver.read_plan(&file, failed)),
        file,
        output,
    })
}

fn find_hostless(driver: &mut Driver, first: &Planned, is_curable: bool) -> Result<Vec<Hostless>> {
    let found = first
        .readable()
        .map(terraform::hostless)
        .unwrap_or_default();
    if !(driver.invocation.is_destroy() && is_curable && found.is_empty()) {
        return Ok(found);
    }
    // A destroy begins with an ordinary plan, and tells nothing of what went wrong in that one.
    let modules = driver.configuration.modules.iter();
    let mut declared = modules.flat_map(|module| &module.resources);
    let declares_releases = declared.any(|resource| resource.kind == "helm_release");
    let deletes_no_release = first.readable().is_some_and(|plan| {
        let mut changes = plan.changes.iter();
        !changes.any(|change| &*change.kind == "helm_release")
    });
    let may_have_lost_releases = declares_releases && deletes_no_release;
    if !first.failed && !may_have_lost_releases {
        return Ok(found);
    }
    let file = driver.scratch.file("refreshing.tfplan");
    let mut arguments = driver.invocation.refreshing_plan_arguments();
    arguments.push(with_path("-out", &file));
    let failed = driver.capture(&arguments, Stdio::null(), "refreshing.out")? != 0;
    let plan = file.exists().then(|| driver.read_plan(&file, failed).ok());
    Ok(plan
        .flatten()
        .as_ref()
        .map(terraform::hostless)
        .unwrap_or_default())
}
