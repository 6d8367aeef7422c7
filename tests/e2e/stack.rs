//! A module shaped like terraform-aws-eks, and what the tests put around it.

use crate::{
    clusters::*,
    project::*,
    rescue::*,
    support::{sandbox::tools, *},
};

pub const EKS: &str = "module.eks.local_file.this[0]";

/// A file stands for the cluster: every Terraform has that resource, it plans in a moment, and a
/// refresh finds out that it was deleted by hand.
const MODULE: &str = r#"
terraform {
  required_providers {
    local = { source = "registry.terraform.io/hashicorp/local" }
  }
}
variable "name" { default = "prod" }
variable "create" { default = true }
variable "settings" {}
locals {
  create = var.create
  server = var.settings.servers["${var.name}-${var.name != "prod" || var.settings.bootstrap_addons}"]
}
resource "local_file" "this" {
  count    = local.create ? 1 : 0
  filename = "../cloud/${var.name}.json"
  content  = jsonencode(merge(local.server, { name = var.name, file = "../cloud/${var.name}.json" }))
}
locals {
  made = try(local_file.this[0].id == "" ? null : jsondecode(local_file.this[0].content), null)
}
output "cluster_id" { value = try(local.made.file, "") }
output "cluster_name" { value = try(local.made.name, "") }
output "cluster_endpoint" { value = try(local.made.endpoint, null) }
output "cluster_ca" { value = try(local.made.ca, null) }
"#;

pub const EKS_CALL: &str = r#"
variable "cluster_settings" {}
variable "app" {}
variable "create" { default = true }
module "eks" {
  source   = "../eks"
  create   = var.create
  settings = var.cluster_settings
}
"#;

/// The body of a provider block, from a value with the module's outputs.
pub fn connection(outputs: &str) -> String {
    format!(
        r#"
  host                   = {outputs}.cluster_endpoint
  cluster_ca_certificate = {outputs}.cluster_ca
  exec {{
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "kubemoor"
    args        = ["token", "--cluster-name", {outputs}.cluster_name]
  }}
"#
    )
}

/// The call, a provider on it, and the config map `a`.
pub fn plain() -> String {
    let provider = provider("kubernetes", &connection("module.eks"));
    [EKS_CALL, &provider, &config_map("a", "")].concat()
}

/// Initialised, with further files by their path in the sandbox.
pub fn stack(engine: Engine, main: &str, files: &[(&str, &str)]) -> Project {
    let project = written(engine, Providers::New, main);
    project.sandbox.write("eks/main.tf", MODULE);
    for (name, text) in files {
        project.sandbox.write(name, text);
    }
    project.tf("init").ok();
    project
}

/// Applied without kubemoor. The next plan replaces the cluster.
pub fn pending_stack(engine: Engine, main: &str, files: &[(&str, &str)]) -> Project {
    let mut project = stack(engine, main, files);
    project.tf("apply -auto-approve").ok();
    project.will_create(&NEW_PROD, false);
    project
}

/// Whether `prod` is there, and is this API server.
pub fn stands_at(project: &Project, cluster: &Cluster) -> bool {
    let made = std::fs::read_to_string(project.sandbox.path("cloud/prod.json"));
    made.is_ok_and(|made| made.contains(&cluster.url))
}

/// A kubeconfig for `staging`, as a developer may have in KUBE_CONFIG_PATH.
pub fn leave_staging_in_the_environment(project: &mut Project) {
    let config = STAGING.kubeconfig(json!({"token": "SECRET-static-staging"}));
    let path = project.sandbox.write("staging.json", config.to_string());
    project.sandbox.set("KUBE_CONFIG_PATH", path.display());
}

/// Imitates the wrapper of `hashicorp/setup-terraform`, which no registry has: it passes no stdin,
/// copies stdout and the exit code into the step's outputs, and turns 2 into 0.
pub fn install_setup_terraform(project: &mut Project) {
    let sandbox = &mut project.sandbox;
    let wrapper = r#"out=$("$TERRAFORM_CLI_PATH/terraform-bin" "$@" </dev/null)
code=$?
printf '%s\n' "$out"
printf 'stdout<<END\n%s\nEND\nexitcode=%s\n' "$out" "$code" >>"$GITHUB_OUTPUT"
[ "$code" = 0 ] || [ "$code" = 2 ]"#;
    sandbox.script("terraform", wrapper);
    let real = format!("exec {}/cluster/bin/terraform \"$@\"", tools());
    sandbox.script("terraform-bin", &real);
    sandbox.set("TERRAFORM_CLI_PATH", sandbox.path("../bin").display());
    sandbox.set("GITHUB_OUTPUT", sandbox.write("outputs", "").display());
}
