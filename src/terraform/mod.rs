//! Terraform and OpenTofu: what a plan says, and what an `apply` command line means.

mod clusters;
mod fallback;
pub mod finding;
mod hosts;
pub mod invocation;
mod lenient;
pub mod plan;
mod providers;
mod references;
mod servers;
mod stream;
mod wire;

pub use fallback::{Destination, Fallback};
use finding::Finding;
use plan::Plan;

/// What the person asking has said that they accept.
#[derive(Default)]
pub struct Consent<'a> {
    pub replacements: &'a [String],
    /// Providers whose context is their own cluster, whatever the plan suggests.
    pub fallbacks: &'a [String],
    /// A plan that looks like a destroy was meant as one.
    pub requested_destroy: bool,
    /// The command line itself says `-destroy`.
    pub everything: bool,
}

/// Everything that is wrong with a plan, the worst first.
pub fn explain(plan: &Plan, consent: &Consent) -> Vec<Finding> {
    let providers = providers::find(plan);
    let mut findings = clusters::destroyed(plan, &providers, consent);
    findings.extend(if plan.is_stream {
        stream::findings(plan)
    } else {
        hosts::findings(plan, &providers)
    });
    if plan.errored && findings.iter().all(|finding| finding.code.is_none()) {
        findings.push(hosts::last_resort(&providers).unwrap_or_else(finding::unexplained));
    }
    findings.sort_by_key(|finding| finding.code.map_or(u8::MAX, |code| code as u8));
    findings
}

/// What must stop an unattended apply whose providers fall back to the kubeconfig of `run`.
pub fn guard(plan: &Plan, consent: &Consent, fallback: &Fallback) -> Vec<Finding> {
    let providers = providers::find(plan);
    let mut findings = clusters::destroyed(plan, &providers, consent);
    findings.retain(|finding| finding.code.is_some() && !consent.everything);
    findings.extend(fallback.dangers(plan, &providers, consent.fallbacks));
    findings
}
