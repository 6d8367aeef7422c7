//! The kubeconfig editor's fuzz target. It panics if it finds a fault.

use super::{
    diff,
    document::Document,
    model::{EntryChange, FileChanges, Section},
    yaml::Tree,
};
use serde_json::json;
use std::path::Path;

/// The first byte chooses the edits; the rest is the file.
pub fn kubeconfig(data: &[u8]) {
    let Some((choice, bytes)) = data.split_first() else {
        return;
    };
    Tree::assert_readers_agree(&String::from_utf8_lossy(bytes));
    let Ok(document) = Document::parse_whole(bytes.to_vec()) else {
        return;
    };
    let changes = changes(&document, *choice);
    assert_excerpt_agrees(&document, &changes);
    if let Ok(Some(written)) = document.edited(&changes) {
        let value = |document: &Document| {
            document
                .tree()
                .root()
                .map(|root| document.tree().value(root))
        };
        let mut wanted = value(&document).unwrap_or_default();
        changes.apply_to_value(&mut wanted);
        let reread = Document::parse(written.clone());
        assert!(reread.is_ok_and(|reread| value(&reread) == Some(wanted)));
        diff::masked(Path::new("config"), bytes, &written);
    }
}

/// Whether the excerpt decided.
pub fn assert_excerpt_agrees(document: &Document, changes: &FileChanges) -> bool {
    let Some(text) = document.edited_in_excerpt(changes) else {
        return false;
    };
    assert_eq!(document.edited_whole(changes).ok(), Some(text));
    true
}

/// Two bits for each section, one for the current context, and one for which entry is meant.
pub fn changes(document: &Document, choice: u8) -> FileChanges {
    let config = document.config();
    let mut changes = FileChanges::default();
    for (position, section) in Section::ALL.into_iter().enumerate() {
        let names: Vec<_> = config.names(section).collect();
        let middle = if choice & 128 == 0 {
            names.len() / 2
        } else {
            0
        };
        let name = names.get(middle).copied().unwrap_or("new");
        let added = json!({"server": "https://a", "exec": {"args": ["1", "on"]}});
        let changed = json!({"server": "# b", "exec": {"args": ["x"]}, "user": null});
        match (choice >> (2 * position)) & 3 {
            1 => changes.insert(section, "new: no", EntryChange::Put(added)),
            2 if section == Section::Context => {
                changes.insert(section, name, EntryChange::RenameTo("on".to_owned()))
            }
            2 => changes.insert(section, name, EntryChange::Put(changed)),
            3 => changes.insert(section, name, EntryChange::Remove),
            _ => {}
        }
    }
    changes.current = (choice & 64 != 0).then(|| "yes".to_owned());
    changes
}
