//! The arguments of `login`.

use clap::Args;
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  kubemoor login --profile dev
  kubemoor login --sso-session corp
  kubemoor login --context prod";

#[derive(Args)]
pub struct Login {
    /// The AWS profile [default: AWS_PROFILE, then `default`, then the current context's]
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// An sso-session of the AWS config, in place of a profile
    #[arg(long, value_name = "NAME", conflicts_with_all = ["profile", "context"])]
    pub sso_session: Option<String>,
    /// Take the profile of this context
    #[arg(long, value_name = "NAME", conflicts_with = "profile")]
    pub context: Option<String>,
    /// The file with that context [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE", requires = "context")]
    pub kubeconfig: Option<PathBuf>,
}
