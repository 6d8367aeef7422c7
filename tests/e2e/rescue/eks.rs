//! A real `aws_eks_cluster`, in a module shaped like the usual one, behind `assume_role`.

use super::*;

const MODULE: &str = r#"
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
variable "create" {}
variable "name" {}
variable "settings" {}
locals { create = var.create }
resource "aws_eks_cluster" "this" {
  count                         = local.create ? 1 : 0
  name                          = var.name
  role_arn                      = var.settings.role_arn
  bootstrap_self_managed_addons = var.settings.bootstrap_addons
  vpc_config { subnet_ids = var.settings.subnet_ids }
}
output "cluster_name" { value = try(aws_eks_cluster.this[0].name, "") }
output "cluster_endpoint" { value = try(aws_eks_cluster.this[0].endpoint, null) }
output "cluster_certificate_authority_data" { value = try(aws_eks_cluster.this[0].certificate_authority[0].data, null) }
"#;

const MAIN: &str = r#"
variable "cluster_settings" {}
variable "app" {}
variable "create" { default = true }
variable "name" { default = "prod" }
provider "aws" {
  assume_role {
    role_arn     = var.cluster_settings.role_arn
    session_name = var.app
  }
}
module "eks" {
  source   = "../eks"
  create   = var.create
  name     = var.name
  settings = var.cluster_settings
}
data "aws_eks_cluster_auth" "this" {
  name       = "prod"
  depends_on = [module.eks]
}
provider "kubernetes" {
  host                   = module.eks.cluster_endpoint
  cluster_ca_certificate = try(base64decode(module.eks.cluster_certificate_authority_data), null)
  token                  = data.aws_eks_cluster_auth.this.token
}
"#;

fn on_a_real_cluster(engine: Engine, providers: Providers) -> Project {
    let objects = config_map("a", "count = var.create ? 1 : 0");
    applied_on_eks(engine, providers, &objects)
}

fn applied_on_eks(engine: Engine, providers: Providers, objects: &str) -> Project {
    let project = written(engine, providers, &[MAIN, objects].concat());
    project.sandbox.write("eks/main.tf", MODULE);
    let aws = "required_providers {\naws = { source = \"registry.terraform.io/hashicorp/aws\" }";
    project.change("versions.tf", "required_providers {", aws);
    project.tf("init").ok();
    project.tf("apply -auto-approve").ok();
    project
}

#[test]
fn a_cluster_that_gets_a_new_name_is_read_with_a_token_for_its_old_one() {
    let project = on_a_real_cluster(Engine::Terraform, Providers::New);
    let rename = |subcommand: &str| project.run("", &format!("{subcommand} -var name=staging"));
    project.change("main.tf", "name       = \"prod\"", "name = var.name");
    let refused = rename("plan").run().exits(1);
    refused.says("`data.aws_eks_cluster_auth.this` takes the new name from a variable");

    // The advice, followed.
    project.change(
        "main.tf",
        "name = var.name\n  depends",
        "name = module.eks.cluster_name\n  depends",
    );
    let stopped = rename("apply -auto-approve").run().exits(75);
    stopped
        .says("1 to add, 0 to change, 1 to destroy")
        .never_says("Unauthorized");

    let exec = "exec {\napi_version = \"client.authentication.k8s.io/v1\"\ncommand = \"kubemoor\"\nargs = [\"token\", \"--cluster-name\", var.name]\n}";
    let token = "token                  = data.aws_eks_cluster_auth.this.token";
    project.change("main.tf", token, exec);
    rename("plan").ok().says(RESCUED);
}

#[test]
fn a_deferred_ephemeral_token_does_not_drop_helms_releases() {
    let helm = r#"
variable "revision" { default = "1" }
resource "terraform_data" "nodes" { input = var.revision }
data "aws_eks_cluster" "this" {
  name       = "prod"
  depends_on = [module.eks, terraform_data.nodes]
}
ephemeral "aws_eks_cluster_auth" "this" { name = terraform_data.nodes.output == "" ? "" : "prod" }
provider "helm" {
  kubernetes = {
    host                   = data.aws_eks_cluster.this.endpoint
    cluster_ca_certificate = base64decode(data.aws_eks_cluster.this.certificate_authority[0].data)
    token                  = ephemeral.aws_eks_cluster_auth.this.token
  }
}
resource "helm_release" "app" {
  name  = var.app
  chart = "./chart"
}
"#;
    let project = applied_on_eks(Engine::Terraform, Providers::New, helm);
    let apply = || project.run("", "apply -auto-approve -var revision=2");
    apply().ends(76, "no unknown argument");

    // The advice, followed.
    project.change(
        "main.tf",
        "terraform_data.nodes.output == \"\" ? \"\" : ",
        "",
    );
    apply().ok().says("0 added, 1 changed, 0 destroyed");
}

fn a_real_cluster_with_a_deferred_token(engine: Engine, providers: Providers) {
    let mut project = on_a_real_cluster(engine, providers);
    // The stored token stops working, as it would after 15 minutes.
    project.change("terraform.tfstate", "k8s-aws-v1.", "k8s-aws-v1.expired");

    project.will_create(&NEW_PROD, false);
    if engine != Engine::Terraform {
        let stopped = project.run("", "apply -auto-approve").run().exits(75);
        stopped
            .says("1 to add, 0 to change, 1 to destroy")
            .never_says("k8s-aws-v1");
        assert!(project.sandbox.aws.calls("DeleteCluster").is_empty());
        return;
    }
    let bare = project.tf("plan").run().exits(1);
    let cured = project.run("", "plan").ok().never_says("k8s-aws-v1");
    let names = |text: &str| {
        let text = text.replace(&format!("{}-a", project.app), "app");
        text.replace("_v1.a[0]", "_v1.app")
    };
    let [bare, cured] = [bare, cured].map(|outcome| names(&outcome.to_string()));
    crate::readme::assert_the_readme_shows(&bare, &cured);

    let allow = "--allow-cluster-replacement=module.eks.aws_eks_cluster.this[0]";
    project
        .run(allow, "apply -auto-approve -var create=false")
        .ok();
    assert!(!holds(&PROD, &project, "a"));
}

on_each!(a_real_cluster_with_a_deferred_token:
    terraform = Terraform New, old_terraform = OldTerraform Old, tofu = Tofu New);
