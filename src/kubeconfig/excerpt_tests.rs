//! A seeded property test: an edit that is checked on an excerpt gives what the whole-file edit gives.

use super::{document::Document, fuzz};
use fastrand::Rng;

/// The lines of an entry's body, at the indentation of its fields.
fn body_lines(random: &mut Rng) -> Vec<&'static str> {
    let field = |random: &mut Rng| match random.u8(..40) {
        0..4 => vec!["x: |", "  one", "  - name: not an entry", ""],
        4..6 => vec!["x: |+", "  kept", "", ""],
        6..8 => vec!["x: >-", "  folded", "  # no comment"],
        8..10 => vec!["y: 'quoted", "  - over lines'"],
        10..13 => vec!["y: {a: [1, 2], # inside", "  b: no}"],
        13..16 => vec!["z:", "- a", "-   b # item"],
        16 => vec!["z: &unused plain", "  over lines"],
        17..22 => vec!["# a comment", "server: https://a"],
        _ => vec!["namespace: web"],
    };
    (0..random.usize(1..3))
        .flat_map(|_| field(random))
        .collect()
}

fn document(random: &mut Rng) -> String {
    let margin = " ".repeat(random.usize(..3));
    let mut text = ["", "---\n", "# head\n"][random.usize(..3)].to_owned();
    let mut kinds = ["cluster", "context", "user", "current"];
    random.shuffle(&mut kinds);
    for kind in kinds {
        if kind == "current" {
            text += "current-context: e1 # now\n";
            continue;
        }
        text += &format!("{kind}s:\n");
        for index in 0..random.usize(..10) {
            text += ["", "", "", "\n", "# between\n", "      # trailing\n"][random.usize(..6)];
            let body: String = body_lines(random)
                .iter()
                .map(|line| format!("{margin}    {line}\n"))
                .collect();
            text += &match random.u8(..8) {
                0 => format!("{margin}- {{name: e{index}, {kind}: {{namespace: a}}}}\n"),
                1 => format!("{margin}-\n{margin}  name: e{index}\n{margin}  {kind}:\n{body}"),
                2..5 => format!("{margin}- {kind}:\n{body}{margin}  name: e{index}\n"),
                _ => format!("{margin}- name: e{index} # own\n{margin}  {kind}:\n{body}"),
            };
        }
    }
    match random.u8(..8) {
        0 => text.trim_end().to_owned(),
        1 => text + "---\nsecond: document\n",
        2 => text.replace('\n', "\r\n"),
        3 => text + "first: &shared a\nsecond: *shared\n",
        _ => text,
    }
}

/// `KUBEMOOR_TEST_CASES` lengthens it.
#[test]
fn an_excerpt_and_the_whole_file_always_agree() {
    let cases = std::env::var("KUBEMOOR_TEST_CASES").map_or(300, |count| count.parse().unwrap());
    let mut decided = 0;
    for seed in 0..cases {
        let mut random = Rng::with_seed(seed);
        let text = document(&mut random);
        let document = Document::parse(text.clone().into_bytes())
            .unwrap_or_else(|error| panic!("{error:?} in\n{text}"));
        decided += u64::from(fuzz::assert_excerpt_agrees(
            &document,
            &fuzz::changes(&document, random.u8(..)),
        ));
    }
    assert!(
        decided * 2 > cases,
        "only {decided} of {cases} edits went through an excerpt"
    );
}
