//! Clusters of one name in several accounts and regions.

use super::{names, snapshot, with};
use crate::{
    support::{fleet::account, *},
    transcript::*,
};

const REGION: &str = "us-east-1";

/// Two accounts have a cluster `prod`. The context is for that of `team-0`, and pins no profile.
fn with_namesakes(first_accounts_server: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_teams(2);
    let second = api_server::start("prod", &["127.0.0.1"]);
    for (team, server) in [(0, first_accounts_server), (1, &second)] {
        sandbox.aws.add_in(&account(team), REGION, "prod");
        sandbox
            .aws
            .set_in(&account(team), REGION, "prod", "endpoint", json!(server));
    }
    sandbox.set("AWS_PROFILE", "team-0");
    sandbox
        .kubemoor("config add --cluster-name prod --alias prod --no-pin-profile")
        .ok();
    sandbox
}

#[test]
fn another_accounts_credentials_are_named_and_never_repoint_the_context() {
    // This server refuses every token for `prod`, as a cluster refuses another account's.
    let mut sandbox = with_namesakes(&api_server::start("other", &["127.0.0.1"]));
    sandbox.set("AWS_PROFILE", "team-1");
    let report = sandbox.kubemoor("doctor").run().exits(67);
    snapshot::findings(&sandbox, "another account", &report.stdout);
    report.never_says("config add").never_says("config remove");
    assert_eq!(sandbox.aws.calls("DescribeCluster").len(), 1);
}

#[test]
fn a_cluster_that_admits_another_accounts_identity_is_no_failure() {
    let _transcript = Transcript::start();
    let mut sandbox = with_namesakes(&api_server::start("prod", &["127.0.0.1"]));
    sandbox.set("AWS_PROFILE", "team-1");
    sandbox.kubemoor("doctor -o json").ok().problems_recorded();
}

#[test]
fn a_context_that_names_no_account_is_never_overwritten() {
    let mut sandbox = with_namesakes(&api_server::start("other", &["127.0.0.1"]));
    let arn = format!("arn:aws:eks:{REGION}:{}:cluster/prod", account(0));
    let renamed = sandbox.read(".kube/config").replace(&arn, "prod.eksctl.io");
    sandbox.write(".kube/config", renamed);
    let authority = json!({"data": base64(pki::Authority::new().pem())});
    sandbox.aws.set_in(
        &account(1),
        REGION,
        "prod",
        "certificateAuthority",
        authority,
    );
    sandbox.set("AWS_PROFILE", "team-1");
    std::fs::remove_dir_all(sandbox.path(".local/state")).unwrap();
    names(sandbox, "cluster", 76, "is not that of")
        .never_says("--overwrite")
        .never_says("create-access-entry");
}

#[test]
fn the_cluster_is_looked_for_in_its_own_region_whichever_signs() {
    let sandbox = with_namesakes(&api_server::start("prod", &["127.0.0.1"]));
    sandbox.aws.add_in(&account(0), "eu-west-1", "prod");
    let moved = sandbox
        .read(".kube/config")
        .replace("- us-east-1\n", "- eu-west-1\n");
    assert!(moved.contains("eu-west-1"));
    sandbox.write(".kube/config", moved);
    sandbox.kubemoor("doctor").ok().without_warning();
}

#[test]
fn a_ca_in_rotation_is_a_warning() {
    let bundle = base64(pki::SHARED.pem() + &pki::Authority::new().pem());
    let rotating = with(|sandbox| {
        sandbox
            .aws
            .set("prod", "certificateAuthority", json!({"data": bundle}))
    });
    names(rotating, "cluster", 0, "in rotation");
}
