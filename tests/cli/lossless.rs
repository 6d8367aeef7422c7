//! A seeded property test: a second parser sees exactly the intended change, and no other byte moves.

use crate::support::{
    files::parse,
    shapes::{Case, Edit},
    *,
};

/// Whether `small` is `large` with only some characters left out.
fn is_within(small: &str, large: &str) -> bool {
    let mut rest = large.chars();
    small
        .chars()
        .all(|wanted| rest.any(|found| found == wanted))
}

/// What is left of each text once their common start and end are taken off.
fn difference<'a>(old: &'a str, new: &'a str) -> (&'a str, &'a str) {
    let common = |pairs: &mut dyn Iterator<Item = (char, char)>| {
        pairs
            .take_while(|(a, b)| a == b)
            .map(|(a, _)| a.len_utf8())
            .sum::<usize>()
    };
    let start = common(&mut old.chars().zip(new.chars()));
    let (old, new) = (&old[start..], &new[start..]);
    let end = common(&mut old.chars().rev().zip(new.chars().rev()));
    (&old[..old.len() - end], &new[..new.len() - end])
}

fn comments(text: &str) -> Vec<&str> {
    text.lines()
        .filter_map(|line| line.find("# c").map(|at| &line[at..]))
        .collect()
}

fn has_empty_list(text: &str) -> bool {
    let config = parse(text);
    ["clusters", "contexts", "users"]
        .iter()
        .any(|list| config.get(list).is_some_and(|list| list[0].is_null()))
}

fn check_bytes(edit: Edit, old: &str, new: &str) -> bool {
    // An empty list's spelling goes when the list is filled, and comes when it is emptied.
    let without_empties = |text: &str| {
        if has_empty_list(text) {
            text.replace("null", "")
                .replace(['[', ']', ' ', '\r', '\n'], "")
        } else {
            text.to_owned()
        }
    };
    let (removed, added) = difference(old, new);
    let one_scalar = removed.chars().count() <= 30
        && added.chars().count() <= 30
        && !removed.contains(['[', ','])
        && !added.contains('\n');
    let same_comments = comments(old) == comments(new);
    match edit {
        Edit::Add => is_within(&without_empties(old), new) && same_comments,
        Edit::Use => same_comments && (one_scalar || removed.is_empty()),
        Edit::Refresh => same_comments && one_scalar,
        Edit::Remove => is_within(&without_empties(new).replace("\"\"", ""), old),
    }
}

#[test]
fn any_sequence_of_edits_on_any_shape_changes_only_what_was_asked() {
    edit_generated_files(0..25);
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn stress_edits_on_many_more_shapes_change_only_what_was_asked() {
    let cases = std::env::var("KUBEMOOR_TEST_CASES").map_or(250, |count| count.parse().unwrap());
    edit_generated_files(25..cases);
}

fn edit_generated_files(seeds: std::ops::Range<u64>) {
    let sandbox = Sandbox::new();
    for seed in seeds {
        let mut case = Case::new(seed);
        assert_eq!(
            parse(&case.text),
            case.model,
            "seed {seed} made a bad file:\n{}",
            case.text
        );
        println!("seed {seed}");
        sandbox.write(".kube/config", &case.text);
        let _ = std::fs::remove_dir_all(sandbox.path(".local"));
        for _ in 0..4 {
            let edit = case.edit(&sandbox);
            let (old, new) = (&case.text, sandbox.read(".kube/config"));
            assert_eq!(parse(&new), case.model, "{edit:?} on\n{old}\ngave\n{new}");
            assert!(
                check_bytes(edit, old, &new),
                "{edit:?} on\n{old}\ngave\n{new}"
            );
            assert!(
                !old.contains('\r') || new.matches('\n').count() == new.matches("\r\n").count(),
                "mixed line ends in {new:?}"
            );
            case.text = new;
        }
    }
}
