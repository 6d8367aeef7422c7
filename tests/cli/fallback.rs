//! The guard's and `explain`'s verdicts on where a provider without a host went, from edited plans.

use crate::{guard::with_plan, support::*, transcript::*};

const PROVIDERS: &str = "/configuration/provider_config";
const CLUSTER: &str = "module.eks.aws_eks_cluster.this[0]";
const ALLOW: &str = "--allow-cluster-replacement";

fn refers(references: &[&str]) -> Value {
    json!({"references": references})
}

fn change(address: &str, actions: &[&str]) -> Value {
    let kind = address.rsplit('.').nth(1);
    json!({"address": address, "type": kind, "change": {"actions": actions, "after_unknown": {"endpoint": true}}})
}

fn cluster_in_state(address: &str, endpoint: &str) -> Value {
    json!({"address": address, "mode": "managed", "type": "aws_eks_cluster", "values": {"endpoint": endpoint}})
}

/// A plan with one provider and a module `eks`, on a machine where EKS has `prod` and `staging`.
struct Case(Value);

impl Case {
    fn new(provider: &str, host: &[&str]) -> Self {
        let expressions = if provider == "helm" {
            json!({"kubernetes": refers(host)})
        } else {
            json!({"host": refers(host)})
        };
        let outputs = json!({
            "cluster_endpoint": {"expression": refers(&["aws_eks_cluster.this[0].endpoint"])},
            "db_endpoint": {"expression": refers(&["aws_db_instance.db.endpoint"])},
        });
        Self(json!({
            "format_version": "1.2", "resource_changes": [], "resource_drift": [],
            "prior_state": {"values": {"root_module": {"resources": []}}},
            "configuration": {
                "provider_config": {provider: {"name": provider, "expressions": expressions}},
                "root_module": {"resources": [], "module_calls": {"eks": {"module": {"outputs": outputs}}}},
            },
        }))
    }

    /// Its host comes from a deferred data source, and the refresh did not find its one resource.
    fn deferred(provider: &str, name: Option<&str>) -> Self {
        let lost = if provider == "helm" {
            "helm_release.app"
        } else {
            "kubernetes_namespace_v1.a"
        };
        let mut read = change("data.aws_eks_cluster.c", &["read"]);
        read["change"]["after"] = json!({"name": name});
        Self::new(provider, &["data.aws_eks_cluster.c.endpoint"])
            .planning(read)
            .planning(change(lost, &["create"]))
            .with("/resource_drift", change(lost, &["delete"]))
    }

    fn with(mut self, list: &str, item: Value) -> Self {
        self.0
            .pointer_mut(list)
            .unwrap()
            .as_array_mut()
            .unwrap()
            .push(item);
        self
    }

    fn planning(self, change: Value) -> Self {
        self.with("/resource_changes", change)
    }

    fn having(self, resource: Value) -> Self {
        self.with("/prior_state/values/root_module/resources", resource)
    }

    fn kubemoor(&self, arguments: &str) -> Outcome {
        let sandbox = with_plan("healthy.json");
        ["prod", "staging"]
            .into_iter()
            .for_each(|name| sandbox.aws.add(name));
        sandbox.write("plan.json", self.0.to_string());
        sandbox.kubemoor(arguments).run()
    }

    fn guard(&self, flags: &str) -> Outcome {
        self.kubemoor(&format!("run {flags} -- terraform apply saved"))
    }

    fn explain(&self) -> Outcome {
        self.kubemoor("explain plan.json")
    }
}

#[test]
fn a_deferred_data_source_says_which_cluster_is_meant() {
    let _transcript = Transcript::start();
    for provider in ["kubernetes", "helm"] {
        let case = Case::deferred(provider, Some("staging"));
        case.guard("--cluster-name prod").exits(76).recorded();
        case.guard("--cluster-name staging").exits(0);
        case.explain().exits(76);
    }
}

#[test]
fn lost_resources_stop_the_apply_unless_the_state_or_the_user_vouches_for_the_context() {
    let _transcript = Transcript::start();
    for provider in ["kubernetes", "helm"] {
        let (case, flag) = (
            Case::deferred(provider, None),
            format!("--allow-fallback={provider}"),
        );
        case.guard("--cluster-name prod").exits(76).recorded();
        case.guard(&format!("--cluster-name prod {flag}")).exits(0);
        // Another provider's data source says nothing of this one's cluster.
        let beside = Case(case.0.clone()).having(cluster_in_state(
            "data.aws_eks_cluster.b",
            "https://prod.eks.test",
        ));
        beside.guard("--cluster-name prod").exits(76);
        let case = case.having(cluster_in_state(CLUSTER, "https://staging.eks.test"));
        case.guard("--cluster-name prod").exits(76);
        case.guard("--cluster-name staging").exits(0);
    }
}

