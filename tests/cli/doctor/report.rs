//! What the report leads with, and what it must not say.

use super::{any_cloud, edited, finds, healthy, names, snapshot, with, with_kuberc};
use crate::{
    support::{aws::*, files::*, setups::sso_profile, terminal::Terminal, *},
    transcript::*,
};

const RECORDS: &str = ".local/state/kubemoor/failures";

#[test]
fn a_whole_report_leads_with_its_verdict() {
    let sandbox = healthy();
    snapshot::whole(
        &sandbox,
        "whole healthy",
        &sandbox.kubemoor("doctor").ok().stdout,
    );
    let offline = sandbox.kubemoor("doctor --offline").ok();
    snapshot::whole(&sandbox, "whole offline", &offline.stdout);
    let recreated = api_server::start("prod", &["127.0.0.1"]);
    sandbox
        .aws
        .add_at("prod", &recreated, &pki::Authority::new().pem());
    let stale = sandbox.kubemoor("doctor").run().exits(76);
    snapshot::whole(&sandbox, "whole recreated", &stale.stdout);
}

#[test]
fn on_a_terminal_prose_is_wrapped_and_a_command_is_not() {
    let sandbox = with(|sandbox| sandbox.use_keys("stranger"));
    let terminal = Terminal::open();
    terminal
        .spawn(sandbox.sh("stty rows 24 cols 60 && NO_COLOR=1 kubemoor doctor 2>/dev/null"))
        .finish()
        .exits(67);
    terminal.wait_for("v1.34");
    let screen = terminal.screen();
    let findings = screen.lines().take_while(|line| !line.starts_with("ok "));
    let long: Vec<_> = findings.filter(|line| line.len() > 60).collect();
    assert_eq!(long.len(), 2, "{screen}");
    assert!(long[0].ends_with(&user("stranger")) && long[1].ends_with("type=cluster"));
}

#[test]
fn a_failure_that_has_since_succeeded_goes_last() {
    let sandbox = healthy();
    let token = || sandbox.kubemoor("token --cluster-name prod --profile late");
    token().fails_with(65);
    // A success of another identity says nothing about this one.
    sandbox.kubemoor("token --cluster-name prod").ok();
    let open = sandbox.kubemoor("doctor").ok();
    snapshot::whole(&sandbox, "whole recent failure", &open.stdout);

    sandbox.write(".aws/credentials", format!("[late]\n{}", keys("bob")));
    token().ok();
    let mended = sandbox.kubemoor("doctor").ok();
    snapshot::whole(&sandbox, "whole mended failure", &mended.stdout);
    let report = sandbox.kubemoor("doctor --output json").ok().json();
    assert_eq!(report["recent_failures"][0]["has_succeeded_since"], true);

    sandbox.write(".aws/credentials", "");
    token().fails_with(65);
    let report = sandbox.kubemoor("doctor --output json").ok().json();
    assert_eq!(report["recent_failures"][0]["has_succeeded_since"], false);
}

#[test]
fn a_record_of_the_first_release_opens_and_ages_out() {
    for (age, heading) in [(60, "Recent failures"), (2 * 86_400, "Earlier failures")] {
        let sandbox = healthy();
        let record = json!({
            "version": 1, "time": time_in(-age), "cluster": "prod", "identity_source": null,
            "exit_code": 65, "error": "an old cause", "hints": ["an old hint"],
        });
        sandbox.write(
            &format!("{RECORDS}/01700000000000000000-42.json"),
            record.to_string(),
        );
        sandbox
            .kubemoor("doctor")
            .ok()
            .says(heading)
            .says("an old cause");
    }
}

#[test]
fn a_missing_kubeconfig_is_a_failure_except_beside_terraform() {
    names(Sandbox::new(), "files", 72, "this is why you see localhost").never_says("Terraform");
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", "");
    sandbox.kubemoor("doctor").ok().without_warning();
    sandbox.kubemoor("doctor --context prod").run().exits(72);
    sandbox
        .kubemoor("doctor")
        .env("KUBECONFIG", "gone")
        .run()
        .exits(72);
}

#[test]
fn vanished_entries_are_told_with_the_way_back() {
    let other = single(
        "other",
        cluster("https://127.0.0.1:1"),
        json!({"token": "t"}),
    );
    let overwritten = with(|sandbox| drop(sandbox.write(".kube/config", yaml(&other))));
    let report = overwritten.kubemoor("doctor --offline").ok();
    snapshot::findings(&overwritten, "vanished entries", &report.stdout);
    let deleted = with(|sandbox| std::fs::remove_file(sandbox.path(".kube/config")).unwrap());
    names(deleted, "files", 72, "emptied or deleted");
}

