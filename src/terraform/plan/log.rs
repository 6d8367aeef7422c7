//! The text that `plan` and `apply` print for people, as a CI system or Terragrunt passes it on.
//!
//! Each system puts its own prefix before a line, so no prefix is parsed. Terraform's phrases are
//! looked for anywhere in a line, and the column of a phrase tells where the lines below it start.

use super::{
    change::{Action, Change, Reason},
    model::{Form, Plan},
};
use crate::{
    diagnostic::Place,
    terraform::{address::Address, catalog::is_cluster},
};
use std::{
    collections::{HashMap, HashSet},
    io::{self, BufRead, Read},
};

/// A longer line is read as several.
const LONGEST_LINE: u64 = 1 << 20;
/// What tells an error's kind stands at its start.
const LONGEST_ERROR: usize = 4096;

/// The ends of the comments that head each resource in a plan.
const HEADINGS: [(&str, Action, Reason); 8] = [
    (" will be created", Action::Create, Reason::NotGiven),
    (" will be read during apply", Action::Read, Reason::NotGiven),
    (
        " will be updated in-place",
        Action::Update,
        Reason::NotGiven,
    ),
    (" will be destroyed", Action::Delete, Reason::NotGiven),
    (" is tainted, so", Action::Replace, Reason::Tainted),
    (
        " will be replaced, as requested",
        Action::Replace,
        Reason::Requested,
    ),
    (
        " will be replaced due to changes in replace_triggered_by",
        Action::Replace,
        Reason::Triggered,
    ),
    (" must be replaced", Action::Replace, Reason::NotGiven),
];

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

const ENDINGS: [&str; 6] = [
    " to add, ",
    "No changes. ",
    "Apply complete! ",
    "Destroy complete! ",
    "Changes to Outputs:",
    "This is a refresh-only plan",
];
const SIGNS_OF_FAILURE: [&str; 2] = ["Planning failed. ", "but then encountered a problem"];

/// `None` if no line is Terraform's.
pub fn read(text: &mut impl BufRead) -> io::Result<Option<Plan>> {
    let mut log = Log::default();
    log.plan.form = Form::Log;
    let mut units: HashMap<String, Unit> = HashMap::new();
    let mut bytes = Vec::new();
    while text
        .by_ref()
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut bytes)?
        > 0
    {
        let line = as_plain_text(String::from_utf8_lossy(&bytes).trim_end());
        let unit = units.entry(terragrunt_unit(&line).to_owned()).or_default();
        log.take_line(&line, unit);
        bytes.clear();
    }
    let mut unfinished: Vec<_> = units.into_iter().collect();
    unfinished.sort_by(|(one, _), (other, _)| one.cmp(other));
    for (_, unit) in unfinished {
        log.finish(unit.section);
    }
    let is_terraforms =
        log.has_terraforms_words || log.plan.is_whole || !log.plan.failures.is_empty();
    Ok(is_terraforms.then_some(log.plan))
}

#[derive(Default)]
struct Log {
    plan: Plan,
    has_terraforms_words: bool,
    /// A job that plans and then applies prints each change twice.
    seen_changes: HashSet<(Address, Action)>,
}

/// Terragrunt mixes the lines of its units. Any other log is that of one unit.
#[derive(Default)]
struct Unit {
    section: LogSection,
    refreshed: HashSet<Address>,
}

/// What the lines so far have begun.
#[derive(Default)]
enum LogSection {
    #[default]
    Nothing,
    Resource(Box<ResourceText>),
    Error(ErrorText),
}

struct ResourceText {
    change: Change,
    /// Where the names of its top-level attributes start.
    column: Option<usize>,
    /// The top-level attribute that the current line belongs to.
    attribute: String,
}

#[derive(Default)]
struct ErrorText {
    /// Where the word `Error` stood.
    column: usize,
    text: String,
    address: Option<String>,
    place: Option<Place>,
}

