//! The cure and the guard through other programs.

use crate::{
    clusters::*,
    project::*,
    rescue::*,
    stack::*,
    support::{terminal::Terminal, *},
    wording::*,
};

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
    let stopped = run(&project, "").says(NOTHING_APPLIED);
    assert_ne!(stopped.code, 0);
    assert_kept(&project);
    run(&project, &format!("--allow-cluster-replacement={CLUSTER}")).exits(0);
    assert_replaced(&project);
}

#[test]
fn behind_setup_terraforms_wrapper_the_steps_outputs_are_the_users_commands() {
    let mut project = pending(Engine::Terraform);
    install_setup_terraform(&mut project);
    let outputs = |project: &Project| {
        let text = project.sandbox.read("outputs");
        project.sandbox.write("outputs", "");
        assert_eq!(text.matches("exitcode=").count(), 1, "{text}");
        assert!(!text.contains("format_version"), "{text}");
        text
    };
    project
        .run("", "plan -detailed-exitcode")
        .ok()
        .says(RESCUED);
    let text = outputs(&project);
    assert!(text.contains("must be replaced") && text.ends_with("exitcode=2\n"));
    project.run("", "apply -auto-approve").ends(75, CLUSTER);
    assert!(outputs(&project).ends_with("exitcode=75\n"));
    assert_kept(&project);
}

/// As tenv's does, this wrapper writes the step's outputs, and has no real program beside it.
#[test]
fn a_wrapper_that_writes_step_outputs_gets_no_secret_and_the_last_exit_code_is_ours() {
    let mut project = pending(Engine::Terraform);
    let wrapper = format!(
        "out=$({}/cluster/bin/terraform \"$@\"); code=$?; printf '%s\\n' \"$out\"\n\
         printf 'stdout<<END\\n%s\\nEND\\nexitcode=%s\\n' \"$out\" $code >>\"$GITHUB_OUTPUT\"; exit $code",
        sandbox::tools()
    );
    project.sandbox.script("terraform", &wrapper);
    let outputs = project.sandbox.write("outputs", "");
    project.sandbox.set("GITHUB_OUTPUT", outputs.display());
    project.run("", "apply -auto-approve").ends(75, CLUSTER);
    let text = project.sandbox.read("outputs");
    assert!(
        !text.contains("format_version") && text.ends_with("exitcode=75\n"),
        "{text}"
    );
}

#[test]
fn a_terraform_that_escapes_is_told_of_and_the_other_order_works() {
    let project = pending(Engine::Terraform);
    let in_front = format!("PATH={}/cluster/bin:$PATH exec \"$@\"", sandbox::tools());
    project.sandbox.script("mise", &in_front);
    let escaped = project.command("kubemoor run -- mise terraform plan").run();
    escaped.exits(1).says("no Terraform came through kubemoor");
    let cured = project.command("mise kubemoor run -- terraform plan");
    cured.ok().says(RESCUED);
}

#[test]
fn a_constant_variable_and_an_ephemeral_one_that_is_typed() {
    let variables = "variable \"where\" {\nconst = true\ntype = string\n}\nvariable \"password\" {\nephemeral = true\ntype = string\n}\n";
    let main = usual().replace("\"../cluster\"", "var.where") + variables;
    let mut project = written(Engine::Terraform, Providers::New, &main);
    project.tf("init -var where=../cluster").ok();
    let apply = |project: &Project, flags: &str| {
        let run = project.run(flags, "apply -var where=../cluster");
        run.stdin("SECRET-typed\nyes\n").run().keeps_secrets()
    };
    apply(&project, "").exits(0);
    project.will_create(&NEW_PROD, false);
    apply(&project, "").exits(75).says(RESCUED);
}

#[test]
fn a_full_temporary_directory_loses_no_output() {
    let project = applied(Engine::Terraform, Providers::New, &usual());
    let long = "output \"long\" { value = [for n in range(999) : sha512(tostring(n))] }\n";
    project.sandbox.write("project/long.tf", long);
    let script = "mkdir /tmp/full$$ && mount -t tmpfs -o size=SIZE tmpfs /tmp/full$$ && cd project && \
                  TMPDIR=/tmp/full$$ kubemoor run -- terraform plan; code=$?; umount /tmp/full$$; rmdir /tmp/full$$; exit $code";
    for size in ["16k", "48k", "1m"] {
        let outcome = project.sandbox.sh(&script.replace("SIZE", size)).run();
        let is_whole = outcome.stdout.matches("      + \"").count() == 999;
        let is_refused = outcome.code == 73 && outcome.mentions("No space left");
        assert!(
            outcome.code == 0 && is_whole || is_refused,
            "{size}: {outcome}"
        );
    }
}

/// Atlantis runs each `run` step in `sh`, with these variables, and selects no workspace for it.
#[test]
fn the_atlantis_example_plans_the_workspace_with_its_variables() {
    let mut project = written(Engine::Terraform, Providers::New, &usual());
    let versioned = format!("exec {}/cluster/bin/terraform \"$@\"", sandbox::tools());
    project.sandbox.script("terraform1.15.5", &versioned);
    let app = format!("{}-blue", project.app);
    (project.sandbox).write("project/env/blue.tfvars", format!("app = \"{app}\"\n"));
    project.sandbox.set("WORKSPACE", "blue");
    project.sandbox.set("ATLANTIS_TERRAFORM_VERSION", "1.15.5");
    let file = project.sandbox.path("project/my project-blue.tfplan");
    project.sandbox.set("PLANFILE", file.display());
    project.tf("init").ok();

    let example = files::parse(include_str!("../../examples/atlantis/repos.yaml"));
    let stage = |project: &Project, name: &str| {
        let steps = example["workflows"]["kubemoor"][name]["steps"]
            .as_array()
            .unwrap();
        let commands = steps.iter().filter_map(|step| step["run"].as_str());
        let script = commands.collect::<Vec<_>>().join("\n");
        project
            .sandbox
            .sh(&format!("set -e\ncd project\n{script}"))
            .run()
    };
    stage(&project, "plan").exits(0);
    stage(&project, "apply").exits(0);
    assert!(PROD.has(&format!("configmap {app}-a")));
    assert_eq!(
        project.sandbox.list("project/terraform.tfstate.d"),
        ["blue"]
    );

    project.will_create(&NEW_PROD, false);
    stage(&project, "plan").exits(0).says(RESCUED);
    stage(&project, "apply").exits(75);
}
