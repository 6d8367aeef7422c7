//! The rules that turn a plan into findings. They are pure.

mod consent;
mod destroyed;
mod fallback;
mod hosts;
mod stream;

use super::{
    finding::{self, Finding},
    module::providers,
    plan::Plan,
};
pub use consent::Consent;
pub use fallback::{Destination, Fallback};

/// Everything that is wrong with a plan, the worst first.
pub fn explain(plan: &Plan, consent: &Consent) -> Vec<Finding> {
    let providers = providers::find(plan);
    let mut findings = destroyed::destroyed(plan, &providers, consent);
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
    let mut findings = destroyed::destroyed(plan, &providers, consent);
    findings.retain(|finding| finding.code.is_some() && !consent.everything);
    findings.extend(fallback.dangers(plan, &providers, consent.fallbacks));
    findings
}
