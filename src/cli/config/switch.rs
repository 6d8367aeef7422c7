//! `config use` and `config current`: change or print the current context.

use super::{
    editor::{Editor, Writing},
    namespace::namespace_of,
    picker,
};
use crate::{
    cli::flags::ReadingArgs,
    eks::{
        namespaces,
        protection::{Gate, is_protected},
        template::Template,
    },
    kubeconfig::{
        edit::{Edit, Scope},
        files::Files,
        model::Section,
        store::{previous::Recent, reading::load_sound},
    },
    report::{self, Result, text::one_line},
    sys::environment::Environment,
};
use clap::Args;

#[derive(Args)]
pub struct Use {
    /// The context; `-` for the previous one [default: pick one, on a terminal]
    #[arg(value_name = "CONTEXT")]
    name: Option<String>,
    /// Also set its namespace
    #[arg(short, long, value_name = "NAMESPACE")]
    namespace: Option<String>,
    /// Set the namespace without asking the cluster whether it exists
    #[arg(short, long, requires = "namespace")]
    force: bool,
    /// Leave no context current
    #[arg(short, long, conflicts_with_all = ["name", "namespace"])]
    unset: bool,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(args: &Use, environment: &Environment) -> Result<()> {
    let namespace = args.namespace.as_deref();
    namespace.map(namespaces::check_name).transpose()?;
    let editor = Editor::for_switching(&args.writing, environment)?;
    if args.unset {
        return unset(&editor, args);
    }
    let given = match &args.name {
        Some(name) => name.clone(),
        None => {
            picker::require_terminal("context", "kubemoor config list")?;
            let files = load_sound(args.writing.kubeconfig.as_deref(), environment)?;
            picker::pick_context(&files, environment)?
        }
    };
    let previous = editor.previous();
    // If a context is really called `-`, that context is meant.
    let meant = |files: &Files| match given == "-" && files.find(Section::Context, "-").is_none() {
        true => previous.context(files.current()),
        false => Ok(given.clone()),
    };
    if let Some(namespace) = namespace.filter(|_| namespaces::is_check_wanted(args.force)) {
        let files = editor.read_as_named();
        namespaces::refuse_if_absent(&files, &meant(&files)?, namespace, environment)?;
    }
    let (mut name, mut left_namespace) = (String::new(), String::new());
    let request = |scope: &Scope| {
        name = meant(&scope.seen)?;
        namespace_of(scope.require_context(&name)?.entry).clone_into(&mut left_namespace);
        Ok(Edit::Use {
            context: name.clone(),
            namespace: args.namespace.clone(),
        })
    };
    let outcome = editor.apply(request, |scope, _| {
        Ok(scope.seen.current().map(str::to_owned))
    })?;
    if !args.writing.dry_run {
        if let Some(left) = outcome.result.review.as_ref().filter(|left| **left != name) {
            previous.remember_switch(left, &name);
        }
        let used = [Some(name.as_str()), outcome.result.review.as_deref()];
        Recent::of(environment).remember(&Vec::from_iter(used.into_iter().flatten()));
        if namespace.is_some_and(|namespace| namespace != left_namespace) {
            previous.remember_namespace(&name, &left_namespace);
        }
    }
    let mut done = format!("the current context is `{name}`");
    if let Some(namespace) = namespace {
        done += &format!(", in namespace `{namespace}`");
    }
    editor.announce(&outcome, &done);
    // Terraform hides the plugin's refusal, so the user hears of it now.
    let named = editor.transaction.members.named.unwrap_or(0);
    let gate = Gate::of_context(&outcome.result.plan.after.starting_at(named), &name);
    if gate.is_some_and(|gate| gate.refuses(environment)) {
        let file = args.writing.kubeconfig.as_deref();
        report::warn_of(&Gate::refusal_of(&name, file, environment).into());
    }
    Ok(())
}

fn unset(editor: &Editor, args: &Use) -> Result<()> {
    let request = |scope: &Scope| scope.require_a_file().map(|()| Edit::UnsetCurrent);
    let outcome = editor.apply(request, |scope, _| {
        Ok(scope.seen.current().map(str::to_owned))
    })?;
    if let Some(left) = &outcome.result.review
        && outcome.changed()
        && !args.writing.dry_run
    {
        editor.previous().remember_switch(left, "");
    }
    editor.announce(&outcome, "no current context is set");
    Ok(())
}

#[derive(Args)]
pub struct Current {
    /// What to print, from {context}, {namespace} and {protected} [default: {context}]
    #[arg(long, value_name = "TEMPLATE", allow_hyphen_values = true)]
    format: Option<String>,
    #[command(flatten)]
    reading: ReadingArgs,
}

pub fn current(args: &Current, environment: &Environment) -> Result<()> {
    let pattern = args.format.as_deref().unwrap_or("{context}");
    let template = Template::parse("--format", pattern, ["context", "namespace", "protected"])?;
    let files = load_sound(args.reading.kubeconfig.as_deref(), environment)?;
    let name = files.require_current()?;
    // A prompt must still show a context that has gone.
    let context = files.find(Section::Context, name);
    let namespace = context.map_or("", |context| namespace_of(context.entry));
    let protected = if is_protected(&files, name) {
        "protected"
    } else {
        ""
    };
    report::output(template.fill([&one_line(name), &one_line(namespace), protected]) + "\n")
}
