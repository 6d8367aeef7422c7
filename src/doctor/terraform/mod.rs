//! Step 1, continued: Terraform's files in the current directory, and its providers' variables.
//!
//! With neither, `doctor` says nothing of Terraform.

mod sources;
mod variables;

use super::{step::StepReport, subject::Subject};
use crate::environment::Environment;
pub use sources::is_terraform_directory;

pub fn check(step: &mut StepReport, subject: Option<&Subject>, environment: &Environment) {
    let is_in_terraform = is_terraform_directory();
    variables::check_overrides(step, is_in_terraform, environment);
    variables::check_kubeconfig(step, subject, environment);
    if is_in_terraform {
        sources::check(step, environment);
    }
}
