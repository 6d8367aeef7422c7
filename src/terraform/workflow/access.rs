//! Waits until an EKS cluster admits the providers. EKS admits nobody until an access entry and its
//! policy exist, and then only after some seconds. Terraform knows of neither condition.

use super::{Access, Halt, OrHalt, Workflow, note};
use crate::{
    report::{self, text::name_list},
    terraform::{
        analysis::{PlanAnalysis, providers::Provider},
        catalog::{grants_access, is_eks_cluster},
        config::Origin,
        plan::Change,
        rescue,
    },
};
use serde_json::Value;
use std::{rc::Rc, time::Duration};

const PAUSE: Duration = Duration::from_secs(2);
/// How often a cluster is asked, which makes two minutes of pauses.
const MOST_PROBES: u32 = 60;
/// An identity whose policy covers only other namespaces is forbidden for good, so it gets less time.
const MOST_FORBIDDEN_PROBES: u32 = 15;
/// A progress line follows so many probes.
const PROBES_PER_LINE: u32 = 8;
/// For a provider whose settings kubemoor cannot use itself.
const BLIND_PAUSE: Duration = Duration::from_secs(20);

/// Whether the provider manages or reads something, and takes its host from an EKS cluster.
pub fn is_on_eks(provider: &Provider) -> bool {
    let origins = provider.settings.all_host_origins.iter();
    let planned = provider.host_sources.iter().map(|change| &change.address);
    let mut sources = origins.filter_map(Origin::address).chain(planned);
    (!provider.objects.declared.is_empty() || provider.objects.has_state())
        && sources.any(|address| is_eks_cluster(address.resource_type()))
}

/// The access entries and policy associations that a plan creates or replaces.
pub fn new_grants(analysis: &PlanAnalysis) -> impl Iterator<Item = &Rc<Change>> {
    analysis.plan.changes.iter().filter(|change| {
        change.creates_an_object() && grants_access(change.address.resource_type())
    })
}

/// The providers on EKS of which this plan does not show that their cluster admits them.
pub fn unproven_providers(analysis: &PlanAnalysis) -> impl Iterator<Item = &Provider> {
    analysis.providers.iter().filter(|provider| {
        let objects = &provider.objects;
        let has_a_new_cluster = provider
            .host_sources
            .iter()
            .any(|change| change.is_cluster && change.creates_an_object());
        let has_read_nothing = objects.in_state.is_empty() && objects.data_read.is_empty();
        is_on_eks(provider) && (has_a_new_cluster || has_read_nothing || objects.has_failed())
    })
}

impl Workflow<'_> {
    /// Gives whether a provider was not admitted at first. At the deadline it only warns: Terraform's own
    /// error then follows, with its diagnosis. `is_new` says that access has just been granted.
    pub(super) fn wait_for_access(&mut self, providers: &[String], is_new: bool) -> OrHalt<bool> {
        let (mut has_waited, mut unknown) = (false, Vec::new());
        let mut asked: Vec<(Value, Access)> = Vec::new();
        for (name, settings) in providers.iter().zip(self.connection_settings(providers)?) {
            let earlier = asked.iter().find(|(earlier, _)| *earlier == settings);
            let access = match earlier {
                Some((_, access)) => *access,
                None => self.wait_for_one(name, &settings, &mut has_waited)?,
            };
            unknown.extend((access == Access::Unknown).then_some(name));
            asked.push((settings, access));
        }
        if is_new && !unknown.is_empty() {
            note(format!(
                "waiting {} seconds for the new access to take effect, because kubemoor cannot call the cluster with the settings of {}",
                BLIND_PAUSE.as_secs(),
                name_list(unknown)
            ));
            self.terraform.sleep(BLIND_PAUSE)?;
        }
        Ok(has_waited)
    }

    /// An object for each provider, or null where its settings cannot be evaluated.
    pub(super) fn connection_settings(&mut self, providers: &[String]) -> OrHalt<Vec<Value>> {
        let (files, queries) = rescue::connection_queries(&self.options.files, providers);
        let expressions: Vec<_> = queries.iter().flatten().cloned().collect();
        let mut values = match self.console(&expressions, Some(&files)) {
            Err(Halt::Unwritable(_)) => Vec::new().into_iter(),
            answers => answers?.values.into_iter(),
        };
        let settings = queries
            .into_iter()
            .map(|query| query.and_then(|_| values.next()?));
        Ok(settings.map(Option::unwrap_or_default).collect())
    }

    fn wait_for_one(
        &mut self,
        provider: &str,
        settings: &Value,
        has_waited: &mut bool,
    ) -> OrHalt<Access> {
        let (mut probes, mut forbidden) = (0, 0);
        loop {
            let access = self.terraform.probe(settings)?;
            let state = match access {
                Access::Granted | Access::Unknown => return Ok(access),
                Access::Forbidden => "knows its identity, but gives it no rights yet",
                Access::Unauthorized => "does not accept its identity yet",
                Access::Unreachable => "does not answer yet",
            };
            forbidden += u32::from(access == Access::Forbidden);
            let seconds = (PAUSE * probes).as_secs();
            if probes == MOST_PROBES || forbidden > MOST_FORBIDDEN_PROBES {
                report::warn(format!(
                    "going on after {seconds} seconds, although the cluster of provider `{provider}` {state}"
                ));
                return Ok(access);
            }
            if probes % PROBES_PER_LINE == 0 {
                note(format!(
                    "waiting for access ({seconds}s of at most {}s): the cluster of provider `{provider}` {state}",
                    (PAUSE * MOST_PROBES).as_secs()
                ));
            }
            (probes, *has_waited) = (probes + 1, true);
            self.terraform.sleep(PAUSE)?;
        }
    }
}
