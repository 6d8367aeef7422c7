//! A file that other users can read gets no new secret unless the command names that file, and it never
//! gets one from a private file.

use crate::{
    kubeconfig::{
        edit::{request::Edit, scope::Scope},
        files::{Files, Located, Member},
        model::{Section, secret::secrets},
    },
    report::{Code, Result},
    sys::process::paste::{flag, make_private},
};
use std::collections::{HashMap, HashSet};

pub fn refuse_exposure(scope: &Scope, edit: &Edit, after: &Files) -> Result<()> {
    let is_private = |found: &Located| scope.access[found.index].private;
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
        let before = scope.files.all_entries(section);
        for (name, found) in before.filter(|(_, found)| is_private(found)) {
            for secret in secrets(section, found.entry.body()) {
                private.insert((None, secret), found);
                private.insert((Some(name), secret), found);
            }
        }
        for (name, found) in after
            .all_entries(section)
            .filter(|(_, found)| !is_private(found))
        {
            let before = &scope.files.members[found.index].config;
            let old = before.get(section, name);
            if old.is_some_and(|old| std::ptr::eq(old, found.entry)) {
                continue;
            }
            // What the command brings itself is not moved, unless the entry is a copy of a private one.
            let origin = |secret| private.get(&(brought.contains(secret).then_some(name), secret));
            let new = before.new_secrets(section, name, found.entry.body());
            if let Some(origin) = new.into_iter().find_map(origin) {
                let name = origin.name;
                return Err(Code::Usage
                    .error(format!(
                        "{} `{name}` has a secret in {}, and a copy would show it to other users in {}",
                        section.singular(),
                        origin.member.path.display(),
                        found.member.path.display()
                    ))
                    .hint("leave out --kubeconfig, to change the entry where it is"));
            }
        }
    }
    // `restore --missing` puts back what the file held before.
    if scope.named.is_none() && request.destination.is_none() {
        refuse_new_secrets(scope, after)?;
    }
    Ok(())
}

fn refuse_new_secrets(scope: &Scope, after: &Files) -> Result<()> {
    for (index, member) in after.members.iter().enumerate() {
        if scope.access[index].private
            || secrets_in(member).is_subset(&secrets_in(&scope.files.members[index]))
        {
            continue;
        }
        let file = member.path.to_string_lossy();
        return Err(Code::Usage
            .error(format!(
                "other users have access to {file}, and this would put credentials into it"
            ))
            .hint(format!(
                "make it private, and try again: {}",
                make_private(&member.path)
            ))
            .hint(format!(
                "if they are meant to have these credentials, pass {}",
                flag("--kubeconfig", &file)
            )));
    }
    Ok(())
}

fn secrets_in(member: &Member) -> HashSet<&str> {
    let in_section = |section| {
        let entries = member.config.entries(section);
        entries.flat_map(move |(_, entry)| secrets(section, entry.body()))
    };
    Section::REFERENCED
        .into_iter()
        .flat_map(in_section)
        .collect()
}
