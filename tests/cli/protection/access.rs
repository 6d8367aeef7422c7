use super::*;
use crate::{
    doctor::authenticated_user,
    support::{aws::*, shell::Shell},
    transcript::*,
};
use std::time::SystemTime;

fn expiry(outcome: &Outcome) -> SystemTime {
    let answer = outcome.json();
    humantime::parse_rfc3339(answer["status"]["expirationTimestamp"].as_str().unwrap()).unwrap()
}

/// As [`machine`], with a second protected context for the same cluster.
fn with_twin() -> Sandbox {
    let sandbox = machine();
    sandbox
        .kubemoor(&format!("{} --protect --keep-context", add("twin")))
        .ok();
    sandbox
}

#[test]
fn each_way_in_opens_the_chosen_context_and_no_other() {
    let _transcript = Transcript::start();
    let sandbox = with_twin();
    assert_eq!(refusing(&sandbox), ["prod", "twin"]);
    let (prod, twin) = (plugin(&sandbox, "prod"), plugin(&sandbox, "twin"));
    for way_in in ["exec prod", "run --context prod"] {
        let inside = |command: &str| sandbox.kubemoor(&format!("{way_in} -- {command}"));
        assert_eq!(inside(&prod).ok().identity(), user("alice"));
        inside(&twin).run().exits(67).recorded();
        // The generated kubeconfig of `run` hides the entry in a snapshot.
        inside(&format!("kubemoor run --context prod -- {prod}")).ok();
        inside(&format!("kubemoor exec prod -- {prod}")).ok();
    }
    for other in [
        "exec open",
        "run --context open",
        "run --cluster-name prod",
        "run",
    ] {
        sandbox
            .kubemoor(&format!("{other} -- {prod}"))
            .run()
            .exits(67);
    }
    sandbox.kubemoor("unlock prod").ok();
    assert_eq!(refusing(&sandbox), ["twin"]);
}

#[test]
fn a_shells_permission_stays_with_its_context_and_ends_with_the_shell() {
    let _transcript = Transcript::start();
    let sandbox = with_twin();
    let shell = Shell::open(sandbox.kubemoor("shell prod"));
    let in_shell = |shell: &Shell, context| shell.inside.run(client(&sandbox, context));
    in_shell(&shell, "prod").ok();
    assert_eq!(refusing(&sandbox), ["prod", "twin"]);
    shell.kubemoor(&sandbox, "config use twin").ok();
    in_shell(&shell, "twin").refused(67);

    let inner = Shell::open(shell.kubemoor(&sandbox, "shell twin"));
    in_shell(&inner, "twin").ok();
    in_shell(&inner, "prod").fails_with(67);
    inner.exit();
    let prod = plugin(&sandbox, "prod");
    shell
        .kubemoor(&sandbox, &format!("exec open -- {prod}"))
        .run()
        .exits(67);
    shell.kubemoor(&sandbox, &format!("run -- {prod}")).ok();

    sandbox.kubemoor("config rename prod live").ok();
    in_shell(&shell, "live").ok();
    let (left, killed) = (
        shell.inside.clone(),
        Shell::open(sandbox.kubemoor("shell live")),
    );
    let orphaned = killed.inside.clone();
    shell.exit();
    killed.kill();
    for outlived in [left, orphaned] {
        outlived.run(client(&sandbox, "live")).fails_with(67);
    }
}

#[test]
fn a_shell_that_only_inherits_the_current_context_has_not_chosen_it() {
    let _transcript = Transcript::start();
    let sandbox = machine();
    let shell = Shell::open(sandbox.kubemoor("shell"));
    shell.inside.run(client(&sandbox, "prod")).fails_with(67);
    shell.exit().recorded();
}

#[test]
fn a_pattern_of_exec_does_not_choose_a_protected_context() {
    let _transcript = Transcript::start();
    let sandbox = with_twin();
    let token = r#"sh -c 'kubemoor token --context "$KUBEMOOR_CONTEXT" && echo >>ran'"#;
    sandbox
        .kubemoor(&format!("exec '*' twin -- {token}"))
        .refused(67);
    assert!(!sandbox.path("ran").exists());
    for choice in ["'*' --include-protected", "'o*' prod twin"] {
        sandbox.kubemoor(&format!("exec {choice} -- {token}")).ok();
    }
    assert_eq!(sandbox.read("ran").lines().count(), 6);
}

