use crate::{support::*, transcript::*};

pub fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/plans/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn explain(plan: impl Into<Vec<u8>>, flags: &str) -> Outcome {
    Sandbox::new()
        .kubemoor(&format!("explain - {flags}"))
        .stdin(plan)
        .run()
}

fn edited(name: &str, edit: impl FnOnce(&mut Value)) -> String {
    let mut plan = serde_json::from_str(&sample(name)).unwrap();
    edit(&mut plan);
    plan.to_string()
}

const HOST: &str = "/configuration/provider_config/kubernetes/expressions";

/// The first finding of this kind in the JSON report.
#[track_caller]
fn finding(plan: impl Into<Vec<u8>>, code: i32, kind: &str) -> Value {
    let report = explain(plan, "--output json")
        .exits(code)
        .keeps_secrets()
        .json();
    let mut findings = report["findings"].as_array().unwrap().iter();
    let found = findings.find(|finding| finding["kind"] == kind);
    found
        .unwrap_or_else(|| panic!("no {kind} in {report:#}"))
        .clone()
}

#[track_caller]
fn has_no_finding(plan: String) {
    let report = explain(plan, "--output json").exits(0).json();
    assert_eq!(report["findings"], json!([]));
}

#[test]
fn the_report_on_each_sample() {
    let samples = [
        ("cluster-replaced.json", 75),
        ("cluster-count-zero.json", 75),
        ("data-source-deferred.json", 76),
        ("no-provider-block.json", 76),
        ("healthy.json", 0),
        ("cluster-replaced.stream.jsonl", 75),
    ];
    let reports = samples.map(|(name, code)| {
        let report = explain(sample(name), "").exits(code).stdout;
        format!("$ kubemoor explain {name}\n{report}")
    });
    insta::assert_snapshot!(reports.join("\n"));
    let replaced = finding(sample("cluster-replaced.json"), 75, "cluster-replaced");
    assert_eq!(
        replaced["attributes"],
        json!(["bootstrap_self_managed_addons"])
    );
}

#[test]
fn every_clouds_cluster_is_known_even_behind_a_local() {
    for kind in [
        "aws_eks_cluster",
        "google_container_cluster",
        "azurerm_kubernetes_cluster",
        "digitalocean_kubernetes_cluster",
        "upcloud_kubernetes_cluster",
    ] {
        let behind_local = |name| {
            edited(name, |plan| {
                plan.pointer_mut(HOST).unwrap()["host"] = json!({"references": ["local.host"]})
            })
            .replace("aws_eks_cluster", kind)
        };
        let replaced = finding(
            behind_local("cluster-replaced.json"),
            75,
            "cluster-replaced",
        );
        assert_eq!(replaced["resource"], format!("module.eks.{kind}.this[0]"));
        let deferred = finding(
            behind_local("data-source-deferred.json"),
            76,
            "data-source-deferred",
        );
        assert_eq!(deferred["resource"], format!("data.{kind}.c"));
        assert!(replaced["inferred"] == true && deferred["inferred"] == true);
    }
}

#[test]
fn the_kubectl_provider_with_an_alias_in_a_module_is_followed_through_its_variables() {
    let plan = edited("cluster-replaced.json", |plan| {
        let configuration = &mut plan["configuration"];
        configuration["provider_config"] = json!({"module.apps:kubectl.eu": {
            "name": "kubectl", "full_name": "registry.terraform.io/gavinbunney/kubectl", "alias": "eu", "module_address": "module.apps",
            "expressions": {"host": {"references": ["var.host"]}},
        }});
        configuration["root_module"]["module_calls"]["apps"]["expressions"] =
            json!({"host": {"references": ["module.eks.cluster_endpoint", "module.eks"]}});
    });
    let found = finding(plan, 75, "cluster-replaced");
    assert_eq!(found["providers"], json!(["module.apps:kubectl.eu"]));
    assert_eq!(found["inferred"], false);
}

