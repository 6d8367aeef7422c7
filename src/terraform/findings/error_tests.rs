//! The causes of errors about credentials, certificates and access.

use super::tests::{cures, verdict};
use crate::terraform::{
    analysis::{PlanAnalysis, PluginRecord},
    hcl,
    scene::*,
};
use serde_json::json;
use std::rc::Rc;

const HOST: &str = "host = aws_eks_cluster.this.endpoint\n";
const ENTRY: &str = "aws_eks_access_entry.ci";
const SESSION: &str = "arn:aws-cn:sts::111122223333:assumed-role/ci/job";

fn exec(command: &str, more: &str) -> String {
    format!(
        "{HOST}exec {{\ncommand = \"{command}\"\nargs = [\"--cluster-name\", \"prod\"{more}]\n}}"
    )
}

fn failing(hcl: &str, summary: &str) -> PlanAnalysis {
    Scene::new(hcl).logged(&error(summary, CONFIG_MAP))
}

/// The plan was sound, and its apply printed this error.
fn applied(mut scene: Scene, summary: &str) -> PlanAnalysis {
    scene.environment.failed = Some(true);
    scene.environment.failed_while_applying = true;
    scene.environment.is_under_run = true;
    scene.environment.failures = log(&error(summary, CONFIG_MAP)).plan.failures.clone();
    scene.plan()
}

fn forbidden(user: &str) -> String {
    format!("configmaps \"app\" is forbidden: User \"{user}\" cannot get resource \"configmaps\"")
}

/// The worst finding has this kind, and its message and cures have these words.
#[track_caller]
fn check(analysis: &PlanAnalysis, kind: &str, words: &[&str]) {
    assert_eq!(verdict(analysis).first().map(String::as_str), Some(kind));
    let text = format!("{}\n{}", explained(analysis)[0].message(), cures(analysis));
    for word in words {
        assert!(text.contains(word), "no {word} in {text}");
    }
    for cure in &explained(analysis)[0].cures {
        if let Some(paste) = cure.parts().1.filter(|paste| paste.contains(" = ")) {
            assert!(hcl::parse("cure.tf", paste).is_ok(), "{paste}");
        }
    }
}

#[test]
fn a_failed_apply_shows_what_our_plugin_recorded_with_that_exit_code() {
    let record = |exit_code, message: &str| PluginRecord {
        time: String::new(),
        exit_code,
        message: message.to_owned(),
        hints: vec![format!("cure of {exit_code}")],
    };
    let mut scene = Scene::new(&provider(&exec("kubemoor", "")));
    scene.environment.plugin_records = Some(Rc::new(move || {
        vec![record(66, "log in"), record(65, "no profile")]
    }));
    let analysis = applied(
        scene,
        "getting credentials: exec: executable kubemoor failed with exit code 65",
    );
    check(&analysis, "exec-plugin-failed 76", &["it said: no profile"]);
    assert_eq!(cures(&analysis), "cure of 65");
}

#[test]
fn another_tools_plugin_is_named_with_what_it_did() {
    for (summary, trouble) in [
        ("exec: executable kubelogin not found", "is not installed"),
        (
            "exec: fork/exec /opt/kubelogin: no such file or directory",
            "is not installed",
        ),
        (
            "exec: executable kubelogin failed with exit code 1",
            "failed with exit code 1",
        ),
        (
            "exec plugin is configured to use API version client.authentication.k8s.io/v1beta1, plugin returned version client.authentication.k8s.io/__internal",
            "printed no credentials",
        ),
        (
            "decoding stdout: couldn't get version/kind; json parse error",
            "not an ExecCredential",
        ),
        (
            "decoding stdout: no kind \"ExecCredential\" is registered for version \"client.authentication.k8s.io/v1alpha1\"",
            "upgrade the plugin",
        ),
    ] {
        let analysis = failing(
            &provider(&exec("kubelogin", "")),
            &format!("getting credentials: {summary}"),
        );
        check(
            &analysis,
            "exec-plugin-failed 76",
            &["`kubelogin`", trouble],
        );
        assert!(!cures(&analysis).contains("doctor"), "{summary}");
    }
}

#[test]
fn v1alpha1_is_found_in_the_files_and_in_the_error() {
    let hcl = provider(&exec("aws", "").replace(
        "command",
        "api_version = \"client.authentication.k8s.io/v1alpha1\"\ncommand",
    ));
    let summary = "exec plugin: invalid apiVersion \"client.authentication.k8s.io/v1alpha1\"";
    check(
        &Scene::new(&hcl).unplanned(),
        "exec-api-version",
        &["/v1beta1"],
    );
    assert_eq!(verdict(&failing(&hcl, summary)), ["exec-api-version 76"]);
    check(
        &log(&error(summary, CONFIG_MAP)),
        "exec-api-version 76",
        &["/v1beta1"],
    );
}

