//! Ways in which an apply once got around the guard, or a provider read another cluster.

use crate::{clusters::*, rescue::*, stack::*, support::*, wording::*};

const APPLY: &str = "apply -auto-approve";

/// The flag that a stop offers.
fn offered_flag(stopped: &Outcome) -> String {
    let mut words = stopped.stderr.split_whitespace();
    let flag = words.find(|word| word.contains("--allow-cluster-replacement="));
    flag.unwrap().to_owned()
}

#[test]
fn helms_settings_in_a_local_do_not_hide_the_cluster() {
    let helm = r#"
locals {
  access = {
    host                   = module.eks.cluster_endpoint
    cluster_ca_certificate = module.eks.cluster_ca
    token                  = "SECRET-static-prod"
  }
}
provider "helm" { kubernetes = local.access }
resource "helm_release" "app" {
  name  = var.app
  chart = "./chart"
}
"#;
    let project = pending_stack(Engine::Terraform, &[EKS_CALL, helm].concat(), &[]);
    project.run("", APPLY).ends(75, EKS).keeps_secrets();
    assert!(stands_at(&project, &PROD));
}

#[test]
fn every_instance_key_is_read_as_terraform_spells_it() {
    let pieces = [
        "%",
        "$",
        "${",
        "%{",
        "}",
        "\t",
        "\n",
        "\"",
        "\\",
        ".",
        "]",
        "@",
        " ",
        "a",
        "é",
        "\u{1}",
        "\u{200b}",
        "\u{1f600}",
    ];
    let mut random = fastrand::Rng::with_seed(19);
    let mut key = |number| {
        let some = (0..random.usize(1..4)).map(|_| random.choice(pieces).unwrap());
        format!("{number:02}{}", some.collect::<String>())
    };
    let keys: Vec<_> = (0..60).map(&mut key).collect();
    let literal = |key: &str| {
        json!(key)
            .to_string()
            .replace("${", "$${")
            .replace("%{", "%%{")
    };
    let mut main = format!(
        "variable \"cluster_settings\" {{}}\nvariable \"keys\" {{}}\nvariable \"round\" {{ default = 1 }}\n\
         resource \"terraform_data\" \"cluster\" {{\nfor_each = toset(var.keys)\ntriggers_replace = var.round\ninput = {}\n}}\n",
        json!(PROD.url)
    );
    // HCL has no way to write a `$` or a `%` just before its own opening.
    let can_be_written = |key: &&String| !key.contains("$${") && !key.contains("%%{");
    let used: Vec<_> = keys.iter().filter(can_be_written).collect();
    let hosts = used
        .iter()
        .map(|key| format!("terraform_data.cluster[{}].output", literal(key)));
    let hosts = hosts.collect::<Vec<_>>().join(", ");
    main += &provider("kubernetes", &format!("host = coalesce({hosts})"));
    let project = written(Engine::Terraform, Providers::New, &main);
    (project.sandbox).write(
        "project/keys.auto.tfvars.json",
        json!({"keys": keys}).to_string(),
    );
    project.tf("init").ok();
    project.tf(APPLY).ok();
    project.tf("plan -var round=2 -out=saved").ok();

    let shown = project.tf("show -json saved").ok().json();
    let mut allowed = project.command("kubemoor explain saved");
    for change in shown["resource_changes"].as_array().unwrap() {
        let address = change["address"].as_str().unwrap();
        allowed = allowed.arg(&format!("--allow-cluster-replacement={address}"));
    }
    let report = project
        .command("kubemoor explain saved -o json")
        .run()
        .exits(75);
    assert_eq!(
        report.json()["findings"].as_array().unwrap().len(),
        used.len()
    );
    allowed.ok();
}

#[test]
fn a_saved_plan_is_guarded_wherever_it_was_made() {
    let project = pending_stack(Engine::Terraform, &plain(), &[]);
    PROD.register(&project.sandbox);
    let makefile =
        "all:\n\tterraform plan -out=p\n\tterraform apply p\napply:\n\tterraform apply p\n";
    project.sandbox.write("project/Makefile", makefile);
    let make = |goal| project.command(&format!("kubemoor run --cluster-name prod -- make {goal}"));
    make("all").ends(2, "Error 75");
    make("apply").ends(2, "Error 75");
    assert!(stands_at(&project, &PROD));
}

