//! `explain` on a large plan, and what `run` adds to a healthy one.

use crate::{
    measure::*,
    support::{sandbox::tools, *},
};

const CONFIGURATION: &str = r#"
resource "terraform_data" "cluster" { input = "https://prod.eks.test" }
provider "kubernetes" { host = terraform_data.cluster.output }
resource "kubernetes_config_map_v1" "app" {
  metadata { name = "app" }
}
"#;

/// The config map is not created yet, so the plan needs no API server.
pub fn healthy_plan(sandbox: &Sandbox) {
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
        .command("terraform apply -auto-approve -target=terraform_data.cluster")
        .ok();
    let plan = |prefix: &str| measure(sandbox, &format!("{prefix}terraform plan"), 2, None);
    let (ours, bare, _) = in_turns(3, || (plan("kubemoor run -- "), plan("")));
    sandbox.command("terraform plan -out=saved").ok();
    let show = measure(sandbox, "terraform show -json saved", 3, None);
    row(
        "A healthy `run -- terraform plan`",
        &time(&ours),
        &format!(
            "the bare plan {}; `show -json` {}",
            time(&bare),
            time(&show)
        ),
        &format!("{:.0} ms more", ours.milliseconds - bare.milliseconds),
    );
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
        format!("{}, {:.0} MiB", time(&measured), measured.mebibytes),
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
