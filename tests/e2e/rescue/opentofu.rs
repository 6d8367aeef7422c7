//! The deletion of a cluster through what only OpenTofu has: `enabled`, and a provider's `for_each`.

use super::*;
use crate::{cures::lab::pasted_from, stack::*};

const APPLY: &str = "apply -auto-approve";
/// Its result has the key `token`.
const TOKEN_PROGRAM: &str = r#"program = ["sh", "-c", "kubemoor token --cluster-name prod -o json | tr -d ' \\n' | sed 's/.*\\(\"token\":\"[^\"]*\"\\).*/{\\1}/'"]"#;

/// Applied without kubemoor, so long ago that the token in the state has expired.
fn applied_stack(main: &str) -> Project {
    let variables = "variable \"cluster_settings\" {}\nvariable \"app\" {}\n";
    let project = stack(Engine::Tofu, &[variables, main].concat(), &[]);
    project.tf(APPLY).ok();
    project.change("terraform.tfstate", "k8s-aws-v1.", "k8s-aws-v1.expired");
    project
}

#[test]
fn a_module_and_a_token_are_no_longer_enabled() {
    let switch = "lifecycle { enabled = var.create }";
    let object = config_map("a", switch);
    let project = applied_stack(&format!(
        r#"
variable "create" {{ default = true }}
module "eks" {{
  source   = "../eks"
  settings = var.cluster_settings
  {switch}
}}
data "external" "token" {{
  {TOKEN_PROGRAM}
  query = {{ cluster = module.eks.cluster_id }}
  {switch}
}}
locals {{ host = module.eks != null ? module.eks.cluster_endpoint : null }}
provider "kubernetes" {{
  host                   = local.host
  cluster_ca_certificate = try(module.eks.cluster_ca, null)
  token                  = try(data.external.token.result.token, null)
}}
{object}"#
    ));
    let apply = format!("{APPLY} -var create=false");
    project.run("", &apply).run().exits(75).says(RESCUED);
    assert!(stands_at(&project, &PROD) && holds(&PROD, &project, "a"));
    let allow = format!("'--allow-cluster-replacement={EKS}'");
    project.run(&allow, &apply).ok().never_says("k8s-aws-v1");
    assert!(!stands_at(&project, &PROD) && !holds(&PROD, &project, "a"));
    assert_eq!(project.tf("state list").ok().stdout, "");
    assert_nothing_is_left(&project);
}

#[test]
fn a_for_each_loses_the_key_of_a_provider_and_its_cluster() {
    let object = config_map(
        "a",
        "for_each = var.clusters\nprovider = kubernetes.by_name[each.key]",
    );
    let project = applied_stack(&format!(
        r#"
variable "clusters" {{
  type    = map(object({{ note = string }}))
  default = {{ prod = {{ note = "" }} }}
}}
module "eks" {{
  source   = "../eks"
  for_each = var.clusters
  name     = each.key
  settings = var.cluster_settings
}}
data "external" "token" {{
  for_each = toset(keys(var.clusters))
  {TOKEN_PROGRAM}
  query = {{ cluster = module.eks[each.value].cluster_id }}
}}
provider "kubernetes" {{
  alias                  = "by_name"
  for_each               = var.clusters # The provider's own.
  host                   = module.eks[each.key].cluster_endpoint
  cluster_ca_certificate = module.eks[each.key].cluster_ca
  token                  = data.external.token[each.key].result.token
}}
{object}"#
    ));
    let (sandbox, main) = (&project.sandbox, project.sandbox.read("project/main.tf"));
    let cluster = r#"module.eks["prod"].local_file.this[0]"#;
    sandbox.write("project/a.auto.tfvars", "clusters = {}\n");

    // Nothing can take the place of a `.tofu` file, so the advice is to keep the key for one apply.
    let twin = sandbox.write("project/main.tofu", &main);
    let refused = project.run("", "plan").run().exits(1);
    refused.says("keep the key in the provider's `for_each`");
    project.change("main.tofu", "var.clusters # The", "toset([\"prod\"]) # The");
    project.run("", "plan").ok().says("2 to destroy");
    std::fs::remove_file(twin).unwrap();

    let failed = project.tf("plan").run().exits(1);
    sandbox.write("plan.log", failed.stdout + &failed.stderr);
    let report = project
        .command("kubemoor explain ../plan.log")
        .run()
        .exits(75);
    let cure = pasted_from(
        &report.says("has lost a key").stdout,
        "plan through kubemoor",
    );

    // A killed run has left its copy, which hides `main.tf`.
    let header = "# Written by `kubemoor run` for one plan (format 1). It holds no value, and may be deleted.\n";
    sandbox.write("project/main.tofu", header);
    sandbox
        .sh(&format!("cd project && {cure} -out=saved"))
        .ok()
        .says(RESCUED);
    project.run("", "apply saved").fails(75, cluster);
    assert!(stands_at(&project, &PROD) && holds(&PROD, &project, "a"));

    let allow = format!("'--allow-cluster-replacement={cluster}'");
    project.run(&allow, APPLY).ok().never_says("k8s-aws-v1");
    assert!(!stands_at(&project, &PROD) && !holds(&PROD, &project, "a"));
    assert!(!sandbox.path("project/main.tofu").exists());
    assert_eq!(sandbox.read("project/main.tf"), main);
    project.tf("plan -detailed-exitcode").ok();
}
