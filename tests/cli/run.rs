//! How `run` reaches Terraform inside other programs. A script plays Terraform here.

use crate::{
    guard::with_plan,
    support::*,
    transcript::{Recorded, Refused, Transcript},
};

const CLUSTER: &str = "module.eks.aws_eks_cluster.this[0]";

fn subcommands(sandbox: &Sandbox) -> Vec<String> {
    let calls = sandbox.read("calls");
    sandbox.write("calls", "");
    let first_words = calls.lines().filter_map(|line| line.split(' ').next());
    first_words.map(str::to_owned).collect()
}

#[test]
fn wrappers_and_nested_runs_are_guarded_exactly_once() {
    let sandbox = with_plan("cluster-replaced.json");
    for wrapper in [
        "timeout 100",
        "kubemoor run --",
        "kubemoor run -- env",
        "env -u KUBEMOOR_RUN",
    ] {
        let run = |flags: &str| {
            sandbox.kubemoor(&format!(
                "run {flags} -- {wrapper} tofu apply -auto-approve"
            ))
        };
        run("").run().exits(75);
        assert_eq!(subcommands(&sandbox), ["plan", "show"]);
        run(&format!("--allow-cluster-replacement={CLUSTER}")).ok();
        assert_eq!(subcommands(&sandbox), ["plan", "show", "apply"]);
    }
    assert_eq!(sandbox.list("../tmp"), [""; 0]);
}

#[test]
fn a_version_manager_or_a_wrapper_of_the_same_name_does_not_loop() {
    let sandbox = with_plan("healthy.json");
    sandbox.sh("mkdir real && mv ../bin/terraform real").ok();
    for wrapper in [
        r#"PATH=$(echo "$PATH" | sed "s,${0%/*},$HOME/real,") exec terraform "$@""#,
        r#"exec kubemoor run -- "$HOME/real/terraform" "$@""#,
    ] {
        sandbox.script("terraform", wrapper);
        sandbox
            .kubemoor("run -- env terraform apply -auto-approve")
            .ok();
        assert_eq!(subcommands(&sandbox), ["plan", "show", "apply"]);
    }
}

#[test]
fn only_programs_that_exist_get_a_stand_in_and_no_source_sets_no_kubeconfig() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("healthy.json");
    sandbox.sh("rm ../bin/tofu").ok();
    let script =
        r#"ls "${PATH%%:*}"; echo "[$KUBECONFIG$KUBE_CONFIG_PATH]"; terraform output -raw a"#;
    assert_eq!(
        sandbox.kubemoor("run -- sh -c").arg(script).ok().stdout,
        "terraform\n[]\n"
    );
    assert_eq!(sandbox.read("calls"), "output -raw a\n");
    sandbox
        .kubemoor("run --region us-east-1 -- true")
        .refused(64);
}

#[test]
fn a_terraform_that_escapes_is_told_of_when_the_command_ends() {
    let _transcript = Transcript::start();

    let sandbox = with_plan("healthy.json");
    let path = sandbox.path("../bin/terraform").display().to_string();
    sandbox.script("deploy", &format!("{path} apply -auto-approve"));
    // As `mise exec` does, it puts the real program's directory before the shims.
    sandbox.script("mise", r#"shift 2; PATH="${0%/*}:$PATH" exec "$@""#);
    let run = |line: &str| sandbox.kubemoor(&format!("run {line}")).ok();
    assert_eq!(run("--cluster-name prod -- deploy").stderr, "");
    sandbox.write("main.tf", "");
    let warning = run("--cluster-name prod -- deploy").recorded().stderr;
    assert_eq!(run("-- env terraform init").stderr, "");

    let escaped = run("-- mise exec -- terraform apply -auto-approve");
    assert_eq!(escaped.stderr, warning);
    let advice = escaped.stderr.split("goes in front: ").nth(1).unwrap();
    subcommands(&sandbox);
    assert_eq!(sandbox.command(advice).ok().stderr, "");
    assert_eq!(subcommands(&sandbox), ["plan", "show", "apply"]);
}

#[test]
fn a_saved_plan_inside_another_program_is_stopped() {
    let sandbox = with_plan("cluster-replaced.json");
    for source in ["", "--cluster-name prod"] {
        let apply = sandbox.kubemoor(&format!("run {source} -- env terraform apply saved"));
        apply.run().exits(75);
        assert_eq!(subcommands(&sandbox), ["show"]);
    }
}

#[test]
fn terragrunts_own_path_to_terraform_leads_through_a_shim() {
    let sandbox = with_plan("cluster-replaced.json");
    sandbox.sh("mkdir opt && mv ../bin/tofu opt/engine").ok();
    for variable in ["TG_TF_PATH", "TERRAGRUNT_TFPATH"] {
        sandbox.script("terragrunt", &format!(r#"exec "${variable}" "$@""#));
        for inner in ["", "kubemoor run --"] {
            let run = sandbox.kubemoor(&format!("run -- {inner} terragrunt apply -auto-approve"));
            run.env(variable, sandbox.path("opt/engine").display())
                .run()
                .exits(75);
            assert_eq!(subcommands(&sandbox), ["plan", "show"]);
        }
    }
}

#[test]
fn only_a_provider_of_a_guarded_terraform_gets_credentials() {
    let sandbox = with_plan("healthy.json");
    let plugin = r#"kubemoor snapshot-credential "${KUBECONFIG%/*}/providers.0.credential""#;
    let provider = format!("TF_PLUGIN_MAGIC_COOKIE=1 {plugin} >/dev/null");
    sandbox.script("terraform", &provider);
    sandbox.write("other/.terraform.lock.hcl", "");
    sandbox.script("tofu", &format!("cd other && {provider}"));
    let run = |flags: &str, script: &str| {
        let run = sandbox.kubemoor(&format!("run --cluster-name prod {flags} -- sh -c"));
        run.arg(script).run()
    };
    assert_eq!(run("", plugin).exits(0).identity(), aws::user("alice"));
    run("", "terraform test").exits(0);
    run("", "../bin/terraform test").exits(67);
    // As a provisioner would start it, in another root module.
    run("", "tofu test").exits(67);
}

#[test]
fn the_settings_of_an_enclosing_run_of_another_version_are_refused() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("healthy.json");
    let downgrade = r#"echo '{"version":1,"settings":{}}' >"$KUBEMOOR_RUN/run.json""#;
    for inner in ["terraform plan", "kubemoor run -- true"] {
        let run = sandbox.kubemoor("run -- sh -c");
        run.arg(&format!("{downgrade}; {inner}")).refused(64);
    }
}

#[test]
fn a_piped_yes_approves_one_ordinary_apply_and_no_replacement() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("healthy.json");
    let script = "echo $1 >>calls; case $1 in plan) exit 2;; show) cat plan.json;; esac";
    sandbox.script("terraform", script);
    let twice = sandbox.kubemoor("run -- sh -c 'terraform apply && terraform apply'");
    twice.stdin("yes\nno\n").run().exits(1).recorded();
    assert_eq!(
        subcommands(&sandbox),
        ["plan", "show", "apply", "plan", "show"]
    );

    let sandbox = with_plan("cluster-replaced.json");
    let piped = sandbox
        .kubemoor("run -- terraform apply")
        .stdin("yes\nprod\n");
    piped.run().exits(75);
    assert_eq!(subcommands(&sandbox), ["plan", "show"]);
}

#[test]
fn a_file_that_cannot_be_read_does_not_stop_an_apply_that_deletes_nothing() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("healthy.json");
    sandbox.write("deep.tf", format!("a = {}", "(".repeat(50_000)));
    sandbox.write("binary.tf", [0xFF, 0x00, 0xC3]);
    let applied = sandbox.kubemoor("run --cluster-name prod -- terraform apply -auto-approve");
    applied.ok().recorded();
    assert_eq!(subcommands(&sandbox), ["plan", "show", "apply"]);
}

