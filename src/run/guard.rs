//! The guard. The localhost error was all that kept an apply from replacing a cluster, so whatever
//! removes that error has to check the plan in its place. What is applied is the very file that
//! was checked.

use super::{
    console,
    driver::{Driver, SHOWN_PLAN},
    planning::Planned,
    prompt,
    settings::{RunSettings, SourceKubeconfig},
};
use crate::{
    error::{Code, Error, Result},
    report,
    terraform::{
        self, Consent, Fallback, Loss,
        finding::Finding,
        plan::{Action, Plan},
    },
    text::count,
};
use std::{io::IsTerminal, path::Path};

/// Terraform's exit code when the user does not approve.
const CANCELLED: u8 = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    Stop,
    Warn,
}

pub struct ApplyGuard<'a> {
    pub settings: &'a RunSettings,
    /// The file that providers may have fallen back to.
    pub kubeconfig: Option<&'a SourceKubeconfig>,
}

impl ApplyGuard<'_> {
    /// After a plan: says what would stop its apply, and leaves the exit code as it is.
    pub fn comment_on(&self, driver: &mut Driver, planned: Planned) -> Result<u8> {
        match planned.plan {
            Some(Ok(mut plan)) => {
                let findings = self.findings(driver, &mut plan)?;
                if let Some(error) = self.refusal(findings, &plan) {
                    warn(&error.about("the guard would stop an apply of this plan"));
                }
            }
            Some(Err(error)) if !planned.failed && driver.supervisor.interrupted().is_none() => {
                report::warn(format!("this plan was not checked: {}", error.message));
            }
            _ => {}
        }
        Ok(planned.code)
    }

    /// Applies a plan that `run` has just made, after asking if Terraform would ask.
    pub fn apply_own(&self, driver: &mut Driver, planned: Planned) -> Result<u8> {
        if let Some(code) = driver.supervisor.interrupted() {
            return Ok(if planned.failed { planned.code } else { code });
        }
        let mut plan = match planned.plan {
            Some(Ok(plan)) => plan,
            Some(Err(error)) if !planned.failed => return Err(unreadable(driver, error)),
            _ => return Ok(planned.code),
        };
        let asks = driver.invocation.asks_for_approval() && !planned.failed;
        let mut findings = self.findings(driver, &mut plan)?;
        let mut to_confirm = Vec::new();
        // Only a person can consent to the loss of a cluster: a piped `yes` was not given for it.
        if asks && std::io::stdin().is_terminal() {
            to_confirm = terraform::losses(&plan);
            to_confirm.retain(|loss| findings.iter().any(|finding| is_about(finding, loss)));
            findings.retain(|finding| !to_confirm.iter().any(|loss| is_about(finding, loss)));
        }
        if let Some(error) = self.refusal(findings, &plan) {
            return Err(error.about("nothing was applied"));
        }
        if planned.failed {
            return Ok(planned.code);
        }
        // The plan is asked as well, since a wrapper around Terraform may hide the exit code.
        let changes_a_resource = (plan.changes.iter())
            .any(|change| !matches!(change.action, Action::Nothing | Action::Read));
        let has_changes = planned.code != 0 || changes_a_resource;
        if asks && has_changes && !is_approved(driver, &to_confirm)? {
            let is_destroy = driver.invocation.is_destroy();
            let what = if is_destroy { "Destroy" } else { "Apply" };
            report::output(format!("{what} cancelled.\n"))?;
            return Ok(CANCELLED);
        }
        apply(driver, &planned.file, Some(&plan))
    }

    pub fn apply_saved(
        &self,
        driver: &mut Driver,
        file: &Path,
        read: Result<Plan>,
        strictness: Strictness,
    ) -> Result<u8> {
        let (objection, plan) = match read {
            Ok(mut plan) => {
                let findings = self.findings(driver, &mut plan)?;
                (self.refusal(findings, &plan), Some(plan))
            }
            Err(error) if strictness == Strictness::Stop => return Err(unreadable(driver, error)),
            Err(error) => (Some(error), None),
        };
        match objection {
            Some(error) if strictness == Strictness::Stop => {
                return Err(error.about("nothing was applied"));
            }
            Some(error) => report::warn(format!(
                "{}\nwith a SOURCE, a saved plan that another program applies is not stopped",
                error.message
            )),
            None => {}
        }
        apply(driver, file, plan.as_ref())
    }

    fn findings(&self, driver: &mut Driver, plan: &mut Plan) -> Result<Vec<Finding>> {
        let consent = Consent {
            replacements: &self.settings.allowed_replacements,
            fallbacks: &self.settings.trusted_providers,
            requested_destroy: driver.invocation.saved_plan.is_some(),
            everything: driver.invocation.is_destroy(),
        };
        let Some(kubeconfig) = self.kubeconfig else {
            let contexts = Vec::new();
            return Ok(terraform::guard(plan, &consent, &Fallback { contexts }));
        };
        learn_real_hosts(driver, plan)?;
        Ok(terraform::guard(plan, &consent, &kubeconfig.fallback()))
    }

    fn refusal(&self, findings: Vec<Finding>, plan: &Plan) -> Option<Error> {
        let is_in_plan = |address: &str| {
            let mut changes = plan.changes.iter();
            changes.any(|change| change.address.starts_with(address))
        };
        let mut error = terraform::refusal(findings)?;
        for address in &self.settings.allowed_replacements {
            if !is_in_plan(address) {
                error = error.hint(format!(
                    "the allowed address `{address}` is not in this plan"
                ));
            }
        }
        Some(error)
    }
}

