//! Which contexts refer to each cluster and user. An index, so that bulk edits stay linear.

use super::{
    files::{Files, Held},
    model::Section,
};
use std::collections::HashMap;

/// A context that refers to an entry.
#[derive(Clone, Copy)]
pub struct Referrer<'a> {
    pub name: &'a str,
    pub context: Held<'a>,
}

pub struct References<'a>([HashMap<&'a str, Vec<Referrer<'a>>>; 3]);

impl<'a> References<'a> {
    /// Of the contexts in all members, shadowed ones too.
    pub fn of(files: &'a Files) -> Self {
        Self::of_chosen(files, |_| true)
    }

    pub fn of_chosen(files: &'a Files, is_chosen: impl Fn(&Referrer) -> bool) -> Self {
        let mut index = Self(Default::default());
        let contexts = files.all_entries(Section::Context);
        let referrers = contexts.map(|(name, context)| Referrer { name, context });
        for referrer in referrers.filter(is_chosen) {
            for section in Section::REFERENCED {
                if let Some(name) = referrer.context.entry.reference(section) {
                    index.0[section as usize]
                        .entry(name)
                        .or_default()
                        .push(referrer);
                }
            }
        }
        index
    }

    pub fn to(&self, section: Section, name: &str) -> &[Referrer<'a>] {
        self.0[section as usize]
            .get(name)
            .map_or(&[], Vec::as_slice)
    }
}
