//! `token`, beside the cost of starting any program.

use crate::{
    measure::*,
    support::{aws::*, *},
};

const TOKEN: &str = "kubemoor token --cluster-name prod";

pub fn tokens(sandbox: &Sandbox) {
    let timed = |(command, runs): (&str, usize)| measure(sandbox, command, runs, None);
    let contenders = [
        (TOKEN, 100),
        ("true", 100),
        ("empty", 100),
        ("aws-iam-authenticator token -i prod", 3),
        ("aws eks get-token --cluster-name prod", 1),
    ];
    let [ours, dynamic, empty, authenticator, cli] = in_turns(7, contenders, timed);
    let peers = [
        ("`true`", dynamic),
        ("an empty static program", empty),
        ("aws-iam-authenticator", authenticator),
        ("AWS CLI", cli),
    ];
    rows("`token`, keys in the environment", &ours, &peers);

    add_profiles(sandbox);
    for (profile, work) in [
        ("role", "`token`, cached role"),
        ("sso", "`token`, cached SSO"),
    ] {
        let command = format!("{TOKEN} --profile {profile}");
        let [ours, dynamic] = in_turns(7, [(&*command, 100), ("true", 100)], timed);
        rows(work, &ours, &[("`true`", dynamic)]);
    }
    let peak = ours.mebibytes;
    row(
        "Peak memory of `token`",
        &format!("{peak:.1} MiB"),
        &format!("AWS CLI {:.0} MiB", cli.mebibytes),
        &format!("{:.0} x less", cli.mebibytes / peak),
    );
    let size = sandbox.path("../bin/kubemoor").metadata().unwrap().len();
    row(
        "Size of the static binary",
        &format!("{:.1} MB", size as f64 / 1e6),
        "",
        "",
    );
}

/// Adds the profiles `role` and `sso`, whose sessions are cached once they have been used.
fn add_profiles(sandbox: &Sandbox) {
    let role = format!(
        "role_arn = {}\nsource_profile = role\n{}",
        role("a"),
        keys("bob")
    );
    sandbox.write(
        ".aws/config",
        format!(
            "[profile role]\n{role}[profile sso]\n{}",
            setups::sso_profile("")
        ),
    );
    sandbox.sso_login("corp", "sam", 3600, true);
}

/// For `packaging/link-order`. Leaves in `directory` a callgrind profile of each usual way to get a token.
pub fn record_profiles(sandbox: &Sandbox, directory: &str) {
    add_profiles(sandbox);
    let request = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "spec": {"interactive": false},
    });
    let as_aws_cli = "kubemoor --region us-east-1 eks get-token --cluster-name prod --output json";
    for command in [TOKEN, as_aws_cli] {
        for profile in ["", "--profile role", "--profile sso"] {
            let line = format!("{command} {profile}");
            sandbox.command(&line).ok();
            let options = "--quiet --tool=callgrind --demangle=no --compress-strings=no";
            sandbox
                .command(&format!("valgrind {options} {line}"))
                .env(
                    "VALGRIND_OPTS",
                    format!("--callgrind-out-file={directory}/callgrind.out.%p"),
                )
                .env("KUBERNETES_EXEC_INFO", &request)
                .ok();
        }
    }
}