#[test]
fn a_mistyped_name_with_a_placeholder_drops_no_release_but_a_new_cluster_may() {
    let _transcript = Transcript::start();
    let (case, flags) = (
        Case::deferred("helm", None),
        "--cluster-name prdo --if-absent=placeholder",
    );
    case.guard(flags).exits(76).recorded();
    case.planning(change(CLUSTER, &["create"]))
        .guard(flags)
        .exits(0);
}

#[test]
fn a_release_that_was_found_shows_that_helm_reached_its_cluster() {
    let _transcript = Transcript::start();
    let (case, both) = (
        Case::deferred("helm", None),
        "--cluster-name prod --cluster-name staging",
    );
    case.guard(both).exits(76).recorded();
    let found =
        json!({"address": "helm_release.b", "mode": "managed", "provider_name": "hashicorp/helm"});
    let case = case.having(found);
    case.guard(both).exits(0);
    case.explain().exits(0).recorded();
}

#[test]
fn a_variable_picks_one_instance_of_a_module() {
    let instance = |name: &str| format!("module.eks[\"{name}\"].aws_eks_cluster.this[0]");
    for (own, other) in [("prod", "staging"), ("staging", "prod")] {
        let mut case = Case::new("kubernetes", &["module.eks", "var.env"])
            .planning(change(&instance(own), &["delete", "create"]));
        for name in ["prod", "staging"] {
            case = case.having(cluster_in_state(
                &instance(name),
                &format!("https://{name}.eks.test"),
            ));
        }
        case.0["variables"] = json!({"env": {"value": own}});
        case.guard(&format!("--cluster-name {own} '{ALLOW}={}'", instance(own)))
            .exits(0);
        case.guard(&format!(
            "--cluster-name {other} '{ALLOW}={}'",
            instance(own)
        ))
        .exits(76);
    }
}

#[test]
fn neither_a_database_nor_a_private_address_is_taken_for_the_clusters_endpoint() {
    let replaced = |address| change(address, &["delete", "create"]);
    Case::new("kubernetes", &["module.eks"])
        .planning(replaced("module.eks.aws_db_instance.db"))
        .guard("--cluster-name prod")
        .exits(0);

    let mut private = replaced("aws_eks_cluster.c");
    private["change"]["after_unknown"] = json!({"private_cluster_config": true});
    Case::new(
        "kubernetes",
        &["aws_eks_cluster.c.private_cluster_config[0].private_endpoint"],
    )
    .having(cluster_in_state("aws_eks_cluster.c", "public.test"))
    .planning(private)
    .guard(&format!("--cluster-name prod {ALLOW}=aws_eks_cluster.c"))
    .exits(0);
}

#[test]
fn providers_whose_hosts_are_known_are_never_stopped() {
    let mut case = Case::new("kubernetes", &["module.eks.cluster_endpoint"]);
    let late = json!({"name": "kubernetes", "expressions": {"host": refers(&["time_sleep.ready.triggers"])}});
    case.0.pointer_mut(PROVIDERS).unwrap()["kubernetes.late"] = late;
    case.guard("--cluster-name prod").exits(0);
}

#[test]
fn a_destroy_with_a_cluster_left_out_is_stopped_unless_both_providers_are_vouched_for() {
    let mut case = Case::new("kubernetes", &["data.aws_eks_cluster.a.endpoint"])
        .having(cluster_in_state(
            "data.aws_eks_cluster.a",
            "https://prod.eks.test",
        ))
        .planning(change("kubernetes_namespace_v1.a", &["delete"]));
    let other = json!({"name": "kubernetes", "expressions": {"host": refers(&["data.aws_eks_cluster.b.endpoint"])}});
    case.0.pointer_mut(PROVIDERS).unwrap()["kubernetes.b"] = other;
    let flags = "--cluster-name prod --allow-fallback=kubernetes";
    case.guard(flags)
        .exits(76)
        .says("--allow-fallback=kubernetes.b");
    case.guard(&format!("{flags} --allow-fallback=kubernetes.b"))
        .exits(0);
}

#[test]
fn a_second_cluster_is_not_blamed_for_a_host_behind_a_local() {
    let map = json!({"address": "kubernetes_config_map_v1.a", "mode": "managed", "provider_name": "hashicorp/kubernetes"});
    let case = Case::new("kubernetes", &["local.host"])
        .having(map)
        .planning(change(CLUSTER, &["create"]));
    case.explain().exits(0).without_warning();
}

#[test]
fn what_needs_a_cluster_before_it_is_in_the_state_explains_a_failed_plan() {
    for address in ["kubernetes_manifest.m", "data.kubernetes_secret_v1.s"] {
        let mut case = Case::new("kubernetes", &["module.eks.cluster_endpoint"])
            .planning(change(CLUSTER, &["create"]))
            .with(
                "/configuration/root_module/resources",
                json!({"address": address, "provider_config_key": "kubernetes"}),
            );
        case.explain().exits(0);
        case.0["errored"] = json!(true);
        case.explain()
            .exits(76)
            .says(address)
            .says(&format!("terraform apply '-target={CLUSTER}'"));
    }
}
