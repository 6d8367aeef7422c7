//! One resource in a plan's text: the comment that heads it, and its attributes.

use crate::terraform::{
    address::Address,
    catalog::{AZAPI_RESOURCE, is_azure_cluster},
    plan::change::{Action, Change, Reason},
};
use serde_json::Value;

/// The ends of the comments that head each resource in a plan.
const HEADINGS: [(&str, Action); 8] = [
    (" will be created", Action::Create),
    (" will be read during apply", Action::Read),
    (" will be updated in-place", Action::Update),
    (" will be destroyed", Action::Delete),
    (" is tainted, so", Action::Replace),
    (" will be replaced, as requested", Action::Replace),
    (TRIGGERED, Action::Replace),
    (" must be replaced", Action::Replace),
];
const TRIGGERED: &str = " will be replaced due to changes in replace_triggered_by";

/// The comments that can follow a heading.
const REASONS: [(&str, Reason); 6] = [
    ("is out of range for count)", Reason::OutOfCount),
    ("is not in for_each map)", Reason::OutOfForEach),
    ("# (because module.", Reason::SwitchedOff),
    ("enabled is false)", Reason::SwitchedOff),
    (
        "# (config refers to values not yet known)",
        Reason::ArgumentUnknown,
    ),
    ("# (because ", Reason::Other),
];

pub const FORCES: &str = " # forces replacement";

fn last_word(text: &str) -> &str {
    text.rsplit([' ', '\t']).next().unwrap_or(text)
}

/// Returns the last word before any ` -> NEW VALUE` and any comma.
pub fn end_of_old_value(line: &str) -> &str {
    let old = line.split(" -> ").next().unwrap_or(line);
    last_word(old.trim_end_matches(','))
}

#[derive(Default)]
pub struct ResourceText {
    pub change: Change,
    /// How many brackets are open. The resource's top-level attributes are at depth 1.
    depth: usize,
    has_begun: bool,
    /// The top-level attribute that the current line belongs to, if its name was read whole.
    attribute: Option<String>,
}

impl ResourceText {
    pub fn headed_by(line: &str) -> Option<Self> {
        let comment = line.strip_prefix("# ").or_else(|| {
            let at = [" # ", "\t# "].iter().find_map(|mark| line.find(mark))?;
            Some(&line[at + 3..])
        })?;
        let mut headings = HEADINGS.into_iter();
        let (phrase, action) = headings.find(|(phrase, _)| comment.contains(phrase))?;
        let reason = Reason::of_replacement(phrase).unwrap_or_default();
        let (subject, rest) = comment.rsplit_once(phrase)?;

        let address = subject.split(" (deposed object ").next()?;
        let mut change = Change::new(Address::of_resource(address.trim())?, action, reason);
        change.deposed = address != subject;
        change.forgets = rest.contains("will not be destroyed");
        Some(Self {
            change,
            ..Self::default()
        })
    }

    pub fn has_ended(&self) -> bool {
        self.has_begun && self.depth == 0
    }

    pub fn take_line(&mut self, line: &str) {
        if !self.has_begun {
            if let Some((_, reason)) = REASONS.iter().find(|(phrase, _)| line.contains(phrase)) {
                self.change.reason = *reason;
            }
            self.has_begun = line.contains("resource \"") || line.contains("data \"");
            self.depth = usize::from(self.has_begun);
            self.change.creates_first = line.contains("+/- ");
            return;
        }
        let text = line.strip_suffix(FORCES).unwrap_or(line);
        let assignment = text.split_once(" = ");
        let opens = ["{", "[", "jsonencode("].contains(&last_word(text));
        let closes = assignment.is_none() && ["}", "]", ")"].contains(&end_of_old_value(text));
        let head = assignment.map(|(head, _)| head).or(text.strip_suffix(" {"));
        if let Some(head) = head.filter(|_| self.depth == 1) {
            self.take_attribute(head, assignment.map(|(_, value)| value), text != line);
        }
        if let Some(attribute) = &self.attribute {
            if line.contains("(known after apply)") && !self.change.is_unknown(Some(attribute)) {
                self.change.unknown.extend([" ", attribute]);
            }
            if text != line && self.change.forced_by.last() != Some(attribute) {
                self.change.forced_by.push(attribute.clone());
            }
        }
        self.depth = (self.depth + usize::from(opens)).saturating_sub(closes.into());
    }

    /// `head` ends with the attribute's name. A sign before that shows that the name is whole.
    fn take_attribute(&mut self, head: &str, value: Option<&str>, is_forced: bool) {
        let mut words = head.split_whitespace().rev();
        let name = words.next().unwrap_or_default();
        let sign = words.next().unwrap_or_default();
        let has_sign = ["~", "+", "-", "!"].contains(&sign);
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        self.attribute = (has_sign && is_name).then(|| name.to_owned());
        if self.change.address.resource_type() == AZAPI_RESOURCE && ["id", "type"].contains(&name) {
            let text = value.and_then(|value| value.split('"').nth(1));
            self.change.is_cluster |= text.is_some_and(is_azure_cluster);
        }
        let names_a_cluster = name == "name" && self.change.is_cluster;
        let Some(value) = value.filter(|_| names_a_cluster || is_forced && has_sign) else {
            return;
        };
        let (old, new) = value.split_once(" -> ").unwrap_or((value, value));
        for (values, text) in [
            (&mut self.change.before, old),
            (&mut self.change.after, new),
        ] {
            // `+ name = 1` has no old value.
            if let Ok(value) = serde_json::from_str::<Value>(text.trim())
                && (names_a_cluster || sign != "+")
            {
                values.get_or_insert_default().set(name, value);
            }
        }
    }

    /// If the resource's brackets did not close, its lines were damaged, and a nested name may have been
    /// mistaken for a top-level attribute.
    pub fn into_change(mut self) -> Change {
        if !self.has_ended() {
            self.change.forced_by.clear();
        }
        self.change
    }
}
