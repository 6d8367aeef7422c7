//! A Terraform project made from one of the examples.

use crate::{
    clusters::{Cluster, machine, write_chart},
    support::{sandbox::tools, *},
};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const TOOLS: [&str; 2] = ["terraform", "tofu"];
pub const LOCALHOST: &str = "dial tcp 127.0.0.1:80";

/// Has the interface of `examples/cluster`, and plans in a second where the AWS provider takes ten.
const QUICK_CLUSTER: &str = r#"
variable "name" {}
variable "settings" {}
variable "present" { default = true }
locals {
  addons = try(var.settings.bootstrap_addons, true)
  at     = var.settings.servers["${var.name}-${local.addons}"]
}
resource "terraform_data" "this" {
  count            = var.present ? 1 : 0
  triggers_replace = local.addons
  input            = { name = var.name, endpoint = local.at.endpoint, ca = local.at.ca }
  provisioner "local-exec" { command = "eks POST clusters '${jsonencode(self.input)}'" }
  provisioner "local-exec" {
    when    = destroy
    command = "eks DELETE clusters/${self.input.name} '{}'"
  }
}
output "endpoint" { value = try(terraform_data.this[0].output.endpoint, null) }
output "ca" { value = try(terraform_data.this[0].output.ca, null) }
"#;

#[derive(PartialEq)]
pub enum Module {
    Quick,
    /// The example's own, with a real `aws_eks_cluster`.
    Real,
}

pub struct Project {
    pub sandbox: Sandbox,
    pub tool: &'static str,
    /// Unique, as the API servers are shared.
    pub app: String,
    settings: Value,
}

impl Project {
    /// EKS starts with no cluster.
    pub fn new(tool: &'static str, example: &str, module: Module) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let (mut sandbox, app) = (machine(), format!("app-{}", NEXT.fetch_add(1, Relaxed)));
        sandbox.aws.state().clusters.clear();
        sandbox
            .sh(&format!(
                "cp -r {0}/examples/{example} project && cp -r {0}/examples/cluster cluster",
                env!("CARGO_MANIFEST_DIR")
            ))
            .ok();
        if module == Module::Quick {
            sandbox.write("cluster/main.tf", QUICK_CLUSTER);
        }
        let call = "import os, sys, urllib.request as r; \
                    r.urlopen(r.Request(os.environ['AWS_ENDPOINT_URL'] + '/' + sys.argv[2], sys.argv[3].encode(), {'Authorization': 'Credential=AKIATF/', 'Content-Type': 'text/json'}, method=sys.argv[1]))";
        sandbox.script("eks", &format!("exec python -c \"{call}\" \"$@\""));
        let mirror = sandbox.write(
            "mirror.tfrc",
            format!(
                "provider_installation {{\n  filesystem_mirror {{ path = \"{}/cluster/plugins\" }}\n}}\n",
                tools()
            ),
        );
        sandbox.set("TF_CLI_CONFIG_FILE", mirror.display());
        sandbox.set("TF_CLI_ARGS", "-no-color");
        sandbox.set("CHECKPOINT_DISABLE", 1);
        sandbox.set("TERRAFORM", tool);
        sandbox.set("TF_VAR_app", &app);
        let settings =
            json!({"role_arn": aws::role("eks"), "subnet_ids": ["subnet-1", "subnet-2"]});
        let mut project = Self {
            sandbox,
            tool,
            app,
            settings,
        };
        project.set("bootstrap_addons", json!(true));
        project
    }

    /// The wrapper example with `more` beside it, applied on `prod`.
    pub fn applied(tool: &'static str, module: Module, more: &str) -> Self {
        let mut project = Self::new(tool, "ci-wrapper", module);
        project.sandbox.write("project/more.tf", more);
        write_chart(&project.sandbox, "project/chart");
        project.will_create(&crate::clusters::PROD, true);
        project.init();
        project.command("project/apply.sh").ok();
        project
    }

    /// OpenTofu finds a provider in the mirror only by its full address.
    pub fn init(&self) {
        let more =
            std::fs::read_to_string(self.sandbox.path("project/more.tf")).unwrap_or_default();
        for name in ["helm", "external"]
            .into_iter()
            .filter(|name| more.contains(&format!("\"{name}\"")))
        {
            let source = format!(
                "required_providers {{\n{name} = {{ source = \"registry.terraform.io/hashicorp/{name}\" }}"
            );
            self.change("main.tf", "required_providers {", &source);
        }
        self.tf("init").ok();
    }

    pub fn set(&mut self, key: &str, value: Value) {
        self.settings[key] = value;
        self.sandbox.write(
            "project/terraform.tfvars.json",
            json!({"cluster_settings": self.settings}).to_string(),
        );
    }

    /// Makes the next creation of this cluster's name give this API server.
    pub fn will_create(&mut self, cluster: &Cluster, bootstrap_addons: bool) {
        self.sandbox.aws.state().to_create.insert(
            cluster.name.to_owned(),
            (cluster.url.clone(), cluster.authority.pem()),
        );
        self.settings["servers"][format!("{}-{bootstrap_addons}", cluster.name)] =
            json!({"endpoint": cluster.url, "ca": cluster.authority.pem()});
        self.set("bootstrap_addons", json!(bootstrap_addons));
    }

    #[track_caller]
    pub fn change(&self, file: &str, from: &str, to: &str) {
        let (name, text) = (
            format!("project/{file}"),
            self.sandbox.read(&format!("project/{file}")),
        );
        assert!(text.contains(from), "no {from} in {text}");
        self.sandbox.write(&name, text.replace(from, to));
    }

    pub fn command(&self, line: &str) -> Run {
        self.sandbox
            .command(line)
            .directory(&self.sandbox.path("project"))
    }

    pub fn tf(&self, arguments: &str) -> Run {
        self.command(&format!("{} {arguments}", self.tool))
    }

    pub fn run(&self, flags: &str, arguments: &str) -> Run {
        self.command(&format!(
            "kubemoor run {flags} -- {} {arguments}",
            self.tool
        ))
    }

    /// An apply that names the cluster, which need not exist yet.
    pub fn apply_with_source(&self) -> Run {
        self.run(
            "--cluster-name prod --if-absent=placeholder",
            "apply -auto-approve -input=false",
        )
    }

    /// Asserts that a plan without kubemoor dials localhost, and explains the plan that it saved.
    #[track_caller]
    pub fn explain_failure(&self) -> Outcome {
        self.tf("plan -out=failed").run().exits(1).says(LOCALHOST);
        self.explain("failed")
    }

    pub fn explain(&self, plan: &str) -> Outcome {
        self.command(&format!(
            "kubemoor explain {plan} --terraform {}",
            self.tool
        ))
        .run()
    }

    pub fn config_map(&self) -> String {
        format!("configmap {}", self.app)
    }
}

/// A release, through a helm provider on this module's cluster. It needs a chart in `project/chart`.
pub fn helm_release(module: &str, more: &str) -> String {
    format!(
        r#"
provider "helm" {{
  kubernetes = {{
    host                   = module.{module}.endpoint
    cluster_ca_certificate = module.{module}.ca
    exec = {{ api_version = "client.authentication.k8s.io/v1beta1", command = "kubemoor", args = ["token", "--cluster-name", "prod"] }}
    {more}
  }}
}}
resource "helm_release" "app" {{
  name  = var.app
  chart = "./chart"
}}
"#
    )
}
