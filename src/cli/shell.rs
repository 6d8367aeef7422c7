//! `shell` and `exec`, which give a child process a current context of its own.

use super::{
    config::picker,
    flags::{ReadingArgs, TokenTarget},
};
use crate::{
    eks::namespaces,
    kubeconfig::{files::Files, locate::locate, store::reading::load_sound},
    report::{Code, Result},
    session::{
        exec::{self, Request},
        shell,
    },
    sys::environment::Environment,
};
use clap::Args;
use std::{ffi::OsString, num::NonZeroUsize};

pub const SHELL_EXAMPLES: &str = "\
Examples:
  kubemoor shell
  kubemoor shell prod -n web

The prompt of bash, zsh and fish shows the context and the namespace. KUBEMOOR_PROMPT=off hides them.";

#[derive(Args)]
pub struct Shell {
    /// The context to start on [default: pick one on a terminal, and else the current one]
    #[arg(value_name = "CONTEXT")]
    context: Option<String>,
    /// The namespace to start in [default: the context's own]
    #[arg(short, long, value_name = "NAMESPACE")]
    namespace: Option<String>,
    /// Set the namespace without asking the cluster whether it exists
    #[arg(short, long, requires = "namespace")]
    force: bool,
    #[command(flatten)]
    reading: ReadingArgs,
}

pub fn shell(args: &Shell, environment: &Environment) -> Result<u8> {
    let (namespace, kubeconfig) = (
        args.namespace.as_deref(),
        args.reading.kubeconfig.as_deref(),
    );
    namespace.map(namespaces::check_name).transpose()?;
    let mut context = args.context.clone();
    if context.is_none() && picker::has_terminal() {
        context = Some(picker::pick_context(
            &load_sound(kubeconfig, environment)?,
            environment,
        )?);
    }
    if let Some((context, namespace)) = context.as_deref().zip(namespace)
        && namespaces::is_check_wanted(args.force)
    {
        let files = Files::load(&locate(kubeconfig, environment)?)?;
        namespaces::refuse_if_absent_from_chosen(&files, context, namespace, environment)?;
    }
    shell::run(context.as_deref(), namespace, kubeconfig, environment)
}

pub const EXEC_EXAMPLES: &str = "\
Examples:
  kubemoor exec prod -- helm list
  kubemoor exec 'team-*' -n web -- kubectl get pods";

#[derive(Args)]
pub struct Exec {
    /// A context, or a pattern such as 'team-*'
    #[arg(required = true, value_name = "GLOB")]
    patterns: Vec<String>,
    /// Also run on the protected contexts that a pattern matches
    #[arg(long)]
    include_protected: bool,
    /// The namespace [default: each context's own]
    #[arg(short, long, value_name = "NAMESPACE")]
    namespace: Option<String>,
    /// How many commands to run at once
    #[arg(long, value_name = "N", default_value = "8")]
    parallel: NonZeroUsize,
    #[command(flatten)]
    reading: ReadingArgs,
    /// The command to run, with KUBECONFIG set to a file that has only the one context
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn exec(args: &Exec, environment: &Environment, token_target: TokenTarget) -> Result<u8> {
    let namespace = args.namespace.as_deref();
    namespace.map(namespaces::check_name).transpose()?;
    let Some((program, arguments)) = args.command.split_first() else {
        return Err(Code::Usage
            .error("`exec` needs `--` and then a command")
            .hint("for example: kubemoor exec 'team-*' -- kubectl get nodes"));
    };
    let request = Request {
        patterns: &args.patterns,
        includes_protected: args.include_protected,
        namespace,
        at_once: args.parallel.get(),
        program,
        arguments,
        parse: token_target,
    };
    let files = load_sound(args.reading.kubeconfig.as_deref(), environment)?;
    exec::run(&request, &files, environment)
}