#[test]
fn unknown_exec_arguments_and_a_config_path_are_warned_of() {
    let unknown = edited("data-source-deferred.json", |plan| {
        plan.pointer_mut(HOST).unwrap()["exec"] =
            json!([{"args": {"references": ["data.aws_eks_cluster.c.id"]}}])
    });
    let found = finding(unknown, 76, "exec-argument-unknown");
    assert_eq!(found["resource"], "data.aws_eks_cluster.c");
    let overriding = edited("healthy.json", |plan| {
        plan.pointer_mut(HOST).unwrap()["config_path"] = json!({"constant_value": "SECRET-path"})
    });
    finding(overriding, 0, "config-path");
}

#[test]
fn a_failed_plan_is_never_called_healthy_and_a_first_creation_is() {
    let failed = edited("healthy.json", |plan| plan["errored"] = json!(true));
    finding(failed, 76, "unexplained");
    let first = edited("cluster-replaced.json", |plan| {
        (plan["errored"], plan["prior_state"]) = (json!(false), json!({}));
        plan["resource_changes"][0]["change"]["actions"] = json!(["create"]);
    });
    has_no_finding(first);
}

#[test]
fn powershells_utf_16_is_read_and_what_is_no_plan_is_refused() {
    let _transcript = Transcript::start();
    let utf_16: Vec<_> = format!("\u{feff}{}", sample("cluster-replaced.json"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    explain(utf_16, "").exits(75);
    let stream = sample("cluster-replaced.stream.jsonl");
    for input in [
        "",
        "Terraform will perform SECRET-x",
        r#"{"format_version": "1.0", "values": {}}"#,
        r#"{"format_version": "2.0", "planned_values": {}}"#,
        r#"{"format_version": "1.2", "errored": "SECRET-x"}"#,
        &sample("healthy.json")[..5000],
        stream.lines().next().unwrap(),
        "PK\x03\x04",
    ] {
        Sandbox::new()
            .kubemoor("explain --terraform false")
            .stdin(input)
            .refused(64);
    }
}

#[test]
fn the_json_keeps_its_fields_and_lists_the_affected_resources() {
    let report = explain(sample("cluster-replaced.json"), "--output json")
        .exits(75)
        .json();
    let finding = report["findings"][0].as_object().unwrap();
    let fields: Vec<_> = finding.keys().map(String::as_str).collect();
    let released = [
        "kind",
        "severity",
        "message",
        "provider",
        "resource",
        "attributes",
        "inferred",
        "cures",
    ];
    assert_eq!(fields[..released.len()], released);
    assert_eq!(
        (&report["version"], &report["exit_code"]),
        (&json!(1), &json!(75))
    );
    assert_eq!(
        finding["affected"],
        json!(["module.apps.kubernetes_config_map_v1.aws_auth"])
    );
    assert!(finding["cures"][0].is_string());
}

#[test]
fn annotations_name_the_file_from_the_root_of_the_repository() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "infra/live/main.tf",
        "module \"eks\" { source = \"../eks\" }\nmodule \"apps\" { source = \"org/apps/k8s\" }\n",
    );
    sandbox.write(
        "infra/eks/main.tf",
        "\n\nresource \"aws_eks_cluster\" \"this\" {}\n",
    );
    sandbox.write("infra/live/plan.json", sample("cluster-replaced.json"));
    for arguments in ["plan.json --chdir live", "live/plan.json"] {
        let run = sandbox.kubemoor(&format!("explain {arguments} --output github"));
        let run = run
            .directory(&sandbox.path("infra"))
            .env("GITHUB_WORKSPACE", sandbox.home.display());
        run.run()
            .exits(75)
            .says("::error file=infra/eks/main.tf,line=3,")
            .says("terraform -chdir=live plan");
    }
}

#[test]
fn on_a_terminal_the_prose_is_wrapped_and_what_is_to_be_pasted_is_not() {
    let sandbox = Sandbox::new();
    let long_name = "a_name_that_goes_on_".repeat(5);
    sandbox.write(
        "plan.json",
        sample("cluster-count-zero.json").replace("aws_auth", &long_name),
    );
    let terminal = terminal::Terminal::open();
    let running = terminal.spawn(
        sandbox
            .command("sh -c")
            .arg("stty cols 60 rows 40 && kubemoor explain plan.json")
            .env("NO_COLOR", 1),
    );
    terminal.wait_for("--allow-cluster-replacement");
    running.finish().exits(75);
    let screen = terminal.screen();
    assert!(screen.starts_with("verdict: "), "{screen}");
    assert!(screen.contains(&format!(
        "terraform state rm module.apps.kubernetes_config_map_v1.{long_name}"
    )));
    let mut prose = screen
        .lines()
        .filter(|line| !line.starts_with("      ") && !line.contains(&long_name));
    assert!(prose.all(|line| line.trim_end().len() <= 60), "{screen}");
}

