//! Every way to fail, for every command that describes a cluster.

use crate::{
    support::{aws::*, http::Response, *},
    transcript::*,
};

#[track_caller]
fn every_command_fails(mut sandbox: Sandbox, target: &str, code: i32) {
    sandbox.set("AWS_MAX_ATTEMPTS", 2);
    sandbox.write(".kube/config", files::large(2));
    let before = (sandbox.files("."), sandbox.files("../tmp"));
    let add = sandbox.kubemoor(&format!("config add {target}"));
    let expected = add.refused(code).stderr;
    let cause = expected.lines().next().unwrap();
    for command in ["path {}", "run {} -- touch started", "external {}"] {
        sandbox
            .kubemoor(&command.replace("{}", target))
            .fails(code, cause);
        assert!(
            (sandbox.files("."), sandbox.files("../tmp")) == before,
            "{command} changed a file"
        );
    }
}

#[track_caller]
fn fails_with_field(field: &str, value: Value) {
    let sandbox = Sandbox::new();
    sandbox.aws.set("prod", field, value);
    every_command_fails(sandbox, "--cluster-name prod", 69);
}

#[test]
fn no_credentials() {
    let _transcript = Transcript::start();
    every_command_fails(Sandbox::without_keys(), "--cluster-name prod", 65);
    Sandbox::without_keys()
        .kubemoor("token --cluster-name prod")
        .refused(65);
}

#[test]
fn no_region() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    sandbox.variables.remove("AWS_REGION");
    every_command_fails(sandbox, "--cluster-name prod", 65);
}

#[test]
fn each_refusal_from_eks_has_its_code() {
    let _transcript = Transcript::start();
    for (reply, code) in [
        (json_error(403, "AccessDeniedException"), 67),
        (json_error(400, "ClientException"), 67),
        (json_error(400, "NovelException"), 71),
        (json_error(403, "ExpiredTokenException"), 66),
        (json_error(403, "UnrecognizedClientException"), 65),
        (json_error(403, "InvalidSignatureException"), 65),
        (json_error(429, "ThrottlingException"), 71),
        (json_error(503, "ServiceUnavailableException"), 71),
        (Response::new(404, "<html>SECRET in a portal</html>"), 71),
        (Response::new(200, "<html>SECRET in a portal</html>"), 71),
        (Response::new(200, "{}"), 69),
    ] {
        let sandbox = Sandbox::new();
        sandbox.aws.fail("DescribeCluster", usize::MAX, reply);
        // Only EKS's own "not found" may become a placeholder.
        sandbox
            .kubemoor("path --cluster-name prod --if-absent=placeholder")
            .env("AWS_MAX_ATTEMPTS", 1)
            .refused(code);
        every_command_fails(sandbox, "--cluster-name prod", code);
    }
}

#[test]
fn a_missing_cluster_lists_those_that_exist() {
    let _transcript = Transcript::start();
    every_command_fails(Sandbox::new(), "--cluster-name prdo", 68);
}

#[test]
fn a_cluster_in_another_account_than_its_arn() {
    let _transcript = Transcript::start();
    let other = |name| arn(name).replace(ACCOUNT, "444455556666");
    every_command_fails(
        Sandbox::new(),
        &format!("--cluster-name {}", other("prod")),
        68,
    );
    Sandbox::new()
        .kubemoor(&format!(
            "path --if-absent=placeholder --cluster-name {}",
            other("new")
        ))
        .refused(68);
}

#[test]
fn a_cluster_that_is_not_usable() {
    let _transcript = Transcript::start();
    for status in ["CREATING", "DELETING", "FAILED", "PENDING"] {
        fails_with_field("status", json!(status));
    }
    fails_with_field("endpoint", Value::Null);
    fails_with_field("endpoint", json!(""));
    fails_with_field("certificateAuthority", Value::Null);
    for data in [
        "!",
        &base64("text"),
        &base64("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"),
    ] {
        fails_with_field("certificateAuthority", json!({"data": data}));
    }
}

#[test]
fn aws_unreachable() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    sandbox.set(
        "AWS_ENDPOINT_URL",
        format!("http://{}", http::refusing_address()),
    );
    every_command_fails(sandbox, "--cluster-name prod", 71);
}

#[test]
fn an_empty_value_is_wrong_usage() {
    let _transcript = Transcript::start();
    for flags in [
        "--cluster-name ''",
        "--cluster-name=",
        "--cluster-name prod --profile ''",
        "--cluster-name prod --role-arn ' '",
    ] {
        every_command_fails(Sandbox::new(), flags, 64);
        Sandbox::new()
            .kubemoor(&format!("token {flags}"))
            .refused(64);
    }
    Sandbox::new().kubemoor("").refused(64);
    Sandbox::new().kubemoor("token").refused(64);
}

#[test]
fn an_unparseable_kubeconfig() {
    let sandbox = Sandbox::new();
    let broken = "apiVersion: v1\nusers:\n- name: a\n  user: {token: \"SECRET-cut";
    sandbox.write(".kube/config", broken);
    for command in [
        "config add --cluster-name prod",
        "config use a",
        "config list",
        "path --context a",
        "run --context a -- touch started",
    ] {
        sandbox.kubemoor(command).fails(72, ".kube/config, line 4");
    }
    assert_eq!(
        (
            sandbox.read(".kube/config").as_str(),
            sandbox.path("started").exists()
        ),
        (broken, false)
    );
}

#[test]
fn throttling_and_server_errors_are_retried() {
    let sandbox = Sandbox::new();
    sandbox
        .aws
        .fail("DescribeCluster", 1, json_error(429, "ThrottlingException"));
    sandbox
        .aws
        .fail("DescribeCluster", 2, json_error(500, "ServerException"));
    sandbox
        .aws
        .fail("AssumeRole", 1, xml_error(400, "Throttling"));
    sandbox.aws.set("prod", "status", json!("UPDATING"));
    sandbox
        .kubemoor(&format!(
            "config add --cluster-name prod --role-arn {}",
            role("admin")
        ))
        .ok();
    assert_eq!(
        (
            sandbox.aws.calls("DescribeCluster").len(),
            sandbox.aws.calls("AssumeRole").len()
        ),
        (4, 2)
    );
}

#[test]
fn an_empty_reply_from_sts_is_no_credential() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.aws.fail(
        "AssumeRole",
        1,
        Response::new(
            200,
            "<AssumeRoleResponse><AssumeRoleResult><Credentials/></AssumeRoleResult></AssumeRoleResponse>",
        ),
    );
    sandbox
        .kubemoor(&format!(
            "token --cluster-name prod --role-arn {}",
            role("admin")
        ))
        .refused(71);
}