#[test]
fn a_key_that_was_pasted_in_place_of_its_path_is_never_printed() {
    let pem = "-----BEGIN PRIVATE KEY-----\nSECRET-key\n-----END PRIVATE KEY-----\n";
    for pasted in [
        pem.to_owned(),
        base64(pem.repeat(8)),
        base64("SECRET-".repeat(9)),
    ] {
        let user = json!({"client-certificate-data": base64("c"), "client-key": pasted});
        let sandbox = edited(|config| config["users"][0]["user"] = user);
        for flags in ["", "--output json", "--all", "-v"] {
            let report = sandbox.kubemoor(&format!("doctor {flags}")).run().exits(72);
            report
                .keeps_secrets()
                .never_says(&pasted[..24])
                .says("`client-key`");
        }
    }
}

#[test]
fn a_file_that_kubectl_rejects_is_never_said_to_load() {
    let mut config = single("c", cluster("https://127.0.0.1:1"), json!({"token": "t"}));
    config["clusters"]
        .as_array_mut()
        .unwrap()
        .push(json!("stray"));
    let sandbox = Sandbox::without_keys();
    sandbox.write(".kube/config", yaml(&config));
    names(sandbox, "files", 72, "makes kubectl reject").never_says("kubectl loads");
}

#[test]
fn a_stopped_local_cluster_is_started_or_removed() {
    let stopped = cluster(&format!("https://{}", http::refusing_address()));
    let sandbox = any_cloud(stopped, json!({"token": "t"}));
    sandbox.write(
        ".kube/config",
        sandbox.read(".kube/config").replace("gke", "kind-dev"),
    );
    names(sandbox, "API server", 71, "is not running");
}

#[test]
fn an_expired_login_names_the_login_command() {
    let sandbox = with(|sandbox| {
        sandbox.variables.remove("AWS_ACCESS_KEY_ID");
        sandbox.write(".aws/config", format!("[default]\n{}", sso_profile("")));
    });
    names(sandbox, "identity", 66, "SSO login");
}

#[test]
fn rarer_findings_about_files_and_users() {
    let listing = |files: &str| {
        with(|sandbox| {
            sandbox.write("blank", "");
            sandbox.set("KUBECONFIG", files);
        })
    };
    names(
        listing(".kube/config:gone"),
        "files",
        0,
        "in KUBECONFIG but",
    );
    names(listing(".kube/config:blank"), "files", 0, "blank is empty");
    names(listing("~/.kube/config"), "files", 72, "does not expand");
    let serverless = edited(|config| config["clusters"][0]["cluster"]["server"] = json!(""));
    names(serverless, "files", 72, "has no server");
    let unknown = edited(|config| config["current-context"] = json!("gone"));
    names(unknown, "files", 72, "no context `gone`");

    let user = |key: &str, value: Value| edited(|config| config["users"][0]["user"][key] = value);
    names(
        user("auth-provider", json!({"name": "oidc"})),
        "user",
        72,
        "both exec and",
    );
    names(
        user("exec", Value::Null),
        "user",
        0,
        "no credentials at all",
    );
    let moved = edited(|config| config["users"][0]["user"]["exec"]["command"] = json!("/gone/aws"));
    names(moved, "user", 76, "`/gone/aws` was not found");
    let denying = with_kuberc("credentialPluginPolicy: DenyAll");
    names(denying, "user", 76, "DenyAll");
}

#[test]
fn a_kuberc_without_its_version_and_kind_counts_only_if_it_is_named() {
    let _transcript = Transcript::start();
    let mut sandbox = healthy();
    let file = sandbox.write(".kube/kuberc", "credentialPluginPolicy: DenyAll");
    sandbox.kubemoor("doctor").ok().never_says("kuberc");
    sandbox.set("KUBERC", file.display());
    finds(sandbox, "user", 76);
}

#[test]
fn rarer_findings_about_clusters_and_servers() {
    let creating = with(|sandbox| sandbox.aws.set("prod", "status", json!("CREATING")));
    names(creating, "cluster", 69, "CREATING");

    let answering = |status| {
        let respond = move |_: &http::Request| http::Response::json(status, json!({}));
        cluster(&http::serve(pki::SHARED.server(&["127.0.0.1"]), respond))
    };
    let user = || json!({"token": api_server::STATIC_TOKEN, "as": "bob"});
    names(
        any_cloud(answering(403), user()),
        "API server",
        67,
        "impersonate",
    );
    names(
        any_cloud(answering(418), user()),
        "API server",
        71,
        "HTTP 418",
    );
    names(
        any_cloud(answering(503), user()),
        "API server",
        71,
        "HTTP 503",
    );
    let server = api_server::start("", &["127.0.0.1"]);
    let unverified = json!({"server": server, "insecure-skip-tls-verify": true});
    names(
        any_cloud(unverified, user()),
        "API server",
        0,
        "not verified",
    );
}
