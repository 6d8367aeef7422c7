//! The guard of `run`, and several clusters.

use crate::{clusters::*, project::*, support::*, wording::*};

const BOTH: &str = "--cluster-name prod --cluster-name staging --if-absent=placeholder";
const ALLOW: &str = "--allow-cluster-replacement=module.prod.terraform_data.this --allow-cluster-replacement=module.staging.terraform_data.this";

#[test]
fn the_replacement_of_a_real_cluster_is_stopped_before_any_delete() {
    for tool in TOOLS {
        let mut project = Project::applied(tool, Module::Real, "");
        project.will_create(&NEW_PROD, false);
        let stopped = |run: Run| {
            run.run().exits(75).says("`module.cluster.aws_eks_cluster.this`, because `bootstrap_self_managed_addons` cannot change")
        };
        let outside = |arguments: &str| {
            project.sandbox.kubemoor(&format!(
                "run --cluster-name prod -- {tool} -chdir=project {arguments}"
            ))
        };
        stopped(outside("apply").env("TF_CLI_ARGS_apply", "-auto-approve"));
        outside("plan -out=saved").ok();
        stopped(outside("apply saved"));
        assert!(project.sandbox.aws.calls("DeleteCluster").is_empty());

        project.change(
            "../cluster/main.tf",
            "  vpc_config {",
            "  lifecycle { ignore_changes = [bootstrap_self_managed_addons] }\n  vpc_config {",
        );
        project.command("project/apply.sh").ok().says("0 destroyed");
    }
}

#[test]
fn variables_reach_both_the_plan_and_the_apply() {
    for tool in TOOLS {
        let project = Project::applied(tool, Module::Quick, "");
        project.sandbox.write(
            "project/more.tf",
            r#"
variable "plain" {}
variable "fleeting" {
  type      = string
  ephemeral = true
}
resource "terraform_data" "note" {
  provisioner "local-exec" { command = "echo ${var.plain} ${var.fleeting} >note" }
}"#,
        );
        project
            .sandbox
            .write("project/loses.auto.tfvars", "plain = \"loses\"");
        let apply = format!(
            "{tool} apply -auto-approve -var plain=a -var-file=<(echo 'fleeting = \"b\"') -target terraform_data.note -lock-timeout=5s"
        );
        project
            .command("bash -c")
            .arg(&format!("kubemoor run --cluster-name prod -- {apply}"))
            .ok();
        assert_eq!(project.sandbox.read("project/note"), "a b\n");
        project
            .sandbox
            .write("project/more.tf", "variable \"plain\" {}");
        project
            .run("--cluster-name prod", "apply -auto-approve -var plain=c")
            .ok();

        project.sandbox.write(
            "project/more.tf",
            "variable \"plain\" {}\noutput \"plain\" { value = var.plain }",
        );
        let escaped = |run: Run| {
            run.env(
                "TF_CLI_ARGS_apply",
                r#"-auto-approve -var "plain=a\.b"'\c'\ #d"#,
            )
            .ok()
        };
        escaped(project.tf("apply"));
        escaped(project.run("--cluster-name prod", "apply")).says("No changes");
    }
}

#[test]
fn one_signal_lets_terraform_stop_gracefully() {
    let project = Project::applied("terraform", Module::Quick, "");
    project.sandbox.write("project/more.tf", "resource \"terraform_data\" \"slow\" {\n provisioner \"local-exec\" { command = \"touch started; sleep 60\" }\n}");
    let running = project.command("project/apply.sh").spawn();
    eventually("the apply runs", || {
        project.sandbox.path("project/started").exists()
    });
    rustix::process::kill_process_group(running.pid(), rustix::process::Signal::INT).unwrap();
    running
        .finish()
        .exits(1)
        .says("Interrupt received")
        .never_says("Two interrupts");
}

/// Both clusters exist, and the next plan replaces both, so neither host is known.
fn two_clusters(tool: &'static str, person: &str, more: &str) -> Project {
    let mut project = Project::new(tool, "several-clusters", Module::Quick);
    project.sandbox.use_keys(person);
    project.sandbox.write("project/more.tf", more);
    write_chart(&project.sandbox, "project/chart");
    [&*PROD, &*STAGING]
        .into_iter()
        .for_each(|cluster| project.will_create(cluster, true));
    project.init();
    project.run(BOTH, "apply -auto-approve").ok();
    [&*PROD, &*STAGING]
        .into_iter()
        .for_each(|cluster| project.will_create(cluster, false));
    project
}

