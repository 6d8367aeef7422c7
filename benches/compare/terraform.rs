//! `explain` on a large plan, and what `run` adds to a plan.

use crate::{
    measure::*,
    support::{sandbox::tools, *},
};

const CONFIGURATION: &str = r#"
resource "terraform_data" "cluster" { input = "https://prod.eks.test" }
provider "kubernetes" { host = terraform_data.cluster.output }
variable "apps" {}
resource "kubernetes_config_map_v1" "app" {
  count = var.apps
  metadata { name = "app" }
}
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
    sandbox
        .command("terraform apply -auto-approve -var apps=0")
        .ok();
    for (apps, work, says) in [
        (0, "with no changes", "No changes"),
        (1, "with changes", "1 to add"),
    ] {
        let bare = format!("terraform plan -var apps={apps}");
        let [ours, baseline] =
            ["kubemoor", "kubemoor-baseline"].map(|program| format!("{program} run -- {bare}"));
        let calls = calls_of_terraform(sandbox, &ours, says);
        let [ours, bare, baseline] = in_turns(9, [&ours, &bare, &baseline], |command| {
            measure(sandbox, command, 1, None)
        });
        rows(
            &format!("`run -- terraform plan` {work}; calls of Terraform: {calls}"),
            &ours,
            &[("the bare plan", bare), ("the baseline", baseline)],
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
    let (measured, size) = (
        measure(sandbox, "kubemoor explain plan.json", 3, None),
        text.len() as f64 / f64::from(1 << 20),
    );
    let (ours, share) = (
        format!("{measured}, {:.0} MiB", measured.mebibytes),
        measured.mebibytes / size,
    );
    let work = format!("`explain`, a plan of {} MB", text.len() / 1_000_000);
    row(
        &work,
        &ours,
        "",
        &format!("{:.0} % of its size", share * 100.0),
    );
}
