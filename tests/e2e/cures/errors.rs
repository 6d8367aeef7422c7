//! Errors that the real provider prints about its exec plugin, its credentials and its server.

use super::lab::*;
use crate::{
    clusters::PROD,
    rescue::{self, Engine, Providers},
    support::*,
};

const AUTHORITY: &str = "  cluster_ca_certificate = var.ca\n";
const VERSION: &str = r#"api_version = "client.authentication.k8s.io/v1alpha1""#;

#[test]
fn each_fault_of_a_provider_block_is_named_until_the_apply_works() {
    let provider = "provider \"kubernetes\" {\n  host = var.host\n}\n";
    let lab = Lab::new("terraform", &[provider, CONFIG_MAP]);
    lab.tf("init").ok();
    let fails_with = |kind: &str| {
        let apply = lab
            .sandbox
            .sh("terraform apply -auto-approve >apply.log 2>&1");
        apply.run().exits(1);
        let report = lab.explain("apply.log --output json").exits(76).json();
        assert_eq!(
            report["findings"][0]["kind"],
            kind,
            "{}",
            lab.sandbox.read("apply.log")
        );
        lab.explain("apply.log")
    };

    fails_with("unknown-authority").says("sets no cluster_ca_certificate");
    lab.change("var.host\n", &format!("var.host\n{AUTHORITY}"));

    fails_with("no-credentials").says("no token, client certificate or exec block");
    let exec = format!(
        "exec {{\n{VERSION}\ncommand = \"absent\"\nargs = [\"token\", \"--cluster-name\", \"prod\", \"--profile\", \"gone\"]\n}}\n"
    );
    lab.change(AUTHORITY, &format!("{AUTHORITY}{exec}"));

    let report = fails_with("exec-api-version");
    lab.change(VERSION, &pasted(&report, "in the exec block"));

    fails_with("exec-plugin-failed").says("`absent` of provider `kubernetes` is not installed");
    lab.change("\"absent\"", "\"true\"");

    fails_with("exec-plugin-failed").says("`true` of provider `kubernetes` printed no credentials");
    lab.change("\"true\"", "\"kubemoor\"");

    let apply = || lab.sandbox.kubemoor("run -- terraform apply -auto-approve");
    let failed = apply().run().exits(1);
    failed.says("the AWS profile `gone` does not exist");
    lab.change(", \"--profile\", \"gone\"", "");
    apply().ok();
    assert!(lab.has_config_map());
}

#[test]
fn converge_makes_the_resource_that_replaces_a_hosts_data_source() {
    let source = "data \"terraform_remote_state\" \"cluster\" {\n  backend = \"local\"\n  config = { path = \"cluster.tfstate\" }\n  defaults = { host = var.host, ca = var.ca }\n}\n";
    let (before, after) = (
        "data.terraform_remote_state.cluster.outputs",
        "terraform_data.cluster.output",
    );
    let variable = "variable \"note\" {}\n";
    let mut lab = Lab::new(
        "terraform",
        &[
            source,
            &PROVIDER.replace(after, before),
            CONFIG_MAP,
            variable,
        ],
    );
    lab.sandbox
        .write("cluster.tfstate", r#"{"version": 4, "outputs": {}}"#);
    lab.tf("init").ok();
    lab.tf("apply -auto-approve -var note=a").ok();
    lab.change(source, CLUSTER);
    lab.change(before, after);

    // The cure works only if it repeats the variable.
    lab.sandbox.set("TF_INPUT", 0);
    let failed = lab
        .sandbox
        .kubemoor("run -- terraform plan -var 'note=a b'");
    let failed = failed.run().exits(1);
    let cure = pasted_from(&failed.stderr, "takes the place of a data source");
    let applied = lab.sandbox.sh(&format!("{cure} -auto-approve")).ok();
    applied.says("the stages have left no resource to change");
    assert!(lab.has_config_map());
    lab.tf("plan -detailed-exitcode -var note=a").ok();
}

#[test]
fn kubectl_reads_its_file_without_load_config_file() {
    let main = r#"
variable "app" {}
variable "cluster_settings" {}
provider "kubectl" {
  config_path      = "../kubeconfig"
  load_config_file = false
}
resource "kubectl_manifest" "a" {
  yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "${var.app}-a", namespace = "default" } })
}
"#;
    let project = rescue::written(Engine::Terraform, Providers::New, main);
    let kubeconfig = PROD.kubeconfig(json!({"token": "SECRET-static-prod"}));
    project.sandbox.write("kubeconfig", kubeconfig.to_string());
    project.tf("init").ok();
    let failed = project.run("", "apply -auto-approve").run().exits(1);
    failed.says("remove `load_config_file = false`");
    project.change("main.tf", "load_config_file = false", "");
    project.tf("apply -auto-approve").ok();
    assert!(rescue::holds(&PROD, &project, "a"));
}
