//! The AWS CLI's spellings, and `config migrate`.

use crate::{
    support::{aws::*, files::*, *},
    transcript::*,
};

#[test]
fn global_flags_stand_on_either_side_and_unknown_ones_are_errors() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    for line in [
        "--region eu-west-1 eks get-token --cluster-name prod --output json",
        "--no-cli-pager --region=eu-west-1 eks --output json get-token --cluster-name prod",
        "--region us-east-1 eks get-token --cluster-na prod --region eu-west-1",
    ] {
        let outcome = sandbox.kubemoor(line).ok();
        assert!(
            outcome.identity() == user("alice")
                && verifier::decode(&outcome.token())
                    .unwrap()
                    .origin
                    .contains("eu-west-1"),
            "{line}"
        );
    }
    for flag in [
        "--no-verify-ssl",
        "--output table",
        "--query 'keys(@)'",
        "--endpoint-url http://a",
    ] {
        sandbox
            .kubemoor(&format!("{flag} eks get-token --cluster-name prod"))
            .refused(64);
    }
}

#[test]
fn output_and_query_serve_scripts_and_a_profiles_output_never_reaches_a_client() {
    let sandbox = Sandbox::new();
    let get = |flags: &str| {
        sandbox
            .kubemoor(&format!("eks get-token --cluster-name prod {flags}"))
            .ok()
    };
    let is_token = |text: &str| verifier::verify(text.trim_end(), "prod").is_ok();
    assert!(is_token(&get("--query status.token --output text").stdout));
    assert!(is_token(
        get("--query status.token").json().as_str().unwrap()
    ));
    assert!(is_token(
        parse(&get("--output yaml").stdout)["status"]["token"]
            .as_str()
            .unwrap()
    ));
    assert!(is_token(
        get("--output text")
            .stdout
            .lines()
            .nth(1)
            .unwrap()
            .split('\t')
            .nth(2)
            .unwrap()
    ));
    sandbox.write(".aws/config", "[default]\noutput = text\n");
    assert!(is_token(&get("").token()) && is_token(&get("--query status.token").stdout));
}

#[test]
fn update_kubeconfig_keeps_the_aws_clis_habits() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    sandbox.write(".aws/credentials", format!("[p]\n{}", keys("bob")));
    sandbox.write("second", "");
    sandbox.set("KUBECONFIG", "first:second");
    let update = format!(
        "eks update-kubeconfig --name prod --profile p --role-arn {}",
        role("k8s")
    );
    let whole = sandbox.kubemoor(&format!("{update} --dry-run")).ok().stdout;
    assert!(!sandbox.path("first").exists());
    assert_eq!(
        sandbox.kubemoor(&update).ok().stdout,
        format!("Added new context {} to first\n", arn("prod"))
    );
    assert_eq!(sandbox.read("first"), whole);
    let exec = entry(&parse(&whole), "user", &arn("prod"))["exec"].clone();
    assert_eq!(
        exec["args"],
        json!([
            "--region",
            "us-east-1",
            "eks",
            "get-token",
            "--cluster-name",
            "prod",
            "--output",
            "json",
            "--role",
            role("k8s"),
            "--profile=p"
        ])
    );
    assert_eq!(exec["env"], json!([{"name": "AWS_PROFILE", "value": "p"}]));
    assert!(sandbox.aws.calls("AssumeRole").is_empty());

    sandbox
        .kubemoor(&format!(
            "eks update-kubeconfig --name prod --verbose --assume-role-arn {}",
            role("reader")
        ))
        .ok()
        // These are the AWS CLI's words, which scripts look for.
        .says("Updated context")
        .says("Entries:")
        .recorded_from("warning: ");
    assert_eq!(
        sandbox.aws.calls("DescribeCluster").pop().unwrap().caller,
        Some(session("reader", "EKSDescribeClusterSession"))
    );
}

