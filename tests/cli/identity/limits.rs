//! Throttling, dropped connections, and input without an end.

use crate::{
    support::{aws::*, fleet::account, http::Response, *},
    transcript::*,
};

fn add_all_under_a_rate_limit(clusters: usize, per_second: u32) -> Sandbox {
    let sandbox = Sandbox::with_teams(1);
    for number in 0..clusters {
        sandbox
            .aws
            .add_in(&account(0), "us-east-1", &format!("c{number}"));
    }
    sandbox.aws.state().page_size = Some(100);
    sandbox.aws.limit_rate(per_second);
    sandbox.kubemoor("config add --all --profile team-0").ok();
    assert_eq!(
        sandbox.config()["contexts"].as_array().unwrap().len(),
        clusters
    );
    let (throttled, connections) = (sandbox.aws.throttled(), sandbox.aws.connections());
    assert!(throttled < clusters / 2, "{throttled} calls were throttled");
    assert!(connections <= 16, "{connections} connections");
    sandbox
}

#[test]
fn every_cluster_arrives_through_a_rate_limit_on_a_few_connections() {
    add_all_under_a_rate_limit(200, 40);
}

#[test]
fn clusters_arrive_at_the_ten_requests_a_second_that_eks_allows() {
    add_all_under_a_rate_limit(60, 10);
}

/// `benches/run throttling` runs this.
#[test]
#[ignore = "takes over three minutes, as it runs at the rate that EKS allows"]
fn two_thousand_clusters_arrive_at_ten_requests_a_second() {
    let sandbox = add_all_under_a_rate_limit(2000, 10);
    println!("{} calls were throttled", sandbox.aws.throttled());
}

#[test]
fn a_throttled_call_is_tried_eight_times() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.aws.fail(
        "DescribeCluster",
        usize::MAX,
        json_error(429, "ThrottlingException"),
    );
    sandbox
        .kubemoor("config add --cluster-name prod")
        .refused(71);
    assert_eq!(sandbox.aws.calls("DescribeCluster").len(), 8);
}

#[test]
fn a_dropped_connection_among_parallel_calls_is_not_blamed_on_the_keys() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    sandbox.set("AWS_MAX_ATTEMPTS", 1);
    let aws = sandbox.aws.clone();
    let eks = http::serve(None, move |request| match request.path.as_str() {
        "/clusters" => Response::json(200, json!({"clusters": ["slow", "dropped", "b", "c"]})),
        "/clusters/dropped" => Response::hang_up(),
        path => {
            // The calls that succeed end after the one that fails.
            let pause = if path.ends_with("slow") { 300 } else { 100 };
            std::thread::sleep(std::time::Duration::from_millis(pause));
            Response::json(200, json!({"cluster": aws.state().clusters["prod"]}))
        }
    });
    sandbox.set("AWS_ENDPOINT_URL_EKS", eks);
    sandbox.kubemoor("config add --all").refused(71);
}

#[test]
fn a_signature_that_fails_for_the_clock_is_made_again_with_the_servers_time() {
    let sandbox = Sandbox::new();
    sandbox.aws.state().clock_offset = 600;
    sandbox.aws.fail(
        "DescribeCluster",
        1,
        json_error(403, "InvalidSignatureException"),
    );
    sandbox.kubemoor("config add --cluster-name prod").ok();
}

#[test]
fn an_endless_listing_does_not_hold_up_not_found() {
    let sandbox = Sandbox::new();
    sandbox.aws.state().endless_listing = true;
    sandbox.aws.state().latency = std::time::Duration::from_millis(200);
    sandbox
        .kubemoor("config add --cluster-name gone")
        .fails_with(68);
    assert!(sandbox.aws.calls("ListClusters").len() <= 20);
}

#[test]
fn a_reply_without_a_list_is_not_an_empty_region() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox
        .aws
        .fail("ListClusters", 1, Response::json(200, json!({})));
    sandbox.kubemoor("config add --all").refused(71);
}

#[test]
fn an_oversized_value_is_refused_with_its_limit() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let huge = "/".repeat(66_000);
    for command in ["token", "config add"] {
        let for_prod = || sandbox.kubemoor(&format!("{command} --cluster-name prod"));
        for variable in [
            "AWS_SESSION_TOKEN",
            "AWS_ACCESS_KEY_ID",
            "AWS_SECRET_ACCESS_KEY",
        ] {
            for_prod().env(variable, &huge).refused(65);
        }
        for_prod().env("AWS_SESSION_TOKEN", &huge[..16_000]).ok();
        for_prod()
            .arg("--token-endpoint")
            .arg(&format!("http://a{huge}"))
            .refused(64);
        sandbox
            .kubemoor(&format!("{command} --cluster-name"))
            .arg(&huge)
            .refused(64);
    }
}
