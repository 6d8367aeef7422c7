//! The arguments of `explain`.

use super::format::Format;
use clap::Args;
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  terraform plan -out=tfplan; kubemoor explain tfplan
  terraform plan -json | kubemoor explain -";

#[derive(Args)]
pub struct Explain {
    /// A saved plan, its `show -json`, or the `plan -json` stream; `-` for stdin
    #[arg(default_value = "-")]
    pub plan: PathBuf,
    /// Accept that this cluster resource is replaced or deleted; may repeat
    #[arg(long, value_name = "ADDRESS")]
    pub allow_cluster_replacement: Vec<String>,
    /// The program that reads a saved plan [default: terraform, then tofu]
    #[arg(long, value_name = "PROGRAM")]
    pub terraform: Option<PathBuf>,
    /// The initialised directory of a saved plan [default: the current one, then the plan's]
    #[arg(long, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    pub output: Format,
}
