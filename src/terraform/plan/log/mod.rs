//! Reads the text that `plan` and `apply` print for people, after CI systems, Terragrunt or copying and
//! pasting have changed it.
//!
//! Each system puts its own prefix before a line, and indentation may be lost, so nothing here relies on
//! a column. The changes that were read must add up to the log's own summary. If they do not,
//! [`Plan::gap`] says so.

mod lines;
mod resource;
#[cfg(test)]
mod tests;
mod unit;

pub use lines::is_terragrunts_json;

use super::Plan;
use indexmap::IndexMap;
use std::io::{self, BufRead};
use unit::Unit;

/// A plan for each Terragrunt unit, or one for any other log. Empty if no line is Terraform's.
pub fn read(text: &mut impl BufRead) -> io::Result<Vec<Plan>> {
    let mut units: IndexMap<String, Unit> = IndexMap::new();
    let mut ran_under_kubemoor = false;
    lines::for_each(text, |name, line| {
        ran_under_kubemoor |= line.contains("kubemoor run -- ");
        units.entry(name.to_owned()).or_default().take_line(line);
    })?;
    let plan = |(name, unit): (String, Unit)| {
        Some(Plan {
            unit: name,
            ran_under_kubemoor,
            ..unit.finish()?
        })
    };
    let mut plans: Vec<_> = units.into_iter().filter_map(plan).collect();
    // Terragrunt repeats its units' errors at the end, under no name.
    let is_named = |plan: &Plan| !plan.unit.is_empty();
    if plans.iter().any(|plan| is_named(plan) && plan.errored) {
        plans.retain(|plan| is_named(plan) || !plan.changes.is_empty() || plan.gap.is_some());
    }
    Ok(plans)
}
