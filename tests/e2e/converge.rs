//! `run --converge`: the example's resources, on the module that is shaped like the usual one.

use crate::{clusters::*, project::*, rescue::*, stack::*, support::*, wording::*};

const APPLY: &str = "apply -auto-approve";
const EXAMPLE: &str = include_str!("../../examples/converge/main.tf");

fn manifests() -> &'static str {
    &EXAMPLE[EXAMPLE.find("# Cannot be planned").unwrap()..]
}

fn from_nothing(engine: Engine) -> Project {
    let more = r#"
resource "kubernetes_config_map_v1" "address" {
  metadata { name = "${var.app}-address" }
  data = { endpoint = module.eks.cluster_endpoint }
}
resource "local_file" "beside" {
  filename = "../beside"
  content  = ""
}
data "kubernetes_namespace_v1" "default" {
  metadata { name = "default" }
}
"#;
    let provider = provider("kubernetes", &connection("module.eks"));
    stack(
        engine,
        &[EKS_CALL, &provider, manifests(), more].concat(),
        &[],
    )
}

fn has_widget(cluster: &Cluster, project: &Project) -> bool {
    cluster.has(&format!("widgets.{}.example.com first", project.app))
}

#[track_caller]
fn has_converged(project: &Project, cluster: &Cluster) {
    assert!(has_widget(cluster, project));
    project.tf("plan -detailed-exitcode").ok();
    assert_nothing_is_left(project);
}

fn made_replaced_deleted_by_hand_and_destroyed(engine: Engine, _: Providers) {
    let mut project = from_nothing(engine);
    project.run("", APPLY).ends(1, "--converge");
    let made = project.run("--converge", APPLY).ok();
    made.says("stage 2: ").says("1 waits for the kind `Widget`");
    has_converged(&project, &PROD);

    project.will_create(&NEW_PROD, false);
    project.run("--converge", APPLY).ends(75, EKS);
    let allowed = format!("--converge --allow-cluster-replacement={EKS}");
    project.run(&allowed, APPLY).ok();
    has_converged(&project, &NEW_PROD);
    let address = format!("get configmap {}-address -o yaml", project.app);
    NEW_PROD.kubectl(&address).ok().says(&NEW_PROD.url);

    // An API server here outlives its cluster, so the one that is to be the next is emptied.
    let app = &project.app;
    PROD.kubectl(&format!(
        "delete crd/widgets.{app}.example.com configmap/{app}-address"
    ))
    .ok();
    project.sandbox.sh("rm cloud/prod.json").ok();
    project.will_create(&PROD, false);
    project.run("", APPLY).ends(1, "--converge");
    project.run("--converge", APPLY).ok();
    has_converged(&project, &PROD);

    project.sandbox.sh("rm cloud/prod.json").ok();
    project
        .run("", "destroy -auto-approve")
        .ends(1, "--converge -- ");
    let unasked = project.run("--converge", "destroy -auto-approve");
    unasked.ends(75, &format!("--allow-cluster-replacement={EKS}"));
    let refused = project.run("--converge", "destroy").stdin("no\n").run();
    refused.exits(1).says("kubernetes_manifest.widget");
    project
        .run("--converge", "destroy")
        .stdin("yes\nyes\nyes\n")
        .ok();
    assert!(!project.sandbox.path("beside").exists());
    assert_eq!(project.tf("state list").ok().stdout, "");
    let copy = project.sandbox.sh("cat project/*.kubemoor.backup").ok();
    copy.says("kubernetes_manifest");
}

on_each!(made_replaced_deleted_by_hand_and_destroyed:
    terraform = Terraform New, old_terraform = OldTerraform New, tofu = Tofu New);

