//! `run`: runs a command, and rescues and guards every Terraform that the command starts.

use super::clusters::ClusterArgs;
use crate::{
    report::{Code, Result},
    run::{launch, settings::RunSettings},
    sys::environment::Environment,
    terraform::command_line::dialect_of,
};
use clap::Args;
use std::ffi::OsString;

pub const EXAMPLES: &str = "\
Examples:
  kubemoor run -- terraform plan
  kubemoor run --converge -- terraform apply
  kubemoor run -- terragrunt run --all apply
  kubemoor run --allow-cluster-replacement=module.eks.aws_eks_cluster.this -- make apply
  kubemoor run --cluster-name eu --context gke_acme_us --alias us -- terraform plan";

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    workflow: WorkflowArgs,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub selection: ClusterArgs,
}

// The flags that our hints suggest. `refuse_misplaced_flags` refuses each of them after the `--`, so
// none may have the name of a flag of Terraform. clap would show a doc comment here in the help.
#[derive(Args)]
struct WorkflowArgs {
    /// Apply in stages what cannot be planned at once: a cluster, its CRDs, and custom resources
    #[arg(long)]
    converge: bool,
    /// Let an apply replace or delete this cluster resource; may repeat
    #[arg(long, value_name = "ADDRESS[@MARK]")]
    allow_cluster_replacement: Vec<String>,
    /// Confirm that the kubeconfig which this provider, such as `helm.eu`, falls back to is for the right cluster; may repeat
    #[arg(long, value_name = "PROVIDER")]
    allow_fallback: Vec<String>,
    /// Apply even if the guard, which checks each plan, would stop it or cannot check it, as in a remote run
    #[arg(long)]
    no_guard: bool,
}

pub fn run(args: &Run, verbose: bool, environment: &Environment) -> Result<u8> {
    refuse_misplaced_flags(&args.command)?;
    let settings = RunSettings {
        allowed_replacements: args.workflow.allow_cluster_replacement.clone(),
        allowed_fallbacks: args.workflow.allow_fallback.clone(),
        converges: args.workflow.converge,
        overrides_the_guard: args.workflow.no_guard,
        verbose,
        ..RunSettings::default()
    };
    let selection = args.selection.optional()?;
    launch::run(&args.command, &selection, settings, environment)
}

/// A flag from a hint is easily pasted at the end of the line, where Terraform would get it. Another
/// program may have such a flag, or pass it to a `run` of its own.
fn refuse_misplaced_flags(command: &[OsString]) -> Result<()> {
    let flags = WorkflowArgs::augment_args(clap::Command::new("run"));
    let is_terraform = command.first().and_then(|name| dialect_of(name)).is_some();
    let ours = |word: &OsString| {
        let name = word.to_str()?.strip_prefix("--")?.split('=').next()?;
        let mut names = flags.get_arguments().filter_map(clap::Arg::get_long);
        names.find(|flag| *flag == name)
    };
    match command.iter().find_map(ours).filter(|_| is_terraform) {
        Some(flag) => Err(Code::Usage
            .error(format!(
                "--{flag} is a flag of kubemoor, and not of Terraform"
            ))
            .hint("move it before the `--`, as in: kubemoor run FLAG -- terraform apply")),
        None => Ok(()),
    }
}
