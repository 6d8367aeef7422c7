//! What the commands that edit share: which files, and how to report a write.

use crate::{
    args::{self, config::Writing},
    entries::register::{Conflicts, Registered, Registrar, Registration},
    environment::Environment,
    error::{Code, Error, Result},
    kubeconfig::{
        edit::{self, Edit, EditPlan, Scope, Upsert},
        locate,
        overlay::{HeldBack, Overlay},
        store::transaction::{Members, Outcome, Transaction, WriteMode},
    },
    report,
};

pub struct Editor<'a> {
    pub transaction: Transaction<'a>,
    /// Set inside `kubemoor shell`, unless a file is named.
    overlay: Option<Overlay>,
}

/// An edit that has been written, or shown.
pub struct Applied<T> {
    pub plan: EditPlan,
    pub review: T,
}

pub fn would_move_other_terminals() -> Error {
    Code::Usage
        .error("this could switch your other terminals to another context, which nothing in `kubemoor shell` may do")
        .hint("run it outside this shell, or name the file with --kubeconfig")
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
        let mut members = Members::locate(flag, environment)?;
        let overlay = Overlay::of(environment);
        if let Some(overlay) = &overlay {
            members.leave_out(overlay.path());
        }
        Ok(Self {
            transaction: Transaction::new(environment, members, mode, args.lock_timeout),
            overlay: overlay.filter(|_| flag.is_none()),
        })
    }

    /// For a change of the current context or a namespace, which inside a shell stays in the shell.
    pub fn for_switching(args: &Writing, environment: &'a Environment) -> Result<Self> {
        let mut editor = Self::new(args, environment)?;
        if let Some(overlay) = editor.overlay.take() {
            // A context that another tool has added to the real files needs its copy first.
            if !args.dry_run {
                overlay.refresh(&HeldBack::default(), environment)?;
            }
            editor
                .transaction
                .members
                .paths
                .insert(0, overlay.path().to_owned());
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
        let mut held_back = HeldBack::default();
        let outcome = self.transaction.apply(|scope| {
            let mut edit = request(scope)?;
            held_back = HeldBack::take_from(&mut edit, &scope.files, self.is_in_shell());
            let plan = edit::plan(scope, &edit)?;
            let moves_the_others =
                plan.after.current().is_some() && plan.after.current() != scope.files.current();
            if self.is_in_shell() && moves_the_others && !matches!(edit, Edit::Rename { .. }) {
                return Err(would_move_other_terminals());
            }
            let review = review(scope, &plan)?;
            Ok((plan, review))
        })?;
        let outcome = outcome.map(|(plan, review)| Applied { plan, review });
        self.refresh_shells(&outcome, &held_back);
        report::output(&outcome.preview)?;
        let remarks = &outcome.result.plan.remarks;
        remarks.warnings.iter().for_each(report::warn);
        remarks.notes.iter().for_each(report::note);
        Ok(outcome)
    }

    pub fn is_in_shell(&self) -> bool {
        self.overlay.is_some()
    }

    pub fn refresh_shells<T>(&self, outcome: &Outcome<T>, held_back: &HeldBack) {
        let Transaction {
            members,
            environment,
            mode,
            ..
        } = &self.transaction;
        let changed = outcome.files.iter().filter(|file| file.changed);
        let changed: Vec<_> = changed
            .map(|file| members.paths[file.index].as_path())
            .collect();
        if *mode == WriteMode::Write {
            Overlay::refresh_all(&changed, held_back, environment);
        }
    }

    /// For an edit that is the same whatever the files hold.
    pub fn apply_simply(&self, edit: impl Fn() -> Edit) -> Result<Outcome<Applied<()>>> {
        self.apply(|_| Ok(edit()), |_, _| Ok(()))
    }

    /// The files that changed or, if none did, those that the edit concerned.
    pub fn place<T>(&self, outcome: &Outcome<T>) -> String {
        let changed = outcome.changed();
        let files = outcome.files.iter().filter(|file| file.changed == changed);
        let names: Vec<_> = files.map(|file| self.name_of(file.index)).collect();
        if names.is_empty() {
            let members = &self.transaction.members;
            return self.name_of(members.named.unwrap_or(members.default()));
        }
        names.join(" and ")
    }

    pub fn name_of(&self, member: usize) -> String {
        let path = &self.transaction.members.paths[member];
        match Overlay::of(self.transaction.environment) {
            Some(overlay) if overlay.path() == path => "this shell".to_owned(),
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
    ) -> Result<Outcome<Applied<Vec<Registered>>>> {
        let environment = self.transaction.environment;
        let request = |scope: &Scope| {
            let registrar = Registrar::new(scope, environment, args::token_target);
            Ok(Edit::Upsert(Upsert {
                contexts: registrations
                    .iter()
                    .map(|new| registrar.wanted(new))
                    .collect(),
                current: current.map(str::to_owned),
                ..Upsert::default()
            }))
        };
        let review = |scope: &Scope, plan: &EditPlan| {
            let registrar = Registrar::new(scope, environment, args::token_target);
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
        Ok(outcome)
    }
}
