//! Which commands the guard runs. A script plays Terraform here; the end-to-end tier has the real one.

use crate::{explain::sample, support::*, transcript::*};

pub fn with_plan(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .aws
        .set("prod", "endpoint", json!("https://127.0.0.1:6443"));
    sandbox.write(
        "plan.json",
        sample(name).replace("\"errored\": true", "\"errored\": false"),
    );
    sandbox.write("saved", "PK");
    for program in ["terraform", "tofu"] {
        sandbox.script(program, r#"echo "$* $TF_CLI_ARGS_apply" | sed 's,/[^ ]*/,,; s/ *$//' >>calls; case " $* " in *" show "*) cat plan.json;; esac"#);
    }
    sandbox
}

fn calls(sandbox: &Sandbox) -> Vec<String> {
    let calls = sandbox.read("calls").lines().map(str::to_owned).collect();
    sandbox.write("calls", "");
    calls
}

#[test]
fn auto_approve_becomes_plan_show_and_apply_of_that_file() {
    let sandbox = with_plan("healthy.json");
    let run = sandbox.kubemoor("run --cluster-name prod -- terraform -chdir=infra apply -var a=b -parallelism 3 --target=x -backup=-");
    run.env("TF_CLI_ARGS_apply", "-auto-approve '-no-color'")
        .ok();
    assert_eq!(
        calls(&sandbox),
        [
            "-chdir=infra plan -no-color -var a=b -parallelism 3 --target=x -out=checked.tfplan",
            "-chdir=infra show -no-color -json checked.tfplan",
            "-chdir=infra apply -auto-approve -no-color -var a=b -parallelism 3 -backup=- checked.tfplan",
        ]
    );
}

#[test]
fn every_spelling_of_an_unattended_apply_is_stopped_before_it_applies() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("cluster-replaced.json");
    for command in [
        "terraform apply -auto-approve",
        "tofu apply --auto-approve=true",
        "../bin/terraform apply -lock-timeout 5s saved",
        "terraform apply -- saved",
        "terraform '' apply -auto-approve",
        "terraform apply -destroy=false -auto-approve",
    ] {
        sandbox
            .kubemoor(&format!("run --cluster-name prod -- {command}"))
            .fails_with(75);
        assert!(
            !calls(&sandbox).iter().any(|call| call.contains("apply")),
            "{command}"
        );
    }
    sandbox
        .kubemoor("run --cluster-name prod -- terraform apply")
        .env("TF_CLI_ARGS", "-auto-approve")
        .refused(75);
    sandbox
        .kubemoor("run --cluster-name prod -- terraform")
        .env("TF_CLI_ARGS", "apply -auto-approve")
        .fails_with(75);
    sandbox
        .kubemoor("run --cluster-name prod -- env A=1 terraform apply -auto-approve")
        .fails_with(75);
    let allow = |address: &str| {
        sandbox.kubemoor(&format!(
            "run --cluster-name prod --allow-cluster-replacement={address} -- terraform apply saved"
        ))
    };
    allow("aws_eks_cluster.this").refused(75);
    allow("module.eks.aws_eks_cluster.this[0]").ok();
    assert_eq!(calls(&sandbox).last().unwrap(), "apply saved.tfplan");
}

#[test]
fn a_provider_that_fell_back_to_another_server_is_stopped() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("cluster-replaced.json");
    sandbox.aws.add("staging");
    let allow = "--allow-cluster-replacement=module.eks.aws_eks_cluster.this";
    sandbox
        .kubemoor(&format!(
            "run --cluster-name staging {allow} -- terraform apply saved"
        ))
        .refused(76);
    sandbox
        .kubemoor(&format!(
            "run --cluster-name prod {allow} -- terraform apply saved"
        ))
        .ok();
}

#[test]
fn other_commands_run_as_they_are() {
    let sandbox = with_plan("cluster-replaced.json");
    for arguments in [
        "init -upgrade",
        "plan -version",
        "plan stray",
        "apply -auto-approve -help",
    ] {
        sandbox
            .kubemoor(&format!("run --cluster-name prod -- terraform {arguments}"))
            .ok();
        assert_eq!(calls(&sandbox), [arguments]);
    }
}

