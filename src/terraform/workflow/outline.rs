//! Spares `plan` the call of `show -json`, if the plan's outline shows that there is nothing to report.
//!
//! A plan with an outline destroys nothing and has lost nothing. So all that the guard or a warning could
//! object to is where a provider connects. Whenever that is in doubt, the plan is read in full.

use super::{Workflow, planning::Inputs};
use crate::terraform::{
    analysis::{
        PlanAnalysis,
        providers::{Connection, MissingHost, Provider},
    },
    command_line::Subcommand,
    config::Origin,
    findings,
};
use std::{path::Path, rc::Rc};

impl Workflow<'_> {
    /// The analysis of a plan that has succeeded, if its outline is enough. For an apply it never is.
    pub(super) fn analysis_of_outline(
        &mut self,
        file: &Path,
        inputs: &Inputs,
    ) -> Option<PlanAnalysis> {
        let files = &self.options.files;
        let is_plain = self.options.command_line.subcommand == Subcommand::Plan
            && !self.environment.is_destroy
            && !self.environment.is_under_converge
            && inputs.considered.is_empty();
        if !is_plain || files.is_partial || !files.unread.is_empty() {
            return None;
        }
        let outline = self.terraform.outline(file)?;
        let mut changes = outline.changes.iter();
        if !changes.all(|change| files.resource(&change.address).is_some()) {
            return None;
        }
        let analysis = PlanAnalysis::new(Rc::new(outline), files, self.environment_with(inputs));
        let is_healthy = analysis.providers.iter().all(has_its_settings)
            && findings::dangers(&analysis).is_empty();
        is_healthy.then_some(analysis)
    }
}

fn has_its_settings(provider: &Provider) -> bool {
    // An outline lacks the values of variables, and a setting whose variable is null counts as absent.
    let may_be_null = |origins: &[Origin]| {
        let is_variable = |origin: &Origin| matches!(origin, Origin::Variable(_));
        !origins.is_empty() && origins.iter().all(is_variable)
    };
    let settings = &provider.settings;
    let is_in_doubt = |(name, origins): &(String, Vec<Origin>)| {
        origins.contains(&Origin::Untraced)
            || may_be_null(origins) && !["exec", "config_context"].contains(&name.as_str())
    };
    matches!(
        provider.connection,
        Connection::Direct | Connection::Kubeconfig
    ) && provider.missing_host == MissingHost::No
        && !provider.is_untraced
        && !may_be_null(&settings.host_origins)
        && !settings.origins.iter().any(is_in_doubt)
}