#[test]
fn a_remote_apply_needs_no_guard_and_then_runs_without_the_kubeconfig() {
    let _transcript = Transcript::start();
    let sandbox = with_plan("cluster-replaced.json");
    let run = |flags: &str, arguments: &str| {
        sandbox.kubemoor(&format!(
            "run --cluster-name prod {flags} -- terraform {arguments}"
        ))
    };
    sandbox.write("main.tf", "terraform {\n  cloud {}\n}\n");
    let local = run("", "apply -auto-approve").env("TF_FORCE_LOCAL_BACKEND", 1);
    local.run().exits(75);
    assert_eq!(subcommands(&sandbox), ["plan", "show"]);

    sandbox.script("terraform", r#"echo "$1 [$KUBE_CONFIG_PATH]""#);
    sandbox.write("bookmark", r#"{"remote_plan_format":1}"#);
    let refusal = run("", "destroy").refused(75).stderr;
    let note = run("", "plan").ok().recorded().stderr;
    for backend in ["cloud", "backend \"remote\""] {
        sandbox.write("main.tf", format!("terraform {{\n  {backend} {{}}\n}}\n"));
        for arguments in ["apply -auto-approve", "destroy", "apply bookmark"] {
            let refused = run("", arguments).run().exits(75);
            assert_eq!((&*refused.stdout, &refused.stderr), ("", &refusal));
            run("--no-guard", arguments).ok();
        }
        assert_eq!(run("--no-guard", "apply").ok().stdout, "apply []\n");
        assert_eq!(run("", "plan").ok().stderr, note);
    }
}

#[test]
fn a_signal_reaches_terraform_once_through_a_stand_in() {
    use rustix::process::{Signal, kill_process_group};
    for is_for_the_group in [false, true] {
        let sandbox = with_plan("healthy.json");
        let counter = "trap 'echo signal >>seen' TERM; touch ready; until [ -e seen ]; do sleep 0.02; done; sleep 0.7 & wait; exit 7";
        sandbox.script("terraform", counter);
        let running = sandbox.kubemoor("run -- env terraform plan").spawn();
        eventually("the plan runs", || sandbox.path("ready").exists());
        if is_for_the_group {
            kill_process_group(running.pid(), Signal::TERM).unwrap();
        } else {
            running.signal(Signal::TERM);
        }
        running.finish().exits(7);
        assert_eq!(sandbox.read("seen"), "signal\n");
        assert_eq!(sandbox.list("../tmp"), [""; 0]);
    }
}

#[test]
fn a_wrapper_that_hides_the_exit_code_does_not_skip_the_question() {
    let sandbox = with_plan("cluster-replaced.json");
    let allowed = format!("run --allow-cluster-replacement={CLUSTER} -- terraform apply");
    sandbox.kubemoor(&allowed).stdin("no\n").run().exits(1);
    assert_eq!(subcommands(&sandbox), ["plan", "show"]);
}

/// The `kubernetes` backend reads the variable that keeps an unguarded provider from the cluster.
#[test]
fn a_subcommand_that_is_passed_through_can_still_use_a_kubernetes_backend() {
    let sandbox = with_plan("healthy.json");
    sandbox.script("terraform", r#"printf %s "$KUBE_CTX_CLUSTER""#);
    for command in ["terraform", "../bin/terraform", "env terraform"] {
        let init = sandbox.kubemoor(&format!("run --cluster-name prod -- {command} init"));
        assert_eq!(init.ok().stdout, "", "{command}");
    }
}
