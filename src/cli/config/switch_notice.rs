//! Tells the user that a command has changed the current context, and how to go back.

use crate::{
    kubeconfig::{
        files::{Files, Located, Member},
        model::Section,
        store::history::{History, Version, restore_command},
    },
    sys::{
        environment::Environment,
        process::paste::{flag, operand},
    },
};
use std::path::Path;

/// The files that kubectl reads, before a command and after it.
pub struct Switch<'a> {
    pub before: &'a Files,
    pub after: &'a Files,
}

/// Which files a `config use` without `--kubeconfig` would switch, if the user ran it next.
#[derive(Clone, Copy, PartialEq)]
pub enum PlainUse {
    These,
    /// These, as long as `KUBECONFIG` stays the same. It may have been set for one command only.
    ProbablyThese,
    Others,
}

impl Switch<'_> {
    /// `None` if kubectl stays on the context that it was on.
    pub fn describe(&self) -> Option<String> {
        Some(match (self.before.current(), self.after.current()) {
            (None, None) => return None,
            (None, Some(to)) => format!("switched to context `{to}`; none was current before"),
            (Some(from), None) => format!("`{from}` was the current context, and now none is"),
            (Some(from), Some(to)) if from != to => {
                format!("switched from context `{from}` to `{to}`")
            }
            (Some(name), Some(_)) => {
                let (old, new) = self.same_name_in_another_file(name)?;
                format!(
                    "switched from context `{name}` of {} to that of {}",
                    old.member.path.display(),
                    new.member.path.display()
                )
            }
        })
    }

    /// The old and the new name, if the server stays the same and the old name no longer leads to it.
    /// A shell follows its cluster in this way when another tool has renamed the context.
    pub fn change_of_name(&self) -> Option<(&str, &str)> {
        let (from, to) = (self.before.current()?, self.after.current()?);
        let server = |files: &Files, name| {
            let context = files.find(Section::Context, name)?;
            files.server_of(context.entry).map(str::to_owned)
        };
        let old = server(self.before, from)?;
        let is_kept = |name| server(self.after, name).as_ref() == Some(&old);
        (is_kept(to) && !is_kept(from)).then_some((from, to))
    }

    /// The old and the new context, if the name now refers to a different context in another file.
    fn same_name_in_another_file(&self, name: &str) -> Option<(Located<'_>, Located<'_>)> {
        let old = self.before.find(Section::Context, name)?;
        let new = self.after.find(Section::Context, name)?;
        let differs = || self.before.resolve(name).ok() != self.after.resolve(name).ok();
        (old.index != new.index && differs()).then_some((old, new))
    }

    /// The context that was current, unless it had no server to go back to.
    pub fn origin(&self) -> Option<&str> {
        let name = self.before.current()?;
        let context = self.before.find(Section::Context, name)?;
        self.before.server_of(context.entry).map(|_| name)
    }

    /// The `config use` that goes back, if the context that was current is still there.
    pub fn use_command(&self, plain_use: PlainUse) -> Option<String> {
        let name = self.origin()?;
        let context = self.after.find(Section::Context, name)?;
        if self.after.server_of(context.entry).is_none()
            || self.same_name_in_another_file(name).is_some()
        {
            return None;
        }
        // With --kubeconfig, `use` takes a context of that file only, and an earlier file overrules it.
        let mut earlier = self.after.members[..context.index].iter();
        let can_name_file = earlier.all(|member| member.config.current().is_none());
        match plain_use {
            PlainUse::ProbablyThese | PlainUse::Others if can_name_file => {
                Some(use_command(Some(&context.member.path), name))
            }
            PlainUse::These | PlainUse::ProbablyThese => Some(use_command(None, name)),
            PlainUse::Others => None,
        }
    }
}

pub fn use_command(file: Option<&Path>, context: &str) -> String {
    let mut words = vec!["kubemoor config use".to_owned()];
    words.extend(file.map(|file| flag("--kubeconfig", &file.to_string_lossy())));
    words.push(operand(context));
    words.join(" ")
}

/// The commands that bring these files back to the content given here. `None` if history lacks one.
pub fn restore_commands(files: &[&Member], environment: &Environment) -> Option<String> {
    let command = |member: &&Member| {
        let source = member.config.source()?;
        let has_that_content = |version: &Version| {
            let document = version.document();
            document.is_some_and(|document| document.tree().text == source.text)
        };
        let versions = History::of(&member.path, environment).versions();
        let number = versions.into_iter().find(has_that_content)?.number;
        Some(format!("{} {number}", restore_command(&member.path)))
    };
    let commands: Vec<_> = files.iter().map(command).collect::<Option<_>>()?;
    (!commands.is_empty()).then(|| commands.join("; "))
}
