//! Creating, replacing and destroying an EKS stack whose cluster admits identities as EKS does.
//! The order of events is taken from the API servers' audit logs and from the EKS stand-in.

mod cures;
mod eks;
mod grpc;
mod provider;
mod stack;

use crate::{
    rescue::{Engine, assert_nothing_is_left, holds},
    support::*,
};
use eks::api_server;
use rustix::process::Signal;
use stack::Stack;

const APPLY: &str = "apply -auto-approve";
const DESTROY: &str = "destroy -auto-approve";
const REPLACE: &str = "--converge --allow-cluster-replacement=module.eks.aws_eks_cluster.this[0]";
const AWS_AUTH: &str = "configmaps/aws-auth";
const FINALIZER: &str = "example.com/load-balancer";
/// The map also holds an attribute of something that outlives the cluster.
const THROUGH_A_MAP: &str = r#"
locals {
  clusters = {
    main = {
      name   = module.eks.cluster_name
      host   = module.eks.cluster_endpoint
      ca     = module.eks.cluster_certificate_authority_data
      subnet = aws_subnet.main.id
    }
  }
  cluster = local.clusters[lower("MAIN")]
}
provider "kubernetes" {
  host                   = local.cluster.host
  cluster_ca_certificate = base64decode(local.cluster.ca)
  exec {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "kubemoor"
    args        = ["token", "--cluster-name", local.cluster.name]
  }
}
"#;

fn has_aws_auth(cluster: &str) -> bool {
    api_server(cluster).has(&format!("{AWS_AUTH} --namespace kube-system"))
}

/// Every workload was deleted before anything in the cluster's AWS account was.
#[track_caller]
fn assert_workloads_went_first(stack: &Stack, cluster: &str) {
    assert_eq!(stack.found_on(cluster), [false; 3]);
    let timeline = stack.timeline(&[cluster]);
    let deleted = |what: &str| format!("{cluster}: delete {what}");
    for workload in &stack.workloads {
        timeline.assert_order(&deleted(workload), &deleted("aws_eks_"));
    }
    // helm's record of the release.
    timeline.assert_order(&deleted("secrets/"), &deleted("aws_eks_"));
    assert!(timeline.has(&deleted("aws_eks_cluster")), "{timeline:#?}");
}

#[track_caller]
fn assert_aws_auth_went_last(stack: &Stack, cluster: &str) {
    assert!(!has_aws_auth(cluster));
    let timeline = stack.timeline(&[cluster]);
    let deleted = |what: &str| format!("{cluster}: delete {what}");
    for workload in &stack.workloads {
        timeline.assert_order(&deleted(workload), &deleted(AWS_AUTH));
    }
    timeline.assert_order(&deleted(AWS_AUTH), &deleted("aws_eks_"));
}

