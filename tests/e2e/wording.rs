//! The phrases by which several tests recognise one of kubemoor's outcomes, where the exit code does
//! not tell it. The whole messages are in the snapshots of the unit tests and of `tests/cli`.

/// The guard stopped an apply.
pub const NOTHING_APPLIED: &str = "nothing was applied";

/// A plan succeeded, but the guard would not let it be applied.
pub const WOULD_STOP: &str = "the guard would stop";

/// Any second attempt at a plan, with a rescue or with a kubeconfig.
pub const PLANNING_AGAIN: &str = "planning again";

/// The finding `cluster-gone`.
pub const CLUSTER_GONE: &str = "deleted outside Terraform";

/// A targeted destroy would delete a cluster that its targets do not name.
pub const NOT_TARGETED: &str = "only if its targets name the cluster";

/// A deletion is stopped because a provider's host cannot be traced.
pub const MAY_BE_THE_CLUSTER: &str = "this may be its cluster";

/// The verdict of `doctor --all` on one context that works.
pub const NO_FAILURE: &str = "no failure in 1 context";

/// `doctor` reached the API server, which took the credentials for this user.
pub fn authenticated_as(user: &str) -> String {
    format!("authenticated as `{user}`")
}
