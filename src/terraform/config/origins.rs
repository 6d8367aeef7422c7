//! Follows an expression through local values, module outputs and variables, to the resources and root
//! variables that its value comes from.

use super::Configuration;
use crate::terraform::{
    address::{Address, Step},
    catalog::is_cluster,
    hcl::{Body, Expression},
};
use indexmap::IndexSet;
use std::collections::HashSet;

const STEP_LIMIT: usize = 10_000;
/// Of `local.a.b.c`, no more fields than this are followed.
const DEEPEST_FIELD: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The address has only the instance keys that the references spell out.
    Resource {
        address: Address,
        attribute: Option<String>,
        /// The part of the attribute that is used, as `host` in `terraform_data.a.output.host`.
        field: Option<String>,
    },
    /// A root variable: always known at plan time.
    Variable(String),
    /// A local value or a module's output whose HCL kubemoor has not read.
    Untraced,
}

impl Origin {
    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Resource { address, .. } => Some(address),
            Self::Variable(_) | Self::Untraced => None,
        }
    }

    pub fn attribute(&self) -> Option<&str> {
        match self {
            Self::Resource { attribute, .. } => attribute.as_deref(),
            Self::Variable(_) | Self::Untraced => None,
        }
    }

    pub fn is_cluster(&self) -> bool {
        self.address()
            .is_some_and(|address| is_cluster(address.resource_type()))
    }
}

pub fn is_named_like_host(name: &str) -> bool {
    let words = "endpoint host fqdn kube_config kube_admin_config kubeconfig server url";
    words.split(' ').any(|word| name.contains(word))
}

/// The module and the block that an expression is in.
#[derive(Clone)]
pub struct Scope<'a> {
    configuration: &'a Configuration,
    module: Address,
    /// The block gives `each` and the iterators of dynamic blocks their meaning.
    block: Option<&'a Body>,
}

/// An expression that is still to be followed.
#[derive(Clone)]
struct PendingExpression<'a> {
    scope: Scope<'a>,
    expression: &'a Expression,
    /// The part of its value that is used, as `host` in `local.cluster.host`.
    fields: Vec<&'a str>,
    /// The expression is a module's output that was chosen only because of its name.
    is_guess: bool,
}

impl Configuration {
    pub fn scope<'a>(&'a self, module: &Address, block: &'a Body) -> Scope<'a> {
        Scope {
            configuration: self,
            module: module.clone(),
            block: Some(block),
        }
    }

    /// Where the arguments of a resource or a data source come from.
    pub fn origins_of_inputs(&self, instance: &Address) -> Vec<Origin> {
        let Some(resource) = self.resource(instance) else {
            return Vec::new();
        };
        let scope = self.scope(&instance.module(), &resource.block.body);
        scope.origins(resource.inputs())
    }
}

impl<'a> Scope<'a> {
    pub fn origins(&self, values: impl IntoIterator<Item = &'a Expression>) -> Vec<Origin> {
        self.origins_of_part(values, None, |_| false)
    }

    /// Like [`Self::origins`], but follows only `field` of the values, if one is named. For a reference
    /// to a whole module, only the outputs with a `likely` name are followed. If one of those leads to a
    /// cluster, the others are dropped.
    pub fn origins_of_part(
        &self,
        values: impl IntoIterator<Item = &'a Expression>,
        field: Option<&'a str>,
        likely: fn(&str) -> bool,
    ) -> Vec<Origin> {
        let start = |expression| PendingExpression {
            scope: self.clone(),
            expression,
            fields: Vec::from_iter(field),
            is_guess: false,
        };
        let mut pending: Vec<_> = values.into_iter().map(start).collect();
        pending.reverse();
        let (mut certain, mut guessed) = (IndexSet::new(), IndexSet::new());
        let mut seen = HashSet::new();
        while let Some(next) = pending.pop() {
            if let Some(parts) = next.used_parts() {
                pending.extend(parts);
                continue;
            }
            for reference in next.expression.references() {
                let block = next.scope.block.map(std::ptr::from_ref);
                let (module, fields) = (next.scope.module.clone(), next.fields.clone());
                let origin = if seen.len() >= STEP_LIMIT {
                    Some(Origin::Untraced)
                } else if seen.insert((module, block, reference, fields)) {
                    next.follow(reference, likely, &mut pending)
                } else {
                    None
                };
                if next.is_guess {
                    guessed.extend(origin);
                } else {
                    certain.extend(origin);
                }
            }
        }
        if guessed.iter().any(Origin::is_cluster) {
            guessed.retain(Origin::is_cluster);
        }
        certain.into_iter().chain(guessed).collect()
    }
}

