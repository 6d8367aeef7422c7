//! A report as a snapshot, without what differs from run to run.

use crate::support::*;

/// Replaces whatever stands between `start` and the first character for which `is_part` is false.
fn mask(text: &str, start: &str, is_part: fn(char) -> bool, mask: &str) -> String {
    let mut pieces = text.split(start);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        let rest = piece.trim_start_matches(is_part);
        let mask = if rest.len() < piece.len() { mask } else { "" };
        format!("{done}{start}{mask}{rest}")
    })
}

fn steady(report: &str) -> String {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut text = report.to_owned();
    text = mask(&text, "127.0.0.1:", is_digit, "PORT");
    text = mask(&text, "machine is ", is_digit, "N");
    text = mask(&text, "in the way; it is ", is_digit, "N");
    // What follows these comes from the system or from the TLS library.
    for start in [
        "lookup failed: ",
        "connection failed: ",
        "handshake failed: ",
        "proxy failed: ",
    ] {
        text = mask(&text, start, |c| c != '\n', "CAUSE");
    }
    let is_time = |word: &str| humantime::parse_rfc3339(word).is_ok();
    let times: Vec<_> = text
        .split_whitespace()
        .filter(|word| is_time(word))
        .collect();
    times
        .iter()
        .fold(text.clone(), |text, time| text.replace(time, "TIME"))
}

pub fn whole(sandbox: &Sandbox, name: &str, report: &str) {
    let report = report.replace(sandbox.home.to_str().unwrap(), "/home/me");
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(words.join("-").to_lowercase(), steady(&report));
    });
}

/// The verdict and the findings, without the table of steps.
pub fn findings(sandbox: &Sandbox, name: &str, report: &str) {
    whole(sandbox, name, report.rsplit_once("\n\n").unwrap().0);
}

#[test]
fn all_output_in_the_manual_is_part_of_a_snapshot() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path| std::fs::read_to_string(path).unwrap();
    let directory = std::fs::read_dir(root.join("tests/cli/doctor/snapshots")).unwrap();
    let snapshots: Vec<_> = directory.map(|file| read(file.unwrap().path())).collect();
    let manual = read(root.join("docs/doctor.md"));
    let blocks: Vec<_> = manual.split("```console\n").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let (_command, rest) = block.split_once('\n').unwrap();
        let output = steady(rest.split_once("\n```").unwrap().0);
        let is_real = snapshots.iter().any(|snapshot| snapshot.contains(&output));
        assert!(is_real, "{output}");
    }
}
