//! Follows an expression through locals, module outputs and module inputs to where it starts.

use super::{Configuration, Expression, Module};
use crate::terraform::address::segments;
use std::collections::HashSet;

const STEP_LIMIT: usize = 10_000;

#[derive(Default)]
pub struct Trace {
    pub resources: Vec<Traced>,
    /// The names of root variables.
    pub variables: Vec<String>,
    /// False if a reference led into something that was not read.
    pub complete: bool,
}

/// A resource or data source.
#[derive(PartialEq)]
pub struct Traced {
    /// From the root, with no keys of modules, and the resource's key if it is a constant.
    pub address: String,
    pub attribute: Option<String>,
}

fn without_key(segment: &str) -> &str {
    segment.split('[').next().unwrap_or(segment)
}

impl Configuration {
    pub fn trace<'a>(&'a self, module: &'a Module, expression: &'a Expression) -> Trace {
        let mut trace = Trace {
            complete: true,
            ..Trace::default()
        };
        let (mut pending, mut seen) = (vec![(module, expression)], HashSet::new());
        while let Some((module, expression)) = pending.pop() {
            for reference in &expression.references {
                if seen.len() >= STEP_LIMIT {
                    trace.complete = false;
                } else if seen.insert((&module.path, reference)) {
                    let next = self.follow(module, reference, &mut trace);
                    trace.complete &= next.is_some();
                    pending.extend(next.into_iter().flatten());
                }
            }
        }
        trace
    }

    /// The expressions that one reference stands for, or `None` if they were not read.
    fn follow<'a>(
        &'a self,
        module: &'a Module,
        reference: &str,
        trace: &mut Trace,
    ) -> Option<Vec<(&'a Module, &'a Expression)>> {
        let parts = segments(reference);
        let length = match parts[..] {
            ["local", name, ..] => {
                return Some(vec![(module, module.locals.get(without_key(name))?)]);
            }
            ["var", name, ..] => {
                let Some((own_name, outer)) = module.path.split_last() else {
                    trace.variables.push(without_key(name).to_owned());
                    return Some(Vec::new());
                };
                let caller = self.module(outer)?;
                let call = caller.calls.iter().find(|call| call.name == *own_name)?;
                let given = call.body.get(without_key(name));
                return Some(given.map(|value| (caller, value)).into_iter().collect());
            }
            ["module", name, ..] => {
                let path = [&module.path[..], &[without_key(name).to_owned()]].concat();
                let (inner, wanted) = (self.module(&path)?, parts.get(2));
                let outputs = (inner.outputs.iter())
                    .filter(|(name, _)| wanted.is_none_or(|wanted| without_key(wanted) == *name));
                return Some(outputs.map(|(_, value)| (inner, value)).collect());
            }
            ["each", ..] => return None,
            [
                "path" | "terraform" | "tofu" | "count" | "self" | "ephemeral",
                ..,
            ] => {
                return Some(Vec::new());
            }
            ["data", ..] => 3,
            _ => 2,
        };
        let traced = Traced {
            address: module.prefix() + &parts.get(..length)?.join("."),
            attribute: parts.get(length).map(|name| without_key(name).to_owned()),
        };
        if !trace.resources.contains(&traced) {
            trace.resources.push(traced);
        }
        Some(Vec::new())
    }
}