#[test]
fn a_command_that_is_not_understood_runs_only_with_no_guard() {
    let sandbox = with_plan("cluster-replaced.json");
    for arguments in [
        "apply -json",
        "destroy saved",
        "destroy -auto-approve '' -target=a.b",
        "destroy -auto-approve -- -help",
        "apply -auto-approve one two",
        "refresh ''",
    ] {
        for wrapper in ["", "env"] {
            let run = |flags: &str| {
                sandbox.kubemoor(&format!("run {flags} -- {wrapper} terraform {arguments}"))
            };
            sandbox.write("calls", "");
            run("").run().exits(64);
            assert_eq!(calls(&sandbox), [""; 0], "{arguments}");
            run("--no-guard").ok();
            assert_eq!(calls(&sandbox).len(), 1, "{arguments}");
        }
    }
}

#[test]
fn an_empty_last_argument_is_no_saved_plan() {
    let sandbox = with_plan("cluster-replaced.json");
    for arguments in [
        "destroy -auto-approve -target=a.b ''",
        "apply -auto-approve ''",
    ] {
        let run = sandbox.kubemoor(&format!("run -- terraform {arguments}"));
        run.fails_with(75);
    }
}

#[test]
fn a_saved_plan_that_changes_after_its_check_is_not_the_one_applied() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("healthy.json");
    sandbox.write("saved", "checked");
    let script = r#"for last; do :; done
case $1 in show) cat plan.json; echo swapped >saved ;; apply) cat "$last" ;; esac"#;
    sandbox.script("terraform", script);
    let applied = sandbox.kubemoor("run -- terraform apply saved").ok();
    assert_eq!(applied.stdout, "checked");
    assert_eq!(sandbox.read("saved"), "swapped\n");
    let missing = sandbox.kubemoor("run -- terraform apply missing");
    missing.refused(64);
}

#[test]
fn no_guard_applies_what_the_guard_would_stop_and_says_what_that_is() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("cluster-replaced.json");
    let apply = || sandbox.kubemoor("run --no-guard -- env terraform apply -auto-approve");
    apply().ok().says("module.eks.aws_eks_cluster.this[0]");
    assert!(calls(&sandbox)[2].starts_with("apply"));
    sandbox.write("plan.json", "{}");
    apply().ok().recorded();
    assert!(calls(&sandbox)[2].starts_with("apply"));
}

#[test]
fn a_plan_that_an_earlier_format_of_the_rescue_made_is_refused() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("healthy.json");
    let mut plan: Value = serde_json::from_str(&sandbox.read("plan.json")).unwrap();
    plan["variables"]["kubemoor_saved"] = json!({"value": {"planning": {"p0": {}}}});
    sandbox.write("plan.json", plan.to_string());
    for command in ["run -- terraform apply saved", "explain plan.json"] {
        let refused = sandbox.kubemoor(command);
        refused.refused(64);
    }
}

#[test]
fn a_host_that_cannot_be_traced_stops_every_deletion_and_nothing_else() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("healthy.json");
    let mut plan: Value = serde_json::from_str(&sandbox.read("plan.json")).unwrap();
    plan["configuration"]["provider_config"]["helm"] =
        json!({"name": "helm", "expressions": {"kubernetes": {"references": ["local.access"]}}});
    let module = "module \"eks\" { source = \"./eks\" }\n";
    sandbox.write("main.tf", module);
    sandbox.write("locals.tf", format!("a = {}", "(".repeat(50_000)));
    let apply = |address: &str, actions: Value| {
        let mut plan = plan.clone();
        let change =
            json!({"address": address, "action_reason": "any", "change": {"actions": actions}});
        plan["resource_changes"]
            .as_array_mut()
            .unwrap()
            .push(change);
        sandbox.write("plan.json", plan.to_string());
        sandbox.kubemoor("run -- terraform apply -auto-approve")
    };
    for actions in [json!(["delete"]), json!(["create", "delete"])] {
        apply("terraform_data.a", actions.clone()).refused(75);
        apply("kubernetes_secret_v1.a", actions).ok();
    }
    apply("terraform_data.a", json!(["update"])).ok();
}