#[test]
fn an_unlock_ends_on_time_or_by_lock_and_no_token_claims_to_outlast_it() {
    let _transcript = Transcript::start();
    let sandbox = with_twin();
    // A desktop app does not have the terminal's variables.
    let unlock = |arguments: &str| {
        let run = sandbox.kubemoor(&format!("unlock {arguments}"));
        run.env("XDG_STATE_HOME", sandbox.path("elsewhere").display())
            .ok()
    };
    unlock("prod --for 50s");
    let end = in_seconds(50);
    assert!(expiry(&client(&sandbox, "prod").ok()) <= end);
    unlock("twin --for 1h");
    assert!(expiry(&client(&sandbox, "twin").ok()) <= in_seconds(60));

    sandbox.kubemoor("lock prod").ok();
    assert_eq!(refusing(&sandbox), ["prod"]);
    unlock("prod");
    sandbox.kubemoor("lock").ok().recorded();
    assert_eq!(refusing(&sandbox), ["prod", "twin"]);

    for (field, value) in [("until", 1_700_000_000), ("version", 2)] {
        unlock("prod");
        let (name, text) = sandbox
            .files(".local/state/kubemoor/unlocks")
            .pop_first()
            .unwrap();
        let mut stored = parse(&text);
        stored[field] = json!(value);
        sandbox.write(&name, stored.to_string());
        client(&sandbox, "prod").fails_with(67);
    }
    unlock("prod");
    sandbox.kubemoor("config unprotect prod").ok();
    sandbox.kubemoor("config protect prod").ok();
    client(&sandbox, "prod").fails_with(67);

    sandbox.kubemoor("unlock open").refused(64);
    sandbox.kubemoor("lock open").refused(64);
    sandbox.kubemoor("unlock prod --for 0").refused(64);
}

#[test]
fn a_viewer_signs_unless_the_context_was_chosen_whatever_is_cached() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(".aws/credentials", format!("[audit]\n{}", keys("auditor")));
    let (admin, viewer) = (role("admin"), role("viewer"));
    sandbox
        .kubemoor(&format!(
            "{} --role-arn {admin} --external-id x",
            add("prod")
        ))
        .ok();
    sandbox
        .kubemoor(&format!("config protect prod --viewer-role {admin}"))
        .refused(64);
    sandbox
        .kubemoor("config protect prod --viewer-role viewer")
        .refused(64);
    for (flag, expected) in [
        (
            format!("--viewer-role {viewer}"),
            session("viewer", "EKSGetTokenAuth"),
        ),
        ("--viewer-profile audit".to_owned(), user("auditor")),
    ] {
        sandbox
            .kubemoor(&format!("config protect prod {flag}"))
            .ok();
        for _ in 0..2 {
            let outside = client(&sandbox, "prod").ok();
            assert_eq!(outside.identity(), expected);
            assert!(expiry(&outside) <= in_seconds(60));
            let inside = sandbox
                .kubemoor("exec prod -- kubemoor token --context prod")
                .ok();
            assert_eq!(inside.identity(), session("admin", "EKSGetTokenAuth"));
        }
        assert_eq!(
            sandbox.kubemoor("token --context prod").ok().identity(),
            expected
        );
    }
    let calls = sandbox.aws.calls("AssumeRole");
    let sent = calls.iter().map(|call| {
        (
            &call.parameters["RoleArn"],
            call.parameters.contains_key("ExternalId"),
        )
    });
    assert_eq!(Vec::from_iter(sent), [(&admin, true), (&viewer, false)]);

    // A viewer that cannot sign is an error, and never a reason to sign as the context's own identity.
    sandbox.write(".aws/credentials", "");
    client(&sandbox, "prod").refused(65);
}

