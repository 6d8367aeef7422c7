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
