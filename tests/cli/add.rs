use crate::{
    support::{aws::*, files::*, terminal::Terminal, *},
    transcript::*,
};

#[test]
fn a_new_file_is_private_and_holds_an_exec_entry_named_by_arn() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox
            .kubemoor("config add --cluster-name prod")
            .ok()
            .stdout,
        ""
    );
    let (config, name) = (sandbox.config(), arn("prod"));
    let exec = &entry(&config, "user", &name)["exec"];
    assert!(exec["installHint"].as_str().unwrap().contains("kubemoor"));
    let user = json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1", "command": "kubemoor", "interactiveMode": "IfAvailable",
        "args": ["token", "--cluster-name", "prod", "--region", "us-east-1"], "installHint": exec["installHint"],
    }});
    assert_eq!(
        config,
        single(&name, cluster("https://prod.eks.test"), user)
    );
    assert_eq!(
        (sandbox.mode(".kube"), sandbox.mode(".kube/config")),
        (0o700, 0o600)
    );
    assert_eq!(sandbox.list(".kube"), [".config.kubemoor-lock", "config"]);
}

#[test]
fn the_command_is_absolute_unless_path_finds_this_binary() {
    let sandbox = Sandbox::new();
    sandbox
        .kubemoor("config add --cluster-name prod")
        .env("PATH", "/nowhere")
        .ok();
    let command = entry(&sandbox.config(), "user", &arn("prod"))["exec"]["command"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(
        command.starts_with('/') && command.ends_with("/kubemoor"),
        "{command}"
    );
}

#[test]
fn a_refresh_changes_only_our_fields_and_no_change_is_no_write() {
    let sandbox = Sandbox::new();
    sandbox
        .kubemoor(
            "config add --cluster-name prod --namespace web --proxy-url socks5://localhost:1080",
        )
        .ok();
    let by_hand = sandbox
        .read(".kube/config")
        .replace(
            "eks.test\n",
            "eks.test # via VPN\n    extensions:\n    - {name: mine, extension: {a: 1}}\n",
        )
        .replace(
            "IfAvailable",
            "Never\n      env:\n      - name: HTTPS_PROXY\n        value: http://p",
        );
    let path = sandbox.write(".kube/config", &by_hand);
    let modified = path.metadata().unwrap().modified().unwrap();
    sandbox
        .kubemoor("config add --cluster-name prod")
        .changes_no_file();
    assert_eq!(path.metadata().unwrap().modified().unwrap(), modified);

    sandbox
        .aws
        .set("prod", "endpoint", json!("https://new.eks.test"));
    sandbox.kubemoor("config add --cluster-name prod").ok();
    assert_eq!(
        sandbox.read(".kube/config"),
        by_hand.replace("prod.eks.test", "new.eks.test")
    );
}

#[test]
fn taking_over_an_entry_removes_what_would_hide_the_plugin() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let old = single(
        &arn("prod"),
        json!({"server": "https://old", "insecure-skip-tls-verify": true}),
        json!({"token": "SECRET-old", "as": "me"}),
    );
    sandbox.write(
        ".kube/config",
        yaml(&old).replace("SECRET-old", "SECRET-old # from the vault"),
    );
    sandbox
        .kubemoor("config add --cluster-name prod")
        .ok()
        .recorded();
    let config = sandbox.config();
    assert_eq!(
        entry(&config, "user", &arn("prod"))
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["as", "exec"]
    );
    assert_eq!(
        entry(&config, "cluster", &arn("prod")),
        &cluster("https://prod.eks.test")
    );
    assert!(sandbox.read(".kube/config").contains("# from the vault"));
}

#[test]
fn a_second_identity_never_silently_replaces_the_first() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.kubemoor("config add --cluster-name prod").ok();
    let (first, add) = (
        sandbox.config(),
        format!(
            "config add --cluster-name prod --role-arn {}",
            role("audit")
        ),
    );
    sandbox.kubemoor(&add).refused(64);
    sandbox
        .kubemoor(&format!("{add} --alias audit --user-alias {}", arn("prod")))
        .refused(64);
    assert_eq!(sandbox.config(), first);

    sandbox
        .kubemoor(&format!("{add} --alias audit --keep-context"))
        .ok();
    sandbox
        .kubemoor(&format!("{add} --alias audit --keep-context"))
        .changes_no_file();
    let both = sandbox.config();
    assert_eq!(
        (&both["users"][0], &both["current-context"]),
        (&first["users"][0], &first["current-context"])
    );
    assert_eq!(
        entry(&both, "context", "audit"),
        &json!({"cluster": arn("prod"), "user": "audit"})
    );

    sandbox
        .kubemoor(&format!("{add} --overwrite"))
        .ok()
        .recorded();
    assert!(
        entry(&sandbox.config(), "user", &arn("prod"))
            .to_string()
            .contains("role/audit")
    );
    sandbox.aws.add("staging");
    sandbox
        .kubemoor("config add --cluster-name staging --alias audit")
        .refused(64);
}

