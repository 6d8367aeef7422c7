//! kubectl turns YAML into JSON before it looks at any field. This is where it reads YAML more
//! strictly than our parser does, and what JSON cannot hold. It applies to unknown fields too.

use crate::kubeconfig::yaml::{Kind, NodeId, Tree};
use serde_json::Value;

/// The tag that forces a type on a scalar, even on one in quotes.
fn forcing_tag(tree: &Tree, id: NodeId) -> Option<&str> {
    const TAGS: [&str; 5] = ["!!int", "!!float", "!!bool", "!!null", "!!binary"];
    let node = &tree.nodes[tree.resolve(id)];
    if !node.tagged || tree.scalar(id).is_none() {
        return None;
    }
    let mut properties = tree
        .text
        .get(node.replace_from..node.start)?
        .split_whitespace();
    properties.find(|word| TAGS.contains(word))
}

pub fn is_null(tree: &Tree, node: NodeId) -> bool {
    tree.equals(node, &Value::Null) || forcing_tag(tree, node) == Some("!!null")
}

pub fn is_text(tree: &Tree, node: NodeId) -> bool {
    tree.is_string(node) && matches!(forcing_tag(tree, node), None | Some("!!binary"))
}

pub fn is_switch(tree: &Tree, node: NodeId) -> bool {
    tree.value(node).is_boolean() || forcing_tag(tree, node) == Some("!!bool")
}

/// The nodes that kubectl cannot convert, with the causes. This takes one pass, as every edit runs it.
pub fn find(tree: &Tree) -> Vec<(NodeId, &'static str)> {
    let mut found = Vec::new();
    let mut report = |node, cause: Option<&'static str>| {
        found.extend(cause.map(|cause| (node, cause)));
    };
    for (id, node) in tree.nodes.iter().enumerate() {
        match &node.kind {
            Kind::Mapping(_) => {
                for &[key, value] in tree.pairs(id) {
                    report(key, pair_fault(tree, key, value));
                    report(value, value_fault(tree, value));
                }
            }
            Kind::Sequence(items) => {
                for &item in items {
                    if !node.flow && has_tab_after_dash(tree, item) {
                        report(item, Some("a tab follows a dash"));
                    }
                    report(item, value_fault(tree, item));
                }
            }
            _ => {}
        }
    }
    found
}

fn pair_fault(tree: &Tree, key: NodeId, value: NodeId) -> Option<&'static str> {
    if tree.is_merge_key(key) {
        let is_list_of_mappings = matches!(tree.nodes[value].kind, Kind::Sequence(_))
            && tree.items(value).iter().all(|item| tree.is_mapping(*item));
        let can_be_merged = tree.is_mapping(value) || is_list_of_mappings;
        return (!can_be_merged).then_some("`<<` merges something other than mappings");
    }
    is_null(tree, key).then_some("a key is null")
}

fn value_fault(tree: &Tree, node: NodeId) -> Option<&'static str> {
    let (text, is_plain) = tree.scalar(node)?;
    if is_plain && is_infinite_or_nan(text) {
        return Some("a value reads as infinity or not-a-number and needs quotes");
    }
    let fits_its_tag = match forcing_tag(tree, node)? {
        "!!int" | "!!float" => tree.value(node).is_number() || text.parse::<f64>().is_ok(),
        "!!bool" => tree.value(node).is_boolean() || text.parse::<bool>().is_ok(),
        "!!null" => matches!(text, "" | "~" | "null" | "Null" | "NULL"),
        _ => is_base64(text),
    };
    (!fits_its_tag).then_some("a value is not of the type that its tag names")
}

fn is_infinite_or_nan(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN")
}

fn has_tab_after_dash(tree: &Tree, item: NodeId) -> bool {
    let from_dash = tree
        .text
        .get(tree.nodes[item].entry_start..)
        .unwrap_or_default();
    let after_dash = from_dash.strip_prefix('-').unwrap_or_default();
    after_dash.trim_start_matches(' ').starts_with('\t')
}

/// Whether Go can decode the text, which must be padded and may have line breaks anywhere.
pub fn is_base64(text: &str) -> bool {
    let is_break = |byte: u8| (byte == b'\n') | (byte == b'\r');
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/');
    let unpadded = text.trim_end_matches(['=', '\n', '\r']);
    let padding = text[unpadded.len()..].matches('=').count();
    // With no early exit this loop vectorises, and certificates are most of a file.
    let (mut has_stray, mut digits) = (false, 0_u8);
    for byte in unpadded.bytes() {
        has_stray |= !(is_digit(byte) | is_break(byte));
        digits = digits.wrapping_add(is_digit(byte).into());
    }
    !has_stray && padding <= 2 && (usize::from(digits) + padding).is_multiple_of(4)
}
