//! `kubemoor run`: starts the user's command and the real Terraform. What to do is decided in `terraform/`.
//!
//! `launch.rs` starts the command, with shims for `terraform` and `tofu` on its PATH. Each Terraform
//! command then reaches `intercept.rs`, which runs the workflow with the implementation in `real.rs`.
//!
//! # Following one apply
//!
//! Take `kubemoor run -- terraform apply`, with the replacement of a cluster pending.
//!
//! 1. `cli/run.rs` calls `run/launch.rs`, which sees Terraform after the `--`. Any other command gets
//!    shims, through which its Terraform comes back here. `run/intercept.rs` reads the `.tf` files.
//! 2. It calls `workflow::run` with `RealTerraform` (`run/real.rs`). The unit tests pass
//!    `ScriptedTerraform` instead. `Workflow::command` in `terraform/workflow/mod.rs` picks the route,
//!    here `plan_and_apply`.
//! 3. `workflow/planning.rs` plans into a private file, and reads that with `show -json`. The plan and
//!    the files make one `PlanAnalysis`, in which each `Provider` has a `Connection` and a
//!    `MissingHost`.
//! 4. The provider had no host, so the next step is `Retry::WithRescue`. `workflow/rescuing.rs` gets
//!    the provider's settings from a refresh-only plan, `rescue/files.rs` generates an override, and
//!    `run/files.rs` puts that on disk. Terraform plans again, and `workflow/diagnosis.rs` shows the
//!    plan.
//! 5. `workflow/applying.rs` calls `guard::check`, which compares what the plan destroys
//!    (`analysis/losses.rs`) with what the user allowed (`analysis/permissions.rs`). Without a
//!    terminal, this plan stops here with exit code 75.
//! 6. It asks for approval, has each loss confirmed, and applies. That takes a `CheckedPlan`, which
//!    only the guard can make.
//!
//! Under `--converge`, `workflow/converge.rs` repeats steps 3 to 6 for each `Stage`, and
//! `workflow/access.rs` waits until a new cluster admits its providers. A destroy starts in
//! `workflow/destroy.rs`, and `workflow/removal.rs` orders its workloads.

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