#[test]
fn the_refusals_advice_works_when_pasted_whatever_the_name_and_the_file() {
    let _transcript = Transcript::start();
    for name in ["prod", "it's \"live\" $HOME", "-x", "*"] {
        let sandbox = machine();
        let file = "--kubeconfig 'my file'";
        let in_file = if name == "-x" { file } else { "" };
        sandbox
            .kubemoor(&format!("{} --protect {in_file}", add(name)))
            .ok();
        let config = match in_file {
            "" => sandbox.config(),
            _ => parse(&sandbox.read("my file")),
        };
        let plugin = plugin_in(&config, name);
        let refusal = sandbox
            .kubemoor(&format!("token --context={} {in_file}", quoted(name)))
            .refused(67);
        let advice: Vec<_> = (refusal.stderr.lines())
            .filter_map(|line| Some(&line[line.find("kubemoor ")?..]))
            .collect();
        let [shell, one_command, unlock] = advice[..] else {
            panic!("{refusal}");
        };
        sandbox
            .sh(shell)
            .env("SHELL", "sh")
            .stdin(plugin.clone())
            .ok()
            .identity();
        sandbox
            .sh(&one_command.replace("COMMAND", &plugin))
            .ok()
            .identity();
        sandbox.command(&plugin).fails_with(67);
        sandbox.sh(unlock).ok();
        sandbox.command(&plugin).ok().identity();
    }
}

#[test]
fn kubemoors_own_commands_do_not_go_around_the_protection() {
    let _transcript = Transcript::start();
    let sandbox = machine();
    let server = api_server::start("prod", &["127.0.0.1"]);
    sandbox.aws.add_at("prod", &server, &pki::SHARED.pem());
    sandbox.kubemoor(&format!("{} --wait", add("prod"))).ok();
    sandbox.kubemoor("config namespace --list").fails_with(67);
    sandbox.kubemoor("config namespace web").ok();
    assert_eq!(
        sandbox
            .kubemoor("complete -- 'kubemoor config namespace w'")
            .ok()
            .stdout,
        ""
    );
    assert!(sandbox.list(".local/state/kubemoor/failures").is_empty());
    sandbox
        .kubemoor("token --context prod -o token")
        .fails_with(67);

    let path = sandbox
        .kubemoor("path --context prod --wait")
        .ok()
        .stderr_recorded()
        .stdout;
    let generated = plugin_in(&parse(&sandbox.read(path.trim())), "prod");
    sandbox.command(&generated).fails_with(67);

    let doctor = || sandbox.kubemoor("doctor -o json").ok();
    assert_eq!(authenticated_user(&doctor().problems_recorded()), None);
    let report = sandbox.kubemoor("doctor").ok().never_says("works");
    let cure = report
        .stdout
        .lines()
        .find(|line| line.contains("kubemoor unlock --for"));
    sandbox.sh(cure.unwrap()).ok();
    assert_eq!(authenticated_user(&doctor()), Some(user("alice")));
    sandbox.kubemoor("config namespace --list").ok().says("web");
    sandbox.command(&generated).ok();
}

#[test]
fn a_protection_that_was_changed_by_hand_or_by_a_later_version_gives_no_token() {
    let _transcript = Transcript::start();
    let sandbox = machine();
    sandbox.kubemoor("unlock prod").ok();
    let plugin = plugin(&sandbox, "prod");
    let for_another_cluster = plugin.replace("--cluster-name prod", "--cluster-name other");
    sandbox.command(&for_another_cluster).fails_with(67);
    sandbox
        .command(&plugin.replace(" -- ", " --approver=bob -- "))
        .refused(64);
    let (prefix, _) = plugin.split_once(" -- ").unwrap();
    sandbox
        .command(&format!("{prefix} -- token --context open"))
        .refused(64);
}

#[test]
fn lock_reaches_an_app_that_read_the_entry_before_it_changed() {
    let sandbox = machine();
    sandbox.kubemoor("unlock prod").ok();
    let old = plugin(&sandbox, "prod");
    sandbox
        .kubemoor(&format!(
            "{} --overwrite --role-arn {}",
            add("prod"),
            role("admin")
        ))
        .ok();
    assert_ne!(plugin(&sandbox, "prod"), old);
    sandbox.command(&old).ok();
    sandbox.kubemoor("lock prod").ok();
    sandbox.command(&old).fails_with(67);
}
