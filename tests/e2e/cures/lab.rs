//! A small configuration on the real API server, and the text to paste out of a report.

use crate::{
    clusters::{PROD, machine, write_chart},
    support::{sandbox::tools, *},
};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const LOCALHOST: &str = "dial tcp 127.0.0.1:80";

/// Stands for a cluster, and plans in a moment where the AWS provider takes ten seconds.
pub const CLUSTER: &str = r#"
resource "terraform_data" "cluster" {
  input            = { host = var.host, ca = var.ca, name = "prod" }
  triggers_replace = "first"
}
"#;

pub const PROVIDER: &str = r#"
provider "kubernetes" {
  host                   = terraform_data.cluster.output.host
  cluster_ca_certificate = terraform_data.cluster.output.ca
  exec {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "kubemoor"
    args        = ["token", "--cluster-name", "prod"]
  }
}
"#;

pub const CONFIG_MAP: &str = r#"
resource "kubernetes_config_map_v1" "app" {
  metadata { name = var.app }
}
"#;

const VARIABLES: &str = "variable \"host\" {}\nvariable \"ca\" {}\nvariable \"app\" {}\n";

pub struct Lab {
    pub sandbox: Sandbox,
    pub tool: &'static str,
    /// Unique, as the API server is shared.
    pub app: String,
}

impl Lab {
    /// The pieces become `main.tf`, in the sandbox's home.
    pub fn new(tool: &'static str, pieces: &[&str]) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let app = format!("cure-{}", NEXT.fetch_add(1, Relaxed));
        let mut sandbox = machine();
        let mirror = format!(
            "provider_installation {{\n  filesystem_mirror {{ path = \"{}/cluster/plugins\" }}\n}}\n",
            tools()
        );
        let mirror = sandbox.write("mirror.tfrc", mirror);
        sandbox.set("TF_CLI_CONFIG_FILE", mirror.display());
        sandbox.set("TF_CLI_ARGS", "-no-color");
        sandbox.set("CHECKPOINT_DISABLE", 1);
        sandbox.set("TF_VAR_host", &PROD.url);
        sandbox.set("TF_VAR_ca", PROD.authority.pem());
        sandbox.set("TF_VAR_app", &app);
        write_chart(&sandbox, "chart");
        let main = pieces.concat();
        // OpenTofu finds a provider in the mirror only by its full address.
        let used = ["kubernetes", "helm", "aws", "external"]
            .into_iter()
            .filter(|name| main.contains(&format!("\"{name}")));
        let sources: Vec<_> = used
            .map(|name| {
                format!("{name} = {{ source = \"registry.terraform.io/hashicorp/{name}\" }}\n")
            })
            .collect();
        sandbox.write(
            "setup.tf",
            format!(
                "{VARIABLES}terraform {{\nrequired_providers {{\n{}}}\n}}\n",
                sources.concat()
            ),
        );
        sandbox.write("main.tf", main);
        Self { sandbox, tool, app }
    }

    pub fn applied(tool: &'static str, pieces: &[&str]) -> Self {
        let lab = Self::new(tool, pieces);
        lab.tf("init").ok();
        lab.tf("apply -auto-approve").ok();
        lab
    }

    /// Puts one more set of programs first on PATH.
    pub fn prefer(&mut self, set: &str) {
        let path = format!("{}/{set}/bin:{}", tools(), self.sandbox.variables["PATH"]);
        self.sandbox.set("PATH", path);
    }

    pub fn tf(&self, arguments: &str) -> Run {
        self.sandbox.command(&format!("{} {arguments}", self.tool))
    }

    #[track_caller]
    pub fn change(&self, from: &str, to: &str) {
        let text = self.sandbox.read("main.tf");
        assert!(text.contains(from), "no {from} in {text}");
        self.sandbox.write("main.tf", text.replace(from, to));
    }

    pub fn explain(&self, arguments: &str) -> Outcome {
        self.sandbox.kubemoor(&format!("explain {arguments}")).run()
    }

    pub fn doctor(&self) -> Outcome {
        self.sandbox
            .kubemoor("doctor --offline --cluster-name prod")
            .run()
    }

    /// Asserts that a plan fails with this error, and explains the plan that it saved.
    #[track_caller]
    pub fn explain_failure(&self, error: &str) -> Outcome {
        self.tf("plan -out=failed").run().exits(1).says(error);
        self.explain("failed")
    }

    /// Asserts that a plan works, and that `explain` has nothing to say about it.
    #[track_caller]
    pub fn is_cured(&self) {
        self.tf("plan -out=cured").ok();
        let report = self.explain("cured").exits(0);
        assert!(report.stdout.starts_with("ok: "), "{report}");
    }

    /// Runs the command that a report prints under the cure with these words.
    #[track_caller]
    pub fn paste(&self, report: &Outcome, words: &str) -> Run {
        self.sandbox.sh(&pasted(report, words))
    }

    pub fn has_config_map(&self) -> bool {
        PROD.has(&format!("configmap {}", self.app))
    }
}

/// The lines that `explain` sets in under the cure with these words.
#[track_caller]
pub fn pasted(report: &Outcome, words: &str) -> String {
    pasted_from(&report.stdout, words)
}

#[track_caller]
pub fn pasted_from(report: &str, words: &str) -> String {
    let is_the_cure = |line: &str| line.starts_with("  cure: ") && line.contains(words);
    let below = report.lines().skip_while(|line| !is_the_cure(line)).skip(1);
    let lines: Vec<_> = below
        .map_while(|line| line.strip_prefix("      "))
        .collect();
    assert!(
        !lines.is_empty(),
        "no cure with `{words}` has text to paste\n{report}"
    );
    lines.join("\n")
}
