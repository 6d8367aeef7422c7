//! The shapes that a provider's block comes in.

use super::*;

const RELEASE: &str =
    "resource \"helm_release\" \"app\" {\n name = var.app\n chart = \"./chart\"\n}\n";
const ONLY_THE_CLUSTER: &str = "1 to add, 0 to change, 1 to destroy";

fn helm_releases_are_not_created_again(engine: Engine, providers: Providers) {
    let settings = match providers {
        Providers::Old => format!("kubernetes {{{CONNECTION}}}"),
        Providers::New => format!(
            "kubernetes = {{{}}}",
            CONNECTION.replace("exec {", "exec = {")
        ),
    };
    let main = [MODULE_CALL, &provider("helm", &settings), RELEASE].concat();
    let mut project = applied(engine, providers, &main);
    project.will_create(&NEW_PROD, false);
    project
        .run("", "plan")
        .ok()
        .says(RESCUED)
        .says(ONLY_THE_CLUSTER);
    project.run("", "destroy -auto-approve").ok();
    assert!(!holds(&PROD, &project, "chart"));
}

on_each!(helm_releases_are_not_created_again:
    terraform = Terraform New, old_terraform = OldTerraform Old, tofu = Tofu Old);

fn the_kubectl_provider_is_cured(engine: Engine, providers: Providers) {
    let manifest = r#"resource "kubectl_manifest" "settings" {
  yaml_body = jsonencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = var.app, namespace = "default" } })
}
"#;
    let block = provider("kubectl", &format!("load_config_file = false{CONNECTION}"));
    let mut project = applied(engine, providers, &[MODULE_CALL, &block, manifest].concat());
    project.will_create(&NEW_PROD, false);
    for source in ["", "--cluster-name prod"] {
        project
            .run(source, "plan")
            .ok()
            .says(RESCUED)
            .says(ONLY_THE_CLUSTER);
    }
}

on_each!(the_kubectl_provider_is_cured:
    terraform = Terraform New, old_terraform = OldTerraform New, tofu = Tofu New);

fn two_clusters_never_see_each_others_credentials(engine: Engine, providers: Providers) {
    let staging = r#"
module "staging" {
  source   = "../cluster"
  name     = "staging"
  settings = var.cluster_settings
}
locals { staging = module.staging }
provider "kubernetes" {
  alias                  = "staging"
  host                   = local.staging.endpoint
  cluster_ca_certificate = <<-PEM
    ${local.staging.ca}
  PEM
  dynamic "exec" {
    for_each = [local.staging.name]
    content {
      api_version = "client.authentication.k8s.io/v1beta1"
      command     = "kubemoor"
      args = [
        "token", # with a comment
        "--cluster-name", exec.value,
      ]
    }
  }
}
"#;
    let main = usual() + staging + &config_map("b", "provider = kubernetes.staging");
    let mut project = written(engine, providers, &main);
    let person = project.app.replace('-', "");
    project.sandbox.use_keys(&person);
    project.will_create(&STAGING, true);
    project.tf("init").ok();
    project
        .run("", "apply -auto-approve")
        .ok()
        .never_says("kubemoor:");
    project.will_create(&STAGING, false);
    project.will_create(&PROD, false);
    // A config map that was looked for on the other cluster would be planned again.
    project
        .run("", "plan")
        .ok()
        .says("2 to add, 0 to change, 2 to destroy");
    for (cluster, other) in [(&PROD, "staging"), (&STAGING, "prod")] {
        let is_for_other =
            |token: &String| verifier::verify(token, other) == Ok(aws::user(&person));
        assert!(!cluster.tokens().iter().any(is_for_other));
    }
}

on_each!(two_clusters_never_see_each_others_credentials:
    terraform = Terraform New, old_terraform = OldTerraform Old, tofu = Tofu New);

#[test]
fn a_block_in_json_is_cured() {
    let main = [MODULE_CALL, &config_map("a", "")].concat();
    let mut project = written(Engine::Terraform, Providers::New, &main);
    let block = json!({"provider": {"kubernetes": {
        "host": "${module.cluster.endpoint}",
        "cluster_ca_certificate": "${module.cluster.ca}",
        "exec": [{"api_version": "client.authentication.k8s.io/v1beta1", "command": "kubemoor",
            "args": ["token", "--cluster-name", "${module.cluster.name}"]}],
    }}});
    project
        .sandbox
        .write("project/provider.tf.json", block.to_string());
    project.tf("init").ok();
    project.tf("apply -auto-approve").ok();
    project.will_create(&NEW_PROD, false);
    let outside = project
        .sandbox
        .kubemoor("run -- terraform -chdir=project plan");
    outside.ok().says(ONLY_THE_CLUSTER);
}

#[test]
fn a_provider_that_moves_on_from_a_deleted_cluster_stays_on_its_new_one() {
    let green = "module \"green\" {\n source = \"../cluster\"\n name = \"staging\"\n settings = var.cluster_settings\n}\n";
    let choice = |name: &str| format!("coalesce(module.cluster.{name}, module.green.{name})");
    let connection = ["endpoint", "ca", "name"]
        .iter()
        .fold(CONNECTION.to_owned(), |text, name| {
            text.replace(&format!("module.cluster.{name}"), &choice(name))
        });
    let main = [
        MODULE_CALL,
        green,
        &provider("kubernetes", &connection),
        &config_map("a", ""),
    ];
    let mut project = written(Engine::Terraform, Providers::New, &main.concat());
    project.will_create(&STAGING, true);
    project.tf("init").ok();
    project.tf("apply -auto-approve").ok();
    let allow = format!("--allow-cluster-replacement={CLUSTER} --allow-fallback=kubernetes");
    project
        .run(&allow, "apply -auto-approve -var present=false")
        .ok();
    assert!(holds(&STAGING, &project, "a"));
}
