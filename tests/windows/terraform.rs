//! `run` in front of Terraform, which a batch file plays. Its stand-in is a copy of kubemoor here.

use crate::support::*;

/// Terraform notes each subcommand in `calls`, and shows the named plan.
fn with_plan(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let endpoint = json!("https://127.0.0.1:6443");
    sandbox.aws.set("prod", "endpoint", endpoint);
    let path = format!("{}/tests/plans/{name}", env!("CARGO_MANIFEST_DIR"));
    let plan = std::fs::read_to_string(path).unwrap();
    sandbox.write(
        "plan.json",
        plan.replace("\"errored\": true", "\"errored\": false"),
    );
    sandbox.script(
        "terraform",
        ">>calls echo %~1\nif %~1==show type plan.json\nif %~1==output exit /b 7\nexit /b 0",
    );
    sandbox.script("deploy", "terraform %*");
    sandbox
}

fn calls(sandbox: &Sandbox) -> Vec<String> {
    sandbox.read("calls").lines().map(str::to_owned).collect()
}

#[test]
fn a_harmless_apply_is_planned_checked_and_applied_also_through_a_script() {
    for program in ["terraform", "deploy"] {
        let sandbox = with_plan("healthy.json");
        let apply = format!("run --cluster-name prod -- {program} apply -auto-approve");
        sandbox.kubemoor(&apply).ok();
        assert_eq!(calls(&sandbox), ["plan", "show", "apply"]);
        assert_eq!(sandbox.list("../tmp"), [""; 0]);
    }
}

#[test]
fn a_cluster_replacement_is_stopped_however_terraform_is_spelled() {
    for program in ["terraform", "Terraform.CMD", "deploy"] {
        let sandbox = with_plan("cluster-replaced.json");
        let apply = format!("run --cluster-name prod -- {program} apply -auto-approve");
        sandbox.kubemoor(&apply).fails(75, "nothing was applied");
        assert_eq!(calls(&sandbox), ["plan", "show"]);
    }
}

#[test]
fn the_stand_in_passes_other_subcommands_on_with_their_status() {
    let sandbox = with_plan("healthy.json");
    sandbox.kubemoor("run -- deploy output").run().exits(7);
    assert_eq!(calls(&sandbox), ["output"]);
}
