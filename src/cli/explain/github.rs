//! The report as workflow commands, which GitHub Actions shows beside the lines of a pull request.

use super::explanation::{Explanation, kind};
use crate::{
    report::{Layout, diagnostic::Diagnostic, text::printable},
    sys::environment::Environment,
};
use path_clean::clean;
use std::path::Path;

pub fn render(explanation: &Explanation, environment: &Environment) -> String {
    let workspace = environment.path("GITHUB_WORKSPACE");
    let mut text = format!("{} {}\n", explanation.label().0, explanation.verdict);
    for finding in &explanation.findings {
        text += &annotation(finding, workspace.as_deref());
    }
    text
}

fn annotation(finding: &Diagnostic, workspace: Option<&Path>) -> String {
    let level = finding.code.map_or("warning", |_| "error");
    let place = finding.place.as_ref().map_or(String::new(), |place| {
        let file = in_repository(Path::new(&*place.file), workspace);
        format!("file={},line={},", property(&file), place.line)
    });
    let title = property(&format!("kubemoor {}", kind(finding)));
    let message = data(&Layout::Plain.paragraph(finding));
    format!("::{level} {place}title={title}::{message}\n")
}

/// GitHub wants the path from the repository's root, and a step may run in any directory of it.
fn in_repository(file: &Path, workspace: Option<&Path>) -> String {
    let absolute = std::path::absolute(file).map(clean);
    let relative = || Some(absolute.ok()?.strip_prefix(workspace?).ok()?.to_owned());
    let path = relative().unwrap_or_else(|| clean(file));
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