#[test]
fn an_identity_without_access_gets_the_hcl_that_grants_it() {
    let role = "arn:aws:iam::111122223333:role/team/ci";
    let with_role = provider(&exec("aws", &format!(", \"--role-arn\", \"{role}\"")));
    let principal = format!("principal_arn = \"{role}\"");
    let words = [
        "cluster `prod`",
        "cluster_name  = aws_eks_cluster.this.name",
        &principal,
    ];
    check(
        &failing(&with_role, "Unauthorized"),
        "unauthorized 76",
        &words,
    );

    let ambient = provider(&exec("kubemoor", ""));
    let of_session = [
        SESSION,
        "principal_arn = data.aws_iam_session_context.terraform.issuer_arn",
        "arn:aws-cn:eks::aws:",
    ];
    check(
        &failing(&ambient, &forbidden(SESSION)),
        "unauthorized 76",
        &of_session,
    );
    let mut scene = Scene::new(&ambient);
    scene.json["prior_state"]["values"]["root_module"]["resources"] =
        json!([{"address": "data.aws_caller_identity.current", "values": {"arn": SESSION}}]);
    check(
        &applied(scene, "Unauthorized"),
        "unauthorized 76",
        &of_session,
    );

    let with_profile = provider(&exec("aws", ", \"--profile\", \"ci\""));
    let doctor = "kubemoor doctor --cluster-name prod --profile ci";
    check(
        &failing(&with_profile, "Unauthorized"),
        "unauthorized 76",
        &[doctor],
    );
    let elsewhere = failing(
        &provider("host = var.host\ntoken = var.token"),
        &forbidden("ci"),
    );
    assert!(!cures(&elsewhere).contains("aws_eks"));
}

#[test]
fn a_cure_refers_to_a_modules_cluster_through_its_outputs() {
    let module = r#"
        resource "aws_eks_cluster" "this" { name = "inner" }
        output "cluster_endpoint" { value = aws_eks_cluster.this.endpoint }
        output "cluster_name" { value = aws_eks_cluster.this.name }
    "#;
    let settings = exec("aws", "").replace("aws_eks_cluster.this.", "module.eks.cluster_");
    let scene = Scene::new(&provider(&settings)).module("eks", module);
    let words = ["cluster `inner`", "cluster_name  = module.eks.cluster_name"];
    check(
        &scene.logged(&error("Unauthorized", CONFIG_MAP)),
        "unauthorized 76",
        &words,
    );
}

#[test]
fn a_cure_names_a_cluster_behind_a_map_as_the_exec_block_does() {
    let settings = "host = local.all[var.key].host\nexec {\ncommand = \"aws\"\nargs = [\"--cluster-name\", local.all[var.key].name]\n}";
    let map = "locals {\nall = { a = { host = aws_eks_cluster.this.endpoint, name = aws_eks_cluster.this.name } }\n}\n";
    let words = ["cluster_name  = local.all[var.key].name"];
    check(
        &failing(&(provider(settings) + map), "Unauthorized"),
        "unauthorized 76",
        &words,
    );
}

#[test]
fn access_that_comes_too_late_or_goes_too_early_is_cured_by_converge() {
    let hcl = provider(&exec("aws", "")) + "resource \"aws_eks_access_entry\" \"ci\" {}\n";
    let planning = |action| {
        let scene = Scene::new(&hcl).planning(CLUSTER, action, "");
        scene
            .planning(ENTRY, action, "")
            .planning(CONFIG_MAP, action, "")
    };
    let created = applied(planning("create"), "Unauthorized");
    check(
        &created,
        "unauthorized 76",
        &["kubemoor run --converge -- terraform apply"],
    );

    let finish = "kubemoor run --converge -- terraform destroy";
    let first_try =
        format!("  # {ENTRY} will be destroyed\nPlan: 0 to add, 0 to change, 1 to destroy.\n");
    check(
        &log(&(first_try + &error("Unauthorized", CONFIG_MAP))),
        "unauthorized 76",
        &[finish],
    );
    check(&failing(&hcl, "Unauthorized"), "unauthorized 76", &[finish]);
    let mut second_try = Scene::new(&hcl);
    second_try.environment.is_destroy = true;
    check(
        &applied(second_try, "Unauthorized"),
        "unauthorized 76",
        &[finish],
    );
}

#[test]
fn a_refused_deletion_is_explained_although_terraform_names_no_resource() {
    let destroy = |deleted: &str, error: &str| {
        let plan = format!(
            "  # {ENTRY} will be destroyed\n  # {deleted} will be destroyed\nPlan: 0 to add, 0 to change, 2 to destroy.\n"
        );
        verdict(&log(&format!("{plan}\nError: {error}\n\n")))
    };
    for error in [
        "Unauthorized",
        "Error waiting for deletion.\n\nError when waiting for resource \"a\" to be deleted: Unauthorized",
        "Kubernetes cluster unreachable: the server has asked for the client to provide credentials",
    ] {
        assert_eq!(destroy(CONFIG_MAP, error), ["unauthorized 76"], "{error}");
    }
    for (deleted, error) in [
        (CONFIG_MAP, "api error: UnauthorizedOperation"),
        (CONFIG_MAP, "status 401: Unauthorized"),
        ("vault_mount.a", "Unauthorized"),
    ] {
        assert_eq!(destroy(deleted, error), ["unexplained 76"], "{error}");
    }
}

