//! `kubemoor run --` in front of the real programs.

mod blocks;
mod clouds;
mod eks;
mod leftovers;
mod obstacles;
mod opentofu;
mod shapes;
mod source;

use crate::{
    clusters::*,
    project::*,
    support::{sandbox::tools, *},
    wording::*,
};

pub const CLUSTER: &str = "module.cluster.terraform_data.this[0]";
pub const RESCUED: &str = "planning again with the provider's current settings";

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    Terraform,
    /// 1.5.7, which has no `terraform.applying`.
    OldTerraform,
    /// 1.3.9, which saves no failed plan, and has no `terraform_data`.
    OldestTerraform,
    Tofu,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Providers {
    /// kubernetes 3.1 and helm 3.1.
    New,
    /// kubernetes 2.38 and helm 2.17.
    Old,
}

/// A cluster that is replaced by `will_create(.., false)`, and deleted by `-var present=false`.
pub const MODULE_CALL: &str = r#"
variable "cluster_settings" {}
variable "app" {}
variable "present" { default = true }
module "cluster" {
  source   = "../cluster"
  name     = "prod"
  settings = var.cluster_settings
  present  = var.present
}
"#;

/// Even the exec arguments come from the cluster, so no kubeconfig could help.
pub const CONNECTION: &str = r#"
  host                   = module.cluster.endpoint
  cluster_ca_certificate = module.cluster.ca
  exec {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "kubemoor"
    args        = ["token", "--cluster-name", module.cluster.name]
  }
"#;

pub fn provider(kind: &str, body: &str) -> String {
    format!("provider \"{kind}\" {{\n{body}\n}}\n")
}

/// The config map `APP-NAME`, with further arguments for its resource.
pub fn config_map(name: &str, more: &str) -> String {
    format!(
        "resource \"kubernetes_config_map_v1\" \"{name}\" {{\n{more}\nmetadata {{ name = \"${{var.app}}-{name}\" }}\n}}\n"
    )
}

pub fn usual() -> String {
    [
        MODULE_CALL,
        &provider("kubernetes", CONNECTION),
        &config_map("a", ""),
    ]
    .concat()
}

pub fn holds(cluster: &Cluster, project: &Project, name: &str) -> bool {
    cluster.has(&format!("{}-{name}", project.config_map()))
}

/// A project with this `main.tf`, not yet initialised. Its cluster will be `prod`.
pub fn written(engine: Engine, providers: Providers, main: &str) -> Project {
    let tool = if engine == Engine::Tofu {
        "tofu"
    } else {
        "terraform"
    };
    let (mut project, tools) = (Project::new(tool, "ci-wrapper", Module::Quick), tools());
    let sandbox = &mut project.sandbox;
    let older = match engine {
        Engine::OldTerraform => format!("{tools}/older/bin:"),
        Engine::OldestTerraform => format!("{tools}/oldest/bin:"),
        Engine::Terraform | Engine::Tofu => String::new(),
    };
    let path = format!(":{older}{tools}/peers/bin:");
    sandbox.set("PATH", sandbox.variables["PATH"].replacen(':', &path, 1));
    let mirrors = ["cluster", "older", "oldest", "peers"]
        .map(|set| format!("filesystem_mirror {{ path = \"{tools}/{set}/plugins\" }}\n"));
    let installation = format!("provider_installation {{\n{}}}\n", mirrors.concat());
    sandbox.write("mirror.tfrc", installation);

    let mut required = String::new();
    for (name, old) in [
        ("kubernetes", "< 3"),
        ("helm", "< 3"),
        ("kubectl", ""),
        ("external", ""),
        ("local", ""),
    ] {
        let version = if providers == Providers::Old && !old.is_empty() {
            old
        } else {
            ">= 0"
        };
        let is_used = [format!("\"{name}\""), format!(" \"{name}_")]
            .iter()
            .any(|mention| main.contains(mention));
        if is_used {
            let source = format!("registry.terraform.io/hashicorp/{name}");
            required += &format!("{name} = {{ source = \"{source}\", version = \"{version}\" }}\n");
        }
    }
    let versions = format!("terraform {{\nrequired_providers {{\n{required}}}\n}}\n");
    sandbox.write("project/versions.tf", versions);
    sandbox.write("project/main.tf", main);
    let name = "output \"name\" { value = try(terraform_data.this[0].output.name, null) }\n";
    sandbox.write("cluster/name.tf", name);
    write_chart(sandbox, "project/chart");
    project.will_create(&PROD, true);
    project
}

/// The same, applied without kubemoor.
pub fn applied(engine: Engine, providers: Providers, main: &str) -> Project {
    let project = written(engine, providers, main);
    project.tf("init").ok();
    project.tf("apply -auto-approve").ok();
    project
}

#[track_caller]
pub fn assert_nothing_is_left(project: &Project) {
    let mut names = [
        project.sandbox.list("project"),
        project.sandbox.list("../tmp"),
    ]
    .concat();
    names.retain(|name| name.contains("kubemoor"));
    assert_eq!(names, [""; 0]);
}

