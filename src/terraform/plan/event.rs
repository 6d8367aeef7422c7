//! The lines of the `plan -json` and `apply -json` streams.

use super::{
    change::{Action, Change, Reason},
    model::Plan,
};
use crate::terraform::module::Place;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: String,
    pub terraform: Option<String>,
    pub tofu: Option<String>,
    pub change: Option<EventSubject>,
    pub hook: Option<EventSubject>,
    pub diagnostic: Option<Diagnostic>,
}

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
pub struct Diagnostic {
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
    pub(super) fn take_event(&mut self, event: Event) {
        let subject = event.change.or(event.hook).unwrap_or_default();
        let address = subject.resource.addr;
        match event.kind.as_str() {
            "version" => {
                if event.tofu.is_some() {
                    self.learn_command("tofu");
                }
                self.version = event.terraform.or(event.tofu).unwrap_or_default();
            }
            "planned_change" => {
                let reason = Reason::from_code(&subject.reason.unwrap_or_default());
                let mut change = Change::new(&address, Action::from_words(&subject.action), reason);
                change.forgets = subject.action.contains("forget");
                self.changes.push(change);
            }
            "resource_drift" if subject.action == "delete" => {
                self.vanished.insert(address.into());
            }
            "refresh_start" => self.note_refresh(&address),
            "change_summary" => self.is_whole = true,
            "diagnostic" => {
                if let Some(error) = event
                    .diagnostic
                    .filter(|diagnostic| diagnostic.severity == "error")
                {
                    let place = error.range.map(|range| Place {
                        file: range.filename,
                        line: range.start.line,
                    });
                    self.note_error(
                        &format!("{} {}", error.summary, error.detail),
                        error.address,
                        place,
                    );
                }
            }
            _ => {}
        }
    }
}
