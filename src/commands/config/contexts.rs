//! `config use`, `config remove` and `config list`.

use super::{Editor, table};
use crate::{
    args::{
        Format,
        config::{List, Named},
    },
    environment::Environment,
    error::{Code, Result},
    kubeconfig::{
        config::{Config, Section, text},
        view::{self, View, unknown_context},
    },
    report,
    text::safe_url,
};
use serde_json::{Value, json};
use std::{collections::HashMap, path::Path};

/// The file being edited, as it is under the lock, then the other members of `KUBECONFIG`.
fn together<'a>(
    config: &'a Config,
    view: &'a View,
    file: &'a Path,
) -> impl Iterator<Item = &'a Config> + Clone {
    [config]
        .into_iter()
        .chain(view.members.iter().filter(move |member| member.path != file).map(|member| &member.config))
}

pub fn switch(args: &Named, environment: &Environment) -> Result<()> {
    let mut editor = Editor::new(&args.writing, environment)?;
    let (view, file, name) = (editor.view_if_several()?, view::default_file(&editor.files), &args.name);
    let outcome = editor.edit(&file, |config| {
        let all = together(config, &view, &file);
        let find = |section, name: &str| all.clone().find_map(|config| config.get(section, name));
        let known = all.clone().flat_map(|config| config.names(Section::Context));
        let context = find(Section::Context, name).ok_or_else(|| unknown_context(name, known))?;
        let cluster = text(context, "cluster").and_then(|cluster| find(Section::Cluster, cluster));
        if cluster.and_then(|cluster| text(cluster, "server")).is_none() {
            return Err(Code::Kubeconfig
                .error(format!("context `{name}` is dangling: with no server, kubectl would dial localhost"))
                .hint("add the cluster again, or remove the context"));
        }
        drop(all);
        config.set_current(name);
        Ok(())
    })?;
    editor.announce(outcome.changed, &format!("switched to context `{name}`"), file.display());
    Ok(())
}

pub fn remove(args: &Named, environment: &Environment) -> Result<()> {
    let mut editor = Editor::new(&args.writing, environment)?;
    let (view, name) = (editor.view_if_several()?, args.name.as_str());
    let home = view
        .holder(Section::Context, name)
        .map_or_else(|| view::default_file(&editor.files), |member| member.path.clone());
    let seen =
        view.holder(Section::Context, name).and_then(|member| member.config.get(Section::Context, name));
    let shadowed_one_stays = view
        .members
        .iter()
        .any(|member| member.path != home && member.config.get(Section::Context, name).is_some());
    // Other members may hold its cluster or user, or have it as their current context.
    let concerned = view.members.iter().filter(|member| {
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
                unknown_context(
                    name,
                    together(config, &view, file).flat_map(|config| config.names(Section::Context)),
                )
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
            let used = together(config, &view, file).any(|config| {
                config.contexts_using(section, entry).any(|(user, _)| user != name || shadowed_one_stays)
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
    Ok(())
}

pub fn list(args: &List, environment: &Environment) -> Result<()> {
    let view = View::load(&view::locate(args.kubeconfig.as_deref(), environment)?)?;
    if view.members.is_empty() {
        view.require_entries()?;
    }
    let clusters: HashMap<_, _> =
        view.members.iter().rev().flat_map(|member| member.config.entries(Section::Cluster)).collect();
    let (current, mut seen, mut contexts) = (view.current(), std::collections::HashSet::new(), Vec::new());
    for member in &view.members {
        for (name, context) in member.config.entries(Section::Context).filter(|(name, _)| seen.insert(*name))
        {
            let server = text(context, "cluster")
                .and_then(|cluster| text(clusters.get(cluster)?, "server"))
                .map(safe_url);
            contexts.push(json!({
                "name": name,
                "current": Some(name) == current,
                "cluster": text(context, "cluster"),
                "server": server,
                "user": text(context, "user"),
                "namespace": text(context, "namespace"),
                "file": member.path.to_string_lossy(),
            }));
        }
    }
    if args.output == Format::Json {
        return report::output_json(&json!({"version": 1, "contexts": contexts}));
    }
    let row = |context: &Value| {
        let cells = ["name", "server", "user", "namespace"].map(|key| text(context, key).unwrap_or("-"));
        [if context["current"] == true { "*" } else { "" }]
            .into_iter()
            .chain(cells)
            .map(str::to_owned)
            .collect()
    };
    let header = ["CURRENT", "NAME", "SERVER", "USER", "NAMESPACE"].map(str::to_owned).to_vec();
    report::output(table(&[header].into_iter().chain(contexts.iter().map(row)).collect::<Vec<_>>()))
}