#[test]
fn a_destroy_needs_no_flag_but_must_reach_the_right_cluster() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("cluster-replaced.json");
    sandbox.aws.add("staging");
    let destroy = |name| {
        sandbox.kubemoor(&format!(
            "run --cluster-name {name} -- terraform apply -destroy -auto-approve"
        ))
    };
    destroy("prod").ok();
    assert_eq!(calls(&sandbox)[0], "plan -destroy -out=checked.tfplan");
    destroy("staging").refused(76);
}

#[test]
fn a_plan_that_fails_or_cannot_be_read_is_not_applied() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("healthy.json");
    let apply = || sandbox.kubemoor("run --cluster-name prod -- terraform apply -auto-approve");
    sandbox.write("plan.json", "{}");
    apply().refused(64);
    assert_eq!(calls(&sandbox).len(), 2);
    sandbox.script("terraform", "echo $1 >>calls; exit 1");
    apply().run().exits(1);
    assert_eq!(calls(&sandbox), ["plan"]);
}

#[test]
fn a_signal_during_the_plan_stops_the_apply_even_if_the_plan_succeeds() {
    let sandbox = with_plan("healthy.json");
    sandbox.script(
        "terraform",
        "trap 'exit 0' TERM; echo $1 >>calls; while :; do sleep 0.02; done",
    );
    let running = sandbox
        .kubemoor("run --cluster-name prod -- terraform apply -auto-approve")
        .spawn();
    eventually("the plan runs", || sandbox.path("calls").exists());
    running.signal(rustix::process::Signal::TERM);
    running.finish().exits(143);
    assert_eq!(calls(&sandbox), ["plan"]);
}

#[test]
fn versions_that_refuse_variables_beside_a_saved_plan_get_none() {
    let sandbox = with_plan("healthy.json");
    sandbox.write(
        "plan.json",
        sandbox.read("plan.json").replace("1.15.5", "1.9.8"),
    );
    sandbox
        .kubemoor("run --cluster-name prod -- terraform apply -auto-approve -var a=b")
        .ok();
    assert_eq!(calls(&sandbox)[2], "apply -auto-approve checked.tfplan");
}

#[test]
fn ordinary_layouts_with_one_cluster_are_not_stopped() {
    let refers = |references: &[&str]| json!({"references": references});
    for (name, expressions) in [
        (
            "helm",
            json!({"kubernetes": refers(&["var.cluster_url", "terraform_data.token.output", "terraform_data.token"])}),
        ),
        ("kubernetes", json!({"host": refers(&["module.eks"])})),
        // As for "eks-${var.part}".
        (
            "kubernetes",
            json!({"host": refers(&["module.eks.cluster_endpoint"]), "config_context": refers(&["var.part"])}),
        ),
    ] {
        let sandbox = with_plan("healthy.json");
        let mut plan: Value = serde_json::from_str(&sandbox.read("plan.json")).unwrap();
        plan["variables"]["part"] = json!({"value": "dev"});
        plan["configuration"]["provider_config"][name] =
            json!({"name": name, "expressions": expressions});
        plan["configuration"]["root_module"]["module_calls"]["eks"]["module"]["outputs"]["nodes"] =
            json!({"expression": refers(&["terraform_data.token.id"])});
        for address in ["terraform_data.token", "module.eks.terraform_data.token"] {
            let change = json!({"actions": ["delete", "create"], "after_unknown": {"id": true, "output": true}});
            plan["resource_changes"]
                .as_array_mut()
                .unwrap()
                .push(json!({"address": address, "type": "terraform_data", "change": change}));
        }
        sandbox.write("plan.json", plan.to_string());
        sandbox
            .kubemoor("run --cluster-name prod -- terraform apply saved")
            .ok();
    }
}
