//! The arguments of `login`.

use clap::Args;

pub const EXAMPLES: &str = "\
Example:
  kubemoor login --profile dev";

#[derive(Args)]
pub struct Login {
    /// The AWS profile [default: AWS_PROFILE, then `default`]
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
}
