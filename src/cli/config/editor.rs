//! What the commands that edit share: which files, and how to report a write.

use super::switch_notice::{PlainUse, Switch, restore_commands, use_command};
use crate::{
    cli::flags::{TokenTarget, parse_duration},
    eks::{
        protection::edits::{self as protection, Intent},
        register::{Conflicts, Registered, Registrar, Registration},
    },
    kubeconfig::{
        edit::{self, Edit, EditPlan, Scope, Significance, Upsert},
        files::{Files, Member},
        kuberc::Kuberc,
        locate,
        model::Section,
        store::{
            previous::Previous,
            transaction::{Applied, Members, Outcome, Transaction, WriteMode},
        },
    },
    report::{self, Result},
    session::{
        path_files,
        shell::{
            self, LocalChanges,
            membership::{KUBECONFIG_OVERRIDDEN, Membership, would_move_other_terminals},
        },
    },
    sys::{environment::Environment, fs::private},
};
use clap::Args;
use std::{path::PathBuf, time::Duration};

#[derive(Args)]
pub struct Writing {
    /// The kubeconfig file [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Print a diff with secrets masked, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Stop waiting for the file's lock when no other writer has finished for this long [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    pub lock_timeout: Option<Duration>,
}

pub struct Editor<'a> {
    pub transaction: Transaction<'a>,
    pub intent: Intent,
    /// `Outside` if `--kubeconfig` is given, because the user then means that file even inside a shell.
    membership: Membership,
    /// For the command that goes back after a switch.
    plain_use: PlainUse,
}

impl<'a> Editor<'a> {
    pub fn new(args: &Writing, environment: &'a Environment) -> Result<Self> {
        let mode = if args.dry_run {
            WriteMode::Diff
        } else {
            WriteMode::Write
        };
        let flag = args.kubeconfig.as_deref();
        locate::warn_of_tilde(flag, environment);
        let mut membership = Membership::of(environment)?;
        let members = match &membership {
            Membership::Inside(shell) => {
                let named = flag.map(|flag| environment.expand_home(flag));
                Members::among(shell.real_paths().to_vec(), named)
            }
            _ => Members::locate(flag, environment)?,
        };
        let is_listed = |file: &PathBuf| {
            let listed = locate::locate(None, environment).unwrap_or_default();
            locate::position_of(file, &listed).is_some()
        };
        let plain_use = match &membership {
            Membership::Inside(_) | Membership::Overridden(_) => PlainUse::Others,
            _ if !members.editable().iter().all(is_listed) => PlainUse::Others,
            _ if environment.raw("KUBECONFIG").is_some() => PlainUse::ProbablyThese,
            _ => PlainUse::These,
        };
        match &membership {
            _ if flag.is_some() => membership = Membership::Outside,
            Membership::Inside(shell) => shell.require_open()?,
            // `run` and `config import` give their commands a kubeconfig that no terminal has.
            _ if members
                .paths
                .iter()
                .all(|path| private::is_in_scratch_directory(path)) =>
            {
                membership = Membership::Outside;
            }
            _ => {}
        }
        Ok(Self {
            transaction: Transaction::new(environment, members, mode, args.lock_timeout),
            intent: Intent::KeepProtection,
            membership,
            plain_use,
        })
    }

    /// For a change of the current context or a namespace, which inside a shell stays in the shell.
    pub fn for_switching(args: &Writing, environment: &'a Environment) -> Result<Self> {
        let mut editor = Self::new(args, environment)?;
        if let Membership::Inside(shell) = &editor.membership {
            // A context that another tool has added to the real files needs its copy first.
            if !args.dry_run {
                shell.refresh(&LocalChanges::default(), environment)?;
            }
            editor.transaction.members = Members::only(shell.path());
            editor.membership = Membership::Outside;
            editor.plain_use = PlainUse::These;
        }
        Ok(editor)
    }