fn is_about(finding: &Finding, loss: &Loss) -> bool {
    finding.code == Some(Code::Destructive) && finding.resource.as_ref() == Some(&loss.address)
}

fn unreadable(driver: &Driver, error: Error) -> Error {
    driver.show_errors();
    error.about("nothing was applied")
}

fn warn(error: &Error) {
    let lines = [vec![error.message.clone()], error.hints()].concat();
    report::warn(lines.join("\n"));
}

fn is_approved(driver: &mut Driver, to_confirm: &[Loss]) -> Result<bool> {
    if !prompt::approve(&driver.invocation, driver.supervisor)? {
        return Ok(false);
    }
    for loss in to_confirm {
        if !prompt::confirm(loss, driver.supervisor)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Tells the plan which server each provider that fell back really belongs to.
fn learn_real_hosts(driver: &mut Driver, plan: &mut Plan) -> Result<()> {
    // For a saved plan, `console` would not have the variables that the plan was made with.
    let is_saved = driver.invocation.saved_plan.is_some();
    let (configuration, root) = (driver.configuration, driver.configuration.root());
    let host_of = |name: &str| {
        let block = root
            .providers
            .iter()
            .find(|block| block.address() == name)?;
        let host = block.connection()?.get("host")?;
        let is_reliable = !is_saved || configuration.trace(root, host).variables.is_empty();
        is_reliable.then_some(host.source.as_str())
    };
    let wanted = terraform::hosts_wanted(plan).into_iter();
    let (names, hosts): (Vec<_>, Vec<_>) = wanted
        .filter_map(|provider| host_of(&provider.name).map(|host| (provider.name, host)))
        .unzip();
    for (name, value) in names.iter().zip(console::evaluate(driver, &hosts)?) {
        let host = value.as_ref().and_then(|value| value.as_str());
        if let Some(host) = host.filter(|host| !host.is_empty()) {
            plan.learn_host(name, host);
        }
    }
    Ok(())
}

fn apply(driver: &mut Driver, file: &Path, plan: Option<&Plan>) -> Result<u8> {
    // It holds every sensitive value, and an apply may take an hour.
    let _ = std::fs::remove_file(driver.scratch.file(SHOWN_PLAN));
    // The plan has them, and newer versions compare any that are given with its own.
    driver.typed_variables.clear();
    let with_variables = plan.is_none_or(Plan::is_applied_with_variables);
    let arguments = driver.invocation.apply_arguments(file, with_variables);
    let code = driver.supervisor.run(&mut driver.step(&arguments))?;
    let Some(plan) = plan.filter(|_| code == 0) else {
        return Ok(code);
    };
    if driver.invocation.says_destroy && !driver.invocation.is_on("json") {
        // Scripts look for the line with which `destroy` ends.
        let is_destroyed = |change: &&terraform::plan::Change| {
            let mut steps = change.address.split('.').step_by(2);
            change.action == Action::Delete && !steps.any(|step| step == "data")
        };
        let destroyed = plan.changes.iter().filter(is_destroyed).count();
        report::output(format!(
            "\nDestroy complete! Resources: {destroyed} destroyed.\n"
        ))?;
    }
    for loss in terraform::losses(plan) {
        if loss.is_replacement && !loss.resources.is_empty() {
            report::warn(format!(
                "the new cluster `{}` is empty: apply again to restore the {} of the old one",
                loss.address,
                count(loss.resources.len(), "resource")
            ));
        }
    }
    Ok(code)
}
