//! `config remove`: a context, and what only it used, from whichever members hold them.

use super::Editor;
use crate::{
    args::config::Named,
    environment::Environment,
    error::Result,
    kubeconfig::{
        config::{Section, text},
        view::{self, Member, View, unknown_context},
    },
    report,
};
use std::path::Path;

pub fn run(args: &Named, environment: &Environment) -> Result<()> {
    let mut editor = Editor::new(&args.writing, environment)?;
    let others = [&editor.earlier[..], &editor.later].concat();
    let (view, name) = (editor.view_if_several(&others, None)?, args.name.as_str());
    let is_ours = |path: &Path| editor.files.iter().any(|file| file == path);
    let ours = || view.members.iter().filter(|member| is_ours(&member.path));
    let mut holders = ours().filter_map(|member| Some((member, member.config.get(Section::Context, name)?)));
    let (holder, seen) = holders.next().unzip();
    let home = holder.map_or_else(|| view::default_file(&editor.files), |member| member.path.clone());
    let shadowed_one_stays = holders.next().is_some();
    // Other members may hold its cluster or user, or have it as their current context.
    let concerned = ours().filter(|member| {
        let holds = |section: Section| {
            seen.and_then(|context| member.config.get(section, text(context, section.singular())?)).is_some()
        };
        member.path != home
            && (member.config.current() == Some(name) || holds(Section::Cluster) || holds(Section::User))
    });
    let files: Vec<&Path> =
        [home.as_path()].into_iter().chain(concerned.map(|member| member.path.as_path())).collect();
    let outcomes = editor.edit_each(&files, |file, config| {
        let context = if file == home { config.get(Section::Context, name) } else { seen };
        let context = context
            .ok_or_else(|| {
                let configs = view.together(file, config).filter(|(path, _)| is_ours(path));
                unknown_context(name, configs.flat_map(|(_, config)| config.names(Section::Context)))
            })?
            .clone();
        let mut removed = Vec::new();
        if file == home {
            config.remove(Section::Context, name);
            removed.push(format!("context `{name}`"));
        }
        for section in [Section::Cluster, Section::User] {
            let Some(entry) =
                text(&context, section.singular()).filter(|entry| config.get(section, entry).is_some())
            else {
                continue;
            };
            // Another member's context of this name stays, and needs the entry unless it has its own.
            let used = view.together(file, config).any(|(path, config)| {
                let has_own = path != file && config.get(section, entry).is_some();
                config
                    .contexts_using(section, entry)
                    .any(|(user, _)| user != name || path != home && !has_own)
            });
            // An entry of that name in a later file is shadowed, and was never this context's.
            if !used && view.holder(section, entry).is_none_or(|holder| holder.path == file) {
                config.remove(section, entry);
                removed.push(format!("{} `{entry}`", section.singular()));
            }
        }
        if config.current() == Some(name) && !shadowed_one_stays {
            config.set_current("");
            removed.push("the current-context setting".to_owned());
        }
        Ok(removed)
    })?;
    for (file, outcome) in files.iter().zip(outcomes).filter(|(_, outcome)| outcome.changed) {
        editor.announce(true, &format!("removed {}", outcome.result.join(", ")), file.display());
    }
    if editor.earlier.is_empty() {
        warn_of_successors(&view, name, &home);
    }
    Ok(())
}

/// What the removed context hid in later members now counts, and may be another cluster.
fn warn_of_successors(view: &View, name: &str, home: &Path) {
    let sets_current = |member: &&Member| member.config.current().is_some_and(|current| current != name);
    if let Some(member) = view
        .members
        .iter()
        .find(|member| member.path != home && member.config.get(Section::Context, name).is_some())
    {
        report::warn(format!("{} has a context `{name}` too, which now counts", member.path.display()));
    } else if let Some(member) =
        view.members.iter().find(sets_current).filter(|_| view.current() == Some(name))
    {
        report::warn(format!(
            "{} sets a current context too, which now counts: `{}`",
            member.path.display(),
            member.config.current().unwrap_or_default()
        ));
    }
}
