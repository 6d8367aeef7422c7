//! `explain`: why a plan connects to localhost, or that it destroys a cluster.

mod explanation;
mod github;
mod input;
mod markdown;
mod saved;
// The snapshots hold POSIX quoting and paths.
#[cfg(all(test, unix))]
mod tests;

use crate::{
    report::{self, Result},
    sys::environment::Environment,
    terraform::{analysis::permissions::Permissions, findings},
};
use clap::{Args, ValueEnum};
use explanation::Explanation;
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  terraform plan -out=tfplan; kubemoor explain tfplan
  kubemoor explain failed-job.log
  kubemoor explain tfplan --output markdown >comment.md
  terraform plan -json | kubemoor explain -";

#[derive(Args)]
pub struct Explain {
    /// A saved plan, its `show -json`, the `-json` stream, or the text log of a plan or apply; `-` for stdin
    #[arg(default_value = "-")]
    pub plan: PathBuf,
    /// Accept that this cluster resource is replaced or deleted; may repeat
    #[arg(long, value_name = "ADDRESS[@MARK]")]
    pub allow_cluster_replacement: Vec<String>,
    /// The program that reads a saved plan [default: terraform, then tofu]
    #[arg(long, value_name = "PROGRAM")]
    pub terraform: Option<PathBuf>,
    /// The Terraform directory, where the plan is looked for too [default: the current one, or the plan's]
    #[arg(long, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    /// How to print the report
    #[arg(short, long, value_enum, default_value = "text")]
    pub output: Rendering,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Rendering {
    /// For people
    Text,
    /// For scripts
    Json,
    /// A comment for a pull request
    Markdown,
    /// Annotations for GitHub Actions, with file and line
    Github,
}

pub fn run(args: &Explain, environment: &Environment) -> Result<u8> {
    let units = args.read(environment)?;
    let permissions = Permissions::to_replace(&args.allow_cluster_replacement);
    let explain = |unit| (unit, findings::explain(unit, &permissions));
    let explanation = Explanation::new(units.iter().map(explain).collect());
    findings::require_whole(&units, &explanation.findings)?;
    match args.output {
        Rendering::Text => report::output(explanation.text(report::Layout::Stdout))?,
        Rendering::Json => report::output_json(&explanation.json())?,
        Rendering::Markdown => report::output(markdown::render(&explanation))?,
        Rendering::Github => report::output(github::render(&explanation, environment))?,
    }
    Ok(explanation.exit_code)
}