impl Log {
    fn take_line(&mut self, line: &str, unit: &mut Unit) {
        // HCP Terraform's log is a stream with a few lines of text before it.
        if let Some(event) = line
            .find("{\"@level\"")
            .and_then(|at| serde_json::from_str(&line[at..]).ok())
        {
            self.has_terraforms_words = true;
            return self.plan.take_event(event);
        }
        self.plan.ran_under_kubemoor |= line.contains("kubemoor run -- ");
        if let Some(next) = self.section_begun_by(line, &mut unit.refreshed) {
            self.finish(std::mem::replace(&mut unit.section, next));
        }
        match &mut unit.section {
            LogSection::Nothing => {}
            LogSection::Resource(resource) => resource.take_line(line),
            LogSection::Error(error) => error.take_line(line),
        }
    }

    fn section_begun_by(
        &mut self,
        line: &str,
        refreshed_so_far: &mut HashSet<Address>,
    ) -> Option<LogSection> {
        if let Some(column) = start_of_error(line) {
            return Some(LogSection::Error(ErrorText {
                column,
                ..ErrorText::default()
            }));
        }
        if line.ends_with('╵') {
            return Some(LogSection::Nothing);
        }
        if let Some(change) = heading(line) {
            // Terraform seldom says that a resource is gone, but it creates only what the refresh did not find.
            if change.action == Action::Create && refreshed_so_far.contains(&change.address) {
                self.plan.vanished.insert(change.address.clone());
            }
            self.has_terraforms_words = true;
            return Some(LogSection::Resource(Box::new(ResourceText {
                change,
                column: None,
                attribute: String::new(),
            })));
        }
        let refreshed = [": Refreshing state...", ": Reading..."]
            .into_iter()
            .find_map(|phrase| address_before(line, phrase));
        let gone = address_before(line, " has been deleted");
        let applied = [": Creating...", ": Modifying...", ": Destroying..."]
            .into_iter()
            .find_map(|phrase| address_before(line, phrase));
        let says = |phrase: &&str| own_words(line, phrase).is_some();
        let is_ending = ENDINGS.iter().any(says);
        let has_failed = SIGNS_OF_FAILURE.iter().any(says);
        if line.contains("OpenTofu ") {
            self.plan.is_opentofus = true;
        }
        let is_known =
            refreshed.is_some() || gone.is_some() || applied.is_some() || is_ending || has_failed;
        if let Some(address) = refreshed {
            self.plan.note_refresh(address.clone());
            refreshed_so_far.insert(address);
        }
        self.plan.vanished.extend(gone);
        self.plan.is_whole |= is_ending;
        self.plan.errored |= has_failed;
        self.has_terraforms_words |= is_known;
        is_known.then_some(LogSection::Nothing)
    }

    fn finish(&mut self, section: LogSection) {
        match section {
            LogSection::Nothing => {}
            LogSection::Resource(resource) => {
                let change = resource.change;
                if self
                    .seen_changes
                    .insert((change.address.clone(), change.action))
                {
                    self.plan.changes.push(change.into());
                }
            }
            LogSection::Error(error) => {
                self.has_terraforms_words |= error.place.is_some();
                self.plan
                    .note_error(&error.text, error.address.as_deref(), error.place);
            }
        }
    }
}

impl ResourceText {
    fn take_line(&mut self, line: &str) {
        let Some(column) = self.column else {
            if let Some((_, reason)) = REASONS.iter().find(|(phrase, _)| line.contains(phrase)) {
                self.change.reason = *reason;
            }
            let keyword = [" resource \"", " data \""]
                .into_iter()
                .find_map(|keyword| line.find(keyword));
            self.column = keyword.map(|at| at + " ".len() + "    ".len());
            return;
        };
        let own = line.get(column..).unwrap_or_default();
        let name = own.split(' ').next().unwrap_or_default();
        let is_name =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_name {
            self.attribute = name.to_owned();
        }
        if is_name && name == "name" && is_cluster(self.change.address.kind()) {
            self.change
                .before
                .get_or_insert_default()
                .set("name", own.split('"').nth(1).into());
        }
        if self.attribute.is_empty() {
            return;
        }
        if line.contains("(known after apply)") && !self.change.is_unknown(Some(&self.attribute)) {
            self.change.unknown.push(self.attribute.clone());
        }
        if line.ends_with("# forces replacement")
            && self.change.forced_by.last() != Some(&self.attribute)
        {
            self.change.forced_by.push(self.attribute.clone());
        }
    }
}