fn two_clusters_with_a_crd_from_a_chart(engine: Engine, _: Providers) {
    let mut main = EKS_CALL.to_owned()
        + "module \"other\" {\nsource = \"../eks\"\nname = \"staging\"\nsettings = var.cluster_settings\n}\n";
    let widget = &manifests()[manifests().rfind("  manifest = {").unwrap()..];
    for name in ["eks", "other"] {
        let access = connection(&format!("module.{name}"));
        let as_object = access.replace("exec {", "exec = {");
        main += &provider("kubernetes", &format!("alias = \"{name}\"\n{access}"));
        main += &provider(
            "helm",
            &format!("alias = \"{name}\"\nkubernetes = {{{as_object}}}"),
        );
        main += &format!(
            "resource \"helm_release\" \"{name}\" {{\nprovider = helm.{name}\nname = var.app\nchart = \"./chart\"\n}}\n\
             resource \"kubernetes_manifest\" \"{name}\" {{\nprovider = kubernetes.{name}\ndepends_on = [helm_release.{name}]\n{widget}"
        );
    }
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.{{ .Release.Name }}.example.com"},
        "spec": {
            "group": "{{ .Release.Name }}.example.com",
            "scope": "Cluster",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {
                "openAPIV3Schema": {"type": "object", "properties": {"size": {"type": "integer"}}}
            }}],
        },
    });
    let chart = [(
        "project/chart/templates/crd.yaml",
        &*format!("{definition:#}"),
    )];
    let mut project = stack(engine, &main, &chart);
    project.will_create(&STAGING, true);
    project.run("--converge", APPLY).ok();
    has_converged(&project, &PROD);
    assert!(has_widget(&STAGING, &project));
}

on_each!(two_clusters_with_a_crd_from_a_chart:
    terraform = Terraform New, old_terraform = OldTerraform New, tofu = Tofu New);

#[test]
fn a_saved_stage_and_a_piped_yes_each_cover_one_stage_and_never_pass_for_the_whole() {
    let project = from_nothing(Engine::Terraform);
    let planned = project.run("--converge", "plan -out=stage").ok();
    planned
        .says("only the first stage")
        .says("kubernetes_manifest.definition");
    project
        .run("--converge", "apply stage")
        .ends(76, "still waiting");
    assert!(stands_at(&project, &PROD));

    let one_yes = project.run("--converge", "apply").stdin("yes\n").run();
    one_yes.exits(1).says("applied so far: 1 stage");
    assert!(!has_widget(&PROD, &project));

    let project = from_nothing(Engine::Terraform);
    project.run("--converge", "plan -out=stage").ok();
    project.run("--converge", "apply -auto-approve stage").ok();
    has_converged(&project, &PROD);
}

#[test]
fn after_a_kill_at_each_apply_the_same_command_finishes_the_job_through_make() {
    let project = from_nothing(Engine::Terraform);
    let dying = format!(
        "{}/cluster/bin/terraform \"$@\"; code=$?; [ $1 != apply ] || kill -KILL $PPID; exit $code",
        sandbox::tools()
    );
    project.sandbox.script("terraform", &dying);
    (project.sandbox).write(
        "project/Makefile",
        "all:\n\tterraform apply -auto-approve\n",
    );
    for stage in 1..=3 {
        project
            .command("kubemoor run --converge -- make")
            .run()
            .exits(2);
        assert_eq!(has_widget(&PROD, &project), stage == 3);
    }
    project.sandbox.sh("rm ../bin/terraform").ok();
    project.command("kubemoor run --converge -- make").ok();
    has_converged(&project, &PROD);
}

#[test]
fn the_example_through_terragrunt_with_thousands_of_targets() {
    let mut project = written(Engine::Tofu, Providers::New, EXAMPLE);
    project.command("rm versions.tf").ok();
    let resource =
        |number| format!("resource \"terraform_data\" \"one_of_very_many_{number}\" {{}}\n");
    let many = (0..40).map(resource).collect::<String>();
    project.sandbox.write(
        "project/many.tf",
        many + "resource \"terraform_data\" \"counted\" { count = 2000 }\n",
    );
    project.sandbox.write("project/terragrunt.hcl", "");
    // Terragrunt works on a copy.
    let module = project.sandbox.path("cluster").display().to_string();
    project.change("main.tf", "\"../cluster\"", &format!("\"{module}\""));
    project.will_create(&PROD, true);
    let line = "kubemoor run --converge -- terragrunt run --non-interactive -- apply -auto-approve";
    project
        .command(line)
        .ok()
        .says("stage 1: 2041 resources, plus any dependencies");
    assert!(has_widget(&PROD, &project));
}

