//! Plans that delete something a cluster still uses, or that EKS would refuse to apply.

use crate::{explain::sample, support::*, transcript::*};

const ROLE: &str = "arn:aws:iam::111122223333:role/eks";

/// The sample, with one more change: something of this type and identity is deleted.
fn deleting(plan: &str, kind: &str, before: Value) -> Value {
    let mut plan: Value = serde_json::from_str(&sample(plan)).unwrap();
    let deletion = json!({
        "address": format!("{kind}.old"), "mode": "managed", "type": kind, "name": "old",
        "action_reason": "delete_because_no_resource_config",
        "change": {"actions": ["delete"], "before": before, "after": null},
    });
    plan["resource_changes"]
        .as_array_mut()
        .unwrap()
        .push(deletion);
    plan
}

fn explain(plan: &Value, flags: &str) -> Outcome {
    let sandbox = Sandbox::new();
    let run = sandbox.kubemoor(&format!("explain - {flags}"));
    run.stdin(plan.to_string()).run()
}

#[test]
fn what_a_cluster_still_holds_is_deleted_only_with_consent() {
    let _transcript = Transcript::start();
    for (kind, before) in [
        ("aws_iam_role", json!({"id": "eks", "arn": ROLE})),
        ("aws_subnet", json!({"id": "subnet-2"})),
    ] {
        let plan = deleting("healthy.json", kind, before);
        explain(&plan, "").exits(75).recorded();
        explain(&plan, &format!("--allow-cluster-replacement={kind}.old")).exits(0);
    }
    let unused = deleting("healthy.json", "aws_subnet", json!({"id": "subnet-3"}));
    explain(&unused, "").exits(0);
}

#[test]
fn a_value_that_comes_from_something_deleted_is_never_to_be_ignored() {
    let _transcript = Transcript::start();
    let mut plan = deleting(
        "cluster-replaced.json",
        "aws_iam_role",
        json!({"arn": ROLE}),
    );
    plan["resource_changes"][0]["change"]["replace_paths"] = json!([["role_arn"]]);
    explain(&plan, "").exits(75).recorded();
}

#[test]
fn a_second_cluster_of_one_name_is_warned_of_before_the_flag() {
    let _transcript = Transcript::start();
    let mut plan: Value = serde_json::from_str(&sample("cluster-replaced.json")).unwrap();
    explain(&plan, "").recorded();
    plan["resource_changes"][0]["change"]["actions"] = json!(["create", "delete"]);
    explain(&plan, "").exits(75).recorded();
}
