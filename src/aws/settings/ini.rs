//! The AWS CLI's config syntax, which is that of Python's `configparser`. The SDK's own parser
//! rejects files that the CLI accepts (`key: value`, quoted profile names) and cuts values at `#`.

use std::collections::{BTreeMap, HashSet};

/// Keys are in lower case. A nested block is one value of several lines.
pub type IniSection = BTreeMap<String, String>;

/// The section whose keys every other section of its file inherits.
pub const INHERITED: &str = "DEFAULT";

/// The sections in order, or a line number and a cause.
pub fn parse(text: &str) -> Result<Vec<(String, IniSection)>, (usize, &'static str)> {
    let mut sections: Vec<(String, IniSection)> = Vec::new();
    let mut names = HashSet::new();
    // The last key and its indentation: a line indented further continues its value.
    let mut open: Option<(String, usize)> = None;
    for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let (content, indent) = (
            line.trim(),
            line.chars().take_while(|c| c.is_whitespace()).count(),
        );
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if let Some((key, _)) = open.as_ref().filter(|(_, depth)| indent > *depth) {
            if let Some(value) = sections
                .last_mut()
                .and_then(|(_, section)| section.get_mut(key))
            {
                value.extend(["\n", content]);
            }
        } else if let Some((name, _)) = content
            .strip_prefix('[')
            .and_then(|rest| rest.rsplit_once(']'))
        {
            if name != INHERITED && !names.insert(name.to_owned()) {
                return Err((number, "this section appears twice"));
            }
            sections.push((name.to_owned(), IniSection::new()));
            open = None;
        } else {
            let (_, section) = sections
                .last_mut()
                .ok_or((number, "expected a [section] first"))?;
            let (key, value) = content
                .split_once(['=', ':'])
                .ok_or((number, "expected `key = value`"))?;
            let key = key.trim().to_lowercase();
            if section
                .insert(key.clone(), value.trim().to_owned())
                .is_some()
            {
                return Err((number, "this key appears twice in its section"));
            }
            open = Some((key, indent));
        }
    }
    let defaults: IniSection = sections
        .iter()
        .filter(|(name, _)| name == INHERITED)
        .flat_map(|(_, section)| section.clone())
        .collect();
    for (_, section) in &mut sections {
        for (key, value) in &defaults {
            section.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }
    Ok(sections)
}

pub fn nested<'a>(block: &'a str, key: &str) -> Option<&'a str> {
    let mut pairs = block.lines().filter_map(|line| line.split_once('='));
    pairs
        .rfind(|(name, _)| name.trim() == key)
        .map(|(_, value)| value.trim())
}
