//! Warnings and notes about the side effects of an edit.

use super::{
    check::Renewal,
    request::Edit,
    scope::{Changes, Scope},
};
use crate::{
    kubeconfig::{files::Files, model::Section},
    sys::process::paste::{self, operand},
};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Messages {
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn gather(
    scope: &Scope,
    edit: &Edit,
    changes: &Changes,
    after: &Files,
    renewals: &BTreeSet<(Renewal, String)>,
) -> Messages {
    let mut messages = Messages::default();
    for (renewal, context) in renewals {
        let what = match renewal {
            Renewal::Credentials => {
                "the fresh credentials too, because it has the same user and server"
            }
            Renewal::Authority => {
                "the fresh certificate authority too, because it has the same cluster"
            }
            Renewal::Address => "the cluster's new address too, because it names the same ARN",
        };
        messages
            .notes
            .push(format!("context `{context}` gets {what}"));
    }
    messages.warn_of_open_files(scope, changes);
    match edit {
        Edit::Upsert(request) => {
            messages.warn_of_shadows(changes, after);
            messages.warn_if_overruled(request.current.as_deref(), after);
            messages.warn_of_removed(scope, &request.remove, after);
        }
        Edit::Use { context, .. } => {
            messages.warn_of_shadows(changes, after);
            messages.warn_if_overruled(Some(context), after);
        }
        Edit::Remove(names) => {
            messages.warn_of_unread_members(scope);
            messages.warn_of_removed(scope, names, after);
        }
        Edit::Rename { old, new } if old != new => {
            messages.warn_of_removed(scope, std::slice::from_ref(old), after);
        }
        Edit::SetNamespace { .. } => messages.warn_of_shadows(changes, after),
        Edit::Rename { .. } | Edit::UnsetCurrent | Edit::ReplaceUsers(_) => {}
    }
    messages
}

impl Messages {
    fn warn_of_open_files(&mut self, scope: &Scope, changes: &Changes) {
        for (&index, changes) in changes {
            let member = &scope.files.members[index];
            let gains_a_secret = |section| {
                let mut bodies = changes.bodies(section);
                bodies
                    .any(|(name, body)| !member.config.new_secrets(section, name, body).is_empty())
            };
            if !scope.access[index].private && Section::REFERENCED.into_iter().any(gains_a_secret) {
                let file = member.path.to_string_lossy();
                self.warnings.push(format!(
                    "other users have access to {file}, and so to these credentials; to make it private: {}",
                    paste::make_private(&member.path)
                ));
            }
        }
    }

    fn warn_of_shadows(&mut self, changes: &Changes, after: &Files) {
        for (index, changes) in changes {
            for section in Section::ALL {
                for (name, _) in changes.bodies(section) {
                    let winner = after.find(section, name);
                    if let Some(winner) = winner.filter(|found| found.index < *index) {
                        self.warnings.push(format!(
                            "{} comes earlier in KUBECONFIG, and its {} `{name}` shadows this one",
                            winner.member.path.display(),
                            section.singular()
                        ));
                    }
                }
            }
        }
    }

    fn warn_if_overruled(&mut self, wanted: Option<&str>, after: &Files) {
        if let (Some(wanted), Some(holder)) = (wanted, after.current_holder())
            && holder.config.current() != Some(wanted)
        {
            self.warnings.push(format!(
                "{} comes earlier in KUBECONFIG and sets the current context; to switch: kubemoor config use {}",
                holder.path.display(),
                operand(wanted)
            ));
        }
    }

    fn warn_of_unread_members(&mut self, scope: &Scope) {
        if let Some(index) = scope.access.iter().position(|access| !access.readable) {
            let file = scope.files.members[index].path.to_string_lossy();
            self.warnings.push(format!(
                "the context's cluster and user were kept, because {file} cannot be read and may use them"
            ));
        }
    }

    /// Removing a context exposes any context of that name in a later file, which may be for another cluster.
    fn warn_of_removed(&mut self, scope: &Scope, removed: &[String], after: &Files) {
        for name in removed {
            let before = scope.files.index_of(Section::Context, name);
            match (after.find(Section::Context, name), after.current_holder()) {
                (Some(found), _) if Some(found.index) != before => self.warnings.push(format!(
                    "{} has a context `{name}` too, which kubectl now uses",
                    found.member.path.display()
                )),
                (None, Some(holder)) if after.current() == Some(name) => self.warnings.push(format!(
                    "{} still has `{name}` as its current context; choose another with `kubemoor config use`",
                    holder.path.display()
                )),
                _ => {}
            }
        }
    }
}