impl ErrorText {
    fn take_line(&mut self, line: &str) {
        let own = line.get(self.column..).unwrap_or(line).trim();
        if self.text.len() < LONGEST_ERROR {
            self.text.push_str(own);
            self.text.push(' ');
        }
        if let Some(address) = own
            .strip_prefix("with ")
            .and_then(|rest| rest.strip_suffix(','))
        {
            self.address.get_or_insert_with(|| address.to_owned());
        }
        if self.place.is_none() {
            self.place = place(own);
        }
    }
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

/// Where a phrase starts, unless it stands inside a value. A value in a plan is set far in or follows
/// its name, and a job may also print a plan's JSON.
fn own_words(line: &str, phrase: &str) -> Option<usize> {
    let at = line.find(phrase)?;
    let before = &line[..at];
    let is_inside_a_value = [" = ", "\":", "    - ", "    + "]
        .into_iter()
        .any(|mark| before.contains(mark))
        || before.ends_with("    ");
    (!is_inside_a_value).then_some(at)
}

fn start_of_error(line: &str) -> Option<usize> {
    let at = own_words(line, "Error: ")?;
    let starts_a_word = at == 0 || line[..at].ends_with([' ', '\t', ']', '=', '"']);
    starts_a_word.then_some(at)
}

fn heading(line: &str) -> Option<Change> {
    let (_, comment) = line
        .split_once(" # ")
        .or_else(|| line.split_at_checked(2).filter(|(start, _)| *start == "# "))?;
    let (end, action, reason) = HEADINGS
        .iter()
        .find_map(|(phrase, action, reason)| Some((comment.find(phrase)?, *action, *reason)))?;
    let subject = &comment[..end];
    let (address, deposed) = match subject.split_once(" (deposed object ") {
        Some((address, _)) => (address, true),
        None => (subject, false),
    };
    let mut change = Change::new(Address::of_resource(address)?, action, reason);
    change.deposed = deposed;
    Some(change)
}

/// The address that ends where the phrase starts. Its keys may hold spaces.
fn address_before(line: &str, phrase: &str) -> Option<Address> {
    let before = &line[..line.find(phrase)?];
    let mut is_quoted = false;
    let mut start = 0;
    for (at, character) in before.char_indices().rev() {
        if character == '"' && !before[..at].ends_with('\\') {
            is_quoted = !is_quoted;
        } else if character.is_whitespace() && !is_quoted {
            start = at + character.len_utf8();
            break;
        }
    }
    Address::of_resource(&before[start..])
}

/// The name in `[unit] terraform: `. Other lines share the empty name.
fn terragrunt_unit(line: &str) -> &str {
    let end = ["] terraform:", "] tofu:"]
        .into_iter()
        .find_map(|mark| line.find(mark));
    end.and_then(|end| line[..end].rsplit('[').next())
        .unwrap_or_default()
}

/// Drops the escape sequences that colour text, also where a download has spelled the escape `^[`.
fn as_plain_text(line: &str) -> String {
    // Text that is copied from a web page has no-break spaces.
    let line = line.replace("^[[", "\x1b[").replace('\u{a0}', " ");
    let mut pieces = line.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut rest = piece
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == ';' || c == '?')
            .chars();
        rest.next();
        plain.push_str(rest.as_str());
    }
    plain.truncate(plain.trim_end().len());
    plain
}
