//! The text that `plan` and `apply` print for people, as CI systems, Terragrunt and people leave it.
//!
//! Each system puts its own prefix before a line, and indentation may be lost, so nothing here relies on
//! a column. What was read must add up to the log's own summary; if it does not, the plan says so.

mod lines;
mod resource;
#[cfg(test)]
mod tests;
mod unit;

pub use lines::is_terragrunts_json;

use super::model::Plan;
use indexmap::IndexMap;
use std::io::{self, BufRead};
use unit::Unit;

/// A plan for each Terragrunt unit, or one for any other log. Empty if no line is Terraform's.
pub fn read(text: &mut impl BufRead) -> io::Result<Vec<Plan>> {
    let mut units: IndexMap<String, Unit> = IndexMap::new();
    let mut ran_under_kubemoor = false;
    lines::for_each(text, |name, line| {
        ran_under_kubemoor |= line.contains("kubemoor run -- ");
        if !units.contains_key(name) {
            units.insert(name.to_owned(), Unit::default());
        }
        units[name].take_line(line);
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
    if plans
        .iter()
        .any(|plan| !plan.unit.is_empty() && plan.errored)
    {
        plans
            .retain(|plan| !plan.unit.is_empty() || !plan.changes.is_empty() || plan.gap.is_some());
    }
    Ok(plans)
}
