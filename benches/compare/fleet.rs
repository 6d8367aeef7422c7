//! `config sync`, beside the loops that it replaces.

use crate::{
    measure::*,
    support::{fleet::REGIONS, *},
};

pub fn fleet(sandbox: &Sandbox) {
    sandbox.aws.state().latency = std::time::Duration::from_millis(100);
    // Each starts with no kubeconfig and no cached session.
    let timed = |script: &str| {
        sandbox.command("rm -rf .kube .cache .local .aws/cli").ok();
        let exchanges = sandbox.aws.calls("AssumeRole").len();
        let elapsed = seconds(|| drop(sandbox.command("sh -ec").arg(script).ok()));
        assert_eq!(files::names(&sandbox.config(), "contexts").len(), 60);
        (elapsed, sandbox.aws.calls("AssumeRole").len() - exchanges)
    };
    let in_each_place = |body: &str| {
        let regions = REGIONS.join(" ");
        format!(
            "for team in $(seq 0 11); do for region in {regions}; do place=\"--profile team-$team --region $region\"; {body}; done; done"
        )
    };
    let regions = REGIONS.map(|region| format!("--region {region}")).join(" ");
    let (sync, exchanges) = timed(&format!(
        "kubemoor config sync --profile 'team-*' {regions}"
    ));
    let (add_all, _) = timed(&in_each_place("kubemoor config add --all $place"));
    let (aws_cli, _) = timed(&in_each_place(
        "for name in $(aws eks list-clusters $place --query clusters --output text); do aws eks update-kubeconfig $place --name $name; done",
    ));
    row(
        "`config sync`, 60 clusters of 12 profiles in 4 regions",
        &format!("{sync:.2} s, {exchanges} calls of AssumeRole"),
        &format!("a loop of `add --all` {add_all:.1} s; of the AWS CLI {aws_cli:.0} s"),
        &format!("{:.0} x and {:.0} x faster", add_all / sync, aws_cli / sync),
    );
}
