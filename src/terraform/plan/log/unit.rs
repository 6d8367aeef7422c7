//! Reads the lines of one run of Terraform, or of several runs in a row.

use super::resource::{FORCES, ResourceText, end_of_old_value};
use crate::{
    report::diagnostic::Place,
    terraform::{
        address::Address,
        plan::{Action, ErrorKind, Plan, PlanFormat, read::Record},
    },
};
use std::{collections::HashSet, fmt};

/// The phrases that identify an error are near its start, so no more of its text is kept.
const LONGEST_ERROR: usize = 4096;
const ENDINGS: [&str; 5] = [
    "No changes. ",
    "Apply complete! ",
    "Destroy complete! ",
    "Changes to Outputs:",
    "This is a refresh-only plan",
];

#[derive(Default)]
pub struct Unit {
    plan: Plan,
    section: Section,
    /// Until `EOT`, the lines belong to a value, whatever they look like.
    is_in_heredoc: bool,
    is_from_terraform: bool,
    refreshed: HashSet<Address>,
    /// A job that plans and then applies prints each change twice.
    seen: HashSet<(Address, Action, bool)>,
    /// Counts the changes since the last summary.
    counts: ChangeCounts,
    /// A plan has begun to list its changes.
    awaits_summary: bool,
}

#[derive(Default, PartialEq)]
struct ChangeCounts {
    add: usize,
    change: usize,
    destroy: usize,
}

/// The part of the output that the current line belongs to.
#[derive(Default)]
enum Section {
    #[default]
    Nothing,
    Resource(Box<ResourceText>),
    Error(ErrorText),
}

#[derive(Default)]
struct ErrorText {
    /// How many words stood before `Error:`, and so stand before each of its lines.
    prefix_words: usize,
    text: String,
    address: Option<String>,
    place: Option<Place>,
    targets: Vec<Address>,
}

impl Unit {
    pub fn take_line(&mut self, line: &str) {
        if self.is_in_heredoc {
            self.is_in_heredoc = end_of_old_value(line) != "EOT";
            return;
        }
        // HCP Terraform's log is a stream with a few lines of text before it.
        let event = line.find("{\"@level\"").map(|at| &line[at..]);
        if let Some(event) = event.and_then(Record::in_line) {
            self.is_from_terraform = true;
            return self.plan.take_event(event);
        }
        if let Some(next) = self.section_begun_by(line) {
            self.begin(next);
        }
        // A data source that is read while applying is not in the summary.
        let is_headed =
            matches!(&self.section, Section::Resource(text) if text.change.action == Action::Read);
        if find_outside_values(line, "<= data \"").is_some() && !is_headed {
            self.plan.gap =
                Some("the heading of one of its data sources could not be read".to_owned());
        }
        match &mut self.section {
            Section::Error(error) => return error.take_line(line),
            Section::Resource(resource) if !resource.has_ended() => resource.take_line(line),
            _ => {}
        }
        self.is_in_heredoc = line.trim_end_matches(FORCES).ends_with(" <<-EOT");
    }

    fn section_begun_by(&mut self, line: &str) -> Option<Section> {
        if let Some(at) = start_of_error(line) {
            let prefix_words = line[..at].split_whitespace().count();
            // A provider may quote another error after a sentence of its own.
            let follows_a_sentence = line[..at].trim_end().ends_with(['.', ':']);
            if matches!(&self.section, Section::Error(error) if prefix_words > error.prefix_words && follows_a_sentence)
            {
                return None;
            }
            return Some(Section::Error(ErrorText {
                prefix_words,
                ..ErrorText::default()
            }));
        }
        if line.ends_with('╵') {
            return Some(Section::Nothing);
        }
        if let Some(resource) = ResourceText::headed_by(line) {
            return Some(Section::Resource(Box::new(resource)));
        }
        if let Some(summary) =
            find_outside_values(line, "Plan: ").and_then(|at| ChangeCounts::of(&line[at..]))
        {
            self.begin(Section::Nothing);
            self.compare_with(summary);
            return None;
        }
        self.take_progress(line).then_some(Section::Nothing)
    }

    /// Returns whether the line is one that Terraform prints outside the plan's list of changes.
    fn take_progress(&mut self, line: &str) -> bool {
        let says = |phrase: &str| find_outside_values(line, phrase).is_some();
        let subject = |phrases: &[&str]| phrases.iter().find_map(|text| address_before(line, text));
        let is_ending = ENDINGS.into_iter().any(says);
        let has_failed = says("Planning failed. ") || says("but then encountered a problem");
        let refreshed = subject(&[": Refreshing", ": Reading..."]);
        let gone = subject(&[" has been deleted"]);
        let is_known = is_ending
            || has_failed
            || refreshed.is_some()
            || gone.is_some()
            || subject(&[": Creating...", ": Modifying...", ": Destroying..."]).is_some();
        if let Some(address) = refreshed.filter(|address| self.refreshed.insert(address.clone())) {
            self.plan.note_refresh(address);
        }
        self.plan.deleted_outside.extend(gone);
        self.plan.is_whole |= is_ending;
        self.plan.errored |= has_failed;
        self.plan.says_planning_failed |= has_failed;
        self.plan.is_opentofus |= says("OpenTofu ");
        self.awaits_summary |= says("Resource actions are") || says(" the following actions");
        self.is_from_terraform |= is_known;
        is_known
    }

