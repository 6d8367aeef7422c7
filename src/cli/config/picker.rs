//! Lets a person choose a name. A script never gets here, and so never gets a fuzzy match.

use crate::{
    report::{Code, Result, text::one_line},
    sys::process::signals::Deferred,
};
use console::{Key, Term, truncate_str};
use fuzzy_matcher::{FuzzyMatcher, skim::SkimMatcherV2};
use std::{
    cmp::Reverse,
    io::{self, IsTerminal},
};

const ROWS: usize = 15;
const CTRL_N: char = '\x0e';
const CTRL_P: char = '\x10';
const CTRL_U: char = '\x15';
const CTRL_W: char = '\x17';

/// `lister` is the command that shows the names of this kind.
pub fn require_terminal(kind: &str, lister: &str) -> Result<()> {
    if io::stdin().is_terminal() && io::stderr().is_terminal() {
        return Ok(());
    }
    Err(Code::Usage
        .error(format!(
            "no {kind} is named, and there is no terminal to pick one on"
        ))
        .hint(format!("name one; `{lister}` shows them")))
}

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Returns the position of the picked label.
pub fn pick_label(kind: &str, labels: &[&str]) -> Result<usize> {
    let picked = pick(kind, labels, None)?;
    Ok(labels
        .iter()
        .position(|label| *label == picked)
        .unwrap_or(0))
}

pub fn pick(kind: &str, names: &[&str], present: Option<&str>) -> Result<String> {
    let mut picker = Picker {
        labels: names.iter().map(|name| one_line(name)).collect(),
        query: String::new(),
        matches: (0..names.len()).collect(),
        selected: (names.iter().position(|name| Some(*name) == present)).unwrap_or(0),
    };
    let terminal = Term::buffered_stderr();
    // Ctrl-C takes effect once the cursor is back.
    let _signals = Deferred::begin();
    let picked = picker.run(kind, &terminal);
    let _ = terminal.show_cursor().and_then(|()| terminal.flush());
    let name = picked.ok().flatten().and_then(|index| names.get(index));
    name.map(|name| (*name).to_owned()).ok_or_else(|| {
        Code::Usage
            .error(format!("no {kind} was picked"))
            .hint("nothing has changed")
    })
}

struct Picker {
    labels: Vec<String>,
    query: String,
    /// Positions in `labels`, the best first.
    matches: Vec<usize>,
    /// A position in `matches`.
    selected: usize,
}

impl Picker {
    fn run(&mut self, kind: &str, terminal: &Term) -> io::Result<Option<usize>> {
        terminal.hide_cursor()?;
        loop {
            let drawn = self.draw(kind, terminal)?;
            let key = terminal.read_key();
            terminal.clear_last_lines(drawn)?;
            let count = self.matches.len().max(1);
            match key? {
                Key::Escape => return Ok(None),
                Key::Enter if !self.matches.is_empty() => {
                    return Ok(self.matches.get(self.selected).copied());
                }
                Key::ArrowDown | Key::Tab | Key::Char(CTRL_N) => {
                    self.selected = (self.selected + 1) % count;
                }
                Key::ArrowUp | Key::BackTab | Key::Char(CTRL_P) => {
                    self.selected = (self.selected + count - 1) % count;
                }
                Key::Backspace => self.retype(|query| _ = query.pop()),
                Key::Char(CTRL_U) => self.retype(String::clear),
                Key::Char(CTRL_W) => self.retype(|query| {
                    query.truncate(query.trim_end().rfind(' ').map_or(0, |space| space + 1));
                }),
                Key::Char(typed) if !typed.is_control() => self.retype(|query| query.push(typed)),
                _ => {}
            }
        }
    }

    /// A name matches if each word does, in any order.
    fn retype(&mut self, change: impl FnOnce(&mut String)) {
        change(&mut self.query);
        let matcher = SkimMatcherV2::default();
        let score = |(index, label): (usize, &String)| {
            let words = self.query.split_whitespace();
            let scores = words.map(|word| matcher.fuzzy_match(label, word));
            let total = scores.sum::<Option<i64>>()?;
            Some((*label != self.query.trim(), Reverse(total), index))
        };
        let mut ranked: Vec<_> = self.labels.iter().enumerate().filter_map(score).collect();
        ranked.sort_unstable();
        self.matches = ranked.into_iter().map(|(.., index)| index).collect();
        self.selected = 0;
    }

    /// Returns the number of lines drawn. Long lines are cut, so that the caller can clear exactly that many.
    fn draw(&self, kind: &str, terminal: &Term) -> io::Result<usize> {
        let (height, width) = terminal.size();
        let rows = usize::from(height).saturating_sub(2).clamp(1, ROWS);
        let first = (self.selected + 1).saturating_sub(rows);
        let mut lines = vec![format!("Pick a {kind} (type to filter): {}", self.query)];
        for (position, index) in self.matches.iter().enumerate().skip(first).take(rows) {
            let marker = if position == self.selected { '>' } else { ' ' };
            let label = &self.labels[*index];
            // The end of an ARN says more than its start.
            let excess = (label.chars().count() + 3).saturating_sub(width.into());
            lines.push(match excess {
                0 => format!("{marker} {label}"),
                _ => format!(
                    "{marker} …{}",
                    String::from_iter(label.chars().skip(excess + 1))
                ),
            });
        }
        for line in &lines {
            terminal.write_line(&truncate_str(
                line,
                usize::from(width).saturating_sub(1),
                "",
            ))?;
        }
        terminal.flush().map(|()| lines.len())
    }
}
