//! AWS's own message and a helper's stderr are shown, and never recorded.

use crate::{
    support::{aws::*, *},
    transcript::*,
};

fn records(sandbox: &Sandbox) -> String {
    let records = sandbox.files(".local/state/kubemoor/failures");
    assert!(!records.is_empty());
    records.into_values().collect()
}

#[test]
fn a_service_control_policy_is_not_blamed_on_the_trust_policy() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let message = "not authorized to perform sts:AssumeRole with an explicit deny in a service control policy";
    sandbox.aws.fail(
        "AssumeRole",
        1,
        xml_error_saying(403, "AccessDenied", message),
    );
    sandbox
        .kubemoor(&format!(
            "token --cluster-name prod --role-arn {}",
            role("a")
        ))
        .refused(67);
    assert!(!records(&sandbox).contains("explicit deny"));
}

#[test]
fn the_limit_on_chained_roles_is_named() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let message = "The requested DurationSeconds exceeds the 1 hour session limit for roles assumed by role chaining.";
    sandbox.aws.fail(
        "AssumeRole",
        1,
        xml_error_saying(400, "ValidationError", message),
    );
    sandbox
        .kubemoor(&format!(
            "token --cluster-name prod --role-arn {} --duration-seconds 7200",
            role("a")
        ))
        .env("AWS_SESSION_TOKEN", "SECRET-session")
        .refused(64);
}

#[test]
fn a_helpers_stderr_passes_through() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::without_keys();
    sandbox.script(
        "helper",
        "echo 'visit https://login.test/' >&2; echo SECRET-out; exit 3",
    );
    sandbox.write(".aws/config", "[default]\ncredential_process = helper\n");
    sandbox.kubemoor("token --cluster-name prod").refused(65);
    assert!(!records(&sandbox).contains("login.test"));
}

#[test]
fn only_an_untrusted_certificate_gets_the_hint_about_a_ca_and_it_is_not_retried() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    let untrusted = Aws::start(pki::SHARED.server(&["127.0.0.1"]));
    sandbox.set("AWS_ENDPOINT_URL", &untrusted.url);
    sandbox
        .kubemoor("config add --cluster-name prod")
        .refused(71);
    assert_eq!(untrusted.connections(), 1);
    sandbox.set(
        "AWS_ENDPOINT_URL",
        format!("https://{}", http::refusing_address()),
    );
    sandbox.set("AWS_MAX_ATTEMPTS", 1);
    sandbox
        .kubemoor("config add --cluster-name certificate")
        .refused(71);
}
