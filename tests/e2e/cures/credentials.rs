//! A provider that reaches its cluster, and is refused. The cluster does not admit `stranger`.

use super::lab::*;
use crate::support::*;

#[test]
fn an_exec_block_takes_the_place_of_a_token_in_a_saved_plan() {
    let providers = r#"
data "aws_eks_cluster_auth" "this" { name = local.name }
locals {
  name = "prod"
}
provider "kubernetes" {
  host                   = var.host
  cluster_ca_certificate = var.ca
  token = data.aws_eks_cluster_auth.this.token
}
provider "helm" {
  kubernetes = {
    host                   = var.host
    cluster_ca_certificate = var.ca
    token = data.aws_eks_cluster_auth.this.token
  }
}
resource "helm_release" "app" {
  name  = var.app
  chart = "./chart"
}
"#;
    let lab = Lab::new("terraform", &[providers, CONFIG_MAP]);
    lab.tf("init").ok();
    // A stranger's token stands for one that has expired between the plan and the apply.
    let plan = || {
        let key = aws::key_of("stranger");
        lab.tf("plan -out=saved")
            .env("AWS_SECRET_ACCESS_KEY", aws::secret_of(&key))
            .env("AWS_ACCESS_KEY_ID", key)
            .ok()
    };
    plan();
    let report = lab
        .explain("saved")
        .exits(0)
        .says("expires after 15 minutes")
        .never_says("ok:");
    lab.sandbox
        .sh("terraform apply saved >apply.log 2>&1")
        .run()
        .exits(1);
    lab.explain("apply.log")
        .exits(76)
        .says("this is why you see Unauthorized");

    for (provider, indent) in [("helm", "\n    "), ("kubernetes", "\n  ")] {
        let at = report
            .stdout
            .find(&format!("warning: provider `{provider}`"))
            .unwrap();
        let cure = pasted_from(&report.stdout[at..], "replace `token`");
        lab.change(
            &format!("{indent}token = data.aws_eks_cluster_auth.this.token"),
            &format!("\n{cure}"),
        );
    }
    plan();
    lab.tf("apply saved").ok();
    assert!(lab.has_config_map());
    lab.doctor().exits(0).never_says("main.tf");
}

#[test]
fn googles_exec_plugin_takes_the_place_of_its_token() {
    let token = "token = data.google_client_config.this.access_token";
    let provider = format!(
        "provider \"kubernetes\" {{\nhost = var.host\ncluster_ca_certificate = var.ca\n{token}\n}}\n"
    );
    let lab = Lab::new("terraform", &[&provider, CONFIG_MAP]);
    // The data source is left out once it is unused, as its provider takes seconds to start.
    let source = lab
        .sandbox
        .write("google.tf", "data \"google_client_config\" \"this\" {}\n");
    let report = lab.doctor().exits(0).says("expires after an hour");
    let (_, block) = report.stdout.split_once("exec {").unwrap();
    lab.change(
        token,
        &format!("exec {{{}}}", block.split_once('}').unwrap().0),
    );
    std::fs::remove_file(source).unwrap();

    let credential = json!({
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "kind": "ExecCredential",
        "status": {"token": "SECRET-static-prod"},
    });
    let plugin =
        format!("[ \"$*\" = --use_application_default_credentials ] && echo '{credential}'");
    lab.sandbox.script("gke-gcloud-auth-plugin", &plugin);
    lab.tf("init").ok();
    lab.tf("apply -auto-approve").ok();
    assert!(lab.has_config_map());
}

#[test]
fn the_exec_block_gets_the_aws_providers_role_and_loses_the_token_beside_it() {
    let aws_provider =
        "variable \"role\" {}\nprovider \"aws\" {\n  assume_role { role_arn = var.role }\n}\n";
    let provider = PROVIDER
        .replace("terraform_data.cluster.output", "var")
        .replace("  exec {", "  token = \"stale\"\n  exec {");
    let mut lab = Lab::new("terraform", &[aws_provider, &provider, CONFIG_MAP]);
    lab.sandbox.use_keys("stranger");
    lab.sandbox.set("TF_VAR_role", aws::role("deploy"));
    lab.doctor()
        .exits(0)
        .says("sets both `token` and `exec`")
        .says("does not assume");
    lab.tf("init").ok();
    lab.sandbox
        .sh("terraform apply -auto-approve >apply.log 2>&1")
        .run()
        .exits(1);
    let report = lab
        .explain("apply.log")
        .exits(76)
        .says("this is why you see Unauthorized")
        .says("remove `token`");

    lab.change("  token = \"stale\"\n", "");
    lab.change(
        "\"prod\"]",
        &format!("\"prod\", {}]", pasted(&report, "the end of `args`")),
    );
    lab.tf("apply -auto-approve").ok();
    assert!(lab.has_config_map());
    lab.doctor().exits(0).never_says("main.tf");
}

#[test]
fn exec_arguments_from_a_resource_that_changes_are_cured_by_run() {
    let provider = PROVIDER
        .replace("terraform_data.cluster.output", "var")
        .replace("\"prod\"]", "terraform_data.cluster.output.name]");
    let lab = Lab::applied("terraform", &[CLUSTER, &provider, CONFIG_MAP]);
    lab.change("\"first\"", "\"second\"");
    let report = lab
        .explain_failure("exit code 64")
        .exits(76)
        .says("the exec arguments");
    lab.paste(&report, "from the state").ok().says("1 to add");

    lab.sandbox
        .sh("terraform plan >plan.log 2>&1")
        .run()
        .exits(1);
    lab.explain("plan.log").exits(76).says("arrives empty");
}

#[test]
fn a_token_from_a_resource_that_changes_is_cured_by_run() {
    let hcl = r#"
resource "terraform_data" "token" { input = { value = "SECRET-static-prod", note = "first" } }
provider "kubernetes" {
  host                   = var.host
  cluster_ca_certificate = var.ca
  token                  = terraform_data.token.output.value
}
"#;
    let lab = Lab::applied("terraform", &[hcl, CONFIG_MAP]);
    lab.change("\"first\"", "\"second\"");
    let report = lab
        .explain_failure("system:anonymous")
        .exits(76)
        .says("`token`")
        .keeps_secrets();
    lab.paste(&report, "from the state")
        .ok()
        .says("1 to change");
}
