//! The expressions in a provider's block that a rescue gives values to, and the block written again
//! with other expressions in their place.

use crate::terraform::{
    config::Declared,
    hcl::{Block, Body, Expression, Shape, quoted},
};
use indexmap::IndexSet;
use std::ptr;

/// They say how the block is used, and not what the provider gets.
const META_ARGUMENTS: [&str; 3] = ["alias", "version", "for_each"];

pub struct Setting<'a> {
    pub name: &'a str,
    pub value: &'a Expression,
}

fn names<'a>(declared: &Declared<'a>) -> IndexSet<&'a str> {
    let is_for_the_cluster = |name: &&str| match declared.id.kind.settings_in {
        Some(holder) => *name == holder,
        None => !META_ARGUMENTS.contains(name),
    };
    let names = declared.provider.block.body.names();
    names.filter(is_for_the_cluster).collect()
}

/// All that are computed, so that no old value meets a new one. An iterator has no value outside its
/// block, but the collection behind it has.
pub fn computed<'a>(declared: &Declared<'a>) -> Vec<Setting<'a>> {
    let outer = &declared.provider.block.body;
    let mut settings = Vec::new();
    for name in names(declared) {
        collect(outer, name, &mut settings);
    }
    // `args` may hold a cluster's name, even as a constant.
    settings.retain(|setting| {
        let is_computed = setting.name == "args" || !setting.value.references().is_empty();
        is_computed && !uses_an_iterator(setting.value, outer)
    });
    settings
}

fn collect<'a>(body: &'a Body, name: &'a str, into: &mut Vec<Setting<'a>>) {
    let blocks = body
        .blocks
        .iter()
        .filter(|block| block.effective_name() == name);
    let mut inner: Vec<_> = blocks.map(|block| &block.body).collect();
    match body.get(name).map(|value| (value, value.fields())) {
        Some((_, Some(fields))) if name != "for_each" => inner.push(fields),
        Some((value, _)) => into.push(Setting { name, value }),
        None => {}
    }
    for body in inner {
        for name in body.names().collect::<IndexSet<_>>() {
            collect(body, name, into);
        }
    }
}

pub fn uses_an_iterator(value: &Expression, outer: &Body) -> bool {
    let references = value.references();
    let mut roots = references
        .iter()
        .filter_map(|reference| reference.steps().next());
    roots.any(|root| root.name != "each" && outer.collection_of(root.name).is_some())
}

/// Writes an override of the block.
pub struct Writer<'a> {
    pub declared: &'a Declared<'a>,
    /// Each with the HCL that takes its place.
    pub substitutes: Vec<(&'a Expression, String)>,
    /// JSON writes helm 2's block and helm 3's object alike.
    pub takes_settings_as_block: bool,
}

impl Writer<'_> {
    /// An override replaces a nested block whole, so all that is in one is written again.
    pub fn provider(&self) -> String {
        let (provider, names) = (self.declared.provider, names(self.declared));
        let body = &provider.block.body;
        let is_touched = |name: &str| {
            body.values_of(name)
                .into_iter()
                .any(|value| self.touches(value))
        };
        let is_written = |name: &str| name == "alias" || names.contains(name) && is_touched(name);
        let body = self.body(body, &is_written);
        format!("provider {} {{\n{body}}}\n", quoted(&provider.name))
    }

    fn substitute(&self, value: &Expression) -> Option<&str> {
        let mut substitutes = self.substitutes.iter();
        let (_, text) = substitutes.find(|(original, _)| ptr::eq(*original, value))?;
        Some(text)
    }

    fn touches(&self, value: &Expression) -> bool {
        let inner = value.fields().map(Body::values).unwrap_or_default();
        self.substitute(value).is_some() || inner.into_iter().any(|field| self.touches(field))
    }

    fn body(&self, body: &Body, is_written: &dyn Fn(&str) -> bool) -> String {
        let mut text = String::new();
        for argument in body
            .arguments
            .iter()
            .filter(|argument| is_written(&argument.name))
        {
            let (name, value) = (argument.name.as_str(), &argument.value);
            let is_json = value
                .at
                .as_ref()
                .is_some_and(|at| at.file.ends_with(".json"));
            let is_block = name == "exec" || name == "kubernetes" && self.takes_settings_as_block;
            text += &match value.fields().filter(|_| is_json && is_block) {
                Some(fields) => format!("{name} {{\n{}}}\n", self.body(fields, &|_| true)),
                None => format!("{name} = {}\n", self.value(value)),
            };
        }
        let blocks = body
            .blocks
            .iter()
            .filter(|block| is_written(block.effective_name()));
        text + &blocks.map(|block| self.block(block)).collect::<String>()
    }

    fn block(&self, block: &Block) -> String {
        let labels = block.labels.iter().map(|label| quoted(label) + " ");
        let (labels, body) = (
            labels.collect::<String>(),
            self.body(&block.body, &|_| true),
        );
        format!("{} {labels}{{\n{body}}}\n", block.name)
    }

    fn value(&self, value: &Expression) -> String {
        match (self.substitute(value), &value.shape, value.items()) {
            (Some(text), ..) => text.to_owned(),
            (None, Shape::Object(fields), _) => {
                let fields = (fields.arguments.iter()).map(|field| {
                    format!("{} = {}\n", quoted(&field.name), self.value(&field.value))
                });
                format!("{{\n{}}}", fields.collect::<String>())
            }
            (None, _, [only]) => format!("[{}]", self.value(only)),
            _ => value.source().unwrap_or_default(),
        }
    }
}