#[test]
fn a_saved_plan_is_judged_by_the_files_that_it_holds() {
    let through_a_local = plain().replace("module.eks.cluster_endpoint", "local.host")
        + "resource \"terraform_data\" \"job\" {}\n";
    let local = (
        "project/locals.tf",
        "locals { host = module.eks.cluster_endpoint }",
    );
    let mut project = pending_stack(Engine::Terraform, &through_a_local, &[local]);
    project.run("", "plan -out=replaces").ok();
    project.will_create(&PROD, true);
    project
        .tf("plan -replace=terraform_data.job -out=harmless")
        .ok();

    project.change(
        "locals.tf",
        "module.eks.cluster_endpoint",
        "\"https://a.test\"",
    );
    project.run("", "apply replaces").ends(75, EKS);
    project.command("rm main.tf locals.tf").ok();
    project.run("", "apply harmless").ok();
}

#[test]
fn a_destroy_is_consent_only_for_its_targets_and_ends_as_a_destroy() {
    let subnet = "resource \"terraform_data\" \"subnet\" {}\n";
    let main = plain().replace(
        "create   =",
        "depends_on = [terraform_data.subnet]\ncreate =",
    );
    let project = stack(Engine::Terraform, &(main + subnet), &[]);
    project.tf("workspace new blue").ok();
    project.tf(APPLY).ok();
    let of_subnet = project.run("", "destroy -auto-approve -target=terraform_data.subnet");
    of_subnet.ends(75, NOT_TARGETED);
    let with_empty_word = "destroy -auto-approve -target=terraform_data.subnet ''";
    project.run("", with_empty_word).ends(75, EKS);
    assert!(stands_at(&project, &PROD));

    let destroyed = project
        .run("", "destroy -target=module.eks")
        .stdin("yes\n")
        .ok();
    let destroyed = destroyed.says("all resources in workspace \"blue\"?");
    assert_eq!(
        destroyed.stdout.matches("complete!").count(),
        1,
        "{destroyed}"
    );
    let stream = project.run("", "destroy -auto-approve -json").ok().stdout;
    let last = stream.lines().rfind(|line| line.contains("change_summary"));
    let summary: Value = serde_json::from_str(last.unwrap()).unwrap();
    assert_eq!(summary["changes"]["operation"], "destroy");
}

#[test]
fn the_offered_flag_fits_one_cluster_once_and_a_bare_one_stops_at_the_second() {
    let mut project = written(Engine::Terraform, Providers::New, &usual());
    project.sandbox.script("eks", "true");
    project.tf("init").ok();
    project
        .sandbox
        .sh("cp -a project dev && echo 'app = \"holes-dev\"' >dev/own.auto.tfvars")
        .ok();
    let script = "set -e\nfor root in dev project; do terraform -chdir=$root apply -auto-approve \"$@\"; done\n";
    project.sandbox.write("both.sh", script);
    project.sandbox.command("sh both.sh").ok();
    project.will_create(&NEW_PROD, false);
    project
        .sandbox
        .sh("cp project/terraform.tfvars.json dev")
        .ok();
    let both = |flag: &str| {
        project
            .sandbox
            .sh(&format!("kubemoor run {flag} -- sh both.sh"))
            .run()
    };

    let flag = offered_flag(&both("").exits(75));
    both(&flag)
        .exits(75)
        .says("Apply complete!")
        .says("was for another cluster");

    let bare = |more: &str| {
        let flags = format!("--allow-cluster-replacement='{CLUSTER}' {more}");
        let line = format!("kubemoor run {flags} -- sh both.sh '-replace={CLUSTER}'");
        project.sandbox.sh(&line).run()
    };
    let stopped = bare("").exits(75);
    assert_eq!(stopped.stdout.matches("Apply complete!").count(), 1);
    let offered = stopped.stderr.split_whitespace().last().unwrap();
    bare(offered).exits(0);
}

