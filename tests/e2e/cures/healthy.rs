//! Configurations about which `explain` and `doctor` must have nothing to say.

use super::lab::*;
use crate::{
    clusters::{PROD, STAGING},
    project::{Module, Project},
    support::*,
};

#[track_caller]
fn is_healthy(lab: &Lab) {
    lab.doctor()
        .exits(0)
        .says("Terraform files")
        .never_says("warning");
    lab.tf("init").ok();
    lab.is_cured();
    lab.sandbox.sh("terraform apply cured >apply.log 2>&1").ok();
    lab.explain("apply.log").exits(0).says("ok: ");
    lab.is_cured();
}

#[test]
fn a_cluster_with_its_workloads_in_a_module_behind_an_alias_and_locals() {
    let provider = PROVIDER
        .replace("terraform_data.cluster.output", "local.cluster")
        .replace("  host  ", "  alias = \"prod\"\n  host  ");
    let call = r#"
locals {
  cluster = terraform_data.cluster.output
}
module "apps" {
  source    = "./apps"
  app       = var.app
  providers = { kubernetes = kubernetes.prod }
}
"#;
    let lab = Lab::new("terraform", &[CLUSTER, &provider, call]);
    lab.sandbox.write(
        "apps/main.tf",
        format!("variable \"app\" {{}}\n{CONFIG_MAP}"),
    );
    is_healthy(&lab);
}

#[test]
fn a_kubeconfig_that_exists() {
    let lab = Lab::new(
        "terraform",
        &[
            "provider \"kubernetes\" {\n  config_path = \"~/.kube/config\"\n}\n",
            CONFIG_MAP,
        ],
    );
    lab.sandbox.kubemoor("config add --cluster-name prod").ok();
    is_healthy(&lab);
}

#[test]
fn helm_with_a_static_token_from_a_variable() {
    let helm = r#"
variable "token" {
  default   = "SECRET-static-prod"
  sensitive = true
}
provider "helm" {
  kubernetes = { host = var.host, cluster_ca_certificate = var.ca, token = var.token }
}
resource "helm_release" "app" {
  name  = var.app
  chart = "./chart"
}
"#;
    is_healthy(&Lab::new("terraform", &[helm]));
}

#[test]
fn the_plan_of_every_example() {
    for example in [
        "ci-wrapper",
        "exec-block",
        "hosted-runner",
        "several-clusters",
    ] {
        let mut project = Project::new("terraform", example, Module::Quick);
        for cluster in [&*PROD, &*STAGING] {
            project.will_create(cluster, true);
        }
        if example == "exec-block" {
            PROD.register(&project.sandbox);
        }
        project
            .sandbox
            .sh(&format!(
                "mkdir -p project/bin && ln -s {} project/bin/kubemoor",
                sandbox::BINARY
            ))
            .ok();
        project.tf("init").ok();
        if example == "several-clusters" {
            let both = "--cluster-name prod --cluster-name staging --if-absent=placeholder";
            project.run(both, "plan -out=saved").ok();
        } else {
            project.tf("plan -out=saved").ok();
        }
        project.explain("saved").exits(0).says("ok: ");
    }
}
