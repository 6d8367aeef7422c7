//! Where the state cannot help, `run` names the cause and a cure, and the cure works.

use super::*;
use crate::{stack::*, wording::*};

const WITH_A_SOURCE: &str = "put --cluster-name NAME or --context NAME before the `--`";

/// A kubeconfig can help this one, since its exec arguments are constant.
fn block() -> String {
    provider(
        "kubernetes",
        &CONNECTION.replace("module.cluster.name", "\"prod\""),
    )
}

fn pending(main: &str) -> Project {
    let mut project = applied(Engine::Terraform, Providers::New, main);
    project.will_create(&NEW_PROD, false);
    project
}

#[test]
fn no_block_and_a_missing_kubeconfig_are_named() {
    let project = applied(Engine::Terraform, Providers::New, &usual());
    let main = [MODULE_CALL, &config_map("a", "")].concat();
    project.sandbox.write("project/main.tf", &main);
    project.run("", "plan").run().exits(1).says(WITH_A_SOURCE);
    project
        .run("--cluster-name prod", "plan")
        .ok()
        .says("No changes");

    let block = provider("kubernetes", "config_path = \"gone\"");
    project.sandbox.write("project/main.tf", main + &block);
    let failed = project.run("", "plan").run().exits(1);
    assert!(
        failed
            .stderr
            .split("kubemoor cannot give")
            .nth(1)
            .unwrap()
            .contains("config_path")
    );
}

#[test]
fn a_cluster_that_is_not_in_the_state_is_not_guessed() {
    let project = applied(Engine::Terraform, Providers::New, &usual());
    project.tf(&format!("state rm {CLUSTER}")).ok();
    let failed = project.run("", "plan").run().exits(1);
    failed
        .never_says(PLANNING_AGAIN)
        .says("state rm kubernetes_config_map_v1.a");
    project.tf("state rm kubernetes_config_map_v1.a").ok();
    project.run("", "plan").ok();
}

#[test]
fn a_read_only_directory_needs_a_source() {
    let project = pending(&[MODULE_CALL, &block(), &config_map("a", "")].concat());
    let read_only = |flags: &str| {
        let run = format!("kubemoor run {flags} -- terraform -chdir=project plan -lock=false");
        let script = format!("mount --bind -o ro project project && {run}");
        project
            .sandbox
            .command("unshare --mount sh -c")
            .arg(&script)
            .run()
    };
    read_only("")
        .exits(1)
        .says("must be written beside the configuration")
        .says(WITH_A_SOURCE);
    read_only("--cluster-name prod")
        .exits(0)
        .says("must be replaced");

    STAGING.register(&project.sandbox);
    project.change(
        "main.tf",
        "\"--cluster-name\", \"prod\"",
        "\"--cluster-name\", \"staging\"",
    );
    read_only("--cluster-name staging")
        .exits(0)
        .says("provider `kubernetes` has no host in this plan, and fell back");
}

#[test]
fn a_dead_token_is_not_sent() {
    let token = r#"
resource "terraform_data" "token" {
  input            = file("token")
  triggers_replace = var.cluster_settings.bootstrap_addons
}
provider "kubernetes" {
  host                   = module.cluster.endpoint
  cluster_ca_certificate = module.cluster.ca
  token                  = terraform_data.token.output
}
"#;
    let main = [MODULE_CALL, token, &config_map("a", "")].concat();
    let mut project = written(Engine::Terraform, Providers::New, &main);
    let signed = project.sandbox.kubemoor("token --cluster-name prod").ok();
    project.sandbox.write("project/token", signed.token());
    project.tf("init").ok();
    project.tf("apply -auto-approve").ok();
    project.will_create(&NEW_PROD, false);
    let failed = project.run("", "plan").run().exits(1);
    failed
        .never_says(PLANNING_AGAIN)
        .says("replace `token` by an exec block");
    project.sandbox.write("project/main.tf", usual());
    project.run("", "plan").ok();
}

#[test]
fn a_deferred_data_source_is_rescued_only_while_its_arguments_stay() {
    let data = r#"
variable "app" {}
variable "cluster_settings" {}
variable "tag" { default = "a" }
variable "name" { default = "prod" }
resource "terraform_data" "tag" { input = var.tag }
data "external" "cluster" {
  program    = ["kubemoor", "external"]
  query      = { cluster_name = var.name }
  depends_on = [terraform_data.tag]
}
"#;
    let block = block()
        .replace(
            "module.cluster.endpoint",
            "data.external.cluster.result.host",
        )
        .replace(
            "module.cluster.ca",
            "data.external.cluster.result.cluster_ca_certificate",
        );
    let main = [data, &block, &config_map("a", "")].concat();
    let project = written(Engine::Terraform, Providers::New, &main);
    PROD.register(&project.sandbox);
    project.tf("init").ok();
    project.tf("apply -auto-approve").ok();
    let other = project.run("", "plan -var tag=b -var name=staging").run();
    other.exits(1).says("so it may name another cluster");
    project
        .run("", "apply -auto-approve -var tag=b")
        .ok()
        .says(RESCUED);
    project.run("", "destroy -auto-approve -var tag=c").ok();
    assert!(!holds(&PROD, &project, "a"));
}

#[test]
fn a_known_authority_before_the_cluster_exists_is_named() {
    let main = usual().replace("module.cluster.ca", "file(\"ca\")");
    let project = written(Engine::Terraform, Providers::New, &main);
    project.sandbox.write("project/ca", PROD.authority.pem());
    project.tf("init").ok();
    let target = format!("-target={CLUSTER}");
    project.run("", "plan").run().exits(1).says(&target);
    project.tf(&format!("apply -auto-approve {target}")).ok();
    project.run("", "plan").ok();
}

#[test]
fn a_rescue_changes_no_fileset_and_is_withdrawn_if_it_changes_anything_else() {
    let readers = r#"
locals { everything = fileset(path.module, "{*.tf,none}") }
resource "terraform_data" "image" {
  triggers_replace = [local.everything, fileset(path.module, "*.tf"), fileset(path.module, "none*")]
}
resource "terraform_data" "each" { for_each = fileset(path.module, "*.tf") }
"#;
    let own_file = ("project/kubemoor.tf", "# This one is the user's.\n");
    let project = pending_stack(Engine::Terraform, &(plain() + readers), &[own_file]);
    let planned = project.run("", "plan -out=saved").ok();
    planned.says("1 to add, 0 to change, 1 to destroy");
    project.tf("apply saved").ok();
    assert!(stands_at(&project, &NEW_PROD));

    let listing = r#"
data "external" "listing" { program = ["sh", "-c", "echo \"{\\\"count\\\": \\\"$(ls *.tf | wc -l)\\\"}\""] }
resource "terraform_data" "archive" { triggers_replace = data.external.listing.result.count }
"#;
    let project = pending_stack(Engine::Terraform, &(plain() + listing), &[]);
    let allowed = format!("--allow-cluster-replacement={EKS}");
    let refused = project.run(&allowed, "apply -auto-approve");
    refused.ends(1, "also changes `terraform_data.archive`");
    assert!(stands_at(&project, &PROD));

    project.change("main.tf", "ls *.tf", "ls *.tf | grep -v '^kubemoor'");
    let followed = project.run(&allowed, "apply -auto-approve").ok();
    followed.says("1 added, 0 changed, 1 destroyed");
}
