//! `config sync` from an SSO login, in a large organisation.

use crate::{
    measure::*,
    support::{fleet::account, *},
};

const ACCOUNTS: usize = 50;

/// Every account has two roles and three clusters. It has 17 regions, and the others refuse it.
pub fn organisation() -> Sandbox {
    let sandbox = Sandbox::with_login();
    for number in 0..ACCOUNTS {
        let id = account(number);
        sandbox
            .aws
            .assign(&id, &format!("team-{number}"), &["Admin", "Reader"]);
        for region in &fleet::REGIONS[..3] {
            sandbox.aws.add_in(&id, region, "prod");
        }
    }
    sandbox.aws.disable_opt_in_regions();
    sandbox.aws.state().portal.page_size = Some(100);
    sandbox.aws.state().latency = std::time::Duration::from_millis(50);
    sandbox
}

pub fn discovery(sandbox: &Sandbox) {
    const RUNS: usize = 5;
    let sync = "kubemoor config sync --sso-session corp --sso-role Reader --all-regions";
    // Each run starts with no kubeconfig and no cached session.
    let measured = measure(sandbox, sync, RUNS, Some("rm -rf .kube .cache .local"));
    assert_eq!(
        files::names(&sandbox.config(), "contexts").len(),
        3 * ACCOUNTS
    );
    let calls = sandbox.aws.state().calls.len() / RUNS;
    let megabytes = measured.mebibytes * 1.048_576;
    let is_met = measured.elapsed < 5000.0 && megabytes < 100.0;
    row(
        "`config sync --all-regions`, 50 accounts in 17 enabled regions, 50 ms a call",
        &format!(
            "{measured}, {:.0} ms of CPU, {megabytes:.0} MB, {calls} calls",
            measured.cpu
        ),
        "a target of 5 s and 100 MB",
        if is_met { "met" } else { "missed" },
    );
}