impl<'a> PendingExpression<'a> {
    /// If the expression is an object, returns the field that is used. If there is no such field, the
    /// reference had a computed key that was left out, so the field is looked for one level down.
    fn used_parts(&self) -> Option<Vec<Self>> {
        let (object, (name, rest)) = (self.expression.fields()?, self.fields.split_first()?);
        let part = |expression, fields: &[&'a str]| Self {
            expression,
            fields: fields.to_vec(),
            ..self.clone()
        };
        Some(match object.get(name) {
            Some(field) => vec![part(field, rest)],
            None => (object.values().into_iter())
                .map(|value| part(value, &self.fields))
                .collect(),
        })
    }

    /// Returns the origin that a reference names, or adds the expression that it stands for to
    /// `pending`.
    fn follow(
        &self,
        reference: &'a Address,
        likely: fn(&str) -> bool,
        pending: &mut Vec<Self>,
    ) -> Option<Origin> {
        let (configuration, module) = (self.scope.configuration, &self.scope.module);
        let block = self.scope.block;
        let steps: Vec<_> = reference.steps().collect();
        let [word, name, rest @ ..] = &steps[..] else {
            return None;
        };
        let mut enqueue = |module: &Address, block, expression, fields: &[&'a str], is_guess| {
            pending.push(Self {
                scope: Scope {
                    configuration,
                    module: module.clone(),
                    block,
                },
                expression,
                fields: fields.iter().copied().take(DEEPEST_FIELD).collect(),
                is_guess: self.is_guess || is_guess,
            });
            None
        };
        let named_fields = name.key.into_iter().chain(field_names(rest));
        let named_fields = named_fields.filter(|key| key.parse::<u64>().is_err());
        let fields: Vec<_> = (named_fields.map(|key| key.trim_matches('"')))
            .chain(self.fields.iter().copied())
            .collect();
        if let Some(collection) = block.and_then(|block| block.collection_of(word.name)) {
            return enqueue(module, block, collection, &fields, false);
        }
        let resource = |length: usize| {
            let local = Address::from_steps(steps.get(..length)?.iter().copied());
            let mut used = field_names(&steps[length..]).chain(self.fields.iter().copied());
            let attribute = used.next().filter(|_| steps.len() > length);
            Some(Origin::Resource {
                address: module.join(&local),
                attribute: attribute.map(str::to_owned),
                field: (attribute.and(used.next())).map(|field| field.trim_matches('"').to_owned()),
            })
        };
        match word.name {
            "var" => {
                let Some((caller, _)) = module.caller() else {
                    return Some(Origin::Variable(name.name.to_owned()));
                };
                let call = &configuration.call(module)?.body;
                enqueue(&caller, Some(call), call.get(name.name)?, &fields, false)
            }
            "local" => match configuration.module(module)?.locals.get(name.name) {
                Some(local) => {
                    enqueue(module, None, local, &fields, false);
                    (configuration.has_unread_override(module)).then_some(Origin::Untraced)
                }
                None => Some(Origin::Untraced),
            },
            "module" => {
                let inner = module.call(*name);
                let outputs = configuration.module(&inner).map(|inner| &inner.outputs);
                let Some(outputs) = outputs.filter(|outputs| !outputs.is_empty()) else {
                    return Some(Origin::Untraced);
                };
                // An instance's key may stand before the output's name.
                let is_output = |field: &&str| outputs.contains_key(*field);
                if let Some(at) = fields.iter().take(2).position(is_output) {
                    return enqueue(&inner, None, &outputs[fields[at]], &fields[at + 1..], false);
                }
                for (_, output) in outputs.iter().filter(|(name, _)| likely(name)) {
                    enqueue(&inner, None, output, &[], true);
                }
                None
            }
            "path" | "terraform" | "tofu" | "each" | "count" | "self" => None,
            "data" | "ephemeral" => resource(3),
            _ => resource(2),
        }
    }
}

/// `a["b"].c` names the fields `a`, `"b"` and `c`.
fn field_names<'a>(steps: &[Step<'a>]) -> impl Iterator<Item = &'a str> {
    let names = steps.iter().flat_map(|step| [Some(step.name), step.key]);
    names.flatten()
}