#[test]
fn the_profile_in_force_is_pinned_as_it_was_given() {
    let sandbox = Sandbox::without_keys();
    sandbox.write(
        ".aws/credentials",
        format!("[012345678901]\n{}[no]\n{}", keys("bob"), keys("carol")),
    );
    sandbox
        .kubemoor("config add --cluster-name prod --alias on")
        .env("AWS_PROFILE", "012345678901")
        .ok();
    sandbox
        .kubemoor("config add --cluster-name prod --alias 1_000 --profile no")
        .ok();
    let text = sandbox.read(".kube/config");
    for quoted in [
        "value: \"012345678901\"",
        "name: \"on\"",
        "- \"no\"",
        "current-context: \"1_000\"",
    ] {
        assert!(text.contains(quoted), "{quoted} in {text}");
    }
}

#[test]
fn all_pages_skips_the_unusable_and_writes_once() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    (0..10).for_each(|n| sandbox.aws.add(&format!("c{n}")));
    sandbox.aws.set("c4", "status", json!("CREATING"));
    let terminal = Terminal::open();
    terminal
        .spawn(sandbox.kubemoor("config add --all"))
        .finish()
        .exits(0);
    terminal.wait_for("described 11 of 11");
    terminal.wait_for("skipped: cluster `c4` is CREATING");
    assert_eq!(
        (
            names(&sandbox.config(), "contexts").len(),
            sandbox.aws.calls("ListClusters").len()
        ),
        (10, 4)
    );
    assert_eq!(
        sandbox
            .kubemoor("config restore --list --output json")
            .ok()
            .json()["versions"]
            .as_array()
            .unwrap()
            .len(),
        1
    );

    sandbox.aws.fail(
        "DescribeCluster",
        1,
        json_error(403, "AccessDeniedException"),
    );
    sandbox
        .kubemoor("config add --all --kubeconfig other")
        // The calls run in parallel, so which cluster gets the error differs from run to run.
        .fails(67, "AccessDeniedException")
        .never_says("described");
    sandbox.aws.state().clusters.clear();
    sandbox
        .kubemoor("config add --all --kubeconfig other")
        .refused(68);
    assert!(!sandbox.path("other").exists());
}

#[test]
fn an_outposts_local_cluster_is_signed_for_by_its_id() {
    let sandbox = Sandbox::new();
    sandbox.aws.set("prod", "id", json!("0d1e-2f"));
    sandbox.aws.set(
        "prod",
        "outpostConfig",
        json!({"outpostArns": ["op"], "controlPlaneInstanceType": "m5"}),
    );
    for command in [
        "config add --cluster-name prod",
        "config add --cluster-id 0d1e-2f",
        "eks update-kubeconfig --name prod",
    ] {
        sandbox.kubemoor(command).ok();
        assert!(
            entry(&sandbox.config(), "user", &arn("prod"))
                .to_string()
                .contains(r#""--cluster-id","0d1e-2f""#)
        );
    }
}

#[test]
fn a_dry_run_prints_a_diff_and_touches_nothing() {
    let sandbox = Sandbox::new();
    sandbox
        .kubemoor("config add --cluster-name prod --dry-run")
        .ok()
        .says("+ server: https://prod.eks.test")
        .says("+ - --cluster-name + - prod");
    assert!(sandbox.list(".").is_empty());
}

#[test]
fn with_several_files_the_holder_is_edited_and_shadowing_is_told() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    sandbox
        .kubemoor("config add --cluster-name prod --kubeconfig ü/second")
        .ok();
    let first = yaml(&single("lab", cluster("https://lab"), json!({})));
    sandbox.write("first", &first);
    sandbox.set("KUBECONFIG", "missing::first:ü/second");
    sandbox
        .aws
        .set("prod", "endpoint", json!("https://new.eks.test"));
    sandbox
        .kubemoor("config add --cluster-name prod")
        .ok()
        .without_warning();
    assert!(sandbox.read("ü/second").contains("new.eks.test"));
    let mut expected = parse(&first);
    expected["current-context"] = json!(arn("prod"));
    assert_eq!(parse(&sandbox.read("first")), expected);

    sandbox.aws.add("staging");
    sandbox.kubemoor("config add --cluster-name staging").ok();
    assert!(sandbox.read("first").contains("staging") && !sandbox.path("missing").exists());
    sandbox
        .kubemoor("config add --cluster-name staging --kubeconfig ü/second")
        .ok()
        .recorded();
    sandbox.kubemoor("config add").refused(64);
}