#[test]
fn a_token_that_is_refused_while_planning_has_not_expired() {
    let scene = Scene::new(&provider(&format!(
        "{HOST}token = data.aws_eks_cluster_auth.this.token"
    )));
    let text = format!(
        "Planning failed. Terraform encountered an error.\n{}",
        error("Unauthorized", CONFIG_MAP)
    );
    check(
        &scene.logged(&text),
        "unauthorized 76",
        &["aws_eks_access_entry"],
    );
}

#[test]
fn the_cluster_creators_entry_is_a_warning_only_when_it_changes_hands() {
    let replaced = |attribute| {
        Scene::usual()
            .replacing(r#"module.eks.aws_eks_access_entry.this["cluster_creator"]"#)
            .with("replace_paths", json!([[attribute]]))
            .with(
                "before",
                json!({"principal_arn": "arn:aws:iam::1:user/old"}),
            )
            .with("after", json!({"principal_arn": "arn:aws:iam::1:user/new"}))
            .plan()
    };
    let words = [
        "user/new would gain",
        "principal_arn = \"arn:aws:iam::1:user/old\"",
        "shared role",
    ];
    check(
        &replaced("principal_arn"),
        "cluster-creator-replaced",
        &words,
    );
    assert!(verdict(&replaced("cluster_name")).is_empty());
}

#[test]
fn an_anonymous_provider_is_told_why_it_had_no_credentials() {
    let anonymous = forbidden("system:anonymous");
    let ephemeral = provider(&format!(
        "{HOST}token = ephemeral.aws_eks_cluster_auth.this.token"
    )) + "ephemeral \"aws_eks_cluster_auth\" \"this\" {\nname = \"prod\"\ndepends_on = [aws_eks_cluster.this]\n}\n";
    let words = [
        "`ephemeral.aws_eks_cluster_auth.this`",
        "remove `depends_on",
        "\"--cluster-name\", \"prod\"",
    ];
    let mut in_opentofu = Scene::new(&ephemeral);
    in_opentofu.environment.command = "tofu".to_owned();
    check(
        &in_opentofu.logged(&error(&anonymous, CONFIG_MAP)),
        "no-credentials 76",
        &words,
    );
    // Terraform opens it whatever it depends on.
    assert!(!cures(&failing(&ephemeral, &anonymous)).contains("depends_on"));
    check(
        &failing(&provider(HOST), &anonymous),
        "no-credentials 76",
        &["no token", "aws_eks_cluster.this.name]"],
    );
    let empty = provider(&format!("{HOST}token = var.token"));
    check(
        &failing(&empty, &anonymous),
        "no-credentials 76",
        &["`token` was empty"],
    );
    check(
        &log(&error(&anonymous, CONFIG_MAP)),
        "no-credentials 76",
        &[],
    );
}

#[test]
fn a_certificate_authority_is_missing_or_another_clusters() {
    let summary =
        "tls: failed to verify certificate: x509: certificate signed by unknown authority";
    let cure = "base64decode(aws_eks_cluster.this.certificate_authority[0].data)";
    check(
        &failing(&provider(HOST), summary),
        "unknown-authority 76",
        &["sets no", cure],
    );
    let mixed = provider(&format!(
        "{HOST}cluster_ca_certificate = aws_eks_cluster.old.certificate_authority[0].data"
    ));
    check(
        &failing(&mixed, summary),
        "unknown-authority 76",
        &["`aws_eks_cluster.old`", cure],
    );
    assert_eq!(
        verdict(&log(&error(summary, "vault_mount.a"))),
        ["unexplained 76"]
    );
}

#[test]
fn kubectls_kubeconfig_is_ignored_without_load_config_file() {
    let kubectl = "provider \"kubectl\" {\nconfig_path = \"config\"\nload_config_file = false\n}\nresource \"kubectl_manifest\" \"a\" {}\n";
    let scene = Scene::new(&(provider(HOST) + kubectl));
    check(
        &scene.unplanned(),
        "config-path",
        &["remove `load_config_file"],
    );
    let failed = scene.logged(&error("Get \"http://localhost/api\"", "kubectl_manifest.a"));
    check(&failed, "config-path 76", &["ignores"]);
}

#[test]
fn a_resource_in_place_of_the_hosts_data_source_is_cured_by_converge() {
    let scene = Scene::usual().failed().planning(CLUSTER, "create", "");
    check(
        &scene.plan(),
        "cluster-not-in-state 76",
        &["kubemoor run --converge -- terraform apply"],
    );
}

#[test]
fn googles_token_expires_too() {
    let hcl = provider("host = var.host\ntoken = data.google_client_config.this.access_token");
    check(
        &Scene::new(&hcl).unplanned(),
        "expiring-token",
        &["an hour", "gke-gcloud-auth-plugin"],
    );
    assert_eq!(
        verdict(&failing(&hcl, "Unauthorized")),
        ["expiring-token 76"]
    );
}
