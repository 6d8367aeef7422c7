//! No edit lets kubectl send credentials to a server that nobody meant them for.

use super::*;
use crate::transcript::*;

/// Contexts as `NAME:CLUSTER:USER`, clusters as `NAME=HOST` and users as `NAME=TOKEN`.
fn member(contexts: &str, clusters: &str, users: &str) -> Value {
    let list = |entries: &str, separator: char, entry: fn(Vec<&str>) -> Value| -> Value {
        entries
            .split_whitespace()
            .map(|fields| entry(fields.split(separator).collect()))
            .collect()
    };
    json!({
        "contexts": list(contexts, ':', |f| json!({"name": f[0], "context": {"cluster": f[1], "user": f[2]}})),
        "clusters": list(clusters, '=', |f| json!({"name": f[0], "cluster": {"server": format!("https://{}", f[1])}})),
        "users": list(users, '=', |f| json!({"name": f[0], "user": {"token": format!("SECRET-{}", f[1])}})),
    })
}

/// The edit and its dry run are refused in the same words, which are recorded.
fn is_refused(sandbox: &Sandbox, command: &str) {
    let before = ["a", "b"].map(|name| sandbox.read(name));
    let refusal = sandbox.kubemoor(&format!("config {command}")).refused(64);
    let dry_run = sandbox.kubemoor(&format!("config {command} --dry-run"));
    assert_eq!(dry_run.fails_with(64).stderr, refusal.stderr);
    assert_eq!(["a", "b"].map(|name| sandbox.read(name)), before);
}

#[test]
fn a_removal_that_would_uncover_a_mixed_context_is_refused() {
    let _transcript = Transcript::start();
    let hidden = member("p:c:u", "c=b", "u=b");
    for first in [
        member("p:c:u q:d:u", "c=a d=d", "u=a"),
        member("p:c:u q:c:v", "c=a", "u=a v=v"),
        member("p:e:u q:d:u", "e=a d=d", "u=a"),
    ] {
        let sandbox = two(&first, &hidden);
        is_refused(&sandbox, "remove p");
        is_refused(&sandbox, "remove p --kubeconfig a");
        sandbox.kubemoor("config remove p --kubeconfig b").ok();
        sandbox.kubemoor("config remove p").ok();
    }

    let mut sandbox = two(&member("", "", "u=a"), &member("p:c:u", "c=b", ""));
    sandbox.write("third", yaml(&member("p:c:u", "c=third", "u=third")));
    sandbox.set("KUBECONFIG", "a:b:third");
    is_refused(&sandbox, "remove p --kubeconfig b");

    sandbox.write("a", yaml(&member("p:c:u", "c=a", "u=a")));
    sandbox.write("b", yaml(&member("p:d:u", "d=b", "")));
    sandbox.write("third", yaml(&member("", "", "u=third")));
    is_refused(&sandbox, "remove p");
}

#[test]
fn a_removal_may_uncover_a_context_on_the_same_server_but_lends_no_user_to_another() {
    let _transcript = Transcript::start();
    let first = member("p:c:u q:d:u", "c=a d=d", "u=a");
    two(&first, &member("p:c:u", "c=a", "u=b"))
        .kubemoor("config remove p")
        .ok()
        .recorded();
    let sandbox = two(&first, &member("p:e:u", "e=b", ""));
    is_refused(&sandbox, "remove p");
}

#[test]
fn an_import_that_an_earlier_member_would_mix_up_gets_entries_of_its_own() {
    let (empty, old) = (member("", "", ""), member("p:c:u", "c=old", "u=old"));
    for (first, second, host, expected) in [
        (
            member("team:t:u", "t=team", ""),
            &empty,
            "new",
            ["c", "u@c"],
        ),
        (member("mine:c:me", "", "me=me"), &old, "new", ["c@p", "u"]),
        (member("team:t:u", "t=team", ""), &old, "old", ["c", "u@c"]),
        (member("q:c:v", "c=a", "v=v"), &empty, "new", ["c@p", "u"]),
        (member("q:d:u", "d=d", "u=a"), &empty, "new", ["c", "u@c"]),
    ] {
        let sandbox = two(&first, second);
        sandbox.write("new", yaml(&member("p:c:u", &format!("c={host}"), "u=new")));
        sandbox
            .kubemoor("config import new --kubeconfig b --overwrite")
            .ok()
            .without_warning();
        let [cluster, user] = expected;
        assert_eq!(
            entry(&parse(&sandbox.read("b")), "context", "p"),
            &json!({"cluster": cluster, "user": user})
        );
    }
}

