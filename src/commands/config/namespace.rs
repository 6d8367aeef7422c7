//! `config namespace`: prints or sets the current context's namespace.

use super::editor::Editor;
use crate::{
    args::config::Namespace,
    environment::Environment,
    error::{Code, Result},
    kubeconfig::{
        edit::{Edit, Scope},
        store::reading::load_sound,
    },
    report,
    text::printable,
};

pub fn run(args: &Namespace, environment: &Environment) -> Result<()> {
    let Some(namespace) = &args.name else {
        let files = load_sound(args.writing.kubeconfig.as_deref(), environment)?;
        let context = files.require_context(files.require_current()?)?;
        let namespace = context.entry.text("namespace").unwrap_or("default");
        return report::output(printable(namespace) + "\n");
    };
    check_name(namespace)?;
    let editor = Editor::for_switching(&args.writing, environment)?;
    let mut context = String::new();
    let request = |scope: &Scope| {
        scope.seen.require_current()?.clone_into(&mut context);
        Ok(Edit::SetNamespace {
            context: context.clone(),
            namespace: namespace.clone(),
        })
    };
    let outcome = editor.apply(request, |_, _| Ok(()))?;
    editor.announce(
        &outcome,
        &format!("context `{context}` is in namespace `{namespace}`"),
    );
    Ok(())
}

/// Kubernetes takes only a DNS label, so any other name would fail every later call.
fn check_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if name.len() <= 63 && name.chars().all(is_allowed) && name.trim_matches('-') == name {
        return Ok(());
    }
    Err(Code::Usage
        .error(format!("`{name}` cannot be the name of a namespace"))
        .hint("one has up to 63 lower-case letters, digits and inner hyphens"))
}
