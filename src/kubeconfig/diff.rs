//! Shows a change without its secrets. Only punctuation, known keys and public values are shown.

use super::{
    document::Document,
    model::{
        schema::{self, FieldType},
        secret::{self, Surroundings},
    },
    yaml::{Kind, NodeId, Tree},
};
use crate::{
    report::text::printable,
    sys::{digest::from_base64, encoding},
};
use similar::TextDiff;
use std::{borrow::Cow, fmt::Write, ops::Range, path::Path, time::Duration};

const MASK: &str = "***";

pub fn masked(path: &Path, old: &[u8], new: &[u8]) -> String {
    let (old_lines, new_lines) = (masked_lines(old), masked_lines(new));
    // The plain texts are compared, so that a changed secret shows as a changed line.
    let (old, new) = (plain_text(old), plain_text(new));
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_lines(&old, &new);
    let mut shown = format!("--- {0}\n+++ {0}\n", path.display());
    for hunk in diff.unified_diff().context_radius(3).iter_hunks() {
        let _ = writeln!(shown, "{}", hunk.header());
        for change in hunk.iter_changes() {
            let line = match change.new_index() {
                Some(index) => new_lines.get(index),
                None => change.old_index().and_then(|index| old_lines.get(index)),
            };
            let _ = writeln!(
                shown,
                "{}{}",
                change.tag(),
                line.map_or(MASK, String::as_str)
            );
        }
    }
    printable(&shown.replace('\t', "    "))
}

/// A whole file with its certificates, and with its secrets and comments masked. No client reads a file
/// in which a value is masked, as the mask is not valid YAML.
pub fn masked_file(bytes: &[u8]) -> String {
    mask(bytes, true).unwrap_or(MASK.to_owned())
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn plain_text(bytes: &[u8]) -> String {
    match encoding::decode(bytes) {
        Ok((text, _)) => with_line_feeds(&text),
        Err(_) => with_line_feeds(&String::from_utf8_lossy(bytes)),
    }
}

/// There are no lines if the text does not parse, and none for any later document.
fn masked_lines(bytes: &[u8]) -> Vec<String> {
    let masked = with_line_feeds(&mask(bytes, false).unwrap_or_default());
    masked.lines().map(str::to_owned).collect()
}

struct Masker<'a> {
    tree: &'a Tree,
    shows_certificates: bool,
    /// Every scalar and comment, with the text that is shown for it.
    spans: Vec<(Range<usize>, Cow<'a, str>)>,
}

/// The first document with as many lines as it had, or `None` if it does not parse.
fn mask(bytes: &[u8], shows_certificates: bool) -> Option<String> {
    let document = Document::parse(bytes.to_vec()).ok()?;
    let tree = document.tree();
    let Some(root) = tree.root() else {
        return Some(String::new());
    };
    let masked_comment = |range: &Range<usize>| (range.clone(), format!("# {MASK}").into());
    let mut masker = Masker {
        tree,
        shows_certificates,
        spans: tree.comments.iter().map(masked_comment).collect(),
    };
    masker.visit(root, Some(schema::FILE), Surroundings::default());
    masker.spans.sort_by_key(|(range, _)| range.start);

    let (mut shown, mut done) = (String::new(), 0);
    for (range, text) in masker.spans {
        if let Some(between) = tree.text.get(done..range.start) {
            push_punctuation(&mut shown, between);
            shown.push_str(&text);
            done = range.end;
        }
    }
    let rest = tree.text.get(done..tree.skip_trivia(tree.nodes[root].end));
    push_punctuation(&mut shown, rest.unwrap_or_default());
    Some(shown)
}

/// A certificate's field may hold a bundle that has the private key too.
fn holds_no_key(data: &str) -> bool {
    from_base64(data).is_some_and(|pem| !String::from_utf8_lossy(&pem).contains("PRIVATE KEY"))
}

/// What stands between scalars. Anchors, aliases and tags are words that anyone may have typed.
fn push_punctuation(shown: &mut String, text: &str) {
    let mut in_word = false;
    for character in text.chars() {
        let ends_word = character.is_whitespace() || ",[]{}".contains(character);
        if ends_word || !in_word && "-:?".contains(character) {
            shown.push(character);
            in_word = false;
        } else if !in_word {
            shown.push_str(MASK);
            in_word = true;
        }
    }
}

impl<'a> Masker<'a> {
    fn scalar(&mut self, id: NodeId, is_public: bool) {
        let node = &self.tree.nodes[id];
        if !matches!(node.kind, Kind::Alias(_)) && node.start < node.end {
            let source = &self.tree.text[node.start..node.end];
            let line_breaks = source.chars().filter(|c| matches!(c, '\r' | '\n'));
            let shown = match is_public {
                true => source.into(),
                false => MASK.chars().chain(line_breaks).collect(),
            };
            self.spans.push((node.start..node.end, shown));
        }
    }

    /// `shape` is `None` below a key that kubectl does not know.
    fn visit(&mut self, id: NodeId, shape: Option<FieldType>, mut around: Surroundings<'a>) {
        let tree = self.tree;
        match &tree.nodes[id].kind {
            Kind::Sequence(items) => {
                for &item in items {
                    self.visit(item, shape.and_then(FieldType::item), around);
                    around.previous_argument = tree.text_of(item);
                }
            }
            Kind::Mapping(_) => {
                let beside = |key| tree.get(id, key).map_or("", |value| tree.text_of(value));
                let around = Surroundings {
                    command: beside("command"),
                    name: beside("name"),
                    previous_argument: "",
                };
                for &[key, value] in tree.pairs(id) {
                    let field = shape.and_then(|shape| shape.field(tree.text_of(key)));
                    let is_known_key =
                        field.is_some() && matches!(shape, Some(FieldType::Record(_)));
                    self.scalar(key, is_known_key || tree.is_merge_key(key));
                    self.visit(value, field, around);
                }
            }
            _ => {
                let value = tree.text_of(id);
                let is_public = match shape {
                    _ if ["", "~", "null"].contains(&value) => true,
                    Some(FieldType::Text(exposure)) => secret::is_public(value, exposure, around),
                    Some(FieldType::PublicData) => self.shows_certificates && holds_no_key(value),
                    Some(FieldType::Switch) => tree.value(id).is_boolean(),
                    _ => false,
                };
                self.scalar(id, is_public);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_known_to_be_safe_is_shown() {
        let file = "\
users:
- name: me # SECRET
  user: &SECRET {token:SECRET, client-key: SECRET, client-certificate: me.crt}
- name: tool
  user:
    exec: {command: login, args: [-i, SECRET, --flag, !SECRET SECRET]}
    extensions: [{name: e, extension: {name: SECRET}}]
- {name: copy, user: *SECRET}
- {name: wrong, user: SECRET}
";
        let shown = masked(Path::new("f"), b"", file.as_bytes());
        assert!(!shown.contains("SECRET"), "{shown}");
        assert!(shown.contains("+- name: me # ***\n"), "{shown}");
        assert!(
            shown.contains("client-key: ***, client-certificate: me.crt}"),
            "{shown}"
        );
        assert!(
            shown.contains("{command: login, args: [***, ***, --flag, "),
            "{shown}"
        );
    }
}
