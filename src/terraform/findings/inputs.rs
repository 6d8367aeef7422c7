//! Traces an attribute of a resource in a module to the inputs that the user gives that module.

use crate::{
    report::{diagnostic::Cure, text::name_list},
    terraform::{
        address::Address,
        config::Configuration,
        hcl::{self, Body, Expression},
        plan::{Change, top_level},
    },
};
use indexmap::IndexSet;
use serde_json::Value;

/// What sets an attribute such as `vpc_config[0].subnet_ids`.
pub fn values_of<'a>(body: &'a Body, attribute: &str) -> Vec<&'a Expression> {
    let name = top_level(attribute);
    if let Some((_, rest)) = attribute.split_once('.')
        && let Some(block) = body.block(name)
        && let Some(inner) = block.content().filter(|inner| inner.has(top_level(rest)))
    {
        // A dynamic block's collection decides its content.
        let mut values = values_of(inner, rest);
        values.extend(block.body.get("for_each"));
        return values;
    }
    body.values_of(name)
}

/// The inputs behind one attribute, in the nearest call that the user can edit.
pub struct Inputs<'a> {
    module: Address,
    names: IndexSet<&'a str>,
    /// The input whose value becomes the attribute's value unchanged.
    passed_on: Option<String>,
}

impl<'a> Inputs<'a> {
    pub fn of(configuration: &'a Configuration, change: &Change, attribute: &str) -> Option<Self> {
        let resource = configuration.resource(&change.address)?;
        let mut module = change.address.module().block();
        let mut values = values_of(&resource.block.body, attribute);
        let mut passed_on = Some(attribute.rsplit('.').next()?.to_owned());
        loop {
            let (caller, _) = module.caller()?;
            let names = inputs_of(configuration, &module, &values);
            passed_on =
                passed_on.and_then(|name| input_passed_on(configuration, &module, &values, &name));
            if configuration.is_users(&caller) {
                return Some(Self {
                    module,
                    names,
                    passed_on,
                });
            }
            let call = &configuration.call(&module)?.body;
            values = match &passed_on {
                Some(input) => Vec::from_iter(call.get(input)),
                None => names.iter().filter_map(|input| call.get(input)).collect(),
            };
            module = caller;
        }
    }

    /// Whether the input that `other` passes on is among these.
    pub fn include(&self, other: &Self) -> bool {
        let is_among = |input: &String| self.names.contains(input.as_str());
        self.module == other.module && other.passed_on.as_ref().is_some_and(is_among)
    }

    /// HCL to paste if one input sets the attribute directly, and otherwise the names of the inputs.
    pub fn cure(
        &self,
        configuration: &Configuration,
        change: &Change,
        attribute: &str,
        to_keep: &str,
    ) -> Option<Cure> {
        let module = &self.module;
        let place = configuration.call(module)?.at.as_ref();
        let call = place.map_or(format!("`{module}`"), |place| {
            format!("`{module}` at {place}")
        });
        let old = old_value(change, attribute).map(hcl::spelled);
        Some(match (&self.passed_on, old) {
            (Some(input), Some(old)) => Cure::hcl(
                format!("{to_keep}, set this in {call}"),
                format!("{input} = {old}"),
            ),
            _ if self.names.is_empty() => return None,
            (_, old) => Cure::Advice(format!(
                "{to_keep}, give `{attribute}` its old value{}; it comes from these inputs of {call}: {}",
                old.map_or(String::new(), |old| format!(", {old}")),
                name_list(&self.names)
            )),
        })
    }
}

fn old_value<'a>(change: &'a Change, attribute: &str) -> Option<&'a Value> {
    let name = top_level(attribute);
    let pointer = attribute[name.len()..]
        .replace(['.', '['], "/")
        .replace(']', "");
    change.before()?.printable(name)?.pointer(&pointer)
}

/// The module's variables that these expressions use, also through locals.
fn inputs_of<'a>(
    configuration: &'a Configuration,
    module: &Address,
    values: &[&'a Expression],
) -> IndexSet<&'a str> {
    let (mut inputs, mut locals) = (IndexSet::new(), IndexSet::new());
    let (declared, mut pending) = (configuration.module(module), values.to_vec());
    while let Some(value) = pending.pop() {
        for reference in value.references() {
            let names: Vec<_> = reference.steps().take(2).map(|step| step.name).collect();
            match names[..] {
                ["var", name] => drop(inputs.insert(name)),
                ["local", name] if locals.insert(name) => {
                    pending.extend(declared.and_then(|module| module.locals.get(name)));
                }
                _ => {}
            }
        }
    }
    inputs
}

/// The input whose value becomes the attribute's unchanged: the whole expression, or one of the
/// attribute's own name among which the expression only chooses.
fn input_passed_on(
    configuration: &Configuration,
    module: &Address,
    values: &[&Expression],
    name: &str,
) -> Option<String> {
    let value = configuration.behind_locals(module, values.first().filter(|_| values.len() == 1)?);
    // A plan shows what an expression refers to, but not what it makes of that.
    let source = value.source()?;
    if let Some(input) = value.plain_name("var") {
        return Some(input.to_owned());
    }
    let choices = source.replace("coalesce(", " ").replace("try(", " ");
    let only_chooses = !choices.contains(['(', '[', '"', '+', '*', '/', '!']);
    let own = format!("var.{name}");
    let has_namesake = value.references().iter().any(|used| used.as_ref() == own);
    (only_chooses && has_namesake).then(|| name.to_owned())
}
