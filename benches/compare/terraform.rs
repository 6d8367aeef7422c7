//! `explain` on a large plan, and what `run` adds to a plan.

use crate::{
    measure::*,
    support::{sandbox::tools, *},
};

const CONFIGURATION: &str = r#"
provider "aws" {}
data "aws_eks_cluster" "prod" { name = "prod" }
data "aws_eks_cluster_auth" "prod" { name = "prod" }
provider "kubernetes" {
  host                   = data.aws_eks_cluster.prod.endpoint
  cluster_ca_certificate = base64decode(data.aws_eks_cluster.prod.certificate_authority[0].data)
  token                  = data.aws_eks_cluster_auth.prod.token
}
variable "apps" { default = 0 }
resource "aws_eks_access_entry" "app" {
  count         = var.apps
  cluster_name  = data.aws_eks_cluster.prod.name
  principal_arn = "arn:aws:iam::111122223333:role/app"
}
resource "kubernetes_config_map_v1" "app" {
  count = var.apps
  metadata { name = "app" }
}
resource "terraform_data" "job" {}
"#;

/// The config map is never created, so a plan needs no API server.
pub fn plans(sandbox: &Sandbox) {
    let mirror = format!(
        "provider_installation {{\n  filesystem_mirror {{ path = \"{}/cluster/plugins\" }}\n}}\n",
        tools()
    );
    sandbox.write(
        ".terraformrc",
        format!("disable_checkpoint = true\n{mirror}"),
    );
    sandbox.write("main.tf", CONFIGURATION);
    sandbox.command("terraform init").ok();
    sandbox.command("terraform apply -auto-approve").ok();
    for (more, work, says, rounds) in [
        ("", "only adds", "2 to add", 7),
        (
            " -replace=terraform_data.job",
            "also replaces",
            "1 to destroy",
            3,
        ),
    ] {
        let bare = format!("terraform plan -var apps=1{more}");
        let ours = format!("kubemoor run -- {bare}");
        let calls = calls_of_terraform(sandbox, &ours, says);
        let [ours, bare] = in_turns(rounds, [&ours, &bare], |command| {
            measure(sandbox, command, 1, None)
        });
        rows(
            &format!("`run -- terraform plan` that {work}; calls of Terraform: {calls}"),
            &ours,
            &[("the bare plan", bare)],
        );
    }
}

/// Counted in a run of its own, by a script that is first on PATH.
fn calls_of_terraform(sandbox: &Sandbox, command: &str, says: &str) -> usize {
    let log = sandbox.write("calls", "");
    let real = format!("{}/cluster/bin/terraform", tools());
    let script = format!("echo >>'{}'; exec '{real}' \"$@\"", log.display());
    sandbox.script("terraform", &script);
    sandbox.command(command).ok().says(says);
    std::fs::remove_file(sandbox.path("../bin/terraform")).unwrap();
    sandbox.read("calls").lines().count()
}

/// Many small resources, which leave the least to skip.
pub fn explain(sandbox: &Sandbox) {
    let mut plan: Value =
        serde_json::from_str(include_str!("../../tests/plans/healthy.json")).unwrap();
    let lists = [
        "/resource_changes",
        "/prior_state/values/root_module/child_modules/0/resources",
        "/planned_values/root_module/child_modules/0/resources",
    ];
    let models = lists.map(|list| plan.pointer(list).unwrap()[0].to_string());
    let count = 100_000_000 / models.iter().map(String::len).sum::<usize>() + 1;
    lists.iter().for_each(|list| {
        plan.pointer_mut(list)
            .unwrap()
            .as_array_mut()
            .unwrap()
            .push(json!(list))
    });
    let text = lists
        .iter()
        .zip(models)
        .fold(plan.to_string(), |text, (list, model)| {
            let copies: Vec<_> = (0..count)
                .map(|n| model.replacen("aws_auth\"", &format!("aws_auth[{n}]\""), 1))
                .collect();
            text.replace(&json!(list).to_string(), &copies.join(","))
        });
    sandbox.write("plan.json", &text);
    let [ours, baseline] = in_turns(5, ["kubemoor", "kubemoor-baseline"], |program| {
        measure(sandbox, &format!("{program} explain plan.json"), 1, None)
    });
    let work = format!("`explain`, a plan of {} MB", text.len() / 1_000_000);
    rows(&work, &ours, &[("commit 20093ac", baseline)]);
    let share = ours.mebibytes * f64::from(1 << 20) / text.len() as f64;
    row(
        "Peak memory of that",
        &format!("{:.0} MiB", ours.mebibytes),
        "",
        &format!("{:.0} % of the plan's size", share * 100.0),
    );
}