    fn compare_with(&mut self, summary: ChangeCounts) {
        let read = std::mem::take(&mut self.counts);
        if read != summary {
            let gap = format!("its summary counts {summary}, but only {read} could be read");
            self.plan.gap = Some(gap);
        }
        (self.plan.is_whole, self.awaits_summary) = (true, false);
    }

    fn begin(&mut self, next: Section) {
        match std::mem::replace(&mut self.section, next) {
            Section::Nothing => {}
            Section::Resource(resource) => {
                let change = resource.into_change();
                self.counts.add += usize::from(change.creates_an_object());
                self.counts.change += usize::from(change.action == Action::Update);
                let is_removed = matches!(change.action, Action::Delete | Action::Replace);
                self.counts.destroy += usize::from(is_removed && !change.forgets);
                self.is_from_terraform = true;
                // Terraform seldom says that a resource is gone, but it creates only what the refresh did not find.
                if change.action == Action::Create && self.refreshed.contains(&change.address) {
                    self.plan.deleted_outside.insert(change.address.clone());
                }
                let identity = (change.address.clone(), change.action, change.deposed);
                if self.seen.insert(identity) {
                    self.plan.changes.push(change.into());
                }
            }
            Section::Error(error) => {
                self.is_from_terraform |= error.place.is_some() || !error.targets.is_empty();
                self.plan.missing_targets.extend(error.targets);
                (self.plan).note_error(&error.text, error.address.as_deref(), error.place);
            }
        }
    }

    /// `None` if no line was Terraform's.
    pub fn finish(mut self) -> Option<Plan> {
        self.begin(Section::Nothing);
        let mut plan = self.plan;
        plan.form = PlanFormat::Log;
        if self.awaits_summary && plan.gap.is_none() {
            plan.gap =
                Some("it lists changes, and has no `Plan:` line that could be read".to_owned());
        }
        let mut symptoms = plan.failures.iter().map(|failure| failure.symptom);
        let has_known_error = symptoms.any(|symptom| symptom != ErrorKind::Other);
        (self.is_from_terraform || plan.is_whole || has_known_error).then_some(plan)
    }
}

impl ChangeCounts {
    /// From `Plan: 1 to import, 2 to add, 0 to change, 1 to destroy.`
    fn of(summary: &str) -> Option<Self> {
        let number = |what: &str| {
            let (before, _) = summary.split_once(what)?;
            before.rsplit(' ').next()?.parse().ok()
        };
        Some(Self {
            add: number(" to add")?,
            change: number(" to change")?,
            destroy: number(" to destroy")?,
        })
    }
}

impl fmt::Display for ChangeCounts {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} to add, {} to change", self.add, self.change)?;
        write!(formatter, " and {} to destroy", self.destroy)
    }
}

impl ErrorText {
    fn take_line(&mut self, line: &str) {
        let after_word = |text| str::trim_start_matches(text, |c: char| !c.is_whitespace());
        // The first line's last word of prefix may be joined to `Error:`.
        let mut own = line;
        if !self.text.is_empty() {
            own = (0..self.prefix_words)
                .fold(line.trim_start(), |rest, _| after_word(rest).trim_start());
        }
        if self.text.len() < LONGEST_ERROR {
            self.text.extend([own, " "]);
        }
        if self.address.is_none() {
            let address = own.strip_prefix("with ");
            self.address = address.and_then(|rest| Some(rest.strip_suffix(',')?.to_owned()));
        }
        self.place = self.place.take().or_else(|| place(own));
        self.targets.extend(target(own));
    }
}

/// From `-target="a.b"`.
fn target(text: &str) -> Option<Address> {
    serde_json::from_str(text.strip_prefix("-target=")?).ok()
}

/// From `on main.tf line 34, in resource "a" "b":`.
fn place(text: &str) -> Option<Place> {
    let (file, rest) = text.strip_prefix("on ")?.split_once(" line ")?;
    let line = rest.split([',', ':']).next()?.parse().ok()?;
    Some(Place {
        file: file.into(),
        line,
    })
}

/// Finds a phrase, unless it is inside a value. A value follows its name or is quoted, and a CI job may
/// also print a plan's JSON.
fn find_outside_values(line: &str, phrase: &str) -> Option<usize> {
    let at = line.find(phrase)?;
    let before = &line[..at];
    let marks = [" = ", "\":", " \""];
    let is_inside_a_value = marks.iter().any(|mark| before.contains(mark));
    (!is_inside_a_value && !before.starts_with('"')).then_some(at)
}

fn start_of_error(line: &str) -> Option<usize> {
    let at = find_outside_values(line, "Error: ")?;
    let starts_a_word = at == 0 || line[..at].ends_with([' ', '\t', ']', '=', '"']);
    starts_a_word.then_some(at)
}

/// The address that ends where the phrase starts. Its keys may hold spaces.
fn address_before(line: &str, phrase: &str) -> Option<Address> {
    let before = &line[..line.find(phrase)?];
    let mut is_quoted = false;
    let is_in_word = |(at, character): &(usize, char)| {
        is_quoted ^= *character == '"' && !before[..*at].ends_with('\\');
        is_quoted || !character.is_whitespace()
    };
    let (start, _) = before.char_indices().rev().take_while(is_in_word).last()?;
    Address::of_resource(&before[start..])
}