/// Sends SIGTERM to the command while it waits for EKS to make this change.
fn terminate_at(stack: &Stack, event: &'static str, command: Run) {
    stack.eks.state().pause_at = Some(event);
    let mut running = command.spawn();
    // The pipes hold the little output that there is.
    while !stack.eks.state().has_paused {
        if running.child.try_wait().unwrap().is_some() {
            panic!("it ended before {event:?}\n{}", running.finish());
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    running.signal(Signal::TERM);
    eventually("Terraform stops its providers", || {
        stack.eks.state().was_stopped
    });
    stack.eks.state().pause_at = None;
    let outcome = running.finish();
    assert_ne!(outcome.code, 0, "{outcome}");
}

#[test]
fn one_command_each_creates_replaces_and_destroys_the_stack() {
    let mut stack = Stack::new();
    // The API servers are shared, so only this test can have an aws-auth on them.
    stack.project.sandbox.set("TF_VAR_aws_auth", true);

    stack.project.run("--converge", APPLY).ok();
    assert_eq!(stack.found_on("prod"), [true; 3]);
    assert!(has_aws_auth("prod"));
    stack.project.tf("plan -detailed-exitcode").ok();

    stack.project.sandbox.set("TF_VAR_name", "staging");
    stack.project.run(REPLACE, APPLY).ok();
    assert_workloads_went_first(&stack, "prod");
    assert_aws_auth_went_last(&stack, "prod");
    assert_eq!(stack.found_on("staging"), [true; 3]);
    assert!(has_aws_auth("staging"));
    stack.project.tf("plan -detailed-exitcode").ok();
    assert_nothing_is_left(&stack.project);

    stack.project.run("", DESTROY).ok();
    assert_workloads_went_first(&stack, "staging");
    assert_aws_auth_went_last(&stack, "staging");
    stack.assert_destroyed();
}

#[test]
fn a_bare_destroy_locks_itself_out_and_converge_finishes_the_job() {
    let stack = Stack::new();
    stack.apply_infrastructure();
    stack.knock().exits(1).says("You must be logged in");
    eventually("the entry works, and the policy not yet", || {
        let outcome = stack.knock().exits(1);
        outcome.mentions("Forbidden")
    });
    stack.apply_workloads();

    // Terraform deletes the access entry while it waits for the widget to go.
    stack.set_finalizers(&[FINALIZER]);
    let failed = stack.project.tf(DESTROY).run().exits(1);
    let refusals = ["Unauthorized", "forbidden", "to provide credentials"];
    assert!(
        refusals.iter().any(|word| failed.mentions(word)),
        "{failed}"
    );
    let timeline = stack.timeline(&["prod"]);
    assert!(timeline.has("prod: delete aws_eks_access_entry"));
    assert!(!timeline.has("prod: delete aws_eks_cluster"));
    assert_eq!(stack.found_on("prod")[1..], [true; 2]);
    stack.knock().exits(1);
    stack.set_finalizers(&[]);

    stack
        .paste(&stack.explain(failed), "finish the destroy")
        .ok();
    stack.assert_destroyed();
}

#[test]
fn a_stuck_workload_or_sigterm_stops_a_destroy_and_the_same_command_finishes_it() {
    let mut stack = Stack::new();
    stack.project.sandbox.set("TF_VAR_delete_timeout", "5s");
    stack.apply_infrastructure();
    stack.apply_workloads();

    stack.set_finalizers(&[FINALIZER]);
    let stopped = stack.project.run("", DESTROY).run().exits(1);
    // Terraform names it only on stdout, in its plan and its progress lines.
    assert!(
        stopped.stderr.contains("kubernetes_manifest.widget"),
        "{stopped}"
    );
    let timeline = stack.timeline(&["prod"]);
    assert!(!timeline.has("prod: delete aws_"), "{timeline:#?}");
    stack.set_finalizers(&[]);

    let destroy = || stack.project.run("", DESTROY);
    terminate_at(&stack, "prod: delete aws_eks_addon", destroy());
    assert!(!stack.timeline(&[]).has("prod: delete aws_eks_cluster"));
    destroy().ok();
    assert_workloads_went_first(&stack, "prod");
    stack.assert_destroyed();
}

#[test]
fn after_sigterm_in_a_replacement_the_same_command_finishes_it() {
    let mut stack = Stack::new();
    stack.apply_infrastructure();
    stack.apply_workloads();

    stack.project.sandbox.set("TF_VAR_name", "staging");
    let replace = || stack.project.run(REPLACE, APPLY);
    terminate_at(&stack, "staging: create aws_eks_cluster", replace());
    assert_eq!(stack.found_on("staging"), [false; 3]);
    replace().ok();
    assert_workloads_went_first(&stack, "prod");
    assert_eq!(stack.found_on("staging"), [true; 3]);
    stack.project.tf("plan -detailed-exitcode").ok();
}

#[test]
fn a_cluster_behind_a_local_map_keeps_its_name_when_replaced_and_is_forgotten_when_gone() {
    let stack = Stack::small(Engine::Terraform, THROUGH_A_MAP);
    let (project, cluster) = (&stack.project, api_server("prod"));
    let refused = project.run("", APPLY).run().exits(1);
    stack.paste(&refused.stderr, "apply in stages").ok();
    assert!(holds(cluster, project, "a"));

    let saved = project.run("", "plan -destroy -out=saved").ok();
    saved.says("a saved destroy plan cannot be reordered");

    project.change("../eks/main.tf", "role/eks", "role/other");
    let stream = project.run(REPLACE, &format!("{APPLY} -json")).ok().stdout;
    assert_is_one_stream(&stream);
    let timeline = stack.timeline(&["prod"]);
    timeline.assert_order("prod: delete configmaps/", "prod: delete aws_eks_");
    assert!(timeline.has("prod: delete aws_eks_cluster") && holds(cluster, project, "a"));
    project.tf("plan -detailed-exitcode").ok();

    stack.eks.delete_by_hand("prod");
    project.run("--converge", DESTROY).ok();
    project.sandbox.sh("rm project/*.kubemoor.backup").ok();
    stack.assert_destroyed();
}

/// The stream of `apply -json` has one `version`, and applies each change that it announces, once.
#[track_caller]
fn assert_is_one_stream(stream: &str) {
    let parse = |line| serde_json::from_str::<Value>(line).expect(line);
    let events: Vec<_> = stream.lines().map(parse).collect();
    let of_type = |kind: &'static str| events.iter().filter(move |event| event["type"] == kind);
    assert_eq!(events[0]["type"], "version");
    assert_eq!(of_type("version").count(), 1, "{stream}");
    let mut planned = Vec::new();
    for change in of_type("planned_change").map(|event| &event["change"]) {
        let actions = match change["action"].as_str().unwrap() {
            "replace" => vec!["create", "delete"],
            action => vec![action],
        };
        let address = change["resource"]["addr"].as_str();
        planned.extend(actions.into_iter().map(|action| (address, Some(action))));
    }
    let mut applied: Vec<_> = of_type("apply_complete")
        .map(|event| {
            (
                event["hook"]["resource"]["addr"].as_str(),
                event["hook"]["action"].as_str(),
            )
        })
        .collect();
    planned.sort();
    applied.sort();
    assert!(!planned.is_empty());
    assert_eq!(planned, applied);
}

#[test]
fn a_destroy_finishes_after_sigterm_left_two_clusters() {
    let mut stack = Stack::small(Engine::Terraform, THROUGH_A_MAP);
    let creates_first = "lifecycle { create_before_destroy = true }\nvpc_config {";
    stack
        .project
        .change("../eks/main.tf", "vpc_config {", creates_first);
    stack.apply_infrastructure();
    eventually("the deployer has access", || stack.knock().code == 0);
    stack.project.tf(APPLY).ok();

    stack.project.sandbox.set("TF_VAR_name", "staging");
    let replace = stack.project.run(REPLACE, APPLY);
    terminate_at(&stack, "staging: create aws_eks_cluster", replace);
    let timeline = stack.timeline(&[]);
    assert!(timeline.has("staging: create aws_eks_cluster"));
    assert!(!timeline.has("prod: delete aws_eks_cluster"));

    stack.project.run("", DESTROY).ok();
    assert!(!holds(api_server("prod"), &stack.project, "a"));
    stack.assert_destroyed();
}
