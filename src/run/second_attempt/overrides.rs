//! Writes the HCL of a second attempt. It holds no value: each unknown setting becomes
//!
//! ```text
//! try(var.kubemoor_saved[PHASE].p0.s0, ORIGINAL)
//! ```
//!
//! The variable has values only for the phases in which the old cluster is the right one. The
//! original stays, so Terraform orders its work as before, and the guard sees the same references.

use super::state::Twin;
use crate::terraform::hcl::{Block, Body, Expression, ProviderBlock, Shape, quoted};
use serde_json::{Map, Value, json};
use std::{fmt::Write, path::Path, ptr};

pub const VARIABLE: &str = "kubemoor_saved";

/// When a provider gets the values from the state.
#[derive(Clone, Copy)]
pub enum Span<'a> {
    /// While applying, the original expressions give the new cluster.
    Planning,
    /// A destroy makes no new cluster.
    Always,
    /// Its cluster is deleted. If this host then names another cluster, that is meant.
    WhileEmpty(&'a Expression),
}

pub enum Substitute {
    Stored(Value),
    Fresh(Twin),
}

pub struct Rescue<'a> {
    pub block: &'a ProviderBlock,
    pub span: Span<'a>,
    pub substitutes: Vec<(&'a Expression, Substitute)>,
}

/// How the HCL tells planning from applying.
pub enum PhaseTest<'a> {
    Builtin,
    /// Older versions have no `terraform.applying`. This file exists only during the plan.
    Marker(&'a Path),
}

pub struct Generated {
    pub declarations: String,
    pub overrides: String,
    /// The content of a `.tfvars.json` file.
    pub variables: Value,
}

/// `helm_takes_blocks` is for JSON, which writes helm 2's block and helm 3's object alike.
pub fn generate(rescues: &[Rescue], test: &PhaseTest, helm_takes_blocks: bool) -> Generated {
    let phase = match test {
        PhaseTest::Builtin => r#"terraform.applying ? "applying" : "planning""#.to_owned(),
        PhaseTest::Marker(file) => {
            let file = quoted(&file.to_string_lossy());
            format!(r#"fileexists({file}) ? "planning" : "applying""#)
        }
    };
    let mut declarations =
        format!("variable \"{VARIABLE}\" {{\n  default   = {{}}\n  sensitive = true\n}}\n");
    let (mut overrides, mut planning, mut arguments) = (String::new(), Map::new(), Map::new());
    for (number, rescue) in rescues.iter().enumerate() {
        let key = match rescue.span {
            Span::Planning => phase.clone(),
            Span::Always => quoted("planning"),
            // An older `try` gives up on an argument that mentions anything unknown, so this
            // test stands apart.
            Span::WhileEmpty(host) => {
                let has_host = format!("try(length({}) > 0, false)", host.source);
                let _ = writeln!(
                    declarations,
                    "locals {{\n  kubemoor_{number} = {has_host} ? \"applying\" : \"planning\"\n}}"
                );
                format!("local.kubemoor_{number}")
            }
        };
        let mut values = Map::new();
        for (index, (_, substitute)) in rescue.substitutes.iter().enumerate() {
            match substitute {
                Substitute::Stored(value) => {
                    values.insert(format!("s{index}"), value.clone());
                }
                Substitute::Fresh(twin) => {
                    let name = twin_name(number, index);
                    declarations += &declare_twin(twin, &name);
                    arguments.insert(name, twin.argument.clone());
                }
            }
        }
        planning.insert(format!("p{number}"), values.into());
        let writer = ProviderWriter {
            rescue,
            number,
            saved: format!("var.{VARIABLE}[{key}].p{number}"),
            helm_takes_blocks,
        };
        overrides += &writer.provider();
    }
    Generated {
        declarations,
        overrides,
        variables: json!({VARIABLE: {"planning": planning, "twins": arguments}}),
    }
}

fn twin_name(provider: usize, setting: usize) -> String {
    format!("kubemoor_{provider}_{setting}")
}

fn declare_twin(twin: &Twin, name: &str) -> String {
    let argument = twin
        .of
        .argument
        .map(|argument| format!("  {argument} = try(var.{VARIABLE}.twins.{name}, \"unused\")\n"));
    format!(
        "data \"{}\" \"{name}\" {{\n  provider = {}\n{}}}\n",
        twin.of.kind,
        twin.provider,
        argument.unwrap_or_default()
    )
}

struct ProviderWriter<'a> {
    rescue: &'a Rescue<'a>,
    number: usize,
    /// The expression for this provider's values, which fails outside its span.
    saved: String,
    helm_takes_blocks: bool,
}

impl ProviderWriter<'_> {
    /// An override replaces a nested block whole, so every setting is written again.
    fn provider(&self) -> String {
        let block = self.rescue.block;
        let body = self.body(&block.body, true);
        format!("provider {} {{\n{body}}}\n", quoted(&block.name))
    }

    fn body(&self, body: &Body, is_outermost: bool) -> String {
        let mut text = String::new();
        for argument in &body.arguments {
            let (name, value) = (argument.name.as_str(), &argument.value);
            let is_json = value.at.file.extension().is_some_and(|end| end == "json");
            let is_block_in_json =
                is_json && (name == "exec" || name == "kubernetes" && self.helm_takes_blocks);
            let is_left_as_it_is = is_outermost && name != "alias" && !self.touches(value);
            match value.fields() {
                _ if is_left_as_it_is => {}
                Some(fields) if is_block_in_json => {
                    let _ = writeln!(text, "{name} {{\n{}}}", self.body(fields, false));
                }
                _ => {
                    let is_for_each = name == "for_each";
                    let _ = writeln!(text, "{name} = {}", self.value(value, is_for_each));
                }
            }
        }
        for block in &body.blocks {
            text += &self.block(block);
        }
        text
    }

    fn block(&self, block: &Block) -> String {
        let labels = block.labels.iter().map(|label| quoted(label) + " ");
        let (labels, body) = (labels.collect::<String>(), self.body(&block.body, false));
        format!("{} {labels}{{\n{body}}}\n", block.name)
    }

    fn position(&self, value: &Expression) -> Option<usize> {
        let mut substitutes = self.rescue.substitutes.iter();
        substitutes.position(|(original, _)| ptr::eq(*original, value))
    }

    fn touches(&self, value: &Expression) -> bool {
        let inner = value.fields().map(Body::expressions).unwrap_or_default();
        self.position(value).is_some() || inner.into_iter().any(|field| self.touches(field))
    }

    fn value(&self, value: &Expression, must_not_be_sensitive: bool) -> String {
        let (saved, original) = (&self.saved, &value.source);
        let Some(index) = self.position(value) else {
            let Shape::Object(fields) = &value.shape else {
                return original.clone();
            };
            let fields = fields.arguments.iter().map(|field| {
                format!(
                    "{} = {}\n",
                    quoted(&field.name),
                    self.value(&field.value, false)
                )
            });
            return format!("{{\n{}}}", fields.collect::<String>());
        };
        match &self.rescue.substitutes[index].1 {
            Substitute::Stored(_) if must_not_be_sensitive => {
                format!("try(nonsensitive({saved}.s{index}), {original})")
            }
            Substitute::Stored(_) => format!("try({saved}.s{index}, {original})"),
            Substitute::Fresh(Twin { of, .. }) => {
                let twin = twin_name(self.number, index);
                let fresh = format!("data.{}.{twin}.{}", of.kind, of.attribute);
                format!("can({saved}) ? {fresh} : ({original})")
            }
        }
    }
}
