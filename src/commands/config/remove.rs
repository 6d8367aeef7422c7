//! `config remove`: a context, and what only it used, from whichever members hold them.

use super::Editor;
use crate::{
    args::config::Named,
    environment::Environment,
    error::Result,
    kubeconfig::{
        config::{Config, Section, text},
        pairing::{pairs, refuse_new},
        view::{self, Member, unknown_context},
    },
    report,
    text::shell_word,
};
use serde_json::Value;
use std::path::Path;

pub fn run(args: &Named, environment: &Environment) -> Result<()> {
    let mut editor = Editor::new(&args.writing, environment)?;
    let (view, name) = (
        editor.view_if_several(&editor.others(), None)?,
        args.name.as_str(),
    );
    let is_ours = |path: &Path| editor.files.iter().any(|file| file == path);
    let ours = || view.members.iter().filter(|member| is_ours(&member.path));
    let mut holders =
        ours().filter_map(|member| Some((member, member.config.get(Section::Context, name)?)));
    let (holder, seen) = holders.next().unzip();
    let home = holder.map_or_else(
        || view::default_file(&editor.files),
        |member| member.path.clone(),
    );
    let shadowed_one_stays = holders.next().is_some();
    // Other members may hold its cluster or user, or have it as their current context.
    let concerned = ours().filter(|member| {
        let holds = |section: Section| {
            seen.and_then(|context| {
                member
                    .config
                    .get(section, text(context, section.singular())?)
            })
            .is_some()
        };
        member.path != home
            && (member.config.current() == Some(name)
                || holds(Section::Cluster)
                || holds(Section::User))
    });
    let files: Vec<&Path> = [home.as_path()]
        .into_iter()
        .chain(concerned.map(|member| member.path.as_path()))
        .collect();
    let remove = |file: &Path, config: &mut Config| {
        let context = if file == home {
            config.get(Section::Context, name)
        } else {
            seen
        };
        let context = context
            .ok_or_else(|| {
                let configs = view
                    .together(file, config)
                    .filter(|(path, _)| is_ours(path));
                unknown_context(
                    name,
                    configs.flat_map(|(_, config)| config.names(Section::Context)),
                )
            })?
            .clone();
        let mut removed = Vec::new();
        if file == home {
            config.remove(Section::Context, name);
            removed.push(format!("context `{name}`"));
        }
        for section in [Section::Cluster, Section::User] {
            let Some(entry) = text(&context, section.singular())
                .filter(|entry| config.get(section, entry).is_some())
            else {
                continue;
            };
            let used = view.together(file, config).any(|(path, config)| {
                config.contexts_using(section, entry).any(|(user, other)| {
                    user != name
                        || path != home && (path == file || borrows(config, other, &context))
                })
            });
            // An entry of that name in a later file is shadowed, and was never this context's.
            let is_own = view
                .holder(section, entry)
                .is_none_or(|holder| holder.path == file);
            if is_own && !used && view.unreadable.is_empty() {
                config.remove(section, entry);
                removed.push(format!("{} `{entry}`", section.singular()));
            }
        }
        if config.current() == Some(name) && !shadowed_one_stays {
            config.set_current("");
            removed.push("the current-context setting".to_owned());
        }
        Ok(removed)
    };
    let mut members: Vec<_> = view.members.iter().collect();
    members.sort_by_key(|member| !editor.earlier.contains(&member.path));
    if let Some(successor) = successor(&members, name, &home) {
        let mut after = Vec::new();
        for Member { path, config } in &members {
            let mut config = Config::new(config.value.clone());
            if files.contains(&path.as_path()) {
                remove(path, &mut config)?;
            }
            after.push(Member {
                path: path.clone(),
                config,
            });
        }
        check_uncovered(name, &home, successor, &members, &after)?;
    }
    let outcomes = editor.edit_each(&files, remove)?;
    for (file, outcome) in files
        .iter()
        .zip(outcomes)
        .filter(|(_, outcome)| outcome.changed)
    {
        editor.announce(
            true,
            &format!("removed {}", outcome.result.join(", ")),
            file.display(),
        );
    }
    if let Some(file) = view.unreadable.first() {
        report::warn(format!(
            "the context's cluster and user stay, as {} may use them",
            file.display()
        ));
    }
    warn_of_successors(&members, name, &home, |path| {
        is_ours(path) && !shadowed_one_stays
    });
    Ok(())
}

/// Whether another member's context of the removed one's name needs its cluster or its user. Both then
/// stay, as with only one gone it would join one member's credentials to the other's server.
fn borrows(member: &Config, namesake: &Value, removed: &Value) -> bool {
    [Section::Cluster, Section::User]
        .into_iter()
        .any(|section| {
            text(namesake, section.singular()).is_some_and(|entry| {
                removed[section.singular()] == entry && member.get(section, entry).is_none()
            })
        })
}

/// The member whose context of this name the one in `home` hides from kubectl.
fn successor<'a>(members: &[&'a Member], name: &str, home: &Path) -> Option<&'a Member> {
    let mut holders = members
        .iter()
        .filter(|member| member.config.get(Section::Context, name).is_some());
    holders
        .next()
        .filter(|first| first.path == home)
        .and(holders.next())
        .copied()
}

/// An entry that stays for another context may shadow the cluster or the user of the uncovered one.
fn check_uncovered(
    name: &str,
    home: &Path,
    successor: &Member,
    before: &[&Member],
    after: &[Member],
) -> Result<()> {
    let mut known = pairs(before.iter().copied().map(Member::parts));
    // It means its own member's entries first, and those beside the removed context last.
    let (beside, others): (Vec<_>, Vec<_>) = after.iter().partition(|member| member.path == home);
    let meant = pairs(
        [successor]
            .into_iter()
            .chain(others)
            .chain(beside)
            .map(Member::parts),
    );
    known.extend(meant.into_iter().filter(|pair| pair.context == name));
    refuse_new(&pairs(after.iter().map(Member::parts)), &known, &[]).map_err(|error| {
        let file = successor.path.to_string_lossy();
        error.hint(format!(
            "{file} has a context `{name}` too; rename the shared cluster or user in either file, or remove that context first: \
             kubemoor config remove --kubeconfig={} -- {}",
            shell_word(&file),
            shell_word(name)
        ))
    })
}

/// What the removed context hid in later members now counts, and may be another cluster. `members` are
/// in kubectl's order, as they were; `is_cleared` tells those that no longer have it as their current one.
fn warn_of_successors(
    members: &[&Member],
    name: &str,
    home: &Path,
    is_cleared: impl Fn(&Path) -> bool,
) {
    if let Some(member) = successor(members, name, home) {
        report::warn(format!(
            "{} has a context `{name}` too, which now counts",
            member.path.display()
        ));
    }
    let mut currents = members
        .iter()
        .filter_map(|member| Some((&member.path, member.config.current()?)));
    let was_current = currents
        .clone()
        .next()
        .is_some_and(|(_, current)| current == name);
    let next = currents.find(|(path, current)| *current != name || !is_cleared(path));
    if let Some((path, current)) = next.filter(|(_, current)| was_current && *current != name) {
        report::warn(format!(
            "{} sets a current context too, which now counts: `{current}`",
            path.display()
        ));
    }
    let is_gone = members
        .iter()
        .all(|member| member.path == home || member.config.get(Section::Context, name).is_none());
    if let Some((path, _)) = next.filter(|(_, current)| is_gone && *current == name) {
        report::warn(format!(
            "{} still has `{name}` as its current context; choose another with `kubemoor config use`",
            path.display()
        ));
    }
}
