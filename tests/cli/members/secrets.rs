//! Which member a secret goes to.

use super::*;
use crate::transcript::*;

#[test]
fn a_new_secret_stays_out_of_the_member_that_only_has_its_cluster() {
    let _transcript = Transcript::start();
    for (order, context) in [
        ("team:mine", "k"),
        ("mine:team", "k"),
        ("mine:team", "second"),
    ] {
        let sandbox = split(order);
        let import = yaml(&login(context, "k", "renamed", "SECRET-new"));
        sandbox
            .kubemoor("config import - --keep-context")
            .stdin(import)
            .ok()
            .without_warning();
        assert_eq!(
            (
                sandbox.read("mine").contains("SECRET"),
                sandbox.read("team").contains("SECRET")
            ),
            (true, false)
        );
    }
    let import = yaml(&login("other", "other", "other", "SECRET-new"));
    let sandbox = split("team:mine");
    sandbox
        .kubemoor("config import -")
        .stdin(import.clone())
        .ok()
        .without_warning();
    assert!(sandbox.read("mine").contains("SECRET") && !sandbox.read("team").contains("other"));
    for follows_first_hint in [true, false] {
        let sandbox = split("team");
        let run = |flag| {
            sandbox
                .kubemoor(&format!("config import - {flag}"))
                .stdin(import.clone())
        };
        let refusal = run("").refused(64);
        assert!(!sandbox.read("team").contains("SECRET"));
        if follows_first_hint {
            let (_, cure) = refusal.stderr.split_once("try again: ").unwrap();
            sandbox.sh(cure.lines().next().unwrap()).ok();
            run("").ok().without_warning();
        } else {
            run("--kubeconfig team").ok().recorded();
        }
    }
}

#[test]
fn a_secret_of_any_kind_does_not_follow_a_harmless_user_into_an_open_member() {
    let exec = |field: &str, value| json!({"exec": {"apiVersion": "v1", "command": "login", field: value}});
    for (context, user) in [
        (
            "second",
            exec(
                "env",
                json!([{"name": "AWS_SECRET_ACCESS_KEY", "value": "SECRET-new"}]),
            ),
        ),
        (
            "second",
            exec(
                "env",
                json!([{"name": "HTTPS_PROXY", "value": "http://u:SECRET-new@proxy"}]),
            ),
        ),
        (
            "second",
            exec("args", json!(["--oidc-client-secret=SECRET-new"])),
        ),
        ("second", exec("args", json!(["--password", "SECRET-new"]))),
        ("k", json!({"token": "SECRET-new"})),
    ] {
        let (mut team, mut import) = (
            login("k", "k", "nobody", ""),
            login(context, "k", "admin", ""),
        );
        (team["users"][0]["user"], import["users"][0]["user"]) = (json!({}), user);
        let sandbox = two(&json!({}), &team);
        sandbox.chmod("b", 0o644);
        sandbox
            .kubemoor("config import -")
            .stdin(yaml(&import))
            .ok()
            .without_warning()
            .keeps_secrets();
        assert_eq!(
            ["a", "b"].map(|name| sandbox.read(name).contains("SECRET")),
            [true, false]
        );
    }
}

#[test]
fn a_secret_stays_beside_its_private_cluster_if_the_default_is_open_or_read_only() {
    for mode in [0o644, 0o444] {
        let sandbox = two(&json!({}), &login("k", "k", "u", "old"));
        sandbox.chmod("a", mode);
        sandbox.chmod("b", 0o600);
        let import = yaml(&login("second", "k", "admin", "SECRET-new"));
        sandbox
            .kubemoor("config import - --keep-context")
            .stdin(import)
            .ok()
            .without_warning();
        assert_eq!(
            ["a", "b"].map(|name| sandbox.read(name).contains("SECRET")),
            [false, true]
        );
    }
}

#[test]
fn a_password_in_a_new_clusters_url_does_not_follow_its_context_into_an_open_member() {
    for field in ["proxy-url", "server"] {
        let sandbox = two(&json!({}), &login("k", "old", "u", "old"));
        sandbox.chmod("b", 0o644);
        let mut import = login("k", "new", "u", "old");
        import["clusters"][0]["cluster"][field] = json!("https://u:SECRET-url@host");
        sandbox
            .kubemoor("config import - --overwrite")
            .stdin(yaml(&import))
            .ok()
            .keeps_secrets();
        assert_eq!(
            ["a", "b"].map(|name| sandbox.read(name).contains("SECRET")),
            [true, false]
        );
    }
}

#[test]
fn a_later_members_secret_is_not_copied_into_an_open_file() {
    let _transcript = Transcript::start();
    let sandbox = behind_mine();
    sandbox
        .kubemoor(
            "config add --cluster-name prod --alias prod --proxy-url http://u:SECRET-proxy@proxy",
        )
        .ok();
    sandbox.chmod("mine", 0o644);
    sandbox
        .kubemoor("config add --cluster-name prod --kubeconfig mine")
        .refused(64);
    assert!(!sandbox.read("mine").contains("SECRET"));
}

#[test]
fn a_later_members_entry_may_be_copied_into_an_open_file_without_its_secret() {
    let _transcript = Transcript::start();
    let sandbox = two(&json!({}), &login("k", "k", "u", "SECRET-old"));
    sandbox.chmod("a", 0o644);
    let import = |token| {
        sandbox
            .kubemoor("config import - --kubeconfig a")
            .stdin(yaml(&login("k", "k", "u", token)))
    };
    import("SECRET-old").refused(64);
    import("new").ok().recorded();
    assert_eq!(
        entry(&parse(&sandbox.read("a")), "user", "u")["token"],
        "new"
    );
}
