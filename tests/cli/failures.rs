//! Every way to fail, for every command that describes a cluster.

use crate::support::{aws::*, http::Response, *};

#[track_caller]
fn every_command_fails(mut sandbox: Sandbox, target: &str, code: i32, cause: &str) {
    sandbox.set("AWS_MAX_ATTEMPTS", 2);
    sandbox.write(".kube/config", files::large(2));
    let before = (sandbox.files("."), sandbox.files("../tmp"));
    for command in [
        "config add {}",
        "path {}",
        "run {} -- touch started",
        "external {}",
    ] {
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
fn fails_with_field(field: &str, value: Value, cause: &str) {
    let sandbox = Sandbox::new();
    sandbox.aws.set("prod", field, value);
    every_command_fails(sandbox, "--cluster-name prod", 69, cause);
}

#[test]
fn no_credentials() {
    every_command_fails(
        Sandbox::without_keys(),
        "--cluster-name prod",
        65,
        "no AWS credentials",
    );
    Sandbox::without_keys()
        .kubemoor("token --cluster-name prod")
        .fails(65, "no AWS credentials");
}

#[test]
fn no_region() {
    let mut sandbox = Sandbox::new();
    sandbox.variables.remove("AWS_REGION");
    every_command_fails(sandbox, "--cluster-name prod", 65, "no AWS region");
}

#[test]
fn each_refusal_from_eks_has_its_code() {
    for (reply, code, cause) in [
        (
            json_error(403, "AccessDeniedException"),
            67,
            "access denied",
        ),
        (json_error(400, "ClientException"), 67, "access denied"),
        (json_error(400, "NovelException"), 71, "NovelException"),
        (json_error(403, "ExpiredTokenException"), 66, "expired"),
        (
            json_error(403, "UnrecognizedClientException"),
            65,
            "wrong or revoked",
        ),
        (
            json_error(403, "InvalidSignatureException"),
            65,
            "signature",
        ),
        (json_error(429, "ThrottlingException"), 71, "kept answering"),
        (
            json_error(503, "ServiceUnavailableException"),
            71,
            "kept answering",
        ),
        (
            Response::new(404, "<html>SECRET in a portal</html>"),
            71,
            "not as AWS does",
        ),
        (
            Response::new(200, "<html>SECRET in a portal</html>"),
            71,
            "not as AWS does",
        ),
        (Response::new(200, "{}"), 69, "unknown state"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.aws.fail("DescribeCluster", usize::MAX, reply);
        // Only EKS's own "not found" may become a placeholder.
        sandbox
            .kubemoor("path --cluster-name prod --if-absent=placeholder")
            .env("AWS_MAX_ATTEMPTS", 1)
            .fails(code, cause);
        every_command_fails(sandbox, "--cluster-name prod", code, cause);
    }
}

#[test]
fn a_missing_cluster_lists_those_that_exist() {
    every_command_fails(
        Sandbox::new(),
        "--cluster-name prdo",
        68,
        "hint: clusters there: `prod`",
    );
}

#[test]
fn a_cluster_in_another_account_than_its_arn() {
    let other = |name| arn(name).replace(ACCOUNT, "444455556666");
    every_command_fails(
        Sandbox::new(),
        &format!("--cluster-name {}", other("prod")),
        68,
        "credentials are for account 111122223333",
    );
    Sandbox::new()
        .kubemoor(&format!(
            "path --if-absent=placeholder --cluster-name {}",
            other("new")
        ))
        .fails(68, "is in account 444455556666");
}

#[test]
fn a_cluster_that_is_not_usable() {
    for status in ["CREATING", "DELETING", "FAILED", "PENDING"] {
        fails_with_field("status", json!(status), status);
    }
    fails_with_field("endpoint", Value::Null, "no https endpoint");
    fails_with_field("endpoint", json!(""), "no https endpoint");
    fails_with_field("certificateAuthority", Value::Null, "not a certificate");
    for data in [
        "!",
        &base64("text"),
        &base64("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"),
    ] {
        fails_with_field(
            "certificateAuthority",
            json!({"data": data}),
            "not a certificate",
        );
    }
}

#[test]
fn aws_unreachable() {
    let mut sandbox = Sandbox::new();
    sandbox.set(
        "AWS_ENDPOINT_URL",
        format!("http://{}", http::refusing_address()),
    );
    every_command_fails(sandbox, "--cluster-name prod", 71, "cannot reach AWS");
}

#[test]
fn an_empty_value_is_wrong_usage() {
    for (flags, cause) in [
        ("--cluster-name ''", "--cluster-name is empty"),
        ("--cluster-name=", "--cluster-name is empty"),
        ("--cluster-name prod --profile ''", "--profile is empty"),
        ("--cluster-name prod --role-arn ' '", "--role-arn is empty"),
    ] {
        every_command_fails(Sandbox::new(), flags, 64, cause);
        Sandbox::new()
            .kubemoor(&format!("token {flags}"))
            .fails(64, cause)
            .says("unknown at plan time");
    }
    Sandbox::new()
        .kubemoor("")
        .fails(64, "unknown at plan time");
    Sandbox::new().kubemoor("token").fails(64, "--cluster-name");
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
        .fails(71, "not as AWS does");
}
