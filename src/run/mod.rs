//! `kubemoor run`: starts the user's command and the real Terraform. What to do is decided in `terraform/`.
//!
//! `launch.rs` starts the command, with shims for `terraform` and `tofu` on its PATH. Each Terraform
//! command then reaches `intercept.rs`, which runs the workflow with the implementation in `real.rs`.

mod access;
pub mod calls;
mod console;
pub mod files;
mod intercept;
pub mod launch;
mod output;
mod plan;
mod prompt;
mod real;

mod rewrite;
pub mod settings;
mod shim;
mod variables;
mod wrapper;
