//! The lines of the `plan -json` and `apply -json` streams.

use super::{
    Plan,
    change::{Action, Change, Reason},
    read::Record,
};
use crate::{report::diagnostic::Place, terraform::address::Address};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct EventSubject {
    resource: EventResource,
    action: String,
    reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EventResource {
    addr: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct EventCounts {
    operation: String,
    remove: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct EventDiagnostic {
    severity: String,
    summary: String,
    detail: String,
    address: Option<String>,
    range: Option<SourceRange>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SourceRange {
    filename: String,
    start: SourcePosition,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SourcePosition {
    line: usize,
}

impl Plan {
    pub(super) fn take_event(&mut self, event: Record) {
        let subject = event.change.or(event.hook).unwrap_or_default();
        let diagnostic = event.diagnostic.unwrap_or_default();
        match (event.kind.as_str(), Address::parse(&subject.resource.addr)) {
            ("version", _) => {
                self.is_opentofus |= event.tofu.is_some();
                self.version = event.terraform.or(event.tofu).unwrap_or_default();
            }
            ("planned_change", Some(address)) => {
                let reason = Reason::from_code(&subject.reason.unwrap_or_default());
                let mut change = Change::new(address, Action::from_words(&subject.action), reason);
                change.forgets = subject.action.contains("forget");
                // OpenTofu has no word here for "forget, then create". It writes `noop`, which it never
                // lists otherwise, or `move` with the reason for the replacement.
                if subject.action == "noop"
                    || subject.action == "move" && reason != Reason::NotGiven
                {
                    (change.action, change.forgets) = (Action::Replace, true);
                }
                self.changes.push(change.into());
            }
            ("resource_drift", Some(address)) if subject.action == "delete" => {
                self.deleted_outside.insert(address);
            }
            ("refresh_start", Some(address)) => self.note_refresh(address),
            ("change_summary", _) => self.take_summary(event.changes.unwrap_or_default()),
            ("diagnostic", _) if diagnostic.severity == "error" => {
                let place = diagnostic.range.map(|range| Place {
                    file: range.filename.into(),
                    line: range.start.line,
                });
                let text = format!("{} {}", diagnostic.summary, diagnostic.detail);
                self.note_error(&text, diagnostic.address.as_deref(), place);
            }
            _ => {}
        }
    }

    /// The stream of a saved plan's apply need not list the changes, so only a plan's summary is compared.
    fn take_summary(&mut self, EventCounts { operation, remove }: EventCounts) {
        self.is_whole = true;
        let read = self.changes.iter().filter(|it| it.is_destructive()).count();
        if operation == "plan" && read < remove {
            self.gap = Some(format!(
                "its summary counts {remove} to destroy, but only {read} could be read"
            ));
        }
    }
}
