//! The order in which an EKS stack is created and destroyed.

use super::{
    removal::Removal,
    scripted::*,
    tests::{ACCESS, cured, host, options, stranded, usual},
    *,
};
use crate::terraform::scene::*;
use serde_json::json;

const AWS_AUTH: &str = "kubernetes_config_map_v1.aws_auth";
const LOAD_BALANCER: &str = "data.aws_lb.ingress";
const NODES: &str = "aws_eks_node_group.main";

fn steps(line: &str, replies: Vec<Reply>, prepare: impl Fn(&mut ScriptedTerraform)) -> String {
    let mut terraform = ScriptedTerraform::new(replies, true);
    terraform.console_value = Some(json!({"host": "https://prod.eks.test"}));
    prepare(&mut terraform);
    let code = run(&mut terraform, &options(line)).unwrap_or_else(|error| error.code as u8);
    format!("{} {code}", terraform.finish())
}

fn deleting(addresses: &[&str]) -> Scene {
    let delete =
        |scene: Scene, address: &&str| scene.having(address).planning(address, "delete", "");
    addresses.iter().fold(usual(), delete)
}

fn creating(addresses: &[&str]) -> Scene {
    let create = |scene: Scene, address: &&str| scene.planning(address, "create", "");
    addresses.iter().fold(usual(), create)
}

#[test]
fn the_workloads_wait_until_the_cluster_admits_the_provider_but_not_for_ever() {
    let create = |answers: &[Access]| {
        let replies = vec![
            saves(0, creating(&[CLUSTER, ACCESS, NODES, CONFIG_MAP])),
            saves(0, creating(&[CLUSTER, ACCESS])),
            saves(0, creating(&[NODES, CONFIG_MAP])),
        ];
        steps("converge -- apply -auto-approve", replies, |terraform| {
            terraform.access.extend(answers)
        })
    };
    let with_probes = |number: usize| {
        let probes = vec!["probe"; number].join(" wait ");
        format!("plan stage(2) apply console {probes} plan apply 0")
    };
    assert_eq!(create(&[]), with_probes(1));
    assert_eq!(
        create(&[Access::Unreachable, Access::Unauthorized, Access::Forbidden]),
        with_probes(4)
    );
    assert_eq!(create(&[Access::Unauthorized; 99]), with_probes(61));
    assert_eq!(create(&[Access::Forbidden; 99]), with_probes(16));
    assert_eq!(
        create(&[Access::Unknown]),
        "plan stage(2) apply console probe wait plan apply 0"
    );
}

#[test]
fn a_command_that_was_interrupted_while_it_waited_waits_again() {
    let plan = || saves(0, creating(&[CONFIG_MAP]).having(CLUSTER).having(ACCESS));
    assert_eq!(
        steps(
            "converge -- apply -auto-approve",
            vec![plan(), plan()],
            |terraform| { terraform.access.push_back(Access::Unauthorized) }
        ),
        "plan console probe wait probe plan apply 0"
    );
}

#[test]
fn a_destroy_is_approved_once_and_deletes_nothing_else() {
    let whole = || saves(2, deleting(&[CLUSTER, ACCESS, CONFIG_MAP]));
    let workloads = || saves(2, deleting(&[CONFIG_MAP]));
    let destroy = |replies| steps("-- destroy", replies, |_| {});
    let rest = |addresses| saves(2, deleting(addresses));
    assert_eq!(
        destroy(vec![
            whole(),
            workloads(),
            rest(&[CLUSTER, ACCESS]),
            rest(&[])
        ]),
        "plan state ask stage(1) apply stage(2) apply plan-without-refresh apply 0"
    );
    assert_eq!(
        destroy(vec![whole(), workloads(), rest(&[CLUSTER, ACCESS, NODES])]),
        "plan state ask stage(1) apply stage(2) 76"
    );
    assert_eq!(
        steps("-- destroy", vec![whole(), workloads()], |terraform| {
            terraform.apply_codes.push_back(1)
        }),
        "plan state ask stage(1) apply state 1"
    );
}