#[test]
fn a_terraform_that_is_started_by_its_path_gets_nothing_from_the_source() {
    let exec = &connection("module.eks")[connection("module.eks").find("  exec {").unwrap()..];
    let main = plain().replace(exec, "token = var.token\n") + "variable \"token\" {}\n";
    let token = ("project/a.auto.tfvars", "token = \"SECRET-static-prod\"");
    let project = pending_stack(Engine::Terraform, &main, &[token]);
    PROD.register(&project.sandbox);
    let run = |flags: &str, script: &str| {
        let run = project.command(&format!(
            "kubemoor run --cluster-name prod {flags} -- sh -c"
        ));
        run.arg(script).run()
    };
    let by_path = format!("{}/cluster/bin/terraform {APPLY}", sandbox::tools());
    run("", &by_path)
        .exits(1)
        .says("did-not-come-through-kubemoor");
    let without_token = by_path + " -var token=";
    run("", &without_token).exits(1).says("--no-guard");
    assert!(stands_at(&project, &PROD));

    run(
        "",
        r#"kubectl --kubeconfig "$KUBE_CONFIG_PATH" get namespaces"#,
    )
    .exits(0);
    run("--no-guard", &without_token).exits(0);
    assert!(stands_at(&project, &NEW_PROD));
}

#[test]
fn the_kubectl_provider_does_not_fall_back_to_the_default_kubeconfig() {
    let block = provider(
        "kubectl",
        "host = module.eks.cluster_endpoint\ncluster_ca_certificate = module.eks.cluster_ca\ntoken = \"SECRET-static-${module.eks.cluster_name}\"",
    );
    let manifest = |name: &str| {
        format!(
            "resource \"kubectl_manifest\" \"{name}\" {{\nyaml_body = jsonencode({{ apiVersion = \"v1\", kind = \"ConfigMap\", metadata = {{ name = \"${{var.app}}-{name}\", namespace = \"default\" }} }})\n}}\n"
        )
    };
    let main = [EKS_CALL, &block, &manifest("a")].concat();
    let staging = STAGING.kubeconfig(json!({"token": "SECRET-static-staging"}));
    let default_kubeconfig = (".kube/config", &*staging.to_string());
    let project = pending_stack(Engine::Terraform, &main, &[default_kubeconfig]);

    project.sandbox.write("project/b.tf", manifest("b"));
    let name = format!("{}-b", project.app);
    PROD.kubectl(&format!("create configmap {name}")).ok();
    let import = format!("import kubectl_manifest.b v1//ConfigMap//{name}//default");
    project.run("", &import).ok();

    project.run("", "destroy -auto-approve").ok();
    assert!(!holds(&PROD, &project, "a") && !holds(&PROD, &project, "b"));
}

#[test]
fn a_cured_plan_that_destroys_what_a_host_may_depend_on_is_stopped() {
    let main = r#"
variable "cluster_settings" {}
variable "app" {}
resource "terraform_data" "unknown_kind" { triggers_replace = var.cluster_settings.bootstrap_addons }
data "external" "access" {
  program    = ["cat", "../access.json"]
  depends_on = [terraform_data.unknown_kind]
}
provider "kubernetes" {
  host                   = data.external.access.result.host
  cluster_ca_certificate = data.external.access.result.ca
  token                  = "SECRET-static-prod"
}
"#;
    let access = json!({"host": PROD.url, "ca": PROD.authority.pem()}).to_string();
    let main = main.to_owned() + &config_map("a", "");
    let project = pending_stack(Engine::Terraform, &main, &[("access.json", &access)]);
    let stopped = project.run("", APPLY).ends(75, MAY_BE_THE_CLUSTER);
    let allowed = format!(
        "cd project && kubemoor run {} -- terraform {APPLY}",
        offered_flag(&stopped)
    );
    project.sandbox.sh(&allowed).ok();
}

