//! The cure and the guard through other programs.

use super::*;
use crate::support::terminal::Terminal;

/// The next plan replaces the cluster, and creates the config map `new`.
fn pending(engine: Engine) -> Project {
    let mut project = applied(engine, Providers::New, &usual());
    project.will_create(&NEW_PROD, false);
    project
        .sandbox
        .write("project/new.tf", config_map("new", ""));
    project
}

#[track_caller]
fn assert_kept(project: &Project) {
    assert!(project.sandbox.aws.calls("DeleteCluster").is_empty());
    assert_nothing_is_left(project);
}

#[track_caller]
fn assert_replaced(project: &Project) {
    assert_eq!(project.sandbox.aws.calls("DeleteCluster").len(), 1);
    assert!(holds(&NEW_PROD, project, "new") && !holds(&PROD, project, "new"));
}

fn make_timeout_and_a_piped_yes(engine: Engine, _: Providers) {
    let project = pending(engine);
    let tool = project.tool;
    let makefile = format!("apply:\n\ttimeout 600 {tool} apply -auto-approve\n");
    project.sandbox.write("project/Makefile", makefile);
    let make = |flags: &str| project.command(&format!("kubemoor run {flags} -- make apply"));
    make("--cluster-name prod").run().exits(2).says("Error 75");
    project
        .run("", "apply")
        .stdin("yes\nprod\n")
        .run()
        .exits(75);
    assert_kept(&project);

    let allowed = make(&format!("--allow-cluster-replacement={CLUSTER}")).ok();
    allowed.says("is empty: apply again");
    assert_replaced(&project);
}

on_each!(make_timeout_and_a_piped_yes:
    terraform = Terraform New, old_terraform = OldTerraform New, tofu = Tofu New);

#[test]
fn a_terminal_is_told_what_will_be_lost_and_must_name_the_cluster() {
    let project = pending(Engine::Terraform);
    let answer = |keys: &str| {
        let terminal = Terminal::open();
        let running = terminal.spawn(project.run("", "apply"));
        terminal.wait_for("Only 'yes' will be accepted");
        terminal.press("yes\n");
        terminal.wait_for("type the cluster's name");
        assert!(
            terminal
                .screen()
                .contains("on it:\r\n    kubernetes_config_map_v1.a")
        );
        terminal.press(keys);
        running.finish()
    };
    answer("yes\n").exits(1);
    answer("\x03").exits(1);
    assert_kept(&project);
    answer(&format!("{CLUSTER}\n")).exits(0);
    assert_replaced(&project);
}

#[test]
fn the_terragrunt_example_guards_each_unit() {
    let mut project = written(Engine::Tofu, Providers::New, &usual());
    let example = format!("{}/examples/terragrunt", env!("CARGO_MANIFEST_DIR"));
    let layout = "mkdir examples && mv project examples/ci-wrapper && mv cluster examples/cluster";
    project
        .sandbox
        .sh(&format!("{layout} && cp -r {example} examples/terragrunt"))
        .ok();
    let run = |project: &Project, flags: &str| {
        let settings = project.sandbox.read("project/terraform.tfvars.json");
        project
            .sandbox
            .write("examples/ci-wrapper/terraform.tfvars.json", settings);
        let line = format!("run {flags} -- terragrunt run --all --non-interactive apply");
        let directory = project.sandbox.path("examples/terragrunt");
        project.sandbox.kubemoor(&line).directory(&directory).run()
    };
    project.will_create(&PROD, true);
    run(&project, "").exits(0);

    project.will_create(&NEW_PROD, false);
    project
        .sandbox
        .write("examples/ci-wrapper/new.tf", config_map("new", ""));
    let stopped = run(&project, "").says("nothing was applied");
    assert_ne!(stopped.code, 0);
    assert_kept(&project);
    run(&project, &format!("--allow-cluster-replacement={CLUSTER}")).exits(0);
    assert_replaced(&project);
}
