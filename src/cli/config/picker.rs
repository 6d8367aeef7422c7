//! Lets a person choose a name from a list. A script never gets here, and so never gets a fuzzy match.

use super::table::Table;
use crate::{
    aws::arn::Arn,
    eks::{protection::is_protected, register::arn_of},
    kubeconfig::{
        files::Files,
        model::{Entry, Section},
        store::previous::Recent,
    },
    report::{self, Code, Colour, Layout, Result, text::one_line},
    sys::{
        environment::Environment,
        process::signals::{self, Deferred},
    },
};
use console::Term;
use fuzzy_matcher::{FuzzyMatcher, skim::SkimMatcherV2};
use inquire::{InquireError, Select, ui::RenderConfig};
use std::{
    cmp::Reverse,
    fmt,
    io::{self, IsTerminal},
};

const MOST_ROWS: usize = 15;

struct Choice<'a> {
    name: &'a str,
    /// The row on the screen, which may have colours and a shortened name.
    row: String,
    /// The other columns, which the filter searches too.
    details: String,
}

impl<'a> Choice<'a> {
    fn plain(name: &'a str) -> Self {
        Self {
            name,
            row: one_line(name),
            details: String::new(),
        }
    }
}

impl fmt::Display for Choice<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.row)
    }
}

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// `lister` is the command that shows the names of this kind.
pub fn require_terminal(kind: &str, lister: &str) -> Result<()> {
    if has_terminal() {
        return Ok(());
    }
    Err(Code::Usage
        .error(format!(
            "no {kind} is named, and there is no terminal to pick one on"
        ))
        .hint(format!("name one; `{lister}` shows them")))
}

/// Lists the current context first, then the recent ones, and then the rest in the kubeconfig's order.
pub fn pick_context(files: &Files, environment: &Environment) -> Result<String> {
    const NAME: usize = 1;
    const PROTECTION: usize = 4;
    files.require_entries()?;
    let recent = Recent::of(environment).contexts();
    let mut contexts: Vec<_> = files.entries(Section::Context).collect();
    contexts.sort_by_cached_key(|(name, _)| {
        let position = recent.iter().position(|used| used == name);
        (
            files.current() != Some(*name),
            position.unwrap_or(usize::MAX),
        )
    });

    let (mut table, mut details) = (Table::default(), Vec::new());
    for (name, context) in &contexts {
        let (account, region) = account_and_region(files, name, context.entry);
        let marker = if files.current() == Some(*name) {
            "*"
        } else {
            " "
        };
        let protection = if is_protected(files, name) {
            "protected"
        } else {
            ""
        };
        table.push(&[marker, name, account, region, protection]);
        table.colour_last_row(PROTECTION, Colour::Red);
        details.push(format!("{account} {region} {protection}"));
    }
    // The selection marker takes two columns, and a row that filled the last one would wrap.
    let (_, width) = Term::stderr().size();
    table.narrow(NAME, 12, usize::from(width).saturating_sub(3));
    let rows = table.lines(Layout::Stderr).into_iter().zip(details);
    let choices = contexts.iter().zip(rows);
    let choices = choices.map(|((name, _), (row, details))| Choice { name, row, details });
    pick("context", choices.collect(), 0)
}

/// Each is empty if the kubeconfig does not tell. Only an ARN has the account, but the address of an
/// EKS cluster also has the region.
fn account_and_region<'a>(
    files: &'a Files,
    name: &'a str,
    context: &'a Entry,
) -> (&'a str, &'a str) {
    let names = [context.reference(Section::Cluster), Some(name)];
    let mut arns = names
        .into_iter()
        .flatten()
        .map(arn_of)
        .filter_map(Arn::parse);
    if let Some(arn) = arns.find(|arn| arn.cluster_name().is_some()) {
        return (arn.account, arn.region);
    }
    let region = || {
        let (host, _) = files.server_of(context)?.split_once(".eks.amazonaws.com")?;
        Some(host.rsplit_once('.')?.1)
    };
    ("", region().unwrap_or_default())
}

pub fn pick_namespace(names: &[String], present: &str) -> Result<String> {
    let start = names.iter().position(|name| name == present);
    let choices = names.iter().map(|name| Choice::plain(name));
    pick("namespace", choices.collect(), start.unwrap_or(0))
}

/// Returns the position of the picked label.
pub fn pick_label(kind: &str, labels: &[&str]) -> Result<usize> {
    let picked = pick(kind, labels.iter().copied().map(Choice::plain).collect(), 0)?;
    Ok(labels
        .iter()
        .position(|label| *label == picked)
        .unwrap_or(0))
}

fn pick(kind: &str, choices: Vec<Choice>, start: usize) -> Result<String> {
    if choices.is_empty() {
        return Err(Code::Kubeconfig
            .error(format!("there is no {kind} to pick"))
            .hint("`kubemoor doctor` checks the kubeconfig"));
    }
    let (height, _) = Term::stderr().size();
    let style = match report::has_colour(&io::stderr()) {
        true => RenderConfig::default_colored(),
        false => RenderConfig::empty(),
    };
    let matcher = SkimMatcherV2::default();
    // A signal takes effect only after the picker has restored the terminal.
    let deferred = Deferred::begin();
    let picked = Select::new(&format!("Pick a {kind}:"), choices)
        .with_help_message("type to filter, Enter to pick, Esc to cancel")
        .with_render_config(style)
        .with_page_size(usize::from(height).saturating_sub(3).clamp(1, MOST_ROWS))
        .with_starting_cursor(start)
        .with_scorer(&|typed, choice, _, _| score(&matcher, typed, choice))
        .with_sorter(&|scores| scores.sort_by_key(|(index, score)| (Reverse(*score), *index)))
        .with_formatter(&|picked| one_line(picked.value.name))
        .prompt()
        .map(|choice| choice.name.to_owned());
    drop(deferred);
    match picked {
        Ok(name) => Ok(name),
        Err(InquireError::OperationInterrupted) => signals::end_as_interrupted(),
        Err(InquireError::OperationCanceled) => Err(Code::Usage
            .error(format!("no {kind} was picked"))
            .hint("nothing has changed")),
        Err(cause) => Err(Code::Usage
            .error(format!("cannot use the terminal to pick a {kind}: {cause}"))
            .hint("give the name on the command line")),
    }
}

/// A choice matches if each typed word does, in any order. A word may skip letters of the name, but not
/// of the other columns. The name that was typed in full always comes first.
fn score(matcher: &SkimMatcherV2, typed: &str, choice: &Choice) -> Option<i64> {
    // inquire puts the control keys that it does not know into the filter.
    let typed = typed.replace(char::is_control, "");
    if typed.trim() == choice.name {
        return Some(i64::MAX);
    }
    let score_word = |word| {
        let in_details = choice.details.contains(word).then_some(0);
        matcher.fuzzy_match(choice.name, word).or(in_details)
    };
    typed.split_whitespace().map(score_word).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_match_in_any_order_and_a_whole_name_comes_first() {
        let score_of = |typed, name| {
            let (row, details) = (String::new(), "111122223333 eu-west-1 protected".to_owned());
            score(
                &SkimMatcherV2::default(),
                typed,
                &Choice { name, row, details },
            )
        };
        assert!(score_of("prod tm", "team-prod").is_some());
        assert!(score_of("eu-west 2222 prod", "team-prod").is_some());
        assert!(score_of("ewt", "lab").is_none());
        assert!(score_of("prod", "prod") > score_of("prod", "prod-2"));
    }
}
