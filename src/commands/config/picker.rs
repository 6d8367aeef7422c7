//! Lets a person choose a context. A script never gets here, and so never gets a fuzzy match.

use crate::{
    error::{Code, Result},
    kubeconfig::{files::Files, model::Section},
    process::signals::Deferred,
    text::printable,
};
use dialoguer::{FuzzySelect, console::Term};
use std::io::{self, IsTerminal};

const ROWS: usize = 15;

pub fn pick_context(files: &Files) -> Result<String> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(Code::Usage
            .error("no context is named, and there is no terminal to pick one on")
            .hint("name one; `kubemoor config list` shows them"));
    }
    files.require_entries()?;
    let names: Vec<_> = files.names(Section::Context).collect();
    let labels = names
        .iter()
        .map(|name| printable(name).replace('\n', "\\n"));
    let current = names.iter().position(|name| Some(*name) == files.current());
    // Ctrl-C takes effect once the cursor is back.
    let _signals = Deferred::begin();
    let picked = FuzzySelect::new()
        .with_prompt("Context (type to filter)")
        .items(labels)
        .default(current.unwrap_or(0))
        .max_length(ROWS)
        .report(false)
        .interact_opt();
    let _ = Term::stderr().show_cursor();
    let name = picked.ok().flatten().and_then(|index| names.get(index));
    name.map(|name| (*name).to_owned()).ok_or_else(|| {
        Code::Usage
            .error("no context was picked")
            .hint("nothing has changed")
    })
}