#[test]
fn two_named_clusters_never_see_each_others_requests_even_if_one_is_left_out() {
    for tool in TOOLS {
        let project = two_clusters(tool, tool, "");
        // A config map that was looked for on the other cluster would be planned again.
        project
            .run(&format!("{BOTH} {ALLOW}"), "apply -auto-approve")
            .ok()
            .says("2 to add, 0 to change, 2 to destroy");
        for (cluster, other) in [(&PROD, "staging"), (&STAGING, "prod")] {
            let tokens = cluster.tokens();
            let ours = |name| {
                tokens
                    .iter()
                    .filter(|token| verifier::verify(token, name) == Ok(aws::user(tool)))
                    .count()
            };
            assert!(
                ours(cluster.name) > 0 && ours(other) == 0,
                "{}: {} {}",
                cluster.name,
                ours(cluster.name),
                ours(other)
            );
        }

        let again = "apply -auto-approve -replace=module.staging.terraform_data.this[0]";
        project
            .run(&format!("--cluster-name prod {ALLOW}"), again)
            .run()
            .exits(76)
            .says("asks for the context `staging`");
        // The cluster that is left out gets its values from the state, and not the other's context.
        project.change("main.tf", "  config_context ", "  # config_context ");
        project
            .run(&format!("--cluster-name prod {ALLOW}"), again)
            .ok()
            .says("1 to add, 0 to change, 1 to destroy");
    }
}

#[test]
fn a_left_out_cluster_behind_a_deferred_data_source_loses_nothing_from_the_state() {
    const STAGING_TOO: &str = r#"
variable "tag" { default = "a" }
resource "terraform_data" "tag" { input = var.tag }
data "external" "staging" {
  program    = ["kubemoor", "external", "--cluster-name", "staging"]
  depends_on = [terraform_data.tag]
}
provider "kubernetes" {
  alias                  = "staging"
  host                   = data.external.staging.result.host
  cluster_ca_certificate = data.external.staging.result.cluster_ca_certificate
}
resource "kubernetes_config_map_v1" "staging" {
  provider = kubernetes.staging
  metadata { name = "${var.app}-staging" }
}"#;
    for tool in TOOLS {
        let project = Project::applied(tool, Module::Quick, "");
        STAGING.register(&project.sandbox);
        project.sandbox.write("project/more.tf", STAGING_TOO);
        project.init();
        // With no exec block of its own, the provider is let in wherever it falls back to.
        project
            .run("--cluster-name staging", "apply -auto-approve")
            .ok();
        project
            .run("--cluster-name prod", "apply -auto-approve -var tag=b")
            .run()
            .exits(1)
            .says(PLANNING_AGAIN)
            .says("Unauthorized");
        project
            .tf("state list")
            .ok()
            .says("kubernetes_config_map_v1.staging");
    }
}

#[test]
fn helm_releases_are_not_created_again_for_want_of_a_context() {
    for tool in TOOLS {
        let project = two_clusters(tool, "alice", &helm_release("prod", ""));
        let applied = project.run(&format!("{BOTH} {ALLOW}"), "apply -auto-approve");
        applied.ok().says("2 to add, 0 to change, 2 to destroy");
    }
}

#[test]
fn a_snapshots_static_token_reaches_no_other_host() {
    let project = Project::applied("terraform", Module::Quick, "");
    project.sandbox.write(
        ".kube/config",
        STAGING
            .kubeconfig(json!({"token": "SECRET-for-staging-only"}))
            .to_string(),
    );
    project
        .run("--context staging", "plan")
        .ok()
        .says("No changes");
    let text = project.sandbox.read("project/main.tf");
    project.change(
        "main.tf",
        &text[text.find("  exec {").unwrap()..text.find("}\n\nresource").unwrap()],
        "",
    );
    project
        .run("--context staging", "plan")
        .run()
        .exits(1)
        .says("exit code 67");
    assert!(
        !PROD
            .tokens()
            .iter()
            .any(|token| token.contains("staging-only"))
    );
}