#[test]
fn access_is_restored_only_to_a_provider_that_is_refused_and_only_by_creating() {
    let destroy = |access: Access, later: Vec<Reply>| {
        let left = creating(&[ACCESS]).having(CLUSTER).having(CONFIG_MAP);
        let trial = fails(
            &error("Unauthorized", CONFIG_MAP),
            left.planning(CLUSTER, "no-op", ""),
        );
        let replies = [vec![trial], later].concat();
        steps("converge -- destroy -auto-approve", replies, |terraform| {
            terraform.access.push_back(access)
        })
    };
    let last = || saves(0, deleting(&[CLUSTER]));
    assert_eq!(
        destroy(Access::Granted, vec![last()]),
        "trial console probe plan apply 0"
    );
    assert_eq!(
        destroy(
            Access::Unauthorized,
            vec![saves(0, creating(&[ACCESS])), last()]
        ),
        "trial console probe stage(1) apply console probe plan apply 0"
    );
    for (address, actions) in [
        ("aws_subnet.main", "update"),
        ("aws_iam_role.ci", "delete create"),
        (CLUSTER, "create"),
    ] {
        let stage = saves(0, creating(&[ACCESS]).planning(address, actions, ""));
        assert_eq!(
            destroy(Access::Unauthorized, vec![stage]),
            "trial console probe stage(1) 76",
            "{address}"
        );
    }
}

/// The plan fails for this resource, and the trial that follows shows that every provider has a host.
fn failing_for(address: &str) -> Vec<Reply> {
    let trial = usual().having(CLUSTER).planning(CLUSTER, "no-op", "");
    vec![
        fails(&error("no matching load balancer found", address), None),
        saves(0, trial),
    ]
}

#[test]
fn a_failing_data_source_is_passed_over_in_a_destroy_once_the_workloads_are_gone() {
    let destroy = |replies, state: Value| {
        steps("-- destroy -auto-approve", replies, |terraform| {
            terraform.state = state.clone()
        })
    };
    let rest = || saves(0, deleting(&[CLUSTER]));
    let stage = failing_for(LOAD_BALANCER).remove(0);
    let replies = [failing_for(LOAD_BALANCER), vec![rest(), stage, rest()]].concat();
    assert_eq!(
        destroy(replies, Value::Null),
        "plan trial state plan-without-refresh state stage(1) plan-without-refresh apply 0"
    );
    let workload =
        json!({"mode": "managed", "type": "helm_release", "name": "app", "instances": [{}]});
    assert_eq!(
        destroy(failing_for(LOAD_BALANCER), json!({"resources": [workload]})),
        "plan trial state 1"
    );
    assert_eq!(destroy(failing_for(CLUSTER), Value::Null), "plan trial 1");
}

#[test]
fn a_failing_data_source_does_not_hold_up_a_workload_that_goes_with_the_cluster() {
    let mut whole = deleting(&[ACCESS, CONFIG_MAP]);
    whole.json["prior_state"]["values"]["root_module"]["resources"][0]["depends_on"] =
        json!([CONFIG_MAP]);
    let destroy = |failing, later: Vec<Reply>| {
        let replies = [vec![saves(0, whole.clone())], failing_for(failing), later].concat();
        steps("-- destroy -auto-approve", replies, |_| {})
    };
    assert_eq!(
        destroy(LOAD_BALANCER, vec![saves(0, whole.clone())]),
        "plan state stage(2) trial plan-without-refresh apply 0"
    );
    assert_eq!(destroy(CONFIG_MAP, vec![]), "plan state stage(2) trial 1");
}