/// A replacement, as a saved plan that is applied without kubemoor, and then a teardown.
fn whole_life(engine: Engine, providers: Providers) {
    let switched = config_map("a", "count = var.present ? 1 : 0");
    let main = [MODULE_CALL, &provider("kubernetes", CONNECTION), &switched].concat();
    let mut project = applied(engine, providers, &main);

    project.will_create(&NEW_PROD, false);
    let new = config_map("new", "count = var.present ? 1 : 0");
    project.sandbox.write("project/new.tf", new);
    let planned = project.run("", "plan -out=saved").ok().says(RESCUED);
    let planned = planned.says(WOULD_STOP).never_says(LOCALHOST);
    assert_eq!(planned.stdout.matches("Plan: ").count(), 1, "{planned}");
    assert_nothing_is_left(&project);
    project.run("", "apply saved").fails(75, CLUSTER);
    project.tf("apply saved").ok();
    assert!(holds(&NEW_PROD, &project, "new") && !holds(&PROD, &project, "new"));

    let allow = format!("--allow-cluster-replacement={CLUSTER}");
    let teardown = project.run(&allow, "apply -auto-approve -var present=false");
    teardown.ok().says(RESCUED);
    assert!(!holds(&NEW_PROD, &project, "new"));
    assert!(project.sandbox.aws.state().clusters.is_empty());
}

fn destroy_with_a_replacement_pending(engine: Engine, providers: Providers) {
    let mut project = applied(engine, providers, &usual());
    project.will_create(&NEW_PROD, false);
    let destroyed = project.run("", "destroy").stdin("yes\n").ok();
    destroyed.says("Destroy complete! Resources: 2 destroyed.");
    assert!(!holds(&PROD, &project, "a"));
}

/// Defines a test of `$function` for each engine, each with the providers given.
macro_rules! on_each {
    ($function:ident: $($name:ident = $engine:ident $providers:ident),*) => {
        mod $function {
            use super::*;
            $(#[test]
            fn $name() {
                $function(Engine::$engine, Providers::$providers);
            })*
        }
    };
}
pub(crate) use on_each;

on_each!(whole_life:
    terraform = Terraform New, old_terraform = OldTerraform Old, tofu = Tofu New);
on_each!(destroy_with_a_replacement_pending:
    terraform = Terraform Old, old_terraform = OldTerraform New, tofu = Tofu New);

#[test]
fn a_healthy_plan_is_one_plan_with_the_same_result() {
    let project = applied(Engine::Terraform, Providers::New, &usual());
    project
        .sandbox
        .write("project/new.tf", config_map("new", ""));
    let logging = format!(
        "echo $1 >>../calls; exec {}/cluster/bin/terraform \"$@\"",
        tools()
    );
    project.sandbox.script("terraform", &logging);
    let bare = project.tf("plan -detailed-exitcode").run().exits(2);
    let wrapped = project.run("", "plan -detailed-exitcode").run().exits(2);
    // The refresh finds that the existing config map has drifted, which is no reason for `show`.
    assert_eq!(project.sandbox.read("calls"), "plan\nplan\n");
    assert!(bare.stdout.starts_with(&wrapped.stdout), "{wrapped}");
    assert_eq!(wrapped.never_says("tfplan").stderr, "");
}

#[test]
fn json_is_one_stream_and_a_typed_variable_is_asked_for_once() {
    let mut project = applied(Engine::Terraform, Providers::New, &usual());
    project.will_create(&NEW_PROD, false);
    let stream = project.run("", "plan -json").ok().stdout;
    let events = stream
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let kinds: Vec<_> = events.map(|event| event["type"].clone()).collect();
    let count = |kind: &str| kinds.iter().filter(|known| *known == kind).count();
    assert_eq!(
        (
            count("version"),
            count("change_summary"),
            count("diagnostic")
        ),
        (1, 1, 0)
    );

    let typed = project.run("", "plan").unset("TF_VAR_app");
    typed
        .stdin(format!("{}\n", project.app))
        .ok()
        .says("1 to add, 0 to change, 1 to destroy");
}

#[test]
fn a_users_files_stay_a_killed_runs_go_and_two_runs_share_a_directory() {
    let mut project = applied(Engine::Terraform, Providers::New, &usual());
    project.will_create(&NEW_PROD, false);
    let own_override = provider("kubernetes", "host = trimspace(module.cluster.endpoint)");
    let own = [
        ("kubemoor.tf", "# mine\n"),
        ("kubemoor_override.tf", ""),
        ("z_override.tf", &own_override),
    ];
    for (name, text) in own {
        project.sandbox.write(&format!("project/{name}"), text);
    }
    let before = project.sandbox.list("project");

    let killed = project.run("", "plan -lock=false").spawn();
    let generated = "project/z_override.tf.kubemoor_override.tf";
    eventually("the second attempt begins", || {
        project.sandbox.path(generated).exists()
    });
    rustix::process::kill_process_group(killed.pid(), rustix::process::Signal::KILL).unwrap();
    killed.finish();
    let texts = project.sandbox.read(generated) + &project.sandbox.read("project/kubemoor_.tf");
    assert!(!texts.contains("127.0.0.1") && !texts.contains("CERTIFICATE"));

    for running in [(); 2].map(|()| project.run("", "plan -lock=false").spawn()) {
        running.finish().exits(0).says("must be replaced");
    }
    assert_eq!(project.sandbox.list("project"), before);
    assert!(!project.sandbox.list("../tmp").concat().contains("kubemoor"));
    assert_eq!(project.sandbox.read("project/kubemoor.tf"), "# mine\n");
}