    /// Makes the edit that `request` asks for, unless `review` objects to its plan. Both may be asked
    /// several times, so neither may print.
    pub fn apply<T>(
        &self,
        mut request: impl FnMut(&Scope) -> Result<Edit>,
        review: impl Fn(&Scope, &EditPlan) -> Result<T>,
    ) -> Result<Outcome<Applied<T>>> {
        let mut local_changes = LocalChanges::default();
        let (mut before, mut renames) = (Files::default(), false);
        let shell_before = self.shell_files();
        let outcome = self.transaction.apply(|scope| {
            let mut edit = request(scope)?;
            protection::prepare(scope, &mut edit, self.intent)?;
            before.clone_from(&scope.files);
            renames = matches!(edit, Edit::Rename { .. });
            if self.is_in_a_shell() {
                local_changes = LocalChanges::take_from(&mut edit, &scope.files);
            }
            let mut plan = edit::plan(scope, &edit)?;
            protection::check(scope, &edit, &plan, self.intent)?;
            protection::warn_of_open_twins(scope, &edit, &mut plan);
            if self.is_in_a_shell() {
                local_changes.note_written(&scope.files, &plan);
            }
            let current = plan.after.current();
            let moves_terminals = match edit {
                Edit::Use { .. } | Edit::UnsetCurrent | Edit::SetNamespace { .. } => true,
                Edit::Rename { .. } => false,
                _ => current.is_some() && current != scope.files.current(),
            };
            if moves_terminals {
                plan.messages
                    .warnings
                    .extend(self.allow_moving_terminals()?);
            }
            let review = review(scope, &plan)?;
            Ok(Applied { plan, review })
        })?;
        let plan = &outcome.result.plan;
        if let Membership::Inside(shell) = &self.membership
            && self.transaction.mode == WriteMode::Write
        {
            // The file has been written, so a failure here is only a warning.
            if let Err(error) = shell.refresh(&local_changes, self.transaction.environment) {
                report::warn(format!(
                    "this shell does not see the change: {}",
                    error.message
                ));
            }
        }
        if plan.significance != Significance::Switch {
            self.refresh_other_shells(&outcome);
        }
        report::output(&outcome.preview)?;
        plan.messages.warnings.iter().for_each(report::warn);
        plan.messages.notes.iter().for_each(report::note);
        // A renamed context is still the same one.
        if !renames {
            self.revoke_path_files(&before, &plan.after);
            let changed = outcome.changed_members.iter();
            let changed: Vec<_> = changed.map(|index| &before.members[*index]).collect();
            self.report_switch(&before, &plan.after, &changed);
            if let Some((before, after)) = shell_before.zip(self.shell_files()) {
                self.report_shell_switch(&before, &after, &changed);
            }
        }
        Ok(outcome)
    }

    /// The kubeconfig of the shell that this command runs in.
    fn shell_files(&self) -> Option<Files> {
        match &self.membership {
            Membership::Inside(shell) => Files::load(&[shell.path().to_owned()]).ok(),
            _ => None,
        }
    }

    /// Says so if the current context has changed. `changed` has the written files as they were before.
    pub fn report_switch(&self, before: &Files, after: &Files, changed: &[&Member]) {
        // A named file that an earlier member overrules is also read by itself.
        for first in [0, self.transaction.members.named.unwrap_or(0)] {
            let switch = Switch {
                before: &before.starting_at(first),
                after: &after.starting_at(first),
            };
            let Some(mut what) = switch.describe() else {
                continue;
            };
            let mut plain_use = self.plain_use;
            if first > 0 {
                what = format!("in {} alone, {what}", self.name_of(first));
                plain_use = PlainUse::Others;
            } else if self.is_in_a_shell() {
                what = format!("outside this shell, {what}");
            }
            return self.note_switch(&what, || {
                switch.origin()?;
                (switch.use_command(plain_use))
                    .or_else(|| restore_commands(changed, self.transaction.environment))
            });
        }
    }

    fn report_shell_switch(&self, before: &Files, after: &Files, changed: &[&Member]) {
        let switch = Switch { before, after };
        // Going back to the old name could lead to another cluster.
        if let Some((from, to)) = switch.change_of_name() {
            return report::note(format!(
                "this shell stays on its cluster, whose context is now `{to}` instead of `{from}`"
            ));
        }
        let Some(what) = switch.describe() else {
            return;
        };
        self.note_switch(&format!("in this shell, {what}"), || {
            switch.use_command(PlainUse::These).or_else(|| {
                let restore = restore_commands(changed, self.transaction.environment)?;
                Some(format!(
                    "{restore}; {}",
                    use_command(None, switch.origin()?)
                ))
            })
        });
    }

    fn note_switch(&self, what: &str, way_back: impl FnOnce() -> Option<String>) {
        if self.transaction.mode != WriteMode::Write {
            return report::note(format!("{what} (dry run: nothing was written)"));
        }
        match way_back() {
            Some(command) => report::note(format!("{what}; to go back: {command}")),
            None => report::note(what),
        }
    }

    /// The members as they are now, without locks. One that cannot be read counts as empty.
    pub fn read_leniently(&self) -> Files {
        let read = |path: &PathBuf| {
            let loaded = path
                .is_file()
                .then(|| Files::load(std::slice::from_ref(path)));
            let member = loaded.and_then(|files| files.ok()?.members.pop());
            member.unwrap_or_else(|| Member::new(path, None))
        };
        Files {
            members: self.transaction.members.paths.iter().map(read).collect(),
        }
    }

    /// As [`Self::read_leniently`], but without the files that come before the one of `--kubeconfig`.
    pub fn read_as_named(&self) -> Files {
        let named = self.transaction.members.named;
        self.read_leniently().starting_at(named.unwrap_or(0))
    }

    pub fn is_in_a_shell(&self) -> bool {
        matches!(self.membership, Membership::Inside(_))
    }

