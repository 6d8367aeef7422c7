//! Settings that look right, but that kubectl ignores or that spoil the AWS CLI's token.

use super::{edited, finds, healthy};
use crate::{
    support::{files::*, *},
    transcript::*,
};

#[test]
fn a_namespace_outside_the_body_of_a_context_is_found() {
    let _transcript = Transcript::start();
    for pointer in ["", "/contexts/0", "/clusters/0/cluster", "/users/0/user"] {
        let sandbox =
            edited(|config| config.pointer_mut(pointer).unwrap()["namespace"] = json!("web"));
        finds(sandbox, "files", 0);
    }
    let sandbox = healthy();
    sandbox.kubemoor("ns web").ok();
    sandbox.kubemoor("doctor").ok().without_warning();
}

#[test]
fn the_output_format_of_the_aws_cli_is_found_wherever_it_is_set() {
    let _transcript = Transcript::start();
    for (flag, variable, is_unreadable) in [
        (None, "", true),
        (None, "json", false),
        (None, "text", true),
        (Some("--output=json"), "text", false),
        (Some("--output=table"), "json", true),
    ] {
        let mut sandbox = edited(|config| {
            let mut arguments = vec!["eks", "get-token", "--cluster-name", "prod"];
            arguments.extend(flag);
            let exec = &mut config["users"][0]["user"]["exec"];
            (exec["command"], exec["args"]) = (json!("aws"), json!(arguments));
        });
        sandbox.script("aws", "exit 1");
        sandbox.write(".aws/config", "[default]\noutput = table\n");
        sandbox.set("AWS_DEFAULT_OUTPUT", variable);
        match is_unreadable {
            true => finds(sandbox, "user", 76),
            false => sandbox.kubemoor("doctor --offline").ok(),
        };
    }
}

#[test]
fn credentials_that_only_an_override_of_sts_accepts_are_not_blamed_on_the_access_entry() {
    let _transcript = Transcript::start();
    let mut sandbox = healthy();
    let mut config = sandbox.config();
    let refusing = api_server::start("another", &["127.0.0.1"]);
    config["clusters"][0]["cluster"]["server"] = json!(refusing);
    sandbox.write(".kube/config", yaml(&config));
    let emulator = Aws::start(None);
    sandbox.set("AWS_ENDPOINT_URL_STS", &emulator.url);
    let denial = aws::json_error(403, "AccessDeniedException");
    sandbox.aws.fail("DescribeCluster", 9, denial);
    sandbox
        .kubemoor("doctor -o json")
        .run()
        .exits(67)
        .problems_recorded();
}
