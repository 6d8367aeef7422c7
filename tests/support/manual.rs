//! The files of the manual that tests keep current.

use std::path::{Path, PathBuf};

pub fn page(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

pub fn read_page(name: &str) -> String {
    let text = std::fs::read_to_string(page(name)).unwrap();
    text.replace("\r\n", "\n")
}

/// Under `KUBEMOOR_UPDATE_MANUAL=1`, this writes the file instead of comparing it.
#[track_caller]
pub fn assert_is_current(name: &str, real: &str) {
    if std::env::var_os("KUBEMOOR_UPDATE_MANUAL").is_some() {
        return std::fs::write(page(name), real).unwrap();
    }
    let written = read_page(name);
    assert!(
        written == real,
        "{name} is stale; run this test with KUBEMOOR_UPDATE_MANUAL=1:\n{}",
        similar::TextDiff::from_lines(written.as_str(), real).unified_diff()
    );
}
