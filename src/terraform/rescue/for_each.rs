//! Gives a provider's own `for_each` back the keys that it has lost. OpenTofu destroys an object only
//! through the instance of the provider that made it.
//!
//! OpenTofu ignores a provider's `for_each` in an override file. But it reads `NAME.tofu` in place of
//! `NAME.tf`, so the rescue adds a copy of the user's file under that name, with this one change.

use crate::{
    sys::fs,
    terraform::{
        address::Address,
        config::{Configuration, Declared, OUR_VARIABLE},
        hcl::{self, quoted},
    },
};
use sha2::{Digest, Sha256};
use std::{ops::Range, rc::Rc};

/// The `for_each` of a provider block, in its file. Does not implement `Debug`, because that file may spell
/// out a secret.
#[derive(Clone)]
pub struct ForEach {
    /// The name of the copy.
    pub file: String,
    text: Rc<str>,
    expression: Range<usize>,
    block_uses_each_value: bool,
}

impl ForEach {
    /// Returns `None` unless the block is in a `.tf` file of the root module, which has not changed since it
    /// was read.
    pub fn of(declared: &Declared, configuration: &Configuration) -> Option<Self> {
        let collection = declared.body().get("for_each")?;
        let (place, root) = (collection.at.as_ref()?, configuration.root()?);
        let file = root.files.iter().find(|file| file.name == *place.file)?;
        let path = root.directory.join(&file.name);
        let text = String::from_utf8(fs::read_small(&path).ok()?).ok()?;

        let lines_before = text.split_inclusive('\n').take(place.line.checked_sub(1)?);
        let line = lines_before.map(str::len).sum();
        let start = line + text.get(line..)?.find('=')? + 1;
        let (found, length) = hcl::leading_value(&text[start..])?;
        let is_as_read = hex::encode(Sha256::digest(&text)) == file.digest
            && found.source() == collection.source();
        let is_each_value = |reference: &&Address| {
            let mut names = reference.steps().map(|step| step.name);
            names.next() == Some("each") && names.next() != Some("key")
        };
        is_as_read.then_some(Self {
            file: format!("{}.tofu", file.name.strip_suffix(".tf")?),
            text: text.into(),
            expression: start..start + length,
            block_uses_each_value: declared.body().references().iter().any(is_each_value),
        })
    }

    /// Returns HCL for the collection with these keys added. In a set, `each.value` is the key. What a map
    /// had under a lost key is recorded nowhere, and a guess could lead the provider to another cluster, so
    /// a block that uses it gets no key back.
    pub fn with_keys(&self, keys: &[String]) -> String {
        let keys: Vec<_> = keys.iter().map(|key| quoted(key)).collect();
        let condition = match self.block_uses_each_value {
            true => " if !can(keys(declared))",
            false => "",
        };
        format!(
            "[for declared in [{}] : merge({{ for key in [{}] : key => key{condition} }}, {{ for key, value in declared : key => value }})][0]",
            self.text[self.expression.clone()].trim_start(),
            keys.join(", ")
        )
    }
}

/// Returns the text of one file, with each of these `for_each` replaced by its HCL.
pub fn copy_of_file(mut changes: Vec<(ForEach, String)>) -> String {
    changes.sort_by_key(|(for_each, _)| for_each.expression.start);
    let Some((first, _)) = changes.first() else {
        return String::new();
    };
    let mut text = first.text.trim_start_matches('\u{feff}').to_owned();
    let removed = first.text.len() - text.len();
    for (for_each, collection) in changes.iter().rev() {
        let Range { start, end } = for_each.expression;
        text.replace_range(start - removed..end - removed, &format!(" {collection}"));
    }
    // A copy that was left behind alone would hide every later edit of the user's file. This makes it fail.
    let name = hex::encode(&first.file);
    text + &format!("\nlocals {{\nkubemoor_copy_{name} = var.{OUR_VARIABLE}\n}}\n")
}
