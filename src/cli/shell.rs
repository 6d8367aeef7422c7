//! `shell` and `exec`, which give a child process a current context of its own.

use crate::{
    eks::namespaces,
    kubeconfig::store::reading::load_sound,
    report::{Code, Result},
    session::exec::{self, Request},
    sys::environment::Environment,
};

pub const SHELL_EXAMPLES: &str = "\
Example:
  kubemoor shell prod

For a prompt, see `kubemoor config current --help`.";

#[derive(Args)]
pub struct Shell {
    /// The context to start on [default: the current one]
    #[arg(value_name = "CONTEXT")]
    context: Option<String>,
    /// The namespace to start in [default: the context's own]
    #[arg(short, long, value_name = "NAMESPACE")]
    namespace: Option<String>,
    #[command(flatten)]
    reading: ReadingArgs,
}

pub fn shell(args: &Shell, environment: &Environment) -> Result<u8> {
    let (context, namespace) = (args.context.as_deref(), args.namespace.as_deref());
    let kubeconfig = args.reading.kubeconfig.as_deref();
    shell::run(context, namespace, kubeconfig, environment)
}
use super::flags::ReadingArgs;
use super::flags::TokenTarget;
use crate::session::shell;
use clap::Args;
use std::{ffi::OsString, num::NonZeroUsize};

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
            .error("no command follows `--`")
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
