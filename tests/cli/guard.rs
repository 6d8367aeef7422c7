//! Which commands the guard runs. A script plays Terraform here; the end-to-end tier has the real one.

use crate::{explain::sample, support::*};

pub fn with_plan(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .aws
        .set("prod", "endpoint", json!("https://127.0.0.1:6443"));
    sandbox.write(
        "plan.json",
        sample(name).replace("\"errored\": true", "\"errored\": false"),
    );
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
            .fails(75, "`bootstrap_self_managed_addons` cannot change");
        assert!(
            !calls(&sandbox).iter().any(|call| call.contains("apply")),
            "{command}"
        );
    }
    sandbox
        .kubemoor("run --cluster-name prod -- terraform apply")
        .env("TF_CLI_ARGS", "-auto-approve")
        .fails(75, "nothing was applied");
    sandbox
        .kubemoor("run --cluster-name prod -- terraform")
        .env("TF_CLI_ARGS", "apply -auto-approve")
        .fails(75, "nothing was applied");
    sandbox
        .kubemoor("run --cluster-name prod -- env A=1 terraform apply -auto-approve")
        .fails(75, "nothing was applied");
    let allow = |address: &str| {
        sandbox.kubemoor(&format!(
            "run --cluster-name prod --allow-cluster-replacement={address} -- terraform apply saved"
        ))
    };
    allow("aws_eks_cluster.this").fails(75, "`aws_eks_cluster.this` is not in this plan");
    allow("module.eks.aws_eks_cluster.this[0]").ok();
    assert_eq!(calls(&sandbox).last().unwrap(), "apply saved");
}

#[test]
fn a_provider_that_fell_back_to_another_server_is_stopped() {
    let sandbox = with_plan("cluster-replaced.json");
    sandbox.aws.add("staging");
    let allow = "--allow-cluster-replacement=module.eks.aws_eks_cluster.this";
    sandbox
        .kubemoor(&format!(
            "run --cluster-name staging {allow} -- terraform apply saved"
        ))
        .fails(76, "another server than its cluster's");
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
        "apply -json",
        "plan -version",
        "destroy saved",
        "apply -auto-approve -help",
    ] {
        sandbox
            .kubemoor(&format!("run --cluster-name prod -- terraform {arguments}"))
            .ok();
        assert_eq!(calls(&sandbox), [arguments]);
    }
}

#[test]
fn a_destroy_needs_no_flag_but_must_reach_the_right_cluster() {
    let sandbox = with_plan("cluster-replaced.json");
    sandbox.aws.add("staging");
    let destroy = |name| {
        sandbox.kubemoor(&format!(
            "run --cluster-name {name} -- terraform apply -destroy -auto-approve"
        ))
    };
    destroy("prod").ok();
    assert_eq!(calls(&sandbox)[0], "plan -destroy -out=checked.tfplan");
    destroy("staging").fails(76, "another server");
}

#[test]
fn a_plan_that_fails_or_cannot_be_read_is_not_applied() {
    let sandbox = with_plan("healthy.json");
    let apply = || sandbox.kubemoor("run --cluster-name prod -- terraform apply -auto-approve");
    sandbox.write("plan.json", "{}");
    apply().fails(64, "nothing was applied");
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
        ("helm", json!({"kubernetes": refers(&["local.endpoint"])})),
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
