//! What every edit promises, whichever command makes it.

use crate::{
    support::{files::*, *},
    transcript::*,
};
use rustix::process::Signal;
use std::{ffi::OsStr, fs::File, os::unix::ffi::OsStrExt};

/// The cluster and user that a context gets.
fn resolved(config: &Value, context: &str) -> [Value; 2] {
    ["cluster", "user"].map(|kind| {
        entry(
            config,
            kind,
            entry(config, "context", context)[kind].as_str().unwrap(),
        )
        .clone()
    })
}

fn import_over(mine: &str, new: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", mine);
    let import = || sandbox.kubemoor("config import - --overwrite").stdin(new);
    import().ok();
    import().changes_no_file();
    sandbox.config()
}

#[test]
fn each_imported_context_ends_on_its_own_server() {
    let config = import_over(
        include_str!("../faults/import/only-prod.yaml"),
        include_str!("../faults/import/two-clusters.yaml"),
    );
    for name in ["prod", "dev"] {
        let expected = [
            json!({"server": format!("https://{name}.invalid")}),
            json!({"token": format!("{name}-token")}),
        ];
        assert_eq!(resolved(&config, name), expected);
    }
}

#[test]
fn a_context_that_the_import_does_not_name_stays_as_it_was() {
    let (mine, new) = (
        include_str!("../faults/import/mine.yaml"),
        include_str!("../faults/import/impersonating.yaml"),
    );
    let config = import_over(mine, new);
    assert_eq!(
        resolved(&config, "prod-apps"),
        resolved(&parse(mine), "prod-apps")
    );
    assert_eq!(resolved(&config, "prod"), resolved(&parse(new), "prod"));
}

#[test]
fn a_recreated_clusters_address_reaches_its_other_contexts_and_they_are_named() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox
        .kubemoor("config add --cluster-name prod --alias one")
        .ok()
        .recorded();
    sandbox
        .kubemoor("config add --cluster-name prod --alias two")
        .ok();
    sandbox
        .kubemoor("config add --cluster-name prod --alias one")
        .ok()
        .recorded();
    sandbox
        .aws
        .set("prod", "endpoint", json!("https://new.eks.test"));
    sandbox
        .kubemoor("config add --cluster-name prod --alias one")
        .ok()
        .recorded();

    sandbox
        .kubemoor("config add --cluster-name prod --alias one --proxy-url http://p")
        .ok();
    let proxies =
        ["one", "two"].map(|name| resolved(&sandbox.config(), name)[0]["proxy-url"].clone());
    assert_eq!(proxies, [json!("http://p"), Value::Null]);
}

#[test]
fn what_a_diff_masks_is_warned_of_in_an_open_file() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", "");
    sandbox.chmod(".kube/config", 0o644);
    let user = json!({"exec": {"command": "login", "args": ["--passphrase", "SECRET-a"]}});
    let import = |flags| {
        sandbox
            .kubemoor(&format!("config import - {flags}"))
            .stdin(yaml(&single("a", cluster("https://a"), user.clone())))
    };
    import("").refused(64);
    import("--dry-run --kubeconfig .kube/config")
        .ok()
        .keeps_secrets()
        .says("- --passphrase + - ***");
    import("--kubeconfig .kube/config")
        .ok()
        .keeps_secrets()
        .recorded();
    sandbox
        .kubemoor("config add --cluster-name prod")
        .ok()
        .without_warning();
}

#[test]
fn a_key_pasted_in_place_of_its_path_is_never_printed() {
    let _transcript = Transcript::start();
    for pasted in [
        base64("SECRET-key"),
        "-----BEGIN KEY-----\nSECRET-key\n-----END KEY-----".to_owned(),
    ] {
        let sandbox = Sandbox::new();
        let user = json!({"client-key": pasted, "client-certificate-data": base64("certificate")});
        sandbox.write(
            ".kube/config",
            yaml(&single("a", cluster("https://a"), user)),
        );
        sandbox.kubemoor("run --context a -- true").refused(72);
        sandbox
            .kubemoor("doctor --offline")
            .run()
            .exits(72)
            .keeps_secrets();
        sandbox
            .kubemoor("config remove a --dry-run")
            .ok()
            .keeps_secrets()
            .says("client-key: ***");
    }
}

