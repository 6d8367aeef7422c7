//! The `config` subcommands, and what they share: which file, and how to report a write.

mod add;
mod contexts;
mod import;
mod merging;
mod migrate;
pub mod register;
mod restore;

use crate::{
    args::config::{Config as Subcommand, Writing},
    environment::Environment,
    error::Result,
    kubeconfig::{
        config::Config,
        transaction::{Mode, Outcome, Transaction},
        view::{self, View},
    },
    report,
    text::printable,
};
use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

pub fn run(command: Subcommand, environment: &Environment) -> Result<()> {
    match command {
        Subcommand::Add(args) => add::run(&args, environment),
        Subcommand::Import(args) => import::run(&args, environment),
        Subcommand::Use(args) => contexts::switch(&args, environment),
        Subcommand::Remove(args) => contexts::remove(&args, environment),
        Subcommand::List(args) => contexts::list(&args, environment),
        Subcommand::Migrate(args) => migrate::run(&args, environment),
        Subcommand::Restore(args) => restore::run(&args, environment),
    }
}

pub struct Editor<'a> {
    /// Never empty.
    pub files: Vec<PathBuf>,
    pub transaction: Transaction<'a>,
}

impl<'a> Editor<'a> {
    pub fn new(args: &Writing, environment: &'a Environment) -> Result<Self> {
        let mode = if args.dry_run { Mode::Diff } else { Mode::Write };
        let transaction = Transaction::new(environment, mode, args.lock_timeout);
        Ok(Self { files: view::locate(args.kubeconfig.as_deref(), environment)?, transaction })
    }

    /// Empty for a single file, which only its transaction should read: another program may be
    /// half-way through writing it. Several are reserved, so that no other kubemoor outdates the view.
    pub fn view_if_several(&mut self) -> Result<View> {
        let files = if self.files.len() > 1 { &self.files[..] } else { &[] };
        self.transaction.reserve(files)?;
        View::load(files)
    }

    fn edit<T>(&self, path: &Path, edit: impl FnMut(&mut Config) -> Result<T>) -> Result<Outcome<T>> {
        let outcome = self.transaction.edit(path, edit)?;
        report::output(&outcome.preview)?;
        Ok(outcome)
    }

    /// Edits several files, after a trial on each, so that a refusal comes before the first write.
    fn edit_each<T>(
        &self,
        paths: &[&Path],
        mut edit: impl FnMut(&Path, &mut Config) -> Result<T>,
    ) -> Result<Vec<Outcome<T>>> {
        let trial = |path: &&Path| match paths.len() {
            1 => Ok(None),
            _ => self.transaction.rehearse(path, |config| edit(path, config)),
        };
        let trials = paths.iter().map(trial).collect::<Result<Vec<_>>>()?;
        let mut is_first = true;
        let write = |(path, settled): (&&Path, Option<_>)| {
            if let Some(outcome) = settled {
                return Ok(outcome);
            }
            if !std::mem::take(&mut is_first) && self.transaction.mode == Mode::WholeFile {
                report::output("---\n")?;
            }
            self.edit(path, |config| edit(path, config))
        };
        paths.iter().zip(trials).map(write).collect()
    }

    fn announce(&self, changed: bool, done: &str, place: impl Display) {
        let state = match (changed, self.transaction.mode) {
            (false, _) => " (no change)",
            (true, Mode::Write) => "",
            (true, _) => " (dry run: nothing was written)",
        };
        report::note(format!("{place}: {done}{state}"));
    }
}

fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(|column| width(column).min(200)).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{:width$}", printable(cell).replace('\n', "\\n")))
            .collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