#[test]
fn a_cluster_behind_a_fixed_name_is_known_by_the_credentials_that_it_gives() {
    let host = format!("\"{}\"", PROD.url);
    let main = plain().replace("module.eks.cluster_endpoint", &host);
    let project = pending_stack(Engine::Terraform, &main, &[]);
    project.tf(APPLY).run().exits(1);
    project.run("", APPLY).ends(75, MAY_BE_THE_CLUSTER);
    assert!(stands_at(&project, &PROD));
}

#[test]
fn a_file_of_targets_limits_a_destroys_consent_too() {
    let subnet = "resource \"terraform_data\" \"subnet\" {}\n";
    let depends = "depends_on = [terraform_data.subnet]\ncreate =";
    let main = plain().replace("create   =", depends) + subnet;
    let files = [
        ("project/subnet", "# Only this.\nterraform_data.subnet\n"),
        ("project/cluster", "module.eks\n"),
    ];
    let project = stack(Engine::Tofu, &main, &files);
    project.tf(APPLY).ok();
    let destroy = |flag: &str| project.run("", &format!("destroy -auto-approve {flag}"));
    destroy("-target-file=subnet").ends(75, NOT_TARGETED);
    destroy("-exclude-file=cluster").ok();
    assert!(stands_at(&project, &PROD));
    destroy("-target-file=cluster").ok();
    assert!(!stands_at(&project, &PROD));
}

#[test]
fn another_cluster_in_the_environment_or_the_source_is_never_read() {
    let mut project = pending_stack(Engine::Terraform, &plain(), &[]);
    let namesake = format!(
        "create configmap {}-a --from-literal=on=staging",
        project.app
    );
    STAGING.kubectl(&namesake).ok();
    project.change("main.tf", "module.eks.cluster_name", "\"prod\"");
    STAGING.register(&project.sandbox);
    project.run("--cluster-name staging", "refresh").run();
    project
        .tf("state show kubernetes_config_map_v1.a")
        .ok()
        .never_says("staging");

    leave_staging_in_the_environment(&mut project);
    project.tf("plan").ok().says("\"staging\" -> null");
    let planned = project.run("", "plan").run();
    planned.says(RESCUED).never_says("\"staging\" -> null");
}

#[test]
fn deleting_aws_auth_from_a_cluster_that_stays_is_warned_of() {
    let aws_auth = "resource \"kubernetes_config_map_v1\" \"auth\" {\nmetadata {\nname = \"aws-auth\"\nnamespace = \"kube-system\"\n}\n}\n";
    let project = stack(
        Engine::Terraform,
        &plain(),
        &[("project/auth.tf", aws_auth)],
    );
    project.tf(APPLY).ok();
    project.command("rm auth.tf").ok();
    let applied = project.run("", APPLY).ok();
    applied.says("the aws-auth ConfigMap of a cluster that stays");
}

#[test]
fn a_rescue_keeps_an_ephemeral_token() {
    let main = r#"
variable "token" { ephemeral = true }
provider "helm" {
  kubernetes = {
    host                   = module.eks.cluster_endpoint
    cluster_ca_certificate = module.eks.cluster_ca
    token                  = var.token
  }
}
resource "helm_release" "app" {
  name  = var.app
  chart = "./chart"
}
"#;
    let token = (
        "project/token.auto.tfvars",
        "token = \"SECRET-static-prod\"",
    );
    let project = pending_stack(Engine::Terraform, &[EKS_CALL, main].concat(), &[token]);
    let plan = project.run("", "plan").ok().says(RESCUED).keeps_secrets();
    plan.never_says("helm_release.app will be created");
}

#[test]
fn a_saved_destroy_with_targets_is_warned_of_and_applies_with_the_offered_flag() {
    let project = pending_stack(Engine::Terraform, &plain(), &[]);
    let plan = project.run("", "plan -destroy -target=module.eks -out=p");
    let plan = plan.ok().says("a saved plan does not show its targets");
    project.run("", "apply p").ends(75, EKS);
    project.run(&offered_flag(&plan), "apply p").ok();
    assert!(!stands_at(&project, &PROD));
}