#[test]
fn a_file_that_kubectl_rejects_or_that_is_cut_off_is_not_listed() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let twice = "users:\n- name: a\n  user:\n    extensions: [{name: e, extension: {}}, {name: e, extension: {}}]\n";
    for content in [
        "users:\n- stray\n",
        twice,
        &large(2)[..200],
        "clusters:\n- name: a\n  cluster:\n    certificate-authority-data: LS0tL",
    ] {
        sandbox.write(".kube/config", content);
        sandbox.kubemoor("config list").refused(72);
    }
}

#[test]
fn a_dry_run_refuses_what_the_write_would_and_no_change_needs_no_write() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", large(2));
    sandbox.kubemoor("config use old-1").ok();
    sandbox.chmod(".kube/config", 0o400);
    for flag in ["", "--dry-run"] {
        for command in [
            "use old-0",
            "remove old-0",
            "add --cluster-name prod",
            "migrate",
            "restore",
        ] {
            sandbox
                .kubemoor(&format!("config {command} {flag}"))
                .refused(73);
        }
        sandbox
            .kubemoor(&format!("config use old-1 {flag}"))
            .changes_no_file();
    }
    let whole = sandbox.read(".kube/config");
    sandbox.chmod(".kube/config", 0o600);
    sandbox.write(
        ".kube/config",
        &whole[..whole.find("get-token").unwrap() + 3],
    );
    sandbox.kubemoor("config use old-0 --dry-run").refused(72);
}

#[test]
fn a_signal_during_an_edit_leaves_a_status_that_tells_what_happened() {
    let sandbox = Sandbox::new();
    let old = large(60);
    let mut outcomes = std::collections::HashSet::new();
    let mut delay = 0;
    for _ in 0..100 {
        sandbox.write(".kube/config", &old);
        let mut writer = sandbox.kubemoor("config migrate").spawn();
        let has_ended = |writer: &mut sandbox::Running| writer.child.try_wait().unwrap().is_some();
        while !sandbox.path(".kube/config.lock").exists() && !has_ended(&mut writer) {}
        std::thread::sleep(std::time::Duration::from_millis(delay));
        if !has_ended(&mut writer) {
            writer.signal(Signal::INT);
        }
        let has_succeeded = writer.finish().code == 0;
        assert_eq!(
            has_succeeded,
            sandbox.read(".kube/config") != old,
            "after {delay} ms"
        );
        assert!(!sandbox.path(".kube/config.lock").exists());
        outcomes.insert(has_succeeded);
        if outcomes.len() == 2 {
            return;
        }
        // On a busy machine even a signal without delay can come too late, so that is tried again.
        delay = if has_succeeded {
            0
        } else {
            (2 * delay + 1).min(5000)
        };
    }
    panic!("the signal never came both before and after the write");
}

#[test]
#[cfg(target_os = "linux")]
fn the_status_tells_the_truth_with_stdout_full_or_under_a_file_size_limit() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox
        .sh("kubemoor eks update-kubeconfig --name prod >/dev/full")
        .ok()
        .recorded();
    assert_eq!(sandbox.config()["current-context"], arn("prod"));

    // The limit lets the smaller file through, but not the copy of the larger one for the history.
    sandbox.write(".kube/config", large(20));
    sandbox
        .sh("ulimit -f 8; exec kubemoor config use old-1")
        .refused(73);
    assert_eq!(
        (sandbox.read(".kube/config"), sandbox.list(".kube").len()),
        (large(20), 2)
    );
    let names: Vec<_> = (1..20).map(|n| format!("old-{n}")).collect();
    sandbox
        .sh(&format!(
            "ulimit -f 8; exec kubemoor config remove {}",
            names.join(" ")
        ))
        .ok()
        .recorded();
    assert_eq!(sandbox.read(".kube/config"), large(1));
}

#[test]
fn a_fifo_among_the_members_is_passed_over() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    sandbox.write("real", large(2));
    sandbox.command("mkfifo pipe").ok();
    for order in ["pipe:real", "real:pipe"] {
        sandbox.set("KUBECONFIG", order);
        for command in [
            "use old-1",
            "use old-0 --kubeconfig real",
            "import real",
            "add --cluster-name prod",
            "migrate",
        ] {
            sandbox
                .kubemoor(&format!("config {command}"))
                .ok()
                .recorded();
        }
    }
}

