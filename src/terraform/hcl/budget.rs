//! Limits the memory that parsed files take. A limit on the size of the files is not enough, because two
//! bytes of text may become an element of a hundred bytes.

use super::{
    Expression, Shape,
    cursor::{Cursor, Parsed, Problem},
};
use crate::terraform::address::Address;
use indexmap::IndexSet;

pub(super) const LIMIT: usize = 512 << 20;

// What each element takes in bytes beside its text, with the allocator's overhead and the spare
// capacity of the collection that holds it.
pub(super) const VALUE: usize = 80;
pub(super) const COMPOUND_VALUE: usize = 192;
pub(super) const ARGUMENT: usize = 144;
pub(super) const BLOCK: usize = 384;
pub(super) const LABEL: usize = 96;
pub(super) const REFERENCE: usize = 112;

/// An estimate of the memory in use. The files of one configuration share it.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    spent: usize,
}

impl Budget {
    pub(super) fn spend(&mut self, bytes: usize) -> Parsed<()> {
        self.spent += bytes;
        if self.spent > LIMIT {
            return Err(Problem::OverBudget);
        }
        Ok(())
    }
}

pub(super) const MOST_ITEMS_KEPT: usize = 10_000;

/// Collects the items of a list. A very long list is data that nothing looks into item by item, so
/// only its source and its references are kept, which take much less memory.
#[derive(Default)]
pub(super) struct ListBuilder {
    items: Vec<Expression>,
    /// The source of the items so far, once the list has become too long. Empty before that.
    source: String,
    references: IndexSet<Address>,
    budget_before: Budget,
}

impl ListBuilder {
    pub fn new(cursor: &Cursor) -> Self {
        Self {
            budget_before: cursor.budget,
            ..Self::default()
        }
    }

    pub fn push(&mut self, item: Expression, cursor: &mut Cursor) -> Parsed<()> {
        self.items.push(item);
        if self.source.is_empty() && self.items.len() <= MOST_ITEMS_KEPT {
            return Ok(());
        }
        for item in self.items.drain(..) {
            if self.source.is_empty() {
                self.source.push('[');
            }
            self.source += &item.to_hcl();
            self.source.push(',');
            (self.references).extend(item.references().into_iter().cloned());
        }
        cursor.budget = self.budget_before;
        let size = self.source.capacity() + self.references.len() * REFERENCE;
        cursor.budget.spend(size)
    }

    pub fn finish(mut self, cursor: &mut Cursor) -> Shape {
        if self.source.is_empty() {
            return Shape::list(self.items);
        }
        cursor.budget = self.budget_before;
        self.source.push(']');
        self.source.shrink_to_fit();
        Shape::computed(Some(self.source), self.references.into_iter().collect())
    }
}
