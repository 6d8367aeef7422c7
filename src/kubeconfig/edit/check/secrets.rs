//! kubemoor never moves a secret from a private file into one that other users can read.

use crate::{
    error::{Code, Result},
    kubeconfig::{
        edit::{request::Edit, scope::Scope},
        files::{Files, Held},
        model::{Section, secret::secrets},
    },
};
use std::collections::{HashMap, HashSet};

pub fn refuse_exposure(scope: &Scope, edit: &Edit, after: &Files) -> Result<()> {
    let is_private = |held: &Held| scope.access[held.index].private;
    let Edit::Upsert(request) = edit else {
        return Ok(());
    };
    if scope.access.iter().all(|access| access.private) {
        return Ok(());
    }
    for section in Section::REFERENCED {
        let requests = request.contexts.iter().filter_map(|wanted| match section {
            Section::User => wanted.user.as_ref(),
            _ => Some(&wanted.cluster),
        });
        let brought: HashSet<_> = requests
            .flat_map(|entry| secrets(section, &entry.body))
            .collect();
        let mut private = HashMap::new();
        for (name, held) in scope
            .files
            .all_entries(section)
            .filter(|(_, held)| is_private(held))
        {
            for secret in secrets(section, held.entry.body()) {
                private.insert((None, secret), (name, held));
                private.insert((Some(name), secret), (name, held));
            }
        }
        for (name, held) in after
            .all_entries(section)
            .filter(|(_, held)| !is_private(held))
        {
            let old = scope.files.members[held.index].config.get(section, name);
            if old.is_some_and(|old| std::ptr::eq(old, held.entry)) {
                continue;
            }
            let known = old
                .map(|old| secrets(section, old.body()))
                .unwrap_or_default();
            // What the command brings itself is not moved, unless the entry is a copy of a private one.
            let origin = |secret| private.get(&(brought.contains(secret).then_some(name), secret));
            let new = secrets(section, held.entry.body()).into_iter();
            if let Some((name, origin)) = new
                .filter(|secret| !known.contains(secret))
                .find_map(origin)
            {
                return Err(Code::Usage
                    .error(format!(
                        "{} `{name}` has a secret in {}, and a copy would show it to other users in {}",
                        section.singular(),
                        origin.member.path.display(),
                        held.member.path.display()
                    ))
                    .hint("leave out --kubeconfig, to change the entry where it is"));
            }
        }
    }
    Ok(())
}
