//! `run` reads a healthy plan's outline from the plan's own file, whose format Terraform may change.

use crate::{project::*, support::*};

/// The config map is never created, so no API server is needed.
const CONFIGURATION: &str = r#"
terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}
variable "host" { default = "https://127.0.0.1:1" }
variable "apps" { default = 0 }
resource "terraform_data" "cluster" { input = var.host }
provider "kubernetes" { host = terraform_data.cluster.output }
resource "kubernetes_config_map_v1" "app" {
  count = var.apps
  metadata { name = "app" }
}
"#;

#[test]
fn only_a_plan_with_something_to_check_is_shown_and_every_apply_is() {
    for tool in TOOLS {
        let project = Project::new(tool, "ci-wrapper", Module::Quick);
        let sandbox = &project.sandbox;
        sandbox.sh("rm project/*").ok();
        sandbox.write("project/main.tf", CONFIGURATION);
        project.init();
        project.tf("apply -auto-approve").ok();
        let real = format!("{}/cluster/bin/{tool}", sandbox::tools());
        sandbox.script(tool, &format!("echo $1 >>~/calls; exec '{real}' \"$@\""));
        let calls = |arguments: &str, code| {
            sandbox.write("calls", "");
            project.run("", arguments).run().exits(code);
            sandbox.read("calls").replace('\n', " ")
        };

        assert_eq!(calls("plan -var apps=1 -detailed-exitcode", 2), "plan ");
        assert_eq!(calls("plan -var apps=1 -out=saved", 0), "plan ");
        // The apply then fails, as no API server is there.
        assert_eq!(calls("apply saved", 1), "show apply ");
        // The first leaves the host unknown, and the second replaces the cluster.
        for flag in [
            "-var host=https://127.0.0.1:2",
            "-replace=terraform_data.cluster",
        ] {
            assert_eq!(calls(&format!("plan {flag}"), 0), "plan show ", "{flag}");
        }
    }
}
