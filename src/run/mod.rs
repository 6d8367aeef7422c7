//! Everything around a child that may start Terraform.
//!
//! `launch` starts the user's command, with stand-ins for `terraform` and `tofu` on its PATH. Each
//! start of Terraform then reaches `intercept`, which plans (`planning`), perhaps a second time
//! (`second_attempt`), and lets the `guard` judge the plan before it is applied.

mod console;
mod driver;
mod escapes;
mod first_apply;
pub mod generate;
mod guard;
mod held;
mod intercept;
pub mod launch;
pub mod offer;
mod planning;
mod prompt;
mod scratch;
mod second_attempt;
mod settings;
pub mod snapshot;
pub mod source;
pub mod stand_in;