#[test]
fn a_replacement_removes_workloads_only_from_the_cluster_that_it_replaces() {
    let replace = |endpoint: &str, later: Vec<Reply>| {
        let mut whole = cured(0);
        let changes = &mut whole.plan.as_mut().unwrap().json["resource_changes"];
        changes[0]["change"]["before"]["endpoint"] = endpoint.into();
        let replies = [vec![stranded(), host(), whole], later].concat();
        steps("allow converge -- apply -auto-approve", replies, |_| {})
    };
    let done = || saves(0, usual());
    assert_eq!(
        replace(
            "https://prod.eks.test",
            vec![saves(0, deleting(&[CONFIG_MAP])), done()]
        ),
        "plan refresh-only plan+files console stage(1) apply plan apply 0"
    );
    // The one stage here is the cluster's own. A removal would refuse its plan, and plan once more.
    assert_eq!(
        replace(
            "https://idle.eks.test",
            vec![saves(0, creating(&[NODES])), done()]
        ),
        "plan refresh-only plan+files console stage(1) apply plan apply 0"
    );
}

#[test]
fn what_depends_on_a_workload_decides_when_it_is_removed() {
    let (network, needed) = ("helm_release.cni", "helm_release.needed");
    let workloads = [AWS_AUTH, network, needed, CONFIG_MAP];
    let mut scene = deleting(&[&workloads[..], &[NODES, ACCESS, CLUSTER]].concat());
    let state = &mut scene.json["prior_state"]["values"]["root_module"]["resources"];
    state[0]["values"]["id"] = "kube-system/aws-auth".into();
    state[4]["depends_on"] = json!([network, CLUSTER]);
    state[5]["depends_on"] = json!([needed]);
    let removal = Removal::of(&workloads.map(address).into(), &[].into(), &scene.plan());
    let expected = [CONFIG_MAP, network, AWS_AUTH].map(|workload| vec![address(workload)]);
    assert!(removal.stages == expected);
}

#[test]
fn nothing_is_removed_early_that_the_plan_forgets_or_replaces_by_creating_first() {
    let (kept, record) = ("helm_release.kept", "aws_route53_record.app");
    let mut scene = (usual().having(record).planning(record, "create delete", ""))
        .having(kept)
        .planning(kept, "forget", "")
        .having(CONFIG_MAP);
    scene.json["prior_state"]["values"]["root_module"]["resources"][0]["depends_on"] =
        json!([CONFIG_MAP]);
    let removal = Removal::of(
        &[kept, CONFIG_MAP].map(address).into(),
        &[].into(),
        &scene.plan(),
    );
    assert!(removal.stages.is_empty());
}

#[test]
fn the_nodes_of_another_cluster_from_the_same_block_are_not_removed() {
    let mut scene = usual()
        .having(CLUSTER)
        .replacing(CLUSTER)
        .with("before", json!({"name": "blue"}));
    for (number, name) in ["blue", "green"].into_iter().enumerate() {
        let nodes = format!("aws_eks_node_group.{name}");
        scene = scene
            .having(&nodes)
            .replacing(&nodes)
            .with("before", json!({"cluster_name": name}));
        scene.json["prior_state"]["values"]["root_module"]["resources"][number + 1]["depends_on"] =
            json!([CLUSTER]);
    }
    let analysis = scene.plan();
    let nodes = stage::nodes_and_add_ons_of(&analysis.plan.changes[0], &analysis);
    let addresses: Vec<_> = nodes.iter().map(|change| change.address.as_ref()).collect();
    assert_eq!(addresses, ["aws_eks_node_group.blue"]);
}

#[test]
fn a_cluster_is_gone_although_the_local_map_with_its_host_holds_more() {
    let hcl = provider("host = local.clusters[var.name].host")
        + "locals {\nclusters = { prod = { host = aws_eks_cluster.this.endpoint, vpc = aws_vpc.main.id } }\n}\nresource \"aws_vpc\" \"main\" {}\n";
    let scene = Scene::new(&hcl).having(CONFIG_MAP).having("aws_vpc.main");
    let analysis = scene
        .planning("aws_vpc.main", "no-op", "")
        .losing(CLUSTER)
        .plan();
    assert_eq!(
        recovery::gone_clusters(&analysis.providers[0], &analysis).len(),
        1
    );
}
