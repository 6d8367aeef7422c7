//! `config namespace`: prints or sets the current context's namespace, or lists its cluster's.

use super::{
    editor::{Editor, Writing},
    picker,
};
use crate::{
    eks::namespaces::{self, DEADLINE},
    kubeconfig::{
        edit::{Edit, Scope},
        model::Entry,
        store::reading::load_sound,
    },
    report::{self, Code, Result, text::one_line},
    sys::environment::Environment,
};
use clap::Args;

#[derive(Args)]
pub struct Namespace {
    /// The namespace to switch to; `-` for the previous one [default: print the current one]
    #[arg(value_name = "NAMESPACE")]
    name: Option<String>,
    /// List the cluster's namespaces
    #[arg(long, conflicts_with_all = ["name", "pick"])]
    list: bool,
    /// Pick one of the cluster's namespaces, on a terminal
    #[arg(long, conflicts_with = "name")]
    pick: bool,
    /// Set the namespace without asking the cluster whether it exists
    #[arg(short, long, requires = "name")]
    force: bool,
    #[command(flatten)]
    writing: Writing,
}

pub fn namespace_of(context: &Entry) -> &str {
    context.text("namespace").unwrap_or("default")
}

pub fn run(args: &Namespace, environment: &Environment) -> Result<()> {
    if let Some(name) = &args.name {
        return set(name, None, args, environment);
    }
    if args.pick {
        picker::require_terminal("namespace", "kubemoor config namespace --list")?;
    }
    let files = load_sound(args.writing.kubeconfig.as_deref(), environment)?;
    let context = files.require_current()?;
    let present = namespace_of(files.require_context(context)?.entry);
    if !args.list && !args.pick {
        return report::output(one_line(present) + "\n");
    }
    let names = namespaces::list(&files, context, DEADLINE, environment)?;
    if args.list {
        return report::output(String::from_iter(names.into_iter().map(|name| name + "\n")));
    }
    let picked = picker::pick_namespace(&names, present)?;
    set(&picked, Some(context), args, environment)
}

/// `picked_in` is the context from whose cluster the name was picked.
fn set(
    given: &str,
    picked_in: Option<&str>,
    args: &Namespace,
    environment: &Environment,
) -> Result<()> {
    if given != "-" {
        namespaces::check_name(given)?;
    }
    let editor = Editor::for_switching(&args.writing, environment)?;
    let previous = editor.previous();
    if picked_in.is_none() && namespaces::is_check_wanted(args.force) {
        let files = editor.read_as_named();
        // Without a current context, the edit below fails with a better message.
        if let Some(context) = files.current() {
            let namespace = match given {
                "-" => previous.namespace(context)?,
                _ => given.to_owned(),
            };
            namespaces::refuse_if_absent(&files, context, &namespace, environment)?;
        }
    }
    let (mut context, mut namespace, mut left) = (String::new(), given.to_owned(), String::new());
    let request = |scope: &Scope| {
        scope.seen.require_current()?.clone_into(&mut context);
        if picked_in.is_some_and(|picked_in| picked_in != context) {
            return Err(Code::Usage
                .error(format!(
                    "the current context became `{context}` while you picked"
                ))
                .hint("nothing has changed; pick again"));
        }
        if given == "-" {
            namespace = previous.namespace(&context)?;
        }
        namespace_of(scope.require_context(&context)?.entry).clone_into(&mut left);
        Ok(Edit::SetNamespace {
            context: context.clone(),
            namespace: namespace.clone(),
        })
    };
    let outcome = editor.apply(request, |_, _| Ok(()))?;
    if left != namespace && !args.writing.dry_run {
        previous.remember_namespace(&context, &left);
    }
    editor.announce(
        &outcome,
        &format!("context `{context}` is in namespace `{namespace}`"),
    );
    Ok(())
}
