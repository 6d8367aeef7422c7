//! `config use` and `config list`.

use super::{Editor, table, warn_if_overruled};
use crate::{
    args::{
        config::{List, Named},
        format::Format,
    },
    environment::Environment,
    error::{Code, Result},
    kubeconfig::{
        config::{Section, text},
        view::{self, View, unknown_context},
    },
    report,
    text::safe_url,
};
use serde_json::{Value, json};
use std::collections::HashMap;

pub fn switch(args: &Named, environment: &Environment) -> Result<()> {
    let mut editor = Editor::new(&args.writing, environment)?;
    let (view, file, name) = (
        editor.view_if_several(&[], None)?,
        view::default_file(&editor.files),
        &args.name,
    );
    let outcome = editor.edit(&file, |config| {
        let all = view.together(&file, config).map(|(_, config)| config);
        let find = |section, name: &str| all.clone().find_map(|config| config.get(section, name));
        let known = all
            .clone()
            .flat_map(|config| config.names(Section::Context));
        let context = find(Section::Context, name).ok_or_else(|| unknown_context(name, known))?;
        let cluster = text(context, "cluster").and_then(|cluster| find(Section::Cluster, cluster));
        if cluster
            .and_then(|cluster| text(cluster, "server"))
            .is_none()
        {
            return Err(Code::Kubeconfig
                .error(format!(
                    "context `{name}` is dangling: with no server, kubectl would dial localhost"
                ))
                .hint("add the cluster again, or remove the context"));
        }
        drop(all);
        config.set_current(name);
        Ok(())
    })?;
    editor.announce(
        outcome.changed,
        &format!("switched to context `{name}`"),
        file.display(),
    );
    let mut earlier = View::default();
    // The write has landed, so what only serves a warning must not fail it.
    let _ = earlier.add_readable(&editor.earlier, view::read_bytes);
    warn_if_overruled(&earlier.members, name);
    Ok(())
}

pub fn list(args: &List, environment: &Environment) -> Result<()> {
    view::warn_of_tilde(args.kubeconfig.as_deref(), environment);
    let view = View::load(&view::locate(args.kubeconfig.as_deref(), environment)?)?;
    if view.members.is_empty() {
        view.require_entries()?;
    }
    let clusters: HashMap<_, _> = view
        .members
        .iter()
        .rev()
        .flat_map(|member| member.config.entries(Section::Cluster))
        .collect();
    let (current, mut seen, mut contexts) =
        (view.current(), std::collections::HashSet::new(), Vec::new());
    for member in &view.members {
        for (name, context) in member
            .config
            .entries(Section::Context)
            .filter(|(name, _)| seen.insert(*name))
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
        let cells =
            ["name", "server", "user", "namespace"].map(|key| text(context, key).unwrap_or("-"));
        [if context["current"] == true { "*" } else { "" }]
            .into_iter()
            .chain(cells)
            .map(str::to_owned)
            .collect()
    };
    let header = ["CURRENT", "NAME", "SERVER", "USER", "NAMESPACE"]
        .map(str::to_owned)
        .to_vec();
    report::output(table(
        &[header]
            .into_iter()
            .chain(contexts.iter().map(row))
            .collect::<Vec<_>>(),
    ))
}