    /// Inside `kubemoor shell`, a switch in the shared kubeconfig would affect other terminals, so it is
    /// refused. A switch in any other file is allowed, and this returns the warning for it.
    pub fn allow_moving_terminals(&self) -> Result<Option<String>> {
        let shell = match &self.membership {
            Membership::Outside => return Ok(None),
            Membership::Inside(_) => return Err(would_move_other_terminals(false)),
            Membership::Overridden(shell) => shell,
        };
        let mut paths = self.transaction.members.paths.iter();
        if paths.any(|path| locate::position_of(path, shell.real_paths()).is_some()) {
            return Err(would_move_other_terminals(true));
        }
        Ok(Some(format!(
            "{KUBECONFIG_OVERRIDDEN}, so this moves every terminal that reads that file"
        )))
    }

    pub fn refresh_other_shells<T>(&self, outcome: &Outcome<T>) {
        let members = &self.transaction.members;
        let changed = outcome.changed_members.iter();
        let changed: Vec<_> = changed.map(|index| &*members.paths[*index]).collect();
        let own = match &self.membership {
            Membership::Inside(shell) => Some(shell),
            _ => None,
        };
        if self.transaction.mode == WriteMode::Write {
            shell::refresh_others(&changed, own, self.transaction.environment);
        }
    }

    pub fn revoke_path_files(&self, before: &Files, after: &Files) {
        if self.transaction.mode == WriteMode::Write {
            let named = self.transaction.members.named.unwrap_or(0);
            let [before, after] = [before, after].map(|files| files.starting_at(named));
            path_files::revoke_outdated(&before, &after, self.transaction.environment);
        }
    }

    /// What `-` goes back to in the file that takes the current context.
    pub fn previous(&self) -> Previous {
        let members = &self.transaction.members;
        let file = &members.paths[members.default()];
        Previous::of(file, self.transaction.environment)
    }

    /// The files that changed or, if none did, those that the edit concerned.
    pub fn place<T>(&self, outcome: &Outcome<T>) -> String {
        let default = [self.transaction.members.default()];
        let members = match (&outcome.changed_members[..], &outcome.concerned_members[..]) {
            ([], []) => &default,
            ([], members) | (members, _) => members,
        };
        let names: Vec<_> = members.iter().map(|index| self.name_of(*index)).collect();
        names.join(" and ")
    }

    pub fn name_of(&self, member: usize) -> String {
        let path = &self.transaction.members.paths[member];
        match Membership::of(self.transaction.environment) {
            Ok(Membership::Inside(shell)) if shell.path() == path => "this shell".to_owned(),
            _ => path.display().to_string(),
        }
    }

    pub fn announce<T>(&self, outcome: &Outcome<T>, done: &str) {
        self.announce_in(&self.place(outcome), outcome.changed(), done);
    }

    pub fn announce_in(&self, place: &str, changed: bool, done: &str) {
        let state = match (changed, self.transaction.mode) {
            (false, _) => " (no change)",
            (true, WriteMode::Write) => "",
            (true, _) => " (dry run: nothing was written)",
        };
        report::note(format!("{place}: {done}{state}"));
    }

    /// Puts the registrations into the files, and makes `current` the current context.
    pub fn register(
        &self,
        registrations: &[Registration],
        current: Option<&str>,
        conflicts: Conflicts,
        token_target: TokenTarget,
    ) -> Result<Outcome<Applied<Vec<Registered>>>> {
        let environment = self.transaction.environment;
        let request = |scope: &Scope| {
            let registrar = Registrar::new(scope, environment, token_target);
            let wanted = |new: &Registration| {
                let mut wanted = registrar.wanted(new);
                if new.options.protects {
                    protection::protect(scope, &mut wanted, None, token_target)?;
                }
                Ok(wanted)
            };
            Ok(Edit::Upsert(Upsert {
                contexts: registrations.iter().map(wanted).collect::<Result<_>>()?,
                current: current.map(str::to_owned),
                ..Upsert::default()
            }))
        };
        let review = |scope: &Scope, plan: &EditPlan| {
            let registrar = Registrar::new(scope, environment, token_target);
            registrations
                .iter()
                .map(|new| registrar.review(new, plan, conflicts))
                .collect()
        };
        let outcome: Outcome<Applied<Vec<Registered>>> = self.apply(request, review)?;
        let registered = outcome.result.review.iter();
        registered
            .flat_map(|registered| &registered.warnings)
            .for_each(report::warn);
        self.warn_if_kuberc_blocks(&outcome.result.plan);
        Ok(outcome)
    }

    /// Warns if kubectl's credential plugin policy refuses the command of a user that `plan` writes.
    pub fn warn_if_kuberc_blocks(&self, plan: &EditPlan) {
        let environment = self.transaction.environment;
        let changes = plan.changes().values();
        let users = changes.flat_map(|changes| changes.bodies(Section::User));
        if let Some(blocked) =
            Kuberc::of(environment).check_users(users.map(|(_, body)| body), environment)
        {
            report::warn_of(&blocked);
        }
    }
}
