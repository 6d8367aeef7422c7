//! The rescue gives a provider the settings that it has in the current state, when a plan leaves
//! them unknown. Suppose that a plan replaces the cluster behind this block:
//!
//! ```hcl
//! provider "kubernetes" {
//!   host = aws_eks_cluster.this.endpoint
//! }
//! ```
//!
//! The host is unknown until apply, so the provider connects to localhost, and either fails or
//! reports that its objects are gone. `workflow` then takes these steps. The HCL is shortened here;
//! `snapshots/` has the real files.
//!
//! 1. `analysis` decides which providers had no host. Each becomes a [`ProviderToRescue`],
//!    unless an [`Obstacle`] says why the state cannot help.
//! 2. A refresh-only plan evaluates the block's own expressions against the state, so no provider
//!    can get another's cluster or credentials. [`files::for_refresh_only_plan`] writes an output for
//!    that, where `p0` is the module's first provider block and `s0` is its first computed setting:
//!
//!    ```hcl
//!    output "kubemoor_probe" {
//!      value = { p0 = { s0 = jsonencode(aws_eks_cluster.this.endpoint) } }
//!    }
//!    ```
//!
//!    `instances.rs` brings back the data sources and modules that the expressions need and that the
//!    configuration has switched off, and `for_each.rs` does so for the provider's own instances. If that
//!    plan fails, `terraform console` evaluates the expressions, and `tokens.rs` renews any token among them.
//! 3. [`ProviderToRescue::check_settings`] checks the values, and turns them into a [`Rescued`].
//! 4. The real plan runs again, with an override file from [`files::for_rescued_plan`]:
//!
//!    ```hcl
//!    provider "kubernetes" {
//!      host = try(var.kubemoor_saved.p0[local.kubemoor_phase].s0, aws_eks_cluster.this.endpoint)
//!    }
//!    ```
//!
//!    The phase is `planning` or `applying`, and the variable has values only for `planning`. So the
//!    plan reads the old cluster, and the apply falls through to the new one. A destroy has values
//!    for both phases. Values are passed in the variable, and are never written into these files.
//! 5. [`side_effect`] checks that the added files have changed nothing else in the plan.

mod builder;
mod candidate;
mod connection;
pub mod files;
mod for_each;
mod instances;
mod obstacle;
mod rewriter;
mod settings;
mod side_effects;
mod state;
#[cfg(test)]
mod tests;
mod tokens;

pub use builder::{Files, ModuleFiles};
pub use candidate::{EvaluatedBy, ProviderToRescue, Rescued, may_have_lost_a_key};
pub use connection::connection_queries;
pub use obstacle::Obstacle;
pub use side_effects::side_effect;
pub use state::PulledState;
pub use tokens::TokenSources;
