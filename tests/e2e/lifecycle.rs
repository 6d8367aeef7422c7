//! The examples, from creation to destruction.

use crate::{clusters::*, project::*, support::*};

#[test]
fn the_exec_block_works_under_both_api_versions_and_doctor_shows_what_terraform_hides() {
    let project = Project::new("terraform", "exec-block", Module::Real);
    PROD.register(&project.sandbox);
    project.init();
    for version in ["v1", "v1beta1"] {
        project.tf(&format!("apply -auto-approve -var api_version=client.authentication.k8s.io/{version} -var app=exec-{version}")).ok();
        assert!(PROD.has(&format!("configmap exec-{version}")));
    }
    project.change(
        "main.tf",
        "var.cluster_name]",
        "var.cluster_name, \"--profile\", \"gone\"]",
    );
    project
        .tf("plan")
        .run()
        .exits(1)
        .says("kubemoor failed with exit code 65")
        .never_says("does not exist");
    project
        .command("kubemoor doctor")
        .run()
        .says("exit code 65")
        .says("the AWS profile `gone` does not exist");
}

fn lifecycle(tool: &'static str, example: &str, module: Module, saved: bool) {
    let address = if module == Module::Real {
        "module.cluster.aws_eks_cluster.this"
    } else {
        "module.cluster.terraform_data.this"
    };
    let (mut project, wrapped) = (Project::new(tool, example, module), example == "ci-wrapper");
    if !wrapped {
        project
            .sandbox
            .sh("mkdir project/bin && mv ../bin/kubemoor project/bin")
            .ok();
    }
    project.will_create(&PROD, true);
    project.init();
    let one_run = |project: &Project, allow: &str, mode: &str| {
        let command = |arguments: &str| {
            if wrapped {
                project.run(
                    &format!("--cluster-name prod --if-absent=placeholder {allow}"),
                    arguments,
                )
            } else {
                project.tf(arguments)
            }
        };
        if !saved {
            return command(&format!("apply -auto-approve {mode}")).ok();
        }
        command(&format!("plan -out=saved {mode}")).ok();
        let empty = tempfile::tempdir().unwrap();
        command("apply saved")
            .env("HOME", empty.path().display())
            .ok()
    };
    one_run(&project, "", "");
    assert!(PROD.has(&project.config_map()));

    project.change(
        "main.tf",
        "  metadata {",
        "  data = { changed = \"yes\" }\n  metadata {",
    );
    one_run(&project, "", "").says("1 changed");
    PROD.kubectl(&format!("get {} -o yaml", project.config_map()))
        .ok()
        .says("changed");

    // A resource that is new in the same run must land on the new cluster, and only there.
    project.will_create(&NEW_PROD, false);
    project.sandbox.write(
        "project/new.tf",
        "resource \"kubernetes_config_map_v1\" \"new\" {\n  metadata { name = \"${var.app}-new\" }\n}\n",
    );
    one_run(
        &project,
        &format!("--allow-cluster-replacement={address}"),
        "",
    )
    .says("1 destroyed");
    let new = format!("{}-new", project.config_map());
    assert!(NEW_PROD.has(&new) && !PROD.has(&new));
    one_run(&project, "", "");
    assert!(NEW_PROD.has(&project.config_map()));
    let state = project.sandbox.read("project/terraform.tfstate");
    assert!(!state.contains("SECRET") && !state.contains("k8s-aws-v1"));

    one_run(&project, "", "-destroy");
    assert!(
        !NEW_PROD.has(&project.config_map()) && project.sandbox.aws.state().clusters.is_empty()
    );
}

macro_rules! lifecycles {
    ($($name:ident: $tool:literal $example:literal $module:ident $saved:literal,)*) => {
        $(#[test]
        fn $name() {
            lifecycle($tool, $example, Module::$module, $saved);
        })*
    };
}

lifecycles! {
    terraform_under_run_with_auto_approve: "terraform" "ci-wrapper" Quick false,
    terraform_under_run_with_saved_plans: "terraform" "ci-wrapper" Quick true,
    terraform_with_external_and_auto_approve: "terraform" "hosted-runner" Quick false,
    terraform_with_external_and_saved_plans: "terraform" "hosted-runner" Quick true,
    tofu_under_run_with_auto_approve: "tofu" "ci-wrapper" Quick false,
    tofu_under_run_with_saved_plans: "tofu" "ci-wrapper" Quick true,
    tofu_with_external_and_auto_approve: "tofu" "hosted-runner" Quick false,
    tofu_with_external_and_saved_plans: "tofu" "hosted-runner" Quick true,
    a_real_cluster_resource_under_run: "terraform" "ci-wrapper" Real false,
    a_real_cluster_resource_with_external: "terraform" "hosted-runner" Real false,
}

#[test]
fn the_recipe_without_a_binary_with_explain_as_its_guard() {
    let mut project = Project::new("terraform", "no-binary", Module::Real);
    let role = format!(
        "provider \"aws\" {{\nassume_role {{ role_arn = \"{}\" }}\n}}\n",
        aws::role("eks")
    );
    project.sandbox.write("project/aws.tf", role);
    project.will_create(&PROD, true);
    project.init();
    project.tf("apply -auto-approve").ok();
    assert!(PROD.has(&project.config_map()));

    project.will_create(&NEW_PROD, false);
    let new = "resource \"kubernetes_config_map_v1\" \"new\" {\nmetadata { name = \"${var.app}-new\" }\n}\n";
    project.sandbox.write("project/new.tf", new);
    project.tf("plan -out=saved").ok();
    project.explain("saved").exits(75);
    project.tf("apply saved").ok();
    let new = format!("{}-new", project.config_map());
    assert!(NEW_PROD.has(&new) && !PROD.has(&new));
}

#[test]
fn eight_clusters_whose_provisioners_share_one_file_leave_it_complete() {
    for tool in TOOLS {
        let project = Project::new(tool, "cluster", Module::Quick);
        (0..8).for_each(|n| project.sandbox.aws.add(&format!("c{n}")));
        project.sandbox.write("project/main.tf", r#"
resource "terraform_data" "entry" {
  count = 32
  provisioner "local-exec" { command = "kubemoor config add --cluster-name c${count.index % 8} --alias a${count.index}" }
}"#);
        project.tf("apply -auto-approve -parallelism=32").ok();
        let config = project.command("kubectl config view -o json").ok().json();
        assert_eq!(
            ["clusters", "users", "contexts"].map(|list| files::names(&config, list).len()),
            [8, 8, 32]
        );
    }
}
