//! Brings back, for the refresh-only plan, the instances of data sources and modules that are in the
//! state and no longer in the configuration. A provider's settings cannot be evaluated without them. A
//! managed resource needs none of this, because a refresh-only plan keeps all its instances.
//!
//! An override file can replace `count` and `for_each`, but OpenTofu ignores `enabled` there. So a
//! module with `enabled` gets a `count`, which takes precedence, and a data source gets a copy that has
//! one. Either way, the references to the block must change as well.

use super::{
    ProviderToRescue, PulledState,
    builder::FilesBuilder,
    rewriter::{Redirect, Rewriter},
    state::text_of,
};
use crate::terraform::{
    address::Address,
    config::{self, OUR_VARIABLE},
    hcl::{Argument, Block, Expression, quoted},
};
use serde_json::Value;

/// A value of any type that is unknown while planning, and null in `terraform console`.
const UNKNOWN: &str = "try(jsondecode(timestamp()), null)";

/// The meta-argument that decides which instances a block has.
#[derive(Clone, Copy)]
pub enum Repetition<'a> {
    Count(&'a Expression),
    ForEach(&'a Expression),
    Enabled(&'a Expression),
}

impl<'a> Repetition<'a> {
    pub fn of(block: &'a Block) -> Option<Self> {
        (block.body.get("count").map(Self::Count))
            .or_else(|| block.body.get("for_each").map(Self::ForEach))
            .or_else(|| config::enabled(block).map(Self::Enabled))
    }
}

/// A data source or a module that gets the instances that it has in the state.
pub struct Restored<'a> {
    address: Address,
    block: &'a Block,
    repetition: Repetition<'a>,
    /// The count, the list of keys, or `true`.
    in_state: Value,
}

impl<'a> Restored<'a> {
    /// Returns `None` if the state has no instance of the block.
    pub fn new(
        address: Address,
        block: &'a Block,
        candidate: &ProviderToRescue,
        state: &PulledState,
    ) -> Option<Self> {
        let repetition = Repetition::of(block)?;
        let keys = state.keys_of(&address);
        let spelled = keys.iter().flatten();
        let in_state = match repetition {
            _ if keys.is_empty() => return None,
            Repetition::Count(_) => {
                let indices = spelled.filter_map(|key| key.parse::<u64>().ok());
                indices.max()?.checked_add(1)?.into()
            }
            Repetition::ForEach(_) => {
                // Terraform refuses a key that a `moved` block leaves.
                let moved = candidate.keys_moved_from(&address);
                let kept = spelled.filter(|key| !moved.contains(**key));
                kept.filter_map(|key| text_of(key)).collect()
            }
            Repetition::Enabled(_) => true.into(),
        };
        Some(Self {
            address,
            block,
            repetition,
            in_state,
        })
    }

    /// Says what the references to this block must become, if they must change.
    pub fn redirect(&self) -> Option<Redirect> {
        let Repetition::Enabled(_) = self.repetition else {
            return None;
        };
        let reference = |block: &Block| format!("{}.{}", block.name, block.labels.join("."));
        Some(Redirect {
            module: self.address.holder(),
            from: reference(self.block),
            to: reference(self.copy().as_ref().unwrap_or(self.block)),
        })
    }

    /// OpenTofu rejects any reference without an index to a data source with `count`, also where we
    /// cannot override it, as in a `check` block. So the original stays as it is.
    fn copy(&self) -> Option<Block> {
        let (Repetition::Enabled(_), [kind, name]) = (self.repetition, &self.block.labels[..])
        else {
            return None;
        };
        Some(Block {
            labels: vec![kind.clone(), format!("kubemoor_enabled_{name}")],
            ..self.block.clone()
        })
    }

    pub fn declare(&self, builder: &mut FilesBuilder, rewriter: &Rewriter) -> Option<()> {
        let (block, module) = (self.block, self.address.holder());
        let (name, original) = match self.repetition {
            Repetition::Count(original) => ("count", original),
            Repetition::ForEach(original) => ("for_each", original),
            Repetition::Enabled(original) => ("enabled", original),
        };
        let key = format!("{name} of {} {}", block.name, block.labels.join(" "));
        builder.values(&module)[&key] = self.in_state.clone();
        let saved = format!("var.{OUR_VARIABLE}[{}]", quoted(&key));
        let original = rewriter.to_hcl(&module, original);
        let repetition = match self.repetition {
            Repetition::Count(_) => format!("count = try({saved}, {original})\n"),
            Repetition::Enabled(_) => format!("count = try({saved}, {original}) ? 1 : 0\n"),
            // In a set, `each.value` is the key. What a map had under a lost key is recorded nowhere,
            // and a guess could make a data source read another cluster.
            Repetition::ForEach(_) => format!(
                "for_each = merge({{ for key in try({saved}, []) : key => [key, {UNKNOWN}][can(keys({original})) ? 1 : 0] }}, {{ for key, value in {original} : key => value }})\n"
            ),
        };
        let additions = builder.module(&module)?;
        additions.needs_values |= matches!(self.repetition, Repetition::Enabled(_));
        match self.copy() {
            None => additions.add_override(block.at.as_ref(), block.with_body(&repetition)),
            Some(copy) => {
                let argument = |Argument { name, value }: &Argument| match name.as_str() {
                    "provider" => format!("provider = {}\n", value.as_name()),
                    "depends_on" => format!("depends_on = {}\n", value.to_hcl()),
                    _ => format!("{name} = {}\n", rewriter.to_hcl(&module, value)),
                };
                let arguments = copy.body.to_hcl(&|name| name != "lifecycle", &argument);
                let text = copy.with_body(&(repetition + &arguments));
                additions.blocks.insert(text);
            }
        }
        Some(())
    }
}