#[test]
fn a_named_member_that_does_not_exist_yet_is_judged_too() {
    let _transcript = Transcript::start();
    let sandbox = two(&member("team:t:admin", "t=team", ""), &json!({}));
    let run =
        sandbox.kubemoor("config add --cluster-name prod --user-alias admin --kubeconfig new");
    run.env("KUBECONFIG", "a:new").refused(64);
    assert!(!sandbox.path("new").exists());
}

#[test]
fn an_earlier_members_context_follows_a_refresh_of_its_own_cluster() {
    let sandbox = two(
        &member("mine:c:u", "", ""),
        &member("p:c:u", "c=same", "u=old"),
    );
    let import = yaml(&member("p:c:u", "c=same", "u=new"));
    sandbox
        .kubemoor("config import - --kubeconfig b")
        .stdin(import)
        .ok()
        .without_warning();

    let mut mine = member("mine:c:me", "", "me=me");
    mine["contexts"][0]["context"]["cluster"] = json!(arn("prod"));
    let sandbox = two(&mine, &json!({}));
    for endpoint in ["https://first.eks.test", "https://recreated.eks.test"] {
        sandbox.aws.set("prod", "endpoint", json!(endpoint));
        sandbox
            .kubemoor("config add --cluster-name prod --kubeconfig b")
            .ok()
            .without_warning();
        assert!(sandbox.read("b").contains(endpoint));
    }
}

#[test]
fn an_arn_in_an_import_vouches_for_no_server() {
    let by_arn = |config: Value| yaml(&config).replace("ARN", &arn("prod"));
    let sandbox = two(&json!({}), &json!({}));
    sandbox.write("a", by_arn(member("mine:ARN:me", "", "me=me")));
    sandbox.write("b", by_arn(member("p:ARN:u", "ARN=real", "u=b")));
    sandbox.write("new", by_arn(member("p:ARN:u", "ARN=other", "u=new")));
    sandbox
        .kubemoor("config import new --kubeconfig b --overwrite")
        .ok();
    let b = parse(&sandbox.read("b"));
    assert_eq!(entry(&b, "cluster", &arn("prod"))["server"], "https://real");
    assert_eq!(entry(&b, "context", "p")["cluster"], arn("prod") + "@p");
}

#[test]
fn a_user_alias_that_another_clusters_context_waits_for_needs_overwrite() {
    let _transcript = Transcript::start();
    const ADD: &str = "add --cluster-name prod --user-alias admin";
    let mut sandbox = two(&member("team:t:admin", "t=team", ""), &json!({}));
    is_refused(&sandbox, ADD);
    sandbox.set("KUBECONFIG", "b:a");
    is_refused(&sandbox, &format!("{ADD} --kubeconfig b"));
    sandbox
        .kubemoor(&format!("config {ADD} --overwrite"))
        .ok()
        .recorded();
}

#[test]
fn one_exec_user_may_serve_two_members_however_kubectl_spelled_it() {
    let _transcript = Transcript::start();
    let (mut first, mut import) = (
        member("dev:d:sso", "d=dev", "sso="),
        member("p:c:sso", "c=p", "sso="),
    );
    import["users"][0]["user"] = json!({"exec": {"command": "login", "apiVersion": "v1"}});
    first["users"][0]["user"] = json!({"exec": {"apiVersion": "v1", "command": "login", "env": null, "provideClusterInfo": false}});
    let sandbox = two(&first, &json!({}));
    sandbox
        .kubemoor("config import - --kubeconfig b")
        .stdin(yaml(&import))
        .ok()
        .recorded();
}