#[test]
fn terraforms_reason_for_not_showing_a_plan_is_repeated_without_the_lines_that_it_quotes() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.script(
        "terraform",
        r"printf 'Error: Saved plan is stale\n\n  3: token = SECRET-x\n' >&2; exit 1",
    );
    let run = sandbox.kubemoor("explain").stdin("PK\x03\x04");
    run.refused(64).keeps_secrets();
}

#[test]
fn doctor_finds_nothing_in_the_examples_and_does_not_talk_of_terraform_elsewhere() {
    let sandbox = Sandbox::new();
    let doctor = || sandbox.kubemoor("doctor --offline --cluster-name prod");
    doctor()
        .env("HELM_KUBECONTEXT", "a")
        .ok()
        .never_says("erraform");
    let mut directories = vec![std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples")];
    let mut checked = 0;
    while let Some(directory) = directories.pop() {
        let entries = std::fs::read_dir(&directory).unwrap();
        directories.extend(
            entries
                .map(|entry| entry.unwrap().path())
                .filter(|path| path.is_dir()),
        );
        if directory.join("main.tf").exists() {
            doctor()
                .directory(&directory)
                .ok()
                .says("Terraform files")
                .without_warning();
            checked += 1;
        }
    }
    assert!(checked >= 5);
}

#[test]
fn doctor_names_a_file_that_it_cannot_read_and_then_misses_no_provider_block() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", "resource \"kubernetes_secret_v1\" \"a\" {}");
    let doctor = || sandbox.kubemoor("doctor --offline --cluster-name prod -o json");
    doctor().ok().problems_recorded();
    sandbox.write("providers.tf", "provider SECRET-x = {");
    doctor().ok().keeps_secrets().problems_recorded();
}

#[test]
fn an_older_plans_provider_names_a_null_variable_and_opentofus_registry_are_understood() {
    let older = edited("healthy.json", |plan| {
        let apps = &mut plan["configuration"]["root_module"]["module_calls"]["apps"];
        apps["module"]["resources"][0]["provider_config_key"] = json!("apps:kubernetes");
    });
    has_no_finding(older);
    let null_host = edited("healthy.json", |plan| {
        plan.pointer_mut(HOST).unwrap()["host"] = json!({"references": ["var.host"]});
        plan["variables"]["host"] = json!({"value": null});
    });
    finding(null_host, 0, "no-provider-configuration");
    let tofu = sample("cluster-count-zero.json").replace("terraform.io", "opentofu.org");
    explain(tofu, "").says("tofu state rm");
}

#[test]
fn the_manual_shows_what_explain_prints() {
    let sandbox = Sandbox::new();
    sandbox.write("tfplan", "PK\x03\x04");
    sandbox.write("shown.json", sample("cluster-replaced.json"));
    sandbox.script("terraform", "cat shown.json");
    sandbox.write("job.log", sample("cluster-replaced.txt"));
    let manual = include_str!("../../docs/explain.md").replace("\r\n", "\n");
    let examples: Vec<_> = manual.split("\n$ kubemoor ").skip(1).collect();
    assert_eq!(examples.len(), 2);
    for example in examples {
        let (arguments, rest) = example.split_once('\n').unwrap();
        let shown = rest.split("```").next().unwrap();
        let printed = sandbox.kubemoor(arguments).run().exits(75).stdout;
        match shown.split_once("  ...\n") {
            Some((start, end)) => assert!(
                printed.starts_with(start) && printed.ends_with(end),
                "{printed}"
            ),
            None => assert_eq!(printed, shown),
        }
    }
}