#[test]
fn a_replacement_beside_a_move_waits_for_access_to_the_new_cluster() {
    let access = r#"
resource "terraform_data" "access_entry" {
  triggers_replace = module.eks.cluster_endpoint
  provisioner "local-exec" { command = "printf SECRET-static-prod >../token" }
}
resource "terraform_data" "old" {}
data "local_file" "token" { filename = "../token" }
provider "kubernetes" {
  host                   = module.eks.cluster_endpoint
  cluster_ca_certificate = module.eks.cluster_ca
  token                  = data.local_file.token.content
}
"#;
    let main = [EKS_CALL, access, &config_map("a", "")].concat();
    let project = pending_stack(Engine::Terraform, &main, &[("token", "SECRET-static-prod")]);
    let moved = "\"new\" {}\nmoved {\nfrom = terraform_data.old\nto = terraform_data.new\n}";
    project.change("main.tf", "\"old\" {}", moved);
    // The new cluster refuses the provider until the access entry is made again.
    let revoke =
        "provisioner \"local-exec\" { command = \"printf refused >../token\" }\nfilename =";
    project.change("../eks/main.tf", "filename =", revoke);

    let allowed = format!("--converge --allow-cluster-replacement={EKS}");
    let replaced = project.run(&allowed, &format!("{APPLY} -json")).ok();
    let replaced = replaced.says("1 waits for access to the cluster");
    let is_json = |line: &str| serde_json::from_str::<Value>(line).is_ok();
    assert!(replaced.stdout.lines().all(is_json), "{replaced}");
    assert!(holds(&NEW_PROD, &project, "a"));
    project.tf("plan -detailed-exitcode").ok();
}

#[test]
fn what_another_cluster_answers_is_not_copied_to_a_new_one() {
    let copy = r#"
provider "kubernetes" {
  host                   = module.eks.cluster_endpoint
  cluster_ca_certificate = module.eks.cluster_ca
  token                  = "SECRET-static-${module.eks.cluster_name}"
}
data "kubernetes_namespace_v1" "default" {
  metadata { name = "default" }
}
"#;
    let uid = "data = { uid = data.kubernetes_namespace_v1.default.metadata[0].uid }";
    let main = [EKS_CALL, copy, &config_map("a", uid)].concat();
    let mut project = stack(Engine::Terraform, &main, &[]);
    leave_staging_in_the_environment(&mut project);
    project.run("", APPLY).ends(76, "--converge");
    project.run("--converge", APPLY).ok();
    let own = PROD.kubectl("get namespace default -o jsonpath={.metadata.uid}");
    let copied = PROD.kubectl(&format!("get configmap {}-a -o yaml", project.app));
    copied.ok().says(&own.ok().stdout);
}

#[test]
fn the_advice_for_an_encrypted_state_or_a_host_of_an_unknown_kind_ends_a_destroy() {
    let encryption = r#"
terraform {
  encryption {
    key_provider "pbkdf2" "key" { passphrase = "sixteen-letters-or-more" }
    method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.method }
  }
}
"#;
    for (more, code, start) in [(encryption, 76, "tofu state rm"), ("", 75, "'--allow")] {
        let project = stack(Engine::Tofu, &(plain() + more), &[]);
        project.tf(APPLY).ok();
        project.sandbox.sh("rm cloud/prod.json").ok();
        let destroy = "destroy -auto-approve";
        let stopped = project.run("--converge", destroy).ends(code, start);
        project.sandbox.sh("ls project").ok().never_says("kubemoor");
        let advice = stopped.stderr[stopped.stderr.find(start).unwrap()..].trim();
        let followed = match code {
            76 => format!("{advice} && kubemoor run --converge"),
            _ => format!("kubemoor run --converge {advice}"),
        };
        let line = format!("cd project && {followed} -- tofu {destroy}");
        project.sandbox.sh(&line).ok();
        assert_eq!(project.tf("state list").ok().stdout, "");
    }
}

#[test]
fn another_error_a_target_and_terraform_1_3_get_no_stages() {
    let project = from_nothing(Engine::Terraform);
    let targeted = project.run("--converge", "plan -target=kubernetes_manifest.widget");
    targeted.ends(1, "targets of its own");
    let broken = "data \"local_file\" \"missing\" { filename = \"missing\" }\n";
    project.sandbox.write("project/broken.tf", broken);
    project.run("--converge", APPLY).run().exits(1);
    assert!(!stands_at(&project, &PROD));

    let oldest = from_nothing(Engine::OldestTerraform);
    oldest.run("--converge", APPLY).ends(1, "only from 1.4 on");
}

