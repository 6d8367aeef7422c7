//! Shows a change without its secrets. The diff masks everything but what is known to be harmless.

use super::{
    config::{items, text},
    document::Document,
    yaml::{Id, Kind, Tree},
};
use crate::{
    encoding,
    text::{printable, safe_url, shell_word},
};
use similar::{ChangeTag, TextDiff};
use std::{fmt::Write, ops::Range, path::Path, time::Duration};

const MASK: &str = "***";
const HARMLESS_KEYS: [&str; 17] = [
    "apiVersion",
    "kind",
    "name",
    "cluster",
    "user",
    "namespace",
    "current-context",
    "command",
    "interactiveMode",
    "provideClusterInfo",
    "installHint",
    "certificate-authority",
    "client-certificate",
    "client-key",
    "tokenFile",
    "tls-server-name",
    "insecure-skip-tls-verify",
];
const HARMLESS_WORDS: [&str; 3] = ["token", "eks", "get-token"];
const HARMLESS_FLAGS: [&str; 11] = [
    "--cluster-name",
    "--cluster-id",
    "--region",
    "--profile",
    "--role",
    "--role-arn",
    "--role-session-name",
    "--duration-seconds",
    "--mfa-serial",
    "--output",
    "-i",
];

pub fn masked(path: &Path, old: &[u8], new: &[u8]) -> String {
    let ((old, old_masked), (new, new_masked)) = (texts(old), texts(new));
    // Compared unmasked, so that a changed secret shows as a changed line.
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_lines(&old, &new);
    let (old_lines, new_lines): (Vec<_>, Vec<_>) =
        (old_masked.lines().collect(), new_masked.lines().collect());
    let mut shown = format!("--- {0}\n+++ {0}\n", path.display());
    for hunk in diff.unified_diff().context_radius(3).iter_hunks() {
        let _ = writeln!(shown, "{}", hunk.header());
        for change in hunk.iter_changes() {
            let line = match change.tag() {
                ChangeTag::Delete => change.old_index().and_then(|index| old_lines.get(index)),
                _ => change.new_index().and_then(|index| new_lines.get(index)),
            };
            let _ = writeln!(shown, "{}{}", change.tag(), line.unwrap_or(&MASK));
        }
    }
    printable(&shown.replace('\t', "    "))
}

/// The text, and the same lines masked; none of them if the text does not parse.
fn texts(bytes: &[u8]) -> (String, String) {
    let unix = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
    let text = encoding::decode(bytes).map_or_else(
        |_| String::from_utf8_lossy(bytes).into_owned(),
        |(text, _)| text,
    );
    (
        unix(&text),
        Document::parse(bytes)
            .map(|document| unix(&mask(&document.tree)))
            .unwrap_or_default(),
    )
}

fn mask(tree: &Tree) -> String {
    let mut hidden: Vec<_> = tree
        .comments
        .iter()
        .map(|comment| (comment.clone(), format!("# {MASK}")))
        .collect();
    let Some(root) = tree.root() else {
        return String::new();
    };
    hide(tree, root, false, &mut hidden);
    hidden.sort_by_key(|(range, _)| range.start);
    let (mut shown, mut done) = (String::new(), 0);
    for (range, replacement) in hidden {
        let Some(before) = tree.text.get(done..range.start) else {
            continue;
        };
        shown.extend([before, &replacement]);
        shown.extend(
            tree.text[range.clone()]
                .chars()
                .filter(|c| matches!(c, '\r' | '\n')),
        );
        done = range.end;
    }
    // Later documents are left out, and so count as masked.
    shown
        + tree
            .text
            .get(done..tree.skip_trivia(tree.nodes[root].end))
            .unwrap_or_default()
}

fn hide(tree: &Tree, id: Id, harmless: bool, hidden: &mut Vec<(Range<usize>, String)>) {
    let node = &tree.nodes[id];
    match &node.kind {
        Kind::Alias(_) => {}
        Kind::Sequence(items) => items
            .iter()
            .for_each(|item| hide(tree, *item, false, hidden)),
        Kind::Mapping(_) => {
            let is_profile = tree
                .get(id, "name")
                .is_some_and(|name| tree.key(name) == "AWS_PROFILE");
            for &[key, value] in tree.pairs(id) {
                let (key, scalar) = (tree.key(key), tree.key(value));
                if key == "args" && matches!(tree.nodes[value].kind, Kind::Sequence(_)) {
                    let mut previous = "";
                    for &argument in tree.items(value) {
                        let word = tree.key(argument);
                        let flag = word.starts_with("--")
                            && word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
                        let known =
                            HARMLESS_WORDS.contains(&word) || HARMLESS_FLAGS.contains(&word);
                        hide(
                            tree,
                            argument,
                            flag || known || HARMLESS_FLAGS.contains(&previous),
                            hidden,
                        );
                        previous = word;
                    }
                } else {
                    let bare_url =
                        ["server", "proxy-url"].contains(&key) && safe_url(scalar) == scalar;
                    hide(
                        tree,
                        value,
                        HARMLESS_KEYS.contains(&key) || bare_url || is_profile,
                        hidden,
                    );
                }
            }
        }
        _ if harmless || ["", "~", "null"].contains(&tree.key(id)) => {}
        _ => hidden.push((node.start..node.end, MASK.to_owned())),
    }
}

/// What a user entry makes kubectl run. It is shown to be judged, so only what looks secret is masked.
pub fn command_line(user: &serde_json::Value) -> Option<String> {
    let exec = &user["exec"];
    let command =
        text(exec, "command").or_else(|| text(&user["auth-provider"]["config"], "cmd-path"))?;
    let is_secret = |name: &str| {
        ["secret", "token", "pass", "key", "credential", "external"]
            .iter()
            .any(|word| name.to_lowercase().contains(word))
    };
    let mut after_secret_flag = false;
    let mut mask = |word: &str| {
        let shown = match word.split_once('=') {
            _ if after_secret_flag && !word.starts_with("--") => MASK.to_owned(),
            Some((name, _)) if is_secret(name) => format!("{name}={MASK}"),
            _ if word.contains("://") => safe_url(word),
            _ => word.to_owned(),
        };
        after_secret_flag = word.starts_with('-') && !word.contains('=') && is_secret(word)
            || word.ends_with(':') && is_secret(word)
            || ["-e", "-p", "-u", "Bearer", "Basic"].contains(&word);
        shown
    };
    let variables = items(&exec["env"])
        .iter()
        .filter_map(|variable| Some(format!("{}={MASK}", text(variable, "name")?)));
    let arguments = items(&exec["args"])
        .iter()
        .filter_map(|argument| argument.as_str());
    // An argument may be a whole script, as after `sh -c`.
    let words = [command].into_iter().chain(arguments).map(|argument| {
        shell_word(
            &argument
                .split_whitespace()
                .map(&mut mask)
                .collect::<Vec<_>>()
                .join(" "),
        )
        .into_owned()
    });
    Some(variables.chain(words).collect::<Vec<_>>().join(" "))
}