#[test]
fn migrate_keeps_each_identity_explains_what_it_leaves_and_can_be_undone() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::without_keys();
    sandbox.write(
        ".aws/credentials",
        format!("[default]\n{}[p]\n{}", keys("alice"), keys("bob")),
    );
    let admin = role("admin");
    let original = format!(
        "\
users:
- name: cli
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1alpha1
      command: /usr/local/bin/aws # pinned
      args: [--region, us-east-1, eks, get-token, --cluster-name, prod]
      env: [{{name: AWS_PROFILE, value: p}}]
- name: authenticator
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: aws-iam-authenticator
      args:
      - token
      - -i # the cluster
      - prod
      - -l
      - json
      - --role={admin}
      - -s
      - me
- name: vault
  user: {{exec: {{command: aws-vault, args: [exec, p, --, aws, eks, get-token, --cluster-name, prod]}}}}
- name: forwarding
  user: {{exec: {{command: aws-iam-authenticator, args: [token, -i, prod, --forward-session-name]}}}}
- name: insecure
  user: {{exec: {{command: aws, args: [eks, get-token, --cluster-name, prod, --no-verify-ssl]}}}}
- name: unquoted
  user: {{exec: {{command: aws, args: [eks, get-token, --cluster-name, prod, --profile, 111122223333]}}}}
- name: gke
  user: {{exec: {{command: gke-gcloud-auth-plugin}}}}
"
    );
    sandbox.write(".kube/config", &original);
    sandbox.kubemoor("config migrate").ok().recorded();
    let (text, config) = (sandbox.read(".kube/config"), sandbox.config());
    assert!(
        text.contains("kubemoor # pinned")
            && text.contains("# the cluster")
            && text.ends_with(&original[original.find("- name: vault").unwrap()..])
    );
    for (name, expected) in [
        ("cli", user("bob")),
        ("authenticator", session("admin", "me")),
    ] {
        let exec = &entry(&config, "user", name)["exec"];
        let run = exec["args"].as_array().unwrap().iter().fold(
            sandbox.command(exec["command"].as_str().unwrap()),
            |run, word| run.arg(word.as_str().unwrap()),
        );
        assert_eq!(
            run.env(
                "AWS_PROFILE",
                exec["env"][0]["value"].as_str().unwrap_or("default")
            )
            .ok()
            .identity(),
            expected
        );
        assert_eq!(exec["apiVersion"], "client.authentication.k8s.io/v1beta1");
    }
    sandbox.kubemoor("config migrate").changes_no_file();
    sandbox.kubemoor("config restore").ok();
    assert_eq!(sandbox.read(".kube/config"), original);
}

#[test]
fn migrate_passes_over_members_that_it_need_not_write_and_each_file_can_be_restored() {
    let mut sandbox = Sandbox::new();
    sandbox.write("locked", "users: []\n");
    sandbox.chmod("locked", 0o400);
    for name in ["first", "second"] {
        sandbox.write(name, large(1));
    }
    sandbox.set("KUBECONFIG", "locked:/dev/null:first:second");
    let undo = "kubemoor config restore --kubeconfig second";
    sandbox.kubemoor("config migrate").ok().says(undo);
    sandbox
        .kubemoor("config restore --list")
        .ok()
        .says("* first")
        .says("* second");
    sandbox.kubemoor("config restore").fails(64, undo);
    sandbox.command(undo).ok();
    assert!(sandbox.read("first").contains("kubemoor") && sandbox.read("second") == large(1));
}

#[test]
fn migrate_leaves_an_authenticator_entry_whose_identity_would_change() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(
        ".aws/credentials",
        format!("[both]\n{}[plain]\n{}", keys("bob"), keys("carol")),
    );
    sandbox.write(
        ".aws/config",
        format!("[profile both]\n{}", setups::sso_profile("")),
    );
    let entry = |name: &str, command: &str, variable: &str, value: &str| {
        let arguments = match command {
            "aws" => json!(["eks", "get-token", "--cluster-name", "prod"]),
            _ => json!(["token", "-i", "prod", "--cache"]),
        };
        let exec = json!({"command": command, "args": arguments, "env": [{"name": variable, "value": value}]});
        json!({"name": name, "user": {"exec": exec}})
    };
    let go = "aws-iam-authenticator";
    let users = [
        entry("keys-or-sso", go, "AWS_PROFILE", "both"),
        entry("default-role", go, "DEFAULT_ROLE", &role("admin")),
        entry("empty-profile", go, "AWS_PROFILE", ""),
        entry("plain", go, "AWS_PROFILE", "plain"),
        entry("cli", "aws", "AWS_PROFILE", "both"),
    ];
    sandbox.write(".kube/config", json!({"users": users}).to_string());
    sandbox
        .kubemoor("config migrate")
        .ok()
        .keeps_secrets()
        .recorded();
    let config = sandbox.config();
    let after = config["users"].as_array().unwrap();
    assert_eq!(after[..3], users[..3]);
    for user in &after[3..] {
        assert_eq!(user["user"]["exec"]["command"], "kubemoor");
    }
}

#[test]
fn update_kubeconfig_with_a_profile_signs_as_it_beside_keys_in_the_environment() {
    let sandbox = Sandbox::new();
    sandbox.write(".aws/credentials", format!("[p]\n{}", keys("bob")));
    sandbox
        .kubemoor("eks update-kubeconfig --name prod --alias prod --profile p")
        .ok();
    assert_eq!(
        sandbox.kubemoor("token --context prod").ok().identity(),
        user("bob")
    );
}

#[test]
fn a_dry_run_of_update_kubeconfig_masks_stored_secrets_and_is_then_no_valid_file() {
    let sandbox = Sandbox::new();
    let mut lab = cluster("https://lab");
    lab["proxy-url"] = json!("http://bob:12/SECRET-proxy@host");
    let mut lab = single("lab", lab, json!({"token": "SECRET-token"}));
    lab["users"][0]["user"]["client-certificate-data"] = json!(base64("SECRET- PRIVATE KEY"));
    sandbox.write(".kube/config", yaml(&lab) + "# token: SECRET-old\n");
    let update = sandbox.kubemoor("eks update-kubeconfig --name prod --dry-run");
    let outcome = update.ok().keeps_secrets().says(&arn("prod"));
    assert!(try_parse(&outcome.stdout).is_err(), "{outcome}");
}
