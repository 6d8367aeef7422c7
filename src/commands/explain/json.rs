//! The report for scripts. Fields may be added, and none is ever taken away.

use super::outcome::{Explanation, severity};
use crate::terraform::finding::Finding;
use serde_json::{Value, json};

pub fn render(explanation: &Explanation) -> Value {
    json!({
        "version": 1,
        "exit_code": explanation.exit_code,
        "verdict": explanation.verdict,
        "findings": explanation.findings.iter().map(finding).collect::<Vec<_>>(),
    })
}

fn finding(finding: &Finding) -> Value {
    json!({
        "kind": finding.kind,
        "severity": severity(finding),
        "message": finding.message(),
        "provider": finding.provider,
        "resource": finding.resource,
        "attributes": finding.attributes,
        "inferred": finding.inferred,
        "cures": finding.cures.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "affected": finding.affected,
        "file": finding.place.as_ref().map(|place| &place.file),
        "line": finding.place.as_ref().map(|place| place.line),
    })
}
