//! Follows an expression's references through module outputs and variables to resources.

use crate::terraform::{
    address::{covers, kind_of, module_path, prefix, segments, without_key},
    catalog::is_cluster,
    plan::{
        Change, Plan,
        configuration::{Declaration, Module, ModuleCall},
    },
};
use std::collections::{HashMap, HashSet};

const STEP_LIMIT: usize = 10_000;

/// Where a value comes from.
#[derive(PartialEq)]
pub enum Origin {
    /// With as many instance keys as the references spell out.
    Resource {
        address: String,
        attribute: Option<String>,
    },
    /// A root variable: always known at plan time.
    Variable(String),
    /// The plan's JSON does not say what a local holds.
    Local(String),
}

impl Origin {
    pub fn is_cluster(&self) -> bool {
        matches!(self, Self::Resource { address, .. } if is_cluster(kind_of(address)))
    }
}

impl Plan {
    /// The module calls along a path.
    pub fn calls(&self, path: &[&str]) -> Vec<&ModuleCall> {
        let mut module = &self.configuration.root_module;
        let call = |name: &&str| {
            module
                .module_calls
                .get(without_key(name))
                .inspect(|call| module = &call.module)
        };
        path.iter().map_while(call).collect()
    }

    /// Every declared resource, by its address without instance keys.
    pub fn declarations(&self) -> HashMap<String, &Declaration> {
        let (mut found, mut modules): (_, Vec<(String, &Module)>) = (
            HashMap::new(),
            vec![(String::new(), &self.configuration.root_module)],
        );
        while let Some((prefix, module)) = modules.pop() {
            found.extend(
                module
                    .resources
                    .iter()
                    .map(|resource| (format!("{prefix}{}", resource.address), resource)),
            );
            modules.extend(
                module
                    .module_calls
                    .iter()
                    .map(|(name, call)| (format!("{prefix}module.{name}."), &call.module)),
            );
        }
        found
    }

    /// Of a reference to a whole module, as in a splat, only the `likely` outputs are followed,
    /// and if one of those leads to a cluster, the others count for nothing.
    pub fn origins<'a>(
        &'a self,
        module: &'a str,
        references: &'a [String],
        likely: fn(&str) -> bool,
    ) -> Vec<Origin> {
        let (mut certain, mut guessed, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut pending = vec![(module_path(module), references, false)];
        while let Some((path, references, is_guess)) =
            pending.pop().filter(|_| seen.len() < STEP_LIMIT)
        {
            let (origins, mut previous) = (if is_guess { &mut guessed } else { &mut certain }, "");
            for reference in references {
                // Terraform lists each reference, and then every prefix of it.
                let is_prefix = previous
                    .strip_prefix(reference.as_str())
                    .is_some_and(|rest| rest.starts_with(['.', '[']));
                previous = reference;
                if is_prefix || !seen.insert((path.clone(), reference)) {
                    continue;
                }
                let resource = |parts: &[&str], rest: &[&str]| Origin::Resource {
                    address: prefix(&path) + &parts.join("."),
                    attribute: rest
                        .first()
                        .map(|attribute| without_key(attribute).to_owned()),
                };
                match segments(reference).as_slice() {
                    ["var", name, ..] => {
                        match path.split_last() {
                            None => {
                                origins.push(Origin::Variable(reference["var.".len()..].to_owned()))
                            }
                            Some((_, outer)) => {
                                let given = self.calls(&path).get(outer.len()).and_then(|call| {
                                    call.expressions.get(without_key(name))?.object()
                                });
                                pending.extend(given.map(|given| {
                                    (outer.to_vec(), &given.references[..], is_guess)
                                }));
                            }
                        }
                    }
                    ["module", name, output @ ..] => {
                        let (inner, is_guess) =
                            ([&path[..], &[name]].concat(), is_guess || output.is_empty());
                        let outputs = self
                            .calls(&inner)
                            .get(path.len())
                            .map(|call| &call.module.outputs)
                            .into_iter()
                            .flatten();
                        let chosen = outputs.filter(|(name, _)| {
                            output
                                .first()
                                .map_or(likely(name), |wanted| without_key(wanted) == *name)
                        });
                        pending.extend(chosen.filter_map(|(_, output)| {
                            Some((
                                inner.clone(),
                                &output.expression.object()?.references[..],
                                is_guess,
                            ))
                        }));
                    }
                    ["local", ..] => origins.push(Origin::Local(prefix(&path) + reference)),
                    [
                        "path" | "terraform" | "tofu" | "each" | "count" | "ephemeral",
                        ..,
                    ] => {}
                    parts @ ["data", _, _, ..] => origins.push(resource(&parts[..3], &parts[3..])),
                    parts @ [_, _, ..] => origins.push(resource(&parts[..2], &parts[2..])),
                    _ => {}
                }
            }
        }
        if guessed.iter().any(Origin::is_cluster) {
            guessed.retain(Origin::is_cluster);
        }
        certain.into_iter().chain(guessed).collect()
    }

    pub fn changes_of<'a>(&'a self, address: &str) -> Vec<&'a Change> {
        let name = segments(address)
            .last()
            .map_or("", |name| without_key(name))
            .to_owned();
        self.changes
            .iter()
            .filter(|change| change.address.contains(&name) && covers(address, &change.address))
            .collect()
    }
}