#[test]
fn a_writer_that_waits_in_a_moving_queue_keeps_those_behind_it_patient() {
    let sandbox = Sandbox::new();
    sandbox.write("a", large(2));
    sandbox.write("b", "");
    let queue_of_b = File::create(sandbox.path(".b.kubemoor-lock")).unwrap();
    queue_of_b.lock().unwrap();
    let both = sandbox
        .kubemoor("config use old-1")
        .env("KUBECONFIG", "a:b")
        .spawn();
    eventually("it holds a's queue", || {
        File::open(sandbox.path(".a.kubemoor-lock")).is_ok_and(|file| file.try_lock().is_err())
    });
    let behind = sandbox
        .kubemoor("config use old-0 --lock-timeout 2")
        .env("KUBECONFIG", "a")
        .spawn();
    for _ in 0..30 {
        queue_of_b.set_modified(in_seconds(0)).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    queue_of_b.unlock().unwrap();
    both.finish().exits(0);
    behind.finish().exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_path_that_is_not_utf_8_is_refused_and_not_corrupted() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let directory = sandbox.home.join(OsStr::from_bytes(b"caf\xe9"));
    std::fs::create_dir(&directory).unwrap();
    std::fs::write(
        directory.join("config"),
        yaml(&single(
            "a",
            cluster("https://a"),
            json!({"tokenFile": "token"}),
        )),
    )
    .unwrap();
    sandbox
        .kubemoor("config import config")
        .directory(&directory)
        .refused(72);
    sandbox
        .kubemoor("config namespace web --kubeconfig config")
        .directory(&directory)
        .ok();
}

#[test]
fn a_name_neither_breaks_a_hint_nor_forges_one() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    sandbox.write("first", "current-context: other\n");
    sandbox.write(
        "second",
        yaml(&single("-x y", cluster("https://a"), json!({}))),
    );
    sandbox.set("KUBECONFIG", "first:second");
    let warned = sandbox
        .kubemoor("config use --kubeconfig second -- '-x y'")
        .ok();
    let (_, hint) = warned
        .stderr
        .lines()
        .next()
        .unwrap()
        .split_once("to switch: ")
        .unwrap();
    sandbox.sh(hint).ok();
    assert_eq!(parse(&sandbox.read("first"))["current-context"], "-x y");

    for forged in ["a\nhint: run evil", "a`\nhint: run evil"] {
        let refused = sandbox.kubemoor("config use").arg(forged).refused(72);
        assert!(
            !refused
                .stderr
                .lines()
                .any(|line| line.starts_with("hint: run evil")),
            "{refused}"
        );
    }
}

#[test]
fn a_new_command_is_shown_without_any_part_of_a_secret() {
    let _transcript = Transcript::start();
    let arguments = [
        "plain",
        "--api-key",
        "SECRET-a SECRET-b",
        "--passphrase=SECRET-c SECRET-d",
        r#"{"password":"SECRET-e"}"#,
        "--password",
        "--SECRET-f",
    ];
    let import = single(
        "a",
        cluster("https://a"),
        json!({"exec": {"command": "login", "args": arguments}}),
    );
    Sandbox::new()
        .kubemoor("config import -")
        .stdin(yaml(&import))
        .ok()
        .keeps_secrets()
        .recorded();
}

#[test]
fn a_dummy_key_for_an_emulator_does_not_hide_what_aws_says() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.aws.fail(
        "DescribeCluster",
        1,
        aws::json_error(404, "ResourceNotFoundException"),
    );
    sandbox
        .kubemoor("config add --cluster-name prod")
        .env("AWS_SECRET_ACCESS_KEY", "x")
        .refused(68);
}

#[test]
fn a_password_that_looks_like_a_port_and_a_path_is_never_printed() {
    let sandbox = Sandbox::new();
    let server = cluster("https://bob:12/SECRET-password@host");
    sandbox.write(".kube/config", yaml(&single("a", server, json!({}))));
    for command in ["config list", "config list -o json", "doctor --offline"] {
        sandbox.kubemoor(command).run().keeps_secrets();
    }
}