#[test]
fn stages_are_refused_without_a_refresh_before_the_old_cluster_goes() {
    let project = pending_stack(Engine::Terraform, &plain(), &[]);
    let allowed = format!("--converge --allow-cluster-replacement={EKS}");
    let without = project.run(&allowed, &format!("{APPLY} -refresh=false"));
    without.ends(64, "drop -refresh=false");
    assert!(stands_at(&project, &PROD));
    project.run(&allowed, APPLY).ok();
    assert!(holds(&NEW_PROD, &project, "a"));
}

#[test]
fn the_cure_for_a_provider_that_fails_by_itself_keeps_the_users_variables() {
    let body =
        "alias = \"p\"\nhost = module.eks.cluster_endpoint\ninsecure = true\ntoken = var.token";
    let main = [
        EKS_CALL,
        "variable \"token\" {}\n",
        &provider("kubernetes", body),
        &config_map("a", "provider = kubernetes.p"),
    ];
    let variables = ("project/my prod.tfvars", "token = \"SECRET-static-prod\"");
    let project = stack(Engine::Terraform, &main.concat(), &[variables]);
    let failed = project.run("", "apply -auto-approve '-var-file=my prod.tfvars'");
    let failed = failed.run().exits(1);
    let (_, rest) = failed.stderr.split_once("apply in stages:").unwrap();
    let cure = project.command(rest.trim_start().lines().next().unwrap());
    cure.stdin("yes\nyes\n").ok();
    assert!(holds(&PROD, &project, "a"));
}

#[test]
fn a_stack_that_never_got_its_crd_is_destroyed() {
    let project = from_nothing(Engine::Terraform);
    project.tf("apply -auto-approve -target=module.eks").ok();
    project.tf("destroy -auto-approve").run().exits(1);
    project.run("", "destroy -auto-approve").ok();
    assert_eq!(project.tf("state list").ok().stdout, "");
}

#[test]
fn an_unreachable_cluster_is_not_taken_for_a_missing_crd() {
    let block = format!(
        "host = var.host\ncluster_ca_certificate = {}\ntoken = \"SECRET-static-prod\"",
        json!(PROD.authority.pem())
    );
    let manifest = r#"resource "kubernetes_manifest" "a" {
  manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "${var.app}-a", namespace = "default" } }
}
"#;
    let variables = format!(
        "variable \"app\" {{}}\nvariable \"host\" {{ default = \"{}\" }}\n",
        PROD.url
    );
    let main = [&variables, &provider("kubernetes", &block), manifest].concat();
    let project = applied(Engine::Terraform, Providers::New, &main);
    (project.sandbox).write("project/new.tf", "resource \"terraform_data\" \"new\" {}\n");
    let closed = project.run(
        "--converge",
        &format!("{APPLY} -var host=https://127.0.0.1:1"),
    );
    closed.ends(1, "the cluster is unreachable");
    assert_eq!(
        project.tf("state list").ok().stdout,
        "kubernetes_manifest.a\n"
    );
}

/// As the EKS module's entry for the cluster's creator does, this one follows whoever runs Terraform.
#[test]
fn a_stage_does_not_hand_one_identitys_access_to_another_without_permission() {
    let access = r#"
variable "caller" { default = "alice" }
resource "local_file" "access_entry" {
  filename = "../access/${var.caller}"
  content  = module.eks.cluster_name
}
provider "kubernetes" {
  host                   = module.eks.cluster_endpoint
  cluster_ca_certificate = module.eks.cluster_ca
  token                  = var.caller == "alice" || fileexists("../access/${var.caller}") ? "SECRET-static-prod" : "refused"
}
"#;
    let main = [EKS_CALL, access, &config_map("a", "")].concat();
    let project = stack(Engine::Terraform, &main, &[]);
    project.tf(APPLY).ok();
    let as_bob = format!("{APPLY} -var caller=bob");
    let stopped = project.run("--converge", &as_bob).run().exits(75);
    let saving = project.run("--converge", "plan -var caller=bob -out=stage");
    saving.ok().says(WOULD_STOP);
    project.run("", "apply stage").run().exits(75);
    assert_eq!(project.sandbox.list("access"), ["alice"]);

    let offered = stopped.stderr.split_whitespace().last().unwrap();
    project.run(&format!("--converge {offered}"), &as_bob).ok();
    assert_eq!(project.sandbox.list("access"), ["bob"]);
}
