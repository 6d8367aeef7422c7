//! Which expressions of a provider's block take their value from the state.

use super::{
    obstacle::Obstacle,
    overrides::{Rescue, Span, Substitute},
    state::PulledState,
};
use crate::terraform::{
    Fate, Hostless,
    hcl::{Block, Body, Expression, Module, ProviderBlock},
};
use serde_json::Value;
use std::collections::BTreeSet;

const EKS_TOKEN_PREFIX: &str = "k8s-aws-v1.";

pub struct Selection<'a> {
    block: &'a ProviderBlock,
    /// Those of the arguments that were unknown. A known one may be fresher than the state's.
    expressions: Vec<&'a Expression>,
}

impl<'a> Selection<'a> {
    pub fn new(root: &'a Module, hostless: &Hostless) -> Result<Self, Obstacle> {
        let has_old_values = matches!(
            hostless.fate,
            Fate::Replaced | Fate::Deleted | Fate::Updated | Fate::Deferred
        );
        if !has_old_values {
            return Err(Obstacle::NothingToRestore);
        }
        if !hostless.provider.module.is_empty() {
            return Err(Obstacle::InChildModule);
        }
        let is_its_own = |block: &&ProviderBlock| {
            block.name == hostless.provider.local_name && block.alias == hostless.provider.alias
        };
        let block = (root.providers.iter().find(is_its_own))
            .filter(|block| !block.body.has("for_each"))
            .ok_or(Obstacle::UnreadBlock)?;

        let mut expressions = Vec::new();
        match block.connection() {
            Some(connection) => {
                // A plan does not show dynamic blocks, nor therefore what is unknown in them.
                let dynamic = connection.blocks.iter().filter(|block| block.is_dynamic());
                let unknown = hostless.unknown_arguments.iter().map(String::as_str);
                let names: BTreeSet<_> =
                    unknown.chain(dynamic.map(Block::effective_name)).collect();
                for name in names {
                    select(connection, name, &mut expressions);
                }
            }
            None => expressions.extend(block.body.get("kubernetes")),
        }
        // An iterator has no value outside its block, but the collection behind it has.
        if let Some(outer) = block
            .body
            .block("kubernetes")
            .filter(|outer| outer.is_dynamic())
        {
            expressions.retain(|value| !uses_iterator(value, outer));
            expressions.extend(outer.body.get("for_each"));
        }
        expressions.retain(|value| !value.references.is_empty());
        if expressions.is_empty() {
            return Err(Obstacle::UnreadBlock);
        }
        Ok(Self { block, expressions })
    }

    pub fn sources(&self) -> impl Iterator<Item = &'a str> {
        self.expressions.iter().map(|value| value.source.as_str())
    }

    /// `values` has what `console` gave for each of [`Self::sources`].
    pub fn fill(
        self,
        values: Vec<Option<Value>>,
        hostless: &Hostless,
        state: &PulledState,
        is_destroy: bool,
    ) -> Result<Rescue<'a>, Obstacle> {
        for read in &hostless.deferred {
            let has_same_arguments = state.has_same_arguments(read);
            if read.may_name_another || has_same_arguments == Some(false) {
                return Err(Obstacle::MayNameAnotherCluster(read.address.clone()));
            }
            has_same_arguments.ok_or(Obstacle::NotInConsole)?;
        }
        let host = self.block.connection().and_then(|body| body.get("host"));
        let mut substitutes = Vec::new();
        for (expression, value) in self.expressions.into_iter().zip(values) {
            let value = value.ok_or(Obstacle::NotInConsole)?;
            let is_host = host.is_some_and(|host| std::ptr::eq(host, expression));
            if is_host && value.as_str().is_none_or(str::is_empty) {
                return Err(Obstacle::NotInConsole);
            }
            let twin = (hostless.deferred.iter()).find_map(|read| state.twin_for(read, &value));
            let substitute = match twin {
                Some(twin) => Substitute::Fresh(twin),
                None if value.to_string().contains(EKS_TOKEN_PREFIX) => {
                    return Err(Obstacle::DeadToken);
                }
                None => Substitute::Stored(value),
            };
            substitutes.push((expression, substitute));
        }
        let span = match host {
            _ if is_destroy => Span::Always,
            Some(host) if hostless.fate == Fate::Deleted && is_evaluable(self.block, host) => {
                Span::WhileEmpty(host)
            }
            _ => Span::Planning,
        };
        Ok(Rescue {
            block: self.block,
            span,
            substitutes,
        })
    }
}

/// Whether the expression means the same outside the provider's block.
fn is_evaluable(block: &ProviderBlock, value: &Expression) -> bool {
    let outer = block.body.block("kubernetes");
    !outer.is_some_and(|outer| uses_iterator(value, outer))
}

fn select<'a>(connection: &'a Body, name: &str, into: &mut Vec<&'a Expression>) {
    if let Some(value) = connection.get(name) {
        into.extend(value.fields().map_or(vec![value], Body::expressions));
    }
    let blocks = connection.blocks.iter();
    for block in blocks.filter(|block| block.effective_name() == name) {
        let expressions = block.body.expressions().into_iter();
        into.extend(expressions.filter(|value| !uses_iterator(value, block)));
    }
}

fn uses_iterator(value: &Expression, block: &Block) -> bool {
    let named = block.body.get("iterator").map(Expression::as_address);
    let iterator = named.unwrap_or(block.effective_name());
    let mut references = value.references.iter();
    block.is_dynamic() && references.any(|path| path.split(['.', '[']).next() == Some(iterator))
}

pub fn has_stored_token(rescue: &Rescue) -> bool {
    let token = rescue.block.connection().and_then(|body| body.get("token"));
    rescue.substitutes.iter().any(|(original, substitute)| {
        let Substitute::Stored(value) = substitute else {
            return false;
        };
        token.is_some_and(|token| std::ptr::eq(token, *original)) || value["token"].is_string()
    })
}
