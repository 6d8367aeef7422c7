//! Follows an expression's references through locals, module outputs and variables to resources.

use super::{
    model::{ModuleScope, Outline},
    term::Term,
};
use crate::terraform::{
    address::{kind_of, module_address, module_path, segments, within, without_key, without_keys},
    catalog::is_cluster,
};
use std::collections::HashSet;

const STEP_LIMIT: usize = 10_000;

/// Where a value comes from.
#[derive(Clone, PartialEq)]
pub enum Origin {
    /// With as many instance keys as the references spell out.
    Resource {
        address: String,
        attribute: Option<String>,
    },
    /// A root variable: always known at plan time.
    Variable(String),
    /// A local, or a module's output, whose HCL is not at hand.
    Hidden,
}

impl Origin {
    pub fn address(&self) -> Option<&str> {
        match self {
            Self::Resource { address, .. } => Some(address),
            Self::Variable(_) | Self::Hidden => None,
        }
    }

    pub fn is_cluster(&self) -> bool {
        self.address()
            .is_some_and(|address| is_cluster(kind_of(address)))
    }
}

pub fn is_named_like_host(name: &str) -> bool {
    [
        "endpoint",
        "host",
        "fqdn",
        "kube_config",
        "kube_admin_config",
        "kubeconfig",
        "server",
        "url",
    ]
    .iter()
    .any(|word| name.contains(word))
}

/// An expression that is still to be followed.
struct Lead<'a> {
    /// The module calls that lead to it.
    path: Vec<&'a str>,
    expression: &'a Term,
    /// The one field of its value that is used, as `host` in `local.cluster.host`.
    field: Option<&'a str>,
    /// It is an output that was picked for its name.
    is_guess: bool,
}

impl Outline {
    /// Of a reference to a whole module, only the outputs with a `likely` name are followed. If one
    /// of those leads to a cluster, the others count for nothing.
    pub fn origins<'a>(
        &'a self,
        module: &'a str,
        expression: &'a Term,
        likely: fn(&str) -> bool,
    ) -> Vec<Origin> {
        let mut certain = Vec::new();
        let mut guessed = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![Lead {
            path: module_path(module),
            expression,
            field: None,
            is_guess: false,
        }];
        while let Some(mut lead) = pending.pop().filter(|_| seen.len() < STEP_LIMIT) {
            if let Some(field) = lead.field.and_then(|name| lead.expression.fields.get(name)) {
                lead.expression = field;
                lead.field = None;
            }
            for reference in &lead.expression.references {
                if seen.insert((lead.path.clone(), reference, lead.field)) {
                    let origins = if lead.is_guess {
                        &mut guessed
                    } else {
                        &mut certain
                    };
                    origins.extend(self.follow(&lead, reference, likely, &mut pending));
                }
            }
        }
        if guessed.iter().any(Origin::is_cluster) {
            guessed.retain(Origin::is_cluster);
        }
        certain.into_iter().chain(guessed).collect()
    }

    /// Takes one step: gives the origin that a reference names, or adds what it stands for to `pending`.
    fn follow<'a>(
        &'a self,
        lead: &Lead<'a>,
        reference: &'a str,
        likely: fn(&str) -> bool,
        pending: &mut Vec<Lead<'a>>,
    ) -> Option<Origin> {
        let path = &lead.path[..];
        let field_in = |rest: &[&'a str]| rest.first().map(|name| without_key(name)).or(lead.field);
        let mut go_to = |path: &[&'a str], expression, field, is_guess: bool| {
            pending.push(Lead {
                path: path.to_vec(),
                expression,
                field,
                is_guess: lead.is_guess || is_guess,
            });
        };
        let resource = |name: &[&str], rest: &[&str]| Origin::Resource {
            address: within(&module_address(path), &name.join(".")),
            attribute: rest
                .first()
                .map(|attribute| without_key(attribute).to_owned()),
        };
        match segments(reference).as_slice() {
            ["var", name, rest @ ..] => {
                let Some((_, outer)) = path.split_last() else {
                    return Some(Origin::Variable(reference["var.".len()..].to_owned()));
                };
                let given = self.scope(path)?.arguments.get(without_key(name))?;
                go_to(outer, given, field_in(rest), false);
                None
            }
            ["local", name, rest @ ..] => {
                let Some(local) = self
                    .scope(path)
                    .and_then(|scope| scope.locals.get(without_key(name)))
                else {
                    return Some(Origin::Hidden);
                };
                go_to(path, local, field_in(rest), false);
                None
            }
            ["module", name, rest @ ..] => {
                let inner = [path, &[name]].concat();
                let Some(scope) = self.scope(&inner).filter(|scope| !scope.outputs.is_empty())
                else {
                    return Some(Origin::Hidden);
                };
                if let Some(output) = field_in(rest).and_then(|name| scope.outputs.get(name)) {
                    go_to(
                        &inner,
                        output,
                        rest.get(1).map(|name| without_key(name)),
                        false,
                    );
                    return None;
                }
                for (_, output) in scope.outputs.iter().filter(|(name, _)| likely(name)) {
                    go_to(&inner, output, None, true);
                }
                None
            }
            [
                "path" | "terraform" | "tofu" | "each" | "count" | "self" | "ephemeral",
                ..,
            ] => None,
            parts @ ["data", _, _, ..] => Some(resource(&parts[..3], &parts[3..])),
            parts @ [_, _, ..] => Some(resource(&parts[..2], &parts[2..])),
            _ => None,
        }
    }

    fn scope(&self, path: &[&str]) -> Option<&ModuleScope> {
        self.modules.get(&without_keys(&module_address(path)))
    }

    /// The expression behind a chain of locals that only name each other.
    pub fn behind_locals<'a>(&'a self, module: &str, mut expression: &'a Term) -> &'a Term {
        const LONGEST_CHAIN: usize = 32;
        let Some(scope) = self.modules.get(module) else {
            return expression;
        };
        for _ in 0..LONGEST_CHAIN {
            let name = expression
                .plain_reference()
                .and_then(|reference| reference.strip_prefix("local."));
            match name.and_then(|name| scope.locals.get(name)) {
                Some(local) => expression = local,
                None => break,
            }
        }
        expression
    }
}
