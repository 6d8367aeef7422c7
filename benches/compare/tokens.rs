//! `token`, beside the cost of starting any program.

use crate::{
    measure::*,
    support::{aws::*, *},
};

const TOKEN: &str = "kubemoor token --cluster-name prod";

pub fn tokens(sandbox: &Sandbox) {
    let against_true = |work: &str, flags: &str, peers: &str| {
        let timed = |command: &str| measure(sandbox, command, 300, None);
        let (ours, floor, ratio) =
            in_turns(9, || (timed(&format!("{TOKEN} {flags}")), timed("true")));
        row(
            work,
            &time(&ours),
            &format!("`true` {}{peers}", time(&floor)),
            &format!("{ratio:.2} x `true`"),
        );
    };
    let cli = measure(sandbox, "aws eks get-token --cluster-name prod", 10, None);
    let authenticator = measure(sandbox, "aws-iam-authenticator token -i prod", 30, None);
    let peers = format!(
        "; aws-iam-authenticator {}; AWS CLI {}",
        time(&authenticator),
        time(&cli)
    );
    against_true("`token`, keys in the environment", "", &peers);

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
    against_true("`token`, cached role", "--profile role", "");
    against_true("`token`, cached SSO", "--profile sso", "");
    let peak = measure(sandbox, TOKEN, 30, None).mebibytes;
    row(
        "Peak memory of `token`",
        &format!("{peak:.1} MiB"),
        &format!("AWS CLI {:.0} MiB", cli.mebibytes),
        &format!("{:.0} x less", cli.mebibytes / peak),
    );
}