#[test]
fn an_identity_is_safe_when_it_is_static_or_in_another_file() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    let old = single(
        &arn("prod"),
        cluster("https://prod.eks.test"),
        json!({"token": "break-glass"}),
    );
    sandbox.write(".kube/config", yaml(&old));
    sandbox
        .kubemoor("config add --cluster-name prod --alias mine")
        .ok()
        .without_warning();
    let mut config = sandbox.config();
    assert_eq!(config["users"][0], old["users"][0]);

    sandbox.write("users", yaml(&json!({"users": config["users"].take()})));
    sandbox.write(".kube/config", yaml(&config));
    sandbox.set("KUBECONFIG", ".kube/config:users");
    sandbox
        .kubemoor(&format!(
            "config add --cluster-name prod --alias mine --role-arn {}",
            role("a")
        ))
        .refused(64);

    sandbox.write(".aws/credentials", format!("[p]\n{}", keys("bob")));
    sandbox
        .kubemoor("config add --cluster-name prod --alias p")
        .env("AWS_PROFILE", "p")
        .ok()
        .recorded();
}

#[test]
fn no_add_changes_who_another_context_is() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let add = |flags: &str| sandbox.kubemoor(&format!("config add --cluster-name prod {flags}"));
    add(&format!("--role-arn {} --alias audit", role("audit"))).ok();
    let audit = sandbox.config()["users"][0].clone();
    add("").ok().without_warning();
    sandbox.kubemoor("config add --all").changes_no_file();
    add(&format!("--role-arn {} --overwrite", role("admin"))).ok();
    let config = sandbox.config();
    assert_eq!(
        (&config["users"][0], names(&config, "users")),
        (&audit, vec![arn("prod"), arn("prod") + "@2"])
    );
    add(&format!("--alias new --user-alias {}", arn("prod"))).refused(64);
}

#[test]
fn variables_that_choose_credentials_are_part_of_an_entrys_identity() {
    let _transcript = Transcript::start();
    for name in ["AWS_ACCESS_KEY_ID", "AWS_DEFAULT_PROFILE"] {
        let sandbox = Sandbox::new();
        sandbox.kubemoor("config add --cluster-name prod").ok();
        let mut config = sandbox.config();
        let harmless = json!({"name": "HTTPS_PROXY", "value": "http://p"});
        config["users"][0]["user"]["exec"]["env"] =
            json!([{"name": name, "value": "old"}, harmless]);
        sandbox.write(".kube/config", yaml(&config));
        sandbox
            .kubemoor("config add --cluster-name prod")
            .refused(64);
        sandbox
            .kubemoor("eks update-kubeconfig --name prod")
            .ok()
            .recorded();
        assert_eq!(
            sandbox.config()["users"][0]["user"]["exec"]["env"],
            json!([harmless])
        );
    }
}

#[test]
fn a_context_of_another_tool_keeps_its_cluster_entry() {
    let sandbox = Sandbox::new();
    let mut eksctl = single(
        "eksctl",
        cluster("https://prod.eks.test"),
        parse(&large(1).replace("old-0", "prod"))["users"][0]["user"].take(),
    );
    eksctl["clusters"][0]["cluster"]["proxy-url"] = json!("http://p");
    sandbox.write(".kube/config", yaml(&eksctl));
    sandbox
        .kubemoor("config add --cluster-name prod --alias eksctl")
        .ok();
    let config = sandbox.config();
    assert_eq!(
        (&config["clusters"], &config["contexts"]),
        (&eksctl["clusters"], &eksctl["contexts"])
    );
    assert_eq!(
        entry(&config, "user", "eksctl")["exec"]["command"],
        "kubemoor"
    );
}

#[test]
fn a_new_alias_leaves_a_shared_users_token_and_its_way_of_naming_the_profile() {
    for (token, second) in [
        (None, "eks update-kubeconfig --name prod"),
        (Some("break-glass"), "config add --cluster-name prod"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(".aws/credentials", format!("[p]\n{}", keys("bob")));
        sandbox
            .kubemoor("config add --cluster-name prod --profile p --alias one")
            .ok();
        let mut before = sandbox.config();
        if let Some(token) = token {
            before["users"][0]["user"]["token"] = json!(token);
            sandbox.write(".kube/config", yaml(&before));
        }
        for _ in 0..2 {
            sandbox
                .kubemoor(&format!("{second} --profile p --alias two"))
                .ok()
                .without_warning();
            let config = sandbox.config();
            assert_eq!(config["users"][0], before["users"][0]);
            assert_eq!(names(&config, "users"), [arn("prod"), "two".to_owned()]);
        }
    }
}
