//! The `config` subcommands, and what they share: which file, and how to report a write.

mod add;
mod contexts;
mod import;
mod merging;
mod migrate;
mod remove;
mod restore;

use crate::{
    args::config::{Config as Subcommand, Writing},
    environment::Environment,
    error::Result,
    kubeconfig::{
        config::Config,
        store::transaction::{Mode, Outcome, Transaction, can_write},
        view::{self, Member, View},
    },
    report,
    text::{printable, shell_word},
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
        Subcommand::Remove(args) => remove::run(&args, environment),
        Subcommand::List(args) => contexts::list(&args, environment),
        Subcommand::Migrate(args) => migrate::run(&args, environment),
        Subcommand::Restore(args) => restore::run(&args, environment),
    }
}

pub struct Editor<'a> {
    /// Never empty.
    pub files: Vec<PathBuf>,
    /// If `--kubeconfig` names a member of `KUBECONFIG`: those before and after it. They are never
    /// written, but kubectl reads them with it.
    earlier: Vec<PathBuf>,
    later: Vec<PathBuf>,
    /// What the earlier ones hold, once [`Self::survey`] has read them.
    ahead: Vec<Member>,
    pub transaction: Transaction<'a>,
}

impl<'a> Editor<'a> {
    pub fn new(args: &Writing, environment: &'a Environment) -> Result<Self> {
        let mode = if args.dry_run {
            Mode::Diff
        } else {
            Mode::Write
        };
        let transaction = Transaction::new(environment, mode, args.lock_timeout);
        let flag = args.kubeconfig.as_deref();
        let files = view::locate(flag, environment)?;
        view::warn_of_tilde(flag, environment);
        let members = flag
            .and_then(|_| view::locate(None, environment).ok())
            .unwrap_or_default();
        let (earlier, later) = members
            .iter()
            .position(|member| view::identity(member) == view::identity(&files[0]))
            .map(|position| {
                (
                    members[..position].to_vec(),
                    members[position + 1..].to_vec(),
                )
            })
            .unwrap_or_default();
        Ok(Self {
            files,
            earlier,
            later,
            ahead: Vec::new(),
            transaction,
        })
    }

    /// Whether one file is all that may be written, whatever the view holds.
    fn is_confined(&self) -> bool {
        self.files.len() == 1
    }

    /// The members that kubectl reads along with the one that `--kubeconfig` names.
    fn others(&self) -> Vec<PathBuf> {
        [&self.earlier[..], &self.later].concat()
    }

    /// Our files, then `others`. Empty for a single file, which only its transaction need read.
    /// Several are reserved, so that no other kubemoor outdates the view. The edit may create `new`.
    fn view_if_several(&mut self, others: &[PathBuf], new: Option<&Path>) -> Result<View> {
        if self.is_confined() && others.is_empty() {
            return Ok(View::default());
        }
        self.transaction
            .reserve(&[&self.files, others].concat(), new)?;
        let read = |path: &Path| self.transaction.read(path);
        let mut view = View::load_with(&self.files, read)?;
        view.add_readable(others, read)?;
        Ok(view)
    }

    fn edit<T>(
        &self,
        path: &Path,
        edit: impl FnMut(&mut Config) -> Result<T>,
    ) -> Result<Outcome<T>> {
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
        // A lone file needs a trial only if it is read-only: no change to it is then no failure.
        let trial = |path: &&Path| match paths.len() {
            1 if self.transaction.mode != Mode::Write || can_write(path) || !path.is_file() => {
                Ok(None)
            }
            _ => self.transaction.rehearse(path, |config| edit(path, config)),
        };
        let trials = paths.iter().map(trial).collect::<Result<Vec<_>>>()?;
        let (mut is_first, mut written) = (true, Vec::new());
        let write = |(path, settled): (&&Path, Option<_>)| {
            if let Some(outcome) = settled {
                return Ok(outcome);
            }
            if !std::mem::take(&mut is_first) && self.transaction.mode == Mode::WholeFile {
                report::output("---\n")?;
            }
            let outcome = self
                .edit(path, |config| edit(path, config))
                .map_err(|error| {
                    written.iter().fold(error, |error, file| {
                        error.hint(format!("{file} was changed before this failure"))
                    })
                })?;
            if outcome.changed && self.transaction.mode == Mode::Write {
                written.push(path.display().to_string());
            }
            Ok(outcome)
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

/// After `wanted` was made the current context in a file that comes after `earlier`.
fn warn_if_overruled<'a>(earlier: impl IntoIterator<Item = &'a Member>, wanted: &str) {
    let first = earlier
        .into_iter()
        .find(|member| member.config.current().is_some());
    if let Some(member) = first.filter(|member| member.config.current() != Some(wanted)) {
        report::warn(format!(
            "{} comes earlier in KUBECONFIG and sets the current context; to switch: kubemoor config use {}",
            member.path.display(),
            shell_word(wanted)
        ));
    }
}

fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len))
        .map(|column| width(column).min(200))
        .collect();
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
